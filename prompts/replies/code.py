"""The code and the idea of each component in a reply.

A component's code comes from one block. What that lacks shows in the trial run, and is repaired.
"""

import ast
import builtins
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from markdown_it import MarkdownIt

from ...core.algorithm import Algorithm, Component
from ...core.code.syntax import MAX_CODE_CHARS, code_digest, parse
from ...core.questions import Draft, Rewrite
from .notes import Block, Note, annotate, shorten
from .text import MAX_REPLY_CHARS, answer_lines

_MARKDOWN = MarkdownIt("zero").enable(["fence", "code", "list", "heading"]).disable("inline")
_FENCE_WITHIN_LINE = re.compile(
    r"([:.!](?= ?```(?:python|py)$)|^[^`\n]*+(?<=[\w)\]])(?=```$)) ?", re.M
)
_FIRST_INDENTED = re.compile(r"^(?=(?: {4}|\t)(?:def|import|from) )", re.M)
_CODE = re.compile(r"^[ \t]*+(?:def \w|import \w|return\b)|\blambda\b", re.M)
_HEADER = re.compile(r"^[ \t]*+def (\w++)\((?:.*:|.*,)?[ \t]*+(?:#|$)", re.M)
_DEF = re.compile(r"^def (\w++)", re.M)
_GAP = re.compile(
    r"^[ \t]*+(?:\.\.\.|…)|# ?(?:\.\.\.|…)"
    r"|#[^\n#]{0,80}(?:unchanged|as before|as above|rest of|(?:stays|remains) the same|omitted)",
    re.I | re.M,
)
_PLACEHOLDER = re.compile(
    r"(?:\bpass ++#|\.\.\. ++#|# ?(?:\.\.\.|…))[^\n#]{0,80}(?:unchanged|as before|rest of)", re.I
)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)

Item = Note | Block


class _UnusableReply(Exception):
    """Says what is wrong, in words for the model."""


def read_draft(
    text: str, wanted: Sequence[str], names: Sequence[str], shown: Iterable[Algorithm] = ()
) -> Draft:
    """Those of the `wanted` components that the reply holds. `names` are all of the task's.

    A quotation from an algorithm that the prompt has `shown` gives way to any other version.
    """
    known = {part.code_hash for algorithm in shown for part in algorithm.components.values()}
    try:
        _check_length("The reply", text, MAX_REPLY_CHARS)
        return Draft(components=_components(text, wanted, names, known))
    except _UnusableReply as problem:
        return Draft(problem=str(problem))


def read_rewrite(text: str, question: Rewrite) -> Draft:
    """A baseline's whole algorithm, with one idea for all. What is left out is the parent's."""
    names = question.context.task_info.names
    written = read_draft(text, names, names, question.shown)
    if not written.components:
        return written
    notes = _ideas(annotate(_split(text), names))
    overall = [note.text for note in notes if not note.component and note.text]
    apart = dict.fromkeys(part.idea for part in written.components.values())
    idea = overall[-1] if overall else shorten(" ".join(apart))
    whole = question.parents[0].algorithm.replacing(written.components)
    return Draft(components={k: Component(code=code, idea=idea) for k, code in whole.code.items()})


def _components(
    text: str, wanted: Sequence[str], names: Sequence[str], known: set[str]
) -> dict[str, Component]:
    pieces = list(_split(text))
    items = annotate(pieces, names)
    blocks = [item for item in items if isinstance(item, Block)]
    if any(block.unclosed for block in blocks):
        raise _ask_again("ends within an unfinished block", wanted)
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
        code = _own_part(block.code, name, names)
        if _PLACEHOLDER.search(code):
            raise _ask_again(f"gives `{name}` only in part", wanted)
        if len(_defined(block.code, names)) > 1 and (twice := _redefined(code, names)):
            raise _ask_again(f"defines `{twice}` twice in one block of several components", wanted)
        _check_length(f"The code of `{name}`", code, MAX_CODE_CHARS)
        components[name] = Component(code=code, idea=_idea(name, code, block, items, names))
    if not components:
        lack = "no whole definition of what was asked for" if blocks else "no code"
        raise _ask_again(f"holds {lack}", wanted)
    return components


def _check_length(what: str, text: str, limit: int) -> None:
    if len(text) > limit:
        raise _UnusableReply(
            f"{what} has {len(text):,} characters; the limit is {limit:,}. Shorten it."
        )


def _ask_again(fault: str, wanted: Sequence[str]) -> _UnusableReply:
    listing = ", ".join(f"`{name}`" for name in wanted)
    each = "each of " if len(wanted) > 1 else ""
    return _UnusableReply(
        f"The reply {fault}. Give the complete code of {each}{listing} in a fenced python block."
    )


