"""Files for a worker on another machine. Each lands at its own absolute path, under a new root."""

import io
import os
import stat
import zipfile
from collections.abc import Iterable
from pathlib import Path

from ...core.errors import UsageError

ROOT = "<the bundle's root>"
"""In a worker's setup, this stands for the folder where the bundle was unpacked."""
MOST_BYTES = 10**9
"""The scheduler holds a bundle in memory."""


def pack(paths: Iterable[Path]) -> bytes:
    """A folder goes without its contents. Links stay links, as confinement judges their targets."""
    paths = set(paths)
    real = sorted({path.resolve() for path in paths})
    links = {part for path in paths for part in (path, *path.parents) if part.is_symlink()}
    buffer = io.BytesIO()
    try:
        _require_small(real)
        with zipfile.ZipFile(buffer, "w", strict_timestamps=False) as archive:
            for path in real:
                archive.write(path)
            for link in sorted({link.parent.resolve() / link.name for link in links}):
                entry = zipfile.ZipInfo(str(link).lstrip("/"))
                entry.external_attr = stat.S_IFLNK << 16
                archive.writestr(entry, os.path.relpath(link.resolve(), link.parent))
    except OSError as error:
        raise UsageError(f"A file of the task cannot be sent to the cluster: {error}") from None
    return buffer.getvalue()


def unpack(bundle: bytes, root: Path) -> None:
    with zipfile.ZipFile(io.BytesIO(bundle)) as archive:
        for entry in archive.infolist():
            mode, path = entry.external_attr >> 16, root / entry.filename
            if stat.S_ISLNK(mode):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.symlink_to(archive.read(entry).decode())
            else:
                Path(archive.extract(entry, root)).chmod(mode & 0o700 | 0o600)


def _require_small(paths: list[Path]) -> None:
    sizes = {path: path.stat().st_size for path in paths if path.is_file()}
    if (total := sum(sizes.values())) > MOST_BYTES:
        raise UsageError(
            f"The task's files take {total / 1e6:,.0f} MB, and at most {MOST_BYTES / 1e6:,.0f} MB"
            f" can be sent to a cluster. The largest is {max(sizes, key=sizes.__getitem__)}."
        )
