"""The commands that make, continue and read a run."""
