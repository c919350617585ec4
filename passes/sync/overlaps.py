"""Whether the bytes of two accesses may overlap, for each pair of slots and at each loop level.

Bounds on the two byte ranges are compared, as in Banerjee's test. Take a store to the 256 bytes
from `256 * i` of %y, in a loop over `i`. Against itself it overlaps at level 0, within one
iteration. It does not at level 1, across iterations, since each moves on by as much as it writes.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from functools import cached_property
from math import inf

from ascend_dialect.core.index import Expr, Index, linear, lower_bound, upper_bound
from ascend_dialect.passes.analysis.numbering import KernelNumbering
from ascend_dialect.passes.sync.accesses import PipeAccess, Span


class Bounds:
    """Symbolic bounds on the bytes of an access, over the iterations of the loops around it.

    Depth 0 is the outermost loop. For bytes `256 * i + 32 * j` to 32 more, with `j` from 0 to 7
    inside `i`, the hull at depth 1 is `256 * i` to `256 * i + 256`, and the strided hull at depth 0
    is 0 to 256 with a stride of 256.
    """

    def __init__(self, access: PipeAccess, numbering: KernelNumbering) -> None:
        self.access, self._numbering = access, numbering
        self.loops = numbering.loops[access.op]
        self.address = (access.alloc and access.alloc.address) or 0
        low, high = access.extent
        self.low, self.high = self.address + low, self.address + high
        self.last = self.high + access.pitch * (access.slots - 1)
        start = access.spans[0][0]
        self.shift = start if isinstance(start, int) else start.constant
        self._hulls: dict[int, list[Span]] = {}
        self._strided_hulls: dict[int, tuple[list[Span], int]] = {}

    @cached_property
    def pattern(self) -> Hashable:
        """Equal for accesses whose bytes differ only by `shift`, as in an unrolled loop."""
        spans = ((start - self.shift, end - self.shift) for start, end in self.access.spans)
        return self.access.root, self.access.slots, self.access.pitch, self.loops, *spans

    def hulls(self, depth: int) -> list[Span]:
        """Bounds on each span over all iterations of the loop at `depth` and those inside it."""
        if depth >= len(self.loops):
            return self.access.spans
        if depth not in self._hulls:
            self._hulls[depth] = [self._hull(span, depth) for span in self.access.spans]
        return self._hulls[depth]

    def strided_hulls(self, depth: int) -> tuple[list[Span], int]:
        """The hulls without their term in the induction variable at `depth`, and its coefficient.

        They are `[], 0` unless the access is known to advance with every iteration.
        """
        if depth not in self._strided_hulls:
            loop, trace = self.loops[depth], self._numbering.tracer.trace
            counter, start = trace(loop.body.block.args[0]), self.access.spans[0][0]
            atom = counter.atom if isinstance(counter, Expr) else None
            stride = start.terms.get(atom, 0) if atom and isinstance(start, Expr) else 0
            if stride and self.least_step(depth) >= 1:
                moved = counter * stride
                spans = [self._hull((a - moved, b - moved), depth) for a, b in self.access.spans]
                self._strided_hulls[depth] = spans, stride
            else:
                self._strided_hulls[depth] = [], 0
        return self._strided_hulls[depth]

    def least_step(self, depth: int) -> int:
        return lower_bound(self._numbering.tracer.trace(self.loops[depth].step))

    def _hull(self, span: Span, depth: int) -> Span:
        position = self._numbering.start[self.loops[depth]]
        return self._lower_bound_at(span[0], position), -self._lower_bound_at(-span[1], position)

    def _lower_bound_at(self, x: Index, position: int) -> Index:
        """A lower bound on `x` in terms of the values that are defined by `position`."""
        if isinstance(x, int):
            return x
        defined_at = self._numbering.atom_defined_at
        kept = {a: f for a, f in x.terms.items() if defined_at(a) <= position}
        return linear(kept) + lower_bound(x - linear(kept))


def overlaps(
    earlier: Bounds, later: Bounds, common: int
) -> Iterator[tuple[tuple[int, int], tuple[int, ...]]]:
    """Each pair of slots whose bytes may overlap, with the levels at which they may.

    `common` is the number of loops around both.
    """
    a, b = earlier.access, later.access
    offsets = [
        list(_colliding_offsets(earlier, later, level, common)) for level in range(common + 1)
    ]
    for first in range(a.slots):
        for second in range(b.slots):
            moved = first * a.pitch - second * b.pitch
            if earlier.low + moved < later.high and later.low < earlier.high + moved:
                apart = later.address - earlier.address - moved
                levels = tuple(
                    level
                    for level, ranges in enumerate(offsets)
                    if any(low < apart < high for low, high in ranges)
                )
                if levels:
                    yield (first, second), levels


def colliding_shifts(earlier: Bounds, later: Bounds, common: int) -> Iterator[tuple[float, float]]:
    """Open ranges of `shift` in which an access of `earlier`'s pattern may overlap `later`."""
    a, b = earlier.access, later.access
    apart = later.address - earlier.address + earlier.shift
    least, most = apart - (a.slots - 1) * a.pitch, apart + (b.slots - 1) * b.pitch
    for level in range(common + 1):
        for low, high in _colliding_offsets(earlier, later, level, common):
            yield least - high, most - low


def _colliding_offsets(
    earlier: Bounds, later: Bounds, level: int, common: int
) -> Iterator[tuple[float, float]]:
    """Open ranges of (later slot's address - earlier slot's) at which the two overlap at `level`.

    If both advance by the same stride, the dependence distance of at least one iteration moves
    the later access on by at least one stride. Otherwise their hulls over the loop are compared.
    """
    depth = level - 1 if level else common
    ours, theirs, advance = earlier.hulls(depth), later.hulls(depth), 0
    if (
        level
        and (stride := earlier.strided_hulls(depth)[1])
        and stride == later.strided_hulls(depth)[1]
    ):
        ours, theirs = earlier.strided_hulls(depth)[0], later.strided_hulls(depth)[0]
        advance = stride * earlier.least_step(depth)
    for start, end in ours:
        for other_start, other_end in theirs:
            low, high = lower_bound(start - other_end), upper_bound(end - other_start)
            yield -inf if advance > 0 else low - advance, inf if advance < 0 else high - advance
