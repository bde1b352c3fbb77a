"""Offline training and export of LDU networks. Needs the `train` extra."""
