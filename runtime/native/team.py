"""The threads of one run, and their memory. team.ll is the native side."""

from __future__ import annotations

import ctypes
import mmap
import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.resources import files

import numpy as np

from ascend_dialect.core.index import round_up
from ascend_dialect.errors import InputError
from ascend_dialect.runtime.data.binding import require_memory
from ascend_dialect.runtime.native.cpu import Cpu, Library

HEADER_BYTES = 256
"""Of a thread's memory, before its first frame."""
FAULT_OFFSET = 8
POLL, PARALLEL = "ascend_poll", "ascend_parallel"

_FAULT, _BLOCK, _FIRST, _TEAM = slice(1, 8), 8, 10, 16
"""Words of a `%Thread`."""
_STRIDE, _CLOCK = _TEAM + 1, _TEAM + 5
_HUGE_PAGE = 2 << 20
_FROM_PYTHON = ("PyEval_SaveThread", "PyEval_RestoreThread", "PyErr_CheckSignals")
_FROM_LIBC = ("clock_gettime", "pthread_create", "pthread_detach", "sched_yield", "usleep")


def runtime_source() -> str:
    return files(__package__ or "").joinpath("team.ll").read_text("utf-8")


@cache
def runtime() -> Library:
    """Loaded once and for good, because a finished helper still has to return from it."""
    if os.name != "posix":
        raise InputError("the native engine needs Linux, macOS or WSL; use the interpreter")
    imports = {
        name: ctypes.cast(getattr(library, name), ctypes.c_void_p).value or 0
        for library, names in ((ctypes.pythonapi, _FROM_PYTHON), (ctypes.CDLL(None), _FROM_LIBC))
        for name in names
    }
    return Library(
        Cpu.host().object_code(runtime_source()), ("ascend_run", POLL, PARALLEL), imports
    )


@cache
def _runner() -> Callable[[int, int, bytes, int], int]:
    address = ctypes.c_void_p
    kind = ctypes.PYFUNCTYPE(ctypes.c_int, address, address, ctypes.c_char_p, ctypes.c_int64)
    return kind(runtime().address("ascend_run"))


def available_threads() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class ThreadPool:
    """Serves one run at a time. After a run that failed, it must not be used again."""

    def __init__(self, threads: int, frame_bytes: int) -> None:
        stride = round_up(HEADER_BYTES + frame_bytes, mmap.PAGESIZE)
        # On one huge page, the on-chip memories do not evict one another from the CPU's caches.
        page = _HUGE_PAGE if stride >= _HUGE_PAGE // 16 else mmap.PAGESIZE
        stride = round_up(stride, page)
        require_memory(threads * stride, "the scratch of this function")
        try:
            memory = mmap.mmap(-1, threads * stride + page, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
        except OSError:
            raise InputError(
                "the scratch of this function needs more memory than is free"
            ) from None
        if page == _HUGE_PAGE:
            with suppress(AttributeError, OSError):
                memory.madvise(mmap.MADV_HUGEPAGE)
        whole = np.frombuffer(memory, np.uint8)
        aligned = whole[-whole.ctypes.data % page :][: threads * stride]
        self._words = aligned.view(np.int64).reshape(threads, -1)
        self._address = aligned.ctypes.data
        self._words[0, [_FIRST, _STRIDE, _CLOCK]] = self._address, stride, time.CLOCK_MONOTONIC
        self._run = _runner()

    def run(self, entry: int, arguments: bytes, threads: int) -> list[int] | None:
        """Call `entry`, and return the arguments of its first fault, if it had one."""
        if not self._run(entry, self._address, arguments, threads):
            return None
        failed = [words for words in self._words[:threads] if words[_FAULT][0]]
        return min(failed, key=lambda words: words[_BLOCK])[_FAULT][1:].tolist()
