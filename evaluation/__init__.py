"""Loading a task in worker processes, and measuring algorithms on it."""
