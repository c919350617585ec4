"""Preparing a step to run on NumPy views of memory: which kind it is, and in what parts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ascend_dialect.core.elements import I8, Element
from ascend_dialect.core.index import known
from ascend_dialect.core.packing import pack, spread, spread_type
from ascend_dialect.hardware.functions import COPY
from ascend_dialect.ops.instructions.steps import Step, Stream
from ascend_dialect.runtime.codegen.lanes import ArrayLanes
from ascend_dialect.runtime.data.arrays import Array
from ascend_dialect.runtime.interpreter.memory import Memory
from ascend_dialect.runtime.interpreter.ops.step_base import (
    PreparedStep,
    Registers,
    Sources,
    UnboundStep,
    in_turn,
    simplified,
)
from ascend_dialect.runtime.interpreter.ops.step_copies import Copy
from ascend_dialect.runtime.interpreter.ops.step_formulas import (
    Accumulate,
    Compute,
    Reduce,
    Together,
    may_fold,
)


def prepare(step: Step, elements: Sequence[Element]) -> list[PreparedStep]:
    """What to run for `step`, in order. `elements` are the types of the buffers."""
    parts = [part for part in step.parts() if min(map(known, part.counts)) > 0]
    if step.reduction is not None:
        return [Reduce(step, elements)] if parts else []
    if any(stream.width is not None for stream in step.streams):
        return [_Packed(step, elements)] if parts else []
    is_copy = step.function is COPY and isinstance(step.sources[0], Stream)
    if not is_copy and len(parts) > 1 and step.streams[0].strides[0] != 0:
        return [Together([Compute(simplified(part), elements) for part in parts])]
    if len(parts) == 1 and may_fold(step, elements):
        return [Accumulate(parts[0], elements)]
    kind = Copy if is_copy else Compute
    return [kind(simplified(each), elements) for part in parts for each in _in_order(part)]


def _in_order(step: Step) -> list[Step]:
    """NumPy computes all positions at once, so repeats that write one place are taken apart."""
    return [step] if step.streams[0].strides[0] != 0 else in_turn(step)


def _spread_marks(marks: Array, width: int) -> Array:
    """A packed byte's mark is one more than the number of its first values that are defined.

    So comparing whole repeats defines the bits of a ragged row, though its padding is undefined.
    """
    first = marks[:, None]
    return ((first != 0) & (np.arange(1, 8 // width + 1) >= first)).view(np.uint8).reshape(-1)


def _packed_marks(marks: Array, width: int) -> Array:
    values = marks.reshape(-1, 8 // width)
    return (values.argmax(axis=1) + 1) * values.any(axis=1)


class _Packed(UnboundStep):
    """Runs on copies of its packed buffers, which have a byte for each value."""

    def __init__(self, step: Step, elements: Sequence[Element]) -> None:
        self._widths = {x.buffer: x.width for x in step.streams if x.width is not None}
        self._target = step.streams[0].buffer
        accesses = [access for access in step.accesses() if access.is_nonempty]
        self._ends = {
            buffer: max(known(access.end) for access in accesses if access.stream.buffer == buffer)
            for buffer in self._widths
        }
        target, *sources = (
            replace(x, width=None) if isinstance(x, Stream) else x
            for x in (step.target, *step.sources)
        )
        types = [I8 if n in self._widths else element for n, element in enumerate(elements)]
        self._steps = prepare(replace(step, target=target, sources=tuple(sources)), types)

    def run(self, memories: Sequence[Memory], starts: Sequence[int], registers: Registers) -> None:
        spans = {n: slice(starts[n], starts[n] + end) for n, end in self._ends.items()}
        copies, copy_starts = list(memories), list(starts)
        for number, width in self._widths.items():
            memory, span = memories[number], spans[number]
            data = spread(ArrayLanes(memory.data[span].view(np.int8), I8), width).array
            marks = (
                None if memory.undefined is None else _spread_marks(memory.undefined[span], width)
            )
            copies[number], copy_starts[number] = Memory(memory.space, data.view("u1"), marks), 0
        for step in self._steps:
            step.bind(copies, copy_starts)(registers)
        if (width := self._widths.get(self._target)) is not None:
            memory, copy, span = memories[self._target], copies[self._target], spans[self._target]
            wide = ArrayLanes(copy.data, I8).bitcast(spread_type(width))
            memory.data[span] = pack(wide, width).array.view("u1")
            if memory.undefined is not None and copy.undefined is not None:
                memory.undefined[span] = _packed_marks(copy.undefined, width)

    def sources_of(self, byte: int) -> Sources | None:
        per_byte = {number: 8 // width for number, width in self._widths.items()}
        count = per_byte.get(self._target, 1)
        values = range(byte * count, (byte + 1) * count)
        found = [x for step in self._steps for x in map(step.sources_of, values) if x is not None]
        sources = [(n, at // per_byte.get(n, 1)) for sources in found for n, at in sources]
        return sources if found else None
