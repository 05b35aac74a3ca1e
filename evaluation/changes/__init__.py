"""Noticing that a task, or what it reads, has changed."""
