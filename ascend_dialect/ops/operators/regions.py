"""The region of a row operator or of a matmul's epilogue: arithmetic on one element.

A region is straight-line code on f32 and i32 scalars. Whoever needs its meaning gives a
`Semantics` to `Computation.evaluate`: the interpreter computes with arrays, the tiler with values
in UB, and the comparison of results with error bounds.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, Self, TypeVar

from xdsl.dialects import arith
from xdsl.dialects.builtin import (
    DenseArrayBase,
    FloatAttr,
    IntegerAttr,
    IntegerType,
    StringAttr,
    f32,
    i32,
    i64,
)
from xdsl.dialects.utils import AbstractYieldOperation
from xdsl.ir import Attribute, Operation, Region, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import IsTerminator, Pure
from xdsl.utils.exceptions import VerifyException

from ascend_dialect.core.elements import BF16, F16, F32, I32, Element
from ascend_dialect.errors import CompileError, unknown_name
from ascend_dialect.hardware.functions import ADD, FUNCTIONS, MAX, MIN, Function, function_for
from ascend_dialect.ops.base import (
    ValueLike,
    as_value,
    parse_attributes,
    parse_value,
    parse_word,
    require,
)
from ascend_dialect.ops.operators.base import Operator

T = TypeVar("T")

COMPUTED_AS = {F16: F32, BF16: F32, F32: F32, I32: I32}
"""The element types of operands and results, and the type that each has inside a region."""
SCALAR_TYPES: Mapping[Element, Attribute] = {F32: f32, I32: i32}
REDUCTIONS = {"sum": ADD, "max": MAX, "min": MIN}
PER_ROW = "per_row"
"""The property that lists the region's arguments that have one value for each row."""

_ELEMENTS: Mapping[Attribute, Element] = {type: element for element, type in SCALAR_TYPES.items()}


@irdl_op_definition
class ReduceOp(IRDLOperation):
    """In the region of an `ascend.map`: the `sum`, `max` or `min` of an f32 along the last axis.

    The region can go on to use the result at every element of the row. The order of a sum is not
    specified. An empty row gives zero, minus infinity or infinity.

        %largest = ascend.reduce max %x : f32
    """

    name = "ascend.reduce"

    kind = prop_def(StringAttr)
    operand = operand_def(f32)
    result = result_def(f32)
    traits = traits_def(Pure())

    def __init__(self, kind: str, operand: ValueLike) -> None:
        properties = {"kind": StringAttr(kind)}
        super().__init__(operands=[as_value(operand)], result_types=[f32], properties=properties)

    def verify_(self) -> None:
        if self.kind.data not in REDUCTIONS:
            raise VerifyException(unknown_name("reduction", self.kind.data, REDUCTIONS))
        require(isinstance(self.parent_op(), Operator), "this op belongs in an ascend.map")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        op = cls(parse_word(parser, "sum, max or min"), parse_value(parser))
        parse_attributes(parser, op)
        parser.parse_punctuation(":")
        start = parser.pos
        if (type := parser.parse_type()) != f32:
            parser.raise_error(f"a reduction works on f32, not {type}", start)
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(f" {self.kind.data} ")
        printer.print_ssa_value(self.operand)
        printer.print_op_attributes(self.attributes)
        printer.print_string(" : f32")


@irdl_op_definition
class YieldOp(AbstractYieldOperation[Attribute]):
    """Ends the region of an `ascend.map` or of an epilogue, with a value for each result.

    ascend.yield %quotient, %largest : f32, f32
    """

    name = "ascend.yield"

    traits = traits_def(IsTerminator())

    def verify_(self) -> None:
        require(isinstance(self.parent_op(), Operator), "this op belongs in an ascend.map")


class Semantics(Protocol[T]):
    """What each kind of op in a region does to values of type `T`."""

    def constant(self, value: float, element: Element, /) -> T: ...

    def to_float(self, x: T, /) -> T: ...

    def apply(self, function: Function, operands: Sequence[T], /) -> T: ...

    def reduce(self, function: Function, x: T, /) -> T: ...


