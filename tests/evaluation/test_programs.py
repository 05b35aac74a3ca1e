"""From a program's folder to its regions, its builds and its patch."""

import shutil
import subprocess

import pytest
from programs import (
    FLOW_SHOP,
    SCRIPT,
    apply_patch,
    needs,
    on_linux,
    variant,
    write_files,
    write_program,
)
from scripted import ScriptedModel, block, contents, search, stable, step_of
from task_files import Running, describe

from stable_aad import api
from stable_aad.core.errors import UsageError
from stable_aad.evaluation.programs import folder
from stable_aad.evaluation.programs.regions import find_regions

pytestmark = on_linux
START, END = "EVOLVE-BLOCK-START", "EVOLVE-BLOCK-END"
SOURCES = {
    "a.py": (
        "X = 1\n\nclass Search:\n    @staticmethod\n    def pick(x):\n        return 'a\\\nb'\n\ny = 2\n",
        "Search.pick",
        "@staticmethod\ndef pick(x):\n    return 'a\\\nb'\n",
    ),
    "b.cpp": (
        "#include <x>\nint pick(int);\nstruct S {\n public:\n  int other() { return pick(1); }\n};\n"
        'template <class T>\nint S::pick(T x) const {\n  if (x) { puts("}"); }  // }\n}\nint z;\n',
        "S::pick",
        'template <class T>\nint S::pick(T x) const {\n  if (x) { puts("}"); }  // }\n}\n',
    ),
    "c.rs": (
        "impl<'a> Search<'a> {\n    #[inline]\n    pub fn pick<T>(&'a self) -> [u8; 2] {\n        [1, 2]\n    }\n}\n",
        "Search.pick",
        "pub fn pick<T>(&'a self) -> [u8; 2] {\n    [1, 2]\n}\n",
    ),
    "D.java": (
        "class D {\n\tint a;\n\t@Override\n\tint pick(int x) throws E {\n\t\treturn pick(x);\n\t}\n}",
        "pick",
        "@Override\nint pick(int x) throws E {\n\treturn pick(x);\n}\n",
    ),
    "e f.jl": (f"a\n  # {START} pick\n\n  x = 1\n\n  # {END}\nb", "", "x = 1\n"),
}


@needs("patch")
@pytest.mark.parametrize("saved", ["plain", "CRLF and BOM"])
@pytest.mark.parametrize("file", SOURCES)
def test_a_region_is_found_and_its_patch_changes_only_the_line_that_changed(tmp_path, file, saved):
    def as_saved(text):
        return (text if saved == "plain" else "\ufeff" + text.replace("\n", "\r\n")).encode()

    text, name, start = SOURCES[file]
    write_files(tmp_path, {file: as_saved(text)})
    program = find_regions(tmp_path, [file], [f"{file}::{name}"] if name else [])
    assert program.start("pick") == start and program.patch({"pick": start}) == ""
    old = start.split("\n")[0]
    (tmp_path / "p").write_bytes(program.patch({"pick": start.replace(old, f"{old} ")}).encode())
    apply_patch("p", tmp_path)
    assert (tmp_path / file).read_bytes() == as_saved(text.replace(old, f"{old} "))


@needs("patch")
def test_a_whole_file_keeps_its_byte_order_mark(tmp_path):
    write_files(tmp_path, {"a.py": "\ufeffx = 1\r\ny = 2".encode()})
    (tmp_path / "p").write_bytes(
        find_regions(tmp_path, ["a.py"], ["a.py"]).patch({"a": "z = 3\n"}).encode()
    )
    apply_patch("p", tmp_path)
    assert (tmp_path / "a.py").read_bytes() == "\ufeffz = 3\r\n".encode()


@pytest.mark.parametrize(
    ("script", "fields", "words"),
    [
        (SCRIPT, {"build": "['no-such-c++', 'main.cpp']"}, "needs the program no-such-c"),
        (SCRIPT, {"components": "['main.py::ff']"}, "Did you mean 'f'"),
        (SCRIPT, {"components": "['mian.py::f']"}, "Did you mean 'main.py'"),
        (SCRIPT, {"components": "['main.py::f', 'main.py']"}, "share lines"),
        (SCRIPT, {"components": "[]"}, "No file in solver has a region"),
        (f"x\n# {START}\n", {"components": "[]"}, "main.py, line 2: this .* has no"),
        (f"# {END}\n", {"components": "[]"}, "line 1: .* with no"),
        (f"# {START}\n# {START}\n# {END}\n", {"components": "[]"}, "line 2: .* the one of line 1"),
        (SCRIPT, {"run": "'python main.py'"}, r"list of words: \['python', 'main.py'\]"),
        (SCRIPT, {"run": "['python', '{instanse}']"}, "Did you mean '{instance}'"),
        (SCRIPT, {"build": "['a', '&&', 'b']"}, "For &&, write"),
        (SCRIPT, {"train": "['onne.txt']"}, "Did you mean 'one.txt'"),
        (SCRIPT, {"folder": "'solvers'"}, "Did you mean 'solver'"),
        (SCRIPT, {"score": "lambda stdout: 1"}, r"score\(instance_path, stdout\)"),
    ],
)
def test_a_mistake_is_named_when_the_task_loads(tmp_path, script, fields, words):
    with pytest.raises(UsageError, match=words):
        describe(write_program(tmp_path, {"main.py": script}, **fields))


