"""The tables of `stable compare`."""
