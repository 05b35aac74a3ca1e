"""Components that `check` makes up, to see how a task treats code that it did not expect."""

import ast
from collections.abc import Iterator
from random import Random

from ...core.algorithm import Algorithm, Component
from ...core.code.constants import constants, perturbed, rewrite
from ...core.code.syntax import parse
from ...core.task_info import ComponentInfo, TaskInfo

CALLED = "A stand-in was called"


def raising(info: ComponentInfo) -> Component:
    """It takes the arguments that the signature promises a model, and ends the attempt.

    It exits, so that an `except Exception` in `solve` does not hide the call.
    """
    return _module(info, f"raise SystemExit({CALLED!r})")


def all_raising(task_info: TaskInfo) -> Algorithm:
    return Algorithm(components={info.name: raising(info) for info in task_info.components})


def returning(info: ComponentInfo, value: str) -> Component:
    return _module(info, f"return {value}")


def variants(algorithm: Algorithm, count: int) -> Iterator[Algorithm]:
    """With all its tunable numbers changed. There are none if it has no such number."""
    for rng in map(Random, range(count)):
        changed = {
            name: part.changed(code=rewrite(part.code, {c: perturbed(c.value, rng) for c in found}))
            for name, part in algorithm.components.items()
            if (found := constants(part.code, part.language))
        }
        if changed:
            yield algorithm.replacing(changed)


def _module(info: ComponentInfo, body: str) -> Component:
    return Component(code=f"def {info.name}({_parameters(info.signature)}):\n    {body}\n")


def _parameters(signature: str) -> str:
    """Without annotations or defaults, which may name anything. Prose gives any arguments."""
    rest = signature[signature.index("(") :]
    for end in (index + 1 for index, character in enumerate(rest) if character == ")"):
        match parse(f"def f{rest[:end]}: pass"):
            case ast.Module(body=[ast.FunctionDef(args=arguments)]):
                for node in ast.walk(arguments):
                    if isinstance(node, ast.arg):
                        node.annotation = None
                arguments.defaults = [ast.Constant(None) for _ in arguments.defaults]
                arguments.kw_defaults = [v and ast.Constant(None) for v in arguments.kw_defaults]
                return ast.unparse(arguments)
    return "*arguments, **options"
