"""What the built-in multi-objective tasks share."""
