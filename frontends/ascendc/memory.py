"""GM, as one mapping that the child shares."""

from __future__ import annotations

import mmap
import os
from bisect import bisect
from dataclasses import dataclass

import numpy as np

from ascend_dialect.core.index import round_up
from ascend_dialect.errors import InputError, format_bytes
from ascend_dialect.runtime.data.arrays import Array
from ascend_dialect.runtime.data.binding import require_memory
from ascend_dialect.runtime.interpreter import Simulator
from ascend_dialect.runtime.interpreter.memory import Buffer

NULL, HOST = 0, -1
"""The offsets that stand for a null pointer, and for one into the host's memory."""

_SIZE = 1 << 42
_WINDOW = 1 << 32
"""This process maps so much at a time, since a mapping lasts until its garbage is collected."""
_GAP = 1 << 26
"""Between allocations, so that a stray address is still nearest to the one that it strayed from."""


@dataclass
class Allocation:
    start: int
    buffer: Buffer
    data: Array
    is_freed: bool = False

    @property
    def name(self) -> str:
        return self.buffer.root.name


class GlobalMemory:
    def __init__(self, simulator: Simulator) -> None:
        self._simulator = simulator
        # Only the pages that are touched take room.
        self.file = os.memfd_create("gm")
        os.ftruncate(self.file, _SIZE)
        self._window: Array = np.empty(0, np.uint8)
        self._window_start = 0
        self.allocations: list[Allocation] = []
        self._borders: list[int] = []
        self._end = 0

    def close(self) -> None:
        os.close(self.file)

    def allocate(
        self, name: str, size: int, *, defined: bool = False, read_only: bool = False
    ) -> Allocation:
        start = round_up(self._end, mmap.PAGESIZE) + _GAP
        if not 0 <= size <= min(self._simulator.chip.gm_bytes, _SIZE - start):
            raise InputError(f"GM has no room for the {format_bytes(size % 2**64)} of {name}")
        require_memory(size, name)
        self._end = start + size
        if self._end > self._window_start + len(self._window):
            mapping = mmap.mmap(self.file, min(size + _WINDOW, _SIZE - start), offset=start)
            self._window, self._window_start = np.frombuffer(mapping, np.uint8), start
        data = self._window[start - self._window_start :][:size]
        buffer = self._simulator.gm(name, data, read_only=read_only, defined=defined)
        self.allocations.append(Allocation(start, buffer, data))
        self._borders.append(start - _GAP // 2)
        return self.allocations[-1]

    def nearest(self, offset: int) -> Allocation | None:
        """None for an address that is not in GM."""
        place = bisect(self._borders, offset)
        return self.allocations[place - 1] if place else None
