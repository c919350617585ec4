"""Dependence analysis: the pairs of one core's accesses that must stay in program order.

Two accesses conflict if their bytes may overlap (`overlaps.py`), one of them writes, and the
hardware does not already order them. Given

    scf.for %i = 0 to 8 {
      load    %rows[%i % 2] <- %x[128 * %i]        (MTE2)
      store   %y[128 * %i]  <- %rows[%i % 2]       (MTE3)
    }

there are these, with the same again for slot 1 of %rows:

    load  -> store    %rows, slot 0    levels 0, 1    read after write
    store -> load     %rows, slot 0    levels 0, 1    write after read
    load  -> load     %rows, slot 0    levels 0, 1    write after write
    store -> store    %y               level 0        write after write

Level 0 is loop-independent, and level 1 is carried by the outermost loop. The loop carries nothing
on %y, since each iteration moves on by as much as it writes.

The test looks only at bytes, so some of these never happen: no store follows a store within one
iteration. `ordering.py` ignores those, since no path has them. For the same reason no dependence
distance is computed here: that a slot comes round every second iteration shows in the paths.

An unrolled kernel that reuses its buffers has a dependence for nearly every pair of instructions,
so they are never all listed. `ordering.py` asks only about the few accesses that may still be
running when another starts, and each answer is remembered.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, product
from math import inf
from typing import NamedTuple

from xdsl.ir import SSAValue

from ascend_dialect.builder.walks import tiling_key_of
from ascend_dialect.hardware.chips import Pipe
from ascend_dialect.interface.contract import DISJOINT_WRITES
from ascend_dialect.ops.instructions.cube import MmadOp
from ascend_dialect.ops.instructions.sync import CrossCoreOp, CrossCoreSetOp
from ascend_dialect.passes.analysis.numbering import KernelNumbering
from ascend_dialect.passes.sync.accesses import PipeAccess, needs_barrier
from ascend_dialect.passes.sync.overlaps import Bounds, colliding_shifts, overlaps


@dataclass(frozen=True)
class Dependence:
    """`later` must not start until `earlier` is done, when they use these `slots`.

    `levels` are those at which their bytes may overlap. At level 0 both are in the same iteration
    of all `common_loops` around them. At level n > 0 the nth of those, from the outermost, carries
    the dependence: they are in different iterations of it, but in the same of the loops outside it.
    """

    earlier: PipeAccess
    later: PipeAccess
    slots: tuple[int, int]
    levels: tuple[int, ...]
    common_loops: int


class _Kind(NamedTuple):
    """All that the rules of conflict ask about an access, other than its bytes."""

    pipe: Pipe
    writes: bool
    tiling_key: int | None
    atomic_kind: str
    has_unit_flag: bool
    is_large_mmad: bool
    copy: tuple[SSAValue | None, SSAValue] | None
    """The roots of its target and its source, if it is a copy."""

    @staticmethod
    def of(access: PipeAccess, numbering: KernelNumbering) -> _Kind:
        op, source = access.op, access.copied_from
        return _Kind(
            access.pipe,
            access.writes,
            tiling_key_of(op),
            access.atomic_kind,
            access.has_unit_flag,
            isinstance(op, MmadOp) and needs_barrier(op, numbering) == 0,
            None if source is None else (access.root, source),
        )


def _may_conflict(a: _Kind, b: _Kind, are_disjoint_writes: bool) -> bool:
    """Whether the two need ordering if they overlap. docs/sync.md has the table of rules."""
    if not (a.writes or b.writes):
        return False
    if None not in (a.tiling_key, b.tiling_key) and a.tiling_key != b.tiling_key:
        return False
    if a.atomic_kind and a.atomic_kind == b.atomic_kind:
        return False
    if a.pipe is not b.pipe:
        return not (a.has_unit_flag and b.has_unit_flag)
    if a.pipe is Pipe.M:
        return not a.is_large_mmad
    if a.pipe is Pipe.S:
        return False
    if a.writes and b.writes:
        return not are_disjoint_writes or bool(a.atomic_kind or b.atomic_kind)
    # Only these pipes can read what they write.
    return a.pipe in (Pipe.V, Pipe.FIX)


class _Sorted:
    """Bit vectors with keys, for finding the union of those whose key is below a value."""

    def __init__(self, entries: Iterable[tuple[int, int]]) -> None:
        entries = sorted(entries)
        self._keys = [key for key, _ in entries]
        self._unions = [0, *accumulate((bits for _, bits in entries), int.__or__)]

    def below(self, key: float) -> int:
        return self._unions[bisect_left(self._keys, key)]


class Dependences:
    """Those among one core's `accesses`, found on demand.

    `others` are the accesses of the other kind of core. A set of accesses is a bit vector, with a
    bit for each access, each of its slots, and each level of the loops around it.
    """

    def __init__(
        self,
        accesses: Sequence[PipeAccess],
        others: Sequence[PipeAccess],
        numbering: KernelNumbering,
        is_wanted: Callable[[PipeAccess, PipeAccess], bool] | None = None,
    ) -> None:
        """`is_wanted` may leave out pairs, by their pipes or by whether they have a buffer."""
        self.accesses, self._numbering, self._is_wanted = accesses, numbering, is_wanted
        self.first_bit: dict[PipeAccess, int] = {}
        self._owners: list[PipeAccess] = []
        """The access of each bit."""
        for access in accesses:
            self.first_bit[access] = len(self._owners)
            self._owners += [access] * access.slots * self.levels(access)
        self._bounds = {access: Bounds(access, numbering) for access in accesses if access.spans}
        self._kinds = {access: _Kind.of(access, numbering) for access in self._bounds}
        self._of_kind: dict[_Kind, int] = defaultdict(int)
        for access, kind in self._kinds.items():
            self._of_kind[kind] |= self.bits(access)
        self._by_shift = self._index_patterns()
        self._found: dict[tuple[PipeAccess, PipeAccess], list[Dependence]] = {}
        self._suspects = {access: [0] * access.slots for access in accesses}
        """For each slot, the bits that it is not yet known to be independent of."""
        for access, bits in (*self._by_extent(), *self._around_cross_core_flags(others)):
            self._suspects[access] = [old | bits for old in self._suspects[access]]

    def levels(self, access: PipeAccess) -> int:
        return len(self._numbering.loops[access.op]) + 1

    def bit(self, access: PipeAccess, slot: int, level: int = 0) -> int:
        return 1 << self.first_bit[access] + slot * self.levels(access) + level

    def bits(self, access: PipeAccess) -> int:
        """Those of all its slots and levels."""
        return ((1 << access.slots * self.levels(access)) - 1) << self.first_bit[access]

    def __iter__(self) -> Iterator[Dependence]:
        for access in self.accesses:
            for slot in range(access.slots):
                yield from self.on(-1, access, slot)

    def may_be_on(self, running: int, later: PipeAccess, slot: int) -> bool:
        """A quick test. If it fails, `on` would find nothing."""
        return bool(running & self._suspects[later][slot])

    def on(self, running: int, later: PipeAccess, slot: int) -> Iterator[Dependence]:
        """The dependences of `later`, using `slot`, on the set `running`. The nearest is first."""
        preceding = self.bit(later, 0) - 1
        while pending := running & self._suspects[later][slot]:
            earlier = self._owners[(pending & preceding or pending).bit_length() - 1]
            for dependence in self._between(earlier, later):
                if dependence.slots[1] == slot and running & self._awaited(dependence):
                    yield dependence
            running &= ~self.bits(earlier)

    def _awaited(self, dependence: Dependence) -> int:
        """The earlier access's bits. A loop that is around only that access counts as level 0."""
        return sum(
            self.bit(dependence.earlier, dependence.slots[0], level)
            for level in range(self.levels(dependence.earlier))
            if (level if level <= dependence.common_loops else 0) in dependence.levels
        )

    def _between(self, earlier: PipeAccess, later: PipeAccess) -> list[Dependence]:
        """Test one pair, and take all that this shows to be independent off the suspects."""
        if (earlier, later) not in self._found:
            found, independent = self._test(earlier, later)
            self._found[earlier, later], suspects = found, self._suspects[later]
            suspects[:] = [bits & ~(independent | self.bits(earlier)) for bits in suspects]
            for dependence in found:
                suspects[dependence.slots[1]] |= self._awaited(dependence)
        return self._found[earlier, later]

    def _test(self, earlier: PipeAccess, later: PipeAccess) -> tuple[list[Dependence], int]:
        """The pair's dependences, and other accesses that have none with `later` for one reason."""
        numbering = self._numbering
        common = numbering.common_loops(earlier.op, later.op)
        is_wanted = self._is_wanted is None or self._is_wanted(earlier, later)
        if not (earlier.spans and later.spans):
            pairs, levels = product(range(earlier.slots), range(later.slots)), range(common + 1)
            found = [Dependence(earlier, later, slots, tuple(levels), common) for slots in pairs]
            return found if is_wanted else [], 0
        a, b = self._kinds[earlier], self._kinds[later]
        is_one_write = earlier is later or (a.copy is not None and a.copy == b.copy)
        is_promised = is_one_write and DISJOINT_WRITES in numbering.kernel.attributes
        if not (is_wanted and _may_conflict(a, b, is_promised)):
            return [], 0 if earlier is later else self._of_kind[a]
        ours, theirs = self._bounds[earlier], self._bounds[later]
        if not common and numbering.start[earlier.op] >= numbering.start[later.op]:
            return [], 0
        found = [Dependence(earlier, later, *at, common) for at in overlaps(ours, theirs, common)]
        if found or (alike := self._by_shift.get(ours.pattern)) is None:
            return found, 0
        missing = alike.below(inf)
        for low, high in colliding_shifts(ours, theirs, common):
            missing &= ~alike.below(high) | alike.below(low + 1)
        return [], missing

    def _index_patterns(self) -> dict[Hashable, _Sorted]:
        """So that one test settles all the copies of an unrolled access with a symbolic address."""
        groups: dict[Hashable, list[Bounds]] = defaultdict(list)
        for bounds in self._bounds.values():
            groups[bounds.pattern].append(bounds)
        return {
            pattern: _Sorted((bounds.shift, self.bits(bounds.access)) for bounds in group)
            for pattern, group in groups.items()
            if len(group) > 1
        }

    def _by_extent(self) -> Iterator[tuple[PipeAccess, int]]:
        """Each access, with those in the same memory whose constant bounds overlap its own."""
        by_memory: dict[object, list[Bounds]] = defaultdict(list)
        for access, bounds in self._bounds.items():
            by_memory[access.memory].append(bounds)
        for group in by_memory.values():
            starts = _Sorted((bounds.low, self.bits(bounds.access)) for bounds in group)
            ends = _Sorted((bounds.last, self.bits(bounds.access)) for bounds in group)
            for bounds in group:
                yield bounds.access, starts.below(bounds.last) & ~ends.below(bounds.low + 1)

    def _around_cross_core_flags(
        self, others: Sequence[PipeAccess]
    ) -> Iterator[tuple[PipeAccess, int]]:
        """A `cross_core_set` waits only for its own pipe, but other cores take it to release all
        shared memory. So it depends on the accesses of every other pipe to that memory. In the same
        way, those accesses depend on a `cross_core_wait` that holds only one pipe.
        """
        flags = [access for access in self.accesses if isinstance(access.op, CrossCoreOp)]
        if any(isinstance(x.op, CrossCoreOp) and x.op.is_barrier for x in [*flags, *others]):
            # Cores of this kind run this same code, and share GM.
            others = [*others, *(access for access in self._bounds if access.alloc is None)]
        used, written = {x.root for x in others}, {x.root for x in others if x.writes}
        shared = [x for x in self._bounds if x.root in (used if x.writes else written)]
        sets = [flag for flag in flags if isinstance(flag.op, CrossCoreSetOp)]
        waits = [flag for flag in flags if not isinstance(flag.op, CrossCoreSetOp)]
        for earlier, later in ((shared, sets), (waits, shared)):
            on_other_pipes = {
                pipe: sum(self.bits(access) for access in earlier if access.pipe is not pipe)
                for pipe in {access.pipe for access in later}
            }
            yield from ((access, on_other_pipes[access.pipe]) for access in later)
