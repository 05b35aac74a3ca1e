"""A worker's jobs: the trusted half of a task, which holds the oracle and the score."""

import math
import os
import re
import sys
from functools import cached_property
from pathlib import Path

from ..core.code.syntax import MAX_CODE_CHARS
from ..core.errors import TaskError, UsageError, changed_meanwhile
from ..core.task_info import Measurement, Solution, TaskRef
from ..sandbox.candidate import folders
from ..sandbox.candidate.failures import Failure
from ..sandbox.candidate.launcher import Launcher
from ..sandbox.candidate.process import CandidateProcess, Program
from ..sandbox.candidate.shipping import Shipper, Unshippable
from ..sandbox.confine.access import Unconfinable, access_to
from ..sandbox.seeding import seed_everything
from ..sandbox.workers.worker import Json
from ..tasks.task import InvalidSolution
from .changes.fingerprint import content
from .changes.inputs import Watch
from .description import describe
from .diagnostics import diagnose, last_printed
from .files import declared_paths, inventory
from .loading import load
from .messages import (
    TASK_JOB,
    Calibration,
    DescribeJob,
    DescribeReply,
    IdentifyJob,
    IdentifyReply,
    InventoryJob,
    InventoryReply,
    MeasureJob,
    MeasureReply,
)
from .programs.builds import Builds
from .programs.process import ProgramProcess
from .scoring import InstanceRun
from .validation import component_name
from .warm_up import WarmUp


