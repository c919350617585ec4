"""What follows a product: the rules of an epilogue, and `ascend.sum_parts`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects.builtin import DenseArrayBase, i64
from xdsl.ir import Attribute, Region, SSAValue
from xdsl.irdl import irdl_op_definition, opt_prop_def, region_def, traits_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import IsolatedFromAbove

from ascend_dialect.core.elements import F32, I32, Element
from ascend_dialect.ops.attributes import element_of, shape_of
from ascend_dialect.ops.base import ValueLike, as_value, constructor, require, require_element
from ascend_dialect.ops.operators.base import Destination, Operator, PureOnTensors, require_nd
from ascend_dialect.ops.operators.broadcasting import Alignment
from ascend_dialect.ops.operators.clauses import MOST_SPLITS
from ascend_dialect.ops.operators.regions import COMPUTED_AS, PER_ROW, Computation
from ascend_dialect.ops.operators.scalars import Formula, Scalar, trace
from ascend_dialect.ops.shapes import Shape, ShapeRules


class EpilogueOperator(Operator):
    """An operator that gives the sums of a product to a region, with further operands."""

    LEADING: ClassVar[int]
    """How many inputs come before those operands."""

    @property
    def epilogue(self) -> Computation | None:
        raise NotImplementedError

    @property
    def product_rank(self) -> int:
        raise NotImplementedError

    @property
    def epilogue_operands(self) -> Sequence[SSAValue]:
        return self.inputs[self.LEADING :]

    @property
    def epilogue_alignments(self) -> list[Alignment]:
        """Of `epilogue_operands`, against the product."""
        per_row = () if self.epilogue is None else self.epilogue.per_row
        return [
            Alignment.of(shape_of(operand), self.product_rank, number in per_row)
            for number, operand in enumerate(self.epilogue_operands, 1)
        ]

    def verify_epilogue(self, epilogue: Computation, sums: Element) -> None:
        values = {f"operand {n}": x for n, x in enumerate(self.epilogue_operands, self.LEADING)}
        values["the result of an epilogue"] = self.output
        *inputs, result = (require_element(x, role, COMPUTED_AS) for role, x in values.items())
        for role, value in values.items():
            require_nd(value, role)
        epilogue.verify([sums, *inputs], [result])
        require(not epilogue.reduces, "an epilogue sees one tile at a time, so it cannot reduce")
        require(0 not in epilogue.per_row, f"the product cannot be {PER_ROW}")
        for role, alignment in zip(values, self.epilogue_alignments):
            require(alignment.axes.start >= 0, f"{role} has more axes than the product")

    def epilogue_shape(self, product: Shape, operands: Sequence[Shape], rules: ShapeRules) -> Shape:
        shape, aligned = list(product), zip(operands, self.epilogue_alignments)
        for number, (sizes, alignment) in enumerate(aligned, self.LEADING):
            for axis, size in zip(alignment.axes, sizes):
                if axis in alignment.varying:
                    message = f"axis {axis} is {{}} in the product, but {{}} in operand {number}"
                    shape[axis] = rules.same(shape[axis], size, message)
        return tuple(shape)

    @classmethod
    def parse_regions(cls, parser: Parser) -> tuple[list[Region], dict[str, Attribute]]:
        if parser.parse_optional_keyword("epilogue") is None:
            return [], {}
        epilogue = Computation.parse(parser)
        return [epilogue.region], epilogue.properties()

    def print_regions(self, printer: Printer) -> None:
        if self.regions and self.epilogue is not None:
            printer.print_string(" epilogue ")
            self.epilogue.print(printer)


def unchanged(total: Scalar) -> Scalar:
    """The epilogue that only rounds."""
    return total


@irdl_op_definition
class SumPartsOp(EpilogueOperator):
    """The second half of a matmul with `split_k`: it adds up partial products, first to last.

    They are f32 or i32, and lie along the first axis, whose size is static. The `epilogue` and its
    further operands are as for `ascend.block_mmad`.

        %c = ascend.sum_parts %parts : (tensor<4x30x70xf32>) -> tensor<30x70xf16>
            epilogue (%sum: f32) {
          ascend.yield %sum : f32
        }
    """

    name = "ascend.sum_parts"
    LEADING: ClassVar = 1

    per_row = opt_prop_def(DenseArrayBase.constr(i64))
    body = region_def()
    traits = traits_def(PureOnTensors(), IsolatedFromAbove())

    @constructor
    def __init__(
        self,
        inputs: Sequence[ValueLike],
        formula: Formula | None = None,
        *,
        per_row: Sequence[int] = (),
        into: Destination,
    ) -> None:
        """The parts are the first of `inputs`. With no `formula`, their sum is only rounded."""
        values = [as_value(x) for x in inputs]
        epilogue = trace(formula or unchanged, map(element_of, values), per_row)
        super().__init__(values, into, epilogue.properties(), [epilogue.region])

    @property
    def epilogue(self) -> Computation:
        return Computation.stored(self.body, self.per_row)

    @property
    def product_rank(self) -> int:
        return len(shape_of(self.inputs[0])) - 1

    def verify_counts(self) -> None:
        require(self.inputs, "expected at least one operand")
        self.verify_destination()

    def verify_types(self) -> None:
        parts = self.inputs[0]
        element = require_element(parts, "the parts", (F32, I32))
        require_nd(parts, "the parts")
        require(self.product_rank >= 2, "the parts must be matrices, along a first axis")
        count = shape_of(parts)[0]
        message = f"the number of parts must be static, and 1 to {MOST_SPLITS}"
        require(count is not None and 1 <= count <= MOST_SPLITS, message)
        self.verify_epilogue(self.epilogue, element)

    def infer_shape(self, inputs: Sequence[Shape], rules: ShapeRules) -> Shape:
        return self.epilogue_shape(inputs[0][1:], inputs[1:], rules)

    @classmethod
    def parse_regions(cls, parser: Parser) -> tuple[list[Region], dict[str, Attribute]]:
        regions, properties = super().parse_regions(parser)
        if not regions:
            parser.raise_error("expected 'epilogue' and its region")
        return regions, properties
