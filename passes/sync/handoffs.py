"""Proposing flags that pass each on-chip buffer from pipe to pipe, a slot at a time.

A phase is a stretch of code in which one pipe uses one slot of a buffer. It waits for the phase
before and signals the phase after, and so holds up nothing else: this is what lets the next load
run while this tile is computed. Nothing here need be right, because every proposal is checked.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from xdsl.dialects import scf
from xdsl.ir import Block, Operation

from ascend_dialect.chips import EVENTS, Core, Pipe
from ascend_dialect.index import Index
from ascend_dialect.passes.outline import Outline, Point, Side, ancestors
from ascend_dialect.passes.sync.dependences import Touch
from ascend_dialect.passes.sync.links import Link, Role, Site


@dataclass(frozen=True)
class _Phase:
    first: Operation
    last: Operation
    pipe: Pipe
    slot: Index


def propose_handoffs(
    touches: Sequence[Touch], core: Core, outline: Outline
) -> list[list[list[Link]]]:
    """For each buffer, some alternative sets of links, best first.

    They differ in how many `scf.if`s they enter. The flags of a guarded prefetch belong inside its
    guard, but those of a load that is skipped when the buffer already holds its data lie outside.
    """
    proposals: list[list[list[Link]]] = []
    for buffer in _buffers(touches):
        if len({touch.pipe for touch in buffer}) > 1:
            finder = _PhaseFinder(buffer, outline)
            options = {
                tuple(finder.phases(guards)): None for guards in range(finder.guards, -1, -1)
            }
            proposals.append([_links(phases, buffer[0].slots, core, outline) for phases in options])
    return proposals


def _buffers(touches: Sequence[Touch]) -> Iterator[list[Touch]]:
    """The touches of each `ascend.alloc`, or of each part of one that is used on its own."""
    by_root: dict[object, list[Touch]] = defaultdict(list)
    for touch in touches:
        if touch.alloc is not None:
            by_root[touch.root, touch.slots, touch.pitch].append(touch)
    for group in by_root.values():
        part: list[Touch] = []
        end = 0
        for touch in sorted(group, key=lambda touch: touch.extent):
            if part and touch.extent[0] >= end:
                yield part
                part = []
            part.append(touch)
            end = max(end, touch.extent[1])
        yield part


class _PhaseFinder:
    def __init__(self, touches: Sequence[Touch], outline: Outline) -> None:
        self._outline = outline
        self._uses: dict[Operation, dict[tuple[Pipe, Index], None]] = defaultdict(dict)
        for touch in touches:
            for op in ancestors(touch.op):
                self._uses[op][touch.pipe, touch.slot] = None
        self.guards = max(
            sum(isinstance(op, scf.IfOp) for op in ancestors(touch.op)) for touch in touches
        )

    def _only_use(self, op: Operation) -> tuple[Pipe, Index] | Operation:
        """The pipe and the slot, if `op` lies within one phase; otherwise `op` itself."""
        use, *others = self._uses[op]
        is_whole = not others and self._outline.known_from(use[1]) <= self._outline.start[op]
        return use if is_whole else op

    def phases(self, guards: int, block: Block | None = None) -> Iterator[_Phase]:
        """In program order, entering up to `guards` nested `scf.if`s that lie within one phase."""
        block = self._outline.kernel.body.block if block is None else block
        for use, group in groupby((op for op in block.ops if op in self._uses), self._only_use):
            ops = list(group)
            is_guarded = all(isinstance(op, scf.IfOp) for op in ops)
            if isinstance(use, tuple) and not (is_guarded and guards):
                yield _Phase(ops[0], ops[-1], *use)
                continue
            for op in ops:
                if not op.regions:
                    yield from (_Phase(op, op, *use) for use in self._uses[op])
                for inner in (block for region in op.regions for block in region.blocks):
                    yield from self.phases(guards - isinstance(use, tuple), inner)


def _links(phases: Sequence[_Phase], slots: int, core: Core, outline: Outline) -> list[Link]:
    turns = [list(group) for _, group in groupby(phases, lambda phase: phase.pipe)]
    pipes = [turn[0].pipe for turn in turns]
    # The pipes take turns in a circle. Where the first also comes last, that is one turn.
    circle = pipes[:-1] if pipes[0] is pipes[-1] else pipes
    sites: dict[tuple[Pipe, Pipe], list[Site]] = defaultdict(list)
    for number, turn in enumerate(turns):
        before, after = (circle[(number + step) % len(circle)] for step in (-1, 1))
        for phase in turn:
            wait, signal = Point(phase.first, Side.BEFORE), Point(phase.last, Side.AFTER)
            sites[before, phase.pipe].append(Site(wait, Role.WAIT, phase.slot))
            sites[phase.pipe, after].append(Site(signal, Role.SET, phase.slot))
    first, last = _scope(phases[0].first, phases[-1].last, outline)
    closing = sites[circle[-1], circle[0]]
    closing[:0] = [Site(Point(first, Side.BEFORE), Role.SET, slot) for slot in range(slots)]
    closing += [Site(Point(last, Side.AFTER), Role.WAIT, slot) for slot in range(slots)]
    return [Link(*pair, tuple(at), slots) for pair, at in sites.items() if pair in EVENTS[core]]


def _scope(first: Operation, last: Operation, outline: Outline) -> tuple[Operation, Operation]:
    """The nearest two ops of one block, outside all loops, that span from `first` to `last`."""
    ends = {op.parent: op for op in ancestors(last)}
    start = next(op for op in ancestors(first) if op.parent in ends and not outline.loops[op])
    return start, ends[start.parent]
