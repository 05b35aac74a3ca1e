import runpy
from textwrap import dedent

import pytest

from stable_aad.core.errors import UsageError
from stable_aad.evaluation.source import source_of


@pytest.fixture
def sliced(tmp_path):
    def slice_it(text, name="f", pick=lambda names: names["chosen"], **saving):
        (tmp_path / "mine.py").write_text(dedent(text), **{"encoding": "utf-8", **saving})
        return source_of(pick(runpy.run_path(str(tmp_path / "mine.py"))), name)

    return slice_it


def call(source, *arguments):
    names = {}
    exec(source, names)
    return names["f"](*arguments)


def test_an_assignment_to_a_module_comes_along(sliced):
    text = """
        import string
        string.mine = 7
        def chosen():
            return string.mine
    """
    source = sliced(text)
    del vars(__import__("string"))["mine"]
    assert call(source) == vars(__import__("string")).pop("mine") == 7


def test_only_what_is_needed_is_kept_in_order_with_its_comments(sliced):
    text = """
        import functools, json
        from math import floor, sqrt

        holdout = ["secret"]
        # How much it counts.
        WEIGHT = 2  # tuned

        @functools.cache
        def root(x):
            return sqrt(x)

        def chosen(holdout):
            return WEIGHT * root(holdout)

        print(WEIGHT)
        if __name__ == "__main__":
            WEIGHT = 3
    """
    expected = """\
        import functools
        from math import sqrt

        # How much it counts.
        WEIGHT = 2  # tuned


        @functools.cache
        def root(x):
            return sqrt(x)


        def f(holdout):
            return WEIGHT * root(holdout)
    """
    assert sliced(text) == sliced(text, encoding="utf-8-sig", newline="\r\n") == dedent(expected)


@pytest.mark.parametrize(
    "text",
    [
        "T = {}\nfor i in range(4): T[i] = 2 * i\nfor i in 'secret': pass\nchosen = lambda x: T[x]",
        "T = []\nT.append(6)\ndef chosen(x): return T[0]",
        "T = []\ndef fill(t): t.append(6)\nfill(T)\ndef chosen(x): return T[0]",
        "a = 1; b = 'secret'; a += 1\ndef chosen(x): return a * x",
        "try:\n    import absent as m\nexcept ImportError:\n    m = 2\nchosen = lambda x: m * x",
        "from math import *\ndef chosen(x): return factorial(x)",
        "import os.path\ndef chosen(x): return len(os.path.join('abc', 'de'))",
        "from __future__ import annotations\ndef chosen(x: Absent): return 6",
        "class A:\n    k = 2\nclass B(A): pass\ndef chosen(x, b=B()): return b.k * x",
        "def chosen(x): return len('ü') if x == 0 else len('é') * x * chosen(x - 1)",
        "def f(x): return x\ndef chosen(x): return 2 * f(x)",
        "from math import factorial as f\ndef chosen(x): return f(x)",
        "def g(x): return 6\nchosen = g\ndef g(x): return 'secret'",
        "other, chosen = (lambda x: 'secret'), (lambda x: (lambda y: 2 * y)(x))",
        "chosen = [lambda x, k=k: k * x for k in (1, 2, 3)][1]",
        "def make():\n    def inner(x):\n        return 2 * x\n    return inner\nchosen = make()",
        "x = 'secret'\nT = [x for x in range(7)]\ndef chosen(x): return T[2 * x]",
    ],
)
def test_the_slice_behaves_like_the_function(sliced, text):
    source = sliced(text)
    assert call(source, 3) == 6
    assert "secret" not in source


def test_the_functions_own_name_is_kept_by_default(sliced):
    assert sliced("def chosen(x): return x", name=None) == "def chosen(x): return x\n"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("chosen = (lambda k: lambda x: k * x)(2)", "uses k from the function around it"),
        ("import functools\nchosen = functools.partial(max, 1)", "Use a plain function"),
        ("chosen = eval('lambda x: x')", "cannot be found"),
        ("chosen = lambda x, k=object(): x", "default argument"),
    ],
)
def test_what_cannot_be_sliced_is_explained(sliced, text, words):
    with pytest.raises(UsageError, match=words):
        sliced(text)
