"""`check`: the confinement, the models and a task, tested before a run spends anything."""

import asyncio
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from ...core.errors import StableError
from ...core.forecast import estimate
from ...core.program import UNPROTECTED
from ...core.settings import FROM_PYTHON, OFFLINE, STEPS, ModelSettings, Settings
from ...core.task_info import Split, TaskInfo, TaskRef
from ...evaluation.client import TaskClient, prove_confinement, task_ref
from ...models.providers.registry import CHOICES, is_relay, open_responder, wrap
from ...sandbox.workers.pool import usable_cores
from ...tasks.registry import BUILT_IN
from ..algorithms import resolve
from ..exports.command import export
from ..loop import BackgroundLoop
from ..resources import workers
from ..search.session import split_model_argument
from ..settings import new_settings
from .findings import Checked, Finding, Status, Tell
from .runner import SPLITS, CheckRunner
from .task import Examination, Timings

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

TOKENS_PER_SECOND = 50
"""An assumption about a model's replies. One small call cannot measure it."""


def check(
    task: str | Path | None = None,
    *,
    model: "str | BaseChatModel | None" = None,
    config: str | Path | None = None,
    listener: Callable[[Finding], None] | None = None,
    **settings: Any,
) -> Checked:
    """Test what a run with these settings needs. `listener` gets each finding as it is made."""
    name, chat_model = split_model_argument(model)
    chosen = new_settings(config, settings | {"model": name})
    ref = None if task is None else task_ref(task, chosen.task_options)
    findings: list[Finding] = []

    def tell(part: Any, status: Status, text: str) -> None:
        findings.append(Finding(part=part, status=status, text=text))
        if listener:
            listener(findings[-1])

    with BackgroundLoop() as background:
        confined = background.wait(_confinement(chosen, partial(tell, "confinement")))
        background.wait(_models(chosen, chat_model, partial(tell, "model")))
        examined = ref and background.wait(_task(ref, chosen, confined, partial(tell, "task")))
    forecast = _forecast(*examined, chosen) if examined else {}
    ok = all(finding.status != "failed" for finding in findings)
    return Checked(ok=ok, findings=findings, **forecast)


async def _confinement(settings: Settings, tell: Tell) -> bool:
    """Whether the task's code will be confined."""
    proof = await prove_confinement()
    if proof.ok:
        tell("ok", f"With {proof.mechanism}, a test process reached no file, network or process.")
    elif settings.unconfined or (settings.offline and not settings.start):
        tell("warning", " ".join(proof.gaps))
    else:
        tell("failed", f"{' '.join(proof.gaps)} Until then, a run with a model needs --unconfined.")
    if settings.unconfined:
        tell("warning", "With --unconfined, generated code has all of your own permissions.")
    return proof.ok and not settings.unconfined


async def _models(settings: Settings, chat_model: "BaseChatModel | None", tell: Tell) -> None:
    steps: dict[str, list[str]] = {}
    for step in STEPS:
        steps.setdefault(settings.for_step(step).model_dump_json(), []).append(step)
    for names in steps.values():
        own = settings.for_step(names[0])
        use = f"For {', '.join(names)}: " if len(steps) > 1 else ""
        if own.model is None:
            tell("failed" if use else "note", f"{use}No model is named. {CHOICES}")
        elif own.model == OFFLINE:
            tell("ok", f"{use}The offline designer uses rules, and needs no model.")
        else:
            try:
                tell("ok", use + await _call(own, chat_model))
            except StableError as error:
                tell("failed", f"{use}{error}")


async def _call(settings: ModelSettings, chat_model: "BaseChatModel | None") -> str:
    if chat_model is not None and settings.model == FROM_PYTHON:
        responder = wrap(chat_model, settings)
    else:
        responder = open_responder(settings, run_id="check")
    try:
        await responder.check()
    finally:
        await responder.close()
    if is_relay(settings):
        return f"The folder of {settings.model} can be written. No prompt was put in it."
    return f"{responder.name} answered one small call."


