"""Duplicates, similarity and constants in other languages than Python."""

import pytest

from stable_aad.core.code import codebleu_features
from stable_aad.core.code.constants import constants, rewrite
from stable_aad.core.code.similarity import similarity, structure_matrix
from stable_aad.core.code.syntax import code_digest

LOOP = "int f(int n) { int t = 0; for (int i = 0; i < n; i++) { t = t + i * 2; } return t; }"
OTHER = 'void g(double x) { if (x > 1.5) { puts("no"); } else { while (x) h(); } }'
PROGRAMS = {
    "c": (LOOP, OTHER),
    "cpp": (LOOP, OTHER),
    "java": (LOOP, OTHER),
    "rust": (
        "fn f<'a>(n: i32) -> i32 { let mut t = 0; for i in 0..n { t = t + i * 2; } t }",
        'fn g(x: f64) { if x > 1.5 { puts("no"); } else { loop { h(); } } }',
    ),
}


@pytest.mark.parametrize("language", PROGRAMS)
def test_comments_and_layout_make_no_difference_and_a_small_edit_a_small_one(language):
    code, other = PROGRAMS[language]
    laid_out = "// Sums.\n" + code.replace("{ ", "{ /* a */\r\n\t").replace(" + ", "+")
    edited = code.replace("* 2", "* 3")
    assert (
        code_digest(laid_out, language)
        == code_digest(code, language)
        != code_digest(edited, language)
    )
    assert similarity(code, laid_out, language) == 1 > similarity(code, edited, language) > 0.8
    assert similarity(code, other, language) < 0.3


@pytest.mark.parametrize("language", PROGRAMS)
def test_with_its_grammar_a_renamed_variable_keeps_the_structure(language):
    if not codebleu_features.grammar(language):
        pytest.skip("needs the extra `languages`")
    code, other = PROGRAMS[language]
    renamed = code.replace(" t ", " sum ").replace(" t;", " sum;")
    first = structure_matrix([code, renamed, other], language)[0]
    assert first[1] > 0.95 and first[2] < 0.4 and codebleu_features.features(code, language).flows


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("#define A 1", "#define A 2"),
        ("#define A 1\nx;", "#define A 1 x;"),
        ('s = "a // b";', 's = "a // c";'),
        ("a + ++b", "a++ + b"),
    ],
)
def test_code_that_differs_is_no_duplicate(one, other):
    assert code_digest(one, "cpp") != code_digest(other, "cpp")


def test_real_numbers_and_named_integers_are_constants():
    code = (
        "#define STEPS 40\nconst int count = 4; // é 0.7\nfloat w = 0.25f, v = x[3] * 1.5e-2 / 2;\n"
        'let rate: f64 = 0.5_f64; for i in 2..9 { p("0.3", t.1, 0x1F, 1e-9); int seed = 42; }'
    )
    found = constants(code, "cpp")
    assert [(c.name, c.value) for c in found] == [
        ("STEPS", 40),
        ("count", 4),
        (None, 0.25),
        (None, 0.015),
        ("rate", 0.5),
    ]
    assert rewrite(code, {c: 2 * c.value for c in found[2:]}) == code.replace(
        "0.5_", "1.0_"
    ).replace("0.25f", "0.5f").replace("1.5e-2", "0.03")
