"""The tables and curves of `stable experiment`."""
