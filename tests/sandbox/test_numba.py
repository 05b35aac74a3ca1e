"""numba's kernels are compiled once for a worker, and never reused where they would be wrong."""

import importlib.util

import pytest
from exported import without_us
from task_files import Running, write_task

from stable_aad import api
from stable_aad.core.errors import UsageError

needs_numba = pytest.mark.skipif(not importlib.util.find_spec("numba"), reason="needs numba")

START = "def f(x): return x"
COUNTED = """
from numba.core import event

def counted(work):
    '''Its result, and the kernels that were compiled for it.'''
    with event.install_recorder("numba:compile") as recorder:
        result = work()
    functions = [e.data["dispatcher"].py_func for _, e in recorder.buffer if e.is_start]
    return [result, sorted(f.__name__ for f in functions if not f.__module__.startswith("numba"))]
"""


def task(folder, preamble, start=START, **fields):
    """Its sketch is its solution."""
    defaults = {
        "components": f"[ComponentSpec('f(x)', 'Does it.', {start!r})]",
        "solve": "solve",
        "score": "lambda *_: 0",
        "sketch": "lambda instance, solution: solution",
    }
    return write_task(folder, COUNTED + preamble, **defaults | fields)


def solutions(running, code=START):
    result = running.measure(code, sketch=True, limit=120)
    assert result.error is None, result.error
    return list(result.sketches)


FIXED = """
import enum, random, time
from typing import NamedTuple
import numba
from numba import njit
import declared
from neighbour import near

TABLE = np.arange(3.0)

class Pair(NamedTuple):
    left: float
    right: float

class Side(enum.Enum):
    LEFT = 0

@njit
def inner(x):
    return x + TABLE[2]

@njit(cache=True)
def outer(pair, unused=3):
    random.seed(1)
    return inner(pair.left), Side.LEFT

@njit("float64(float64)")
def eager(x):
    return -x

@njit(parallel=True)
def parallel(n):
    total = 0
    for i in numba.prange(n):
        total += i
    return total

def solve(algorithm, pair, rng):
    def work():
        value, side = outer(pair)
        x = algorithm.f(value)
        return [x, side is Side.LEFT, inner(x), near(x), declared.far(x), eager(x), parallel(4)]
    return [*counted(work), len(eager.stats.cache_misses)]
"""


@needs_numba
@pytest.mark.long
def test_no_candidate_compiles_a_fixed_kernel(tmp_path):
    for module, name in (("neighbour", "near"), ("declared", "far")):
        kernel = f"import numba\n@numba.njit(cache=True)\ndef {name}(x): return 2 * x\n"
        (tmp_path / f"{module}.py").write_text(kernel)
    path = task(tmp_path, FIXED, train="[Pair(1., 0.), Pair(2., 0.)]", files="['declared.py']")
    with Running(path) as running:
        for code, factor in (("def f(x): return 10 * x", 10), (START, 1)):
            assert solutions(running, code) == [
                [[x, True, x + 2, 2 * x, 2 * x, -x, 6], [], 0] for x in (3 * factor, 4 * factor)
            ]


@needs_numba
@pytest.mark.long
def test_the_warm_up_reaches_kernels_that_compiling_had_left_no_time_for(tmp_path):
    preamble = """
from numba import njit
KERNELS = [njit(lambda x: x + 1), njit(lambda x: x + 2), njit(lambda x: x + 3)]

def solve(algorithm, x, rng):
    for kernel in KERNELS:
        x, compiled = counted(lambda: kernel(x))
        if compiled:  # the clock has run out
            break
    return x
"""
    with Running(task(tmp_path, preamble, train="[0]")) as running:
        assert solutions(running) == [6]


