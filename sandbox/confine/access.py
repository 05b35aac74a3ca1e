"""What a candidate may read."""

import os
import site
import sys
import sysconfig
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

HIDDEN_MODULES = ("stable_aad", "pymoo.problems")
"""They hold the benchmark problems and their scores."""
OWN_ENTRIES = ("maps", "stat", "statm", "status")
"""Of a process in /proc. scikit-learn finds its thread pools there, and psutil its memory."""

_SYSTEM = {
    "linux": (
        "/lib",
        "/lib64",
        "/usr/lib",
        "/usr/lib64",
        "/usr/local/lib",
        "/usr/share/zoneinfo",
        "/etc/ld.so.cache",
        "/dev/urandom",
        # Numerical libraries count the cores in these.
        "/proc/cpuinfo",
        "/sys/devices/system/cpu",
        "/sys/fs/cgroup/cpu.max",
        "/sys/fs/cgroup/cpu/cpu.cfs_quota_us",
        "/sys/fs/cgroup/cpu/cpu.cfs_period_us",
    ),
    "darwin": (
        "/usr/lib",
        "/usr/share",
        "/System/Library",
        "/System/Volumes/Preboot/Cryptexes",
        "/private/var/db/dyld",
        "/private/var/db/timezone",
        "/opt/homebrew/Cellar",
        "/usr/local/Cellar",
        "/dev/urandom",
    ),
}


class Unconfinable(Exception):
    """This system lacks something that confinement needs. The message says how to get it."""


@dataclass(frozen=True)
class Access:
    """Real paths. Of those that hold a file, the deepest decides."""

    readable: list[str]
    hidden: list[str]

    def allows(self, path: Path) -> bool:
        for holder in map(str, (path, *path.parents)):
            if holder in self.readable:
                return True
            if holder in self.hidden:
                return False
        return False


def access_to(files: Iterable[Path] = (), private: Iterable[Path] = ()) -> Access:
    """Python, its libraries and `files`; not `private`, even if it lies among the libraries."""
    packages = _package_folders()
    stdlib = Path(sysconfig.get_path("stdlib"))
    readable = [
        *map(Path, _SYSTEM.get(sys.platform, ())),
        *_shared_libraries(),
        Path(sys.base_prefix, "lib"),
        stdlib,
        *packages,
        *files,
    ]
    hidden = [
        folder.joinpath(*module.split("."))
        for folder in [*packages, stdlib / "site-packages"]
        for module in HIDDEN_MODULES
    ]
    return Access(_real(readable), _real([*hidden, Path(__file__).parents[2], *private]))


def is_hidden(module: str) -> bool:
    return any(f"{module}.".startswith(f"{name}.") for name in HIDDEN_MODULES)


def _package_folders() -> list[Path]:
    # Not all of sys.path, which also holds the roots of editable projects.
    named = [
        Path(entry) for entry in sys.path if entry.endswith(("site-packages", "dist-packages"))
    ]
    folders = list(dict.fromkeys([*map(Path, site.getsitepackages()), *named]))
    return [*folders, *(home for folder in folders for home in _homes_of_links(folder))]


@cache
def _homes_of_links(folder: Path) -> set[Path]:
    """Nix's environments and Spack's views hold links into each package's own site-packages."""
    entries = [*folder.glob("*"), *folder.glob("*/__init__.py")]
    targets = (entry.resolve() for entry in entries if entry.is_symlink())
    return {home for target in targets for home in target.parents if home.name == "site-packages"}


def module_folders(access: Access) -> list[str]:
    """Where a candidate can find extension modules."""
    libraries_only = _real(
        [*map(Path, _SYSTEM.get(sys.platform, ())), Path(sys.base_prefix, "lib")]
    )
    return [path for path in access.readable if path not in libraries_only]


def _shared_libraries() -> list[Path]:
    # The files alone: this variable often names a working folder.
    folders = filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep))
    return [file for folder in folders for file in Path(folder).glob("lib*.so*") if file.is_file()]


def _real(paths: Iterable[Path]) -> list[str]:
    return sorted({str(path.resolve()) for path in paths if os.access(path, os.F_OK)})
