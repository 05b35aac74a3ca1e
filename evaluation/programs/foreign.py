"""The task folders of OpenEvolve and ShinkaEvolve, as they are.

Their evaluators load the candidate themselves, so a driver runs the two together, confined.
"""

import ast
import json
import math
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...core.code.syntax import parse
from ...core.errors import UsageError
from ...tasks.task import InvalidSolution, Score, Task
from .folder import listing
from .project import INSTANCE, SEED, Project, as_task
from .regions import find_regions

_DRIVER = "stable_driver.py"
_NO_DESCRIPTION = "Improve this program, so that its evaluator gives it a higher score."
_OUTPUTS = (
    "evolution_db.sqlite",
    "programs.sqlite",
    "checkpoints/checkpoint_*",
    "best/best_program_info.json",
)
"""What marks a folder as the results of one of those tools."""
_KEY = re.compile(rb"""api_key["']?\s*[:=]\s*["']?(?!null|none)[\w-]""", re.I)


def resolve_foreign(evaluator: Path, initial: Path) -> tuple[Task, Project]:
    folder, is_openevolve = evaluator.parent, evaluator.name.lower() == "evaluator.py"
    files = listing(folder, _is_private)
    program = find_regions(folder, files, [initial.name]).model_copy(update={"protected": False})
    description, seconds, options = (_openevolve if is_openevolve else _shinka)(folder)
    # An evaluator may load the initial program too, to compare the candidate with.
    candidate = f"stable_candidate{initial.suffix}"
    driver = Path(__file__).with_name("drivers") / (
        "openevolve.py" if is_openevolve else "shinka.py"
    )
    run = [sys.executable, _DRIVER, evaluator.name, candidate, SEED, INSTANCE, json.dumps(options)]
    added = {_DRIVER: driver.read_bytes(), candidate: initial.read_bytes()}
    task = as_task(
        program,
        description=description
        if isinstance(description, str) and description.strip()
        else _NO_DESCRIPTION,
        train=["whole"],
        trial=["trial"],
        score=_score,
        maximize=True,
        score_name="the evaluator's combined score",
        time_limit=seconds,
        context=(),
    )
    return task, Project(folder, files, program, [], run, [], added, {initial.name: candidate})


def _is_private(path: Path) -> bool:
    if path.is_dir():
        return path.name == "openevolve_output" or any(any(path.glob(mark)) for mark in _OUTPUTS)
    return path.suffix.lower() in (".yaml", ".yml") and bool(_KEY.search(path.read_bytes()))


def _openevolve(folder: Path) -> tuple[object, Any, dict[str, Any]]:
    config = next(_configs(folder, "config"), {})
    options = {
        "cascade": _at(config, "evaluator", "cascade_evaluation") is not False,
        "thresholds": _at(config, "evaluator", "cascade_thresholds") or [0.5, 0.75],
        "features": _at(config, "database", "feature_dimensions") or [],
    }
    return (
        _at(config, "prompt", "system_message"),
        _at(config, "evaluator", "timeout") or 300,
        options,
    )


def _shinka(folder: Path) -> tuple[object, Any, dict[str, Any]]:
    said = (
        _at(config, key, "task_sys_msg")
        for config in _configs(folder, "")
        for key in ("evo", "evo_config")
    )
    scripts = (_in_script(path) for path in sorted(folder.glob("run_evo*.py")))
    return next(filter(None, said), None) or next(filter(None, scripts), None), None, {}


def _configs(folder: Path, beginning: str) -> Iterator[object]:
    import yaml  # few tasks need it

    for path in sorted(folder.iterdir(), key=lambda path: (len(path.stem), path.name)):
        if path.name.lower().startswith(beginning) and path.suffix.lower() in (".yaml", ".yml"):
            try:
                yield yaml.safe_load(path.read_bytes())
            except yaml.YAMLError as error:  # its own text would quote lines, and a key with them
                line = getattr(getattr(error, "problem_mark", None), "line", -1) + 1
                raise UsageError(
                    f"{path.name} is not valid YAML{f', at line {line}' * bool(line)}."
                ) from None


def _at(config: object, section: str, key: str) -> Any:
    part = config.get(section) if isinstance(config, dict) else None
    return part.get(key) if isinstance(part, dict) else None


def _in_script(path: Path) -> str | None:
    """The text given as `task_sys_msg`, directly or through a variable. The script is not run."""
    values: dict[str | None, ast.expr] = {}
    for node in ast.walk(parse(path.read_text("utf-8-sig", "replace")) or ast.Module([], [])):
        match node:
            case (
                ast.Assign(
                    targets=[ast.Name(name) | ast.Subscript(slice=ast.Constant(str(name)))],
                    value=value,
                )
                | ast.keyword(arg=name, value=value)
            ) if not (isinstance(value, ast.Name) and value.id == name):
                values[name] = value

    def text(node: ast.AST | None) -> str:
        """Each variable is put in once, so that this ends."""
        if isinstance(node, ast.Name):
            return text(values.pop(node.id, None))
        if isinstance(node, ast.Constant):
            return str(node.value)
        return "".join(map(text, ast.iter_child_nodes(node))) if node else ""

    return text(values.pop("task_sys_msg", None))


def _score(instance: str, stdout: str) -> Score:
    try:
        result = json.loads(stdout)
        score = Score(result["score"], result["metrics"], result["feedback"])
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError):
        raise InvalidSolution("The evaluator ended without a result.") from None
    if result.get("error") or not math.isfinite(score):
        raise InvalidSolution(
            f"{score.feedback[:600]}\n{result.get('error') or f'The score is {score}.'}".strip()
        )
    return score
