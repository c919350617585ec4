"""Copies from GM that are never made, because the Mmads can read GM instead.

A matmul loads the next slice of A into one slot of an L1 buffer while it multiplies the other, so
no walk over one block can forward that load. But suppose that every write to the buffer fills a
whole slot, in one and the same way, from an argument that the kernel never writes. Then a slot's
contents follow from one number, which is where its latest source starts:

    nd2nz %a_l1[slot], %a[%at]                   starts[slot] = %at
    ...                                    ->    ...
    mmad, packing A from %a_l1[slot]             mmad, packing A from %a[starts[slot] + ...]
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from xdsl.ir import SSAValue

from ascend_dialect.builder.tracer import Tracer
from ascend_dialect.core.index import Index, is_multiple, known
from ascend_dialect.hardware.chips import Space
from ascend_dialect.lowering.loops.plan import Plan
from ascend_dialect.lowering.loops.spans import Span
from ascend_dialect.lowering.loops.stages import Node, Packing, Slot, Stage
from ascend_dialect.ops.attributes import static_bytes
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.structure.buffers import AllocOp


def defer_copies(
    plan: Plan, ops: Sequence[Instruction], stages: Mapping[Instruction, Stage], tracer: Tracer
) -> None:
    """`ops` are all the instructions of a kernel, none of whose arguments overlap."""
    packings = [packing for each in plan.packings.values() for packing in each.values()]
    roots = dict.fromkeys(tracer.place(packing.source.buffer).root.owner for packing in packings)
    allocs = [x for x in roots if isinstance(x, AllocOp) and x.space is Space.L1]
    if not allocs:
        return
    kept = [op for op in ops if op not in plan.dropped]
    written = {
        tracer.place(x).root for op in kept if Space.GM in op.spaces for x in op.written_buffers
    }
    fused = [x for loop in plan.loops.values() for node in loop.nodes for x in node.loads]
    for alloc in allocs:
        whole = Span.at_start_of(alloc.result, tracer).widest

        def is_touched(buffer: SSAValue, whole: Span = whole) -> bool:
            return Span.at_start_of(buffer, tracer).widest.may_meet(whole)

        users = [op for op in kept if any(map(is_touched, op.buffers))]
        copies = [stages[op] for op in users if op in stages]
        if not users or len(copies) < len(users) or any(is_touched(x.buffer) for x in fused):
            continue
        if all(_is_deferrable(x, copies[0], alloc, written, tracer) for x in copies):
            readers = [packing for packing in packings if is_touched(packing.source.buffer)]
            _defer(plan, alloc, copies, readers, tracer)


def _is_deferrable(
    copy: Stage, first: Stage, alloc: AllocOp, written: set[SSAValue], tracer: Tracer
) -> bool:
    """Whether it fills a slot just as `first` does, from an argument of a known size."""
    if not copy.is_copy or copy.dense_axes is None or copy.dense_axes != first.dense_axes:
        return False
    source, size = copy.sources[0], copy.elements[1].size
    return (
        copy.elements == first.elements
        and source.memory is first.sources[0].memory
        and isinstance(source.memory, SSAValue)
        and source.memory not in written
        and all(isinstance(x, int) for count, strides in copy.axes for x in (count, *strides))
        and known(source.stop - source.start) <= (static_bytes(source.memory) or 0)
        and is_multiple(source.start, size)
        and tracer.place(copy.buffers[0]).root is alloc.result
        and copy.target.start == _start_of_slot(copy.buffers[0], alloc, tracer)
        and copy.target.stop - copy.target.start == alloc.copy_bytes
    )


def _start_of_slot(buffer: SSAValue, alloc: AllocOp, tracer: Tracer) -> Index:
    return (alloc.address or 0) + tracer.place(buffer).slot * alloc.copy_bytes


def _defer(
    plan: Plan, alloc: AllocOp, copies: Sequence[Stage], readers: Sequence[Packing], tracer: Tracer
) -> None:
    """Unless some reader cannot follow."""
    first, nodes = copies[0], list[Node]()
    source, size = first.sources[0], first.elements[1].size
    assert isinstance(source.memory, SSAValue) and first.dense_axes is not None
    last_start = known((static_bytes(source.memory) or 0) - (source.stop - source.start)) // size
    for reader in readers:
        load = reader.source
        shift = load.origin.start - _start_of_slot(load.buffer, alloc, tracer)
        is_alike = tracer.place(load.buffer).root is alloc.result and load.element.size == size
        at = (load.at + shift // size).through(first.dense_axes)
        if not is_alike or not is_multiple(shift, size) or at is None:
            return
        nodes.append(Node(first, [replace(load, buffer=source.memory, at=at)]))
        if not reader.admits(nodes[-1]):
            return
    for reader, node in zip(readers, nodes):
        reader.slot = Slot(alloc, tracer.place(reader.source.buffer).slot, last_start)
        reader.nodes.append(node)
    for copy in copies:
        plan.loops.pop(copy.op, None)
        plan.dropped[copy.op] = copy
        plan.deferred[copy.op] = Slot(alloc, tracer.place(copy.buffers[0]).slot, last_start)
