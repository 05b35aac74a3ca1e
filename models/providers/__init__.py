"""Clients of chat models' servers."""
