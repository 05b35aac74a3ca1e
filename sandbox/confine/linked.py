"""The shared libraries that extension modules find by RPATH, as under Spack, Nix or Homebrew."""

import os
import struct
import sys
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

_LOAD, _DYNAMIC = 1, 2
_NEEDED, _STRINGS, _RPATH, _RUNPATH = 1, 5, 15, 29
_ELF_64 = b"\x7fELF\x02"
_WITHOUT_MODULES = ("__pycache__", "test", "tests", "include")


def linked_libraries(roots: Collection[str]) -> list[str]:
    """Those outside `roots` that Python, or a module within `roots`, needs in order to load.

    The libraries beside a needed one come too, since some, such as MKL, open theirs while they run.
    """
    binaries = (os.path.realpath(sys.executable), *_binaries(roots))
    waiting: list[tuple[str, tuple[str, ...]]] = [(file, ()) for file in binaries]
    seen, folders = set(), set()
    while waiting:
        file, inherited = waiting.pop()
        needed, own = _links(file)
        search = (*own, *inherited)
        for name in needed:
            places = [name] if "/" in name else [f"{folder}/{name}" for folder in search]
            found = next(filter(os.path.isfile, places), None)
            if found and (real := os.path.realpath(found)) not in seen:
                seen.add(real)
                folders.add(Path(real).parent)
                waiting.append((found, search))
    within = tuple(f"{root}/" for root in roots)
    outside = (folder for folder in folders if not f"{folder}/".startswith(within))
    beside = (file for folder in outside for file in folder.glob("lib*.so*") if file.is_file())
    files = {*seen, *map(os.path.realpath, beside)}
    return sorted(file for file in files if not file.startswith(within))


def _binaries(paths: Iterable[str]) -> Iterator[str]:
    """Only a folder with a package's name is entered, which leaves out most of the files."""
    for path in paths:
        if path.endswith(".so") or ".so." in path[path.rfind("/") :]:
            yield path
            continue
        try:
            with os.scandir(path) as entries:
                inner = [e.path for e in entries if e.name.endswith(".so") or _is_package(e)]
        except OSError:
            continue
        yield from _binaries(inner)


def _is_package(entry: os.DirEntry[str]) -> bool:
    named = entry.name.isidentifier() or entry.name == "lib-dynload"
    return named and entry.name not in _WITHOUT_MODULES and entry.is_dir(follow_symlinks=False)


def _links(path: str) -> tuple[list[str], list[str]]:
    """The libraries that a file names, and the folders that it names for them."""
    try:
        entries = _dynamic_strings(path)
    except (OSError, ValueError, OverflowError, StopIteration, struct.error):  # the loader's affair
        return [], []
    origin = str(Path(path).parent)
    lists = (text for tag, text in entries if tag != _NEEDED)
    folders = [folder for text in lists for folder in text.split(":")]
    folders = [f.replace("${ORIGIN}", origin).replace("$ORIGIN", origin) for f in folders]
    needed = [text for tag, text in entries if tag == _NEEDED]
    return needed, [folder for folder in folders if folder.startswith("/")]


def _dynamic_strings(path: str) -> list[tuple[int, str]]:
    """From the dynamic section of a 64-bit ELF file, as elf(5) lays it out."""
    with Path(path).open("rb", buffering=0) as file:

        def read(offset: int, size: int) -> bytes:
            return os.pread(file.fileno(), min(size, 1 << 16), offset)

        if not (header := read(0, 64)).startswith(_ELF_64):
            return []
        table, count = struct.unpack_from("=32xQ16xH", header)
        # Each segment's kind, offset in the file, address in memory, and size in the file.
        segments = list(struct.iter_unpack("=I4xQQ8xQ16x", read(table, 56 * count)))
        dynamic = next(read(at, size) for kind, at, _, size in segments if kind == _DYNAMIC)
        entries = list(struct.iter_unpack("=qQ", dynamic))
        address = next(value for tag, value in entries if tag == _STRINGS)
        strings = next(
            at + address - start
            for kind, at, start, size in segments
            if kind == _LOAD and start <= address < start + size
        )
        return [
            (tag, os.fsdecode(read(strings + value, 1 << 14).partition(b"\0")[0]))
            for tag, value in entries
            if tag in (_NEEDED, _RPATH, _RUNPATH)
        ]
