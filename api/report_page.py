"""`report` and `figures`. They only read the record, so they work while a run is at work."""

import logging
import time
from contextlib import suppress
from pathlib import Path

from ..checkpoints.files import RECORD
from ..checkpoints.locking import is_locked
from ..checkpoints.store import RunStore
from ..core.errors import UsageError
from ..reports.comparison.data import COMPARISON
from ..reports.comparison.page import comparison_charts, write_comparison_report
from ..reports.experiment.data import EXPERIMENT_FILE
from ..reports.experiment.page import experiment_charts, write_experiment_report
from ..reports.html.page import REPORT
from ..reports.run.page import run_charts, write_run_report

FIGURES = "figures"
WATCH_SECONDS = 5.0
"""The least time between two looks at a folder."""
STARTING_SECONDS = 20.0
"""How long `watch` waits for a search that has just been started."""
_log = logging.getLogger(__name__)


def report(folder: str | Path, *, watch: bool = False) -> Path:
    """Write `report.html` in the folder of a run, an experiment or a comparison. Give its path.

    With `watch`, write it again after each change, until the work there ends or Ctrl-C is pressed.
    """
    folder = Path(folder)
    if watch:
        _wait_for_work(folder)
    _require_results(folder)
    if watch and not is_locked(folder):
        _log.info("Nothing is at work in %s, so the report is written once.", folder)
    elif watch:
        _log.info("Keeping %s current. Ctrl-C ends that, and not the search.", folder / REPORT)
        with suppress(KeyboardInterrupt):
            _watch(folder)
    return _write(folder, watched=False)


def figures(folder: str | Path) -> list[Path]:
    """Write the report's main charts as PDF files in the folder's `figures`. Give their paths."""
    from ..reports.pdf import write_figures  # Matplotlib is slow to import

    folder = Path(folder)
    _require_results(folder)
    if (folder / RECORD).is_file():
        with RunStore.open(folder) as store:
            charts = run_charts(store)
    elif (folder / EXPERIMENT_FILE).is_file():
        charts = experiment_charts(folder)
    else:
        charts = comparison_charts(folder)
    if not charts:
        _log.info("%s has no results to draw yet.", folder)
    return write_figures(charts, folder / FIGURES)


def _has_results(folder: Path) -> bool:
    return any((folder / name).is_file() for name in (RECORD, EXPERIMENT_FILE, COMPARISON))


def _require_results(folder: Path) -> None:
    if not _has_results(folder):
        raise UsageError(
            f"{folder} is not a run, an experiment or a comparison: it has no {RECORD},"
            f" {EXPERIMENT_FILE} or {COMPARISON}."
        )


def _write(folder: Path, watched: bool) -> Path:
    if (folder / RECORD).is_file():
        with RunStore.open(folder) as store:
            return write_run_report(store, watched)
    if (folder / EXPERIMENT_FILE).is_file():
        return write_experiment_report(folder, is_locked(folder), watched)
    return write_comparison_report(folder)


def _wait_for_work(folder: Path) -> None:
    def has_begun() -> bool:
        return _has_results(folder) and is_locked(folder)

    if not has_begun():
        _log.info("Waiting up to %.0f s for work to begin in %s.", STARTING_SECONDS, folder)
    deadline = time.monotonic() + STARTING_SECONDS
    while not has_begun() and time.monotonic() < deadline:
        time.sleep(0.2)


def _watch(folder: Path) -> None:
    """Writing takes at most a tenth of the time, so that a large run is not slowed."""
    shown = None
    while is_locked(folder):
        began, now = time.monotonic(), _changed_at(folder)
        if now != shown:
            _write(folder, watched=True)
        shown = now
        time.sleep(max(WATCH_SECONDS, 9 * (time.monotonic() - began)))


def _changed_at(folder: Path) -> list[int]:
    moments = []
    for name in (RECORD, f"{RECORD}-wal", EXPERIMENT_FILE, COMPARISON):
        with suppress(FileNotFoundError):
            moments.append((folder / name).stat().st_mtime_ns)
    return moments
