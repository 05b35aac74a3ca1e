"""Running a competitor in a worker, on a built-in task's own oracle and score."""

import os
import pkgutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import TaskError, UsageError, changed_meanwhile
from ..core.task_info import Measurement, TaskRef
from ..sandbox.seeding import candidate_rng, seed_everything
from ..sandbox.workers.worker import Json
from ..tasks.competitors import COMPETITORS
from ..tasks.task import InvalidSolution
from .changes.inputs import Watch
from .copying import fresh
from .loading import load, user_traceback
from .messages import CompetitorJob, MeasureReply


class CompetitorWorker:
    """It answers each `CompetitorJob` with a `MeasureReply`."""

    def __init__(self, folder: Path, ref: Json) -> None:
        self._loaded = load(TaskRef.model_validate(ref), folder)
        self._watch = Watch(self._loaded)
        os.chdir(folder)

    def __call__(self, message: Json) -> Json:
        job = CompetitorJob.model_validate(message)
        if job.fingerprint != self._loaded.fingerprint:
            raise changed_meanwhile("A file of problems")
        solve = pkgutil.resolve_name(
            f"stable_aad.tasks.competitors.{COMPETITORS[job.name].function}"
        )
        began = time.process_time()
        try:
            with self._watch.measurement():
                result = self._measure(solve, job)
        except InvalidSolution as error:
            result = Measurement(cause="invalid", error=str(error))
        except (ValueError, ArithmeticError, LookupError) as error:
            result = Measurement(cause="exception", error=f"{type(error).__name__}: {error}")
        inputs = self._watch.news(whole=result.error is None)
        result = result.model_copy(update={"cpu_seconds": time.process_time() - began})
        return MeasureReply(measurement=result, inputs=inputs).model_dump()

    def _measure(self, solve: Callable[..., Any], job: CompetitorJob) -> Measurement:
        task, (name, instance) = self._loaded.task, self._loaded.splits["holdout"][job.only]
        assert task.oracle and task.reveal and task.sketch
        answer, history, instance = task.oracle.function, [], fresh(instance)

        def oracle(query: np.ndarray) -> Any:
            try:
                history.append((query, answer(instance, query)))
            except (InvalidSolution, UsageError):
                raise
            except Exception as error:
                raise TaskError(f"The problem {name} failed.\n{user_traceback(error)}") from None
            return history[-1][1]

        seed_everything(f"task {job.seed} {job.only}")
        ids = solve(task.reveal(instance), candidate_rng(job.seed), oracle)
        score = task.score(instance, ids, history, **job.calibration)
        sketches = (task.sketch(instance, ids, history, **job.calibration),) if job.sketch else ()
        return Measurement(scores=(score,), sketches=sketches)
