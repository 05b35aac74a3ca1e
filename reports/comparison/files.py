"""A comparison as JSON, Markdown, CSV and LaTeX. Names stay text in each."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..escaping import as_csv, as_markdown, printable
from ..writing import write_texts
from . import table
from .data import COMPARISON, Comparison
from .table import Column, TableEntry

_LATEX_COLUMNS = 3
"""As many as fit across a page of the `article` class."""
_LATEX_STYLE = r"\centering\footnotesize\setlength{\tabcolsep}{3pt}"
_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # `\\` would take them as options
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}
_VERDICTS = {"+": "better", "-": "worse", "=": "not significant"}
"""A spreadsheet would read a mark as the start of a formula."""
_SUMMARY = ("mean", "sd", "median", "infeasible", "failed", "p_value", "trained")


def write(comparison: Comparison, folder: Path) -> None:
    texts = {
        COMPARISON: comparison.model_dump_json(indent=1),
        "comparison.md": markdown(comparison),
        "comparison.csv": summary_csv(comparison),
        "pairs.csv": pairs_csv(comparison),
        "runs.csv": runs_csv(comparison),
        "comparison.tex": latex(comparison),
    }
    write_texts(folder, texts)


def markdown(comparison: Comparison) -> str:
    columns = [table.labels(comparison), *table.measured(comparison), *table.published(comparison)]
    rows = [
        [as_markdown(column.heading) for column in columns],
        ["---"] * len(columns),
        *(map(_markdown_entry, row) for row in table.rows(columns)),
    ]
    grid = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    # At the start of a line, + would begin a list.
    notes = (re.sub(r"^\+", r"\\+", as_markdown(note)) for note in table.notes(comparison))
    return "\n\n".join([table.caption(comparison.protocol), grid, *notes]) + "\n"


def summary_csv(comparison: Comparison) -> str:
    indicator = comparison.protocol.indicator
    rows: list[Sequence[object]] = [
        ["problem", "algorithm", "origin", "indicator", *_SUMMARY, "against_first"]
    ]
    for cell in comparison.cells:
        start = [cell.problem, comparison.label(cell.algorithm), "measured", indicator]
        verdict = _VERDICTS.get(cell.mark or "")
        rows.append([*start, *(getattr(cell, name) for name in _SUMMARY), verdict])
    for figure in comparison.published:
        start = [figure.problem, figure.algorithm, "published, not rerun", indicator]
        rows.append([*start, *(getattr(figure, name, None) for name in _SUMMARY), None])
    return as_csv(rows)


def pairs_csv(comparison: Comparison) -> str:
    label = comparison.label
    rows = (
        [p.problem, *map(label, p.algorithms), p.p_value, p.corrected, p.winner and label(p.winner)]
        for p in comparison.pairs
    )
    return as_csv([["problem", "algorithm", "other", "p_value", "corrected", "winner"], *rows])


def runs_csv(comparison: Comparison) -> str:
    rows = (
        [cell.problem, comparison.label(cell.algorithm), run.seed, run.status, run.value]
        for cell in comparison.cells
        for run in cell.outcomes
    )
    return as_csv(
        [["problem", "algorithm", "seed", "status", comparison.protocol.indicator], *rows]
    )


def latex(comparison: Comparison) -> str:
    """It needs no package. Columns that would not fit go on in further tables."""
    blocks = [
        _tabular([table.labels(comparison), *columns[start : start + _LATEX_COLUMNS]])
        for columns in (table.measured(comparison), table.published(comparison))
        for start in range(0, len(columns), _LATEX_COLUMNS)
    ]
    caption = " ".join([table.caption(comparison.protocol), *table.notes(comparison)])
    # A float cannot break across pages, so each block has its own.
    captions = [f"\\caption{{{_latex(caption)}}}\n", *[""] * (len(blocks) - 1)]
    return "\n".join(
        f"\\begin{{table*}}\n{_LATEX_STYLE}\n{heading}{block}\n\\end{{table*}}\n"
        for heading, block in zip(captions, blocks, strict=True)
    )


def _tabular(columns: Sequence[Column]) -> str:
    def line(cells: Iterable[str]) -> str:
        return " & ".join(cells) + r" \\"

    rows = (map(_latex_entry, row) for row in table.rows(columns))
    heading = line(_latex(column.heading) for column in columns)
    lines = [r"\hline", heading, r"\hline", *map(line, rows), r"\hline"]
    return "\n".join([f"\\begin{{tabular}}{{{'l' * len(columns)}}}", *lines, r"\end{tabular}"])


def _latex_entry(entry: TableEntry) -> str:
    text = f"\\textbf{{{_latex(entry.text)}}}" if entry.best else _latex(entry.text)
    return f"\\shortstack[l]{{{text}\\\\{entry.unscored}}}" if entry.unscored else text


def _markdown_entry(entry: TableEntry) -> str:
    text = f"**{as_markdown(entry.text)}**" if entry.best else as_markdown(entry.text)
    return f"{text} ({entry.unscored})" if entry.unscored else text


def _latex(text: str) -> str:
    escaped = printable(text).translate(str.maketrans(_LATEX))
    escaped = re.sub(r"(?<!\S)-(?!\S)", "$-$", re.sub("-(?=-)", "-{}", escaped))
    return re.sub(r'"([^"]*)"', r"``\1''", escaped)
