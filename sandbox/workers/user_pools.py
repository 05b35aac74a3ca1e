"""What a pool's process does to get the functions and classes of a user's file.

It runs the file again, as Python does with a script. A task's file cannot keep its pools under
`if __name__ == "__main__"`, so here they get one thread in place of their processes.
"""

import multiprocessing
import os
import signal
import sys
import traceback
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from ..seeding import seed_everything
from .user_modules import execute, unseed

_Initializer = Callable[..., object] | None


def run_again(name: str, path: str, cwd: str, parent: int) -> None:
    sys.dont_write_bytecode = True
    method = multiprocessing.get_start_method(allow_none=True)
    multiprocessing.set_start_method(None, force=True)  # the file may set it
    seed_everything("loading")
    try:
        with (
            chdir(cwd),
            patch("multiprocessing.pool.Pool", _Pool),
            patch("concurrent.futures.ProcessPoolExecutor", _Executor),
        ):
            execute(Path(path), name)
    except BaseException:
        traceback.print_exc()
        print(f"{path} failed in a process of its pool, which runs it again.", file=sys.stderr)
        os.kill(parent, signal.SIGTERM)  # its pool would replace this process for ever
        raise
    finally:
        multiprocessing.set_start_method(method, force=True)
        unseed()
        np.random.seed()


class _Pool(ThreadPool):
    def __init__(
        self,
        processes: int | None = None,
        initializer: _Initializer = None,
        initargs: Iterable[Any] = (),
        *_: Any,
        **__: Any,
    ) -> None:
        super(ThreadPool, self).__init__(1)  # ThreadPool's own would look `Pool` up, and find this
        if initializer:
            initializer(*initargs)


class _Executor(ThreadPoolExecutor):
    def __init__(
        self,
        max_workers: int | None = None,
        mp_context: object = None,
        initializer: _Initializer = None,
        initargs: Iterable[Any] = (),
        **_: Any,
    ) -> None:
        super().__init__(1)
        if initializer:
            initializer(*initargs)
