"""The system calls that any candidate may make, and seccomp filters of such lists."""

import ctypes
import errno
import mmap
import os
import sys
import tempfile
from collections.abc import Iterable, Mapping
from types import ModuleType

from .access import Unconfinable

Condition = tuple[int, int, int]
"""An argument's index, a mask, and the value of those bits."""
Rule = tuple[str, *tuple[Condition, ...]]

ALLOW, NOTIFY = 0x7FFF0000, 0x7FC00000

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
CLONE_THREAD = 0x10000
_FCNTL = (0, 1, 2, 3, 4, 1030)  # duplicates and flags; not F_SETOWN, which signals a process
_IOCTL = (0x5401, 0x5413, 0x5421, 0x5450, 0x5451)  # isatty, window size, blocking, close-on-exec
_OWN_PID = 0x7A5B3C1D
"""Stands for the child's id in the filter, which is compiled before there is a child."""

_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER = 22, 2
libc = ctypes.CDLL(None, use_errno=True)


class _Program(ctypes.Structure):
    _fields_ = [("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p)]


def failing(number: int) -> int:
    """The action of a call that gives this error. With 0, it seems to succeed and does nothing."""
    return 0x50000 | number


def masked(index: int, mask: int, value: int) -> Condition:
    return index, mask, value


def equal(index: int, value: int) -> Condition:
    return index, 0xFFFFFFFF, value


def usual_calls() -> list[Rule]:
    allowed: list[Rule] = [(name,) for name in _ALLOWED.split()]
    allowed += [("clone", masked(0, CLONE_THREAD, CLONE_THREAD)), ("prlimit64", equal(0, 0))]
    allowed += [(name, equal(0, _OWN_PID)) for name in ("kill", "tgkill")]
    allowed += [("fcntl", equal(1, command)) for command in _FCNTL]
    allowed += [("ioctl", equal(1, request)) for request in _IOCTL]
    # Not both shared and anonymous: such memory stays in use when it is partly unmapped.
    allowed += [("mmap", masked(3, flag, 0)) for flag in (mmap.MAP_SHARED, mmap.MAP_ANONYMOUS)]
    for name, flags in (("open", 1), ("openat", 2)):
        # Before Linux 6.2, Landlock lets O_RDONLY | O_TRUNC empty a file that is only readable.
        allowed += [(name, masked(flags, os.O_TRUNC, 0))]
        allowed += [(name, masked(flags, os.O_ACCMODE, mode)) for mode in (os.O_WRONLY, os.O_RDWR)]
    return allowed


def compile_filter(actions: Mapping[int, Iterable[Rule]]) -> bytes:
    """Any other call fails with ENOSYS, which makes the C library fall back, as from clone3."""
    seccomp = _library()
    rules = seccomp.SyscallFilter(failing(errno.ENOSYS))
    for action, group in actions.items():
        for name, *conditions in group:
            if (number := number_of(name)) >= 0:  # this architecture has the call
                arguments = (seccomp.Arg(at, seccomp.MASKED_EQ, *bits) for at, *bits in conditions)
                rules.add_rule(action, number, *arguments)
    with tempfile.TemporaryFile() as file:
        rules.export_bpf(file)
        file.seek(0)
        return file.read()


def number_of(call: str) -> int:
    return _library().resolve_syscall(_library().Arch.NATIVE, call)


def _library() -> ModuleType:
    try:
        import pyseccomp  # it looks for the C library on import
    except (RuntimeError, OSError) as error:
        raise Unconfinable(
            "The libseccomp library is missing. Install it (libseccomp2 on Debian and Ubuntu)."
        ) from error
    return pyseccomp


def as_program(code: bytes) -> object:
    """A compiled filter as the kernel takes it, for this process."""
    own = code.replace(_OWN_PID.to_bytes(4, sys.byteorder), os.getpid().to_bytes(4, sys.byteorder))
    return ctypes.byref(_Program(len(own) // 8, own))


def install(code: bytes) -> None:
    mode = ctypes.c_ulong(_SECCOMP_MODE_FILTER)
    check(libc.prctl(_PR_SET_SECCOMP, mode, as_program(code)), "seccomp")


def check(result: int, call: str) -> None:
    if result != 0:
        raise Unconfinable(f"This system refused {call}: {os.strerror(ctypes.get_errno())}.")
