"""The typed state, and one file per step of the method."""