def test_a_folder_over_the_limit_is_refused_without_being_read(tmp_path):
    task = write_program(tmp_path)
    with (tmp_path / "solver/huge.bin").open("wb") as file:
        file.truncate(folder.MOST_BYTES + 1)
    with pytest.raises(UsageError, match=r"limit of 200 MB .* huge\.bin"):
        describe(task)


def test_the_model_reads_the_code_around_a_region_and_what_that_imports(tmp_path):
    files = {
        "main.py": f"import used\n{SCRIPT}",
        "used.py": "A = 1\nKEY = 'x'\n",
        "deploy/used.py": "B = 2\n",
        "other.py": "C = 3\n",
    }
    context = describe(write_program(tmp_path, files)).context
    assert context == {
        "used.py": "A = 1\n",
        "main.py": "import used\n" + SCRIPT.replace("def f(x):\n    return x + 1", "<<< f >>>"),
    }


@needs("make", "cc")
def test_fixed_files_are_compiled_once_and_a_header_that_make_does_not_list_counts(tmp_path):
    files = {
        "Makefile": "main: main.o fixed.o\nfixed.o: fixed.c\n\tcc -c fixed.c && echo >> builds\n",
        "rule.h": f"// {START} rule\n#define RULE 1\n// {END}\n",
        "fixed.c": "int fixed() { return 0; }\n",
        "main.c": '#include <stdio.h>\n#include "rule.h"\nint main() { FILE *f = fopen("builds", "r");\n'
        'fseek(f, 0, SEEK_END); int x; scanf("%d", &x); printf("%ld", 100 * x + 10 * ftell(f) + RULE); }\n',
    }
    task = write_program(tmp_path, files, components="[]", build="['make']", run="['./main']")
    with Running(task) as running:
        scores = [
            running.measure(variant(running, rule=f"#define RULE {n}\n")).scores for n in (2, 1, 3)
        ]
        failed = running.measure(variant(running, rule="#define RULE nothing\n"))
    assert scores == [(112,), (111,), (113,)]
    assert failed.cause == "build" and "rule.h:2:" in failed.error and "undeclared" in failed.error


OTHERS = {
    "rustc": (
        {"m.rs": 'fn f() -> f64 {\n    0.5\n}\nfn main() { println!("{}", f()); }\n'},
        {"components": "['m.rs::f']", "build": "['rustc', 'm.rs']", "run": "['./m']"},
    ),
    "javac": (
        {
            "M.java": "class M {\n static double f() {\n  return 0.5;\n }\n public static void main(String[] a) { System.out.println(f()); }\n}\n"
        },
        {"components": "['M.java::f']", "build": "['javac', 'M.java']", "run": "['java', 'M']"},
    ),
}


@pytest.mark.long
@pytest.mark.parametrize("tool", [pytest.param(tool, marks=needs(tool)) for tool in OTHERS])
def test_the_offline_designer_tunes_a_program_in_another_language(tmp_path, tool):
    files, fields = OTHERS[tool]
    settings = {"population": 3, "evaluations": 5, "repeats": 1, "audit": "off", "workers": 1}
    summary = api.run(
        write_program(tmp_path, files, **fields), tmp_path / "run", model="offline", **settings
    )
    fitness = [row.fitness for row in summary.candidates if row.source == "measured"]
    assert fitness[0] == 0.5 and len(set(fitness)) == 5


@pytest.mark.long
def test_check_finds_a_region_that_the_program_never_uses(tmp_path):
    task = write_program(
        tmp_path,
        {"main.py": SCRIPT, "spare.py": "def g():\n    pass\n"},
        components="['main.py::f', 'spare.py::g']",
    )
    (failure,) = (f.text for f in api.check(task).findings if f.status == "failed")
    assert "nonsense in `g`" in failure


