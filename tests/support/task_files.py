"""Small tasks in real files, and a blocking handle on their `TaskClient`."""

import asyncio
import time
from pathlib import Path
from textwrap import dedent

from stable_aad.core.algorithm import Algorithm, Component
from stable_aad.evaluation.client import TaskClient, task_ref

_FIELDS = {
    "description": "'Add the numbers.'",
    "components": "[ComponentSpec('f(x) -> y', 'Does it.')]",
    "train": "[1.0, 2.0]",
    "solve": "lambda algorithm, instance, rng: algorithm.f(instance)",
    "score": "lambda instance, solution: solution",
}


def write_task(folder, preamble="", **fields):
    """Each field is source code."""
    lines = [f"    {name}={code},\n" for name, code in {**_FIELDS, **fields}.items()]
    folder.mkdir(exist_ok=True, parents=True)
    path = folder / "mine.py"
    path.write_text(
        "import numpy as np\n"
        "from stable_aad.tasks import ComponentSpec, InvalidSolution, Oracle, Score, Task\n"
        f"{dedent(preamble)}\ntask = Task(\n{''.join(lines)})\n"
    )
    return path


def body(text):
    """The module whose `f(x)` has this body."""
    return "def f(x):\n" + "".join(f"    {line}\n" for line in dedent(text).strip().splitlines())


def algorithm(code):
    return Algorithm(components={"f": Component(code=code)})


class Running:
    """Each call has an event loop of its own, as successive commands do."""

    def __init__(self, task, options=None, **settings):
        self.client = TaskClient(task_ref(task, options), **{"workers": 1, **settings})

    def __enter__(self):
        self.task_info = asyncio.run(self.client.describe())
        return self

    def __exit__(self, *details):
        asyncio.run(self.client.close())

    def measure(self, code, split="train", seed=0, limit=20, **options):
        chosen = code if isinstance(code, Algorithm) else algorithm(code)
        return asyncio.run(
            self.client.measure(self.task_info, chosen, split, seed, limit, **options)
        )

    def run(self, text, **options):
        return self.measure(body(text), **options)


def describe(task, options=None):
    with Running(task, options) as running:
        return running.task_info


def eventually(condition):
    """Waits for something that another process does."""
    for _ in range(3000):
        if value := condition():
            return value
        time.sleep(0.02)
    raise AssertionError("it never happened")


def processes_with(marker):
    """The ids of live processes that have this text in their environment. Linux only."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            if str(marker).encode() in (folder / "environ").read_bytes():
                found.append(int(folder.name))
        except OSError:
            continue
    return found
