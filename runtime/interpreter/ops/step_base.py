"""What every kind of prepared step has, and NumPy views of its streams."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ascend_dialect.core.axes import axes_of, merged
from ascend_dialect.core.elements import Element
from ascend_dialect.core.index import known
from ascend_dialect.ops.instructions.steps import Step, Stream
from ascend_dialect.runtime.data.arrays import Array, dtype_of
from ascend_dialect.runtime.interpreter.footprints import Ints, addresses
from ascend_dialect.runtime.interpreter.marks import bits_dtype
from ascend_dialect.runtime.interpreter.memory import Memory

Registers = Mapping[str, Any]
"""The fields that hold an element: an int for its bits, or a NumPy scalar."""
BoundStep = Callable[[Registers], None]
Sources = list[tuple[int, int]]
"""Pairs of a buffer's number and a byte in it."""


class Elements(NamedTuple):
    """A stream at known counts. The offset and the strides are in bytes."""

    buffer: int
    element: Element
    offset: int
    counts: Ints
    strides: Ints

    @staticmethod
    def of(stream: Stream, counts: Ints, elements: Sequence[Element]) -> Elements:
        element = stream.element_among(elements)
        strides = tuple(known(stride) * element.size for stride in stream.strides[: len(counts)])
        return Elements(
            stream.buffer, element, known(stream.offset) * element.size, counts, strides
        )

    def _view(self, array: Array, starts: Sequence[int], dtype: np.dtype[Any]) -> Array:
        start = starts[self.buffer] + self.offset
        return np.ndarray(self.counts, dtype, array, start, self.strides)

    def values(self, memories: Sequence[Memory], starts: Sequence[int]) -> Array:
        return self._view(memories[self.buffer].data, starts, dtype_of(self.element))

    def marks(self, memories: Sequence[Memory], starts: Sequence[int]) -> Array | None:
        marks = memories[self.buffer].undefined
        return None if marks is None else self._view(marks, starts, bits_dtype(self.element.size))

    def position_of(self, byte: int) -> tuple[Ints, int] | None:
        """The last position whose element holds `byte`, and how far into that element it is."""
        within = byte - addresses(self.offset, self.counts, self.strides)
        hits = np.argwhere((within >= 0) & (within < self.element.size))
        if not len(hits):
            return None
        position = tuple(map(int, hits[-1]))
        return position, int(within[position])

    def bytes_at(self, position: Ints) -> Sources:
        """Of all the elements whose positions begin with `position`."""
        start, rank = self.offset + sum(map(int.__mul__, position, self.strides)), len(position)
        found = addresses(
            start, (*self.counts[rank:], self.element.size), (*self.strides[rank:], 1)
        )
        return [(self.buffer, int(byte)) for byte in found.flat]


class PreparedStep(ABC):
    """A step whose counts and strides are known, and that is not empty."""

    undefines = False

    @abstractmethod
    def bind(self, memories: Sequence[Memory], starts: Sequence[int]) -> BoundStep:
        """For each buffer: its memory, and the address at which the instruction starts in it."""

    @abstractmethod
    def sources_of(self, byte: int) -> Sources | None:
        """What a byte of the target is made from; None if this step does not write it."""


class UnboundStep(PreparedStep):
    """A step that finds its bytes anew each time it runs."""

    def bind(self, memories: Sequence[Memory], starts: Sequence[int]) -> BoundStep:
        return partial(self.run, memories, starts)

    @abstractmethod
    def run(self, memories: Sequence[Memory], starts: Sequence[int], registers: Registers) -> None:
        """With the arguments of `bind`."""


def in_turn(step: Step) -> list[Step]:
    """A step for each repeat."""
    inner = tuple((0, count) for count in step.counts[1:])
    repeats = (step.within(((repeat, 1), *inner)) for repeat in range(known(step.counts[0])))
    return [replace(repeat, mask=step.mask) for repeat in repeats]


def simplified(step: Step) -> Step:
    """The same step along as few axes as possible."""
    axes = merged(axes_of(step.counts, *(stream.strides for stream in step.streams)))
    strides = (tuple(axis.strides[n] for axis in axes) for n in range(len(step.streams)))
    target, *sources = (
        replace(x, strides=next(strides)) if isinstance(x, Stream) else x
        for x in (step.target, *step.sources)
    )
    counts = tuple(axis.count for axis in axes)
    return replace(step, counts=counts, target=target, sources=tuple(sources))
