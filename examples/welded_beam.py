"""The built-in constrained task on an engineering problem: a welded beam's cost and deflection.

Neither problem needs a known front. Each one's hypervolume is measured in a box that is fixed from
three starting algorithms when the run begins.
"""

from pymoo.problems.multi import Truss2D, WeldedBeam

from stable_aad.tasks.constrained.task import make_task

task = make_task(train=[WeldedBeam()], holdout=[Truss2D()], evaluations=2000, size=40)
