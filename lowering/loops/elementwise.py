"""The body of a step's loops: its function, on one vector of each source."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import SSAValue

from ascend_dialect.core.elements import Element
from ascend_dialect.hardware.functions import COPY, Function
from ascend_dialect.lowering.loops.builder import Builder
from ascend_dialect.lowering.loops.lanes import VectorLanes
from ascend_dialect.lowering.loops.nests import VectorBody

Argument = tuple[Element, SSAValue | None]
"""A type, and the scalar that all lanes share; None for the next vector that the loops load."""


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
