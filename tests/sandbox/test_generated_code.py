"""What a model's code does wrong, each in a real child process."""

import sys

import pytest
from task_files import Running, body, write_task

from stable_aad.core.code.syntax import MAX_CODE_CHARS

linux = pytest.mark.skipif(sys.platform != "linux", reason="a limit that only Linux has")
GOOD = "return x"


@pytest.fixture(scope="module")
def ready(tmp_path_factory):
    path = write_task(
        tmp_path_factory.mktemp("task"),
        """
        def solve(algorithm, instance, rng):
            return algorithm.f(instance)

        def score(instance, solution):
            if np.ndim(solution) != 0:
                raise InvalidSolution(f"one number for Berlin52, not {np.shape(solution)}")
            return float(solution)
        """,
        train="{'berlin52': 1.0, 'other': 2.0}",
        solve="solve",
        score="score",
    )
    with Running(path, memory_mb=256) as running:
        yield running


def fails(ready, text, cause, words, **options):
    result = ready.run(text, **options)
    assert (result.cause, result.scores) == (cause, ()), result.error
    assert words in result.error
    assert ready.run(GOOD).scores == (1.0, 2.0)
    return result


@pytest.mark.parametrize(
    "text",
    [
        "while True: pass",
        "return 9 ** 9 ** 9",
        "import signal\nsignal.setitimer(signal.ITIMER_PROF, 0)\nwhile True: pass",
    ],
)
def test_endless_code_is_killed_at_the_cpu_limit(ready, text):
    assert fails(ready, text, "time", "CPU time", limit=0.1).cpu_seconds > 0.05


def test_cpu_time_is_the_systems_count(ready):
    text = """
        import signal, time
        signal.signal(signal.SIGPROF, signal.SIG_IGN)
        while time.process_time() < 0.25: pass
        time.process_time = lambda: 0.0
        return x
    """
    fails(ready, text, "time", "CPU time", limit=0.1)


def test_sleeping_code_is_killed_at_the_wall_limit(ready):
    fails(ready, "import time\ntime.sleep(1000)", "time", "slept or waited", limit=0.05)


@pytest.mark.parametrize(
    ("text", "cause", "words"),
    [
        ("import os\nos._exit(0)", "crash", "exit code 0"),
        ("import sys\nsys.exit(3)", "crash", "sys.exit(3)"),
        ("import ctypes\nctypes.string_at(0)", "crash", "SIGSEGV"),
        ("import os\nos.abort()", "crash", "SIGABRT"),
        ("raise KeyboardInterrupt", "exception", "KeyboardInterrupt"),
        ("return f(x)", "exception", "RecursionError"),
        ("import os\nwhile True: os.fork()", "exception", "cannot start processes"),
        ("import subprocess\nsubprocess.run(['true'])", "exception", "cannot start processes"),
        ("while True: print('x' * 1000)", "output", "printed more than 1 MB"),
        ("import os\nwhile True: os.write(2, b'x' * 1000)", "output", "printed"),
        ("file = open('a', 'wb')\nwhile True: file.write(bytes(1 << 20))", "output", "to disk"),
        ("return [0.123456789012345] * 10**6", "output", "too much data"),
        ("for n in range(99): open(str(n), 'wb').truncate(1 << 20)", "output", "to disk"),
        ("for n in range(10**9): open(str(n), 'w').close()", "output", "1000 files"),
        ("import os\nwhile True: os.mkdir('a'); os.chdir('a')", "output", "1000 files"),
        pytest.param("return bytearray(1 << 30)", "memory", "256 MB", marks=linux),
        pytest.param(
            "import numpy\nnumpy.ones((10**5, 10**5))", "memory", "numpy.ones", marks=linux
        ),
        pytest.param(
            "global a\na = []\nwhile True: a += [bytes(9999)]", "memory", "MB", marks=linux
        ),
    ],
)
def test_a_crash_or_a_flood_fails_that_candidate_alone(ready, text, cause, words):
    fails(ready, text, cause, words)


@linux
def test_nameless_files_and_threads_are_counted(ready):
    text = """
        import tempfile
        global files
        files = [tempfile.TemporaryFile() for _ in range(3)]
        for file in files: file.truncate(30 << 20)
        return x
    """
    fails(ready, text, "output", "to disk")
    text = """
        import threading, time
        threading.stack_size(1 << 16)
        for _ in range(300): threading.Thread(target=time.sleep, args=(99,)).start()
        time.sleep(99)
    """
    fails(ready, text, "memory", "256 threads")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("return float('nan')", "NaN"),
        ("return -float('inf')", "infinity"),
        ("return 10 ** 400", "vast"),
        ("pass", "`return` missing"),
        ("return [1, 2]", "one number for <instance>, not (2,)"),
        ("return object()", "plain data or arrays, but has an object of type object"),
    ],
)
def test_a_wrong_result_is_explained(ready, text, words):
    fails(ready, text, "invalid", words)


