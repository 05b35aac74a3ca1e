"""Prompt templates, and reading the replies."""
