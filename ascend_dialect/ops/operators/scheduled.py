"""What every kind of matmul shares: two factors, and the clauses that schedule their product."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import ClassVar

from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseArrayBase,
    DictionaryAttr,
    TensorType,
    UnitAttr,
    i64,
)
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import opt_prop_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from ascend_dialect.core.elements import ACCUMULATORS, BF16, F16, F32, FRACTAL_ROWS, I8, Element
from ascend_dialect.ops.attributes import element_of, layout_of, shape_of, tensor_type
from ascend_dialect.ops.base import require, require_element
from ascend_dialect.ops.names import value_name
from ascend_dialect.ops.operators.base import Operator
from ascend_dialect.ops.operators.clauses import CASES, CLAUSES, MatmulClauses
from ascend_dialect.ops.shapes import Shape


def _remedy(a: SSAValue, b: SSAValue) -> str:
    if element_of(a) in (F16, BF16) and element_of(b) == I8:
        return "; ascend.widening_mmad takes i8 and i4 weights, with their scales"
    if not isinstance(a.type, TensorType) or not {element_of(a), element_of(b)} < {F16, BF16, F32}:
        return ""
    casts = (
        f"`arith.extf {value_name(x, name)} : {x.type} to "
        f"{tensor_type(F32, shape_of(x), layout_of(x))}`"
        for x, name in ((a, "%a"), (b, "%b"))
        if element_of(x) != F32
    )
    return f"; multiply in f32, after {' and '.join(casts)}"


class MatmulOperator(Operator):
    """An operator that runs on the cube, in tiles that its clauses give or the tuner finds."""

    SCHEDULED_BY: ClassVar[tuple[str, ...]] = CLAUSES
    """The clauses that it takes."""

    l1 = opt_prop_def(DenseArrayBase.constr(i64))
    l0 = opt_prop_def(DenseArrayBase.constr(i64))
    swizzle = opt_prop_def(DenseArrayBase.constr(i64))
    shuffle_k = opt_prop_def(UnitAttr)
    when = opt_prop_def(ArrayAttr[DictionaryAttr])

    @property
    def factors(self) -> Sequence[SSAValue]:
        """A and B."""
        return self.inputs[:2]

    def factor_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        """Those of A and B in the plain product for which tiles are chosen."""
        return inputs[:2]

    @property
    def accumulator(self) -> Element:
        """The type in which products are summed."""
        return ACCUMULATORS[element_of(self.inputs[0])]

    @property
    def tile_unit(self) -> int:
        """What every side of a tile must be a multiple of."""
        return max(FRACTAL_ROWS, element_of(self.inputs[0]).c0)

    @property
    def schedule(self) -> MatmulClauses:
        return MatmulClauses.stored(self.properties)

    def set_schedule(self, clauses: MatmulClauses) -> None:
        for name in (*CLAUSES, CASES):
            self.properties.pop(name, None)
        self.properties.update(clauses.properties())

    def verify_factor_elements(self) -> Element:
        """The cube multiplies only like with like, so say how to get there."""
        a, b = self.factors
        left, right = require_element(a, "A", ACCUMULATORS), element_of(b)
        if left != right:
            raise VerifyException(f"B must be {left}, but it is {right}{_remedy(a, b)}")
        return left

    def verify_schedule(self) -> None:
        for name in self.schedule.names:
            require(name in self.SCHEDULED_BY, self._lacks(name))
        self.schedule.verify(self.tile_unit)

    @classmethod
    def _lacks(cls, word: str, leading: Iterable[str] = ()) -> str:
        order = ", ".join([*leading, *cls.SCHEDULED_BY])
        return f"unexpected '{word}'; the clauses are, in order: {order}"

    @classmethod
    def parse_schedule(cls, parser: Parser, leading: Iterable[str] = ()) -> dict[str, Attribute]:
        """The last of the clauses. `leading` are those that come before them."""
        start, found = parser.pos, MatmulClauses.parse(parser)
        for name in found.names:
            if name not in cls.SCHEDULED_BY:
                parser.raise_error(cls._lacks(name, leading), start)
        cls.require_end_of_clauses(parser, leading)
        return found.properties()

    @classmethod
    def require_end_of_clauses(cls, parser: Parser, leading: Iterable[str] = ()) -> None:
        start = parser.pos
        if word := parser.parse_optional_identifier():
            parser.raise_error(cls._lacks(word, leading), start)

    @classmethod
    def parse_clauses(cls, parser: Parser) -> dict[str, Attribute]:
        return cls.parse_schedule(parser)

    def print_clauses(self, printer: Printer) -> None:
        if text := str(self.schedule):
            printer.print_string(f" {text}")