def _split(reply: str) -> Iterator[str | Block]:
    """The lines of prose and the blocks of code, in their order."""
    text = "\n".join(answer_lines(reply)) + "\n"
    if _DEF.search(text) and parse(text):
        yield Block(_tidy(text))
        return
    # Markdown wants a fence at the start of a line, and a blank line before indented code.
    text = _FENCE_WITHIN_LINE.sub("\\1\n", text.removeprefix("```markdown\n"))
    if "```" not in text and "~~~" not in text:
        text = _FIRST_INDENTED.sub("\n", text, count=1)
    lines, done = text.split("\n"), 0
    for token in _MARKDOWN.parse(text):
        fenced = token.type == "fence"
        is_code = token.info or _CODE.search(token.content)
        if not token.map or not (fenced or (token.type == "code_block" and is_code)):
            continue
        start, end = token.map
        closed = not fenced or end - start == token.content.count("\n") + 2
        yield from lines[done:start]
        yield Block(_tidy(token.content), unclosed=bool(is_code) and not closed)
        done = end
    yield from lines[done:]


def _tidy(code: str) -> str:
    code = code.lstrip("\n")
    return (textwrap.dedent(code) if code[:1].isspace() else code).rstrip() + "\n"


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
        owners = _defined(item.code, names)
        owners -= {name for name in _imported(item.code) if versions[name]}
        functions = _DEF.findall(item.code)
        alike = (name for name in wanted if any(name in function for function in functions))
        owner = heading or (wanted[0] if len(wanted) == 1 else next(alike, None))
        if not owners and owner and (announced or not versions[owner]):
            owners = {owner} if _is_misnamed(item.code, names) else set()
        for name in owners:
            versions[name].append(item)
            announced = False
    return versions


def _defined(code: str, names: Sequence[str]) -> set[str]:
    """The components that the code defines, even if it does not parse."""
    tree = parse(code)
    if tree is None:
        return set(_DEF.findall(code)) & set(names)
    if not _CODE.search(code):
        return set()
    return {name for node in tree.body for name in _components_in(node, names)}


def _imported(code: str) -> set[str]:
    """The names that the code gets only by importing them."""
    body = tree.body if (tree := parse(code)) else []
    imported = {name for node in body if isinstance(node, _IMPORTS) for name in _binds(node)}
    return imported.difference(*(_binds(n) for n in body if not isinstance(n, _IMPORTS)))


def _redefined(code: str, names: Sequence[str]) -> str | None:
    """A constant or helper with two meanings, as when two modules are written one after another."""
    meanings: dict[str, str] = {}
    for node in tree.body if (tree := parse(code)) else []:
        if _only_binds(node) and not isinstance(node, _IMPORTS):
            meaning = ast.dump(node)
            for name in _binds(node) - set(names):
                if meanings.setdefault(name, meaning) != meaning:
                    return name
    return None


def _components_in(node: ast.stmt, names: Sequence[str]) -> set[str]:
    return set() if _is_empty(node) or _is_example(node, names) else _binds(node) & set(names)


def _is_misnamed(code: str, names: Sequence[str]) -> bool:
    """Whether code that defines no component has a function that may be meant as one."""
    tree = parse(code)
    if tree is None:
        return re.search(r"^ *+def |^ ++return\b", code, re.M) is not None
    written = any(isinstance(node, _DEFINITIONS) and not _is_empty(node) for node in tree.body)
    return written and not _calls(tree, names)


def _is_excerpt(code: str, earlier: str) -> bool:
    lacks_result = "return" in earlier and not re.search(r"\b(?:return|lambda)\b", code)
    return lacks_result or _GAP.search(code) is not None


def _own_part(code: str, name: str, names: Sequence[str]) -> str:
    """The block without usage examples, other components, and what only those need."""
    tree = parse(code)
    body = tree.body if tree else []
    defining = [node for node in body if _components_in(node, names)]
    if not defining:
        return code
    cut = body.index(defining[-1]) + 1
    tail = body[cut:]
    examples = {node for node in body if _is_example(node, names)}
    if examples or any(_calls(node, names) for node in tail):
        examples.update(node for node in tail if not getattr(node, "decorator_list", None))
        # An example's own `size = 5` must not override the component's constant.
        set_up = {variable for node in body[:cut] for variable in _binds(node)}
        tail = [n for n in tail if not (isinstance(n, ast.Assign) and _binds(n) & set_up)]
    elif _defined(code, names) == {name}:
        return code
    optional = examples.union(defining, filter(_only_binds, body))
    kept = _needed(body[:cut] + tail, optional, name, names)
    lines = code.split("\n")
    ends = [node.end_lineno or node.lineno for node in body]
    # A statement takes the comments above it, and any other statement on its line.
    last_lines = {node.end_lineno for node in kept}
    spans = zip([0, *ends], ends, strict=False)
    return _tidy("\n".join(x for a, b in spans if b in last_lines for x in lines[a:b]))


