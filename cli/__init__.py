"""The `stable` command."""
