"""The languages of source files, and the tokens of those that are written like C."""

import re
from collections.abc import Callable, Iterator
from pathlib import PurePath

PYTHON, TEXT = "python", "text"
C_LIKE = ("c", "cpp", "rust", "java")
_SUFFIXES = {
    PYTHON: "py",
    "c": "c",
    "cpp": "cpp cc cxx c++ h hpp hh hxx inl cu",
    "rust": "rs",
    "java": "java",
    "csharp": "cs",
    "fortran": "f f90 f95",
    "go": "go",
    "javascript": "js mjs",
    "julia": "jl",
    "r": "r",
    "sh": "sh",
}
_LANGUAGES = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_TOKEN = re.compile(
    r"""(?P<comment>//[^\n]*+|/\*.*?(?:\*/|\Z))
    |(?P<text>"(?:\\.|[^"\\])*+"?|'(?:\\.[^'\n]{0,8}|[^'\\\n])')
    |(?P<number>(?<![\w.)\]])\.?\d(?:[eE][+-]|'\d|\.(?!\.|[a-dg-z_]|f\w|e\D)|\w)*+)
    |(?P<name>\w++)
    |(?P<newline>(?<!\\)\n)
    |\+\+|--|&&|\|\||<<=?|>>=?|::|->|[-+*/%&|^<>=!]=|\S""",
    re.S | re.X,
)


def language_of(file: str) -> str:
    """Its name as a fence of Markdown has it."""
    return _LANGUAGES.get(PurePath(file).suffix[1:].lower(), TEXT)


def tokens(code: str) -> Iterator[re.Match[str]]:
    """Of a language in `C_LIKE`, without comments. Only a directive's end of line is a token."""
    directive = False
    for token in _TOKEN.finditer(code):
        if token.lastgroup != "comment" and (directive or token.lastgroup != "newline"):
            yield token
        directive = token[0] == "#" or (directive and token.lastgroup != "newline")


def with_prose(code: str, change: Callable[[str], str]) -> str:
    """Code in `C_LIKE`, with each of its comments, texts and included files changed."""
    prose = ("comment", "text")
    code = _TOKEN.sub(lambda t: change(t[0]) if t.lastgroup in prose else t[0], code)
    return re.sub(r"(?m)^[ \t]*#[ \t]*include.*", lambda line: change(line[0]), code)


def without_layout(code: str, language: str) -> str:
    """For any language but Python. Comments go too, if it is one in `C_LIKE`."""
    if language not in C_LIKE:
        return "\n".join(filter(None, (line.rstrip() for line in code.splitlines())))
    return " ".join(token[0] for token in tokens(f"{code}\n"))
