"""Which of a task's neighbours go to a cluster, and how they arrive."""

import asyncio
from pathlib import Path

import pytest
from task_files import write_task

from stable_aad.core.errors import UsageError
from stable_aad.evaluation.messages import InventoryJob
from stable_aad.sandbox.cluster import bundle
from stable_aad.sandbox.workers.pool import LocalPool


def test_the_neighbours_that_code_names_are_sent_and_no_others(tmp_path):
    sent = ["sim.py", "physics/core.py", "mesh.dat", "cases/case1.txt", "solver"]
    kept = [".env", "notes.txt", "other.py", "cases/.key", "old/a/run.sqlite", "env/pyvenv.cfg"]
    for name in [*sent, *kept, "../above.txt"]:
        (tmp_path / "task" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "task" / name).touch()
    (tmp_path / "task" / "sim.py").write_text("import physics.core\nopen('mesh.dat')")
    path = write_task(
        tmp_path / "task",
        """
        def paths(n):
            refused = ".env", "old", "env", ".", "..", "/", "../above.txt", "\\0"
            return "sim.py", f"cases/case{n}.txt", "./solver --fast", refused
        """
        + f"\n        LONG = '{'x' * 5000}'",
    )
    setup = {"ref": {"source": str(path)}, "confined": True, "memory_mb": 64}
    pool = LocalPool("stable_aad.evaluation.worker:TaskWorker", setup, 1)
    try:
        found = map(Path, asyncio.run(pool.run(InventoryJob().model_dump()))["paths"])
    finally:
        asyncio.run(pool.close())
    assert {file for file in found if file.is_file()} == {path, *(path.parent / n for n in sent)}


def test_links_arrive_as_links_to_the_copies(tmp_path):
    home, root = tmp_path / "home", tmp_path / "root"
    (home / "store").mkdir(parents=True)
    (home / "secret").write_text("one")
    (home / "store" / "leak").symlink_to(home / "secret")
    (home / "data").symlink_to("store")
    bundle.unpack(bundle.pack([home / "data", home / "data" / "leak"]), root)
    there = Path(f"{root}{home}")
    assert (there / "data").resolve() == there / "store"
    assert (there / "data" / "leak").resolve() == there / "secret"
    assert (there / "data" / "leak").read_text() == "one"


def test_too_much_data_is_refused_with_the_largest_file(tmp_path):
    (tmp_path / "small").write_text("x")
    with (tmp_path / "large").open("wb") as sparse:
        sparse.truncate(bundle.MOST_BYTES)
    with pytest.raises(UsageError, match=r"at most 1,000 MB.*/large\."):
        bundle.pack(tmp_path.iterdir())
