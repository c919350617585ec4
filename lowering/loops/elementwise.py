"""The body of a step's loops: its function, on one vector of each source."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from xdsl.dialects import arith
from xdsl.dialects.builtin import i1
from xdsl.ir import SSAValue

from ascend_dialect.core.elements import Element
from ascend_dialect.hardware.functions import COPY, Function
from ascend_dialect.interface.loops_stage import INDEX
from ascend_dialect.lowering.loops.builder import Builder
from ascend_dialect.lowering.loops.lanes import VectorLanes
from ascend_dialect.lowering.loops.nests import VectorBody
from ascend_dialect.ops.attributes import scalar_type
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.steps import Scalar, Step

Argument = tuple[Element, SSAValue | None]
"""A type, and the scalar that all lanes share; None for the next vector that the loops load."""


def register(emit: Builder, op: Instruction, scalar: Scalar, as_bits: bool) -> Argument:
    """One of the instruction's scalar sources."""
    element = scalar.element.bits if as_bits else scalar.element
    value = 0 if scalar.field is None else op.fields[scalar.field]
    if isinstance(value, int):
        return element, emit.scalar(element.decode(value), element)
    if value.type in (INDEX, i1):
        value = emit.low_bits(emit.trace(value), element)
    if value.type != scalar_type(element):
        value = emit.value(arith.BitcastOp(value, scalar_type(element)))
    return element, value


def arguments_of(
    emit: Builder, op: Instruction, step: Step, loaded: Iterable[Element]
) -> list[Argument]:
    """`loaded` are the types of the sources that are streams."""
    types = iter(loaded)
    return [
        register(emit, op, x, step.function is COPY)
        if isinstance(x, Scalar)
        else (next(types), None)
        for x in step.sources
    ]


def applying(function: Function, arguments: Sequence[Argument], result: Element) -> VectorBody:
    def body(emit: Builder, lanes: int, sources: Sequence[SSAValue]) -> SSAValue:
        loaded = iter(sources)
        operands = [
            VectorLanes(emit, next(loaded) if x is None else emit.broadcast(x, lanes), element)
            for element, x in arguments
        ]
        return (operands[0] if function is COPY else function.compute(operands, result)).value

    return body


def conversion(source: Element, target: Element) -> VectorBody:
    return lambda emit, _, sources: VectorLanes(emit, sources[0], source).to(target).value


def constant(value: float, element: Element) -> VectorBody:
    return lambda emit, lanes, _: emit.splat(value, element, lanes)
