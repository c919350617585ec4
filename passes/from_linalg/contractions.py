"""Sums of products of two tensors, which become `ascend.block_mmad`."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import Operation, SSAValue

from ascend_dialect.core.layout import ND, Order
from ascend_dialect.ops.attributes import element_of, layout_of, shape_of, tensor_type
from ascend_dialect.ops.base import require
from ascend_dialect.ops.operators.matmul import BlockMmadOp
from ascend_dialect.ops.operators.rows import AddOp
from ascend_dialect.ops.operators.scalars import UPSTREAM
from ascend_dialect.passes.from_linalg.rows import as_output
from ascend_dialect.passes.from_linalg.scalars import MapBuilder, source_of, uniform_number
from ascend_dialect.passes.from_linalg.structured import Axes, Operand, Structured
from ascend_dialect.passes.from_linalg.tensors import Tensors

_WIDENINGS = ("arith.extf", "arith.extsi", "arith.extui")


def factors_of(op: Structured) -> list[Operand] | None:
    """The two operands, if this is work for the cube. Floats need a matrix on either side: with a
    vector it is a reduction along rows, which leaves no part of the unit idle."""
    total = op.yielded[0].owner
    if (
        len(op.outputs) > 1
        or not _is(total, "add")
        or not set(op.accumulators) & set(_operands(total))
    ):
        return None
    product = next((x.owner for x in _operands(total) if _is(x.owner, "mul")), None)
    casts = [x.owner for x in _operands(product) if getattr(x.owner, "name", "") in _WIDENINGS]
    sources = {_result(cast): _operands(cast)[0] for cast in casts}
    inputs = op.input_elements
    factors = [inputs[y] for x in _operands(product) if (y := sources.get(x, x)) in inputs]
    if len(factors) != 2 or not all(set(op.reductions) <= set(x.loops) for x in factors):
        return None
    a, b = (set(x.loops) for x in factors)
    if not set(op.outputs[0].loops) <= a | b:
        return None
    if element_of(op.outputs[0].value).is_float and not (a - b and b - a):
        return None
    is_unsigned = any(getattr(cast, "name", "") == "arith.extui" for cast in casts)
    require(not is_unsigned, "the cube has no unsigned product")
    return factors


def _is(op: object, function: str) -> bool:
    return isinstance(op, Operation) and op.name in (f"arith.{function}f", f"arith.{function}i")


def _operands(op: object) -> Sequence[SSAValue]:
    return op.operands if isinstance(op, Operation) else ()


def _result(op: object) -> SSAValue:
    assert isinstance(op, Operation)
    return op.results[0]


def convert_contraction(tensors: Tensors, op: Structured, a: Operand, b: Operand) -> SSAValue:
    (output,), depth = op.outputs, op.reductions
    # Of the loops that only one factor follows, the last is its side of the matrix.
    m, n = (
        next((loop for loop in reversed(output.loops) if loop not in other.loops), None)
        for other in (b, a)
    )
    if m is not None and n is not None and output.loops.index(n) < output.loops.index(m):
        a, b, m, n = b, a, n, m
    batch = tuple(loop for loop in output.loops if loop not in (m, n))
    # A matmul broadcasts a batch by itself, as long as one factor has it.
    b = _unrepeated(b, [n, *depth, *(loop for loop in batch if loop not in a.loops)])
    a = _unrepeated(a, [m, *depth, *(loop for loop in batch if loop not in b.loops)])
    factors = [_matrices(tensors, a, batch, [m], depth), _matrices(tensors, b, batch, depth, [n])]
    axes, result = (*batch, m, n), output.value.type
    is_direct = axes == output.axes
    shape = shape_of(result) if is_direct else [tensors.size(loop) for loop in axes]
    layout = layout_of(result) if is_direct and layout_of(result).order is Order.NZ else ND
    product = BlockMmadOp.on(factors, tensor_type(element_of(result), shape, layout))
    value = as_output(tensors, tensors.insert(product).output, axes, output)
    return value if uniform_number(output) == 0 else _accumulated(tensors, output, value)


def _unrepeated(operand: Operand, needed: Sequence[int | None]) -> Operand:
    source = source_of(operand)
    return source if set(needed) - {None} <= set(source.loops) else operand


def _matrices(
    tensors: Tensors,
    operand: Operand,
    batch: Axes,
    rows: Sequence[int | None],
    columns: Sequence[int | None],
) -> SSAValue:
    """With the loops of `rows` merged into one axis, and so those of `columns`."""
    order = [loop for loop in operand.loops if loop not in batch]
    if order and order[0] in columns and order[-1] in rows:
        return tensors.swapped(_matrices(tensors, operand, batch, columns, rows))
    while batch and batch[0] not in operand.loops:
        batch = batch[1:]
    value = tensors.arranged(operand, (*batch, *rows, *columns))
    first, split = len(batch), len(batch) + len(rows)
    sides = range(first, split), range(split, split + len(columns))
    return tensors.grouped(value, [*([axis] for axis in range(first)), *sides])


def _accumulated(tensors: Tensors, start: Operand, product: SSAValue) -> SSAValue:
    type = start.value.type
    if source_of(start) == start:
        return tensors.insert(AddOp.on([start.value, product], type)).output
    domain = tuple(start.loops)
    builder = MapBuilder(tensors, domain)
    terms = [builder.element(x) for x in (Operand(product, start.axes), start)]
    total = builder.add(
        UPSTREAM["arith.addf" if element_of(type).is_float else "arith.addi"](*terms)
    )
    (value,) = builder.build(
        [total], [tensor_type(element_of(type), list(map(tensors.size, domain)))]
    )
    return as_output(tensors, value, domain, start)
