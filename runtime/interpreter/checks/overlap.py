"""When the destination of one instruction may share bytes with its source, or with itself.

The vector unit works a repeat at a time, and reads ahead of what it writes. With `r0` for the bytes
that repeat 0 reads, and `w0` for those that it writes:

    r0 r1 r2        r0 r1 r2        r0 r1 r2           r0 r1 r2
    w0 w1 w2     w0 w1 w2              w0 w1 w2         w0 w1 w2
    legal        legal              r1 needs w0        part of a repeat

The rules are those of the vendor's "general notes and constraints", and of each op's page.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations
from math import prod

import numpy as np

from ascend_dialect.core.index import known
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.compound_steps import CompoundStep
from ascend_dialect.ops.instructions.fields import Values
from ascend_dialect.ops.instructions.repeats import lanes_in_repeat
from ascend_dialect.ops.instructions.steps import Step
from ascend_dialect.runtime.data.arrays import Array
from ascend_dialect.runtime.interpreter.checks.events import Touch
from ascend_dialect.runtime.interpreter.footprints import Overlap, addresses, overlap_of


class OverlapRules:
    """For one instruction at particular values of its fields."""

    def __init__(
        self, op: Instruction, values: Values, steps: Sequence[object], touches: Sequence[Touch]
    ) -> None:
        self._op, self._values = op, values
        self._written = [touch.footprint for touch in touches if touch.writes]
        self._steps = [x for x in steps if isinstance(x, Step) and x.reduction is None]
        self._has_repeats = "repeat" in values and len(self._steps) == len(steps)
        """Whether it maps lanes to lanes, a repeat at a time."""
        self._walks = [x.walk if isinstance(x, CompoundStep) else x for x in steps]
        self._verdicts: dict[tuple[int, int], bool] = {}

    @cached_property
    def writes_twice(self) -> bool:
        return any(footprint.repeats_a_byte() for footprint in self._written) or any(
            overlap_of(x, 0, y, 0) for x, y in combinations(self._written, 2)
        )

    def accumulates(self, source: int) -> bool:
        """Whether a repeat may read, through this buffer, what an earlier one wrote."""
        strides = (self._values[f"{self._op.roles[n]}_stride"] for n in (0, source))
        return self._op.may_accumulate(source) and 0 in strides

    def forbidden(self, x: Touch, y: Touch, starts: Sequence[int]) -> Overlap | None:
        """What a write, `x`, shares with a touch of another buffer in one memory, if it may not."""
        x_start, y_start = starts[x.buffer], starts[y.buffer]
        is_in_place = x_start + x.footprint.offset == y_start + y.footprint.offset
        if is_in_place and x.footprint.is_same(y.footprint) and self._op.may_work_in_place():
            return None
        shared = overlap_of(x.footprint, x_start, y.footprint, y_start)
        if shared is None or not self._op.may_work_in_place():
            return shared
        if not self._has_repeats:
            narrows = x_start == y_start and self._op.may_narrow_in_place()
            return None if narrows and self._results_trail() else shared
        key = y.buffer, y_start - x_start
        if key not in self._verdicts:
            self._verdicts[key] = self._is_legal(*key)
        return None if self._verdicts[key] else shared

    def _results_trail(self) -> bool:
        """Whether a reduction in place keeps its results behind what it has yet to read."""
        walks = [walk for walk in self._walks if isinstance(walk, Step)]
        strides = ([known(stream.strides[0]) for stream in walk.streams] for walk in walks)
        is_lone = sum(known(walk.counts[0]) for walk in walks) <= 1
        return is_lone or all(written <= read for written, read in strides)

    def _is_legal(self, source: int, distance: int) -> bool:
        may_share_part = distance == 0 and self._op.may_narrow_in_place()
        earlier: set[int] = set()
        for written, at_zero in zip(self._repeats(0), self._repeats(source)):
            read = {byte + distance for byte in at_zero}
            if read & earlier and not self.accumulates(source):
                return False
            if read & written and read != written and not may_share_part:
                return False
            earlier |= written
        return True

    def _repeats(self, buffer: int) -> Iterator[set[int]]:
        """The bytes of a buffer that each repeat touches, in order."""
        size, lanes = self._op.elements[buffer].size, lanes_in_repeat(self._op.elements)
        for step in self._steps:
            stream = next(x for x in step.streams if x.buffer == buffer)
            counts, strides = list(map(known, step.counts)), list(map(known, stream.strides))
            positions = addresses(known(stream.offset), counts, strides)
            firsts = positions * (stream.width or 8 * size) // 8
            rows = counts[0], prod(counts[1:])
            for row, enabled in zip(firsts.reshape(rows), _enabled(step).reshape(rows)):
                # The hardware takes the count form as many repeats.
                for part in (slice(lane, lane + lanes) for lane in range(0, len(row), lanes)):
                    touched = np.add.outer(row[part][enabled[part]], np.arange(size))
                    yield set(map(int, touched.flat))


def _enabled(step: Step) -> Array:
    enabled = np.full(tuple(map(known, step.counts)), step.mask is None)
    for window in step.mask or ():
        enabled[(..., *(slice(start, start + size) for start, size in window))] = True
    return enabled