async def _task(
    ref: TaskRef, settings: Settings, confined: bool, tell: Tell
) -> tuple[TaskInfo, Timings] | None:
    # One worker, so that a time is never that of two measurements sharing a core.
    async with TaskClient(
        ref,
        workers=1,
        confined=confined,
        memory_mb=settings.memory_mb,
        instance_seconds=settings.instance_time_limit,
    ) as client:
        try:
            task_info = await client.describe()
        except StableError as error:
            tell("failed", str(error))
            return None
        tell("ok", _loaded(task_info))
        tell("note", _sent(task_info, settings))
        _boxes(task_info, tell)
        if task_info.program and confined:
            tell("ok", "A test program reached no file, network or process, and left none running.")
        if task_info.program and not task_info.program.protected:
            tell("warning", UNPROTECTED)
        if not task_info.program and task_info.starters and ref.source not in BUILT_IN:
            await asyncio.to_thread(_try_export, ref, next(iter(task_info.starters)), tell)
        given = {}
        for spec in settings.start:
            try:
                given[spec] = resolve(spec, task_info)
            except StableError as error:
                tell("failed", str(error))
        if given and not (confined or settings.unconfined):
            tell("note", "The algorithms of --start were not run, since they cannot be confined.")
            given = {}
        examination = Examination(CheckRunner(client, task_info, settings, tell), settings)
        return task_info, await examination.run(given, built_in=ref.source in BUILT_IN)


def _try_export(ref: TaskRef, starter: str, tell: Tell) -> None:
    """Now, and not after a search has been paid for."""
    with TemporaryDirectory() as folder:
        try:
            export(starter, Path(folder, "trial_package"), task=ref.source)
        except StableError as error:
            tell("warning", f"A search will work, but `stable export` will not. {error}")
        else:
            tell("ok", "A starting algorithm exports as a package.")


def _loaded(task_info: TaskInfo) -> str:
    return (
        f"{task_info.name} loads. Components: {', '.join(task_info.names)}. Starting algorithms:"
        f" {len(task_info.starters)}. Instances: {len(task_info.train)} training,"
        f" {len(task_info.holdout)} held-out."
        f" {'Higher' if task_info.maximize else 'Lower'} scores are better."
    )


def _sent(task_info: TaskInfo, settings: Settings) -> str:
    sizes = ((title, len(text.splitlines())) for title, text in task_info.context.items())
    texts = [f"{title} ({lines:,} line{'s' * (lines != 1)})" for title, lines in sizes]
    context = f"the text of {', '.join(texts)}" if texts else "none of the task's other code"
    hint = " your hint;" if settings.hint else ""
    return (
        f"A model will be sent: the description; the components' code, starting code included;"
        f"{hint} {context}, which the task's `context` chooses; and for training instances the"
        " sizes, scores, metrics, feedback, errors and what candidates print."
    )


def _boxes(task_info: TaskInfo, tell: Tell) -> None:
    """A user's problem on a built-in task may have its reference point from `fix_box`."""
    splits: dict[Split, tuple[str, ...]] = {"train": task_info.train, "holdout": task_info.holdout}
    for split, names in splits.items():
        for name, calibration in zip(names, task_info.calibration.get(split, ()), strict=False):
            box = calibration.get("box")
            if isinstance(box, dict) and box.get("basis") == "infeasible points":
                tell(
                    "warning",
                    f"No feasible point of the {SPLITS[split]} problem {name} was found when its"
                    " hypervolume's box was fixed, so the box comes from infeasible points. Its"
                    f" reference point is {_point(box['reference'])}. A design scores 0 there"
                    " until it finds a feasible point. Check that the constraints are met where"
                    " G <= 0, raise the problem's evaluations, or set its `reference_point` and"
                    " `ideal_point`.",
                )


def _point(values: Any) -> str:
    return f"[{', '.join(f'{value:.4g}' for value in values)}]"


def _forecast(task_info: TaskInfo, figures: Timings, settings: Settings) -> dict[str, Any]:
    guess = estimate(task_info, settings)
    forecast: dict[str, Any] = {"estimate": guess, "seed_noise": figures.noise}
    if guess.calls and not any(is_relay(settings.for_step(step)) for step in STEPS):
        at_once = min(settings.calls_at_once, settings.population)
        forecast["model_seconds"] = guess.output_tokens / TOKENS_PER_SECOND / at_once
    if figures.pass_seconds is not None:
        each = figures.pass_seconds * settings.repeats
        work = (guess.evaluations + guess.audit_evaluations) * each
        work += (guess.race_evaluations + guess.tuning_evaluations) * each
        work += guess.trials * figures.trial_seconds
        forecast["seconds_per_evaluation"] = each
        forecast["candidate_seconds"] = work / min(workers(settings), usable_cores())
    return forecast
