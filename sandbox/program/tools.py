"""What a program needs of this machine: compilers and interpreters to read, and an environment."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..candidate.launcher import clean_environment

_USUAL = (
    "cc c++ gcc g++ clang clang++ gfortran make cmake rustc cargo java javac go node julia Rscript"
)
"""A Makefile or an evaluator may start these, though no command names them."""
_INSTALLED = ("lib", "lib64", "libexec", "include", "*-linux-gnu", "conf/security", "pyvenv.cfg")
_SYSTEM = """
    /bin /sbin /usr/bin /usr/sbin /usr/libexec /usr/include /usr/share /usr/local/bin
    /usr/local/include /usr/local/share /nix/store /etc/java* /etc/R /etc/localtime /etc/ld.so.conf*
    /dev/zero /dev/random /proc/meminfo /proc/stat /proc/loadavg /etc/ssl/openssl.cnf
"""
_COMPILERS_VARIABLES = ("CPATH", "LIBRARY_PATH", "JAVA_HOME", "RUSTUP_TOOLCHAIN")


def search_path() -> str:
    """`python` is the one that runs this package, and has its libraries."""
    return os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])


def find(program: str) -> str | None:
    return shutil.which(program, path=search_path())


def installations(programs: Iterable[str]) -> Iterator[Path]:
    """The system's programs, and these wherever they lie. Never a tool's settings or tokens."""
    yield from (path for entry in _SYSTEM.split() for path in Path("/").glob(entry[1:]))
    yield _rustup()
    for found in filter(None, map(find, [*programs, sys.executable, *_USUAL.split()])):
        for file in (Path(found).absolute(), Path(found).resolve()):
            prefix = file.parent.parent
            yield file
            if file.parent.name == "bin" and prefix not in (Path.home(), Path.home() / ".local"):
                yield file.parent
                yield from (path for entry in _INSTALLED for path in prefix.glob(entry))


def environment(home: Path, memory_mb: int) -> dict[str, str]:
    return {
        **clean_environment(home),
        **{name: os.environ[name] for name in _COMPILERS_VARIABLES if name in os.environ},
        "PATH": search_path(),
        "USER": "candidate",
        "LC_ALL": "C.UTF-8",
        # A cached module is told from its source by size and second, which two versions can share.
        "PYTHONDONTWRITEBYTECODE": "1",
        "RUSTUP_HOME": str(_rustup()),
        # Or it would size its heap and its threads by the whole machine, and write to /tmp.
        "JAVA_TOOL_OPTIONS": f"-XX:MaxRAM={memory_mb}m -XX:MaxRAMPercentage=50 -XX:+UseSerialGC"
        " -XX:ActiveProcessorCount=1 -XX:-UsePerfData -Xlog:disable",
    }


def _rustup() -> Path:
    return Path(os.environ.get("RUSTUP_HOME") or Path.home() / ".rustup")
