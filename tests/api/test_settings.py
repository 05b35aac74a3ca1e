import pytest
from scripted import TOY, contents

from stable_aad import api
from stable_aad.api.settings import changed_settings, new_settings


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_arguments_beat_the_environment_which_beats_the_file(tmp_path, monkeypatch):
    (tmp_path / "s.toml").write_text("population = 5\nseed = 5\nrepeats = 5\nworkers = 5")
    (tmp_path / ".env").write_text("STABLE_SEED=6\nSTABLE_WORKERS=6\nSTABLE_API_KEY=secret")
    monkeypatch.setenv("STABLE_WORKERS", "7")
    monkeypatch.setenv("STABLE_REPEATS", "7")
    monkeypatch.setenv("STABLE_DIFFUSION_HOME", "elsewhere")
    settings = new_settings("s.toml", {"repeats": 8, "population": None})
    assert (settings.population, settings.seed, settings.workers, settings.repeats) == (5, 6, 7, 8)
    assert "secret" not in settings.model_dump_json()


def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path):
    text = '\ufeffModel = "Offline"\r\nAudit = "QUICK"\r\ntime-limit = 5\r\n'
    text += "[Steps.Mutate]\r\nMax-Tokens = 9\r\n"
    (tmp_path / "s.toml").write_bytes(text.encode())
    clean = {
        "model": "offline",
        "audit": "quick",
        "time_limit": 5,
        "steps": {"mutate": {"max_tokens": 9}},
    }
    assert new_settings("s.toml", {}) == new_settings(None, clean)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("populaton = 5", "Did you mean 'population'"),
        ("[steps.mutation]\nmodel = 'x'", "Did you mean 'mutate'"),
        ("[steps.mutate]\ntemprature = 1", "Did you mean 'temperature'"),
        ("audit = 'quik'", "Did you mean 'quick'"),
        ("population = 1", "population cannot be 1"),
        ("population = ", "s.toml is not valid"),
        ("model = 'openai:x'\ncost_limit = 5", "needs --input-price"),
    ],
)
def test_a_mistake_in_the_file_is_named(tmp_path, text, message):
    (tmp_path / "s.toml").write_text(text)
    with pytest.raises(api.UsageError, match=message):
        new_settings("s.toml", {})


def test_a_misspelled_variable_is_named(monkeypatch):
    monkeypatch.setenv("STABLE_EVALUATION", "5")
    with pytest.raises(api.UsageError, match="Did you mean 'STABLE_EVALUATIONS'"):
        new_settings(None, {})


def test_a_new_provider_takes_nothing_of_the_old_one():
    old = new_settings(None, {"model": "a", "base_url": "http://x/v1", "input_price": 1, "seed": 3})
    same_server = changed_settings(old, None, {"model": "b"})
    assert (same_server.base_url, same_server.input_price) == ("http://x/v1", None)
    other = changed_settings(old, None, {"model": "deepseek:b"})
    assert (other.base_url, other.seed) == (None, 3)


def test_a_stored_run_ignores_the_environment(monkeypatch):
    stored = new_settings(None, {"model": "offline"})
    monkeypatch.setenv("STABLE_MODEL", "openai:costly")
    assert changed_settings(stored, None, {}) == stored


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        (TOY, {}, "No model is named.*offline"),
        ("constraind", {"model": "offline"}, "Did you mean 'constrained'"),
        ("missing.py", {"model": "offline"}, "missing.py"),
        (TOY, {"model": "offline", "config": "missing.toml"}, "missing.toml"),
        (TOY, {"model": "offline", "evalutions": 3}, "Did you mean 'evaluations'"),
        (TOY, {"model": "offline", "from_scratch": True}, "only varies existing code"),
    ],
)
def test_a_wrong_run_makes_nothing(tmp_path, task, options, message):
    with pytest.raises(api.UsageError, match=message):
        api.run(task, **options)
    assert not list(tmp_path.iterdir())


def test_out_never_overwrites(finished, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    before = contents(finished.folder) | contents(tmp_path)
    for out, message in [(finished.folder, "already holds a run"), (tmp_path, "not empty")]:
        with pytest.raises(api.UsageError, match=message):
            api.run(TOY, out, model="offline")
    assert contents(finished.folder) | contents(tmp_path) == before


@pytest.mark.parametrize(
    ("given", "calls"),
    [
        ({"model": "deepseek:m"}, 16),
        ({"model": "deepseek:m", "steps": {"infer": {"model": "Ollama:m"}}}, 2),
        ({"model": "ollama:m", "concurrency": 5}, 5),
    ],
)
def test_ollama_is_not_sent_a_whole_phase_at_once(given, calls):
    assert new_settings(None, given).calls_at_once == calls


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_an_env_file_in_another_encoding_is_named(tmp_path, encoding):
    text = "STABLE_MODEL=offline\r\n# clé\r\n"
    (tmp_path / ".env").write_bytes(text.encode(encoding))
    with pytest.raises(api.UsageError, match=r"\.env as UTF-8.*Save it as UTF-8"):
        new_settings(None, {})
    (tmp_path / ".env").write_bytes(text.encode("utf-8-sig"))
    assert new_settings(None, {}).model == "offline"


@pytest.mark.parametrize(
    ("name", "word"),
    [
        ("token_limit", "none"),
        ("token_limit", 0),
        ("cost_limit", "Off"),
        ("minute_limit", "0"),
        ("time_limit", "None"),
        ("temperature", "none"),
    ],
)
def test_an_optional_setting_can_be_unset_wherever_it_came_from(tmp_path, monkeypatch, name, word):
    monkeypatch.setenv(f"STABLE_{name.upper()}", "5")
    (tmp_path / "s.toml").write_text(f"{name} = {word!r}")
    stored, clean = new_settings(None, {"model": "offline"}), {"model": "offline", name: word}
    assert getattr(stored, name) == 5 and getattr(new_settings(None, clean), name) is None
    assert getattr(changed_settings(stored, None, {name: word}), name) is None
    assert getattr(changed_settings(stored, "s.toml", {}), name) is None


def test_a_later_command_keeps_every_limit_but_the_minutes():
    limits = {"token_limit": 5, "cost_limit": 5, "time_limit": 5, "temperature": 0}
    stored = new_settings(None, {"model": "offline", "minute_limit": 5, **limits})
    later = changed_settings(stored.without_command(), None, dict.fromkeys(limits))
    assert later.minute_limit is None and later.model_dump(include=set(limits)) == limits