FROZEN = """
from numba import njit
import settings
from declared import far
import declared

NUMBER, ARRAY, LARGE, STEP = 0, np.zeros(2), np.zeros(200_000), None

@njit
def inner():
    return NUMBER

@njit(cache=True)
def outer():
    return inner() + ARRAY[1] + settings.VALUE + STEP()

@njit
def large():
    return LARGE[1]

def solve(algorithm, x, rng):
    global NUMBER, STEP
    given = algorithm.f(x)
    if given.get("early"):
        NUMBER = given["early"]
        inner()
    NUMBER, ARRAY[1] = given.get("number", 0), given.get("array", 0)
    settings.VALUE, declared.VALUE = given.get("setting", 0), given.get("declared", 0)
    LARGE[1], STEP = given.get("large", 0), given["step"]
    return counted(lambda: outer() + far() + large())
"""


def giving(values="", step=0):
    return f"import numba\ndef f(x): return dict(step=numba.njit(lambda: {step}), {values})"


@pytest.fixture(scope="module")
def frozen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("frozen")
    (folder / "settings.py").write_text("VALUE = 0")
    kernel = "import numba\nVALUE = 0\n@numba.njit(cache=True)\ndef far(): return VALUE\n"
    (folder / "declared.py").write_text(kernel)
    with Running(task(folder, FROZEN, giving(), train="[1, 2, 2]", files="['declared.py']")) as run:
        yield run


@needs_numba
@pytest.mark.long
@pytest.mark.parametrize("name", ["number", "array", "setting", "declared", "large", "early"])
def test_a_kernel_follows_the_globals_that_it_froze(frozen, name):
    assert [value for value, _ in solutions(frozen, giving(f"{name}=x"))] == [1, 2, 2]


@needs_numba
@pytest.mark.long
def test_a_patched_kernel_is_compiled_once_for_each_candidate_and_reaches_no_other(frozen):
    first = [7, ["<lambda>", "large", "outer"]]
    for _ in range(2):
        assert solutions(frozen, giving(step=7)) == [first, [7, ["large"]], [7, ["large"]]]
    assert solutions(frozen, giving()) == [[0, ["large"]]] * 3


SIMPLE = """
from numba import njit

@njit(cache=True)
def kernel(x):
    return x + 1

def solve(algorithm, x, rng):
    return counted(lambda: kernel(algorithm.f(x)))
"""


@needs_numba
@pytest.mark.long
def test_a_candidate_spoils_only_its_own_copy(tmp_path):
    spoil = """
import sys
stock = sys.modules["stable_aad.sandbox.candidate.kernels"]._stock
stock.update(dict.fromkeys(stock, b"junk"))
"""
    with Running(task(tmp_path, SIMPLE, train="[1]")) as running:
        assert solutions(running, spoil + START) == [[2, ["kernel"]]]
        assert solutions(running) == [[2, []]]


@needs_numba
@pytest.mark.long
@pytest.mark.parametrize("start", [None, "def f(x): raise ValueError"])
def test_without_a_working_start_each_candidate_compiles_once(tmp_path, start):
    with Running(task(tmp_path, SIMPLE, start)) as running:
        for _ in range(2):
            assert solutions(running) == [[2, ["kernel"]], [3, []]]


