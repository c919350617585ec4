"""Steps that are more than one function over strided elements.

Each has a `walk`: a plain `Step` that gives its positions, its mask and its cost. Where data
chooses the elements, the step names all that it might choose, in an access that is not certain. The
planner and the sync pass take that at face value, and the engines find the real ones as they run.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from ascend_dialect.core.index import (
    Index,
    all_of,
    ceil_div,
    known,
    less,
    maximum,
    product,
    round_up,
)
from ascend_dialect.ops.instructions.masks import Window
from ascend_dialect.ops.instructions.repeats import Operand
from ascend_dialect.ops.instructions.steps import Access, AccessKind, Step, Stream

Span = tuple[Index, Index]
"""A start and a size."""


@dataclass(frozen=True)
class CompoundStep:
    walk: Step

    def accesses(self) -> Iterator[Access]:
        return self.walk.accesses()

    def _reads(self) -> Iterator[Access]:
        return (access for access in self.walk.accesses() if not access.writes)


@dataclass(frozen=True)
class Permutation(CompoundStep):
    """A copy that reads all of its source before it writes, so that it can work in place."""


class Slot(Enum):
    """One element of a result of a `Fold`."""

    VALUE = "value"
    INDEX = "index"
    """The bits of the first lane that holds the value."""
    ZERO = "zero"


@dataclass(frozen=True)
class Fold(CompoundStep):
    """The walk's reduction, done apart on each `group` of a repeat's `lanes`.

    The results of a repeat lie side by side. A group with no enabled lane is not written, unless
    there is a `blank` for it. Only a group that is a whole repeat has other `slots` than its value.
    """

    lanes: int
    group: int
    slots: tuple[Slot, ...] = (Slot.VALUE,)
    blank: float | None = None

    def lanes_in(self, window: Window) -> Span:
        """The lanes of a mask's window are always consecutive."""
        counts = self.walk.counts[1:]
        window = window or tuple((0, count) for count in counts)
        starts = (start * product(counts[n + 1 :]) for n, (start, _) in enumerate(window))
        return sum(starts), product(size for _, size in window)

    def groups_of(self, lanes: Span) -> Span:
        first, count = lanes
        touched = ceil_div(first + count, self.group) - first // self.group
        return first // self.group, touched * less(0, count)

    def write(self, groups: Span, is_certain: bool = True) -> Access:
        target, width = self.walk.streams[0], len(self.slots)
        stream = Stream(target.buffer, (target.strides[0], 1), target.offset + groups[0] * width)
        counts = self.walk.counts[0], groups[1] * width
        return Access(stream, counts, AccessKind.WRITE, is_certain)

    def accesses(self) -> Iterator[Access]:
        yield from self._reads()
        for groups in self._written_groups():
            yield self.write(groups, is_certain=self.walk.bits is None)

    def _written_groups(self) -> list[Span]:
        spans = [self.lanes_in(w) for w in ([()] if self.walk.mask is None else self.walk.mask)]
        enabled = sum(count for _, count in spans)
        if self.blank is not None:
            return [(0, self.lanes // self.group * less(0, enabled))]
        if not all(isinstance(x, int) for span in spans for x in span):
            # A mask whose windows are only known at run time is continuous.
            return [(0, ceil_div(enabled, self.group))]
        runs: list[Span] = []
        for first, count in map(self.groups_of, spans):
            start = runs.pop()[0] if runs and known(sum(runs[-1])) >= known(first) else first
            runs.append((start, first + count - start))
        return runs


@dataclass(frozen=True)
class Ramp(CompoundStep):
    """Counts up from the walk's scalar, through the lanes of each repeat in turn.

    The first block is the scalar plus 0, 1, 2 and so on. Each of the next seven is the one before
    plus C0, and each later one is the eighth before plus 8 C0. Every sum is rounded.
    """

    target: Operand
    count: Index
    """The lanes of one repeat."""


@dataclass(frozen=True)
class Lookup(CompoundStep):
    """Indirect addressing. The walk's sources are a table and offsets, and it copies the element
    that lies `offsets[i]` bytes after `table[i]`."""

    alignment: int
    """Of each offset, in bytes."""
    extent: int
    """The most elements that the table's buffer can have."""

    def accesses(self) -> Iterator[Access]:
        table = self.walk.streams[1].buffer
        yield from (access for access in self.walk.accesses() if access.stream.buffer != table)
        runs = all_of(*(less(0, count) for count in self.walk.counts))
        yield Access(Stream(table, (0, 1)), (runs, self.extent), AccessKind.READ, is_certain=False)


class Periodic(NamedTuple):
    """Chooses lane `phase` of every `period`."""

    period: Index
    phase: Index


class Bits(NamedTuple):
    """Chooses lanes by the bits of a buffer, lowest first. Each repeat starts `stride` words on."""

    buffer: int
    stride: Index


@dataclass(frozen=True)
class Compaction(CompoundStep):
    """Packs the chosen lanes of each repeat, in order, at the start of buffer 0, and leaves the
    rest of its last block undefined. Their number is the op's result."""

    source: Operand
    count: Index
    """The lanes of one repeat."""
    choice: Periodic | Bits

    @property
    def word_bits(self) -> int:
        return 8 * self.source.element.size

    @property
    def most_kept(self) -> Index:
        """Which is how many are kept, if the choice is periodic."""
        if isinstance(self.choice, Bits):
            return self.walk.counts[0] * self.count
        period, phase = self.choice
        return self.walk.counts[0] * ceil_div(maximum(self.count - phase, 0), period)

    def accesses(self) -> Iterator[Access]:
        yield from self._reads()
        target = Stream(0, (1,))
        if isinstance(self.choice, Bits):
            counts = self.walk.counts[0], ceil_div(self.count, self.word_bits)
            yield Access(
                Stream(self.choice.buffer, (self.choice.stride, 1)), counts, AccessKind.READ
            )
        else:
            yield Access(target, (self.most_kept,), AccessKind.WRITE)
        blocks = round_up(self.most_kept, self.source.element.c0)
        yield Access(target, (blocks,), AccessKind.WRITE, is_certain=False)


def lane_position(operand: Operand, repeat: Index, lane: Index) -> Index:
    """In elements."""
    c0 = operand.element.c0
    return c0 * (repeat * operand.stride + lane // c0 * operand.block_stride) + lane % c0
