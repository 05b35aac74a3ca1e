"""Confinement on Linux for a tree of processes. It is a candidate's, with leave to run programs."""

import errno
import fcntl
import os
import socket
import stat
import struct
from contextlib import suppress
from pathlib import Path

from py_landlock import AccessFs

from ..confine.access import Access, Unconfinable
from ..confine.linux import LinuxJail
from ..confine.system_calls import (
    ALLOW,
    NOTIFY,
    Rule,
    as_program,
    compile_filter,
    equal,
    failing,
    install,
    libc,
    masked,
    number_of,
    usual_calls,
)

_ALLOWED = """
    execve execveat fork vfork wait4 waitid getpgid getsid getpriority getresuid getresgid
    setresuid setresgid creat link linkat flock fadvise64 eventfd2 epoll_create
    sendmsg recvmsg sendto recvfrom shutdown getsockname getpeername getsockopt
"""
"""`make` resets its ids. With no capabilities, it can take none but its own."""
_PRETENDED = "setsid setpgid utime utimes utimensat futimesat"
"""They seem to succeed. So no process leaves the group that is killed, and no file is re-dated."""
_MODES = "chmod fchmod fchmodat"
_NAMESPACES_AND_PARENT = 0x7E028000
_LOCKS = (5, 6, 7)
_NAMES = (15, 16)  # of prctl: a thread's
_SCOPED_SIGNALS = 6
"""From this version on, Landlock keeps signals within the tree."""

_SET_MODE_FILTER, _NEW_LISTENER = 1, 8
_RECEIVE, _SEND = 0xC0502100, 0xC0182101
_NOTIFICATION_BYTES = 80


class ProgramJail(LinuxJail):
    """Landlock has no rule for `chmod`, which linkers need. So the worker answers that call."""

    further_rights = AccessFs.EXECUTE

    def __init__(self, access: Access, scratch: Path) -> None:
        super().__init__(access, scratch)
        self._seccomp, self._asking = number_of("seccomp"), b""
        with suppress(OSError, Unconfinable):  # libseccomp before 2.5
            self._asking = self._compile(NOTIFY)

    def _compile(self, on_chmod: int = failing(0)) -> bytes:
        allowed = usual_calls() + _named(_ALLOWED)
        allowed += [("clone", masked(0, _NAMESPACES_AND_PARENT, 0))]
        allowed += [("fcntl", equal(1, command)) for command in _LOCKS]
        allowed += [("prctl", equal(0, option)) for option in _NAMES]
        # A pair of datagram sockets could send to any other.
        kinds = (socket.SOCK_STREAM, socket.SOCK_SEQPACKET)
        allowed += [
            ("socketpair", equal(0, socket.AF_UNIX), masked(1, 0xF, kind)) for kind in kinds
        ]
        allowed += _named("kill tgkill" if self._abi >= _SCOPED_SIGNALS else "")
        actions = {
            ALLOW: allowed,
            failing(errno.EPERM): _named("socket truncate symlink symlinkat"),
            failing(errno.EOPNOTSUPP): _named("fallocate"),
            failing(0): _named(_PRETENDED),
        }
        return compile_filter(actions | {on_chmod: actions.get(on_chmod, []) + _named(_MODES)})

    def enter_asking(self, worker: socket.socket) -> None:
        """Send the worker what it hears `chmod` on, unless the system has taken that itself."""
        self._restrict()
        program = as_program(self._asking)
        listener = libc.syscall(self._seccomp, _SET_MODE_FILTER, _NEW_LISTENER, program)
        if listener < 0:
            return install(self._filter)
        socket.send_fds(worker, [b"!"], [listener])
        os.close(listener)

    def answer(self, listener: int) -> None:
        """It never reads which file was meant, so a candidate cannot point it at one of ours."""
        with suppress(OSError):  # the caller has been killed
            notification = fcntl.ioctl(listener, _RECEIVE, bytes(_NOTIFICATION_BYTES))
            self.make_executable()
            fcntl.ioctl(listener, _SEND, notification[:8] + struct.pack("qiI", 0, 0, 0))

    def make_executable(self) -> None:
        """Every file of the scratch folder, in which nothing can be a symbolic link."""
        with suppress(RecursionError):  # the limit on files ends such a tree
            for folder, _, names in os.walk(self._scratch):
                for file in (Path(folder, name) for name in names):
                    with suppress(OSError):
                        if not file.stat().st_mode & stat.S_IXUSR:
                            file.chmod(0o700)


def _named(calls: str) -> list[Rule]:
    return [(name,) for name in calls.split()]
