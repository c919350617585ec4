"""Loops for the compound steps: folds, permutations, ramps, lookups and compactions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

from xdsl.dialects import arith
from xdsl.ir import SSAValue

from ascend_dialect.builder.emitter import Carried
from ascend_dialect.core.axes import axes_of
from ascend_dialect.core.elements import UI8, UI32, Element
from ascend_dialect.core.index import Index, ceil_div, equal, upper_bound
from ascend_dialect.lowering.loops.builder import Builder, Pointer, Scratch, clamp
from ascend_dialect.lowering.loops.elementwise import Argument
from ascend_dialect.lowering.loops.lanes import VectorLanes
from ascend_dialect.lowering.loops.masks import enabled_windows
from ascend_dialect.lowering.loops.nests import emit_nest, iterate, loops_of
from ascend_dialect.lowering.loops.reductions import emit_fold
from ascend_dialect.ops.instructions.compound_steps import (
    Bits,
    Compaction,
    CompoundStep,
    Fold,
    Lookup,
    Permutation,
    Ramp,
    lane_position,
)
from ascend_dialect.ops.instructions.steps import Access, AccessKind, Scalar, Step, Stream


class Operands(Protocol):
    """The buffers and fields of the instruction that is being lowered."""

    emit: Builder
    elements: tuple[Element, ...]

    def operand(self, number: int, element: Element) -> Pointer: ...
    def pointers(self, step: Step, as_bits: bool = False) -> list[Pointer]: ...
    def register(self, scalar: Scalar, as_bits: bool) -> Argument: ...
    def check(self, access: Access) -> None: ...


def check_compound(step: CompoundStep, operands: Operands) -> None:
    """The bounds that do not depend on data. The loops check the others as they go."""
    accesses = [access for access in step.accesses() if access.is_certain]
    if isinstance(step, Fold) and step.blank is not None:
        accesses += [access for access in step.accesses() if access.writes]
    for access in accesses:
        operands.check(access)
    if step.walk.bits is None:
        return
    for window in enabled_windows(operands.emit, step.walk):
        lane = step.walk.within(window)
        if isinstance(step, Fold):
            accesses = [access for access in lane.accesses() if not access.writes]
            accesses.append(step.write(step.groups_of(step.lanes_in(window))))
        else:
            accesses = [x for x in replace(step, walk=lane).accesses() if x.is_certain]
        for access in accesses:
            operands.check(access)


def lower_compound(step: CompoundStep, operands: Operands, scratch: Scratch) -> Sequence[SSAValue]:
    """Gives the instruction's results."""
    match step:
        case Fold():
            emit_fold(operands.emit, step, operands.pointers(step.walk), scratch)
        case Permutation():
            _permute(step.walk, operands, scratch)
        case Ramp():
            _ramp(step, operands, scratch)
        case Lookup():
            _look_up(step, operands)
        case _:
            assert isinstance(step, Compaction)
            return [operands.emit.index(_compact(step, operands))]
    return []


def _permute(step: Step, operands: Operands, scratch: Scratch) -> None:
    emit, (target, source) = operands.emit, operands.pointers(step, as_bits=True)
    read = Access(step.streams[1], step.counts, AccessKind.READ)
    count = upper_bound(read.end - read.stream.offset)
    staged = scratch("permuted", count * source.element.size, source.element)
    emit_nest(emit, axes_of([count], [1], [1]), [staged, source])
    emit_nest(emit, loops_of(step), [target, staged])


def _ramp(step: Ramp, operands: Operands, scratch: Scratch) -> None:
    """A table holds the next value of each lane of a repeat."""
    emit, (scalar,) = operands.emit, step.walk.sources
    assert isinstance(scalar, Scalar)
    element, first = operands.register(scalar, False)
    assert first is not None
    c0 = element.c0
    table = scratch("ramp", 8 * c0 * element.size, element)

    def block_at(at: Pointer) -> VectorLanes:
        return VectorLanes(emit, emit.load(at, c0), element)

    for lane in range(c0):
        emit.store_scalar(table + lane, emit.scalar(lane, element))
    emit.store(
        table, (VectorLanes(emit, emit.broadcast(first, c0), element) + block_at(table)).value
    )
    for block in emit.range(0, 7, 1, "block"):
        emit.store(table + (block + 1) * c0, (block_at(table + block * c0) + c0).value)
    target = operands.operand(step.target.buffer, element)
    for repeat in emit.range(0, step.walk.counts[0], 1, "repeat"):
        for block in emit.range(0, ceil_div(step.count, c0), 1, "block"):
            values, at = (
                block_at(table + block % 8 * c0),
                lane_position(step.target, repeat, block * c0),
            )
            emit.store(target + at, values.value, emit.mask(step.count - block * c0, c0))
            emit.store(table + block % 8 * c0, (values + 8 * c0).value)


def _look_up(step: Lookup, operands: Operands) -> None:
    """Innermost axes that share one offset move together."""
    emit, size = operands.emit, operands.elements[0].size
    for part in map(step.walk.within, enabled_windows(emit, step.walk)):
        _, table, words = part.streams
        outer = len(part.counts) - (words.strides[-1] == 0)
        axes = loops_of(part)
        pointers = operands.pointers(part, as_bits=True)
        for to, source, word in iterate(emit, axes[:outer], pointers):
            offset = clamp(emit.as_index(emit.load_scalar(word), UI32, "offset"), 0, (1 << 32) - 1)
            message = f"an offset is {{}}, which is not a multiple of {step.alignment}"
            emit.require(equal(offset % step.alignment, 0), message, offset)
            count = 1 if outer == len(axes) else part.counts[-1]
            chosen = Stream(table.buffer, (1,), table.offset + offset // size)
            operands.check(Access(chosen, (count,), AccessKind.READ))
            emit_nest(emit, axes_of([count], [1], [1]), [to, source + offset // size])


def _compact(step: Compaction, operands: Operands) -> Index:
    emit, element, kept = operands.emit, step.source.element.bits, Carried("kept")
    target, source = (operands.operand(number, element) for number in (0, step.source.buffer))
    for repeat in emit.range(0, step.walk.counts[0], 1, "repeat", [kept]):
        for lane in emit.range(0, step.count, 1, "lane", [kept]):
            is_chosen = _is_chosen(step, operands, repeat, lane)
            with emit.when(is_chosen):
                operands.check(Access(Stream(0, (1,), kept.value), (1,), AccessKind.WRITE))
                value = emit.load_scalar(source + lane_position(step.source, repeat, lane))
                emit.store_scalar(target + kept.value, value)
            kept.value += is_chosen
    return kept.value


def _is_chosen(step: Compaction, operands: Operands, repeat: Index, lane: Index) -> Index:
    emit, choice = operands.emit, step.choice
    if not isinstance(choice, Bits):
        return equal(lane % choice.period, choice.phase)
    at = repeat * choice.stride * step.source.element.size + lane // 8
    byte = emit.as_index(emit.load_scalar(operands.operand(choice.buffer, UI8) + at), UI8)
    return emit.trace(emit.value(arith.ShRUIOp(emit.index(byte), emit.index(lane % 8)))) % 2
