"""Finding the final version of each component in a reply, and its idea."""

import ast
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from ...core.algorithm import Component
from ...core.code.syntax import MAX_CODE_CHARS, normalise, parse
from ...core.questions import Draft
from .blocks import Block, split
from .modules import Module, assemble
from .names import Function
from .notes import Note, annotate, shorten
from .text import MAX_REPLY_CHARS, answer_lines

_GAP = re.compile(r"(?:return |\w++ = )?(?:\.\.\.|…)\s*+(?:#|$)")
_ELISION = re.compile(
    r"# ?(?:\.\.\.|…)|#[^\n#]{0,80}(?:unchanged|as before|as above|rest of|the same|omitted)", re.I
)
_NOTHING = re.compile(r"pass$|raise NotImplementedError")
_RETURN = re.compile(r"\b(?:return|yield|lambda)\b")
_IDEA_COMMENT = re.compile(r"# ?idea:(.*)", re.I)

Item = Note | Module


def read_draft(text: str, wanted: Sequence[str], names: Sequence[str]) -> Draft:
    """Those of the `wanted` components that the reply holds. `names` are all of the task's."""
    if len(text) > MAX_REPLY_CHARS:
        return _too_long("The reply", len(text), MAX_REPLY_CHARS)
    items: list[Item] = []
    for at, item in enumerate(annotate(split(answer_lines(text)), names)):
        items.append(Module(item.code, names, at) if isinstance(item, Block) else item)
        if isinstance(item, Block) and item.unclosed and not _is_complete(item.code):
            return Draft(problem=f"The reply ends within an unfinished block. {_request(wanted)}")
    modules = [item for item in items if isinstance(item, Module)]
    versions = _final_versions(items, modules, wanted)
    chosen = {name: version.module for name, version in versions.items()}
    components = {}
    for name in filter(versions.__contains__, wanted):
        module = chosen[name]
        code = assemble(
            module, module.functions if versions[name].renamed else [name], modules, chosen
        )
        if len(code) > MAX_CODE_CHARS:
            return _too_long(f"The code of `{name}`", len(code), MAX_CODE_CHARS)
        components[name] = Component(code=code, idea=_idea(name, module, code, items))
    if components:
        return Draft(components=components)
    lack = "no whole definition of what was asked for" if modules else "no code"
    return Draft(problem=f"The reply holds {lack}. {_request(wanted)}")


def _too_long(what: str, length: int, limit: int) -> Draft:
    return Draft(problem=f"{what} has {length:,} characters; the limit is {limit:,}. Shorten it.")


def _request(wanted: Sequence[str]) -> str:
    listing = ", ".join(f"`{name}`" for name in wanted)
    each = "each of " if len(wanted) > 1 else ""
    return f"Give the complete code of {each}{listing} in a fenced python block."


def _is_complete(code: str) -> bool:
    """Whether code that the reply ends in has a last function that reaches its result."""
    tree = parse(code)
    functions = [node for node in tree.body if isinstance(node, Function)] if tree else []
    if not functions:
        return tree is not None and "lambda" in code
    last = functions[-1].body[-1]
    while not isinstance(last, ast.Return):
        if isinstance(last, ast.If) and last.orelse:
            last = last.orelse[-1]
        elif isinstance(last, ast.With | ast.Try):
            last = last.body[-1]
        else:
            return False
    return True


