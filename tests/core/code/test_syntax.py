import pytest

from stable_aad.core.code.syntax import code_digest


def test_comments_docstrings_and_layout_do_not_count():
    fancy = '"""Module."""\r\ndef f( x ):\r\n    "Adds."\r\n    return (x +\r\n  1)  # one\r\n'
    assert code_digest(fancy) == code_digest("def f(x):\n    return x + 1")


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("x = 1", "x = 1.0"),
        ("x = 0", "x = None"),
        ("x = 0", "x = False"),
        ("x = a[1:]", "x = a[:1]"),
        ("x = (a + b) * c", "x = a + b * c"),
        ("if a:\n  b\n  c", "if a:\n  b\nc"),
        ("def f(", "def g("),
    ],
)
def test_different_programs_differ(a, b):
    assert code_digest(a) != code_digest(b)


def test_the_digest_is_part_of_the_stored_format():
    assert (
        code_digest("def f(x, *, y=2):\n    return [f'{x}' for _ in range(y)]")
        == "7407aac693a767ec"
    )


@pytest.mark.parametrize(
    "code", ["x = 0x" + "f" * 9000, "x = " + "1+" * 9000 + "1", "\0", "'\ud800'"]
)
def test_no_text_crashes_it(code):
    assert len(code_digest(code)) == 16
