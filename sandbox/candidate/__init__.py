"""The process that runs one candidate's code."""
