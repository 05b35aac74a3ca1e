"""Confinement on Linux: Landlock for files, seccomp for everything else, and no capabilities."""

import ctypes
import errno
import fcntl
import os
import resource
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from py_landlock import AccessFs, LandlockError, landlock_sys
from py_landlock.abi import get_supported_fs, get_supported_net, get_supported_scope
from py_landlock.prctl import set_no_new_privs

from .access import OWN_ENTRIES, Access, Unconfinable, module_folders
from .linked import linked_libraries
from .system_calls import (
    ALLOW,
    CLONE_THREAD,
    Rule,
    check,
    compile_filter,
    failing,
    install,
    libc,
    masked,
    usual_calls,
)

_SCRATCH = (
    AccessFs.READ_FILE
    | AccessFs.READ_DIR
    | AccessFs.WRITE_FILE
    | AccessFs.TRUNCATE
    | AccessFs.MAKE_REG
    | AccessFs.MAKE_DIR
    | AccessFs.REMOVE_FILE
    | AccessFs.REMOVE_DIR
    | AccessFs.REFER
)

_FORBIDDEN = "socket socketpair fork vfork execve execveat chmod fchmod fchmodat truncate"
_CHILDREN_PER_RULESET = 50
_FIRST_HELD = 128
"""The numbers below stay free for a child, whose limit on open files is a limit on numbers."""
_CAPABILITY_VERSION_3 = 0x20080522


class LinuxJail:
    """Prepared once by the fork server, and entered by each child."""

    further_rights = AccessFs(0)
    """For all that it may read."""

    def __init__(self, access: Access, scratch: Path) -> None:
        try:
            abi = landlock_sys.get_abi_version()
        except (LandlockError, OSError) as error:
            raise Unconfinable(
                f"Landlock is not available ({error}). It needs Linux 5.13 or later with "
                "`landlock` in the `lsm=` boot option, and a container must allow its calls."
            ) from error
        self.mechanism = f"Landlock (ABI {abi}) and seccomp"
        self._abi, self._scratch = abi, scratch
        self._filter = self._compile()
        linked = linked_libraries(module_folders(access))
        self._access = replace(access, readable=[*access.readable, *linked])
        self._held: list[int] = []
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        self._make_ruleset()
        self._children = 0

    def _compile(self) -> bytes:
        forbidden: list[Rule] = [(name,) for name in _FORBIDDEN.split()]
        forbidden += [("clone", masked(0, CLONE_THREAD, 0))]
        return compile_filter({ALLOW: usual_calls(), failing(errno.EPERM): forbidden})

    def prepare(self) -> None:
        """Before each fork. Children add to the rules that they share, so these are renewed."""
        self._children += 1
        if self._children % _CHILDREN_PER_RULESET == 0:
            os.close(self._ruleset)
            self._make_ruleset()

    def _make_ruleset(self) -> None:
        attributes = landlock_sys.RulesetAttr()
        attributes.handled_access_fs = supported = get_supported_fs(self._abi)
        attributes.handled_access_net = get_supported_net(self._abi)
        attributes.scoped = get_supported_scope(self._abi)
        self._ruleset = landlock_sys.create_ruleset(attributes)
        self._let_go()
        for path, rights in _rules(self._access, self._scratch):
            with suppress(FileNotFoundError):
                fd = os.open(path, os.O_PATH)
                _add_rule(self._ruleset, fd, (rights | self.further_rights) & supported)
                # 9p, which serves WSL's /mnt/c, forgets the rule of a path that nobody holds open.
                with suppress(OSError):  # too many open files
                    self._held.append(fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, _FIRST_HELD))
                os.close(fd)

    def _let_go(self) -> None:
        while self._held:
            os.close(self._held.pop())

    def enter(self) -> None:
        """For good. The process must have one thread."""
        self._restrict()
        install(self._filter)

    def _restrict(self) -> None:
        self._let_go()  # the fork server still holds them
        set_no_new_privs()
        header = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0)
        check(libc.capset(header, (ctypes.c_uint32 * 6)()), "capset")
        for name in OWN_ENTRIES:  # each stays open, or /proc may forget the rule
            with suppress(FileNotFoundError):
                _add_rule(
                    self._ruleset, os.open(f"/proc/self/{name}", os.O_PATH), AccessFs.READ_FILE
                )
        landlock_sys.restrict_self(self._ruleset, None)
        os.close(self._ruleset)


def _add_rule(ruleset: landlock_sys.RulesetFd, fd: int, rights: AccessFs) -> None:
    landlock_sys.add_rule(
        ruleset, landlock_sys.PathBeneathAttr(allowed_access=rights, parent_fd=fd)
    )


def _rules(access: Access, scratch: Path) -> Iterator[tuple[Path, AccessFs]]:
    yield scratch, _SCRATCH
    yield Path(os.devnull), AccessFs.READ_FILE | AccessFs.WRITE_FILE
    hidden = set(map(Path, access.hidden))
    holders = {parent for path in hidden for parent in path.parents}

    def around_hidden(path: Path) -> Iterator[Path]:
        """Landlock has no exceptions, so a folder that holds one is granted entry by entry."""
        if path not in holders:
            yield path
            return
        for entry in path.iterdir():
            if entry not in hidden and not entry.is_symlink():
                yield from around_hidden(entry)

    for root in map(Path, access.readable):
        if root.is_dir():
            yield root, AccessFs.READ_DIR
        for path in around_hidden(root):
            yield path, AccessFs.READ_FILE
