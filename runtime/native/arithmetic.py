"""`arith`, `math`, and the `vector` ops that touch no memory.

A property test holds these to the table in `runtime/codegen/semantics.py`. No input gives LLVM
undefined behaviour or poison. f16 and bf16 are computed in f32, and rounded after each op.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from xdsl.dialects import arith, vector
from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IntegerAttr,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.utils.hints import isa
from xdsl.utils.type import get_element_type_or_self

from ascend_dialect.core.elements import ELEMENTS
from ascend_dialect.runtime.data.arrays import dtype_of
from ascend_dialect.runtime.native.halves import narrow, widen
from ascend_dialect.runtime.native.scope import Scope, translates
from ascend_dialect.runtime.native.writer import FLOAT, I1, I32, I64, Type, UnsupportedError, Value

_INTEGER = {"addi": "add", "subi": "sub", "muli": "mul", "andi": "and", "ori": "or", "xori": "xor"}
_SHIFTS = {"shli": "shl", "shrui": "lshr", "shrsi": "ashr"}
_EXTREMES = {"minsi": "smin", "maxsi": "smax", "minui": "umin", "maxui": "umax"}
_FLOAT = {"addf": "fadd", "subf": "fsub", "mulf": "fmul", "divf": "fdiv"}
_FLOAT_INTRINSICS = {
    "arith.maximumf": "maximum",
    "arith.minimumf": "minimum",
    "arith.maxnumf": "maximumnum",
    "arith.minnumf": "minimumnum",
    "math.sqrt": "sqrt",
    "vector.fma": "fmuladd",
}
_DIVISIONS = ("divui", "remui", "ceildivui", "divsi", "remsi", "floordivsi", "ceildivsi")


def _in_arith(names: Any) -> list[str]:
    return [f"arith.{name}" for name in names]


def _short(op: Operation) -> str:
    return op.name.removeprefix("arith.")


def _result_type(op: Operation) -> Type:
    return Type.of(op.results[0].type)


def _wide(s: Scope, value: SSAValue) -> Value:
    return widen(s, s.value(value), get_element_type_or_self(value.type), s.unit.cpu)


def _narrowed(s: Scope, value: Value, op: Operation) -> Value:
    return narrow(s, value, get_element_type_or_self(op.results[0].type), s.unit.cpu)


def _wide_result_type(op: Operation) -> Type:
    type = _result_type(op)
    return type.with_element(FLOAT) if type.bits == 16 else type


def _literal(number: float, element: Attribute) -> str:
    type = Type.of(element)
    if isinstance(number, int):
        return str(number % (1 << type.bits))
    with np.errstate(all="ignore"):
        bits = np.array(number).astype(dtype_of(ELEMENTS[str(element)])).view(f"u{type.bits // 8}")
    return str(bits) if type.bits == 16 else f"bitcast (i{type.bits} {bits} to {type})"


@translates("arith.constant")
def constant(s: Scope, op: arith.ConstantOp) -> Value:
    type, element = _result_type(op), get_element_type_or_self(op.result.type)
    if isa(op.value, IntegerAttr | FloatAttr):
        return type.constant(_literal(op.value.value.data, element))
    if not isa(op.value, DenseIntOrFPElementsAttr):
        raise UnsupportedError("its value is not made of numbers")
    numbers: Any = op.value.get_values()
    return Value(type, f"<{', '.join(f'{type.scalar} {_literal(x, element)}' for x in numbers)}>")


@translates(*_in_arith(_INTEGER))
def integer_binary(s: Scope, op: Operation) -> Value:
    return s.binary(_INTEGER[_short(op)], *s.values(op.operands))


@translates(*_in_arith(_SHIFTS))
def shift(s: Scope, op: Operation) -> Value:
    x, amount = s.values(op.operands)
    # A shift by the whole width would give poison, which could defeat a later check.
    return s.binary(_SHIFTS[_short(op)], x, s.binary("and", amount, x.type.bits - 1))


@translates(*_in_arith(_EXTREMES))
def extreme(s: Scope, op: Operation) -> Value:
    return s.intrinsic(_EXTREMES[_short(op)], _result_type(op), *s.values(op.operands))


@translates(*_in_arith(_DIVISIONS))
def division(s: Scope, op: Operation) -> Value:
    name, (x, y) = _short(op), s.values(op.operands)
    is_plain = y.name.isdigit() and 0 < int(y.name) < 1 << y.type.bits - 1
    if not is_plain:
        is_zero = s.compare("eq", y, 0)
        is_zero = s.intrinsic("vector.reduce.or", I1, is_zero) if y.type.lanes else is_zero
        s.trap_if(is_zero, op, "division by zero")
    if name.endswith("si") and not is_plain:
        # INT_MIN / -1 traps on x86. Its wrapped quotient and its remainder are those of / 1.
        is_least = s.compare("eq", x, 1 << x.type.bits - 1)
        y = s.select(s.binary("and", is_least, s.compare("eq", y, -1)), y.type.constant(1), y)
    sign = name[-2]
    if name.startswith(("div", "rem")):
        return s.binary(sign + name[:3], x, y)
    is_inexact = s.compare("ne", s.binary(f"{sign}rem", x, y), 0)
    if sign == "s":
        has_sign = s.compare("slt" if name == "floordivsi" else "sge", s.binary("xor", x, y), 0)
        is_inexact = s.binary("and", is_inexact, has_sign)
    step = s.resize(is_inexact, x.type, "zext")
    return s.binary("sub" if name == "floordivsi" else "add", s.binary(f"{sign}div", x, y), step)


@translates("arith.cmpi")
def compare_integers(s: Scope, op: arith.CmpiOp) -> Value:
    predicate = _predicate(op, arith.CMPI_COMPARISON_OPERATIONS)
    return s.compare(predicate, s.value(op.lhs), s.value(op.rhs))


@translates("arith.cmpf")
def compare_floats(s: Scope, op: arith.CmpfOp) -> Value:
    predicate = _predicate(op, arith.CMPF_COMPARISON_OPERATIONS)
    return s.compare(predicate, _wide(s, op.lhs), _wide(s, op.rhs), "fcmp")


def _predicate(op: arith.CmpiOp | arith.CmpfOp, names: list[str]) -> str:
    if not 0 <= op.predicate.value.data < len(names):
        raise UnsupportedError("its predicate is unknown")
    return names[op.predicate.value.data]


@translates("arith.select")
def select(s: Scope, op: Operation) -> Value:
    return s.select(*s.values(op.operands))


@translates(*_in_arith(_FLOAT))
def float_binary(s: Scope, op: Operation) -> Value:
    return _narrowed(s, s.binary(_FLOAT[_short(op)], *(_wide(s, x) for x in op.operands)), op)


@translates(*_FLOAT_INTRINSICS)
def float_intrinsic(s: Scope, op: Operation) -> Value:
    operands = [_wide(s, operand) for operand in op.operands]
    return _narrowed(s, s.intrinsic(_FLOAT_INTRINSICS[op.name], operands[0].type, *operands), op)


@translates("arith.negf")
def negate(s: Scope, op: Operation) -> Value:
    x = _wide(s, op.operands[0])
    return _narrowed(s, s.emit(x.type, f"fneg {x}"), op)


@translates("arith.extf", "arith.truncf")
def resize_float(s: Scope, op: Operation) -> Value:
    x, type = _wide(s, op.operands[0]), _wide_result_type(op)
    if x.type.bits == 64 and _result_type(op).bits == 16:
        raise UnsupportedError("truncate to f32 first")
    return _narrowed(s, s.cast("fpext" if type.bits > x.type.bits else "fptrunc", x, type), op)


@translates("arith.sitofp", "arith.uitofp")
def integer_to_float(s: Scope, op: Operation) -> Value:
    return _narrowed(s, s.cast(_short(op), s.value(op.operands[0]), _wide_result_type(op)), op)


@translates("arith.fptosi", "arith.fptoui")
def float_to_integer(s: Scope, op: Operation) -> Value:
    return s.intrinsic(f"{_short(op)}.sat", _result_type(op), _wide(s, op.operands[0]))


@translates("arith.index_cast", "arith.extsi", "arith.extui", "arith.trunci")
def resize_integer(s: Scope, op: Operation) -> Value:
    extension = "zext" if op.name == "arith.extui" else "sext"
    return s.resize(s.value(op.operands[0]), _result_type(op), extension)


@translates("arith.bitcast", "vector.bitcast")
def bitcast(s: Scope, op: Operation) -> Value:
    return s.emit(_result_type(op), f"bitcast {s.value(op.operands[0])} to {_result_type(op)}")


@translates("vector.broadcast")
def broadcast(s: Scope, op: vector.BroadcastOp) -> Value:
    x, type = s.value(op.source), _result_type(op)
    return s.splat(x, type.lanes) if x.type.lanes <= 1 else x


@translates("vector.shuffle")
def shuffle(s: Scope, op: vector.ShuffleOp) -> Value:
    x, y = s.values(op.operands)
    lanes, picks = max(x.type.lanes, y.type.lanes), [max(0, p) for p in op.mask.get_values()]
    if x.type != y.type:
        picks = [pick if pick < x.type.lanes else pick - x.type.lanes + lanes for pick in picks]
        x, y = (s.shuffle(v, v, [i % v.type.lanes for i in range(lanes)]) for v in (x, y))
    return s.shuffle(x, y, picks)


@translates("vector.create_mask")
def create_mask(s: Scope, op: vector.CreateMaskOp) -> Value:
    lanes = _result_type(op).lanes
    count = s.intrinsic("smax", I64, s.value(op.operands[0]), I64.constant(0))
    count = s.resize(s.intrinsic("smin", I64, count, I64.constant(lanes)), I32)
    numbers = Value(I32.with_lanes(lanes), f"<{', '.join(f'i32 {i}' for i in range(lanes))}>")
    return s.compare("slt", numbers, s.splat(count, lanes))


@translates("vector.reduction")
def reduction(s: Scope, op: vector.ReductionOp) -> Value:
    kind = op.kind.data.value
    name = (_EXTREMES | {name: name for name in _INTEGER.values()}).get(kind)
    if name is None or op.acc is not None or not str(op.dest.type).startswith("i"):
        raise UnsupportedError("it must reduce integers, with no accumulator")
    return s.intrinsic(f"vector.reduce.{name}", _result_type(op), s.value(op.vector))
