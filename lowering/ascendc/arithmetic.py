"""`arith` and `math` ops as C++ expressions."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects import arith
from xdsl.dialects.builtin import FloatAttr, IndexType, IntegerAttr
from xdsl.ir import Operation, SSAValue
from xdsl.utils.hints import isa

from ascend_dialect.core.index import lower_bound, upper_bound
from ascend_dialect.lowering.ascendc.analysis import Signs
from ascend_dialect.lowering.ascendc.cpp import (
    Code,
    binary,
    call,
    cast,
    choice,
    integer,
    plus,
    unary,
)
from ascend_dialect.lowering.ascendc.elements import (
    FLOATS,
    element_literal,
    scalar_type_of,
    width_of,
)
from ascend_dialect.lowering.ascendc.helpers import Helpers
from ascend_dialect.lowering.ascendc.refusal import refuse

_WRAPPING = {"addi": "+", "subi": "-", "muli": "*", "shli": "<<"}
_BITWISE = {"andi": "&", "ori": "|", "xori": "^"}
_LOGICAL = {"andi": "&&", "ori": "||", "xori": "!="}
_SIGNED = {"divsi": "/", "remsi": "%", "shrsi": ">>"}
_UNSIGNED = {"divui": "/", "remui": "%", "shrui": ">>"}
_HELPERS = {"minsi": "Min", "maxsi": "Max", "floordivsi": "FloorDiv", "ceildivsi": "DivUp"}
_FLOAT = {"addf": "+", "subf": "-", "mulf": "*", "divf": "/"}
_RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_OPPOSITE = {"eq": "ne", "ne": "eq", "lt": "ge", "le": "gt", "gt": "le", "ge": "lt", "no": "rd"}
_RESIZES = ("extsi", "extui", "trunci", "index_cast", "index_castui")


class Arithmetic:
    def __init__(self, signs: Signs, helpers: Helpers) -> None:
        self.signs, self.helpers = signs, helpers

    def expression(self, op: Operation, operands: Sequence[Code]) -> Code:
        name, result = op.name.partition(".")[2], op.results[0]
        scalar_type_of(result)
        if isinstance(op, arith.ConstantOp):
            return self._constant(op)
        if isinstance(op, arith.SelectOp):
            return choice(*operands)
        if isinstance(op, arith.BitcastOp):
            source = cast(scalar_type_of(op.input), operands[0])
            return self.helpers.call(f"FromBits<{scalar_type_of(result)}>", source)
        if width_of(op.operands[0]) is None:
            code = self._on_floats(op, name, operands)
        elif len(operands) == 1:
            code = self._from_integer(op, name, operands[0])
        else:
            code = self._on_integers(op, name, *operands)
        if code is None:
            refuse(op, op.name, "the scalar unit has no such function")
        return code

    def _constant(self, op: arith.ConstantOp) -> Code:
        if isa(op.value, FloatAttr):
            element = FLOATS[str(op.result.type)]
            return element_literal(element, element.encode(op.value.value.data), self.helpers)
        assert isa(op.value, IntegerAttr)
        value, width = op.value.value.data, width_of(op.result) or 64
        if width == 1:
            return Code("true" if value else "false", is_narrow=True)
        sign = 1 << width - 1
        return integer((value + sign) % (2 * sign) - sign)

    def _signed(self, value: SSAValue, x: Code) -> Code:
        return choice(x, integer(-1), integer(0)) if width_of(value) == 1 else x

    def _unsigned(self, value: SSAValue, x: Code) -> Code:
        return x if width_of(value) == 1 else cast(f"uint{width_of(value)}_t", x)

    def _wrapped(self, result: SSAValue, x: Code) -> Code:
        if width_of(result) == 1:
            return binary(binary(x, "&", integer(1)), "!=", integer(0))
        return cast(scalar_type_of(result), x)

    def _fits_int(self, value: SSAValue) -> bool:
        traced = self.signs.tracer.trace(value)
        return max(-lower_bound(traced), upper_bound(traced)) < 1 << 31

    def _on_integers(self, op: Operation, name: str, x: Code, y: Code) -> Code | None:
        (lhs, rhs), result = op.operands, op.results[0]
        if isinstance(op, arith.CmpiOp):
            name = arith.CMPI_COMPARISON_OPERATIONS[op.predicate.value.data]
        is_index = isinstance(lhs.type, IndexType)
        if is_index and self.signs.is_unsigned(lhs, rhs):
            name = "divsi" if name == "floordivsi" else name.replace("ui", "si")
            name = f"s{name[1:]}" if name.startswith("u") else name
            if name == "remsi" and y.text.isdigit() and self.signs.is_below(lhs, int(y.text)):
                return x
        if name in _BITWISE:
            return binary(x, (_LOGICAL if width_of(lhs) == 1 else _BITWISE)[name], y)
        if name in _WRAPPING and is_index:
            if x.is_narrow and (y.is_narrow or name == "shli") and not self._fits_int(result):
                x = cast("int64_t", x)
            return plus(x, y) if name == "addi" else binary(x, _WRAPPING[name], y)
        if name in _WRAPPING:
            return self._wrapped(result, binary(cast("uint64_t", x), _WRAPPING[name], y))
        if name.startswith("u") or name.endswith("ui"):
            return self._on_unsigned(result, name, self._unsigned(lhs, x), self._unsigned(rhs, y))
        x, y = self._signed(lhs, x), self._signed(rhs, y)
        if isinstance(op, arith.CmpiOp):
            return binary(x, _RELATIONS[name[-2:]], y)
        if name in _SIGNED:
            code = binary(cast("int64_t", x) if name == "shrsi" else x, _SIGNED[name], y)
        elif name in _HELPERS:
            code = self.helpers.call(_HELPERS[name], x, y)
        else:
            return None
        return code if is_index else self._wrapped(result, code)

    def _on_unsigned(self, result: SSAValue, name: str, x: Code, y: Code) -> Code | None:
        if name.startswith("u"):
            return binary(x, _RELATIONS[name[1:]], y)
        if name in _UNSIGNED:
            code = binary(x, _UNSIGNED[name], y)
        elif name in ("minui", "maxui"):
            code = choice(binary(x, "<" if name == "minui" else ">", y), x, y)
        elif name == "ceildivui":
            code = plus(binary(x, "/", y), binary(binary(x, "%", y), "!=", integer(0)))
        else:
            return None
        return self._wrapped(result, code)

    def _from_integer(self, op: Operation, name: str, x: Code) -> Code | None:
        source, result = op.operands[0], op.results[0]
        if name in _RESIZES and width_of(source) == width_of(result):
            return x
        x = self._unsigned(source, x) if "ui" in name else self._signed(source, x)
        if name in _RESIZES:
            return self._wrapped(result, x)
        # A core converts only signed integers to floats.
        if name == "sitofp" or (name == "uitofp" and width_of(source) != 64):
            return self._rounded(result, cast("float", cast("int64_t", x)))
        return None

    def widened(self, value: SSAValue, x: Code) -> Code:
        """The scalar unit computes in f32 alone."""
        if (type := scalar_type_of(value)) == "bfloat16_t":
            return self.helpers.call("WidenBf16", x)
        return x if type == "float" else cast("float", x)

    def _rounded(self, result: SSAValue, x: Code) -> Code:
        if (type := scalar_type_of(result)) == "bfloat16_t":
            return self.helpers.call("RoundToBf16", x)
        return x if type == "float" else cast(type, x)

    def _on_floats(self, op: Operation, name: str, operands: Sequence[Code]) -> Code | None:
        wide, result = list(map(self.widened, op.operands, operands)), op.results[0]
        x, y = wide[0], wide[-1]
        if isinstance(op, arith.CmpfOp):
            return _compare_floats(arith.CMPF_COMPARISON_OPERATIONS[op.predicate.value.data], x, y)
        match name:
            case "fptosi" | "fptoui":
                return self._wrapped(result, cast("int64_t", x))
            case "extf" | "truncf":
                code = x
            case "negf":
                code = unary("-", x)
            case "absf":
                code = self.helpers.call("Maximum", x, unary("-", x))
            case "sqrt":
                code = cast("float", call("sqrt", x))
            case "minimumf" | "maximumf" | "minnumf" | "maxnumf":
                code = self.helpers.call(f"{name[:3].capitalize()}imum", x, y)
                if name.endswith("numf"):
                    code = choice(binary(x, "!=", x), y, choice(binary(y, "!=", y), x, code))
            case _ if name in _FLOAT:
                code = binary(x, _FLOAT[name], y)
            case _:
                return None
        return self._rounded(result, code)


def _compare_floats(predicate: str, x: Code, y: Code) -> Code:
    """C++'s comparisons are the ordered ones, but for `!=`."""
    relation = predicate[1:]
    if predicate in ("true", "false"):
        return Code(predicate, is_narrow=True)
    if predicate == "une":
        return binary(x, "!=", y)
    if predicate.startswith("u"):
        return unary("!", _compare_floats(f"o{_OPPOSITE[relation]}", x, y))
    if relation in ("ne", "rd"):
        return binary(binary(x, "<" if relation == "ne" else "<=", y), "||", binary(x, ">", y))
    return binary(x, _RELATIONS[relation], y)