@needs_numba
@pytest.mark.long
@pytest.mark.parametrize(
    "change",
    [
        "del numba.core.compiler.CompileResult._reduce",
        "numba.core.compiler.CompileResult._replace = lambda self, **_: self",
        "numba.core.compiler.CompileResult._rebuild = lambda *_: 'not a result'",
    ],
)
def test_other_internals_only_cost_time(tmp_path, monkeypatch, change):
    """The change is made as numba's own import ends, in every process."""
    (tmp_path / "site").mkdir()
    real = importlib.util.find_spec("numba")
    (tmp_path / "site/numba.py").write_text(
        f"__path__, __package__ = {real.submodule_search_locations!r}, 'numba'\n"
        "__spec__.submodule_search_locations = __path__\n"
        f"__file__ = {real.origin!r}\n"
        f"exec(open(__file__).read())\nimport numba\n{change}\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    with Running(task(tmp_path / "task", SIMPLE, train="[1]")) as running:
        assert solutions(running) == [[2, ["kernel"]]]


@needs_numba
@pytest.mark.long
@pytest.mark.parametrize("preload", [[], ["numba"]])
def test_a_component_may_ask_for_a_cache(tmp_path, preload):
    code = """
import random
import numba

@numba.vectorize(["float64(float64)"], cache=True)
def half(x):
    return x / 2

@numba.njit(cache=True)
def f(x):
    random.seed(1)
    return 6 * half(x)
"""
    with Running(write_task(tmp_path, preload=repr(preload))) as running:
        result = running.measure(code, limit=120)
    assert (result.error, result.scores) == (None, (3, 6))


@needs_numba
@pytest.mark.long
def test_a_jitclass_works_from_a_declared_module(tmp_path):
    (tmp_path / "boxes.py").write_text(
        "from numba.experimental import jitclass\n"
        "@jitclass\nclass Box:\n    x: float\n    def __init__(self, x): self.x = x\n"
    )
    preamble = "from boxes import Box\ndef solve(algorithm, x, rng): return Box(algorithm.f(x)).x"
    with (
        pytest.raises(UsageError, match=r"Box is a jitclass.*`files`"),
        Running(task(tmp_path, preamble)),
    ):
        pass
    with Running(task(tmp_path, preamble, files="['boxes.py']")) as running:
        assert solutions(running) == [1, 2]


def test_a_task_without_numba_neither_loads_it_nor_warms_up(tmp_path):
    preamble = "CALLS = []\ndef prepare(x, seed):\n    CALLS.append(x)\n    return len(CALLS)"
    components = f"[ComponentSpec('f(x)', 'Does it.', {START!r})]"
    with Running(write_task(tmp_path, preamble, components=components, prepare="prepare")) as run:
        assert run.run("import sys; return x + 10 * ('numba' in sys.modules)").scores == (1, 2)


EXPORTED = """
import random
from numba import guvectorize, njit, vectorize
from neighbour import near

OFFSET = np.arange(3.0)

@njit
def plain(x):
    return x + OFFSET[2]

@njit("float64(float64)", cache=True)
def cached(x):
    return 3 * plain(x)

@njit
def reseed():
    random.seed(1)

@vectorize(["float64(float64)"])
def half(x):
    return x / 2

@guvectorize(["void(float64, float64[:])"], "()->()", cache=True)
def same(x, out):
    out[0] = x

def solve(algorithm, x, rng):
    reseed()
    return float(same(half(near(cached(plain(algorithm.f(x)))))))
"""


@needs_numba
@pytest.mark.long
def test_the_export_agrees(tmp_path):
    kernel = "import numba\n@numba.njit(cache=True)\ndef {}(x): return x + 1\n"
    (tmp_path / "task").mkdir()
    (tmp_path / "task/neighbour.py").write_text(kernel.format("near"))
    path = task(tmp_path / "task", EXPORTED, kernel.format("f"), preload="['numba']")
    with Running(path) as running:
        assert solutions(running, kernel.format("f")) == [9.5, 11]
    made = api.export("start", tmp_path / "out", task=path)
    assert any(line.startswith("numba==") for line in made.requirements)
    assert not list(made.folder.rglob("__pycache__"))
    for _ in range(2):  # the second time from numba's own cache
        assert without_us("import out; print([out.solve(1.), out.solve(2.)])", tmp_path) == [
            9.5,
            11,
        ]


@pytest.mark.long
def test_a_kernels_random_numbers_follow_the_seed(tmp_path):
    code = "import numba, numpy as np\nf = numba.njit(lambda x: np.random.random())"
    with Running(write_task(tmp_path, preload="['numba']")) as running:
        first, again, other = (running.measure(code, seed=seed).scores for seed in (1, 1, 2))
    assert first == again != other
