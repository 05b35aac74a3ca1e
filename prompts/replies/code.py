"""The code and the idea of each component in a reply.

A component's code comes from one block. What that lacks shows in the trial run, and is repaired.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from ...core.algorithm import Algorithm, Component, Insight
from ...core.code.syntax import MAX_CODE_CHARS, code_digest
from ...core.program import ProgramInfo
from ...core.questions import Draft, Rewrite
from .blocks import DEF, split
from .edits import Edit
from .functions import OutsideRegions
from .modules import defined, docstring, imported, is_misnamed, own_part, redefined
from .notes import Block, Note, annotate, shorten
from .regions import MixedRegions, region_blocks
from .text import MAX_REPLY_CHARS

MOST_EDITS = 100
_HEADER = re.compile(r"^[ \t]*+def (\w++)\((?:.*:|.*,)?[ \t]*+(?:#|$)", re.M)
_GAP = re.compile(
    r"^[ \t]*+(?:\.\.\.|…)|# ?(?:\.\.\.|…)"
    r"|#[^\n#]{0,80}(?:unchanged|as before|as above|rest of|(?:stays|remains) the same|omitted)",
    re.I | re.M,
)
_PLACEHOLDER = re.compile(
    r"(?:\bpass ++#|\.\.\. ++#|(?:#|//|/\*) ?(?:\.\.\.|…))"
    r"[^\n#]{0,80}(?:unchanged|as before|rest of)",
    re.I,
)

Item = Note | Block


class _UnusableReply(Exception):
    """Says what is wrong, in words for the model."""


def read_draft(
    text: str,
    wanted: Sequence[str],
    names: Sequence[str],
    shown: Sequence[Algorithm] = (),
    program: ProgramInfo | None = None,
) -> Draft:
    """Those of the `wanted` components that the reply holds. `names` are all of the task's.

    A quotation from an algorithm that the prompt has `shown` gives way to any other version.
    Edits are to the first of those.
    """
    known = {part.code_hash for algorithm in shown for part in algorithm.components.values()}
    try:
        _check_length("The reply", text, MAX_REPLY_CHARS)
        pieces = list(split(text))
        items = annotate(pieces, names)
        if any(item.unclosed for item in items if isinstance(item, Block)):
            raise _ask_again("ends within an unfinished block", wanted)
        if program:
            components = _regions(items, wanted, program, known)
        else:
            components = _modules(pieces, items, wanted, names, known)
        base = shown[0].components if shown else {}
        new = {
            n: part for n, part in components.items() if n not in base or part.code != base[n].code
        }
        components |= _edited(items, {n: base[n] for n in wanted if n in base} | new)
        if not components:
            blocks = any(isinstance(item, Block) for item in items)
            lack = "no whole definition of what was asked for" if blocks else "no code"
            raise _ask_again(f"holds {lack}", wanted)
    except _UnusableReply as problem:
        return Draft(problem=str(problem))
    insights = {
        name: Insight(**said)
        for name in components
        if (said := _said(items, name, ("strength", "drawback"), alone=len(components) == 1))
    }
    notes = [item for item in items if isinstance(item, Note)]
    label = "change" if any(note.label == "change" for note in notes) else "hypothesis"
    change = shorten(" ".join(dict.fromkeys(note.text for note in notes if note.label == label)))
    return Draft(components=components, insights=insights, change=change)


def read_rewrite(text: str, question: Rewrite) -> Draft:
    """A baseline's whole algorithm, with one idea for all. What is left out is the parent's."""
    names = question.context.task_info.names
    written = read_draft(text, names, names, question.shown, question.context.task_info.program)
    if not written.components:
        return written
    notes = _ideas(annotate(split(text), names))
    overall = [note.text for note in notes if not note.component and note.text]
    apart = dict.fromkeys(part.idea for part in written.components.values())
    idea = overall[-1] if overall else shorten(" ".join(apart))
    whole = question.parents[0].algorithm.replacing(written.components)
    return Draft(components={k: part.changed(idea=idea) for k, part in whole.components.items()})


def _regions(
    items: list[Item], wanted: Sequence[str], program: ProgramInfo, known: set[str]
) -> dict[str, Component]:
    """Those of a program that the reply gives whole."""
    try:
        found = region_blocks(items, wanted, program, known)
    except MixedRegions as names:
        raise _ask_again(f"has {names} in one block", wanted) from None
    except OutsideRegions as name:
        raise _ask_again(f"changes `{name}`, which is fixed code", wanted) from None
    components = {}
    for name, (code, block) in found.items():
        if _PLACEHOLDER.search(code):
            raise _ask_again(f"gives `{name}` only in part", wanted)
        _check_length(f"The code of `{name}`", code, MAX_CODE_CHARS)
        idea, language = (
            _idea(name, code, block, items, list(program.regions)),
            program.regions[name].language,
        )
        components[name] = Component(code=code, idea=idea, language=language)
    return components


def _modules(
    pieces: Sequence[str | Block],
    items: list[Item],
    wanted: Sequence[str],
    names: Sequence[str],
    known: set[str],
) -> dict[str, Component]:
    """Those that the reply gives whole."""
    blocks = [item for item in items if isinstance(item, Block)]
    prose = "\n".join(piece for piece in pieces if isinstance(piece, str))
    if set(_HEADER.findall(prose)) & set(wanted):
        raise _ask_again("has code outside a block", wanted)
    quoted = {id(block) for block in blocks if known and code_digest(block.code) in known}
    new = _versions([item for item in items if id(item) not in quoted], wanted, names)
    versions = _versions(items, wanted, names)
    versions |= {name: attempts for name, attempts in new.items() if attempts}
    components = {}
    for name in filter(versions.get, wanted):
        *earlier, block = versions[name]
        if earlier and _is_excerpt(block.code, earlier[-1].code):
            raise _ask_again(f"gives `{name}` again, but only in part", wanted)
        code = own_part(block.code, name, names)
        if _PLACEHOLDER.search(code):
            raise _ask_again(f"gives `{name}` only in part", wanted)
        if len(defined(block.code, names)) > 1 and (twice := redefined(code, names)):
            raise _ask_again(f"defines `{twice}` twice in one block of several components", wanted)
        _check_length(f"The code of `{name}`", code, MAX_CODE_CHARS)
        components[name] = Component(code=code, idea=_idea(name, code, block, items, names))
    return components


def _edited(items: Sequence[Item], parts: Mapping[str, Component]) -> dict[str, Component]:
    """Those of the `parts` that the reply edits. Unless every edit matches once, none is made."""
    if sum(isinstance(item, Edit) for item in items) > MOST_EDITS:
        raise _ask_again(f"has more than {MOST_EDITS} edits", list(parts))
    codes: dict[str, str] = {}
    heading = None
    for item in items:
        if isinstance(item, Note) and item.label == "heading":
            heading = item.component
        elif isinstance(item, Edit):
            targets = {n: codes.get(n, parts[n].code) for n in parts if heading in (None, n)}
            found = [(name, at) for name, code in targets.items() for at in item.places(code)]
            if len(found) != 1:
                first = next(filter(str.strip, item.old), "").strip()[:80]
                how = f"matches {len(found)} places" if found else "matches nowhere"
                raise _ask_again(f"has an edit that {how}, which begins `{first}`", list(parts))
            ((name, at),) = found
            codes[name] = item.applied(targets[name], at)
            _check_length(f"The code of `{name}`", codes[name], MAX_CODE_CHARS)
            if _PLACEHOLDER.search("\n".join(item.new)):
                raise _ask_again(f"has an edit of `{name}` with a placeholder", list(parts))
    return {
        name: parts[name].changed(
            code=code,
            idea=_said(items, name, ("idea",), len(codes) == 1).get("idea"),
        )
        for name, code in codes.items()
    }


def _said(items: Sequence[Item], name: str, labels: Sequence[str], alone: bool) -> dict[str, str]:
    """By label, the last note on a component. One that is `alone` needs no heading."""
    notes = [item for item in items if isinstance(item, Note) and item.label in labels]
    own = [n for n in notes if alone and not n.component] + [
        n for n in notes if n.component == name
    ]
    return {note.label: note.text for note in own if note.text}


def _check_length(what: str, text: str, limit: int) -> None:
    if len(text) > limit:
        raise _UnusableReply(
            f"{what} has {len(text):,} characters; the limit is {limit:,}. Shorten it."
        )


def _ask_again(fault: str, wanted: Sequence[str]) -> _UnusableReply:
    listing = ", ".join(f"`{name}`" for name in wanted)
    each = "each of " if len(wanted) > 1 else ""
    return _UnusableReply(
        f"The reply {fault}. Give the complete code of {each}{listing} in its own fenced block."
    )


def _versions(
    items: Sequence[Item], wanted: Sequence[str], names: Sequence[str]
) -> dict[str, list[Block]]:
    """The blocks that attempt each component."""
    versions: dict[str, list[Block]] = defaultdict(list)
    heading, announced = None, False
    for item in items:
        if isinstance(item, Note):
            heading = item.component if item.label == "heading" else heading
            announced |= item.label == "idea" or (item.label == "heading" and heading is not None)
            continue
        owners = defined(item.code, names)
        owners -= {name for name in imported(item.code) if versions[name]}
        functions = DEF.findall(item.code)
        alike = (name for name in wanted if any(name in function for function in functions))
        owner = heading or (wanted[0] if len(wanted) == 1 else next(alike, None))
        if not owners and owner and (announced or not versions[owner]):
            owners = {owner} if is_misnamed(item.code, names) else set()
        for name in owners:
            versions[name].append(item)
            announced = False
    return versions


def _is_excerpt(code: str, earlier: str) -> bool:
    lacks_result = "return" in earlier and not re.search(r"\b(?:return|lambda)\b", code)
    return lacks_result or _GAP.search(code) is not None


def _idea(name: str, code: str, block: Block, items: list[Item], names: Sequence[str]) -> str:
    at = items.index(block)
    near = [*_nearby(items[:at][::-1], name, names), *_nearby(items[at + 1 :], name, names)]
    ideas = _ideas(near) + _ideas(items)[::-1]
    candidates = [
        *(note.text for note in ideas if note.component == name),
        *(note.text for note in _ideas(near) if not note.component),
        docstring(code, name),
        *(note.text for note in ideas if not note.component),
        *sorted((note.text for note in near if not note.label), key=lambda t: t.endswith(":")),
    ]
    return next(filter(None, map(shorten, candidates)), "")


def _ideas(items: Sequence[Item]) -> list[Note]:
    return [item for item in items if isinstance(item, Note) and item.label == "idea"]


def _nearby(items: Sequence[Item], name: str, names: Sequence[str]) -> Iterator[Note]:
    """The notes up to the first heading or the first block of another component."""
    for item in items:
        if isinstance(item, Block):
            if defined(item.code, names) - {name}:
                return
        elif item.label == "heading":
            return
        else:
            yield item
