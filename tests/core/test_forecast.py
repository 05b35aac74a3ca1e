"""The forecast, against the recording of a real search."""

import tarfile
from pathlib import Path

import pytest

from stable_aad.checkpoints.place import TICKS_PER_PHASE
from stable_aad.checkpoints.store import RunStore
from stable_aad.core.forecast import Use, corrected, forecast
from stable_aad.core.settings import Settings

RECORDING = Path(__file__).parents[2] / "examples" / "recording.tar.xz"
FIGURES = ("calls", "input_tokens", "output_tokens")


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recording")
    with tarfile.open(RECORDING) as archive:
        archive.extractall(folder, filter="data")
    with RunStore.open(folder / "recording") as store:
        yield store


def after(store, phase, *, under_way=False, scale=1):
    """If `under_way`, the next phase has made all of its calls, and has not ended."""
    query = "SELECT count(*), sum(input_tokens), sum(output_tokens) FROM calls WHERE tick < ?"
    end = (phase + 1 + under_way) * TICKS_PER_PHASE
    calls, read, written = store.db.execute(query, [end]).fetchone()
    used = sum(c.evaluated for c in store.records.candidates().values() if c.phase <= phase)
    spent = Use(calls, read, round(written * scale), None)
    return corrected(
        store.header().task_info, store.settings(), used, spent, 0, under_way=under_way
    )


def holds(ends, usage, slack=0.0):
    return all(
        getattr(ends.low, f) * (1 - slack)
        <= getattr(usage, f)
        <= getattr(ends.high, f) * (1 + slack)
        for f in FIGURES
    )


def test_the_first_range_holds_the_recording(store):
    ends = forecast(store.header().task_info, store.settings())
    assert holds(ends, store.calls.total())
    assert all(getattr(ends.high, f) < 4 * getattr(ends.low, f) for f in FIGURES)


@pytest.mark.parametrize("under_way", [False, True])
def test_the_corrected_range_holds_it_in_every_phase(store, under_way):
    for phase in range(1, 14):
        assert holds(after(store, phase, under_way=under_way), store.calls.total(), 0.01), phase


@pytest.mark.parametrize("scale", [0.1, 1, 10])
def test_the_range_narrows_around_the_runs_own_use(store, scale):
    ends = after(store, 7, scale=scale)
    assert ends.low.output_tokens < scale * 350_000 < ends.high.output_tokens
    assert ends.high.output_tokens < 1.7 * ends.low.output_tokens


def test_each_step_has_its_own_model_and_prices(store):
    def high(**steps):
        settings = Settings(model="a", input_price=1, output_price=1, steps=steps)
        return forecast(store.header().task_info, settings).high

    dear = {"model": "b", "input_price": 10, "output_price": 10}
    assert high(mutate=dear).cost > 2 * high().cost
    assert high(infer={"model": "offline"}).calls < high().calls - 150
    assert high(infer={"thinking": True}).output_tokens > high().output_tokens


def test_with_a_budget_of_tokens_each_range_still_runs_upwards(store):
    ends = forecast(store.header().task_info, Settings(model="m", tokens=500_000))
    assert all(getattr(ends.low, f) < getattr(ends.high, f) for f in FIGURES)
