"""The subcommands of `stable`."""
