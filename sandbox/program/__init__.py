"""Running a candidate that is a whole program, with all the processes that it starts."""
