"""Trusted worker processes on this machine."""
