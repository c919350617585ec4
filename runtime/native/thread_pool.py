"""The threads of one run, and their memory. thread_pool.ll is the native side.

One mapping holds a stretch for each thread: a header, and then the frames that hold its allocas.

    | header | frames ... | header | frames ... |
    ^ thread 0, the caller ^ thread 1

A header has the thread's own state, and in thread 0 also the state that the pool shares. Workers
are started for each `scf.parallel`, as a binary tree, and take blocks from an atomic counter.
"""

from __future__ import annotations

import ctypes
import mmap
import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np

from ascend_dialect.core.index import round_up
from ascend_dialect.errors import InputError
from ascend_dialect.interface.loops_stage import CACHE_LINE, FAULT_ARGUMENTS
from ascend_dialect.runtime.data.arrays import Array
from ascend_dialect.runtime.data.binding import require_memory
from ascend_dialect.runtime.native.cpu import Cpu, Library

POLL, PARALLEL = "ascend_poll", "ascend_parallel"
POLL_INTERVAL = 1 << 22
"""How many ops a thread may run before it polls for a signal or another block's fault."""

_THREAD_FIELDS = [
    ("thread_fuel", np.int64),  # ops left before the next poll
    ("thread_has_fault", np.int64),
    ("thread_fault", np.int64, len(FAULT_ARGUMENTS)),
    ("thread_block", np.int64),  # the one that it is running
    ("thread_number", np.int64),
    ("thread_first", np.int64),  # the address of thread 0
]
_POOL_FIELDS = [
    ("pool_threads", np.int64),  # how many this run may use
    ("pool_stride", np.int64),  # bytes from one thread's memory to the next
    ("pool_last_block", np.int64),  # that may go on: the first to fault, or -1 after a signal
    ("pool_python_state", np.int64),  # of the calling thread, while it has released the GIL
    ("pool_next_signal_check", np.int64),  # in nanoseconds
    ("pool_clock", np.int64),  # for clock_gettime
    ("pool_body", np.int64),  # of the running scf.parallel, or null
    ("pool_captured", np.int64),  # the address of the values that the body uses
    ("pool_frame_offset", np.int64),  # where the body's frame starts in a thread's memory
    ("pool_blocks", np.int64),
    ("pool_next_block", np.int64),  # to hand out
    ("pool_workers", np.int64),  # still running
]


def _whole_lines(fields: list[Any], padding: str) -> list[Any]:
    """Padded to cache lines, so that a thread's own writes do not slow the shared counters."""
    return [*fields, (padding, np.uint8, -np.dtype(fields).itemsize % CACHE_LINE)]


_HEADER = np.dtype(_whole_lines(_THREAD_FIELDS, "gap") + _whole_lines(_POOL_FIELDS, "end"))
HEADER_BYTES = _HEADER.itemsize
OFFSETS: dict[str, int] = {name: field[1] for name, field in (_HEADER.fields or {}).items()}
"""Of each field of the header, in bytes."""

_HUGE_PAGE = 2 << 20
_FROM_PYTHON = ("PyEval_SaveThread", "PyEval_RestoreThread", "PyErr_CheckSignals")
_FROM_LIBC = ("clock_gettime", "pthread_create", "pthread_detach", "sched_yield", "usleep")


def runtime_source() -> str:
    text = files(__package__ or "").joinpath("thread_pool.ll").read_text("utf-8")
    return Template(text).substitute(OFFSETS, poll_interval=POLL_INTERVAL)


@cache
def runtime() -> Library:
    """Never unloaded: a detached worker is still in this code just after it reports done."""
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
        self._headers: Array = np.ndarray(threads, _HEADER, aligned, strides=(stride,))
        self._address = aligned.ctypes.data
        first = self._headers[0]
        first["thread_first"] = self._address
        first["pool_stride"] = stride
        first["pool_clock"] = time.CLOCK_MONOTONIC
        self._run = _runner()

    def run(self, entry: int, arguments: bytes, threads: int) -> list[int] | None:
        """Call `entry`, and return the arguments of its first fault, if it had one."""
        if not self._run(entry, self._address, arguments, threads):
            return None
        failed = [header for header in self._headers[:threads] if header["thread_has_fault"]]
        return min(failed, key=lambda header: header["thread_block"])["thread_fault"].tolist()
