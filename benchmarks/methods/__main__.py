"""Store finished searches, and print the tables of all that are stored."""

import argparse
from pathlib import Path

from . import plot, results, table


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.methods", description=__doc__)
    parser.add_argument("task", nargs="?", choices=results.TASKS)
    parser.add_argument("folders", nargs="*", type=Path, help="experiments, or the rival's --out")
    parser.add_argument("--results", type=Path, default=results.FOLDER, metavar="DIR")
    parser.add_argument("--suffix", default="", help="for the methods' names, to keep them apart")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="such as docs/methods.png")
    options = parser.parse_args()
    for folder in options.folders:
        for path in results.add(options.task, folder, options.results, options.suffix):
            print(f"Stored {path}", flush=True)
    tasks = {t: methods for t in results.TASKS if (methods := results.read(t, options.results))}
    for task, methods in tasks.items():
        print(f"\n{task}\n\n{table.ranking(methods)}")
    print(f"\n{table.leads(tasks)}")
    if options.plot:
        plot.draw(tasks).savefig(options.plot, dpi=110)


if __name__ == "__main__":
    main()
