"""Elementwise ops and reductions, which become row operators."""

from __future__ import annotations

from collections.abc import Sequence
from math import inf

from xdsl.dialects.builtin import TensorType, f32
from xdsl.ir import Operation, SSAValue
from xdsl.utils.exceptions import VerifyException

from ascend_dialect.core.elements import BF16, F16, F32, I32, Element
from ascend_dialect.ops.attributes import element_of, layout_of, shape_of, tensor_type
from ascend_dialect.ops.base import require
from ascend_dialect.ops.operators.regions import ReduceOp
from ascend_dialect.ops.operators.rows import AddOp, SoftmaxOp
from ascend_dialect.ops.operators.scalars import UPSTREAM, scalar_constant
from ascend_dialect.passes.from_linalg.scalars import MapBuilder, source_of, uniform_number
from ascend_dialect.passes.from_linalg.structured import Axes, Operand, Structured
from ascend_dialect.passes.from_linalg.tensors import Tensors

_COMBINERS = {
    "arith.addf": ("sum", 0.0),
    "arith.maximumf": ("max", -inf),
    "arith.maxnumf": ("max", -inf),
    "arith.minimumf": ("min", inf),
    "arith.minnumf": ("min", inf),
}
"""The reduction that each makes, and its identity."""


def as_output(tensors: Tensors, value: SSAValue, axes: Axes, output: Operand) -> SSAValue:
    return tensors.cast(tensors.arranged(Operand(value, axes), output.axes), output.value.type)


def _type(tensors: Tensors, element: Element, axes: Axes) -> TensorType:
    return tensor_type(element, [tensors.size(loop) for loop in axes])


def convert_elementwise(tensors: Tensors, op: Structured) -> Sequence[SSAValue]:
    domain = tuple(op.outputs[0].loops)
    is_alike = all(set(output.loops) == set(domain) for output in op.outputs)
    require(is_alike, "all results must follow the same loops")
    if len(op.outputs) == 1 and (value := _copy_or_sum(tensors, op)) is not None:
        return [value]
    builder = MapBuilder(tensors, domain, op.elements)
    yielded = list(map(builder.unrounded, op.yielded))
    types = [
        x.value.type if x.axes == domain else _type(tensors, element_of(x.value), domain)
        for x in op.outputs
    ]
    results = builder.build(yielded, types)
    return [as_output(tensors, x, domain, output) for x, output in zip(results, op.outputs)]


def _copy_or_sum(tensors: Tensors, op: Structured) -> SSAValue | None:
    """These need no region."""
    (output,), (yielded,) = op.outputs, op.yielded
    maker = yielded.owner
    is_sum = isinstance(maker, Operation) and maker.name in ("arith.addf", "arith.addi")
    scalars = maker.operands if isinstance(maker, Operation) and is_sum else [yielded]
    operands = [source_of(operand) for x, operand in op.elements.items() if x in scalars]
    if len(operands) != len(scalars) or not all(x.axes for x in operands):
        return None
    if not is_sum and set(operands[0].loops) == set(output.loops):
        return as_output(tensors, operands[0].value, operands[0].axes, output)
    is_whole = all(x.axes == output.axes for x in operands)
    is_whole &= all(layout_of(x.value) == layout_of(output.value) for x in operands)
    if is_sum and is_whole and element_of(output.value) in (F16, BF16, F32, I32):
        return tensors.insert(AddOp.on([x.value for x in operands], output.value.type)).output
    return None


def convert_reduction(tensors: Tensors, op: Structured) -> Sequence[SSAValue]:
    """A map reduces one axis, so several take a map each. Fusion may join them."""
    kept, reduced = tuple(op.outputs[0].loops), op.reductions
    require(
        all(set(x.loops) == set(kept) for x in op.outputs), "all results must follow the same loops"
    )
    require(op.accumulators, "the body must take the running values")
    steps = list(map(_step, op.yielded, op.accumulators))
    builder = MapBuilder(tensors, (*kept, *reduced), op.input_elements)
    terms = [_without_nans(builder, name, builder.scalar(term)) for name, term in steps]
    while True:
        totals = [
            builder.add(ReduceOp(_COMBINERS[name][0], x)) for (name, _), x in zip(steps, terms)
        ]
        if (domain := builder.domain[:-1]) == kept:
            break
        partial = builder.build(totals, [_type(tensors, F32, domain)] * len(totals))
        builder = MapBuilder(tensors, domain)
        terms = [builder.element(Operand(x, domain)) for x in partial]
    for number, ((name, _), output) in enumerate(zip(steps, op.outputs)):
        if uniform_number(output) != _COMBINERS[name][1]:
            totals[number] = builder.add(UPSTREAM[name](builder.element(output), totals[number]))
    # A last axis of size 1 is one that a map can write as it is.
    axes = [x.axes if x.axes == (*kept, None) else kept for x in op.outputs]
    types = [_type(tensors, element_of(x.value), each) for x, each in zip(op.outputs, axes)]
    results = builder.build(totals, types)
    return [as_output(tensors, *each) for each in zip(results, axes, op.outputs)]


def _step(yielded: SSAValue, accumulator: SSAValue) -> tuple[str, SSAValue]:
    """The op that combines the running value with a term, and that term."""
    op = yielded.owner
    if not isinstance(op, Operation) or accumulator not in op.operands or op.name not in _COMBINERS:
        found = f", not {op.name}" if isinstance(op, Operation) else ""
        message = f"the running value must be combined by one of {', '.join(_COMBINERS)}{found}"
        raise VerifyException(message)
    return op.name, op.operands[1] if op.operands[0] is accumulator else op.operands[0]


def _without_nans(builder: MapBuilder, name: str, term: SSAValue) -> SSAValue:
    """`ascend.reduce` passes a NaN on, where `maxnumf` and `minnumf` skip it."""
    if not name.endswith("numf"):
        return term
    return builder.add(UPSTREAM[name](term, builder.add(scalar_constant(_COMBINERS[name][1], f32))))


def convert_softmax(tensors: Tensors, op: Structured, axis: int) -> Sequence[SSAValue]:
    (source,), (output,) = op.inputs, op.outputs
    require(0 <= axis < len(source.axes), f"the operand has no axis {axis}")
    # Swapping two axes is the cheapest way to bring one to the end.
    order = list(source.axes)
    order[axis], order[-1] = order[-1], order[axis]
    rows = tensors.arranged(source, tuple(order))
    type = tensor_type(element_of(output.value), shape_of(rows))
    return [
        as_output(tensors, tensors.insert(SoftmaxOp.on([rows], type)).output, tuple(order), output)
    ]
