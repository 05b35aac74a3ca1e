"""Confinement on Linux: Landlock for files, seccomp for everything else, and no capabilities."""

import ctypes
import errno
import fcntl
import mmap
import os
import resource
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from py_landlock import AccessFs, LandlockError, landlock_sys
from py_landlock.abi import get_supported_fs, get_supported_net, get_supported_scope
from py_landlock.prctl import set_no_new_privs

from .access import Access, Unconfinable, module_folders
from .linked import linked_libraries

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

# An allow list, so that calls which newer kernels add are refused too.
_ALLOWED = """
    read readv pread64 write writev pwrite64 lseek close close_range dup dup2 dup3 pipe pipe2
    stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink
    readlinkat getdents getdents64 getcwd chdir fchdir umask mkdir mkdirat rmdir unlink unlinkat
    rename renameat renameat2 ftruncate fsync fdatasync
    brk munmap mremap mprotect madvise msync mincore mbind get_mempolicy membarrier
    futex set_robust_list set_tid_address rseq arch_prctl sched_yield sched_getaffinity
    sched_getparam sched_getscheduler sched_get_priority_min sched_get_priority_max getcpu
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend rt_sigtimedwait
    sigaltstack restart_syscall alarm setitimer getitimer pause nanosleep clock_nanosleep
    poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait
    clock_gettime clock_getres gettimeofday time times getrusage getrlimit sysinfo uname getrandom
    getpid gettid getppid getpgrp getuid geteuid getgid getegid getgroups exit exit_group
"""
# The rest fail with ENOSYS, which makes the C library fall back, as from clone3 to clone.
_FORBIDDEN = "socket socketpair fork vfork execve execveat chmod fchmod fchmodat truncate"
_CLONE_THREAD = 0x10000
_FCNTL = (0, 1, 2, 3, 4, 1030)  # duplicates and flags; not F_SETOWN, which signals a process
_IOCTL = (0x5401, 0x5413, 0x5421, 0x5450, 0x5451)  # isatty, window size, blocking, close-on-exec
_OWN_PID = 0x7A5B3C1D
"""Stands for the child's id in the filter, which is compiled before there is a child."""

_CHILDREN_PER_RULESET = 50
_FIRST_HELD = 128
"""The numbers below stay free for a child, whose limit on open files is a limit on numbers."""
_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER = 22, 2
_CAPABILITY_VERSION_3 = 0x20080522
_libc = ctypes.CDLL(None, use_errno=True)


class _Program(ctypes.Structure):
    _fields_ = [("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p)]


class LinuxJail:
    """Prepared once by the fork server, and entered by each child."""

    def __init__(self, access: Access, scratch: Path) -> None:
        try:
            abi = landlock_sys.get_abi_version()
        except (LandlockError, OSError) as error:
            raise Unconfinable(
                f"Landlock is not available ({error}). It needs Linux 5.13 or later with "
                "`landlock` in the `lsm=` boot option, and a container must allow its calls."
            ) from error
        self.mechanism = f"Landlock (ABI {abi}) and seccomp"
        self._filter = _compile_filter()
        linked = linked_libraries(module_folders(access))
        self._abi, self._scratch = abi, scratch
        self._access = replace(access, readable=[*access.readable, *linked])
        self._held: list[int] = []
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        self._make_ruleset()
        self._children = 0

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
                _add_rule(self._ruleset, fd, rights & supported)
                # 9p, which serves WSL's /mnt/c, forgets the rule of a path that nobody holds open.
                with suppress(OSError):  # too many open files
                    self._held.append(fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, _FIRST_HELD))
                os.close(fd)

    def _let_go(self) -> None:
        while self._held:
            os.close(self._held.pop())

    def enter(self) -> None:
        """For good. The process must have one thread."""
        self._let_go()  # the fork server still holds them
        set_no_new_privs()
        header = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0)
        _check(_libc.capset(header, (ctypes.c_uint32 * 6)()), "capset")
        # scikit-learn finds its thread pools here. It stays open, or /proc may forget the rule.
        with suppress(FileNotFoundError):
            _add_rule(self._ruleset, os.open("/proc/self/maps", os.O_PATH), AccessFs.READ_FILE)
        landlock_sys.restrict_self(self._ruleset, None)
        os.close(self._ruleset)
        code = self._filter.replace(
            _OWN_PID.to_bytes(4, sys.byteorder), os.getpid().to_bytes(4, sys.byteorder)
        )
        program = ctypes.byref(_Program(len(code) // 8, code))
        _check(
            _libc.prctl(_PR_SET_SECCOMP, ctypes.c_ulong(_SECCOMP_MODE_FILTER), program), "seccomp"
        )


def _check(result: int, call: str) -> None:
    if result != 0:
        raise Unconfinable(f"This system refused {call}: {os.strerror(ctypes.get_errno())}.")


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


def _compile_filter() -> bytes:
    try:
        import pyseccomp as seccomp  # it looks for the C library on import
    except (RuntimeError, OSError) as error:
        raise Unconfinable(
            "The libseccomp library is missing. Install it (libseccomp2 on Debian and Ubuntu)."
        ) from error

    def masked(index: int, mask: int, value: int) -> seccomp.Arg:
        return seccomp.Arg(index, seccomp.MASKED_EQ, mask, value)

    def equal(index: int, value: int) -> seccomp.Arg:
        return masked(index, 0xFFFFFFFF, value)

    allowed: list[tuple] = [(name,) for name in _ALLOWED.split()]
    allowed += [("clone", masked(0, _CLONE_THREAD, _CLONE_THREAD)), ("prlimit64", equal(0, 0))]
    allowed += [(name, equal(0, _OWN_PID)) for name in ("kill", "tgkill")]
    allowed += [("fcntl", equal(1, command)) for command in _FCNTL]
    allowed += [("ioctl", equal(1, request)) for request in _IOCTL]
    # Not both shared and anonymous: such memory stays in use when it is partly unmapped.
    allowed += [("mmap", masked(3, flag, 0)) for flag in (mmap.MAP_SHARED, mmap.MAP_ANONYMOUS)]
    for name, flags in (("open", 1), ("openat", 2)):
        # Before Linux 6.2, Landlock lets O_RDONLY | O_TRUNC empty a file that is only readable.
        allowed += [(name, masked(flags, os.O_TRUNC, 0))]
        allowed += [(name, masked(flags, os.O_ACCMODE, mode)) for mode in (os.O_WRONLY, os.O_RDWR)]
    forbidden: list[tuple] = [(name,) for name in _FORBIDDEN.split()]
    forbidden += [("clone", masked(0, _CLONE_THREAD, 0))]

    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.ENOSYS))
    for action, group in ((seccomp.ALLOW, allowed), (seccomp.ERRNO(errno.EPERM), forbidden)):
        for name, *conditions in group:
            number = seccomp.resolve_syscall(seccomp.Arch.NATIVE, name)
            if number >= 0:  # this architecture has the call
                rules.add_rule(action, number, *conditions)
    with tempfile.TemporaryFile() as file:
        rules.export_bpf(file)
        file.seek(0)
        return file.read()