@pytest.mark.long
def test_a_new_file_is_no_change_but_an_edit_is_and_the_patch_stays_that_of_the_run(tmp_path):
    run, model = (
        tmp_path / "run",
        ScriptedModel(answer=lambda _: block("f", "def f(x):\n    return 0")),
    )
    task = write_program(tmp_path, {"main.py": SCRIPT, "data.csv": "1"})
    api.run(task, run, model=model, method="greedy", evaluations=1, repeats=1, audit="off")
    with pytest.raises(UsageError, match="nothing to patch"):
        api.export(run, tmp_path / "none.patch")
    write_files(tmp_path / "solver", {"result.csv": "7"})
    assert not api.resume(run, model=model, evaluations=2).remeasured
    write_files(tmp_path / "solver", {"data.csv": "2"})
    with pytest.raises(api.StableError, match=r"data\.csv"):
        api.resume(run, model=model, evaluations=3)
    assert api.evaluate(task, run / "champion-A2", repeats=1).fitness == 0
    shutil.rmtree(tmp_path / "solver")
    assert (
        "-    return x + 1\n+    return 0\n"
        in api.export(run, tmp_path / "p.patch").file.read_text()
    )
    assert "+    return 0" in (run / "report.html").read_text()


ACCEPT = "bool accept(int candidate, int current, Shop& shop, Random& random) {\n    return %s;\n}"


@pytest.mark.long
@needs("make", "c++", "patch")
def test_the_flow_shop_goes_from_a_compile_error_to_a_patch_with_the_champions_score(tmp_path):
    from model_server import ModelServer

    home = shutil.copytree(FLOW_SHOP, tmp_path / "home")
    main = home / "solver/main.cpp"  # with a start that is easy to beat
    main.write_text(main.read_text().replace("temperature = 0.04", "temperature = 40.0"))
    before = contents(home)

    def answer(prompt):
        if step_of(prompt) == "repair":
            assert "curent" in prompt and "was not declared" in prompt
        return f"## accept\n```cpp\n{ACCEPT % ('candidate <= ' + ('current' if step_of(prompt) == 'repair' else 'curent'))}\n```"

    with ModelServer(answer) as server:
        model = {"model": "scripted", "base_url": server.url, "method": "stable-plus"}
        summary = api.run(
            home / "task.py", tmp_path / "run", evaluations=2, repeats=1, audit="off", **model
        )
    assert api.show(summary.folder, summary.champion.id).candidate.repairs == 1
    assert contents(home) == before and not [p for p in server.prompts if "ta05" in p]
    assert stable("export", summary.folder, "--out", tmp_path / "best.patch").returncode == 0
    apply_patch(tmp_path / "best.patch", home / "solver")
    subprocess.run(["make"], cwd=home / "solver", check=True, capture_output=True)
    import runpy

    task, scores = runpy.run_path(str(home / "task.py")), []
    for path in sorted(home.glob("instances/made*")):
        done = subprocess.run([home / "solver/main", path, "0"], capture_output=True, text=True)
        scores.append(task["score"](path, done.stdout))
    assert sum(scores) / 4 == pytest.approx(summary.champion.fitness)
    assert task["generate"](873654221, 20, 5).startswith("20 5\n54 83 15 71 77 ")


@pytest.mark.long
@pytest.mark.parametrize("method", ["stable", "stable-plus", "eoh", "partevo", "greedy", "sample"])
def test_every_method_designs_a_programs_functions_and_methods(tmp_path, method):
    import scripted_baselines

    script = "import sys\n\ndef shape(v):\n    return v\n\nclass Last:\n    def shift(v):\n        return v\n\nprint((Last.shift(shape(1)) - 6) ** 2)\n"
    task = write_program(
        tmp_path, {"main.py": script}, components="['main.py::shape', 'main.py::Last.shift']"
    )
    summary = search(
        tmp_path / "run", scripted_baselines.reply, task, method=method, evaluations=10, audit="off"
    )
    assert summary.champion.fitness < 25 and api.replay(summary.folder).matches
    assert ("lower" in {row.level for row in summary.candidates}) == method.startswith("stable")


def test_a_held_out_instance_in_the_folder_is_there_only_for_its_own_run(tmp_path):
    files = {"main.py": "import os\nprint(len(os.listdir('data')))\n", "data/a": "", "data/b": ""}
    fields = {
        "components": "['main.py']",
        "train": "['solver/data/a']",
        "holdout": "['solver/data/b']",
    }
    with Running(write_program(tmp_path, files, **fields)) as running:
        counts = [running.measure(variant(running), split).scores for split in ("holdout", "train")]
    assert counts == [(2,), (1,)]
