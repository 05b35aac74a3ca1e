"""Confinement with libraries laid out as Spack, Nix and WSL lay them out."""

import os
import sys
import sysconfig
from pathlib import Path

import pytest
from compiling import needs_compiler, shared_library
from task_files import Running, processes_with, write_task

from stable_aad.sandbox.confine.linked import linked_libraries

MODULE = """
#include <Python.h>
double outer(void);
static PyModuleDef fast = {PyModuleDef_HEAD_INIT, "_fast"};
PyMODINIT_FUNC PyInit__fast(void) {
    PyObject *module = PyModule_Create(&fast);
    PyModule_AddObject(module, "VALUE", PyFloat_FromDouble(outer()));
    return module;
}
"""


@needs_compiler
@pytest.mark.parametrize("tags", ["--enable-new-dtags", "--disable-new-dtags"])
def test_a_package_in_a_store_loads_with_its_libraries_and_nothing_else(
    tmp_path, monkeypatch, tags
):
    store, view = tmp_path / "store", tmp_path / "view/site-packages"
    package = store / "fast/site-packages/fast"

    def linking(name, rpath):
        return f"-L{store / name}", f"-l{name}", f"-Wl,{tags},-rpath,{rpath}"

    shared_library(store / "inner/libinner.so.1", "double inner(void) { return 7; }")
    (store / "inner/libinner.so").symlink_to("libinner.so.1")
    outer = "double inner(void); double outer(void) { return inner(); }"
    shared_library(store / "outer/libouter.so", outer, *linking("inner", "$ORIGIN/../inner"))
    include = f"-I{sysconfig.get_path('include')}"
    shared_library(package / "_fast.so", MODULE, include, *linking("outer", store / "outer"))
    (package / "__init__.py").write_text("from ._fast import VALUE")
    (licence := store / "outer/licence.key").write_text("made up")
    view.mkdir(parents=True)
    (view / "fast").symlink_to(package)
    monkeypatch.setenv("PYTHONPATH", str(view), prepend=os.pathsep)
    with Running(write_task(tmp_path / "task", train="[1.0]")) as running:
        loaded = running.run("import fast\nreturn fast.VALUE")
        assert loaded.scores == (7,), loaded.error
        assert "PermissionError" in running.run(f"return len(open('{licence}').read())").error


@pytest.mark.parametrize("content", [b"", b"INPUT(libc.so.6)", b"\x7fELF\x02" + b"\xff" * 200])
def test_a_file_that_is_no_library_is_passed_over(tmp_path, content):
    before = linked_libraries([str(tmp_path)])
    (tmp_path / "odd.so").write_bytes(content)
    assert linked_libraries([str(tmp_path)]) == before


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
def test_granted_paths_are_held_open_but_not_by_the_candidate(tmp_path, monkeypatch):
    """On 9p, Landlock's rule for a path lasts only while the path is open."""
    (tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))
    (data := tmp_path / "data.txt").write_text("7")
    count = """
        import os
        def is_open(fd):
            try:
                return bool(os.fstat(fd))
            except OSError:
                return False
        return sum(map(is_open, range(16, 2000)))
    """
    with Running(write_task(tmp_path, train="[1.0]", files="['data.txt']")) as running:
        assert running.run(count).scores == (0,)
        ours = processes_with(tmp_path / "temporary")
        held = [fd.resolve() for pid in ours for fd in Path(f"/proc/{pid}/fd").iterdir()]
    assert data.resolve() in held
