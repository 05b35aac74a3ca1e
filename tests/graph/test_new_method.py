"""A whole new method in one file, as docs/architecture.md describes: a hill climber."""

from dataclasses import replace
from itertools import count

import pytest
from scripted import reply, search

from stable_aad import api
from stable_aad.core.methods import METHODS
from stable_aad.core.methods.method import Method
from stable_aad.graph.baselines import one_level, one_variation
from stable_aad.nodes.baselines.plans import planned
from stable_aad.nodes.update_archive import update_archive
from stable_aad.nodes.variation import mutate


async def look(state, run):
    return {"parents": state["archive"][:1]}


async def draw_parents(state, run):
    return planned(state, run, [("climb", state["parents"])] * 2)


def wire(wiring):
    search = one_level(wiring, look, draw_parents, update_archive)
    search.add_edge("upper", "look")
    search.add_edge("look", "draw_parents")
    one_variation(wiring, mutate)


CLIMB = Method(
    name="climb",
    graph=f"{__name__}:wire",
    stages={"look": 1, "draw_parents": 3},
    operators={"climb": "a step from the best"},
    forecast=lambda work: [("mutate", work.offspring, work.code, work.code)],
)


def test_a_method_in_one_file_runs_replays_and_reports(tmp_path, monkeypatch):
    monkeypatch.setitem(METHODS, CLIMB.name, CLIMB)
    calls = count()

    def varied(prompt):
        return reply(f"{prompt}\n{next(calls)}")

    summary = search(tmp_path / "run", varied, method="climb", evaluations=6, audit="off")
    offspring = [row for row in summary.candidates if row.parents]
    assert summary.status == "finished" and len(offspring) >= 2
    assert {(row.operator, row.parents) for row in offspring[:2]} == {("climb", ("A1",))}
    assert "look" in [point.node for point in api.history(summary.folder)]
    assert api.replay(summary.folder).matches
    assert "a step from the best" in api.report(summary.folder).read_text()


@pytest.mark.parametrize(
    ("stages", "message"),
    [({"draw_parents": 3}, "lacks look"), (CLIMB.stages | {"select": 2}, "select .* has 1")],
)
def test_a_mistake_in_the_stages_is_named(monkeypatch, stages, message):
    monkeypatch.setitem(METHODS, CLIMB.name, replace(CLIMB, stages=stages))
    with pytest.raises(ValueError, match=message):
        api.build_graph(method="climb")
