"""`python -m benchmarks [NAME...]` prints each figure beside its target, as a Markdown table."""

import argparse
import platform
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from stable_aad.sandbox.workers.pool import usable_cores

from .figures import HEADING, measured

NAMES = ("evaluation", "waiting", "cores", "overhead", "similarity", "tokens", "scale", "startup")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(NAMES)}")
    parser.add_argument("--quick", action="store_true", help="small sizes, only to see it work")
    arguments = parser.parse_args()
    for name in set(arguments.names) - set(NAMES):
        parser.error(f"there is no benchmark {name!r}. Choose from {', '.join(NAMES)}.")
    print(f"{platform.platform()}, {usable_cores()} cores, Python {platform.python_version()}")
    if arguments.quick:
        print("Reduced sizes: the targets are not meant for these figures.")
    print(f"\n{HEADING}", flush=True)
    began = time.monotonic()
    for name in arguments.names or NAMES:
        # A process each, so that none inherits another's caches or its peak of memory.
        with (
            tempfile.TemporaryDirectory(prefix="stable-client-") as folder,
            ProcessPoolExecutor(1, get_context("spawn")) as pool,
        ):
            figures = pool.submit(measured, name, Path(folder), arguments.quick).result()
        print(*(figure.row(name) for figure in figures), sep="\n", flush=True)
    print(f"\nThis took {(time.monotonic() - began) / 60:.1f} minutes.")


if __name__ == "__main__":
    main()
