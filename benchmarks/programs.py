"""New programs of any length, made from the constrained task's own components."""

import random
import re
from collections.abc import Sequence

from stable_aad.tasks.constrained.task import HERE

PIECES = {
    folder.name: [path.read_text() for path in sorted(folder.glob("*.py"))]
    for folder in sorted((HERE / "pieces").iterdir())
}
"""By component, the code of each version that ships."""


def varied(code: str, rng: random.Random) -> str:
    """With no docstring at its top, which a reply gives as the idea, and a constant of its own."""
    body = re.sub(r'\A""".*?"""\s*', "", code, flags=re.S)
    return f"{body}\n\nRATE = {rng.random():.6f}\n"


def lengthened(code: str, pieces: Sequence[str], lines: int, rng: random.Random) -> str:
    """With functions of `pieces` added under new names, to about this many lines."""
    functions = [
        f for piece in pieces for f in re.findall(r"^def .*\n(?:(?: .*)?\n)+", piece, re.M)
    ]
    while True:
        function = rng.choice(functions).rstrip().replace("(", f"_{rng.randrange(1000)}(", 1)
        longer = f"{code}\n\n{function}\n"
        if longer.count("\n") - lines > lines - code.count("\n"):
            return code
        code = longer
