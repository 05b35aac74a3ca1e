"""The offline designer: rules that answer in place of a model."""
