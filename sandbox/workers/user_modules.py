"""Running a user's file as a module that the processes of a pool can import too."""

import functools
import os
import sys
import tempfile
from pathlib import Path
from types import ModuleType

import cloudpickle
import numpy as np

from ..seeding import seed_everything


def run_file(path: Path, name: str) -> ModuleType:
    """A process that is not forked gets this one's `sys.path`, and finds a stub of that name."""
    stubs = prepare_for_pools().name
    arguments = (name, str(path), str(Path.cwd()), os.getpid())
    text = f"from {__package__}.user_pools import run_again\n\nrun_again{arguments!r}\n"
    Path(stubs, f"{name}.py").write_text(text, encoding="utf-8")
    # The file's folder stays there, since it may import its neighbours late.
    sys.path[:] = dict.fromkeys([str(path.parent), *sys.path, stubs])
    return execute(path, name)


def execute(path: Path, name: str) -> ModuleType:
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    cloudpickle.register_pickle_by_value(module)  # joblib then treats it as it does a script
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    return module


def unseed() -> None:
    """Or generators made without a seed would draw the same numbers in all of a pool."""
    state = np.random.get_state()
    seed_everything(os.urandom(16).hex())
    np.random.set_state(state)


@functools.cache
def prepare_for_pools() -> tempfile.TemporaryDirectory[str]:
    """Gives the folder of the stubs."""
    os.register_at_fork(after_in_child=unseed)
    return tempfile.TemporaryDirectory(prefix="modules-")
