"""The steps of stable-plus."""
