import csv
import io
import shutil
import subprocess

import pytest
from comparisons import PAPERS, made
from markdown_it import MarkdownIt

from stable_aad.core.errors import UsageError
from stable_aad.reports.comparison import files
from stable_aad.reports.comparison.data import Comparison
from stable_aad.reports.comparison.published import figures
from stable_aad.tasks.problems import SUITES

ODD = r"=1+1 | <b>_x_</b> \input{y} & 5% #~^$ [z](w)"
VALUES = {"mine": [1, 2, 3, 4], ODD: [5, 6, "infeasible", "failed"]}


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_the_folder_has_every_format_and_every_run(tmp_path):
    result = made(VALUES)
    files.write(result, tmp_path)
    assert Comparison.load(tmp_path) == result
    assert {path.suffix for path in tmp_path.iterdir()} == {".json", ".md", ".csv", ".tex"}
    runs = [(row["status"], row["igd+"]) for row in rows((tmp_path / "runs.csv").read_text())]
    assert runs[5:] == [("scored", "6.0"), ("infeasible", ""), ("failed", "")]


def test_markdown_keeps_names_as_text_and_says_whose_mark_it_is():
    text = files.markdown(made(VALUES, ["MW1", "two\nlines"], trained=("MW1",)))
    html = MarkdownIt().enable("table").render(text)
    assert r"<th>=1+1 | &lt;b&gt;_x_&lt;/b&gt; \input{y} &amp; 5% #~^$ [z](w)</th>" in html
    assert "<td><strong>2.500e+0 (1.3e+0) *</strong></td>" in html
    assert "<td>5.500e+0 (7.1e-1) - (1 infeasible, 1 failed)</td>" in html
    assert "<td>two lines</td>" in html
    assert "<td>0/2/0</td>" in html
    assert "<p>+ means that the column's algorithm is better than mine" in html


def test_csv_holds_no_formula_and_tells_published_from_measured():
    table = rows(files.summary_csv(made(VALUES, published=True)))
    assert not any(cell.startswith(tuple("=+-@")) for row in table for cell in row.values())
    assert (table[1]["algorithm"], table[1]["against_first"]) == (f"'{ODD}", "worse")
    assert [row["origin"] for row in table] == ["measured"] * 2 + ["published, not rerun"] * 8
    assert (table[2]["algorithm"], table[2]["mean"]) == ("CCMO", "0.0024972")


def test_latex_keeps_names_as_text():
    text = files.latex(made(VALUES, ["[MW1]"]))
    assert r"\textbackslash{}input\{y\} \& 5\% \#\textasciitilde{}\textasciicircum{}\$" in text
    assert r"{[}MW1{]} & \textbf{2.500e+0 (1.3e+0)} & \shortstack[l]{5.500e+0 (7.1e-1) $-$" in text


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_and_fits_the_page(tmp_path):
    values = {"mine": [1, 2, 3, 4], r"_&%#~^$\{[": VALUES[ODD], "ccmo@50": [5, 6, 7, 8]}
    files.write(made(values, SUITES["mw"], trained=("MW4",), published=True), tmp_path)
    document = r"\documentclass{article}\begin{document}\input{comparison}\end{document}"
    (tmp_path / "paper.tex").write_text(document)
    command = ["pdflatex", "-interaction=nonstopmode", "paper"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout
    assert "Overfull" not in done.stdout


def test_the_paper_has_eight_algorithms_for_each_of_the_38_problems():
    surrogate = PAPERS.model_copy(
        update={"task": "surrogate", "evaluations": 200, "population": 50}
    )
    found = [
        *figures(PAPERS, SUITES["mw"] + SUITES["ctp"]),
        *figures(surrogate, SUITES["dtlz"] + SUITES["uf"]),
    ]
    means = {(figure.algorithm, figure.problem): figure.mean for figure in found}
    assert len(means) == 8 * 38
    assert (means["CMOEA-EoH", "MW11"], means["K-RVEA", "UF1"]) == (None, 0.19465)


def test_a_folder_without_a_comparison_is_refused(tmp_path):
    with pytest.raises(UsageError, match="no readable comparison"):
        Comparison.load(tmp_path)
