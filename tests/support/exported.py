"""Using an exported package, and an own task that makes exporting hard."""

import importlib.util
import json
import subprocess
import sys
import uuid

from task_files import write_task

_BLOCK_US = "import sys; sys.modules['stable_aad'] = None\n"

HARD = """
    import random
    from pathlib import Path

    import helpers
    from geometry.measures import size

    WEIGHTS = np.loadtxt(Path(__file__).parent / "weights.txt")
    ANSWERS = (Path(__file__).parent / "answers.txt").read_text()

    def choose(x, rng):
        '''Draws from every source of randomness.'''
        import tools
        CALLS.append(x)
        free = np.random.default_rng().random() + random.Random().random()
        return tools.half(x) + rng.random() + np.random.rand() + random.random() + free + len(CALLS)

    CALLS = []

    def run(algorithm, instance, rng, oracle):
        if size(instance) > 100:
            raise InvalidSolution("Too large.")
        instance[0] += 1
        first = oracle(algorithm.select(instance[0], rng))
        second = algorithm.loop(algorithm.select(first, rng))
        return algorithm.solve(helpers.checked(second)) * WEIGHTS[1] + algorithm.runtime()

    def simulate(instance, query):
        np.random.rand(), random.random(), np.random.default_rng()
        return 2 * query
"""
NEIGHBOURS = {
    "weights.txt": "1.5\n2.5\n",
    "answers.txt": "only for the score",
    "data/offset.txt": "0.25",
    "tools.py": "def half(x):\n    return x / 2\n",
    "geometry/__init__.py": "",
    "geometry/units.py": "SCALE = 2\n",
    "geometry/measures.py": "from .units import SCALE\ndef size(xs):\n    return SCALE * sum(xs)\n",
    "helpers.py": (
        "from stable_aad.tasks import (\r\n    InvalidSolution,\r\n)\r\n"
        "def checked(x):\r\n    if x < 0:\r\n        raise InvalidSolution('Negative.')\r\n"
        "    return x\r\n"
    ),
}
HARD_COMPONENTS = """[
        ComponentSpec("select(x, rng)", "First.", choose),
        ComponentSpec("loop(x)", "Second.", "import select\\ndef loop(x): return x + 0.5"),
        ComponentSpec("solve(x)", "Third.", "def solve(x): return 1.5 * x"),
        ComponentSpec(
            "runtime()", "Fourth.", "def runtime(): return float(open('data/offset.txt').read())"
        ),
    ]"""


def hard_task(folder):
    """Its score is its solution, so that the sandbox's solutions can be seen."""
    for name, text in NEIGHBOURS.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    return write_task(
        folder,
        HARD,
        components=HARD_COMPONENTS,
        train="[[1.0, 2.0], [3.0]]",
        solve="run",
        score="lambda instance, solution, history: solution",
        oracle="Oracle(simulate, 1)",
        files="['data', 'tools.py']",
    )


def imported(folder):
    """The package, under a name of its own."""
    name = f"exported_{uuid.uuid4().hex}"
    spec = importlib.util.spec_from_file_location(name, folder / "__init__.py")
    package = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    return package


def without_us(code, cwd, python=sys.executable):
    """The JSON that the code prints, in a process where stable_aad cannot be imported."""
    done = subprocess.run([python, "-c", _BLOCK_US + code], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)
