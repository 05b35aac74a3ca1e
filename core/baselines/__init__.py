"""The arithmetic of the baseline methods."""
