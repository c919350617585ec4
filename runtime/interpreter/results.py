"""The tensors of a call in GM: what is undefined before it, and what must not be after it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from xdsl.ir import Operation

from ascend_dialect.chips import Space
from ascend_dialect.errors import InputError
from ascend_dialect.index import known
from ascend_dialect.layout import Layout
from ascend_dialect.runtime.arrays import Array, first_position, spell_position, to_physical
from ascend_dialect.runtime.engine import as_integer
from ascend_dialect.runtime.interpreter.checks.events import Event
from ascend_dialect.runtime.interpreter.checks.reports import spell_event
from ascend_dialect.runtime.interpreter.checks.undefined import last_writer, undefined_error
from ascend_dialect.runtime.interpreter.footprints import Tile
from ascend_dialect.runtime.interpreter.memory import Memory, bytes_of
from ascend_dialect.runtime.interpreter.ops.steps import all_undefined, bits_dtype
from ascend_dialect.signature import spell_shape


def input_memory(buffer: Array, shape: Sequence[int], layout: Layout, check: bool) -> Memory:
    """An input's padding may hold anything, so it counts as undefined."""
    memory = Memory(Space.GM, bytes_of(buffer))
    if check and layout.padded_shape(shape) != tuple(shape):
        is_padding = ~to_physical(np.ones(shape, bool), layout)
        memory.first_undefined = bytes_of(is_padding * all_undefined(buffer.itemsize))
        memory.undefined = memory.first_undefined.copy()
    return memory


@dataclass(frozen=True)
class Result:
    name: str
    memory: Memory
    shape: tuple[int, ...]
    layout: Layout
    element_size: int

    def _address(self, position: Sequence[int]) -> int:
        return known(self.layout.view(self.shape).offset(*position)) * self.element_size

    def _logical(self, per_byte: Array) -> Array:
        tile = Tile(self.layout.view(self.shape).axes, self.element_size)
        return tile.read(per_byte, 0, bits_dtype(self.element_size))

    def require_defined(self, log: Sequence[Event], function: Operation) -> None:
        undefined = self.memory.undefined
        if undefined is None or not np.count_nonzero(undefined):
            return
        is_undefined = self._logical(undefined) != 0
        if count := np.count_nonzero(is_undefined):
            position = first_position(is_undefined)
            address = self._address(position)
            address += int(undefined[address : address + self.element_size].argmax())
            what = f"result {self.name}{spell_position(position)}"
            note = f"{count} of the {is_undefined.size} elements of {self.name} are undefined"
            raise undefined_error(log, self.memory, address, what, function, note)

    def writer_of(self, log: Sequence[Event], position: Sequence[int]) -> str | None:
        position = tuple(as_integer(i, "a position") for i in np.ravel(position))
        if len(position) != len(self.shape) or not all(
            0 <= i < n for i, n in zip(position, self.shape)
        ):
            shape = spell_shape(self.shape)
            raise InputError(f"{self.name} is {shape}, so it has no element {list(position)}")
        event = last_writer(log, self.memory, self._address(position))
        return None if event is None else f"{spell_event(event)}, in the tile {self._tile(event)}"

    def _tile(self, event: Event) -> str:
        """The smallest box of logical positions that holds all that `event` wrote."""
        touches = [touch for touch in event.touches_in(self.memory) if touch.writes]
        size = known(self.layout.capacity(self.shape)) * self.element_size
        ends = (event.starts[touch.buffer] + touch.footprint.end for touch in touches)
        written = np.zeros(max(size, *ends), np.uint8)
        for buffer, footprint, _ in touches:
            footprint.view(written, event.starts[buffer]).fill(1)
        positions = np.nonzero(np.atleast_1d(self._logical(written)))
        return spell_position([f"{axis.min()}:{axis.max() + 1}" for axis in positions])
