"""A worker's built copies of a program. Each candidate's build goes on from that of the start."""

import os
import shutil
import time
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from ...core.algorithm import digest
from ...core.errors import TaskError, UsageError
from ...sandbox.candidate import folders
from ...sandbox.candidate.failures import Failure, cut
from ...sandbox.confine.access import Unconfinable
from ...sandbox.confine.probe import program_gaps
from ...sandbox.program import tools
from ...sandbox.program.tree import SCRATCH_BYTES, Ended, ProgramSandbox
from ..loading import Loaded
from .project import INSTANCE, SEED
from .sources import Sources

BUILD_SECONDS = 600
_WARM_UP_SECONDS = 120
_KEPT = 6
_ERROR_CHARS = 3000


class Builds:
    """The scratch folder holds `program`, the `instance`, and what `numba` has compiled."""

    def __init__(
        self, loaded: Loaded, folder: Path, private: Sequence[Path], confined: bool, memory_mb: int
    ) -> None:
        assert loaded.project
        self._project, self._sources = loaded.project, Sources(loaded.project)
        self._first_instance = loaded.splits["trial"][0][1]
        paths = {name: {path for _, path in split} for name, split in loaded.splits.items()}
        self._held_out = paths["holdout"] - paths["train"] - paths["trial"]
        """Where these lie in the program's folder, they are there only for their own runs."""
        self._folder, self._built = folder, OrderedDict[str, Failure | None]()
        commands = (command[0] for command in (self._project.build, self._project.run) if command)
        programs = [name for name in commands if name.startswith("/") or "/" not in name]
        if missing := next((name for name in programs if not tools.find(name)), None):
            raise UsageError(
                f"The task needs the program {missing}, which is not on the PATH. Install it, or"
                f" write ./{Path(missing).name} if it lies in the program's folder."
            )
        try:
            self.sandbox = ProgramSandbox(
                folder / "scratch",
                confined=confined,
                memory_mb=memory_mb,
                programs=programs,
                files=loaded.files.values(),
                private=[*private, self._project.folder],
            )
            gaps = program_gaps(self.sandbox) if confined else []
        except (Unconfinable, OSError) as error:
            gaps = [str(error)]
        if gaps:
            raise TaskError(f"A program cannot run confined on this machine. {' '.join(gaps)}")
        self._scratch, self._program = self.sandbox.scratch, self.sandbox.scratch / "program"
        self.sandbox.environment["NUMBA_CACHE_DIR"] = str(self._scratch / "numba")

    def check_out(self, code: Mapping[str, str]) -> None:
        """Fill the scratch folder with the built program. Raises `Failure` if it does not build."""
        changed = self._project.program.spliced(code)
        name = digest(changed) if changed else "start"
        failure = self._start_failure
        if changed and name not in self._built:
            self._built[name] = self._build(name, changed)
            if len(self._built) > _KEPT:
                shutil.rmtree(self._folder / self._built.popitem(last=False)[0], ignore_errors=True)
        if changed:
            self._built.move_to_end(name)
            failure = self._built[name]
        if failure:
            raise failure.with_traceback(None)
        self._restore(name)

    def run(self, instance: Path | str, seed: int, cpu_seconds: float) -> Ended:
        """The program gets a copy of an instance's file, under the same name."""
        command, given, stdin = self._project.run, str(instance), None
        if isinstance(instance, Path):
            if any(INSTANCE in word for word in command):
                shutil.rmtree(self._scratch / "instance", ignore_errors=True)  # the one before
                given = str(self._put(instance, self._scratch / "instance" / instance.name))
            else:
                stdin = instance
            if instance in self._held_out and instance.is_relative_to(self._project.folder):
                self._put(instance, self._program / instance.relative_to(self._project.folder))
        words = [word.replace(SEED, str(seed)).replace(INSTANCE, given) for word in command]
        return self._execute(words, cpu_seconds, stdin)

    def clear(self) -> None:
        folders.empty(self._scratch)

    def relative(self, text: str) -> str:
        """With the program's paths as they are within its folder."""
        return text.replace(f"{self._program}/./", "").replace(f"{self._program}/", "")

    @cached_property
    def _start_failure(self) -> Failure | None:
        """Even a build that fails may have done work that others can go on from."""
        self.clear()
        for file in self._project.files:
            if (source := self._project.folder / file) not in self._held_out:
                shutil.copy2(source, target := _with_folder(self._program / file))
                target.chmod(target.stat().st_mode & 0o700 | 0o600)
        for file, data in self._project.added.items():
            (self._program / file).write_bytes(data)
        self._touch(self._project.program.files)  # the folder may hold an older build of them
        self._save("start")
        return self._finish("start")

    def _build(self, name: str, changed: Mapping[str, str]) -> Failure | None:
        self._restore("start")
        for file, text in changed.items():
            target = self._program / self._project.written_to.get(file, file)
            _with_folder(target).write_bytes(text.encode(errors="replace"))
        self._touch(changed)
        return self._finish(name)

    def _touch(self, changed: Mapping[str, str]) -> None:
        """A Makefile may not list its headers, and numba looks only at a function's own file."""
        now = time.time_ns()
        for file in self._sources.dependents(changed):
            with suppress(FileNotFoundError):
                os.utime(self._program / file, ns=(now, now))
            for cached in self._scratch.glob(f"numba/*/{Path(file).stem}.*"):
                cached.unlink()

    def _finish(self, name: str) -> Failure | None:
        try:
            if self._project.build:
                self._compile()
                self._save(name)
            elif name != "start":
                self._save(name)
            if self._uses_numba and self._project.program.protected:
                self._warm_up(name)
        except Failure as failure:
            return failure
        return None

    def _compile(self) -> None:
        ended = self._execute(self._project.build, BUILD_SECONDS)
        if ended.failure:
            raise Failure(ended.failure.cause, f"The build was stopped. {ended.failure.message}")
        if ended.code:
            text = self.relative(ended.stderr.strip() or ended.stdout.strip())
            lines = text.split("\n")
            first = next((at for at, line in enumerate(lines) if "error" in line.lower()), 0)
            shown = cut("\n".join(lines[max(first - 2, 0) :]), _ERROR_CHARS)
            raise Failure(
                "build", f"The build failed: {cut(lines[first], 300)}", f"{shown}\n", printed=True
            )
        if self.sandbox.jail:  # where it could not ask for that itself
            self.sandbox.jail.make_executable()

    @cached_property
    def _uses_numba(self) -> bool:
        return any("numba" in text for text in self._sources.texts.values())

    def _warm_up(self, name: str) -> None:
        """One run that is not scored. Of all that it writes, only numba's cache is kept."""
        self.run(self._first_instance, 0, _WARM_UP_SECONDS)
        with suppress(OSError, RecursionError):
            _copy(self._scratch / "numba", self._folder / name / "numba")

    def _execute(
        self, command: Sequence[str], cpu_seconds: float, stdin: Path | None = None
    ) -> Ended:
        try:
            return self.sandbox.run(command, self._program, cpu_seconds, stdin)
        except OSError as error:
            cure = " It must be executable, and TMPDIR must allow that."
            cause = f"{command[0]} cannot be started: {error.strerror}."
            raise Failure("crash", cause + cure * isinstance(error, PermissionError)) from None

    def _put(self, instance: Path, target: Path) -> Path:
        if instance.stat().st_size > SCRATCH_BYTES // 2:
            raise TaskError(f"The instance {instance.name} is over the limit of 256 MB.")
        try:
            target.unlink(missing_ok=True)
            return shutil.copyfile(instance, _with_folder(target))
        except (FileExistsError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
            raise Failure(
                "output", f"The code spoilt an instance's place: {error.strerror}."
            ) from None

    def _save(self, name: str) -> None:
        folders.empty(self._folder / name)
        try:
            folders.empty(self._scratch / "tmp")
            _copy(self._scratch, self._folder / name)
        except (OSError, RecursionError) as error:
            raise Failure("output", f"What the build wrote cannot be copied: {error}") from None

    def _restore(self, name: str) -> None:
        self.clear()
        _copy(self._folder / name, self._scratch)


def _with_folder(file: Path) -> Path:
    file.parent.mkdir(parents=True, exist_ok=True)
    return file


def _copy(source: Path, target: Path) -> None:
    """With the files' times, which builds and caches go by."""
    shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)