class TaskWorker:
    def __init__(
        self,
        folder: Path,
        ref: Json,
        confined: bool,
        memory_mb: int,
        instance_seconds: float | None = None,
        declared: list[str] | None = None,
    ) -> None:
        self._folder = folder
        self._confined = confined
        self._memory_mb = memory_mb
        self._instance_seconds = instance_seconds
        self._loaded = loaded = load(TaskRef.model_validate(ref), folder, declared)
        self._task = task = loaded.task
        self._watch = Watch(loaded)
        self._private_folders = [Path.cwd(), loaded.folder]
        self._access = access_to(loaded.files.values(), self._private_folders)
        shipper = Shipper(self._access, secret=task)
        try:
            self._program = Program(shipper, task.solve, InvalidSolution, task.oracle is not None)
        except Unshippable as error:
            raise UsageError(f"`solve` cannot be sent to a candidate's process: {error}.") from None
        self._warm_up = WarmUp(loaded, self._program, memory_mb)
        (folder / "work").mkdir()
        folders.link(folder / "work", loaded.files)
        os.chdir(folder / "work")

    def __call__(self, message: Json) -> Json:
        match job := TASK_JOB.validate_python(message):
            case DescribeJob(first=True) if self._loaded.made_files:
                return {}
            case DescribeJob():
                reply = self._describe(job)
            case InventoryJob():
                reply = self._inventory()
            case IdentifyJob():
                reply = self._identify()
            case MeasureJob():
                reply = self._measure(job)
        return reply.model_dump()

    def _inventory(self) -> InventoryReply:
        paths, declared = inventory(self._loaded), declared_paths(self._loaded)
        return InventoryReply(paths=list(map(str, paths)), declared=list(map(str, declared)))

    def _identify(self) -> IdentifyReply:
        loaded = self._loaded
        read = [content(path, loaded.wording) for path in loaded.neighbours]
        return IdentifyReply(fingerprint=loaded.fingerprint, contents=sorted(read))

    def _describe(self, job: DescribeJob) -> DescribeReply:
        task_info, old = describe(self._loaded), job.stored
        if self._loaded.project and job.runs_here:
            _ = self._builds  # a missing compiler or a gap in confinement is found now
        now, changes = self._watch.survey(job.inputs)
        if old and old.fingerprint != task_info.fingerprint:
            changes = [", ".join(file.name for file in self._loaded.sources) or "its problems"]
        same = old and not changes and old.revision == task_info.revision
        calibration = old.calibration if old and same else self._calibrate()
        task_info = task_info.model_copy(update={"calibration": calibration})
        return DescribeReply(task_info=task_info, inputs=now, changes=changes)

    def _calibrate(self) -> dict[str, list[Calibration]]:
        if self._task.calibrate is None:
            return {}
        splits = self._loaded.splits
        results: dict[str, list[Calibration]] = {}
        for split, instances in splits.items():
            if split == "trial" and not len(self._task.trial):
                results[split] = results["train"][:1]
                continue
            results[split] = [InstanceRun(self._task, *named).calibrate() for named in instances]
        return results

    @cached_property
    def _launcher(self) -> Launcher:
        try:
            return Launcher(
                self._folder / "scratch",
                self._access,
                confined=self._confined,
                files=self._loaded.files,
                preload=self._warm_up.preload,
            )
        except Unconfinable as error:
            raise TaskError(f"Candidates cannot run confined. {error}") from None

    @cached_property
    def _builds(self) -> Builds:
        return Builds(
            self._loaded, self._folder, self._private_folders, self._confined, self._memory_mb
        )

    def _measure(self, job: MeasureJob) -> MeasureReply:
        if job.fingerprint != self._loaded.fingerprint:
            raise changed_meanwhile(self._loaded.name)
        instances = self._loaded.splits[job.split]
        numbers = range(len(instances)) if job.only is None else [range(len(instances))[job.only]]
        cases = {
            number: InstanceRun(
                self._task, *instances[number], job.calibration[number] if job.calibration else {}
            )
            for number in numbers
        }
        if problem := self._unfit(job.code):
            return MeasureReply(measurement=Measurement(cause="invalid", error=problem))
        seconds = job.time_limit * max(1, len(cases) / len(self._loaded.splits["train"]))
        process = self._process(job, seconds)
        with self._watch.measurement():
            result = self._run(process, cases, job)
        whole = result.error is None and job.split != "trial"
        return MeasureReply(measurement=result, inputs=self._watch.news(whole))

    def _process(self, job: MeasureJob, seconds: float) -> CandidateProcess | ProgramProcess:
        each = self._instance_seconds
        if self._loaded.project:
            return ProgramProcess(
                self._builds, job.code, seed=job.seed, cpu_seconds=seconds, instance_seconds=each
            )
        return CandidateProcess(
            self._launcher,
            self._warm_up.program(self._launcher, job.time_limit, self._watch),
            job.code,
            seed=job.seed,
            cpu_seconds=seconds,
            memory_mb=self._memory_mb,
            instance_seconds=each,
        )

    def _unfit(self, code: dict[str, str]) -> str | None:
        for name in map(component_name, self._task.components):
            if name not in code:
                return f"The algorithm has no component `{name}`."
            if len(code[name]) > MAX_CODE_CHARS:
                return f"{name}.py is longer than the limit of {MAX_CODE_CHARS:,} characters."
        return None

    def _run(
        self,
        process: CandidateProcess | ProgramProcess,
        cases: dict[int, InstanceRun],
        job: MeasureJob,
    ) -> Measurement:
        scores, sketches, diagnostics, solutions, name, count = [], [], [], [], "", len(cases)
        try:
            with process:
                for number in list(cases):
                    case = cases.pop(number)  # and with it, its history
                    name = case.name
                    seed_everything(f"task {job.seed} {number}")
                    case.play(process, job.seed)
                    scores.append((score := case.score()).value)
                    if job.sketch and self._task.sketch:
                        sketches.append(case.sketch())
                    if job.explain:
                        printed, private = process.printed, self._private(name)
                        diagnostics.append(diagnose(case.shown, score, printed, private, count))
                    loss = -score.value if self._task.maximize else score.value
                    if job.to_beat is not None and loss < job.to_beat.get(number, math.inf):
                        text = case.solution_text(score)
                        solutions.append(Solution(number=number, score=score.value, text=text))
        except Failure as failure:
            private = self._private(name)
            error = failure.text(private)
            # What was printed before a limit struck depends on the clock.
            steady = failure.cause in ("exception", "invalid")
            if steady and (printed := last_printed(process.printed, private)):
                error = f"It printed:\n{printed}\n\n{error}"
            if failure.cause == "time" and 1 < count > len(scores):
                error += f" It had solved {len(scores)} of the {count} instances."
            return Measurement(
                cause=failure.cause,
                error=error,
                cpu_seconds=process.cpu_seconds,
                solutions=tuple(solutions),
            )
        return Measurement(
            scores=tuple(scores),
            sketches=tuple(sketches),
            cpu_seconds=process.cpu_seconds,
            component_seconds=process.component_seconds,
            diagnostics=tuple(diagnostics),
            solutions=tuple(solutions),
        )

    def _private(self, instance: str) -> dict[str, str]:
        """What a model must not see, as patterns and their replacements."""
        places = [self._folder, self._loaded.folder, sys.prefix, sys.base_prefix]
        paths = sorted((str(place) for place in places if len(Path(place).parts) > 2), key=len)
        private = {re.escape(path): "..." for path in reversed(paths)}
        if len(instance) > 2 and not instance.isdigit():
            private[rf"(?i)(?<!\w){re.escape(instance)}(?!\w)"] = "<instance>"
        return private
