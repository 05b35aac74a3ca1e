"""The real OpenEvolve, on our tasks."""
