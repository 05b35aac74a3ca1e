"""One of our tasks as OpenEvolve takes it: one file, and the text and feedback of our prompts."""

import re
from types import SimpleNamespace

from stable_aad.core.algorithm import Component, Evaluation
from stable_aad.core.program import END, START, unindented
from stable_aad.core.task_info import TaskInfo
from stable_aad.prompts.rendering import DETAIL_LEVELS, TEMPLATES

_FORMS = {
    True: "The program below is that file, with each component between its two marker lines.",
    False: "The program below holds each component between two marker lines. Each is run as a"
    " module of its own, so it needs its own imports and helpers.",
}
_SCORE = "Keep the marker lines. combined_score is 100 / (100 + fitness), or 0 after a failure."


def initial_program(task: TaskInfo) -> str:
    if task.program:
        (text,) = task.program.files.values()
        return text
    parts = task.starters["start"].code.items()
    return "\n\n".join(f"# {START} {name}\n{code.strip()}\n# {END}\n" for name, code in parts)


def components(program: str, task: TaskInfo) -> dict[str, Component]:
    """The blocks, in the task's order. A wrong number of them is a ValueError."""
    blocks = re.findall(rf"{START}[^\n]*\n(.*?)^[^\n]*{END}", program, re.S | re.M)
    if len(blocks) != len(task.names):
        raise ValueError(
            f"The program has {len(blocks)} marked blocks, and needs {len(task.names)}."
        )
    return {
        name: Component(code=unindented(block)[0], language=task.language(name))
        for name, block in zip(task.names, blocks, strict=True)
    }


def system_message(task: TaskInfo) -> str:
    """What each of our prompts for code begins with, less the file that OpenEvolve shows itself."""
    shown = tuple(task.program.files) if task.program else ()
    context = {title: text for title, text in task.context.items() if not title.startswith(shown)}
    text = TEMPLATES.get_template("base.jinja").render(
        **_shared(task.model_copy(update={"context": context})),
        writes_code=True,
        reads_code=True,
        instance_time_limit=None,
        hint=None,
        complaint=None,
        request="",
    )
    return f"{text.rpartition('This is request')[0]}{_FORMS[bool(task.program)]} {_SCORE}"


def feedback(result: Evaluation, task: TaskInfo) -> str:
    """As our prompts give a parent's results."""
    parts = TEMPLATES.get_template("parts.jinja").make_module(_shared(task))
    return str(vars(parts)["results"](SimpleNamespace(result=result, fitness=result.fitness)))


def combined_score(fitness: float) -> float:
    """For a gap in percent. It is positive, since OpenEvolve gives its own failures 0."""
    return 100 / (100 + fitness)


def _shared(task: TaskInfo) -> dict[str, object]:
    return {"task_info": task, "time_limit": task.time_limit, "detail": DETAIL_LEVELS[0]}
