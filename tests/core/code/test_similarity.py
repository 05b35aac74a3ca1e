import colorsys
import fnmatch
import heapq
import inspect
import logging
import os
import shlex
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from statistics import fmean

import codebleu.codebleu
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stable_aad.core.code.codebleu_features import features, grammar
from stable_aad.core.code.similarity import similarity, similarity_matrix, structure_matrix
from stable_aad.core.code.syntax import normalise

LOOPS = """
def rank(F, eps=1e-9):
    order, seen = [], {}
    for i, row in enumerate(F):
        while row and row[0] not in seen:
            for j in range(i):
                seen[j] = [x * eps for x in row if x is not None]
            row = row[1:]
        order += [f"{i}"]
    return order
"""
PROGRAMS = [
    LOOPS,
    LOOPS.replace("row[1:]", "row[i:] + order"),
    "def f(x):\n    y = x\n    return y",
    *map(inspect.getsource, [textwrap.dedent, heapq.merge, colorsys.rgb_to_hsv, shlex.split]),
    inspect.getsource(fnmatch.filter),
]


@pytest.fixture
def upstream(monkeypatch):
    """The package's own scores in both directions, with the grammar that we load."""
    monkeypatch.setattr(codebleu.codebleu, "get_tree_sitter_language", grammar)
    return lambda a, b: [
        codebleu.calc_codebleu([normalise(x)], [normalise(y)], "python")
        for x, y in [(a, b), (b, a)]
    ]


def test_scores_equal_the_packages_where_no_trap_applies(upstream):
    whole, structure = similarity_matrix(PROGRAMS), structure_matrix(PROGRAMS)
    compared = 0
    for i, j in combinations(range(len(PROGRAMS)), 2):
        scores = upstream(PROGRAMS[i], PROGRAMS[j])
        halves = [
            s[term] for s in scores for term in ("syntax_match_score", "dataflow_match_score")
        ]
        assert structure[i][j] == structure[j][i] == pytest.approx(fmean(halves), abs=1e-12)
        if all(s["dataflow_match_score"] for s in scores):
            expected = fmean(s["codebleu"] for s in scores)
            assert whole[i][j] == whole[j][i] == pytest.approx(expected, abs=1e-12)
            compared += 1
    assert compared >= 20


def test_equal_normalised_code_scores_one():
    assert similarity("print(1)", '"""Say one."""\nprint( 1 )  # one') == 1.0
    assert structure_matrix(["x", "x "]) == [[1.0, 1.0], [1.0, 1.0]]
    assert similarity_matrix([]) == []


@pytest.mark.parametrize("text", ["", "pass", "Sorry, that cannot be done."])
def test_no_data_flow_in_common_earns_nothing(upstream, text):
    assert upstream(LOOPS, text)[0]["codebleu"] >= 0.25
    assert similarity(LOOPS, text) < 0.01


def test_programs_without_data_flow_are_judged_on_the_rest(upstream):
    a, b = "print(1, 2)", "print(1, 3)"
    expected = fmean((s["codebleu"] - 0.25) / 0.75 for s in upstream(a, b))
    assert similarity(a, b) == pytest.approx(expected)


def test_a_string_assignment_does_not_erase_the_data_flow(upstream):
    quoted, named = LOOPS + "self.a = 'x'", LOOPS + "self.a = x0"
    assert upstream(quoted, named)[0]["dataflow_match_score"] == 0
    assert features(normalise(quoted)).flows == features(normalise(named)).flows != {}


def test_names_outside_ascii_have_the_same_structure():
    assert structure_matrix([LOOPS, LOOPS.replace("row", "строка")])[0][1] == 1.0


@pytest.mark.parametrize("header", ["for v{0} in v{1}:", "while v{0} < v{1}:"])
def test_deeply_nested_loops_finish_and_keep_their_data_flow(header):
    """Walking each of these loops twice would take 2**60 steps."""
    lines = [" " * depth + header.format(depth + 1, depth) for depth in range(60)]
    code = "\n".join([*lines, " " * 60 + "total = v60"])
    assert features(normalise(code)).flows.total() > 100
    assert 0.5 < similarity(code, code + " + v3") < 1


@pytest.mark.parametrize(
    "text",
    [
        "x = " + "+".join("a" * 250),
        "x = " + "+".join("a" * 20_000),
        "x = " + "[" * 190 + "]" * 190,
        "(" * 50_000,
        "".join(" " * depth + "if x:\n" for depth in range(600)),
        "x = 0x" + "f" * 5_000,
        "x = '\ud800' \0",
    ],
    ids=range(7),
)
def test_extreme_text_has_a_score(text):
    assert 0 <= similarity(text, LOOPS) < 0.2


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.text(), st.integers(0, len(LOOPS)), st.integers(0, len(LOOPS)))
def test_any_text_has_a_symmetric_score_from_zero_to_one(text, start, end):
    a, b = LOOPS[:start] + text + LOOPS[end:], LOOPS[:end]
    assert 0 <= similarity(a, b) == similarity(b, a) <= 1
    assert 0 <= similarity(text, a) <= 1


def test_no_logging_handler_is_installed(monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    similarity("pass", "print(2)")
    assert logging.root.handlers == []


def test_the_hash_seed_changes_nothing():
    script = textwrap.dedent(f"""
        from stable_aad.core.code.similarity import similarity_matrix
        print(similarity_matrix({PROGRAMS!r}))
    """)
    for seed in "12":
        environment = os.environ | {"PYTHONHASHSEED": seed}
        printed = subprocess.check_output(
            [sys.executable, "-c", script], env=environment, text=True
        )
        assert printed.strip() == str(similarity_matrix(PROGRAMS))


def test_threads_agree_and_analyse_each_program_once():
    expected = similarity_matrix(PROGRAMS)
    features.cache_clear()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(similarity_matrix, [PROGRAMS] * 8)) == [expected] * 8
    assert features.cache_info().misses == len(PROGRAMS)
