"""A step that copies. It carries the marks on undefined bytes byte by byte."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ascend_dialect.core.elements import Element
from ascend_dialect.core.index import known
from ascend_dialect.ops.instructions.steps import Step
from ascend_dialect.runtime.interpreter.footprints import Footprint
from ascend_dialect.runtime.interpreter.marks import bits_dtype, has_mark
from ascend_dialect.runtime.interpreter.memory import Memory
from ascend_dialect.runtime.interpreter.ops.step_base import (
    BoundStep,
    Elements,
    PreparedStep,
    Registers,
    Sources,
)


class Copy(PreparedStep):
    def __init__(self, step: Step, elements: Sequence[Element]) -> None:
        counts = tuple(map(known, step.counts))
        self._target, self._source = (Elements.of(x, counts, elements) for x in step.streams)
        size, both = self._target.element.size, (self._target, self._source)
        # NumPy copies short rows fastest as single elements.
        self._counts, self._row = counts, bits_dtype(size)
        if len(counts) > 1 and all(side.strides[-1] == size for side in both):
            self._counts, self._row = counts[:-1], np.dtype(f"V{counts[-1] * size}")
        self._permutes = len(self._counts) == len(counts) > 1
        self._strides = [side.strides[: len(self._counts)] for side in both]

    def bind(self, memories: Sequence[Memory], starts: Sequence[int]) -> BoundStep:
        target, source, view = self._target, self._source, np.ndarray
        to, to_at = memories[target.buffer], starts[target.buffer] + target.offset
        origin, origin_at = memories[source.buffer], starts[source.buffer] + source.offset
        counts, row, (to_strides, strides) = self._counts, self._row, self._strides
        place = view(counts, row, to.data, to_at, to_strides)
        data = view(counts, row, origin.data, origin_at, strides)
        if to.undefined is None:
            return lambda _: place.__setitem__(..., data)
        if origin.undefined is not None and not self._permutes:
            marked = view(counts, row, to.undefined, to_at, to_strides)
            marks = view(counts, row, origin.undefined, origin_at, strides)

            def copy(_: Registers) -> None:
                place[...] = data
                marked[...] = marks

            return copy
        # Looking for marks, and clearing them, can go by the longest runs of each side.
        to_marks, origin_marks = to.undefined, origin.undefined
        written = self._runs[0].view(to_marks, to_at)
        read = None if origin_marks is None else self._runs[1].view(origin_marks, origin_at)

        def copy_seldom_marked(_: Registers) -> None:
            place[...] = data
            if read is None or not has_mark(read):
                written.fill(0)
            else:
                marks = view(counts, row, origin_marks, origin_at, strides)
                view(counts, row, to_marks, to_at, to_strides)[...] = marks

        return copy_seldom_marked

    @cached_property
    def _runs(self) -> list[Footprint]:
        both = self._target, self._source
        return [Footprint(0, side.counts, side.strides, side.element.size) for side in both]

    def sources_of(self, byte: int) -> Sources | None:
        if (found := self._target.position_of(byte)) is None:
            return None
        position, within = found
        return [self._source.bytes_at(position)[within]]
