"""The wiring of each method."""
