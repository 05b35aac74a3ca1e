"""The method's data and arithmetic. No I/O."""
