"""`ascend.grouped_mmad`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import irdl_op_definition, opt_prop_def

from ascend_dialect.core.elements import I8, I32, I64, Element
from ascend_dialect.core.index import ceil_div, less, maximum
from ascend_dialect.ops.attributes import element_of, layout_of, shape_of, tensor_type
from ascend_dialect.ops.base import ValueLike, as_value, constructor, require, require_element
from ascend_dialect.ops.operators.base import Destination, require_nd, require_rank
from ascend_dialect.ops.operators.clauses import MatmulClauses
from ascend_dialect.ops.operators.matmul import cube_can_read, default_result
from ascend_dialect.ops.operators.scheduled import MatmulOperator
from ascend_dialect.ops.shapes import Shape, ShapeRules

FALLING_END = "ends[{}] is {}, but that group starts at row {}"
OVERRUNNING_END = "ends[{}] is {}, but there are only {} rows"


def _require_ranks(inputs: Sequence[SSAValue]) -> None:
    for value, role, rank in zip(inputs, ("A", "B", "ends"), (2, 3, 1)):
        require_rank(value, role, rank)


@irdl_op_definition
class GroupedMmadOp(MatmulOperator):
    """A product for each group of rows, in one launch: those of A (M x K) from `ends[g - 1]` up to
    `ends[g]` meet `B[g]` (K x N). The first group starts at row 0.

    `ends` is i32 or i64, and is read on the device. A group may be empty, and rows after the last
    end are zero. An end that falls, or that is past M, is an error.

    Element types are those of `ascend.block_mmad`, and so are the layouts of B and the clauses
    `l1`, `l0`, `swizzle`, `preload` and `shuffle_k`. A is ND or DN, and the result is ND.

        %c = ascend.grouped_mmad %a, %b, %ends
            : (tensor<301x200xf16>, tensor<5x200x90xf16>, tensor<5xi64>) -> tensor<301x90xf16>
    """

    name = "ascend.grouped_mmad"
    INPUTS: ClassVar = (3,)
    SCHEDULED_BY: ClassVar = ("l1", "l0", "swizzle", "preload", "shuffle_k")

    preload = opt_prop_def(UnitAttr)

    @constructor
    def __init__(
        self,
        a: ValueLike,
        b: ValueLike,
        ends: ValueLike,
        *,
        l1: Sequence[int] | None = None,
        l0: Sequence[int] | None = None,
        swizzle: Sequence[int] | None = None,
        preload: bool = False,
        shuffle_k: bool = False,
        element: Element | Attribute | str | None = None,
        into: Destination | None = None,
    ) -> None:
        """The result has `element`: by default that of A, or i32 for i8."""
        inputs = [as_value(a), as_value(b), as_value(ends)]
        if into is None:
            _require_ranks(inputs)
            own, shape = element_of(inputs[0]), [shape_of(inputs[0])[0], shape_of(inputs[1])[2]]
            into = tensor_type(element or default_result(own), shape)
        clauses = MatmulClauses.given(l1, l0, swizzle, preload=preload, shuffle_k=shuffle_k)
        super().__init__(inputs, into, clauses.properties())

    @property
    def ends(self) -> SSAValue:
        return self.inputs[2]

    def factor_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        """A batch of equal groups."""
        (m, k), b = inputs[:2]
        return (b[0], ceil_div(m, maximum(b[0], 1)), k), b

    def verify_types(self) -> None:
        a, b, ends = self.inputs
        _require_ranks(self.inputs)
        element = self.verify_factor_elements()
        require_element(ends, "ends", [I32, I64])
        results = [I32] if element == I8 else [element, self.accumulator]
        require_element(self.output, "the result", results)
        require(not layout_of(a).is_blocked, f"A must be ND or DN, but it is {layout_of(a)}")
        require(
            cube_can_read(layout_of(b), element),
            f"B has layout {layout_of(b)}, whose lines are not a multiple of 32 bytes",
        )
        require_nd(self.output, "the result")
        self.verify_schedule()

    def infer_shape(self, inputs: Sequence[Shape], rules: ShapeRules) -> Shape:
        (m, k), (groups, rows, n), (ends,) = inputs
        rules.same(k, rows, "A has {} columns, but B has {} rows")
        groups = rules.same(groups, ends, "B has {} groups, but there are {} ends")
        rules.require(less(0, groups), "there must be at least one group, but B has {}", groups)
        return m, n
