"""A run's SQLite files."""