def _needed(
    body: list[ast.stmt], optional: set[ast.stmt], name: str, names: Sequence[str]
) -> set[ast.stmt]:
    """The statements that are not optional, and those that `name` depends on."""
    imported = {bound for node in body if isinstance(node, _IMPORTS) for bound in _binds(node)}
    providers: dict[str, list[ast.stmt]] = defaultdict(list)
    for node in filter(optional.__contains__, body):
        if _is_example(node, names):
            provided = _binds(node) - set(names) if isinstance(node, ast.Assign) else set()
        elif isinstance(node, _DEFINITIONS) or _only_binds(node):
            provided = _binds(node)
        else:  # it may change whatever it mentions
            provided = _globals(node) - imported - set(dir(builtins))
        for variable in provided:
            providers[variable].append(node)
    kept: set[ast.stmt] = set()
    waiting = [*providers.pop(name, []), *(node for node in body if node not in optional)]
    while waiting:
        if (node := waiting.pop()) not in kept:
            kept.add(node)
            waiting += [other for used in _globals(node) for other in providers.pop(used, [])]
    return kept


def _only_binds(node: ast.stmt) -> bool:
    """Whether the statement is of no use but for the names that it binds."""
    if isinstance(node, _DEFINITIONS):
        return not node.decorator_list
    if isinstance(node, _IMPORTS):
        return "*" not in _binds(node) and getattr(node, "module", "") != "__future__"
    return isinstance(node, ast.Assign) and all(isinstance(t, ast.Name) for t in node.targets)


def _binds(statement: ast.stmt) -> set[str]:
    if isinstance(statement, _DEFINITIONS):
        declared = (node.names for node in ast.walk(statement) if isinstance(node, ast.Global))
        return {statement.name}.union(*declared)
    return _stored(statement)


def _stored(statement: ast.stmt) -> set[str]:
    """The names that are given a value, at any depth."""
    stored = set()
    for node in ast.walk(statement):
        match node:
            case (
                ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name) | ast.FunctionDef(name=name)
            ):
                stored.add(name)
            case ast.alias():
                stored.add((node.asname or node.name).partition(".")[0])
    return stored


def _globals(statement: ast.stmt) -> set[str]:
    """The names that the statement mentions, but for a function's own variables."""
    mentioned = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
    if isinstance(statement, ast.FunctionDef):
        defaults = {node.id for node in ast.walk(statement.args) if isinstance(node, ast.Name)}
        mentioned -= _stored(statement) - defaults
    return mentioned | _binds(statement)


def _is_empty(node: ast.stmt) -> bool:
    """Whether it is a signature with only dots or a docstring under it."""
    return isinstance(node, ast.FunctionDef) and all(
        isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant) for line in node.body
    )


def _is_example(node: ast.stmt, names: Sequence[str]) -> bool:
    match node:
        case ast.If(test=ast.Compare(left=ast.Name(id="__name__"))):
            return True
        case ast.Expr():
            return _calls(node, [*names, "print"])
    deferred = any(isinstance(part, (*_DEFINITIONS, ast.Lambda)) for part in ast.walk(node))
    return not deferred and _calls(node, names)


def _calls(tree: ast.AST, names: Sequence[str]) -> bool:
    called = (node.func for node in ast.walk(tree) if isinstance(node, ast.Call))
    return any(isinstance(function, ast.Name) and function.id in names for function in called)


def _idea(name: str, code: str, block: Block, items: list[Item], names: Sequence[str]) -> str:
    at = items.index(block)
    near = [*_nearby(items[:at][::-1], name, names), *_nearby(items[at + 1 :], name, names)]
    ideas = _ideas(near) + _ideas(items)[::-1]
    candidates = [
        *(note.text for note in ideas if note.component == name),
        *(note.text for note in _ideas(near) if not note.component),
        _docstring(code, name),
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
            if _defined(item.code, names) - {name}:
                return
        elif item.label == "heading":
            return
        else:
            yield item


def _docstring(code: str, name: str) -> str:
    """The first paragraph of the module's docstring, or else of the function's."""
    tree = parse(code) or ast.Module([], [])
    own = [node for node in tree.body if isinstance(node, ast.FunctionDef) and node.name == name]
    text = next(filter(None, map(ast.get_docstring, [tree, *own])), "")
    return text.encode(errors="replace").decode().partition("\n\n")[0]
