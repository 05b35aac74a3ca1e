"""The WFG suite with 10 variables and 3 objectives, for `stable compare --suite`."""

from pymoo.problems import get_problem

problems = {f"WFG{n}": get_problem(f"wfg{n}", n_var=10, n_obj=3) for n in range(1, 10)}