@dataclass
class _Version:
    """A block's attempt at one component."""

    module: Module
    source: str
    renamed: bool
    announced: bool
    """Whether a heading or an idea led up to it, so that it is no aside."""

    @cached_property
    def lines(self) -> list[str]:
        lines = map(str.strip, normalise(self.source).split("\n"))
        return [line for line in lines if line and not line.startswith("#")]

    @cached_property
    def is_empty(self) -> bool:
        """A signature with nothing but dots under it."""
        return self.lines[0].endswith(":") and all(map(_GAP.match, self.lines[1:]))

    @cached_property
    def is_stub(self) -> bool:
        gaps = (_GAP.match(b) and not a.startswith("except") for a, b in pairwise(self.lines))
        return self.is_empty or any(gaps) or all(map(_NOTHING.match, self.lines[1:] or [""]))

    @cached_property
    def returns(self) -> bool:
        return any(map(_RETURN.search, self.lines))

    def replaces(self, earlier: "_Version") -> bool:
        if self.is_stub or earlier.is_stub:
            return earlier.is_stub
        if self.renamed or earlier.renamed:
            return self.announced or earlier.renamed
        share = len(self.source) / len(earlier.source)
        if share < 0.7 and _ELISION.search(self.source):
            return False
        if self.announced:
            return True
        if self.module.tree is None and share < 0.5:
            return False
        return self.returns or not earlier.returns or len(self.module.functions) > 1


def _final_versions(
    items: Sequence[Item], modules: Sequence[Module], wanted: Sequence[str]
) -> dict[str, _Version]:
    users = Counter(name for module in modules for name in _used_by_functions(module))
    versions: dict[str, _Version] = {}
    heading, announced = None, False
    for item in items:
        if isinstance(item, Note):
            heading = item.component if item.label == "heading" else heading
            announced |= item.label == "idea" or (item.label == "heading" and heading is not None)
            continue
        found = {n: _Version(item, item.source_of(n), False, announced) for n in item.components}
        owner = heading or (wanted[0] if len(wanted) == 1 else None)
        if owner and not found and _is_renamed(item, users, announced):
            found[owner] = _Version(item, item.code, True, announced)
        for name, version in found.items():
            if not version.is_empty and (name not in versions or version.replaces(versions[name])):
                versions[name], announced = version, False
    return versions


def _used_by_functions(module: Module) -> set[str]:
    """The names that the block's functions need from elsewhere."""
    used = {name for s in set(module.definitions.values()) for name in s.scope.used}
    return used - module.functions


def _is_renamed(module: Module, users: Counter[str], announced: bool) -> bool:
    """Whether a block with no component is an attempt at one, rather than helpers or an example."""
    if not module.functions:
        return announced and re.search(r"^ ++return\b", module.code, re.M) is not None
    is_example = not module.names.isdisjoint(_used_by_functions(module)) and not announced
    return not is_example and not any(users[name] for name in module.functions)


def _idea(name: str, module: Module, code: str, items: Sequence[Item]) -> str:
    before = _nearby(items[: module.position][::-1], name)
    after = _nearby(items[module.position + 1 :], name)
    ideas = [n for n in reversed(items) if isinstance(n, Note) and n.label == "idea"]
    prose = [note.text for note in before + after if not note.label]
    candidates = [
        *(note.text for note in before if note.label == "idea" and note.component == name),
        *(note.text for note in after if note.label == "idea" and note.component == name),
        *(note.text for note in ideas if note.component == name),
        *(note.text for note in before + after if note.label == "idea" and not note.component),
        *_docstrings(code, name),
        *_IDEA_COMMENT.findall(code),
        *(note.text for note in ideas if not note.component),
        *sorted(prose, key=lambda text: text.endswith(":")),
    ]
    return next(filter(None, map(shorten, candidates)), "")


def _nearby(items: Sequence[Item], name: str) -> list[Note]:
    """The notes up to the first heading or the first block of another component."""
    notes = []
    for item in items:
        if isinstance(item, Module):
            if item.components and name not in item.components:
                break
        elif item.label == "heading":
            break
        else:
            notes.append(item)
    return notes


def _docstrings(code: str, name: str) -> list[str]:
    tree = parse(code)
    if tree is None:
        return []
    functions = [node for node in tree.body if isinstance(node, Function) and node.name == name]
    found = (ast.get_docstring(node) or "" for node in [tree, *functions[-1:]])
    return [text.encode(errors="replace").decode().partition("\n\n")[0] for text in found]
