"""The tensors of a call in GM: what is undefined before it, and what must not be after it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ascend_dialect.core.index import known
from ascend_dialect.core.layout import ND, Layout
from ascend_dialect.errors import InputError
from ascend_dialect.hardware.abi import decode_shape_out
from ascend_dialect.hardware.chips import Space
from ascend_dialect.interface.contract import Argument
from ascend_dialect.interface.roles import Role
from ascend_dialect.interface.signature import Signature, Sizes, spell_shape
from ascend_dialect.ops.attributes import shape_of
from ascend_dialect.runtime.data.arrays import (
    Array,
    bytes_of,
    first_position,
    spell_position,
    to_physical,
)
from ascend_dialect.runtime.engine import as_integer
from ascend_dialect.runtime.interpreter.checks.events import Event
from ascend_dialect.runtime.interpreter.checks.reports import spell_event
from ascend_dialect.runtime.interpreter.checks.undefined import last_writer, undefined_error
from ascend_dialect.runtime.interpreter.footprints import Tile
from ascend_dialect.runtime.interpreter.marks import all_undefined, bits_dtype
from ascend_dialect.runtime.interpreter.memory import POISON, Memory


def _input_memory(buffer: Array, shape: Sequence[int], layout: Layout, check: bool) -> Memory:
    """An input's padding may hold anything, so it counts as undefined."""
    memory = Memory(Space.GM, bytes_of(buffer))
    if check and layout.padded_shape(shape) != tuple(shape):
        is_padding = ~to_physical(np.ones(shape, bool), layout)
        memory.first_undefined = bytes_of(is_padding * all_undefined(buffer.itemsize))
        memory.undefined, memory.has_padding = memory.first_undefined.copy(), True
    return memory


def call_memories(
    signature: Signature, buffers: Sequence[Array], sizes: Sizes, check: bool
) -> list[Memory]:
    """One for each buffer of a host function. `NAME` and `NAME_ref` share theirs."""
    count = len(signature.inputs)
    memories = [
        _input_memory(buffer, spec.shape_for(sizes), spec.layout, check)
        for spec, buffer in zip(signature.inputs, buffers)
    ]
    for buffer in buffers[count : count + len(signature.results)]:
        same = [memory for memory, other in zip(memories, buffers[:count]) if other is buffer]
        memories += same[:1] or [Memory.unwritten(Space.GM, bytes_of(buffer), check)]
    if signature.data_dependent:
        memories.append(Memory(Space.GM, bytes_of(buffers[-2])))
    for memory in memories[count:] if check else ():
        memory.allow_undefined()
    buffers[-1].fill(POISON)
    return [*memories, Memory.unwritten(Space.GM, buffers[-1], check)]


def raw_memories(
    expected: Sequence[Argument], given: Sequence[Array | int], check: bool
) -> dict[int, Memory]:
    """By position. The caller's bytes count as defined, except for the workspace."""
    memories: dict[int, Memory] = {}
    by_address: dict[tuple[int, int], Memory] = {}
    for position, (argument, data) in enumerate(zip(expected, given)):
        if isinstance(data, int):
            continue
        if argument.role is Role.WORKSPACE:
            memories[position] = Memory.unwritten(Space.GM, data, check)
            continue
        key = data.ctypes.data, len(data)
        memory = memories[position] = by_address.setdefault(key, Memory(Space.GM, data))
        if argument.role in (Role.OUTPUT, Role.SHAPE_OUT):
            # The input that shares these bytes may have been a read-only view of them.
            memory.data = data
            if check:
                memory.allow_undefined()
    return memories


@dataclass(frozen=True)
class Result:
    name: str
    memory: Memory
    shape: tuple[int, ...]
    layout: Layout
    element_size: int
    start: int = 0

    def _address(self, position: Sequence[int]) -> int:
        offset = known(self.layout.view(self.shape).offset(*position))
        return self.start + offset * self.element_size

    def _logical(self, per_byte: Array) -> Array:
        tile = Tile(self.layout.view(self.shape).axes, self.element_size)
        return tile.read(per_byte, self.start, bits_dtype(self.element_size))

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
        written = np.zeros(max(self.start + size, *ends), np.uint8)
        for buffer, footprint, *_ in touches:
            footprint.view(written, event.starts[buffer]).fill(1)
        positions = np.nonzero(np.atleast_1d(self._logical(written)))
        return spell_position([f"{axis.min()}:{axis.max() + 1}" for axis in positions])


def call_results(signature: Signature, memories: Sequence[Memory], sizes: Sizes) -> list[Result]:
    written = iter(
        decode_shape_out(memories[-2].data.tobytes()) if signature.data_dependent else ()
    )
    results: list[Result] = []
    for spec, memory in zip(signature.results, memories[len(signature.inputs) :]):
        result = Result(spec.name, memory, spec.shape_for(sizes), spec.layout, spec.element.size)
        if spec.is_data_dependent:
            shape = next(written)
            # A shape that does not fit is the engine's to report.
            fits = len(shape) == len(result.shape) and all(map(int.__le__, shape, result.shape))
            result = replace(result, shape=shape if fits else (0,), layout=ND)
        results.append(result)
    return results


def raw_results(
    kernel: FuncOp, arguments: Sequence[Argument], memories: dict[int, Memory]
) -> list[Result]:
    """The outputs whose elements can be told from their padding without knowing the tiling."""
    if any(argument.role is Role.SHAPE_OUT for argument in arguments):
        return []
    results: list[Result] = []
    for position, argument in enumerate(arguments):
        if argument.role is not Role.OUTPUT:
            continue
        memory, size, layout = memories[position], argument.element.size, argument.layout
        shape = tuple(n for n in shape_of(kernel.args[position]) if n is not None)
        if len(shape) == len(shape_of(kernel.args[position])):
            results.append(Result(argument.name, memory, shape, layout, size))
        elif not layout.is_blocked:
            results.append(Result(argument.name, memory, (len(memory.data) // size,), ND, size))
    return results
