"""The region of a row operator or of a matmul's epilogue: arithmetic on one element.

A region is straight-line code on scalars. Whoever needs its values gives a `Semantics` to
`Computation.evaluate`: the interpreter computes with arrays, and the tiler with values in UB.
Analyses, such as that of error bounds, go op by op with `Computation.fold`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

from xdsl.dialects.builtin import DenseArrayBase, IntegerType, StringAttr, f32, i64
from xdsl.dialects.utils import AbstractYieldOperation
from xdsl.ir import Attribute, BlockArgument, Operation, Region, SSAValue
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

from ascend_dialect.core.elements import F32, I32, I64, Element
from ascend_dialect.errors import unknown_name
from ascend_dialect.hardware.functions import ADD, MAX, MIN
from ascend_dialect.ops.base import (
    ValueLike,
    as_value,
    parse_attributes,
    parse_value,
    parse_word,
    require,
)
from ascend_dialect.ops.operators.arithmetic import (
    SCALAR_TYPES,
    Formula,
    formula_of,
    number_of,
    scalar_element,
    verify_arithmetic,
)
from ascend_dialect.ops.operators.base import Operator
from ascend_dialect.ops.operators.logistic import logistic_formula
from ascend_dialect.ops.operators.terms import HELD_AS, Semantics, Term

T = TypeVar("T")

COMPUTED_AS = {element: F32 if element.is_float else element for element in HELD_AS}
"""The element types of operands and results, and the type that each has inside a region."""
REDUCTIONS = {"sum": ADD, "mean": ADD, "max": MAX, "min": MIN}
PER_ROW = "per_row"
"""The property that lists the region's arguments that have one value for each row."""


@irdl_op_definition
class ReduceOp(IRDLOperation):
    """In the region of an `ascend.map`: the `sum`, `mean`, `max` or `min` along the last axis.

    The region can go on to use the result at every element of the row. The order of a sum is not
    specified. An empty row gives zero, NaN, minus infinity or infinity.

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
        op = cls(parse_word(parser, "sum, mean, max or min"), parse_value(parser))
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

    @property
    def body(self) -> list[Operation]:
        """The ops before the yield."""
        return list(self.region.ops)[:-1]

    def fold(self, visit: Callable[[Operation, list[T]], T], arguments: Sequence[T]) -> list[T]:
        """What `visit` makes of the yielded values, given each op and what its operands became."""
        values: dict[SSAValue, T] = dict(zip(self.region.block.args, arguments, strict=True))
        for op in self.body:
            values[op.results[0]] = visit(op, [values[x] for x in op.operands])
        return [values[x] for x in self.yielded]

    def evaluate(self, semantics: Semantics[T], arguments: Sequence[T]) -> list[T]:
        """The values that the region yields. They and the arguments are as `HELD_AS` says."""
        needed = set(self.yielded)
        steps: list[tuple[SSAValue, Formula, Sequence[SSAValue]]] = []
        for op in reversed(self.body):
            if op.results[0] in needed:
                formula, operands = _step(op, semantics)
                steps.append((op.results[0], formula, operands))
                needed.update(operands)
        terms: dict[SSAValue, Term] = {
            argument: Term(semantics, value, HELD_AS[scalar_element(argument)])
            for argument, value in zip(self.region.block.args, arguments, strict=True)
        }
        for result, formula, operands in reversed(steps):
            terms[result] = formula(*(terms[x] for x in operands))
        return [terms[x].value for x in self.yielded]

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
                verify_arithmetic(op)
        require(
            not any(isinstance(x, BlockArgument) and x.type == i64 for x in self.yielded),
            "an i64 operand can be converted or compared, but not yielded as it is",
        )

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


def _step(op: Operation, semantics: Semantics[T]) -> tuple[Formula, Sequence[SSAValue]]:
    def constant() -> Term:
        number, element = number_of(op.results[0]), HELD_AS[scalar_element(op.results[0])]
        assert number is not None
        if element == I64:
            return Term(semantics, semantics.constant(number, I32), I32).to(I64)
        return Term(semantics, semantics.constant(number, element), element, number)

    def reduction(x: Term) -> Term:
        assert isinstance(op, ReduceOp)
        result = Term(semantics, semantics.reduce(REDUCTIONS[op.kind.data], x.value), F32)
        is_mean = op.kind.data == "mean"
        return result / Term(semantics, semantics.row_length(), F32) if is_mean else result

    if isinstance(op, ReduceOp):
        return reduction, op.operands
    return (logistic_formula(op) or formula_of(op)) if op.operands else (constant, ())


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
