"""The flags that set a run's settings, shared by the commands that take them."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

F = TypeVar("F", bound=Callable[..., Any])

Json = Annotated[bool, typer.Option("--json", help="Print one JSON value.")]
Run = Annotated[Path, typer.Argument(metavar="RUN", help="A run's folder.")]
Task = Annotated[
    str, typer.Argument(metavar="TASK", help="constrained, surrogate, or a Python file.")
]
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

# By panel of the help page: each setting's type, placeholder and help. A number that `none` can
# unset is text here, and is checked with the other settings.
_FLAGS: dict[str, dict[str, tuple[Any, str | None, str]]] = {
    "Model": {
        "model": (
            str,
            "MODEL",
            "deepseek:NAME, openai:NAME, openrouter:NAME, ollama:NAME, a NAME at --base-url,"
            " relay:DIR, or offline (rules, no model).",
        ),
        "base_url": (str, "URL", "An OpenAI-compatible server."),
        "temperature": (str, "T", "Sampling temperature."),
        "max_tokens": (str, "N", "The longest reply."),
        "max_tokens_field": (str, "NAME", "max_tokens or max_completion_tokens."),
        "context_tokens": (str, "N", "The model's context. Prompts are shortened to fit."),
        "thinking": (bool, None, "Let the model think before it replies."),
        "deadline": (str, "SECONDS", "For one call with its retries."),
        "concurrency": (str, "C", "Model calls in flight. Default 16, or 2 for Ollama."),
    },
    "Search": {
        "method": (str, "NAME", "stable (the default), or another of docs/baselines.md."),
        "population": (int, "N", "Default 15."),
        "evaluations": (int, "B", "The budget. Default 150."),
        "repeats": (int, "R", "Seeds per evaluation. Default 3."),
        "seed": (int, "S", "Default 0."),
        "audit": (str, "MODE", "full (the default), quick or off."),
        "start": (list[str], "ALGORITHM", f"Start from this too. {ALGORITHM}"),
        "from_scratch": (bool, None, "Leave out the task's starting algorithms."),
        "train": (list[str], "PROBLEMS", "For a built-in task: names, suites or Python files."),
        "holdout": (list[str], "PROBLEMS", "Likewise, for the audit."),
    },
    "Limits": {
        "input_price": (str, "P", "Per million input tokens."),
        "cached_price": (str, "P", "Per million cached input tokens."),
        "output_price": (str, "P", "Per million output tokens."),
        "token_limit": (str, "N", "Pause when the run has used this many tokens. none lifts it."),
        "cost_limit": (str, "P", "Pause when the run has cost this much. none lifts it."),
        "minute_limit": (
            str,
            "M",
            "Pause when this command has run this long. It is not kept.",
        ),
    },
    "Running candidates": {
        "workers": (str, "W", "Candidates that run at once. Default: one per core or Dask thread."),
        "time_limit": (
            str,
            "SECONDS",
            "CPU time for one pass over the training instances. none: the task's own.",
        ),
        "memory_mb": (int, "MB", "Memory for a candidate. Default 2048."),
        "unconfined": (bool, None, "Run generated code with all of your own permissions."),
    },
    "Cluster": {"dask": (str, "ADDRESS", "Evaluate on the cluster of this Dask scheduler.")},
    "Options": {"config": (Path, "FILE.toml", "A file of settings.")},
}
MODEL, SEARCH, LIMITS, MACHINE = (tuple(flags) for flags in list(_FLAGS.values())[:4])


def with_settings(*names: str) -> Callable[[F], F]:
    """Give a command these flags. It gets them in `**settings`, as None where not given."""

    def decorate(function: F) -> F:
        signature = inspect.signature(function)
        own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        flags = [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=None,
                annotation=Annotated[
                    kind | None, typer.Option(metavar=metavar, help=text, rich_help_panel=panel)
                ],
            )
            for panel, table in _FLAGS.items()
            for name, (kind, metavar, text) in table.items()
            if name in names
        ]
        function.__signature__ = signature.replace(parameters=[*own, *flags])  # pyright: ignore[reportFunctionMemberAccess]
        return function

    return decorate
