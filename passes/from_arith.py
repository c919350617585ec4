"""From upstream `arith` and `math` on tensors to `ascend.map`."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, ModuleOp, TensorType, f32
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter
from xdsl.utils.hints import isa

from ascend_dialect.errors import CompileError
from ascend_dialect.interface.functions import functions_of, works_on_tensors
from ascend_dialect.ops.attributes import element_of
from ascend_dialect.ops.base import require_element
from ascend_dialect.ops.operators.arithmetic import SCALAR_TYPES, number_of
from ascend_dialect.ops.operators.map import MapOp
from ascend_dialect.ops.operators.regions import COMPUTED_AS, YieldOp
from ascend_dialect.ops.operators.scalars import UPSTREAM, scalar_constant
from ascend_dialect.ops.origins import inherit_origin
from ascend_dialect.reader.xdsl_internals.verifier import verifying

__all__ = ["ConvertArithToAscendPass"]

_SPLAT_PARTS = ("arith.constant", "tensor.splat", "tensor.dim")


@dataclass(frozen=True)
class ConvertArithToAscendPass(ModulePass):
    """Turn each `arith` and `math` op on tensors into an `ascend.map`.

    An operand that is one number throughout, as a `dense` constant or a `tensor.splat` of a
    constant, becomes a constant of the region.
    """

    name = "convert-arith-to-ascend"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions_of(op).values():
            if found := [inner for inner in function.walk() if _is_elementwise(inner)]:
                _convert_all(function, found)


def _is_elementwise(op: Operation) -> bool:
    is_upstream = op.dialect_name() in ("arith", "math") and len(op.operands) > 0
    return is_upstream and any(isinstance(type, TensorType) for type in op.result_types)


def _convert_all(function: FuncOp, ops: list[Operation]) -> None:
    if not works_on_tensors(function):
        name = function.sym_name.data
        message = f"{ops[0].name} is on tensors, but @{name} neither takes nor returns any"
        raise CompileError(message, ops[0], ["only a function on tensors is lowered to kernels"])
    for op in ops:
        with verifying(op):
            replacement = _as_map(op)
        Rewriter.replace_op(op, replacement)
    for op in list(function.walk(reverse=True)):
        if op.name in _SPLAT_PARTS and op.results[0].first_use is None:
            Rewriter.erase_op(op)


def _as_map(op: Operation) -> MapOp:
    numbers = {x: number for x in op.operands if (number := splat_number(x)) is not None}
    inputs = list(dict.fromkeys(x for x in op.operands if x not in numbers))
    # A map takes its shape from an operand.
    inputs = inputs or [op.operands[-1]]
    block = Block(arg_types=[computed_type(x) for x in inputs])
    scalars: dict[SSAValue, SSAValue] = dict(zip(inputs, block.args))
    for operand, number in numbers.items():
        block.add_op(constant := scalar_constant(number, computed_type(operand)))
        scalars[operand] = constant.result
    results = operands = [scalars[x] for x in op.operands]
    if op.name == "math.fpowi":
        block.add_op(exponent := _as_float(op.operands[1], operands[1], numbers))
        block.add_op(power := UPSTREAM["math.powf"](operands[0], exponent))
        results = power.results
    # A map widens its operands and rounds its results by itself.
    elif op.name not in ("arith.extf", "arith.truncf"):
        types = [computed_type(x) for x in op.results]
        parts = {"operands": operands, "result_types": types, "properties": dict(op.properties)}
        block.add_op(scalar := UPSTREAM[op.name].create(**parts))
        results = scalar.results
    block.add_op(YieldOp(*results))
    mapped = MapOp.on(inputs, op.result_types, regions=[Region(block)])
    for each in mapped.walk():
        each.location = op.location
    inherit_origin(mapped, op)
    mapped.verify_()
    return mapped


def _as_float(tensor: SSAValue, scalar: SSAValue, numbers: dict[SSAValue, float]) -> Operation:
    is_constant = tensor in numbers
    return scalar_constant(numbers[tensor], f32) if is_constant else arith.SIToFPOp(scalar, f32)


def computed_type(value: SSAValue) -> Attribute:
    if not isinstance(value.type, TensorType):
        return value.type
    return SCALAR_TYPES[COMPUTED_AS[require_element(value, "each tensor", COMPUTED_AS)]]


def splat_number(value: SSAValue) -> float | None:
    """The one number in every element, or that of a scalar constant."""
    op = value.owner
    if isinstance(op, Operation) and op.name == "tensor.splat":
        return number_of(op.operands[0])
    if not isinstance(op, arith.ConstantOp) or not isa(op.value, DenseIntOrFPElementsAttr):
        return number_of(value)
    element, data = element_of(value), op.value.data.data
    first = data[: element.size]
    if data != first * (len(data) // element.size):
        return None
    number = element.decode(int.from_bytes(first, "little"))
    return number != 0 if element.name == "i1" else number