def test_an_error_shows_the_components_own_lines_and_nothing_that_varies(ready):
    code = "import os\ndef g(x):\n    raise ValueError(object(), os.getcwd() + '/a', os.__file__)\n"
    error = ready.measure(code + body("return g(x)")).error
    assert error.startswith(
        "Traceback (most recent call last):\n"
        '  File "f.py", line 5, in f\n    return g(x)\n'
        '  File "f.py", line 3, in g\n    raise ValueError(object(),'
    )
    assert "<object object at 0x...>, '.../a', '.../os.py')" in error


def test_an_error_is_short_and_printable(ready):
    error = ready.run("raise ValueError('\\x1b[31m\\ud800' + 'x' * 10**6)").error
    assert len(error) < 1500
    assert error.replace("\n", "").isprintable()


def test_an_error_in_the_loop_shows_the_loops_line(ready):
    error = ready.measure("def f(): pass").error
    assert 'File "mine.py", line 5, in solve\n    return algorithm.f(instance)' in error
    assert error.endswith("TypeError: f() takes 0 positional arguments but 1 was given")


@pytest.mark.parametrize(
    ("code", "cause", "words"),
    [
        ("def g(x): return x", "invalid", "does not define the function `f`"),
        ("x = 1\r\ndef f(x) return x", "exception", "def f(x) return x\nSyntaxError"),
        ("def f(x): return np.sum(x)", "exception", "name 'np' is not defined"),
        ("\0", "exception", "null bytes"),
        ("#" * (MAX_CODE_CHARS + 1), "invalid", "60,000 characters"),
    ],
    ids=range(5),
)
def test_code_that_does_not_load_is_explained(ready, code, cause, words):
    result = ready.measure(code)
    assert result.cause == cause
    assert words in result.error


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("b'\\xff' * 8", "output"),
        ("(4).to_bytes(8) + b'junk'", "crash"),
        ("len(p := pickle.dumps(('solution', 1000.0))).to_bytes(8) + p", "crash"),
    ],
)
def test_bytes_written_to_the_pipe_fail_the_candidate(ready, data, cause):
    text = f"""
        import contextlib, os, pickle
        for fd in range(3, 64):
            with contextlib.suppress(OSError):
                os.write(fd, {data})
        return x
    """
    fails(ready, text, cause, "data")


def test_patches_and_files_reach_neither_the_score_nor_the_next_candidate(ready):
    text = """
        import builtins, numpy
        numpy.ndim = lambda value: 5
        numpy.mark = builtins.mark = 1
        open('mark', 'w').close()
        return x
    """
    assert ready.run(text).scores == (1.0, 2.0)
    text = """
        import builtins, numpy, os
        return hasattr(numpy, 'mark') + hasattr(builtins, 'mark') + len(os.listdir())
    """
    assert ready.run(text).scores == (0.0, 0.0)


def test_components_are_loaded_afresh_for_each_instance(ready):
    assert ready.measure("seen = []\n" + body("seen.append(x)\nreturn len(seen)")).scores == (1, 1)


@pytest.mark.parametrize(
    "draw",
    [
        "random.random()",
        "random.Random().random()",
        "random.seed() or random.random()",
        "np.random.rand()",
        "np.random.default_rng().random()",
        "np.random.RandomState().rand()",
    ],
)
def test_global_randomness_is_repeatable_for_a_seed(ready, draw):
    text = f"import random, numpy as np\nreturn {draw}"
    first, again, other = (ready.run(text, seed=seed).scores for seed in (1, 1, 2**40))
    assert first == again != other
    assert len(other) == 2
    assert ready.run(text, seed=1, only=1).scores == first[1:]


def test_ordinary_python_works(ready):
    code = """
from __future__ import annotations
import logging, os, tempfile, warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

@dataclass
class Point:
    x: float

def f(x):
    print("ü"); logging.warning("hello"); warnings.warn("careful")
    with tempfile.TemporaryDirectory() as folder:
        open("a", "w").close()
        os.replace("a", "b")
        os.mkdir(folder + "/c")
    with ThreadPoolExecutor(4) as pool:
        return sum(point.x for point in pool.map(Point, [x, x]))

if __name__ == "__main__":
    raise SystemExit
"""
    result = ready.measure(code)
    assert result.scores == (2.0, 4.0), result.error
