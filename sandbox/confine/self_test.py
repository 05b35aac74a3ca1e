"""Whether candidates can be confined on this machine."""

from ...core.algorithm import Value
from ..workers.pool import LocalPool


class Confinement(Value):
    ok: bool
    mechanism: str
    gaps: list[str]
    """What is not stopped, and how to mend it."""


async def prove_confinement() -> Confinement:
    """Have a confined child try what it must not be able to do. This needs no task."""
    pool = LocalPool(f"{__package__}.probe:Probe", {"confined": True}, 1)
    try:
        return Confinement.model_validate(await pool.run({}))
    finally:
        await pool.close()
