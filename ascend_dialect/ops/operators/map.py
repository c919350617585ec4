"""`ascend.map`, and what it shares with the operators that are one with a fixed region."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, Self

from xdsl.dialects.builtin import DenseArrayBase, i64
from xdsl.ir import Attribute, Region, SSAValue
from xdsl.irdl import irdl_op_definition, opt_prop_def, region_def, traits_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import IsolatedFromAbove

from ascend_dialect.core.elements import F32, Element
from ascend_dialect.core.layout import ND
from ascend_dialect.errors import CompileError
from ascend_dialect.ops.attributes import element_of, layout_of, shape_of, tensor_type
from ascend_dialect.ops.base import ValueLike, as_value, constructor, require, require_element
from ascend_dialect.ops.operators.arithmetic import scalar_element
from ascend_dialect.ops.operators.base import (
    Destination,
    Operator,
    PureOnTensors,
    held_to_type,
    symbolic_shape,
)
from ascend_dialect.ops.operators.broadcasting import (
    Alignment,
    align,
    broadcast,
    domain_rank,
    may_vary_along_rows,
    varies_along_rows,
)
from ascend_dialect.ops.operators.regions import COMPUTED_AS, Computation
from ascend_dialect.ops.operators.scalars import Formula, trace
from ascend_dialect.ops.shapes import Shape, ShapeRules


class RowOperator(Operator):
    """An operator that is a region over broadcast operands. A subclass gives that region; its
    shapes, its tiling, its meaning and its tolerance follow."""

    IS_ELEMENTWISE: ClassVar = True

    @property
    def computation(self) -> Computation:
        raise NotImplementedError

    @property
    def produced(self) -> Sequence[SSAValue]:
        return self.results or self.outputs

    def as_map(self) -> MapOp:
        """The same operator on the same operands, with its region written out."""
        return MapOp.computing(self.computation, self.inputs, self.outputs or self.result_types)

    @property
    def rank(self) -> int:
        """Of the domain."""
        return domain_rank(self.input_alignments, self.computation.per_row)

    @property
    def input_alignments(self) -> list[Alignment]:
        return align(self.inputs, self.computation.per_row)

    @property
    def row_results(self) -> list[bool]:
        """For each result, whether it has one element for each row: the region's value is the
        same all along a row, and the result's type lacks the last axis or has 1 there."""
        computation, alignments = self.computation, self.input_alignments
        rank = domain_rank(alignments, computation.per_row)
        varies = varies_along_rows(computation, alignments, rank)
        return [
            rank > 0 and not differs and shape_of(value)[rank - 1 :] in ((), (1,))
            for value, differs in zip(self.produced, varies)
        ]

    @property
    def result_alignments(self) -> list[Alignment]:
        rank, along = self.rank, self._varying_axes
        return [
            Alignment(range(len(shape_of(value))), along - {rank - 1} if is_per_row else along)
            for value, is_per_row in zip(self.produced, self.row_results)
        ]

    @property
    def _varying_axes(self) -> frozenset[int]:
        return frozenset(axis for each in self.input_alignments for axis in each.varying)

    @property
    def needs_whole_rows(self) -> bool:
        """Whether a row cannot be shared between cores."""
        row = self.rank - 1
        has_row_result = row in self._varying_axes and any(self.row_results)
        return self.computation.reduces or has_row_result

    @property
    def is_pointwise(self) -> bool:
        """Whether nothing is broadcast or reduced, so that the order of elements is immaterial."""
        whole = Alignment(range(self.rank), self._varying_axes)
        alignments = (*self.input_alignments, *self.result_alignments)
        return not self.computation.reduces and all(each == whole for each in alignments)

    def may_overwrite(self, operand: SSAValue, result: SSAValue) -> bool:
        written = self.result_alignments[list(self.produced).index(result)]
        uses = [each for x, each in zip(self.inputs, self.input_alignments) if x is operand]
        return element_of(operand) == element_of(result) and set(uses) == {written}

    def domain(self, inputs: Sequence[Shape], rules: ShapeRules) -> Shape:
        alignments = self.input_alignments
        rank = domain_rank(alignments, self.computation.per_row)
        return broadcast(inputs, alignments, rank, rules)

    @property
    def static_domain(self) -> tuple[int | None, ...]:
        """As far as the operands' types tell it."""
        shapes = [symbolic_shape(value, number) for number, value in enumerate(self.inputs)]
        return tuple(n if isinstance(n, int) else None for n in self.domain(shapes, ShapeRules()))

    def infer_shapes(self, inputs: Sequence[Shape], rules: ShapeRules) -> list[Shape]:
        domain = self.domain(inputs, rules)
        return [
            (*domain[:-1], 1)[: max(len(shape_of(value)), len(domain) - 1)]
            if is_per_row
            else domain
            for value, is_per_row in zip(self.produced, self.row_results)
        ]

    def result_shapes(self, inputs: Sequence[Shape], rules: ShapeRules) -> list[Shape]:
        results = zip(self.produced, self.infer_shapes(inputs, rules), self._result_roles)
        return [held_to_type(value, shape, rules, role) for value, shape, role in results]

    @property
    def _result_roles(self) -> list[str]:
        count = len(self.produced)
        return ["the result"] if count == 1 else [f"result {number}" for number in range(count)]

    def verify_types(self) -> None:
        roles = [*(f"operand {n}" for n in range(len(self.inputs))), *self._result_roles]
        values = dict(zip(roles, (*self.inputs, *self.produced)))
        elements = [require_element(value, role, COMPUTED_AS) for role, value in values.items()]
        computation = self.computation
        computation.verify(elements[: len(self.inputs)], elements[len(self.inputs) :])
        require(self.rank > 0 or not computation.reduces, "a reduction needs an axis to work along")
        first = layout_of(self.inputs[0])
        for role, value in values.items():
            layout = layout_of(value)
            require(layout == first, f"{role} must have layout <{first}>, but it has <{layout}>")
        require(
            first == ND or self.is_pointwise,
            f"operands that are broadcast or reduced must be ND, but they are {first}",
        )


