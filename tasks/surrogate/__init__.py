"""The surrogate-assisted task."""
