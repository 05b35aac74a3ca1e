from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stable_aad.core.code.constants import blended, constants, perturbed, rewrite


def found(code):
    return [(constant.name, constant.value) for constant in constants(code)]


def test_numbers_are_found_with_their_names():
    code = (
        "RATE: float = 0.3\nLOW, STEPS = -2.5, 7\n"
        "def f(x, near=10, *, cut=0.9):\n"
        "    for _ in range(STEPS):\n"
        "        x = fit(x[:near] * 1.5, depth=4).clip(0.1) / 2\n"
    )
    assert found(code) == [
        ("RATE", 0.3),
        ("LOW", 2.5),
        ("STEPS", 7),
        ("near", 10),
        ("cut", 0.9),
        (None, 1.5),
        ("depth", 4),
        (None, 0.1),
    ]


def test_integers_in_formulas_count_only_if_there_is_nothing_else():
    assert found("y = 3 * x") == [(None, 3)]
    assert found("y = 3 * x + 0.2") == [(None, 0.2)]


@pytest.mark.parametrize(
    "code",
    [
        "a, b, c, d, e = 0, 1, 1.0, -1, True",
        "EPS, BIG, ALMOST = 1e-9, 1e18, 0.99999999",
        "y = x[2] + x[:, 3] + x[2:5] + x.shape[2]",
        "y = x.sum(axis=2) + x.sum(2) + x.mean(-2)",
        "y = x.reshape(-1, 2 * n) + np.zeros((3, 4)) + np.ones(n + 2) + [0] * 3",
        "u, v = rng.random((2, n)) + rng.integers(n, size=2)",
        "y = x**2 + x**0.5 + np.power(x, 2.0) + n // 2 + n % 2 + 2**31",
        "AXIS = 2\nCOLUMN = 3\nWIDTH = 4\ny = x[:, COLUMN].reshape((WIDTH, -1)).sum(axis=AXIS)",
        "SEED = 42\nrng = default_rng(SEED)\nmodel = Tree(random_state=7)",
        "if len(x) < 3 or x.ndim == 2:\n    raise ValueError(0.5)",
        "for i in range(5):\n    print(f'{x * 2.5:.3f}', '0.5', 2j)  # 0.5",
        "def f(:\n    return 0.5",
    ],
)
def test_numbers_that_hold_the_code_together_are_left_alone(code):
    assert found(code) == []


def test_rewriting_changes_nothing_else():
    code = "# é 0.5\r\né = f('é',  0.5,0.25)  # why\r\n\f\nK = (\n  1_000 )"
    a, b, k = constants(code)
    assert rewrite(code, {a: 0.125, b: 3.0, k: 7}) == (
        "# é 0.5\r\né = f('é',  0.125,3.0)  # why\r\n\f\nK = (\n  7 )"
    )


TUNABLE = st.integers(2, 999_999) | st.floats(1.1e-6, 0.999998) | st.floats(1.00001, 999_999)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(TUNABLE, TUNABLE, st.integers(0, 99))
def test_new_values_keep_their_type_and_stay_tunable(value, other, seed):
    moved, mixed = perturbed(value, Random(seed)), blended(value, other, Random(seed))
    assert moved != value
    assert value > 1 or moved < 1
    for new in (moved, mixed):
        assert type(new) is type(value)
        assert found(f"K = {new!r}") == [("K", new)]
