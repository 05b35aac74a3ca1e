"""STABLE's input tokens, beside those of fuller prompts and those of stable-plus."""

import os
import random
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import fmean, median

from stable_aad.checkpoints.place import TICKS_PER_PHASE
from stable_aad.checkpoints.store import RunStore
from stable_aad.core.algorithm import Candidate
from stable_aad.prompts.rendering import fenced
from stable_aad.tasks.constrained.task import HERE
from tests.support.model_server import ModelServer
from tests.support.scripted import block, reply, sql, step_of, wanted

from .figures import Figure
from .processes import megabytes, search
from .programs import PIECES, lengthened, varied

TASK = Path(__file__).with_name("unmeasured_task.py")
IDEA_WORDS = 50
"""The prompts ask for two or three sentences."""
INSIGHT_WORDS = 40
"""The prompts allow 50 for a strength, and for a drawback."""
CHANGE_WORDS = 40
"""All that the prompt allows."""
CHARS_PER_TOKEN = 4

_NO_CALL = ("start", "recombine", "tune")
_WORDS = re.findall(r"[a-z]+", (HERE / "description.md").read_text().lower())
_CATALOGUE = re.compile(r"^## Versions of .*?^## Algorithms\n.*?(?=^#)", re.M | re.S)


def measure(folder: Path, quick: bool) -> Iterator[Figure]:
    for lines in (0, 100):
        runs = {method: folder / f"{method}-{lines}" for method in ("stable", "stable-plus")}
        with ModelServer(partial(_reply, lines=lines)) as server:
            settings = {"model": "scripted", "base_url": server.url, "repeats": 1, "audit": "off"}
            for method, run in runs.items():
                search(TASK, run, **settings, method=method, evaluations=40 if quick else 150)
        yield from _figures(runs["stable"])
        yield from _for_each_offspring(*runs.values())


def _for_each_offspring(stable: Path, plus: Path) -> Iterator[Figure]:
    """Only those that a call wrote count, so tuning and recombination do not flatter it."""

    def use(run: Path) -> tuple[float, float]:
        with RunStore.open(run) as store:
            everyone = store.records.candidates().values()
            places = {charge.place for charge in store.calls.charges()}
            prompts = [call.prompt for place in places for call in store.calls.under(place)]
        written = sum(c.source == "measured" and c.operator not in _NO_CALL for c in everyone)
        return len(prompts) / written, sum(map(len, prompts)) / CHARS_PER_TOKEN / written

    (their_calls, theirs), (calls, ours) = use(stable), use(plus)
    basis = f"stable makes {their_calls:.2f}"
    yield Figure(
        "stable-plus: calls for each measured offspring", calls, "", ("at most", 1.2), basis
    )
    basis = f"{ours:,.0f} against {theirs:,.0f}"
    yield Figure(
        "Its input tokens for each, over stable's", ours / theirs, "x", ("at most", 0.25), basis
    )


def _figures(run: Path) -> Iterator[Figure]:
    phases: dict[int, list[str]] = defaultdict(list)
    with RunStore.open(run) as store:
        assert not store.records.answers_by()["fallback"], "Some scripted replies were unusable."
        candidates = store.records.candidates()
        for tick, place in sql(run, "SELECT tick, place FROM calls ORDER BY rowid"):
            phases[tick // TICKS_PER_PHASE] += [call.prompt for call in store.calls.under(place)]
    prompts = [prompt for phase in phases.values() for prompt in phase]
    written = [c.algorithm.text() for c in candidates.values() if c.operator != "start"]
    size = f"algorithms of {fmean(text.count(chr(10)) for text in written):.0f} lines"
    ours = sum(map(len, prompts))
    full = sum(len(_in_full(prompt, candidates)) for prompt in prompts)
    listing = sum(len(prompt) for prompt in prompts if step_of(prompt) == "recommend_algorithm")
    yield Figure(
        f"Input tokens with the archive in full, over ours; {size}",
        full / ours,
        "x",
        ("at least", 4),
        f"{_tokens(ours)} against {_tokens(full)}, in {len(prompts)} calls;"
        f" {listing / ours:.0%} of ours are in `recommend_algorithm`",
    )
    shared = [(_shared_prefixes(phase), sum(map(len, phase))) for phase in phases.values()]
    shares = [part / whole for part, whole in shared]
    yield Figure(
        f"Input in a prefix shared with an earlier prompt of its phase; {size}",
        100 * sum(part for part, _ in shared) / ours,
        "%",
        ("over", 50),
        f"by phase {min(shares):.0%} to {max(shares):.0%}, median {median(shares):.0%}",
    )
    yield Figure(f"The run's folder; {size}", megabytes(run), " MB", ("under", 25), "at its end")


def _reply(prompt: str, lines: int) -> str:
    """Each component is a shipped one, lengthened to `lines` if it is shorter."""
    rng = random.Random(prompt)

    def words(count: int) -> str:
        return " ".join(rng.choices(_WORDS, k=count)).capitalize() + "."

    def component(name: str) -> str:
        code = varied(rng.choice(PIECES[name]), rng)
        return block(name, lengthened(code, PIECES[name], lines, rng), words(IDEA_WORDS))

    def insight(name: str) -> str:
        return f"## {name}\nStrength: {words(INSIGHT_WORDS)}\nDrawback: {words(INSIGHT_WORDS)}\n"

    match step_of(prompt):
        case "write" | "crossover" | "mutate":
            return "\n".join(map(component, wanted(prompt)))
        case "improve":
            analysis = f"Strength: {words(INSIGHT_WORDS)}\nDrawback: {words(INSIGHT_WORDS)}\n```"
            parts = (component(name).replace("```", analysis, 1) for name in wanted(prompt))
            return "\n".join([f"Change: {words(CHANGE_WORDS)}\n", *parts])
        case "infer":
            return "\n".join(map(insight, wanted(prompt)))
        case "repair":
            raise AssertionError(f"A scripted component failed:\n{prompt[-3000:]}")
        case _:
            return reply(prompt)


def _in_full(prompt: str, candidates: Mapping[str, Candidate]) -> str:
    """The prompt with each algorithm that it lists given whole: ideas, insights and code."""
    if not (found := _CATALOGUE.search(prompt)):
        assert step_of(prompt) not in ("select", "recommend_clusters", "recommend_algorithm")
        return prompt
    names = re.findall(r"^## Versions of `(\w+)`", found[0], re.M)
    lines = []
    for member, fitness in re.findall(r"^(A\d+): .*?, (fitness .*)", found[0], re.M):
        lines.append(f"## {member}, {fitness}")
        for name in names:
            part = candidates[member].algorithm.components[name]
            insight = candidates[member].insights[name]
            lines += [f"### {name}", f"Idea: {part.idea}", f"Strength: {insight.strength}"]
            lines += [f"Drawback: {insight.drawback}", fenced(part.code)]
    return prompt.replace(found[0], "\n".join(lines) + "\n\n")


def _shared_prefixes(prompts: Sequence[str]) -> int:
    """The sum, over the prompts, of the longest beginning that an earlier one has too.

    That is the same in any order, and in sorted order the longest is shared with the neighbour.
    """
    pairs = pairwise(sorted(prompts))
    return sum(len(os.path.commonprefix(pair)) for pair in pairs)  # noqa: RUF071


def _tokens(characters: int) -> str:
    return f"{characters / CHARS_PER_TOKEN / 1e6:.2f}M"
