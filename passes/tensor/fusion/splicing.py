"""Joining the regions of operators that follow one another."""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import dataclass

from xdsl.dialects import arith
from xdsl.dialects.builtin import f32
from xdsl.ir import Block, Region, SSAValue

from ascend_dialect.core.elements import BF16, F16
from ascend_dialect.ops.attributes import element_of, shape_of
from ascend_dialect.ops.operators.arithmetic import SCALAR_TYPES, can_jump
from ascend_dialect.ops.operators.base import Operator, symbolic_shape
from ascend_dialect.ops.operators.map import RowOperator
from ascend_dialect.ops.operators.regions import COMPUTED_AS, Computation, YieldOp
from ascend_dialect.ops.shapes import Shape, ShapeRules
from ascend_dialect.passes.tensor.rewriting import is_overwritten


@dataclass(frozen=True)
class Link:
    """A region on tensors."""

    computation: Computation
    inputs: Sequence[SSAValue]
    results: Sequence[SSAValue]


def is_fusible(op: Operator) -> bool:
    """Whether it may run later than it is written, and loses no check of a size by being fused."""
    if not op.results or any(map(is_overwritten, op.inputs)):
        return False
    shapes, rules = [symbolic_shape(x, n) for n, x in enumerate(op.inputs)], ShapeRules()
    # A named operator may insist on a size where a map would broadcast.
    as_map = RowOperator.domain(op, shapes, rules) if isinstance(op, RowOperator) else ()
    if isinstance(op, RowOperator) and op.static_domain != _static(as_map):
        return False
    return list(map(_static, op.infer_shapes(shapes, rules))) == list(map(shape_of, op.results))


def _static(shape: Shape) -> tuple[int | None, ...]:
    return tuple(size if isinstance(size, int) else None for size in shape)


def spliced(
    links: Sequence[Link], results: Sequence[SSAValue], first: SSAValue | None = None
) -> tuple[Computation, list[SSAValue]]:
    """One region that yields `results`, and its operands. `first` is an f32 or an i32 that has not
    yet been rounded to its type: it is the first argument, and is not among the operands."""
    block, exact = Block(), _needed_exactly(links)
    arguments: dict[tuple[SSAValue, bool], SSAValue] = {}
    scalars: dict[SSAValue, SSAValue] = {}
    if first is not None:
        scalars[first] = _as_stored(block, first, _new_argument(block, first), exact)
    for link in links:
        region, values = link.computation.region, dict[SSAValue, SSAValue]()
        for number, (tensor, argument) in enumerate(zip(link.inputs, region.block.args)):
            key = tensor, number in link.computation.per_row
            if tensor not in scalars and key not in arguments:
                arguments[key] = _new_argument(block, tensor)
                arguments[key].name_hint = argument.name_hint or tensor.name_hint
            values[argument] = scalars[tensor] if tensor in scalars else arguments[key]
        block.add_ops([op.clone(values) for op in link.computation.body])
        for tensor, value in zip(link.results, link.computation.yielded):
            scalars[tensor] = _as_stored(block, tensor, values[value], exact)
    block.add_op(YieldOp(*(scalars[tensor] for tensor in results)))
    start = len(block.args) - len(arguments)
    per_row = tuple(n for n, (_, is_per_row) in enumerate(arguments, start) if is_per_row)
    return Computation(Region(block), per_row), [tensor for tensor, _ in arguments]


def _new_argument(block: Block, tensor: SSAValue) -> SSAValue:
    return block.insert_arg(SCALAR_TYPES[COMPUTED_AS[element_of(tensor)]], len(block.args))


def _needed_exactly(links: Sequence[Link]) -> set[SSAValue]:
    """Tensors that lead to a comparison or the like, where a missed rounding could show in full."""
    exact: set[SSAValue] = set()
    for link in reversed(links):
        jumps = any(map(can_jump, link.computation.body))
        if jumps or not exact.isdisjoint(link.results):
            exact.update(link.inputs)
    return exact


def _as_stored(
    block: Block, tensor: SSAValue, value: SSAValue, exact: Container[SSAValue]
) -> SSAValue:
    if tensor not in exact or element_of(tensor) not in (F16, BF16):
        return value
    narrow = arith.TruncFOp(value, SCALAR_TYPES[element_of(tensor)])
    block.add_ops([narrow, wide := arith.ExtFOp(narrow, f32)])
    return wide.result
