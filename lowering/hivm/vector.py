"""The copies and instructions of a vector core, as HIVM ops."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from xdsl.dialects import arith, memref
from xdsl.dialects.builtin import IndexType, IntegerAttr, IntegerType, i1
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import Rewriter

from ascend_dialect.builder.emitter import Emitter
from ascend_dialect.builder.runs import line_axis, runs
from ascend_dialect.core.elements import Element
from ascend_dialect.core.index import Index, is_multiple, round_up
from ascend_dialect.core.layout import View
from ascend_dialect.hardware.chips import Space
from ascend_dialect.hardware.functions import COPY
from ascend_dialect.lowering.hivm import dialect as hivm
from ascend_dialect.lowering.hivm.memory import MemrefBuilder, carrier
from ascend_dialect.lowering.hivm.refusal import refuse
from ascend_dialect.ops.attributes import element_of, element_type, layout_of, space_of
from ascend_dialect.ops.base import Mixed
from ascend_dialect.ops.instructions.atomics import ATOMIC_MODES
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.dma import DataCopyOp, DataCopyPadOp
from ascend_dialect.ops.instructions.moves import BroadcastOp, DuplicateOp
from ascend_dialect.ops.instructions.repeats import COUNTER, MASK_FIELDS
from ascend_dialect.ops.instructions.scalar import GetValueOp, SetValueOp
from ascend_dialect.ops.instructions.steps import Scalar, Step
from ascend_dialect.ops.instructions.vector import Elementwise
from ascend_dialect.ops.module_attrs import chip_of
from ascend_dialect.ops.operators.transpose import ConfusionTransposeOp
from ascend_dialect.ops.structure.tiles import CopyOp, ZeroOp
from ascend_dialect.passes.tiling.mover import tile_unit
from ascend_dialect.passes.tiling.staging import Span, Staging
from ascend_dialect.passes.tiling.transpose import heads_of, tile_sizes

VECTOR_OPS = (
    CopyOp,
    ZeroOp,
    DataCopyOp,
    DataCopyPadOp,
    Elementwise,
    BroadcastOp,
    DuplicateOp,
    GetValueOp,
    SetValueOp,
)

_MOVES = {
    (Space.UB, Space.GM): hivm.LoadOp,
    (Space.GM, Space.UB): hivm.StoreOp,
    (Space.UB, Space.UB): hivm.CopyOp,
}
"""By (destination, source)."""


def expand_transposes(kernel: FuncOp) -> None:
    """Turn each ConfusionTranspose in UB into copies, one for each head."""
    emit = Emitter.inside(kernel)
    for op in list(kernel.walk()):
        if isinstance(op, ConfusionTransposeOp):
            staging = Staging(emit, op)
            if op.scenario.has_heads:
                _copy_heads(staging, op)
            else:
                staging.copy(op.output, op.inputs[0], transposed=True)
            staging.finish()
            Rewriter.erase_op(op)


def _copy_heads(staging: Staging, op: ConfusionTransposeOp) -> None:
    emit, scenario, sizes = staging.emit, op.scenario, tile_sizes(staging, op)
    is_merged = "H" in scenario.source.axes + scenario.result.axes
    if is_merged and not is_multiple(sizes["D"], element_of(op.output).c0):
        note = "the same operator on tensors takes heads of any width"
        refuse(op, f"{scenario.name} in UB with heads that start inside a 32-byte block", note)
    for batch in emit.range(0, sizes["B"], 1, "batch"):
        for head in emit.range(0, sizes["N"], 1, "head"):
            to, source = (
                heads_of(staging, tile, side.axes, sizes["D"], batch, head, (0, sizes["S"]))
                for tile, side in ((op.output, scenario.result), (op.inputs[0], scenario.source))
            )
            staging.copy(to, source)


def export_vector_op(memory: MemrefBuilder, op: Operation) -> None:
    """Emit what one of `VECTOR_OPS` does."""
    emit = memory.emit
    for mode in op.modes if isinstance(op, Instruction) else ():
        if mode == "bypass" or mode in ATOMIC_MODES:
            refuse(op, f"{op.name} in mode {mode}")
    match op:
        case CopyOp():
            _copy(memory, op)
        case ZeroOp():
            count = layout_of(op.buffer).capacity(emit.view(op.buffer).shape)
            _fill(memory, op.buffer, 0, count, 0)
        case DuplicateOp():
            if not op.is_count_form:
                refuse(op, f"{op.name} with repeats, strides or a mask")
            offset, count = emit.trace(op.offsets[0]), emit.trace(op.fields["count"])
            _fill(memory, op.buffers[0], offset, count, op.fields["bits"])
        case GetValueOp():
            flat, position = _element(memory, op)
            value = emit.value(memref.LoadOp.get(flat, position), op.result.name_hint)
            op.result.replace_all_uses_with(_bitcast(emit, value, op.result.type))
        case SetValueOp():
            value = _scalar(emit, op.fields["value"], op.elements[0])
            emit.insert(memref.StoreOp.get(value, *_element(memory, op)))
        case _:
            assert isinstance(op, Instruction)
            _instruction(memory, op)


# Tiles


def _copy(memory: MemrefBuilder, op: CopyOp) -> None:
    emit, buffers = memory.emit, (op.destination, op.source)
    to, source = map(emit.view, buffers)
    views = to if op.transposed is None else to.transposed(), source
    spaces = space_of(op.destination), space_of(op.source)
    lines = [line_axis(view) for view in views]
    if Space.GM not in spaces and lines[0] != lines[1]:
        return _transpose(memory, op, views)
    along = lines[spaces.index(Space.GM)] if Space.GM in spaces else lines[0]
    order = [*(axis for axis in range(len(source.axes)) if axis != along), along]
    for spans in _even_parts(emit, views, order, whole=lines if op.in_runs else ()):
        kept = [axis for axis in order if spans[axis][1] != 1 or axis == along]
        sizes = [spans[axis][1] for axis in kept]
        if Space.GM not in spaces:
            sizes[-1] = round_up(sizes[-1], element_of(op.source).c0)
        start = [spans[axis][0] for axis in sorted(spans)]
        windows = (
            memory.window(buffer, view.offset(*start), sizes, [view.axes[a].stride for a in kept])
            for buffer, view in zip(buffers, views)
        )
        emit.insert(_MOVES[spaces](*windows))


def _even_parts(
    emit: Emitter, views: Sequence[View], axes: Sequence[int], whole: Sequence[int]
) -> Iterator[dict[int, Span]]:
    """Loops over the parts in which every view has one stride to an axis.

    `whole` gives, for each view, an axis that is known to lie within one block.
    """
    if not axes:
        yield {}
        return
    axis, *inner = axes
    breaking = [v.axes[axis] for n, v in enumerate(views) if not whole or whole[n] != axis]
    for span in runs(emit, breaking, (0, views[0].shape[axis])):
        for spans in _even_parts(emit, views, inner, whole):
            yield {axis: span} | spans


def _transpose(memory: MemrefBuilder, op: CopyOp, views: Sequence[View]) -> None:
    """It moves whole squares, as the hardware does."""
    unit, windows = tile_unit(element_of(op.source)), list[SSAValue]()
    for buffer, view in zip((op.destination, op.source), views):
        if len(view.axes) != 2 or any(axis.block for axis in view.axes):
            refuse(op, "a transposing copy in UB of anything but an ND or DN matrix")
        view = view if line_axis(view) else view.transposed()
        sizes = [round_up(size, unit) for size in view.shape]
        windows.append(memory.window(buffer, view.offset(0, 0), sizes, [view.axes[0].stride, 1]))
    memory.emit.insert(hivm.TransposeOp(*windows, axes=[1, 0]))


def _fill(
    memory: MemrefBuilder, buffer: SSAValue, offset: Index, count: Index, bits: Mixed
) -> None:
    value = _scalar(memory.emit, bits, element_of(buffer))
    memory.emit.insert(hivm.BroadcastOp(memory.window(buffer, offset, [count], [1]), value))


# Instructions


def _instruction(memory: MemrefBuilder, op: Instruction) -> None:
    fields = memory.emit.fields(op)
    for mode in {"saturate", COUNTER}.intersection(op.modes):
        refuse(op, f"{op.name} in mode {mode}")
    if any(fields.get(field.name, field.default) != field.default for field in MASK_FIELDS):
        refuse(op, f"{op.name} with a bitwise mask")
    if isinstance(op, DataCopyPadOp) and (fields["left"], fields["right"]) != (0, 0):
        refuse(op, f"{op.name} with left or right padding")
    # Any other steps only fill up the last block of each piece.
    step = op.steps(fields, chip_of(op))[0]
    assert isinstance(step, Step)
    if step.streams[0].element is not None:
        refuse(op, f"{op.name} with a gap that may not be whole elements")
    if step.mask is not None:
        refuse(op, f"{op.name} with block strides and a count that may end inside a block")
    last = len(step.counts) - 1
    kept = [axis for axis, count in enumerate(step.counts) if count != 1 or axis == last]
    if isinstance(op, Elementwise):
        _check_strides(op, step, kept)
    windows: list[SSAValue] = []
    repeated: set[int] = set()
    for stream in (step.target, *step.sources):
        if isinstance(stream, Scalar):
            windows.append(_scalar(memory.emit, op.fields[stream.field or ""], stream.element))
            continue
        strides = [stream.strides[axis] for axis in kept]
        sizes = [1 if stride == 0 else step.counts[axis] for axis, stride in zip(kept, strides)]
        for axis in reversed(range(len(kept))):
            if strides[axis] == 0:
                repeated.add(axis)
                strides[axis] = strides[axis + 1] * sizes[axis + 1] if sizes[axis + 1 :] else 1
        offset = memory.emit.trace(op.offsets[stream.buffer]) + stream.offset
        windows.append(memory.window(op.buffers[stream.buffer], offset, sizes, strides))
    if isinstance(op, BroadcastOp):
        kind = hivm.BroadcastOp
    elif step.function is COPY:
        kind, repeated = _MOVES[op.spaces[0], op.spaces[1]], set[int]()
    elif step.function.hivm is not None:
        kind = hivm.elementwise_op(step.function.hivm)
    else:
        refuse(op, op.name)
    memory.emit.insert(kind(*windows, axes=sorted(repeated)))


def _check_strides(op: Elementwise, step: Step, axes: Sequence[int]) -> None:
    """A stride of 0 is a broadcast, which HIVM must be told of."""
    streams = step.streams
    if not all(isinstance(stream.strides[axis], int) for stream in streams for axis in axes):
        refuse(op, f"{op.name} with strides that are only known at run time")
    if any(streams[0].strides[axis] == 0 for axis in axes):
        refuse(op, f"{op.name} whose repeats all write one place")


# Scalars


def _element(memory: MemrefBuilder, op: Instruction) -> tuple[SSAValue, list[SSAValue]]:
    flat, start = memory.locate(op.buffers[0])
    return flat, [memory.emit.index(start + memory.emit.trace(op.offsets[0]))]


def _scalar(emit: Emitter, value: Mixed, element: Element) -> SSAValue:
    """An element from its own value, or from the low bits of an integer."""
    width = 8 * element.size
    bits = IntegerType(width)
    if isinstance(value, int):
        value = emit.value(arith.ConstantOp(IntegerAttr(value, bits, truncate_bits=True)))
    elif value.type in (IndexType(), i1):
        value = emit.value(arith.IndexCastOp(emit.index(emit.trace(value)), bits))
    return _bitcast(emit, value, element_type(carrier(element)))


def _bitcast(emit: Emitter, value: SSAValue, type: Attribute) -> SSAValue:
    return value if value.type == type else emit.value(arith.BitcastOp(value, type))
