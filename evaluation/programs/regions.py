"""Finding the regions to design: marked ones, functions and methods, or whole files."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path, PurePosixPath

from ...core.code.languages import C_LIKE, PYTHON, language_of, tokens
from ...core.code.syntax import MAX_CODE_CHARS, parse
from ...core.errors import UsageError, unknown
from ...core.program import BOM, END, START, ProgramInfo, Region, lines_of

MOST_FILE_BYTES = 2_000_000
_PROSE = (".md", ".rst", ".txt", ".yaml", ".yml", ".json", ".html", ".ipynb")
_MARKER = re.compile(rf"{START}(?:[ \t:]+([A-Za-z_]\w*))?|{END}", re.I)
_NO_FUNCTIONS = {"if", "for", "while", "switch", "catch", "match", "return", "new", "synchronized"}

Named = tuple[str, Region]


def find_regions(folder: Path, files: Sequence[str], wanted: Sequence[str]) -> ProgramInfo:
    """With none `wanted`, all that are marked."""
    texts: dict[str, str] = {}

    def text(file: str) -> str:
        return texts.get(file) or texts.setdefault(file, _read(folder, file))

    found: list[Named] = []
    for entry in wanted or _with_markers(folder, files):
        path, _, name = (part.strip() for part in entry.partition("::"))
        file = PurePosixPath(path.replace("\\", "/")).as_posix()
        if file not in files:
            raise unknown("file of the program, in `components`:", path, files)
        marked = _marked(file, text(file))
        found += (
            [_one(name, file, text(file), marked)] if name else marked or [_whole(file, text(file))]
        )
    if not found:
        raise UsageError(
            f"No file in {folder.name} has a region between {START} and {END}. Mark one in"
            " comments, or name functions in `components`, such as 'solver.py::construct'."
        )
    program = ProgramInfo(files=texts, regions=_uniquely_named(found))
    _check(program)
    return program


def _with_markers(folder: Path, files: Sequence[str]) -> Iterator[str]:
    for file in files:
        path = folder / file
        if path.suffix.lower() not in _PROSE and path.stat().st_size <= MOST_FILE_BYTES:
            data = path.read_bytes()  # a program built from a marked file is no source
            if b"\0" not in data and any(_markers(data.decode("latin-1"))):
                yield file


def _read(folder: Path, file: str) -> str:
    if (folder / file).stat().st_size > MOST_FILE_BYTES:
        raise UsageError(f"{file} has a component, and is over the limit of 2 MB for that.")
    try:
        return (folder / file).read_bytes().decode()
    except UnicodeDecodeError as error:
        raise UsageError(f"{file} has a component, so it must be UTF-8: {error}") from None


def _markers(text: str) -> Iterator[tuple[int, re.Match[str]]]:
    """A line that has both only speaks of them."""
    for number, line in enumerate(lines_of(text)):
        if len(found := list(_MARKER.finditer(line))) == 1:
            yield number, found[0]


def _marked(file: str, text: str) -> list[Named]:
    found, opened, name = [], None, ""
    for number, marker in _markers(text):
        begins = marker[0].upper() != END
        if begins == (opened is not None):
            lack = (
                f"before the one of line {opened} has its {END}" if begins else f"with no {START}"
            )
            raise UsageError(f"{file}, line {number + 1}: {START if begins else END} comes {lack}.")
        if opened is None:
            opened, name = number + 1, marker[1] or "block"
        else:
            found.append((name, Region(file=file, first=opened, end=number)))
            opened = None
    if opened is not None:
        raise UsageError(f"{file}, line {opened}: this {START} has no {END}.")
    return found


def _whole(file: str, text: str) -> Named:
    name = re.sub(r"\W|^(?=\d)", "_", PurePosixPath(file).stem)
    return name, Region(file=file, first=0, end=len(lines_of(text)))


def _one(name: str, file: str, text: str, marked: Sequence[Named]) -> Named:
    """A marked region, a function, or a method with or without its class."""
    language, known = language_of(file), defaultdict(list)
    source = text.removeprefix(BOM)
    if language == PYTHON and parse(source) is None:
        raise UsageError(f"{file} is not valid Python, so `{name}` cannot be found in it.")
    definitions = _in_python(source) if language == PYTHON else _in_braces(source, language)
    for path, first, end in definitions:
        known[path].append(Region(file=file, first=first, end=end))
    known |= {own: [r for other, r in marked if other == own] for own, _ in marked}
    name = name.replace("::", ".")
    fitting = known.get(name) or [
        r for path in known if path.endswith(f".{name}") for r in known[path]
    ]
    if not fitting:
        raise unknown(f"function or region of {file}:", name, known)
    if len(fitting) > 1:
        lines = " and ".join(str(region.first + 1) for region in fitting)
        raise UsageError(f"{file} defines {name} on lines {lines}. Name its class, or mark one.")
    return name.rpartition(".")[2], fitting[0]


def _in_python(source: str) -> Iterator[tuple[str, int, int]]:
    pending: list[tuple[str, ast.AST | None]] = [("", parse(source))]
    for prefix, parent in pending:
        for node in ast.iter_child_nodes(parent) if parent else ():
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                first = min(part.lineno for part in [node, *node.decorator_list])
                yield prefix + node.name, first - 1, node.end_lineno or first
                pending.append((f"{prefix}{node.name}.", node))
            elif isinstance(node, ast.stmt):
                pending.append((prefix, node))


def _in_braces(source: str, language: str) -> Iterator[tuple[str, int, int]]:
    """Each block whose heading has a name before brackets, with the types and scopes around it."""
    blocks: list[tuple[str, int, bool]] = []
    heading: list[re.Match[str]] = []
    depth = 0
    for token in tokens(source) if language in C_LIKE else ():
        word = token[0]
        depth += (word in "([") - (word in ")]")
        if depth or word not in ("{", "}", ";", "\n", ":") or (word == ":" and len(heading) != 1):
            heading.append(token)
            continue
        if word == "{":
            line = source.count("\n", 0, (heading or [token])[0].start())
            name, is_function = _heading(" ".join(part[0] for part in heading))
            blocks.append((name, line, is_function))
        elif word == "}" and blocks:
            path = ".".join(name for name, _, _ in blocks if name)
            name, line, _ = blocks.pop()
            if name and not any(within for _, _, within in blocks):
                yield path, line, source.count("\n", 0, token.start()) + 1
        heading = []


def _heading(text: str) -> tuple[str, bool]:
    """The name that a block's heading gives it, and whether that is a function's."""
    text = re.sub(r"@ \w+(?: \( [^()]*\))?|# \[ [^\]]*\]|pub \( \w+ \)", "", text)
    call = re.search(r"\bfn (\w+)", text) or re.search(r"\b((?:\w+ :: )*\w+) \(", text)
    if call:
        return ("", False) if call[1] in _NO_FUNCTIONS else (call[1].replace(" :: ", "."), True)
    scopes = re.findall(r"\b(?:class|struct|namespace|mod|for|impl(?: <[^>]*>)?) (\w+)", text)
    return scopes[-1] if scopes else "", False


def _uniquely_named(found: Sequence[Named]) -> dict[str, Region]:
    """Each becomes a file, and some file systems ignore letter case."""
    distinct = list(dict.fromkeys(found))
    names = [name.lower() for name, _ in distinct]
    return {
        name
        if names.count(names[at]) == 1
        else f"{name}_{names[: at + 1].count(names[at])}": region
        for at, (name, region) in enumerate(distinct)
    }


def _check(program: ProgramInfo) -> None:
    ordered = sorted(program.regions.items(), key=lambda item: (item[1].file, item[1].first))
    for (one, a), (other, b) in pairwise(ordered):
        if a.file == b.file and b.first < a.end:
            raise UsageError(f"The components {one} and {other} share lines of {a.file}.")
    for name in program.regions:
        if len(program.start(name)) > MAX_CODE_CHARS:
            raise UsageError(
                f"The component {name} is over the limit of {MAX_CODE_CHARS:,} characters. Mark"
                " smaller regions of it."
            )
