"""The `arith` ops that xDSL defines on scalars only, on tensors too.

Comparisons, `select` and most casts refuse tensors in xDSL. The classes here parse in their place,
but give way to xDSL's own unless the result is a tensor, so code on scalars never meets them.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar, Self, cast

from xdsl.dialects import arith
from xdsl.dialects.builtin import AnyFloat, IntegerAttr, IntegerType, TensorType, i1
from xdsl.ir import Attribute, Block, Dialect, Operation
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.traits import Pure
from xdsl.utils.hints import isa

from ascend_dialect.ops.base import require

_NO_FLAGS = arith.FastMathFlagsAttr("none")


def _with_element(type: Attribute, element: Attribute) -> Attribute:
    if not isa(type, TensorType):
        return element
    return TensorType(element, type.get_shape(), type.encoding)


def _element_in(type: Attribute) -> Attribute:
    require(isinstance(type, TensorType), f"expected a tensor, but got {type}")
    return cast(TensorType[Attribute], type).element_type


def _parse_operands(parser: Parser) -> list[UnresolvedOperand]:
    return parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_unresolved_operand)


class _OnTensors(IRDLOperation):
    ON_SCALARS: ClassVar[type[Operation]]

    result = result_def()
    traits = traits_def(Pure())

    @classmethod
    def create(cls, *, result_types: Sequence[Attribute] = (), **parts: Any) -> Self:  # pyright: ignore[reportIncompatibleMethodOverride]
        if any(isinstance(type, TensorType) for type in result_types):
            return super().create(result_types=result_types, **parts)
        return cast(Self, cls.ON_SCALARS.create(result_types=result_types, **parts))

    def _print_operands_and_types(self, printer: Printer, types: str, flags: str = "") -> None:
        printer.print_string(" ")
        printer.print_list(self.operands, printer.print_ssa_value)
        printer.print_string(flags)
        printer.print_op_attributes(self.attributes)
        printer.print_string(f" : {types}")


class _Comparison(_OnTensors):
    PREDICATES: ClassVar[Sequence[str]]
    KIND: ClassVar[Any]

    lhs = operand_def()
    rhs = operand_def()
    predicate = prop_def(IntegerAttr)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start, word = parser.pos, parser.parse_identifier()
        if word not in cls.PREDICATES:
            parser.raise_error(f"'{word}' is not one of {', '.join(cls.PREDICATES)}", start)
        properties: dict[str, Attribute] = {
            "predicate": IntegerAttr(cls.PREDICATES.index(word), 64)
        }
        parser.parse_punctuation(",")
        operands = _parse_operands(parser)
        if parser.parse_optional_keyword("fastmath"):
            flags = arith.FastMathFlagsAttr.parse_parameter(parser)
            properties["fastmath"] = arith.FastMathFlagsAttr(flags)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        type = parser.parse_type()
        return cls.create(
            operands=parser.resolve_operands(operands, [type, type], start),
            result_types=[_with_element(type, i1)],
            properties=properties,
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        printer.print_string(f" {self.PREDICATES[self.predicate.value.data]},")
        flags = str(self.properties.get("fastmath", _NO_FLAGS)).removeprefix("#arith.")
        flags = "" if flags.endswith("<none>") else f" {flags}"
        self._print_operands_and_types(printer, str(self.lhs.type), flags)

    def verify_(self) -> None:
        type = self.lhs.type
        require(isa(_element_in(type), self.KIND), f"cannot compare elements of {type}")
        require(self.rhs.type == type, f"cannot compare {type} with {self.rhs.type}")
        conditions = _with_element(type, i1)
        require(self.result.type == conditions, f"the result must be {conditions}")


@irdl_op_definition
class CmpfOp(_Comparison):
    name = "arith.cmpf"
    ON_SCALARS: ClassVar = arith.CmpfOp
    PREDICATES: ClassVar = arith.CMPF_COMPARISON_OPERATIONS
    KIND: ClassVar = AnyFloat

    fastmath = prop_def(arith.FastMathFlagsAttr, default_value=_NO_FLAGS)


@irdl_op_definition
class CmpiOp(_Comparison):
    name = "arith.cmpi"
    ON_SCALARS: ClassVar = arith.CmpiOp
    PREDICATES: ClassVar = arith.CMPI_COMPARISON_OPERATIONS
    KIND: ClassVar = IntegerType


@irdl_op_definition
class SelectOp(_OnTensors):
    name = "arith.select"
    ON_SCALARS: ClassVar = arith.SelectOp

    cond = operand_def()
    lhs = operand_def()
    rhs = operand_def()

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start, operands = parser.pos, _parse_operands(parser)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        condition, type = i1, parser.parse_type()
        if parser.parse_optional_punctuation(","):
            condition, type = type, parser.parse_type()
        values = parser.resolve_operands(operands, [condition, type, type], start)
        return cls.create(operands=values, result_types=[type], attributes=attributes)

    def print(self, printer: Printer) -> None:
        condition = "" if self.cond.type == i1 else f"{self.cond.type}, "
        self._print_operands_and_types(printer, f"{condition}{self.result.type}")

    def verify_(self) -> None:
        type = self.result.type
        require(self.lhs.type == self.rhs.type == type, f"both choices must be {type}")
        conditions = _with_element(type, i1)
        require(self.cond.type in (i1, conditions), f"the condition must be {conditions}")


class _Cast(_OnTensors):
    input = operand_def()

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start, operands = parser.pos, _parse_operands(parser)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        values = parser.resolve_operands(operands, [parser.parse_type()], start)
        parser.parse_keyword("to")
        types = [parser.parse_type()]
        return cls.create(operands=values, result_types=types, attributes=attributes)

    def print(self, printer: Printer) -> None:
        self._print_operands_and_types(printer, f"{self.input.type} to {self.result.type}")

    def verify_(self) -> None:
        source, result = _element_in(self.input.type), _element_in(self.result.type)
        same_shape = _with_element(self.input.type, result) == self.result.type
        require(same_shape, "a cast cannot change the shape or the layout")
        scalar = Block(arg_types=[source]).args
        self.ON_SCALARS.create(operands=scalar, result_types=[result]).verify()


def _cast(kind: type[Operation]) -> type[_Cast]:
    members = {"name": kind.name, "ON_SCALARS": kind, "__annotations__": {"ON_SCALARS": ClassVar}}
    return irdl_op_definition(cast(type[_Cast], type(kind.__name__, (_Cast,), members)))


_CASTS = (
    *(arith.SIToFPOp, arith.UIToFPOp, arith.FPToSIOp, arith.FPToUIOp),
    *(arith.ExtSIOp, arith.ExtUIOp, arith.TruncIOp),
)
_OURS = {op.name: op for op in (CmpfOp, CmpiOp, SelectOp, *map(_cast, _CASTS))}

ARITH = Dialect(
    "arith",
    [_OURS.get(op.name, op) for op in arith.Arith.operations],
    list(arith.Arith.attributes),
    [arith.ArithConstantMaterializationInterface()],
)
