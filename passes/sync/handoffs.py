"""Proposing the flags of a software pipeline: each buffer is handed from pipe to pipe, by slot.

A *phase* is a stretch of code in which one pipe uses one slot of a buffer. It waits for the pipe
of the phase before it, and sets a flag for the pipe of the phase after it. The last phase hands
the slot back to the first, so that flag is set before the loops and awaited after them:

                         set  MTE3_MTE2, 0 and 1
    scf.for %i {
      load  %a[%i % 2]   wait MTE3_MTE2 before it, set MTE2_V    after it, both with id %i % 2
      vadd  %a[%i % 2]   wait MTE2_V    before it, set V_MTE3    after it
      store %a[%i % 2]   wait V_MTE3    before it, set MTE3_MTE2 after it
    }
                         wait MTE3_MTE2, 0 and 1

A load so waits only for the store of two iterations ago, and overlaps the work on the other slot.
This is a heuristic: `pairing.py` and `ordering.py` check all that it proposes.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from xdsl.dialects import scf
from xdsl.ir import Block, Operation

from ascend_dialect.builder.walks import ancestors
from ascend_dialect.core.index import Index, equal, less, lower_bound, negate
from ascend_dialect.hardware.chips import EVENTS, CoreKind, Pipe
from ascend_dialect.passes.analysis.numbering import KernelNumbering, Point, Side
from ascend_dialect.passes.sync.accesses import PipeAccess
from ascend_dialect.passes.sync.links import Link, Site, SiteKind

_Boundary = tuple[tuple[Point, Index], ...]
"""Where a phase begins or ends: points with guards, of which just one holds."""


@dataclass(frozen=True)
class _Phase:
    """Ops `first` to `last` of one block, in which only `pipe` uses the buffer, and only `slot`."""

    first: Operation
    last: Operation
    pipe: Pipe
    slot: Index
    begins: _Boundary
    ends: _Boundary


def propose_handoffs(
    accesses: Sequence[PipeAccess], core: CoreKind, numbering: KernelNumbering
) -> list[list[list[Link]]]:
    """For each buffer, some alternative sets of links, best first.

    They differ in how many `scf.if`s the flags are moved into. Those of a guarded prefetch pair up
    only inside its guard; those of a load that is skipped when the data is there, only outside.
    """
    pipes: dict[Operation, set[Pipe]] = defaultdict(set)
    for access in accesses:
        for op in ancestors(access.op):
            pipes[op].add(access.pipe)
    proposals: list[list[list[Link]]] = []
    for buffer in _buffers(accesses):
        if len({access.pipe for access in buffer}) > 1:
            finder = _PhaseFinder(buffer, pipes, numbering)
            options = dict.fromkeys(tuple(finder.phases(n)) for n in range(finder.guards, -1, -1))
            proposals.append(
                [_links(phases, buffer[0].slots, core, numbering) for phases in options]
            )
    return proposals


def _buffers(accesses: Sequence[PipeAccess]) -> Iterator[list[PipeAccess]]:
    """The accesses of each `ascend.alloc`, split into groups whose bytes do not overlap."""
    by_root: dict[object, list[PipeAccess]] = defaultdict(list)
    for access in accesses:
        if access.alloc is not None and not access.has_unit_flag:
            by_root[access.root, access.slots, access.pitch].append(access)
    for group in by_root.values():
        part: list[PipeAccess] = []
        end = 0
        for access in sorted(group, key=lambda access: access.extent):
            if part and access.extent[0] >= end:
                yield part
                part = []
            part.append(access)
            end = max(end, access.extent[1])
        yield part


class _PhaseFinder:
    """Splits the kernel into one buffer's phases. `pipes` gives the pipes at work in each op."""

    def __init__(
        self,
        accesses: Sequence[PipeAccess],
        pipes: Mapping[Operation, set[Pipe]],
        numbering: KernelNumbering,
    ) -> None:
        self._numbering, self._pipes = numbering, pipes
        self._uses: dict[Operation, dict[tuple[Pipe, Index], None]] = defaultdict(dict)
        for access in accesses:
            for op in ancestors(access.op):
                self._uses[op][access.pipe, access.slot] = None
        self._users: dict[Block | None, list[Operation]] = defaultdict(list)
        """The ops of each block that use the buffer, in program order."""
        for op in sorted(self._uses, key=numbering.start.__getitem__):
            self._users[op.parent].append(op)
        self.guards = max(
            sum(isinstance(op, scf.IfOp) for op in ancestors(access.op)) for access in accesses
        )
        """The most `scf.if`s around any one access."""

    def _only_use(self, op: Operation) -> tuple[Pipe, Index] | Operation:
        """The pipe and the slot, if `op` lies within one phase; otherwise `op` itself.

        As a key for `groupby`, this joins the neighbours of one phase and keeps other ops apart.
        """
        use, *others = self._uses[op]
        is_whole = not others and self._numbering.defined_at(use[1]) <= self._numbering.start[op]
        return use if is_whole else op

    def phases(self, guards: int, block: Block | None = None) -> Iterator[_Phase]:
        """In program order, entering up to `guards` nested `scf.if`s that lie within one phase."""
        block = self._numbering.kernel.body.block if block is None else block
        for use, group in groupby(self._users[block], self._only_use):
            ops = list(group)
            is_guarded = all(isinstance(op, scf.IfOp) for op in ops)
            if isinstance(use, tuple) and not (is_guarded and guards):
                yield self._phase(ops[0], ops[-1], *use)
                continue
            for op in ops:
                if not op.regions:
                    yield from (self._phase(op, op, *use) for use in self._uses[op])
                for inner in (block for region in op.regions for block in region.blocks):
                    yield from self.phases(guards - isinstance(use, tuple), inner)

    def _phase(self, first: Operation, last: Operation, pipe: Pipe, slot: Index) -> _Phase:
        begins, ends = (
            self._boundary(first, Side.BEFORE, pipe),
            self._boundary(last, Side.AFTER, pipe),
        )
        return _Phase(first, last, pipe, slot, begins, ends)

    def _boundary(self, op: Operation, side: Side, pipe: Pipe) -> _Boundary:
        """Where a phase begins or ends, given its first or its last `op`. Usually just beside it.

        If `op` is a loop in which `pipe` has other work before its first use of the buffer, the
        wait is sunk into the first iteration, so as not to hold that work up. A set likewise moves
        into the last iteration. A guarded copy stays outside, in case the loop never runs.
        """
        outside = Point(op, side)
        if not isinstance(op, scf.ForOp):
            return ((outside, 1),)
        work = [child for child in op.body.block.ops if pipe in self._pipes.get(child, ())]
        nearest_first = work if side is Side.BEFORE else work[::-1]
        user = next(child for child in nearest_first if child in self._uses)
        counter, first, stop, step = map(
            self._numbering.tracer.trace, (op.body.block.args[0], op.lb, op.ub, op.step)
        )
        if user is nearest_first[0] or lower_bound(step) < 1:
            return ((outside, 1),)
        is_first, is_last = equal(counter, first), negate(less(counter + step, stop))
        inside = Point(user, side), is_first if side is Side.BEFORE else is_last
        never_runs = negate(less(first, stop))
        return (inside,) if never_runs == 0 else (inside, (outside, never_runs))


