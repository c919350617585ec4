"""The loops of an instruction into which earlier ones were forwarded."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from xdsl.ir import SSAValue

from ascend_dialect.core.elements import I64, Element
from ascend_dialect.core.index import Index, is_multiple, less, upper_bound
from ascend_dialect.hardware.functions import COPY
from ascend_dialect.lowering.loops.builder import Builder, Pointer, Scratch, Values, clamp
from ascend_dialect.lowering.loops.elementwise import applying, arguments_of
from ascend_dialect.lowering.loops.function import FunctionLowering
from ascend_dialect.lowering.loops.lanes import VectorLanes
from ascend_dialect.lowering.loops.mmad import Fractals
from ascend_dialect.lowering.loops.nests import is_worth_streaming
from ascend_dialect.lowering.loops.stages import Load, Node, Packing, Slot, Stage, VectorLoop

Counters = Mapping[str, Index]
"""The value of each placeholder."""


def emit_fused(function: FunctionLowering, loop: VectorLoop, streams: bool) -> None:
    """With `streams`, the target is too large to be worth caching."""
    _Fusion(function, loop).emit_loops(streams)


def emit_deferred(function: FunctionLowering, copy: Stage, slot: Slot, scratch: Scratch) -> None:
    emit = function.emit
    start = emit.adopt(copy.sources[0].start) // copy.elements[1].size
    emit.store_scalar(_start_of(emit, slot, scratch), emit.low_bits(start, I64))


def _start_of(emit: Builder, slot: Slot, scratch: Scratch) -> Pointer:
    alloc = slot.alloc
    starts = scratch(f"starts{alloc.address}", alloc.copy_count * I64.size, I64)
    return starts + emit.adopt(slot.number)


def fractals_of(function: FunctionLowering, packing: Packing, scratch: Scratch) -> Fractals:
    emit, load = function.emit, packing.source
    start, strides = function.array(load.buffer, load.element), load.at.strides(load.element.c0)
    if (slot := packing.slot) is not None:
        # A slot that was never filled may hold anything, but is still read within the argument.
        recorded = emit.as_index(emit.load_scalar(_start_of(emit, slot, scratch)), I64, "start")
        start += clamp(recorded, 0, slot.last_start)
    assert strides is not None

    def at(across: Index, along: Index) -> Pointer:
        return start + emit.adopt(load.at.base, {"across": across, "along": along})

    return Fractals(at, *strides)


class _Fusion:
    def __init__(self, function: FunctionLowering, loop: VectorLoop) -> None:
        self.emit, self.loop = function.emit, loop
        self.nodes = [*reversed(loop.nodes), Node(loop.stage, loop.loads)]
        """In program order."""
        self.bodies = {
            node: applying(
                node.stage.step.function,
                arguments_of(self.emit, node.stage.op, node.stage.step, _types(node)[1:]),
                _types(node)[0],
            )
            for node in self.nodes
        }
        self.arrays = {
            load: function.array(load.buffer, element)
            for node in self.nodes
            for load, element in zip(node.loads, _types(node)[1:])
            if load.forwarded is None
        }
        self.arrays[loop.target] = function.array(loop.target.buffer, _types(self.nodes[-1])[0])

    def emit_loops(self, streams: bool) -> None:
        emit, loop, lanes = self.emit, self.loop, self.loop.lanes
        counts, length = [emit.adopt(axis.count) for axis in loop.outer], emit.adopt(loop.length)
        is_streamed = (
            streams and is_worth_streaming(upper_bound(length) * loop.target.element.size) == 1
        )
        if length == lanes and loop.outer and loop.outer[-1].strides[0] == 0:
            for counters in self._iterate(counts[:-1]):
                self._accumulate(counters, counts[-1])
            return
        for counters in self._iterate(counts):
            for v in emit.range(0, length // lanes, 1, "v"):
                at = {**counters, "vector": v}
                emit.store(self._pointer(loop.target, at), self._compute(at), None, is_streamed)
            if not is_multiple(length, lanes):
                at, rest = {**counters, "vector": length // lanes}, length % lanes
                with emit.when(less(0, rest)):
                    value = self._compute(at, rest)
                    emit.store(self._pointer(loop.target, at), value, emit.mask(rest, lanes))

    def _iterate(self, counts: list[Index]) -> Iterator[Counters]:
        if not counts:
            yield {}
            return
        for counters in self._iterate(counts[:-1]):
            for i in self.emit.range(0, counts[-1], 1, "i"):
                yield {**counters, f"outer{len(counters)}": i}

    def _accumulate(self, counters: Counters, count: Index) -> None:
        """Every repeat writes the same vector, which so stays in registers."""
        emit, loop = self.emit, self.loop
        target = self._pointer(loop.target, counters)
        updated = [load for n, load in enumerate(loop.loads, 1) if loop.stage.updates(n)]

        def step(repeat: Index, total: Values) -> Values:
            at = {**counters, f"outer{len(counters)}": repeat}
            old = VectorLanes(emit, total[0], target.element)
            return [self._compute(at, held=dict.fromkeys(updated, old))]

        with emit.when(less(0, count)):
            (total,) = emit.fold(count, "repeat", [emit.load(target, loop.lanes)], step)
            emit.store(target, total)

    def _pointer(self, load: Load, counters: Counters) -> Pointer:
        return self.arrays[load] + self.emit.adopt(load.at.base, counters)

    def _compute(
        self,
        counters: Counters,
        count: Index | None = None,
        held: Mapping[Load, VectorLanes] | None = None,
    ) -> SSAValue:
        """One vector of the target. With `count`, only so many lanes may touch memory."""
        emit = self.emit
        values: dict[Node | Load, VectorLanes] = dict((held or {}).items())
        for node in self.nodes:
            result, *types = _types(node)
            for load in node.loads:
                if (load.forwarded or load) not in values:
                    values[load] = self._load(load, counters, count)
            sources = [values[x.forwarded or x].bitcast(t).value for x, t in zip(node.loads, types)]
            values[node] = VectorLanes(
                emit, self.bodies[node](emit, self.loop.lanes, sources), result
            )
        return values[self.nodes[-1]].value

    def _load(self, load: Load, counters: Counters, count: Index | None) -> VectorLanes:
        emit, at, offsets = self.emit, self._pointer(load, counters), load.at.offsets
        if (window := max(offsets) + 1) == 1:
            return VectorLanes(emit, emit.broadcast(emit.load_scalar(at), len(offsets)), at.element)
        mask = None if count is None else emit.mask(count, window)
        loaded = VectorLanes(emit, emit.load(at, window, mask), at.element)
        return loaded if offsets == tuple(range(window)) else loaded.shuffled(offsets)


def _types(node: Node) -> list[Element]:
    """Of the target, and then of each load. A copy moves bits."""
    is_move = node.stage.step.function is COPY
    return [element.bits if is_move else element for element in node.stage.elements]
