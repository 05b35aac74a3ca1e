"""`experiment`."""
