from itertools import permutations

import pytest
from comparisons import made
from stored_results import comparison, experiment
from stored_runs import charts, words

from stable_aad import api
from stable_aad.reports.comparison import files
from stable_aad.reports.comparison.page import headline, sentences

CLEAR = {"stable": [1.0, 2.0, 3.0], "eoh": [2.0, 3.1, 3.9]}


@pytest.mark.parametrize(
    ("values", "options", "said"),
    [
        (CLEAR, {}, "stable is ahead of every other method, by more than noise"),
        (CLEAR, {}, "stable 2.0 (1.0)"),
        (CLEAR, {"maximize": True}, "eoh is ahead of every other method"),
        (CLEAR, {"offline": True}, "This experiment used no model"),
        (CLEAR | {"sample": [4.0, 1.0, 2.0]}, {}, "is not clearly ahead of every other method"),
        (CLEAR | {"sample": [4.0, 1.0, 2.0]}, {}, "Noise could explain its lead over sample."),
        ({"stable": [1.0], "eoh": [9.0]}, {}, "One run cannot tell its lead over eoh from noise."),
        ({"stable": [1.0, 2.0], "eoh": [1.0, 2.0]}, {}, "The methods did equally well"),
        ({"stable": [1.0], "eoh": []}, {}, "Results of stable"),
        ({"stable": [], "eoh": []}, {}, "No run has finished yet"),
    ],
)
def test_an_experiment_claims_no_more_than_its_runs_show(tmp_path, values, options, said):
    assert said in words(api.report(experiment(tmp_path, values, **options)))


def test_an_experiment_has_curves_by_evaluations_and_by_tokens(tmp_path):
    drawn = charts(api.report(experiment(tmp_path, CLEAR)))
    assert drawn["toy, by evaluations"]["eoh"][0][-1] == [150, 3.0]
    assert drawn["toy, by tokens"]["eoh"][0][-1] == [7_500_000, 3.0]
    assert drawn["toy, by evaluations"]["y"]["focus"] == [2.0, 9.0]


def test_an_experiment_links_the_reports_that_exist(tmp_path):
    (tmp_path / "eoh-2").mkdir()
    (tmp_path / "eoh-2" / "report.html").touch()
    page = api.report(experiment(tmp_path, CLEAR)).read_text()
    assert page.count("/report.html") == page.count('href="./eoh-2/report.html"') == 1


def test_a_comparison_has_its_table_and_every_run(tmp_path):
    page = api.report(comparison(tmp_path))
    assert "ours beats theirs on 1 of 2 problems, and loses on 0" in words(page)
    assert "MW1 3.000e+0 (1.6e+0) 2.302e+2 (4.5e+2) - 1 infeasible" in words(page)
    assert "MW2 Runs with no score: 5 of ours, 5 of theirs." in words(page)
    drawn = charts(page)["MW1"]
    assert [point[0] for point in drawn["One run"]] == [1, 2, 3, 4, 5, 6, 7, 8, 900]
    assert drawn["x"]["focus"] == [1, 8]
    assert tmp_path.name not in page.read_text()


LOW, MIDDLE, HIGH = (range(start, start + 6) for start in (1, 11, 21))


@pytest.mark.parametrize(
    ("values", "said"),
    [
        ({"a": HIGH, "b": LOW}, "b beats a on 1 of 1 problem, and loses on 0"),
        ({"a": HIGH, "b": LOW, "c": MIDDLE}, "b is ahead of each of the other 2 algorithms"),
        ({"a": HIGH, "b": LOW, "c": LOW}, "No algorithm is ahead of every other"),
        ({"a": LOW, "b": LOW}, "No difference was shown on 1 problem"),
        ({"a": [1, 2], "b": [8, 9]}, "The runs are too few to tell any difference from noise"),
    ],
)
def test_a_comparisons_headline_is_the_same_in_any_order_of_columns(values, said):
    results = [made(dict(order)) for order in permutations(values.items())]
    assert {headline(result) for result in results} == {said}
    assert len({tuple(sentences(result)) for result in results}) == 1


def test_a_comparison_shows_every_pair_with_its_p_values(tmp_path):
    files.write(made({"a": HIGH, "b": LOW, "c": MIDDLE}), tmp_path)
    said = words(api.report(tmp_path))
    assert "b c a b 1 / 0 / 0 1 / 0 / 0 c 0 / 1 / 0 1 / 0 / 0 a 0 / 1 / 0 0 / 1 / 0" in said
    assert "MW1 b c b 0.0022 0.0065" in said
    assert (tmp_path / "pairs.csv").read_text().splitlines()[3].startswith("MW1,b,c,0.00216")
