"""How a program's source files use each other, and which of them a model reads."""

import re
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import PurePosixPath

from ...core.code.languages import PYTHON, TEXT, language_of
from ..source import without_data
from .project import Project
from .regions import MOST_FILE_BYTES

AROUND_CHARS = 24_000
"""For one file with regions. A longer one is shown only at its start and near them."""
USED_CHARS = 12_000
"""For the other files that those use, in all."""
_NEAR_LINES = 60
_USE = re.compile(r"^[ \t]*+(?:#[ \t]*+include|import|from|(?:pub )?(?:use|mod))\b.*", re.M)


class Sources:
    def __init__(self, project: Project) -> None:
        self._project = project

    @cached_property
    def texts(self) -> dict[str, str]:
        paths = {file: self._project.folder / file for file in self._project.files}
        return {
            file: path.read_text("utf-8-sig", "replace")
            for file, path in paths.items()
            if language_of(file) != TEXT and path.stat().st_size <= MOST_FILE_BYTES
        }

    @cached_property
    def _uses(self) -> dict[str, set[str]]:
        """By file, the words of its imports and includes."""
        lines = {file: " ".join(_USE.findall(text)) for file, text in self.texts.items()}
        return {file: set(re.findall(r"[\w-]+", text)) for file, text in lines.items()}

    def dependents(self, changed: Collection[str]) -> set[str]:
        """These files, and all that import or include one, however indirectly."""
        found, stems = set(changed), set[str]()
        while new := _stems(found) - stems:
            stems |= new
            found |= {file for file, words in self._uses.items() if words & new}
        return found

    def surroundings(self) -> dict[str, str]:
        program = self._project.program
        return {file: _near_regions(program.around(file)) for file in program.files}

    def used(self) -> dict[str, str]:
        """The files that those with regions import or include, shortest first, while they fit."""
        own = self._project.program.files
        files = {file for user in own for file in self._used_by(user)} - own.keys()
        texts = {
            f: without_data(self.texts[f]) if language_of(f) == PYTHON else self.texts[f]
            for f in files
        }
        chosen, room = {}, USED_CHARS
        for file in sorted(files, key=lambda file: (len(texts[file]), file)):
            if texts[file] and (room := room - len(texts[file])) >= 0:
                chosen[file] = texts[file]
        return chosen

    def _used_by(self, user: str) -> list[str]:
        """Beside it, or in folders that it names. Unlike `dependents`, this errs towards fewer."""
        words, home = self._uses.get(user, set()), PurePosixPath(user).parent
        kin = (
            file
            for file in self.texts
            if (language_of(file) == PYTHON) == (language_of(user) == PYTHON)
        )
        named = [PurePosixPath(file) for file in kin if _stems([file]) & words]
        beside = [path for path in named if path.parent == home]
        elsewhere = (path for path in named if set(path.parent.parts) <= words | {"include", "src"})
        return list(
            map(str, [*beside, *(p for p in elsewhere if p.stem not in {b.stem for b in beside})])
        )


def _stems(files: Iterable[str]) -> set[str]:
    paths = map(PurePosixPath, files)
    return {path.parent.name if path.stem in ("__init__", "mod") else path.stem for path in paths}


def _near_regions(text: str) -> str:
    if len(text) <= AROUND_CHARS:
        return text
    lines = text.split("\n")
    gaps = [0, *(at for at, line in enumerate(lines) if re.fullmatch(r"\s*<<< \w+ >>>", line))]
    near = {at for gap in gaps for at in range(gap - _NEAR_LINES, gap + _NEAR_LINES + 1)}
    kept = (
        line[:300] if at in near else "(lines left out)"
        for at, line in enumerate(lines)
        if near & {at, at - 1}
    )
    return "\n".join(kept)
