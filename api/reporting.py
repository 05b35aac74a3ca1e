"""`report`. It only reads the record, so it works while a run is at work."""

from pathlib import Path

from ..checkpoints.store import RunStore
from ..reports.page_run import write_run_report


def report(folder: str | Path) -> Path:
    """Write `report.html` in a run's folder, and give its path."""
    with RunStore.open(Path(folder)) as store:
        return write_run_report(store)
