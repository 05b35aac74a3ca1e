"""The errors that users see. Each message names the cause and, where there is one, the cure."""

import difflib
from collections.abc import Iterable
from pathlib import Path


class StableError(Exception):
    """Something failed. Exit code 1."""


class UsageError(StableError):
    """A wrong argument, setting or file, found before anything is spent. Exit code 2."""


class Fault(StableError):
    """The search cannot go on for now. The run pauses with nothing lost, and can be resumed."""


class ProviderError(Fault):
    """The model's server refused, or kept failing until the deadline."""


class TaskError(Fault):
    """The task's own code failed. No candidate is to blame."""


def unknown(kind: str, name: str, valid: Iterable[str]) -> UsageError:
    """The error for a name that does not exist, with the nearest one that does."""
    choices = {choice.lower(): choice for choice in valid}
    nearest = difflib.get_close_matches(name.lower(), choices, n=1)
    hint = f" Did you mean {choices[nearest[0]]!r}?" if nearest else ""
    listing = f" Choices: {', '.join(choices.values())}." if 0 < len(choices) <= 40 else ""
    return UsageError(f"Unknown {kind} {name!r}.{hint}{listing}")


def missing_file(kind: str, entry: str | Path, path: Path) -> UsageError:
    """The error for an `entry` that leads to no file at `path`, with the files beside it."""
    nearby = sorted(str(Path(entry).parent / other.name) for other in path.parent.glob("*"))
    return unknown(kind, str(entry), nearby)


def changed_meanwhile(name: str, hint: str = "") -> TaskError:
    return TaskError(
        f"{name} has changed since the task was loaded, so new scores would not compare with the"
        f" earlier ones.{hint}"
    )
