"""The jobs that a client gives its workers, and their replies. Each travels as its `model_dump`."""

from typing import Annotated, Literal

from pydantic import Field, JsonValue, TypeAdapter

from ..core.algorithm import Value
from ..core.task_info import Inputs, Measurement, Split, TaskInfo

Calibration = dict[str, JsonValue]
"""What `Task.calibrate` gave for one instance."""


class DescribeJob(Value):
    kind: Literal["describe"] = "describe"
    stored: TaskInfo | None
    inputs: Inputs | None
    runs_here: bool
    """False if candidates will run on a cluster."""
    first: bool
    """If loading the task then made a file, the reply is empty, and a new worker must be asked."""


class DescribeReply(Value):
    task_info: TaskInfo
    inputs: Inputs
    changes: list[str]


class InventoryJob(Value):
    kind: Literal["inventory"] = "inventory"


class InventoryReply(Value):
    paths: list[str]
    declared: list[str]


class IdentifyJob(Value):
    kind: Literal["identify"] = "identify"


class IdentifyReply(Value):
    """Equal on two machines if the task and what it reads from its folder arrived whole."""

    fingerprint: str
    contents: list[str]


class MeasureJob(Value):
    kind: Literal["measure"] = "measure"
    fingerprint: str
    calibration: list[Calibration] | None
    code: dict[str, str]
    split: Split
    seed: int
    time_limit: float
    only: int | None
    sketch: bool
    explain: bool
    """Whether to give diagnostics."""
    to_beat: dict[int, float] | None
    """By instance, the loss of the best solution so far. None asks for no solutions."""


class CompetitorJob(Value):
    """To measure the competitor of this name on one of the held-out problems."""

    fingerprint: str
    calibration: Calibration
    name: str
    seed: int
    only: int
    sketch: bool


class MeasureReply(Value):
    measurement: Measurement
    inputs: dict[str, str | None] = {}
    """What is new for `Inputs.digests`."""


TaskJob = DescribeJob | InventoryJob | IdentifyJob | MeasureJob
TASK_JOB: TypeAdapter[TaskJob] = TypeAdapter(Annotated[TaskJob, Field(discriminator="kind")])