def _links(
    phases: Sequence[_Phase], slots: int, core: CoreKind, numbering: KernelNumbering
) -> list[Link]:
    """One link for each hand-over between two pipes. A turn is a run of phases on one pipe."""
    turns = [list(group) for _, group in groupby(phases, lambda phase: phase.pipe)]
    pipes = [turn[0].pipe for turn in turns]
    # If the first pipe also comes last, its two turns are adjacent in the cycle, and count as one.
    cycle = pipes[:-1] if pipes[0] is pipes[-1] else pipes
    sites: dict[tuple[Pipe, Pipe], list[Site]] = defaultdict(list)
    for number, turn in enumerate(turns):
        before, after = (cycle[(number + step) % len(cycle)] for step in (-1, 1))
        for phase in turn:
            for pair, kind, boundary in (
                ((before, phase.pipe), SiteKind.WAIT, phase.begins),
                ((phase.pipe, after), SiteKind.SET, phase.ends),
            ):
                sites[pair] += [Site(point, kind, phase.slot, guard) for point, guard in boundary]
    first, last = _scope(phases[0].first, phases[-1].last, numbering)
    closing = sites[cycle[-1], cycle[0]]
    closing[:0] = [Site(Point(first, Side.BEFORE), SiteKind.SET, slot) for slot in range(slots)]
    closing += [Site(Point(last, Side.AFTER), SiteKind.WAIT, slot) for slot in range(slots)]
    return [Link(*pair, tuple(at), slots) for pair, at in sites.items() if pair in EVENTS[core]]


def _scope(
    first: Operation, last: Operation, numbering: KernelNumbering
) -> tuple[Operation, Operation]:
    """The nearest two ops of one block, outside all loops, that span from `first` to `last`."""
    ends = {op.parent: op for op in ancestors(last)}
    start = next(op for op in ancestors(first) if op.parent in ends and not numbering.loops[op])
    return start, ends[start.parent]
