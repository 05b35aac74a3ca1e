"""Published algorithms that have loops of their own. They are trusted, and run in workers.

Each is `solve(instance, rng, oracle) -> ids`: a built-in task's `solve` without the components.
"""

from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from ...core.algorithm import digest
from ...core.code.syntax import code_digest


@dataclass(frozen=True)
class Competitor:
    function: str
    """As `module:name` in this package."""
    tasks: tuple[str, ...]
    library: str
    reconstruction: str | None = None
    """If part of it had to be inferred, a sentence that says which. Every report shows it."""

    @property
    def code_hash(self) -> str:
        """Changes with this package's code, and with the version of the library."""
        files = sorted(Path(__file__).parent.glob("*.py"))
        code = [code_digest(file.read_text("utf-8")) for file in files]
        return digest([self.function, version(self.library), code])


COMPETITORS = {
    "k-rvea": Competitor("krvea:solve", ("surrogate",), "scikit-learn"),
    "edn-armoea": Competitor("edn_armoea:solve", ("surrogate",), "scikit-learn"),
    "mcea-d": Competitor("mcea_d:solve", ("surrogate",), "scikit-learn"),
    "ssde": Competitor("ssde:solve", ("surrogate",), "moocore"),
    "disk": Competitor("disk:solve", ("surrogate",), "scipy"),
    "nsga2": Competitor("genetic:nsga2", ("constrained", "surrogate"), "pymoo"),
    "c-taea": Competitor("genetic:c_taea", ("constrained", "surrogate"), "pymoo"),
    "theta-dea-cpbi": Competitor("theta_dea_cpbi:solve", ("constrained",), "numpy"),
    "ship": Competitor(
        "ship:solve",
        ("constrained",),
        "numpy",
        reconstruction="Our ShiP is partly a reconstruction: its penalty follows second-hand"
        " accounts, and the NSGA-II around it is inferred. Its authors' program may do better.",
    ),
    "drlos-emcmo": Competitor("drlos_emcmo:solve", ("constrained",), "numpy"),
    "dvcea": Competitor("dvcea:solve", ("constrained",), "scikit-learn"),
}
