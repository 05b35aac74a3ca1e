"""The tests of `check` that only a program needs."""

from ...core.algorithm import Algorithm
from ...core.code.languages import C_LIKE, PYTHON
from .runner import CheckRunner

_NONSENSE = ") this is no code (\n"


async def regions_count(runner: CheckRunner, start: Algorithm) -> None:
    """With nonsense in a region, the program must fail, or else it never uses that region."""
    program = runner.task_info.program
    assert program
    for name, part in start.components.items():
        if part.language in (PYTHON, *C_LIKE):
            broken = start.replacing({name: part.changed(code=_NONSENSE)})
            if not (await runner.measure(broken, "train")).cause:
                runner.tell(
                    "failed" if program.protected else "warning",
                    f"The program still gets a score with nonsense in `{name}`. See that"
                    f" {program.regions[name].file} is compiled or imported from the working"
                    " folder, and that `build` makes what `run` starts.",
                )
