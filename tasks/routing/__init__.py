"""The routing task."""
