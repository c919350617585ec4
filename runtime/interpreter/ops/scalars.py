"""The scalar unit's loads and stores, and the cleaning of its cache."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ascend_dialect.errors import KernelError
from ascend_dialect.hardware.chips import Chip, Pipe
from ascend_dialect.ops.attributes import scalar_type
from ascend_dialect.ops.instructions.scalar import CleanCacheOp, ScalarAccess
from ascend_dialect.runtime.codegen.values import lane_dtype
from ascend_dialect.runtime.interpreter.checks.caches import WriteBack
from ascend_dialect.runtime.interpreter.checks.events import Event, Indices
from ascend_dialect.runtime.interpreter.checks.undefined import Read, undefined_error
from ascend_dialect.runtime.interpreter.footprints import Footprint
from ascend_dialect.runtime.interpreter.machine import SCALAR, Core
from ascend_dialect.runtime.interpreter.marks import bits_dtype
from ascend_dialect.runtime.interpreter.memory import Buffer, Memory
from ascend_dialect.runtime.interpreter.ops.actions import InstructionAction
from ascend_dialect.runtime.interpreter.ops.instructions import PreparedInstruction


class PreparedScalar(PreparedInstruction):
    """GetValue or SetValue, which are too frequent and too small to pay for NumPy's views."""

    def __init__(self, op: ScalarAccess, chip: Chip, is_in_order: bool) -> None:
        super().__init__(op, chip, is_in_order=True)
        self._only = InstructionAction(op, {}, chip, Pipe.S)
        self._only.is_cached, self._only.assumes_cleans = op.is_cached, is_in_order
        self._dtype = lane_dtype(scalar_type(op.elements[0]), op)
        self._size = self._dtype.itemsize

    def __call__(
        self,
        core: Core,
        indices: Indices,
        buffers: Sequence[Buffer],
        offsets: Sequence[int],
        fields: tuple[Any, ...],
    ) -> Any:
        if fields:
            return self._set(core, indices, buffers[0], offsets[0], fields[0])
        return self._get(core, indices, buffers[0], offsets[0])

    def _access(
        self, core: Core, indices: Indices, buffer: Buffer, offset: int
    ) -> tuple[Memory, int, Event | None]:
        placed = self._place(self._only, core, indices, (buffer,), (offset,))
        event = self._begin(placed, core, indices)
        # SIMT threads have a cache of another kind, which is coherent.
        if event is not None and self._only.is_cached and core.place.kind != "thread":
            _through_cache(core, event)
        return placed.memories[0], placed.starts[0], event

    def _get(self, core: Core, indices: Indices, buffer: Buffer, offset: int) -> Any:
        memory, start, event = self._access(core, indices, buffer, offset)
        if event is not None and memory.undefined is not None:
            byte = (memory.undefined[start : start + self._size] != 0).tobytes().find(1)
            if byte >= 0:
                # A scalar may become an address or a condition, so it counts as a result.
                log, read = core.run.log, Read(event, 0, start + byte)
                raise undefined_error(log, memory, read.address, "a scalar", self._op, last=read)
        value = np.ndarray((), self._dtype, memory.data, start)
        return value.item() if self._dtype.kind == "i" else value[()]

    def _set(self, core: Core, indices: Indices, buffer: Buffer, offset: int, value: Any) -> None:
        try:
            memory, start, _ = self._access(core, indices, buffer, offset)
        except KernelError as error:
            return self._skip(error, core, [buffer])
        size = self._size
        if isinstance(value, int):
            value = bits_dtype(size).type(value % (1 << 8 * size))
        np.ndarray((), value.dtype, memory.data, start)[...] = value
        if memory.undefined is not None:
            memory.undefined[start : start + size] = 0


def _through_cache(core: Core, event: Event) -> None:
    place, log, shadow = core.place, core.run.log, event.memory(0).shadow
    if shadow is None or event.buffers[0].root.is_read_only:
        return
    # A kernel that runs in order is yet to be given its cleans, between its own cores too.
    lane = None if event.action.assumes_cleans else (core.first_lane + SCALAR, True)

    def unordered_write(address: int, size: int) -> Event | None:
        access = shadow.access(Footprint(0, (), (), size), address, False)
        stamp = shadow.rival(access, lane, core.clocks[SCALAR], place.block_start, place.serial)
        write = log[stamp - 1] if stamp else None
        return None if write and lane is None and write.place.serial == place.serial else write

    core.run.caches.access(event, unordered_write)


class PreparedClean:
    def __init__(self, op: CleanCacheOp) -> None:
        self._op, self._size = op, op.elements[0].size

    def __call__(
        self,
        core: Core,
        indices: Indices,
        buffers: Sequence[Buffer],
        offsets: Sequence[int],
        fields: tuple[Any, ...],
    ) -> None:
        """An address outside the buffer is no fault: the cache holds no such line."""
        address = buffers[0].memories[core.half], buffers[0].start + offsets[0] * self._size
        for line in core.run.caches.clean(core.place, None if self._op.modes else address):
            core.record(WriteBack(self._op, line), SCALAR, indices, [line.buffer], [line.start])