@dataclass(frozen=True)
class Computation:
    """A region, and which of its arguments have one value for each row."""

    region: Region
    per_row: tuple[int, ...] = ()

    @staticmethod
    def stored(region: Region, per_row: DenseArrayBase[IntegerType] | None) -> Computation:
        return Computation(region, () if per_row is None else per_row.get_values())

    def properties(self) -> dict[str, Attribute]:
        return {PER_ROW: DenseArrayBase.from_list(i64, self.per_row)} if self.per_row else {}

    @property
    def reduces(self) -> bool:
        return any(isinstance(op, ReduceOp) for op in self.region.ops)

    @property
    def yielded(self) -> Sequence[SSAValue]:
        end = self.region.block.last_op
        assert end is not None
        return end.operands

    def evaluate(self, semantics: Semantics[T], arguments: Sequence[T]) -> list[T]:
        """The values that the region yields."""
        values: dict[SSAValue, T] = dict(zip(self.region.block.args, arguments, strict=True))
        *body, _ = self.region.ops
        for op in body:
            values[op.results[0]] = _evaluate(op, semantics, [values[x] for x in op.operands])
        return [values[x] for x in self.yielded]

    def verify(self, inputs: Sequence[Element], results: Sequence[Element]) -> None:
        """Check the region against the element types that it is given and must give."""
        require(len(self.region.blocks) == 1, "the region must have one block")
        block = self.region.block
        require(isinstance(block.last_op, YieldOp), "the region must end with ascend.yield")
        _verify_scalars(block.args, inputs, "argument", "operands")
        _verify_scalars(self.yielded, results, "yielded value", "results")
        require(
            list(self.per_row) == sorted(set(self.per_row) & set(range(len(inputs)))),
            f"{PER_ROW} must list arguments of the region, in order",
        )
        for op in block.ops:
            if not isinstance(op, ReduceOp | YieldOp):
                _verify_arithmetic(op)

    @staticmethod
    def parse(parser: Parser) -> Computation:
        """Read `(%x: f32, %scale: f32 per_row) { ... }`."""

        def argument() -> tuple[Parser.Argument, bool]:
            parsed = parser.parse_argument()
            parser.parse_optional_location()
            return parsed, parser.parse_optional_keyword(PER_ROW) is not None

        arguments = parser.parse_comma_separated_list(parser.Delimiter.PAREN, argument)
        region = parser.parse_region([argument for argument, _ in arguments])
        per_row = (number for number, (_, is_per_row) in enumerate(arguments) if is_per_row)
        return Computation(region, tuple(per_row))

    def print(self, printer: Printer) -> None:
        def argument(number: int) -> None:
            printer.print_block_argument(self.region.block.args[number])
            if number in self.per_row:
                printer.print_string(f" {PER_ROW}")

        with printer.in_parens():
            printer.print_list(range(len(self.region.block.args)), argument)
        printer.print_string(" ")
        printer.print_region(self.region, print_entry_block_args=False)


def _evaluate(op: Operation, semantics: Semantics[T], operands: Sequence[T]) -> T:
    match op:
        case arith.ConstantOp(value=FloatAttr() | IntegerAttr() as number):
            return semantics.constant(number.value.data, _ELEMENTS[op.result.type])
        case arith.SIToFPOp():
            return semantics.to_float(operands[0])
        case ReduceOp():
            return semantics.reduce(REDUCTIONS[op.kind.data], operands[0])
        case _:
            function = function_for(op.name)
            assert function is not None
            return semantics.apply(function, operands)


def _verify_scalars(
    values: Sequence[SSAValue], elements: Sequence[Element], role: str, owners: str
) -> None:
    require(
        len(values) == len(elements),
        f"the region needs one {role} for each of the {owners}, "
        f"but has {len(values)} for {len(elements)}",
    )
    for number, (value, element) in enumerate(zip(values, elements)):
        wide = COMPUTED_AS[element]
        require(
            value.type == SCALAR_TYPES[wide],
            f"{role} {number} stands for an element of {element}, "
            f"so it must be {wide}, but it is {value.type}",
        )


def _verify_arithmetic(op: Operation) -> None:
    """Errors are located at `op`, not at the operator around it."""
    function = function_for(op.name)
    if function is None and not isinstance(op, arith.ConstantOp | arith.SIToFPOp):
        names = [arith.ConstantOp.name, arith.SIToFPOp.name, ReduceOp.name]
        names += [name for row in FUNCTIONS.values() for name in row.upstream]
        note = f"a region may hold {', '.join(sorted(names))}"
        raise CompileError(f"the vector unit has no instruction for '{op.name}'", op, [note])
    for value in (*op.operands, *op.results):
        element = _ELEMENTS.get(value.type)
        if element is None:
            message = f"{op.name}: a region computes in f32 or i32, not {value.type}"
            raise CompileError(message, op)
        if function is not None and element not in function.types:
            raise CompileError(f"{op.name}: the vector unit cannot do this on {element}", op)
