"""Reading source code without running it: its syntax, constants and similarity."""
