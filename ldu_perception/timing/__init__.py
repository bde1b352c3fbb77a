"""`ldu benchmark`: how fast a model is on this machine, alone and as a node."""
