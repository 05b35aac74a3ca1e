"""Scripted replies for the toy task. Each depends on its prompt alone, so runs repeat."""

import random
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from langchain_core.language_models import SimpleChatModel

from stable_aad import api

TOY = Path(__file__).with_name("toy_task.py")
SMALL = {"population": 4, "evaluations": 14, "repeats": 1, "audit": "quick", "workers": 1}
STABLE = [sys.executable, "-m", "stable_aad.cli"]

_HEADINGS = {
    "# Write an algorithm": "write",
    "# Select parents": "select",
    "# Recommend the number of clusters": "recommend_clusters",
    "# Crossover": "crossover",
    "# Mutation": "mutate",
    "# Recommend an algorithm for it": "recommend_algorithm",
    "# Repair": "repair",
    "# Infer strengths and drawbacks": "infer",
}


def step_of(prompt):
    if re.search(r"^This is request A\d+/improve", prompt, re.M):
        return "improve"
    return next((_HEADINGS[line] for line in prompt.split("\n") if line in _HEADINGS), None)


def wanted(prompt):
    form = prompt.rpartition("# Your reply")[2]
    several = re.search(r"The components are (.*?), each in", form)
    return several[1].split(", ") if several else re.findall(r"^## (\w+)", form, re.M)


def block(name, code, idea="An idea."):
    return f"## {name}\nIdea: {idea}\n```python\n{code}\n```\n"


def component(name, rng):
    a, b = round(rng.uniform(0.5, 4), 3), round(rng.uniform(0, 3), 3)
    body = rng.choice(
        [
            f"    return {a} * v + {b}",
            f"    y = {b}\n    for _ in range(2):\n        y += {a} * v / 2\n    return y",
            f"    terms = [{a} * v, {b}]\n    return sum(terms)",
        ]
    )
    return block(name, f"def {name}(v):\n{body}", f"Scales by {a} and adds {b}.")


def reply(prompt):
    rng = random.Random(prompt)
    ids = re.findall(r"^(A\d+): \w+#", prompt, re.M)
    match step_of(prompt):
        case "select":
            count = int(re.search(r"Choose (\d+) of", prompt)[1])
            return f"These differ.\nSelected: {', '.join(rng.sample(ids, count))}"
        case "recommend_clusters":
            return "Two families.\nClusters: 2"
        case "recommend_algorithm":
            return f"Recommended: {rng.choice(ids)}"
        case "infer":
            mark = rng.randrange(10**6)
            lines = "## {0}\nStrength: {0} is strong {1}.\nDrawback: {0} is weak {1}.\n"
            return "\n".join(lines.format(name, mark) for name in wanted(prompt))
        case None:
            return "OK"
        case step:
            names = wanted(prompt)
            if step != "repair" and rng.random() < 0.15:
                return block(
                    names[0], f"def {names[0]}(v):\n    return math.sqrt(v + {rng.random()})"
                )
            return "\n".join(component(name, rng) for name in names)


def overriding(**steps):
    """`reply`, with some steps answered by the given text or function instead."""

    def answer(prompt):
        own = steps.get(step_of(prompt), reply)
        return own(prompt) if callable(own) else own

    return answer


class ScriptedModel(SimpleChatModel):
    """A LangChain chat model that needs no server."""

    answer: object = reply

    @property
    def _llm_type(self):
        return "scripted"

    def _call(self, messages, stop=None, run_manager=None, **options):
        return self.answer(messages[-1].content)


def search(folder, answer=reply, task=TOY, **settings):
    return api.run(task, folder, model=ScriptedModel(answer=answer), **SMALL | settings)


def toy_copy(folder, old="", new=""):
    """The toy task in a file of its own, perhaps edited."""
    folder.mkdir(parents=True, exist_ok=True)
    text = TOY.read_text()
    assert old in text
    (folder / "toy.py").write_text(text.replace(old, new))
    return folder / "toy.py"


def run_copy(run, folder):
    return Path(shutil.copytree(run, folder / "copy"))


def course(summary):
    """What must be the same in two runs that are the same."""
    return summary.candidates, summary.archive, summary.champion, summary.evaluations.used


def flags(**settings):
    return [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]


def stable(*words, **options):
    return subprocess.run(
        [*STABLE, *map(str, words)], capture_output=True, text=True, check=False, **options
    )


def sql(run, statement, *values):
    with closing(sqlite3.connect(Path(run) / "run.sqlite")) as db, db:
        return db.execute(statement, values).fetchall()


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}
