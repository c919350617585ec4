"""What every operator's expansion within a core needs: buffers, slot counters and piece loops."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from xdsl.dialects import scf
from xdsl.dialects.builtin import IndexType, UnrealizedConversionCastOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ascend_dialect.builder.emitter import Carried, Emitter, named
from ascend_dialect.builder.iter_args import rebuild_for
from ascend_dialect.builder.walks import tested_key
from ascend_dialect.core.elements import Element
from ascend_dialect.core.index import (
    Index,
    ceil_div,
    less,
    lower_bound,
    substitute,
    upper_bound,
    variables_of,
)
from ascend_dialect.core.layout import ND, Layout
from ascend_dialect.hardware.chips import Chip, Space
from ascend_dialect.ops.attributes import shape_of
from ascend_dialect.ops.module_attrs import chip_of
from ascend_dialect.ops.structure.buffers import SliceOp
from ascend_dialect.ops.structure.tiles import CopyOp
from ascend_dialect.passes.tiling.plan import PING_PONG, edge_size

Span = tuple[Index, Index]
"""A start and a size."""


def stage_bytes(chip: Chip) -> int:
    """The size of one tile in UB: the largest power of two of which six fit."""
    return 1 << (chip.capacity(Space.UB) // 6).bit_length() - 1


class Staging:
    """Emits the code that replaces one operator. Buffers are hoisted out of all loops."""

    def __init__(self, emit: Emitter, op: Operation) -> None:
        emit.move_before(op)
        self.emit, self.op, self.chip = emit, op, chip_of(op)
        parent = op.parent_op()
        self.task_loop = parent if isinstance(parent, scf.ForOp) else None
        self.counters: list[Carried] = []
        # Marks where buffers go: before all other code, even if the operator is in no loop.
        self._marker = UnrealizedConversionCastOp.get([], [])
        outermost = op
        while (parent := outermost.parent_op()) is not None and not _holds_buffers(parent):
            outermost = parent
        Rewriter.insert_op(self._marker, InsertPoint.before(outermost))

    @property
    def top(self) -> InsertPoint:
        """Outside all loops and branches of the kernel, or of the operator's variant."""
        return InsertPoint.before(self._marker)

    def alloc(
        self,
        name: str,
        element: Element,
        shape: Sequence[int],
        layout: Layout = ND,
        space: Space = Space.UB,
        copies: int = PING_PONG,
    ) -> SSAValue:
        with self.emit.at(self.top):
            return self.emit.alloc(name, space, element, shape, layout, copies)

    def counter(self, name: str) -> Carried:
        """Which copy of a buffer is next. It carries over from task to task."""
        counter = Carried(name)
        if self.task_loop is not None:
            body = self.task_loop.body.block
            counter.value = self.emit.trace(
                named(body.insert_arg(IndexType(), len(body.args)), name)
            )
        self.counters.append(counter)
        return counter

    def finish(self) -> None:
        """Make the loop over tasks carry the counters."""
        loop, emit = self.task_loop, self.emit
        Rewriter.erase_op(self._marker)
        if loop is None or not self.counters:
            return
        end = loop.body.block.last_op
        assert end is not None
        end.operands = [*end.operands, *(emit.index(counter.value) for counter in self.counters)]
        rebuild_for(loop, added=[emit.index(0)] * len(self.counters))

    def follow_task(self, tiles: Sequence[SSAValue]) -> bool:
        """Whether `tiles` are a function of the task's number, so that `of_task` can move them."""
        if (loop := self.task_loop) is None:
            return False
        needed: list[SSAValue] = []
        for tile in tiles:
            if isinstance(part := tile.owner, SliceOp):
                integers = (self.emit.trace(x) for x in part.integers)
                needed += [part.buffers[0], *(key for x in integers for key in variables_of(x))]
            else:
                needed.append(tile)
        outside = (v for v in needed if v is not loop.body.block.args[0])
        return not any(loop.is_ancestor(value.owner) for value in outside)

    def of_task(self, tile: SSAValue, task: Index, prefix: str = "") -> SSAValue:
        """What `tile` is in another task."""
        assert self.task_loop is not None
        if not isinstance(part := tile.owner, SliceOp):
            return tile
        values = {self.task_loop.body.block.args[0]: task}

        def moved(x: int | SSAValue) -> Index:
            return substitute(self.emit.trace(x), values)

        subscripts = (
            (moved(s[0]), moved(s[1])) if isinstance(s, tuple) else moved(s)
            for s in part.subscripts
        )
        return self.emit.slice(part.buffers[0], *subscripts, name=f"{prefix}{tile.name_hint}")

    def shape(self, tile: SSAValue) -> tuple[Index, ...]:
        return self.emit.view(tile).shape

    def pieces(self, extent: Index, most: Index, name: str, *carry: Carried) -> Iterator[Span]:
        """A loop that covers `extent` in steps of `most`."""
        is_one = upper_bound(extent) <= lower_bound(most)
        count = less(0, extent) if is_one else ceil_div(extent, most)
        for number in self.emit.range(0, count, 1, name, carry):
            yield (0, extent) if is_one else (number * most, edge_size(extent, number * most, most))

    def matrices(
        self, tiles: Sequence[SSAValue], *carry: Carried, kept: int = 2
    ) -> Iterator[list[SSAValue]]:
        """Loops over the axes before the last `kept`, along which the tiles broadcast."""
        rank = max(len(shape_of(tile)) for tile in tiles)
        if rank <= kept:
            yield list(tiles)
            return
        sizes = {tile: self.shape(tile)[0] for tile in tiles if len(shape_of(tile)) == rank}
        count = next((size for size in sizes.values() if size != 1), 1)
        for position in self.emit.range(0, count, 1, "batch", carry):
            inner = [
                self.part(tile, 0 if sizes[tile] == 1 else position) if tile in sizes else tile
                for tile in tiles
            ]
            yield from self.matrices(inner, *carry, kept=kept)

    def part(self, tile: SSAValue, *subscripts: Index | Span) -> SSAValue:
        """A slice that keeps whole the axes with no subscript."""
        rest = [(0, size) for size in self.shape(tile)[len(subscripts) :]]
        name = (tile.name_hint or "tile").removesuffix("_slot").removesuffix("_tile")
        return self.emit.slice(tile, *subscripts, *rest, name=f"{name.removesuffix('_part')}_part")

    def corner(self, buffer: SSAValue, *sizes: Index) -> SSAValue:
        return self.part(buffer, *((0, size) for size in sizes))

    def copy(self, destination: SSAValue, source: SSAValue, **switches: bool) -> None:
        self.emit.insert(CopyOp(destination, source, **switches))

    def load(self, buffer: SSAValue, slot: Index, tile: SSAValue) -> SSAValue:
        """Copy a tile to the start of one copy of `buffer`, and return that copy."""
        staged = self.emit.slot(buffer, slot)
        self.copy(self.corner(staged, *self.shape(tile)), tile)
        return staged

    def store(self, tile: SSAValue, staged: SSAValue) -> None:
        self.copy(tile, self.corner(staged, *self.shape(tile)))


def flip(counter: Carried) -> None:
    counter.value = next_slot(counter.value)


def next_slot(slot: Index) -> Index:
    return (slot + 1) % PING_PONG


def room_for(extent: Index, most: int, unit: int = 1) -> int:
    """The side of a buffer, a multiple of `unit`, that takes `extent` in pieces of up to `most`."""
    needed = ceil_div(upper_bound(extent), unit)
    return unit * max(min(needed, most // unit), 1)


def _holds_buffers(op: Operation) -> bool:
    return tested_key(op) is not None or isinstance(op, FuncOp)
