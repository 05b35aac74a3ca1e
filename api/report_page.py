"""`report`. It only reads the record, so it works while a run is at work."""

from pathlib import Path

from ..checkpoints.files import RECORD
from ..checkpoints.store import RunStore
from ..core.errors import UsageError
from ..reports.comparison.data import COMPARISON
from ..reports.comparison.page import write_comparison_report
from ..reports.experiment.data import EXPERIMENT_FILE
from ..reports.experiment.page import write_experiment_report
from ..reports.run.page import write_run_report


def report(folder: str | Path) -> Path:
    """Write `report.html` in the folder of a run, an experiment or a comparison. Give its path."""
    folder = Path(folder)
    if (folder / RECORD).is_file():
        with RunStore.open(folder) as store:
            return write_run_report(store)
    if (folder / EXPERIMENT_FILE).is_file():
        return write_experiment_report(folder)
    if (folder / COMPARISON).is_file():
        return write_comparison_report(folder)
    raise UsageError(
        f"{folder} is not a run, an experiment or a comparison: it has no {RECORD},"
        f" {EXPERIMENT_FILE} or {COMPARISON}."
    )
