"""Confinement on macOS: the child starts again under sandbox-exec."""

import json
import os
import sys
from pathlib import Path
from typing import NoReturn

from .access import Access, Unconfinable

_PROGRAM = "/usr/bin/sandbox-exec"


class MacJail:
    mechanism = "sandbox-exec"

    def __init__(self, access: Access, scratch: Path, program: str = _PROGRAM) -> None:
        if not os.access(program, os.X_OK):
            raise Unconfinable(f"{program} is missing. Use a Linux container or virtual machine.")
        self._command = [program, "-p", profile(access, scratch)]

    def execute(self, incoming: int, outgoing: int, preload: list[str]) -> NoReturn:
        os.set_inheritable(incoming, True)
        os.set_inheritable(outgoing, True)
        child = [
            "-P",
            "-m",
            "stable_aad.sandbox.candidate.child",
            str(incoming),
            str(outgoing),
            *preload,
        ]
        os.execv(self._command[0], [*self._command, sys.executable, *child])


def profile(access: Access, scratch: Path) -> str:
    """In this language the last rule that matches decides, so deeper paths come later."""
    own = Path(__file__).resolve().parents[1]
    python, base = Path(sys.executable), str(Path(sys.base_prefix).resolve())
    paths = [(path, "deny") for path in access.hidden]
    paths += [(path, "allow") for path in [*access.readable, str(own), base]]
    paths.sort(key=lambda rule: len(Path(rule[0]).parts))
    startup = ["/", own.parent, python, python.resolve(), Path(sys.prefix, "pyvenv.cfg").resolve()]
    return "\n".join(
        [
            "(version 1)",
            "(deny default)",
            "(allow file-read-metadata)",
            "(allow signal (target self))",
            "(allow process-info* (target self))",
            # Not kern.procargs2, which shows other processes' environments.
            '(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.")',
            '  (sysctl-name-prefix "kern.os") (sysctl-name "kern.version" "kern.hostname"',
            '  "kern.argmax" "kern.maxfilesperproc" "kern.usrstack64"))',
            # A framework build's `python` starts a second program inside the framework.
            f"(allow process-exec (literal {_quoted(python.resolve())}) (subpath {_quoted(base)}))",
            *(f"({verdict} file-read-data (subpath {_quoted(path)}))" for path, verdict in paths),
            *(f"(allow file-read-data (literal {_quoted(path)}))" for path in startup),
            "(allow file-map-executable)",
            '(allow file-read-data file-write-data (literal "/dev/null"))',
            "(allow file-read-data file-write-data file-write-create file-write-unlink",
            f"  (subpath {_quoted(scratch)}))",
        ]
    )


def _quoted(path: str | Path) -> str:
    return json.dumps(str(path), ensure_ascii=False)
