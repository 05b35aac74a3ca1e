import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from stable_aad import api
from stable_aad.api.settings import new_settings
from stable_aad.cli.main import app
from stable_aad.core.settings import Settings
from stable_aad.tasks import ProgramTask

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text()


def blocks(name, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", page(name), re.S | re.M)
    assert found
    return found


def commands(name, language="sh"):
    lines = "".join(blocks(name, language)).replace("\\\n", "").splitlines()
    return [shlex.split(line.removeprefix("$ ")) for line in lines]


@pytest.mark.long
def test_getting_started_runs_as_written(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    (script,) = blocks("getting-started", "python")
    Path("use.py").write_text(script)
    for program, *words in commands("getting-started"):
        if program == "python":
            subprocess.run([sys.executable, *words], check=True)
        else:
            assert program == "stable" and not app(words, standalone_mode=False), words
    printed = capfd.readouterr().out
    for shown in blocks("getting-started", "text"):
        assert shown in printed
    assert Path("runs/jobs/report.html").is_file() and Path("jobs_solver/rank.py").is_file()


def test_the_first_commands_that_need_a_key_have_real_flags():
    shown = commands("getting-started", "console")
    for words in (words for program, *words in shown if program == "stable"):
        assert not app([*words, "--help"], standalone_mode=False), words


@pytest.mark.long
def test_the_debugging_walk_through_runs_as_written(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for program, *words in commands("debugging"):
        assert program == "stable" and not app(words, standalone_mode=False), words
    printed = capsys.readouterr().out
    for shown in blocks("debugging", "text"):
        assert shown in printed
    assert printed.count("The replay matches") == 3
    assert {api.show(tmp_path / "runs" / name).status for name in "abcd"} == {"finished"}
    assert "mine" in {row.name for row in api.show(tmp_path / "runs" / "c").candidates}


@pytest.mark.long
def test_the_python_page_runs_as_written(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec("".join(blocks("python", "python")), {})
    assert capsys.readouterr().out.split()[-1] == api.show(tmp_path / "runs" / "c").champion.id


def test_the_source_files_that_the_pages_name_exist():
    text = "".join(path.read_text() for path in PAGES)
    paths = [Path(path) for path in re.findall(r"`((?:[a-z_]+/)+\w+\.py)`", text)]
    ours = [path for path in paths if (ROOT / path.parts[0]).is_dir()]
    assert len(ours) > 15 and [path for path in ours if not (ROOT / path).is_file()] == []


def test_the_method_page_draws_every_node():
    drawn = set(re.findall(r"\w+", re.sub(r'".*?"', "", "".join(blocks("method", "mermaid")))))
    nodes = {name.split(":")[-1] for name in api.build_graph().get_graph(xray=True).nodes}
    assert nodes - drawn == {"__start__", "__end__"}


def test_every_setting_is_documented():
    named = set(re.findall(r"`(\w+)`", page("settings") + page("models")))
    assert set(Settings.model_fields) <= named | {"base_url"}


@pytest.mark.parametrize("name", ["settings", "models"])
def test_the_settings_files_are_valid(tmp_path, name):
    for text in blocks(name, "toml"):
        (tmp_path / "settings.toml").write_text(text)
        assert new_settings(tmp_path / "settings.toml", {}).model == tomllib.loads(text)["model"]


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    text = re.sub(r"^```.*?^```", "", path.read_text(), flags=re.S | re.M)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = path.parent / file if file else path
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings}


@pytest.mark.long
def test_the_programs_page_runs_as_written(tmp_path):
    (tmp_path / "solver").mkdir()
    for code in blocks("programs", "python"):
        (tmp_path / code.split()[1]).write_text(code)
    script, path = "".join(blocks("programs", "sh")), f"{Path(sys.executable).parent}:/usr/bin:/bin"
    subprocess.run(["sh", "-ec", script], cwd=tmp_path, env={"PATH": path}, check=True)
    assert "noise = 3.0" not in (tmp_path / "solver/split.py").read_text()


def test_the_programs_page_has_every_field():
    assert set(ProgramTask.__dataclass_fields__) <= set(re.findall(r"`(\w+)`", page("programs")))
