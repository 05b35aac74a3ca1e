"""The constrained task."""
