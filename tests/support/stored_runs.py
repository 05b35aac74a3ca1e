"""Runs written straight into a store, for states and sizes that take long to reach by searching."""

import html
import json
import random
import re
from statistics import fmean

from stable_aad.checkpoints.calls import Call
from stable_aad.checkpoints.place import Place
from stable_aad.checkpoints.records import pack
from stable_aad.checkpoints.store import Header, RunStore
from stable_aad.core.algorithm import Algorithm, Candidate, Component, Evaluation, Insight
from stable_aad.core.audit import Audit, Standing
from stable_aad.core.settings import Settings
from stable_aad.core.task_info import ComponentInfo, TaskInfo, TaskRef


def made(number, fitness, parents=(), parts=None, cause=None, error=None, **fields):
    """A measured candidate, or a failed one if it has no fitness."""
    parts = parts or {"f": f"x = {number}"}
    parts = {k: Component(code=v) if isinstance(v, str) else v for k, v in parts.items()}
    usual = {
        "phase": number if parents else 1,
        "level": "upper" if parents else "initial",
        "operator": "mutation" if parents else "start",
        "name": None if parents else f"start-{number}",
        "source": "failed" if fitness is None else "measured",
        "evaluated": fitness is not None,
        "loss": fitness,
    }
    return Candidate(
        id=f"A{number}",
        slot=number,
        parents=tuple(f"A{parent}" for parent in parents),
        algorithm=Algorithm(components=parts),
        code_hash=str(number),
        result=Evaluation(fitness=fitness, cause=cause, error=error),
        **usual | fields,
    )


def scores(by_seed):
    if by_seed is None:
        return Evaluation(seeds=(0,), cause="time", error="It took too long.")
    seeds, fitness = tuple(range(len(by_seed))), fmean(by_seed)
    return Evaluation(seeds=seeds, fitness=fitness, by_seed=by_seed, by_instance=(fitness,))


def standing(name, train, holdout=(), sketch=None):
    held_out = None if holdout == () else scores(holdout)
    return Standing(id=name, train=scores(train), holdout=held_out, sketches=(sketch,))


def audited(champion, baseline, **fields):
    return Audit(mode="full", champion=champion.id, audited=champion, baseline=baseline, **fields)


def call(place, prompt, reply, model="scripted"):
    return Call(
        place=place,
        attempt=1,
        step=place.split("/")[1],
        model=model,
        prompt=prompt,
        reply=reply,
        cut_off=False,
        input_tokens=len(prompt) // 3,
        cached_tokens=0,
        output_tokens=len(reply) // 3,
        estimated=True,
        cost=None,
        seconds=1.0,
    )


def stored(folder, candidates=(), audit=None, calls=(), reason=None, task_info=None, **settings):
    """`task_info` holds fields of the task's task_info. A run with an audit is finished."""
    names = candidates[0].algorithm.components if candidates else ["f"]
    usual = {"name": "toy", "description": "A task.", "train": ("one",), "holdout": ("two",)}
    roles = tuple(
        ComponentInfo(name=name, signature=f"{name}(x)", purpose="A part.") for name in names
    )
    header = Header(
        id="0123abcd",
        created="2026-01-02T03:04:05+00:00",
        task=TaskRef(source=str(folder.parent / "my tasks" / "toy.py")),
        task_info=TaskInfo(
            components=roles, starters={}, fingerprint="", **usual | (task_info or {})
        ),
        seed=0,
    )
    phases = {c.id: c.phase for c in candidates}
    last = max(phases.values(), default=0)
    with RunStore.create(folder, header) as store, store.db.atomic():
        mode = {"audit": audit.mode} if audit else {}
        store.change_settings(0, Settings(**{"model": "scripted"} | mode | settings))
        for c in candidates:
            place = Place(c.phase, "update_archive", c.id)
            store.records.put_algorithm(c.algorithm, place)
            store.records.put(place, "candidate", pack(c))
        for each in calls:
            phase = phases.get(each.place.split("/")[0], last + 1)
            store.calls.add(each, Place(phase, "offspring").tick)
        if audit:
            place = Place(last, "audit", detail=audit.mode)
            store.records.put(place, "audit", audit)
        store.set_status("finished" if audit else "paused", reason)
    return folder


def large(folder, size):
    """Three and a half calls a candidate. Prompts of 15-60 kB quote earlier code, as real ones do.

    The words are random, so they compress worse than a model's.
    """
    rng = random.Random(0)
    vocabulary = ["".join(rng.choices("etaoinshrdlucmfw", k=2 + n % 7)) for n in range(2000)]

    def prose(words):
        return " ".join(rng.choices(vocabulary, k=words))

    def part():
        code = "\n".join(f"    x = {rng.random():.4f} * x  # {prose(6)}" for _ in range(60))
        return Component(code=f"def f(x):\n{code}\n", idea=prose(50))

    def texts(candidate):
        notes = (f"{note.strength}\n{note.drawback}" for note in candidate.insights.values())
        return "\n".join([candidate.algorithm.text(), *notes])

    candidates, calls, task = [], [], "\n".join(prose(60) for _ in range(8))
    for number in range(1, size + 1):
        parents = [rng.randrange(max(1, number - 30), number)] if number > 15 else []
        parts = {name: part() for name in "fgh"}
        insights = {name: Insight(strength=prose(40), drawback=prose(40)) for name in parts}
        fitness, phase = rng.expovariate(1) + 50 / number, (number + 14) // 15
        candidates.append(made(number, fitness, parents, parts, insights=insights, phase=phase))
        for step in ("mutate", "infer", "repair", "recommend_algorithm")[: 3 + number % 2]:
            quoted = map(texts, rng.choices(candidates[-30:], k=rng.randint(2, 4)))
            reply = prose(300) + "\n" + (texts(candidates[-1]) if step == "mutate" else "")
            calls.append(call(f"A{number}/{step}", "\n".join([task, *quoted, prose(99)]), reply))
    return stored(folder, candidates, calls=calls, evaluations=size)


def words(page):
    """What a reader sees of a report before its script runs."""
    body = re.sub(r"<(script|style)\b.*?</\1>", "", page.read_text(), flags=re.S)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())


def charts(page):
    """By title, each with its layers' points by name."""
    found = map(json.loads, re.findall(r'class="chart">(.*?)</script>', page.read_text()))
    return {
        c["title"]: c | {layer["name"]: layer["points"] for layer in c["layers"]} for c in found
    }
