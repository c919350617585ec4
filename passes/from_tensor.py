"""From upstream's slices, concatenation and reshapes to ascend operators."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import tensor
from xdsl.dialects.builtin import DYNAMIC_INDEX, ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from ascend_dialect.builder.tracer import Tracer
from ascend_dialect.core.index import Expr, Index, known, product, variables_of
from ascend_dialect.interface.functions import functions_of, works_on_tensors
from ascend_dialect.ops.attributes import check_type, shape_of
from ascend_dialect.ops.base import require
from ascend_dialect.ops.operators.base import Operator, counted_axis
from ascend_dialect.ops.operators.layouts import ReshapeOp
from ascend_dialect.ops.operators.sizes import dim, encode_sizes
from ascend_dialect.ops.operators.views import ConcatOp, ExtractOp
from ascend_dialect.ops.origins import inherit_origin
from ascend_dialect.reader.xdsl_internals.verifier import verifying

__all__ = ["ConvertTensorToAscendPass"]

_Convertible = (
    tensor.ExtractSliceOp | tensor.ConcatOp | tensor.ExpandShapeOp | tensor.CollapseShapeOp
)


@dataclass(frozen=True)
class ConvertTensorToAscendPass(ModulePass):
    """Turn `tensor.extract_slice`, `concat`, `expand_shape` and `collapse_shape` into operators.

    Offsets and sizes may add and multiply constants and `tensor.dim`. Strides are constants.
    """

    name = "convert-tensor-to-ascend"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in filter(works_on_tensors, functions_of(op).values()):
            for upstream in [x for x in function.walk() if isinstance(x, _Convertible)]:
                with verifying(upstream):
                    check_type(upstream.result)
                    operators = _converted(upstream)
                    for operator in operators:
                        inherit_origin(operator, upstream)
                        operator.verify_()
                Rewriter.replace_op(upstream, operators)


class _Sizes(Tracer):
    def _meaning(self, value: SSAValue) -> Index | None:
        op = value.owner
        if isinstance(op, tensor.DimOp) and isinstance(axis := self.trace(op.index), int):
            return dim(op.source, counted_axis(axis, len(shape_of(op.source))))
        return super()._meaning(value)

    def mixed(self, literals: Iterable[int], values: Sequence[SSAValue]) -> list[Index]:
        """One of upstream's lists, in which a sentinel stands for the next of `values`."""
        given, literals = list(map(self.trace, values)), list(literals)
        require(len(given) == literals.count(DYNAMIC_INDEX), "each `?` needs one operand")
        is_known = all(isinstance(key, tuple) for x in given for key in variables_of(x))
        require(is_known, "a size must be plain arithmetic on constants and on tensor.dim")
        return [given.pop(0) if x == DYNAMIC_INDEX else x for x in literals]


def _converted(op: _Convertible) -> list[Operator]:
    match op:
        case tensor.ConcatOp():
            return [ConcatOp(op.inputs, op.dim.value.data, into=op.result.type)]
        case tensor.ExtractSliceOp():
            return _sliced(op)
        case _ if shape_of(op.result).count(None) <= 1:
            return [ReshapeOp.on([op.src], op.result.type)]
        case tensor.ExpandShapeOp():
            shape = _Sizes().mixed(op.static_output_shape.get_values(), op.dynamic_output_shape)
        case _:
            groups = ([axis.value.data for axis in group] for group in op.reassociation)
            shape = [product(dim(op.src, axis) for axis in group) for group in groups]
    return [_reshape(op.src, shape, op)]


def _reshape(source: SSAValue, shape: Sequence[Index], op: Operation) -> ReshapeOp:
    """To the type of the result of `op`."""
    type = op.results[0].type
    sizes = [size for size, static in zip(shape, shape_of(type)) if static is None]
    operands, encoded = encode_sizes(source, sizes)
    return ReshapeOp.on(operands, type, {"sizes": encoded} if sizes else {})


def _sliced(op: tensor.ExtractSliceOp) -> list[Operator]:
    tracer = _Sizes()
    starts = tracer.mixed(op.static_offsets.get_values(), op.offsets)
    sizes = tracer.mixed(op.static_sizes.get_values(), op.sizes)
    steps = tracer.mixed(op.static_strides.get_values(), op.strides)
    require(not any(isinstance(step, Expr) for step in steps), "a stride must be a constant")
    is_negative = any(isinstance(x, int) and x < 0 for x in (*starts, *sizes))
    require(not is_negative, "an offset or a size cannot be negative")
    slices = [
        slice(start, start if size == 0 else start + (size - 1) * step + 1, known(step))
        for start, size, step in zip(starts, sizes, steps)
    ]
    extract = ExtractOp(op.source, slices)
    if extract.output.type == op.result.type:
        return [extract]
    # Upstream may leave axes of size 1 out of the result.
    dynamic = (n for n, size in enumerate(op.static_sizes.get_values()) if size == DYNAMIC_INDEX)
    shape = [dim(extract, next(dynamic, 0)) if n is None else n for n in shape_of(op.result)]
    return [extract, _reshape(extract.output, shape, op)]