def result_types_for(
    computation: Computation, inputs: Sequence[SSAValue], element: Element | None = None
) -> list[Attribute]:
    """Tensors for what a region yields. One that only a reduction or a per-row operand leads to
    has no last axis. Floats take `element`, or else the type of the first float operand."""
    floats = (each for each in map(element_of, inputs) if each.is_float)
    element = element or next(floats, F32)
    alignments = align(inputs, computation.per_row)
    rank = domain_rank(alignments, computation.per_row)
    shapes = [symbolic_shape(value, number) for number, value in enumerate(inputs)]
    domain = broadcast(shapes, alignments, rank, ShapeRules())
    return [
        tensor_type(
            element if scalar_element(value).is_float else scalar_element(value),
            domain if varies else domain[:-1],
            layout_of(inputs[0]),
        )
        for value, varies in zip(computation.yielded, may_vary_along_rows(computation))
    ]


@irdl_op_definition
class MapOp(RowOperator):
    """A region of scalar arithmetic, applied at every element of its operands.

    Operands and results are f16, bf16, f32, i1, i8, i16, i32 or i64. In the region every float is
    an f32, and a result is rounded once, as it is yielded. The region may hold `ascend.reduce`, and
    the `arith` and `math` ops that docs/row-operators.md lists.

    Operands broadcast as NumPy's do, except that a `?` is never taken for 1. One whose argument is
    marked `per_row` has a value for each row: it lines up as if it had a last axis of size 1. A
    result has the broadcast shape; if its value is the same all along a row, it may instead lack
    the last axis, or have 1 there. Where nothing is broadcast or reduced, all may share any one
    layout. Otherwise all are ND.

        %y, %largest = ascend.map %x, %bias
            : (tensor<4x?xf16>, tensor<?xf16>) -> (tensor<4x?xf16>, tensor<4xf32>)
            with (%a: f32, %b: f32) {
          %sum = arith.addf %a, %b : f32
          %max = ascend.reduce max %sum : f32
          %centred = arith.subf %sum, %max : f32
          ascend.yield %centred, %max : f32, f32
        }
    """

    name = "ascend.map"

    per_row = opt_prop_def(DenseArrayBase.constr(i64))
    body = region_def()
    traits = traits_def(PureOnTensors(), IsolatedFromAbove())

    @constructor
    def __init__(
        self,
        inputs: Sequence[ValueLike],
        formula: Formula,
        *,
        per_row: Sequence[int] = (),
        into: Destination | None = None,
    ) -> None:
        """`formula` takes a `Scalar` for each input. `into` gives the results' types, where they
        are not to be inferred, or the buffers to write."""
        values = [as_value(x) for x in inputs]
        if not values:
            raise CompileError("expected at least one operand")
        computation = trace(formula, map(element_of, values), per_row)
        into = result_types_for(computation, values) if into is None else into
        super().__init__(values, into, computation.properties(), [computation.region])

    @classmethod
    def computing(
        cls, computation: Computation, inputs: Sequence[SSAValue], into: Destination
    ) -> Self:
        """With a copy of a region that exists already."""
        return cls.on(inputs, into, computation.properties(), [computation.region.clone()])

    @property
    def computation(self) -> Computation:
        return Computation.stored(self.body, self.per_row)

    def verify_counts(self) -> None:
        require(self.inputs, "expected at least one operand")
        require(self.produced, "expected results or buffers to write")

    @classmethod
    def parse_regions(cls, parser: Parser) -> tuple[list[Region], dict[str, Attribute]]:
        parser.parse_keyword("with", " before the region's arguments")
        computation = Computation.parse(parser)
        return [computation.region], computation.properties()

    def print_regions(self, printer: Printer) -> None:
        printer.print_string(" with ")
        self.computation.print(printer)
