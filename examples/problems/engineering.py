"""pymoo's multi-objective engineering problems, for `stable compare --suite`.

Its Clutch has integer variables, and its CSI is Carside again, so both are left out.
"""

from pymoo.problems.multi import Carside, Truss2D, WeldedBeam
from pymoo.problems.multi.wrm import WRM

problems = {"WeldedBeam": WeldedBeam(), "Truss2D": Truss2D(), "Carside": Carside(), "WRM": WRM()}
