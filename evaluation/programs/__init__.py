"""Tasks whose algorithm is a program in a folder: a `ProgramTask`, or another tool's task."""
