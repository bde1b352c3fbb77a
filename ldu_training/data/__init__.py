"""From labelled frames to training batches."""
