"""The flags that set a run's settings, shared by the commands that take them."""

import inspect
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer
from typer.core import TyperCommand

F = TypeVar("F", bound=Callable[..., Any])

TASK = (
    "constrained, surrogate, routing, a Python file, or a task folder of OpenEvolve or"
    " ShinkaEvolve."
)
Json = Annotated[bool, typer.Option("--json", help="Print one JSON value.")]
Run = Annotated[Path, typer.Argument(metavar="RUN", help="A run's folder.")]
Task = Annotated[str, typer.Argument(metavar="TASK", help=TASK)]
Until = Annotated[str | None, typer.Option(metavar="NODE", help="Stop before this node runs.")]
MovedTask = Annotated[
    str | None, typer.Option("--task", metavar="FILE", help="The task's file, if it has moved.")
]
Remeasure = Annotated[
    bool,
    typer.Option(
        "--remeasure", help="Measure the run's algorithms again, on the task as it is now."
    ),
]
ALGORITHM = "A starting algorithm's name, a run, RUN:ID, or a folder of components."


def with_settings(*wanted: str, but: tuple[str, ...] = ()) -> type[TyperCommand]:
    """The class of a command that takes the flags of some settings, and perhaps `config`.

    Each of `wanted` and `but` is a setting's name, its group, or when it changes. `all` is all.
    """

    class WithSettings(TyperCommand):
        @cached_property
        def flags(self) -> list[Any]:
            """Made for the one command that is used, so that `stable --help` needs no pydantic."""
            return _flags(set(wanted), set(but))

        def get_params(self, ctx: Any) -> list[Any]:
            return [*super().get_params(ctx), *self.flags]

    return WithSettings


def takes_settings(function: F) -> F:
    """Hide `**settings` from Typer. It gets each flag's value, or None where none was given."""
    signature = inspect.signature(function)
    own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
    function.__signature__ = signature.replace(parameters=own)  # pyright: ignore[reportFunctionMemberAccess]
    return function


def _flags(wanted: set[str], unwanted: set[str]) -> list[Any]:
    from ..core.settings import TABLE, Settings, about

    def flag(name: str, kind: Any, **looks: Any) -> inspect.Parameter:
        annotation = Annotated[kind | None, typer.Option(**looks)]
        return inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
        )

    flags = []
    for name, field in Settings.model_fields.items():
        group, value, changes = (about(name)[key] for key in ("group", "value", "changes"))
        labels = {"all", name, group, changes}
        if group != TABLE and labels & wanted and not labels & unwanted:
            # Numbers come as text, which may be `none`, and are checked with the other settings.
            kind = list[str] if "tuple" in str(field.annotation) else str if value else bool
            default = (
                f" Default {field.default}." if field.default not in (None, ()) and value else ""
            )
            text = f"{field.description}{default}"
            flags.append(flag(name, kind, metavar=value or None, help=text, rich_help_panel=group))
    if "config" in wanted:
        flags.append(flag("config", Path, metavar="FILE.toml", help="A file of settings."))

    def holder() -> None: ...

    holder.__signature__ = inspect.Signature(flags)  # pyright: ignore[reportFunctionMemberAccess]
    (app := typer.Typer(add_completion=False)).command()(holder)
    return typer.main.get_command(app).params
