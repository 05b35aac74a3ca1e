"""A task that takes no time: two components fit a curve through a few points."""

from stable_aad.tasks import ComponentSpec, Task


def solve(algorithm, x, rng):
    return float(algorithm.shift(algorithm.shape(x))) + 0.001 * rng.random()


def score(x, y):
    return (y - (2.5 * x + 4.0)) ** 2 - 10


SHAPES = {
    "line": '"""A line."""\n\ndef shape(x):\n    slope = 1.5\n    return slope * x\n',
    "curve": '"""A parabola."""\nimport math\n\ndef shape(x):\n    return 0.4 * math.pow(x, 2)\n',
}
SHIFTS = {
    "add": '"""Adds a constant."""\n\ndef shift(y):\n    offset = 2.5\n    return y + offset\n',
    "grow": '"""Grows the value."""\n\ndef shift(y):\n    return max(y * 1.25, y + 0.75)\n',
}

task = Task(
    description="Predict a hidden value from x.",
    components=[
        ComponentSpec("shape(x) -> y", "The curve."),
        ComponentSpec("shift(y) -> y", "A correction."),
    ],
    starters={
        f"{a}-{b}": {"shape": shape, "shift": shift}
        for a, shape in SHAPES.items()
        for b, shift in SHIFTS.items()
    },
    train={"secret-one": 1.0, "secret-two": 2.0},
    holdout={"secret-three": 3.0},
    solve=solve,
    score=score,
)
