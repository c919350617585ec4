"""What each `arith` and `math` op of a region computes, as a formula over `Term`s."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, cast

from xdsl.dialects import arith
from xdsl.dialects.builtin import FloatAttr, IntegerAttr
from xdsl.ir import Attribute, Operation, SSAValue

from ascend_dialect.core.elements import F32, I8, I16, I32, I64, Element
from ascend_dialect.errors import CompileError
from ascend_dialect.hardware.functions import FUNCTIONS, MAX, function_for
from ascend_dialect.hardware.rounding import Rounding
from ascend_dialect.ops.attributes import element_type
from ascend_dialect.ops.operators.compositions import COMPOSITIONS
from ascend_dialect.ops.operators.terms import HELD_AS, I1, Predicate, Term

Formula = Callable[..., Term]

SCALAR_TYPES: Mapping[Element, Attribute] = {each: element_type(each) for each in HELD_AS}
_ELEMENTS = {type: element for element, type in SCALAR_TYPES.items()}
_INTEGERS = (I8, I16, I32)
_OPPOSITES: dict[str, Predicate] = {"lt": "ge", "le": "gt", "gt": "le", "ge": "lt"}


def scalar_element(value: SSAValue) -> Element:
    return _ELEMENTS[value.type]


def number_of(value: SSAValue) -> float | None:
    """Its value, if it is a scalar constant. True is 1."""
    op = value.owner
    if isinstance(op, arith.ConstantOp) and isinstance(op.value, FloatAttr | IntegerAttr):
        number = op.value.value.data
        return abs(number) if value.type == SCALAR_TYPES[I1] else number
    return None


def relu_operand(value: SSAValue) -> SSAValue | None:
    """`x`, if `value` is `max(x, 0)`, or is `x > 0 ? x : 0` in a form that keeps a NaN."""
    op = value.owner
    if isinstance(op, Operation) and op.name in MAX.upstream:
        pairs = op.operands, op.operands[::-1]
        return next((x for x, other in pairs if number_of(other) == 0), None)
    if isinstance(op, arith.SelectOp) and isinstance(test := op.cond.owner, arith.CmpfOp):
        predicate = arith.CMPF_COMPARISON_OPERATIONS[test.predicate.value.data]
        x, zero = (op.lhs, op.rhs) if predicate in ("ugt", "uge") else (op.rhs, op.lhs)
        is_sign_test = predicate in ("ugt", "uge", "olt", "ole") and number_of(test.rhs) == 0
        return x if is_sign_test and test.lhs is x and number_of(zero) == 0 else None
    return None


def can_jump(op: Operation) -> bool:
    """Whether `op` is `DISCONTINUOUS`, unless it is only the comparison of a ReLU."""
    users = (use.operation for use in op.results[0].uses)
    is_relu = (isinstance(x, arith.SelectOp) and relu_operand(x.result) is not None for x in users)
    return op.name in DISCONTINUOUS and not (isinstance(op, arith.CmpfOp) and all(is_relu))


def formula_of(op: Operation) -> tuple[Formula, Sequence[SSAValue]]:
    """How to compute the result of a verified op, and from which values."""
    formula = _formula(op, scalar_element(op.operands[-1]), scalar_element(op.results[0]))
    assert formula is not None
    return formula, op.operands


def verify_arithmetic(op: Operation) -> None:
    """Errors are located at `op`, not at the operator around it."""
    if op.name not in NAMES:
        note = f"a region may hold ascend.reduce, {', '.join(sorted(NAMES))}"
        raise CompileError(f"the vector unit has no instruction for '{op.name}'", op, [note])
    for value in (*op.operands, *op.results):
        element = _ELEMENTS.get(value.type)
        is_narrow = element is not None and element.is_float and element != F32
        if element is None or (is_narrow and op.name not in ("arith.truncf", "arith.extf")):
            types = "f32, i1, i8, i16, i32 or i64"
            raise CompileError(f"{op.name}: a region computes in {types}, not {value.type}", op)
    result = scalar_element(op.results[0])
    if not op.operands:
        if result == I64 and not _is_inside_i32(op.results[0]):
            raise CompileError(f"{op.name}: the vector unit has no constants beyond i32", op)
    elif _formula(op, source := scalar_element(op.operands[-1]), result) is None:
        notes = ["an i64 can be converted, or compared with a constant"] if source == I64 else []
        raise CompileError(f"{op.name}: the vector unit cannot do this on {source}", op, notes)


def _is_inside_i32(value: SSAValue) -> bool:
    number = number_of(value)
    return number is not None and abs(number) < I32.largest


def _formula(op: Operation, source: Element, result: Element) -> Formula | None:
    """None if there is none for these types."""
    if op.name in COMPOSITIONS:
        return COMPOSITIONS[op.name].formula
    if op.name in _CASTS:
        if op.name in ("arith.extui", "arith.uitofp") and source in (I32, I64):
            return None
        return partial(_CASTS[op.name], source=source, result=result)
    if op.name in _LOGIC:
        return _LOGIC[op.name] if source == I1 else None
    match op.name:
        case "arith.select":
            return None if source == I64 else Term.select
        case "arith.cmpf":
            return partial(_compare_floats, _predicate(op, arith.CMPF_COMPARISON_OPERATIONS))
        case "arith.cmpi":
            predicate = _predicate(op, arith.CMPI_COMPARISON_OPERATIONS)
            is_exact = any(map(_is_inside_i32, op.operands)) and not predicate.startswith("u")
            has_formula = source != I64 or is_exact
            return partial(_compare_integers, predicate, source) if has_formula else None
        case "math.absi":
            return partial(_magnitude, source) if source in _INTEGERS else None
        case _:
            function = function_for(op.name)
            assert function is not None
            has_formula = source in (F32, *_INTEGERS) and HELD_AS[source] in function.types
            return partial(_from_the_table, function.name, source) if has_formula else None


def _predicate(op: Operation, names: Sequence[str]) -> str:
    number: int = cast(Any, op).predicate.value.data
    return names[number]


def _from_the_table(name: str, element: Element, x: Term, *others: Term) -> Term:
    result = x.apply(name, *others)
    return result if name in ("max", "min") else _wrapped(result, element)


def _magnitude(element: Element, x: Term) -> Term:
    return _wrapped(x.apply("max", -x), element)


def _wrapped(x: Term, element: Element) -> Term:
    """The low bits of an i32, where Cast would saturate. A product drops the others, and what is
    left is short enough to be shifted back exactly as a float."""
    if element not in (I8, I16):
        return x
    shift = 2 ** (32 - 8 * element.size)
    return ((x * shift).to(F32) * (1 / shift)).to(I32)


# Comparisons


def _compare_floats(predicate: str, x: Term, y: Term) -> Term:
    relation = predicate[1:]
    if predicate in ("true", "false"):
        return x.constant(predicate == "true")
    if predicate in ("ord", "uno"):
        is_ordered = x.equal(x) & y.equal(y)
        return is_ordered if predicate == "ord" else ~is_ordered
    if predicate in ("one", "ueq"):
        differs = (x < y) | (x > y)
        return differs if predicate == "one" else ~differs
    if predicate.startswith("o"):
        return x.compare(cast(Predicate, relation), y)
    return ~x.compare(_OPPOSITES.get(relation, "eq"), y)


def _compare_integers(predicate: str, element: Element, x: Term, y: Term) -> Term:
    """The unit only tests integers for equality, but x <= y just where min(x, y) = x."""
    if element == I64:
        # One side is a constant inside i32, so saturating the other keeps their order.
        x, y = x.to(I32), y.to(I32)
    if predicate in ("eq", "ne"):
        return x.compare("eq", y, predicate == "eq")
    if element == I1 and predicate.startswith("s"):
        x, y = -x, -y
    elif element != I1 and predicate.startswith("u"):
        # Flipping the sign bits turns the unsigned order into the signed one.
        x, y = x + -(2**31), y + -(2**31)
    relation = predicate[1:]
    extreme = x.apply("min" if relation in ("le", "gt") else "max", y)
    return extreme.compare("eq", x, relation in ("le", "ge"))


_LOGIC: dict[str, Formula] = {
    "arith.andi": Term.__and__,
    "arith.ori": Term.__or__,
    "arith.xori": lambda x, y: ~x if y.number == 1 else abs(x - y),  # pyright: ignore
}


# Casts


def _held_as(x: Term, element: Element) -> Term:
    return x if x.element == HELD_AS[element] else x.to(HELD_AS[element])


def _from_signed(x: Term, source: Element, result: Element) -> Term:
    return _held_as(0 - x if source == I1 else x, result)


def _from_unsigned(x: Term, source: Element, result: Element) -> Term:
    if source != I1:
        x = x - x.apply("min", 0).apply("max", -1) * 2 ** (8 * source.size)
    return _held_as(x, result)


def _truncated(x: Term, source: Element, result: Element) -> Term:
    x = x.low_word() if source == I64 else x
    return ~(x * -(2**31)).equal(0) if result == I1 else _wrapped(x, result)


def _to_integer(x: Term, source: Element, result: Element) -> Term:
    """Upstream leaves the result undefined if it does not fit. Here it saturates."""
    if result == I1:
        return abs(x).compare("ge", 1)
    if result in (I8, I16):
        x = x.apply("max", -result.largest - 1).apply("min", result.largest)
    return x.to(HELD_AS[result], Rounding.TRUNC)


def _to_float(x: Term, source: Element, result: Element) -> Term:
    return x if result == F32 else x.to(result).to(F32)


_CASTS: dict[str, Formula] = {
    "arith.sitofp": _from_signed,
    "arith.extsi": _from_signed,
    "arith.uitofp": _from_unsigned,
    "arith.extui": _from_unsigned,
    "arith.trunci": _truncated,
    "arith.fptosi": _to_integer,
    "arith.extf": _to_float,
    "arith.truncf": _to_float,
}

NAMES = frozenset(
    (
        *("arith.constant", "arith.select", "arith.cmpf", "arith.cmpi", "math.absi"),
        *(*COMPOSITIONS, *_CASTS, *_LOGIC),
        *(name for row in FUNCTIONS.values() if F32 in row.types for name in row.upstream),
    )
)
"""The upstream ops that a region may hold."""

DISCONTINUOUS = frozenset(
    (
        *("arith.cmpf", "arith.fptosi"),
        *(f"math.{name}" for name in ("floor", "ceil", "trunc", "round", "roundeven", "copysign")),
    )
)
"""Those whose result can jump when a float operand moves by its last bit."""
