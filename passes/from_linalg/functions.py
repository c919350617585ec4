"""Converting the linalg ops of one function, and clearing away what only served them."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects import arith, scf, tensor
from xdsl.dialects.builtin import FunctionType, IntegerAttr, TensorType
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa

from ascend_dialect.errors import CompileError
from ascend_dialect.interface.functions import works_on_tensors
from ascend_dialect.interface.index_values import IndexValues
from ascend_dialect.ops.attributes import shape_of
from ascend_dialect.ops.operators.arithmetic import SCALAR_TYPES, number_of
from ascend_dialect.passes.from_linalg import contractions, rows
from ascend_dialect.passes.from_linalg.scalars import is_broadcast
from ascend_dialect.passes.from_linalg.structured import Operand, Structured
from ascend_dialect.passes.from_linalg.tensors import Tensors
from ascend_dialect.reader.xdsl_internals.linalg import NAMES

_WHAT_CONVERTS = "what converts is elementwise, a reduction, a transposition or a contraction"
_WITHOUT_EFFECTS = ("arith", "math", "tensor", "linalg")


def convert_function(function: FuncOp) -> None:
    if works_on_tensors(function):
        _box_scalars(function)
    ops = [op for block in function.body.blocks for op in _ops_of(block)]
    for op in ops:
        if isinstance(op, tensor.DimOp):
            _forward_dim(op)
    _erase_unused(function)
    # Whether a broadcast or a cast is needed at all shows only once its users are converted.
    ops = [op for op in ops if op.parent is not None]
    later = [op for op in ops if op.name in ("tensor.splat", "tensor.cast") or is_broadcast(op)]
    waiting = set(later)
    for op in ops:
        if op.dialect_name() == "linalg" and op not in waiting:
            _convert(op)
    for op in reversed(later):
        if op.results[0].first_use is None:
            Rewriter.erase_op(op)
        elif not _is_arith_splat(op):
            _convert(op)
    _erase_unused(function)


def _box_scalars(function: FuncOp) -> None:
    """Make each argument that is one element a tensor of rank 0, as a kernel reads it from GM."""
    entry = function.body.blocks[0]
    for argument in [x for x in entry.args if x.type in SCALAR_TYPES.values()]:
        type, uses = argument.type, list(argument.uses)
        boxed = Rewriter.replace_value_with_new_type(argument, TensorType(type, []))
        element = tensor.ExtractOp(boxed, [], type)
        element.location = function.location
        Rewriter.insert_op(element, InsertPoint.at_start(entry))
        for use in uses:
            use.operation.operands[use.index] = element.result
    function.function_type = FunctionType.from_lists(
        entry.arg_types, function.function_type.outputs.data
    )


def _ops_of(block: Block) -> list[Operation]:
    """With those in loops and branches, but not those in the bodies of linalg ops."""
    ops: list[Operation] = []
    for op in block.ops:
        ops.append(op)
        if isinstance(op, scf.ForOp | scf.IfOp):
            ops += (x for region in op.regions for inner in region.blocks for x in _ops_of(inner))
    return ops


def _forward_dim(op: tensor.DimOp) -> None:
    maker, axis = op.source.owner, IndexValues().constant(op.index)
    is_temporary = isinstance(maker, Operation) and maker.name in (*NAMES, "tensor.splat")
    if is_temporary and axis is not None and 0 <= axis < len(shape_of(op.source)):
        Rewriter.replace_op(op, [], [Tensors(op).dim(op.source, axis)])


def _erase_unused(function: FuncOp) -> None:
    """Not left to DCE, as linalg's ops declare no effects."""
    for op in reversed([op for block in function.body.blocks for op in _ops_of(block)]):
        is_unused = op.results and all(result.first_use is None for result in op.results)
        if is_unused and op.dialect_name() in _WITHOUT_EFFECTS:
            Rewriter.erase_op(op)


def _is_arith_splat(op: Operation) -> bool:
    """Whether `convert-arith-to-ascend` will make it a constant of each user's region."""
    if op.name != "tensor.splat" or number_of(op.operands[0]) is None:
        return False
    return all(
        user.dialect_name() in ("arith", "math")
        and not all(isinstance(x.owner, tensor.SplatOp | arith.ConstantOp) for x in user.operands)
        for user in (use.operation for use in op.results[0].uses)
    )


def _convert(op: Operation) -> None:
    if op.dialect_name() == "linalg" and op.name not in NAMES:
        raise CompileError(f"cannot convert {op.name}", op, [_WHAT_CONVERTS])
    used = [result for result in op.results if result.first_use is not None]
    try:
        values = _converted(op, used)
    except VerifyException as error:
        raise CompileError(f"cannot convert {op.name}: {error}", op) from None
    for old, new in zip(used, values, strict=True):
        new.name_hint = new.name_hint or old.name_hint
        old.replace_all_uses_with(new)
    Rewriter.erase_op(op)


def _converted(op: Operation, used: Sequence[SSAValue]) -> Sequence[SSAValue]:
    if op.name == "tensor.cast":
        return [Tensors(op).cast(op.operands[0], op.results[0].type)]
    if op.name == "tensor.splat":
        output = Operand(op.results[0], tuple(range(len(shape_of(op.results[0])))))
        structured = Structured([], [output], {}, [], op.operands[:1])
        return rows.convert_elementwise(Tensors(op, [output]), structured)
    structured = Structured.of(op)
    tensors = Tensors(op, structured.operands)
    if op.name == "linalg.softmax":
        axis = op.get_attr_or_prop("dimension")
        return rows.convert_softmax(
            tensors, structured, axis.value.data if isa(axis, IntegerAttr) else -1
        )
    kept = [number for number, result in enumerate(op.results) if result in used]
    structured = structured.only(kept)
    if not structured.reductions:
        return rows.convert_elementwise(tensors, structured)
    if (factors := contractions.factors_of(structured)) is not None:
        return [contractions.convert_contraction(tensors, structured, *factors)]
    return rows.convert_reduction(tensors, structured)
