"""The forecast and the limits, as the commands show and take them."""

import re

from model_server import ModelServer
from scripted import TOY, flags, reply
from typer.testing import CliRunner

from stable_aad import api
from stable_aad.cli.main import app


def test_a_run_corrects_its_forecast_and_goes_on_once_its_limits_are_lifted(tmp_path):
    def stable(*words, code):
        done = CliRunner().invoke(app, list(map(str, words)))
        assert done.exit_code == code, done.output
        return done.stderr

    run = tmp_path / "run"
    with ModelServer(reply) as server:
        model = flags(model="scripted", base_url=server.url, workers=1)
        search = flags(population=2, evaluations=5, repeats=1, audit="off", token_limit=3000)
        first = stable("run", TOY, "--out", run, *model, *search, "--minute-limit=1e-9", code=1)
        second = stable("resume", run, code=1)
        third = stable("resume", run, "--token-limit=none", code=0)
    assert re.search(r"Expect \d+ to \d+ calls, \S+ to \S+ tokens in", first)
    assert "--minute-limit" in first and "lift it with --token-limit none" in second
    assert third.index("Expect in all") < third.index(" evaluations")
    highs = [float(k) for k in re.findall(r"Expect in all .* to ([\d.]+)k out", third)]
    assert highs[-1] < highs[0] / 2
    assert api.show(run).settings.token_limit is None
