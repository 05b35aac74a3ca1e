import os
import signal
from dataclasses import dataclass
from pathlib import Path

import pytest

# A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True, scope="session")
def _no_settings_from_the_machine(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("cwd"))
        for name in list(os.environ):
            if name.startswith(("STABLE_", "LANGSMITH_", "LANGCHAIN_")) or name.endswith(
                "_API_KEY"
            ):
                patch.delenv(name)
        yield


@dataclass(frozen=True)
class Finished:
    folder: Path
    summary: object
    prompts: list


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A small search through ChatOpenAI and a real HTTP server. To change it, take a copy."""
    from model_server import ModelServer
    from scripted import SMALL, TOY, reply

    from stable_aad import api

    folder = tmp_path_factory.mktemp("finished") / "run"
    with ModelServer(reply) as server:
        summary = api.run(TOY, folder, model="scripted", base_url=server.url, **SMALL)
    return Finished(folder, summary, server.prompts)
