"""Operators that keep the elements, and change the layout or the shape."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects.builtin import ArrayAttr
from xdsl.ir import Attribute
from xdsl.irdl import irdl_op_definition, opt_prop_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from ascend_dialect.core.index import Expr, Index, at_most, equal, maximum, product
from ascend_dialect.core.layout import ND, Layout, Order
from ascend_dialect.ops.attributes import (
    element_of,
    layout_of,
    shape_of,
    tensor_type,
)
from ascend_dialect.ops.base import (
    ValueLike,
    as_value,
    constructor,
    parse_list,
    require,
    require_element,
)
from ascend_dialect.ops.operators.base import Destination, Operator
from ascend_dialect.ops.operators.sizes import (
    SizeAttr,
    encode_sizes,
    evaluate_size,
    parse_size,
    size_attribute,
    spell_size,
    terms_of,
    verify_sizes,
)
from ascend_dialect.ops.shapes import Shape, ShapeRules


@irdl_op_definition
class SwapAxesOp(Operator):
    """The transpose of the last two axes, in the layout that leaves every element where it is.

    ND becomes DN, NZ becomes ZN, ZZ becomes NN, and the other way round. It costs nothing, so it is
    how a matmul takes a transposed operand; `ascend.convert_layout` after it moves the elements.

        %t = ascend.swap_axes %w : (tensor<64x96xi8>) -> tensor<96x64xi8, #ascend.layout<DN>>
    """

    name = "ascend.swap_axes"
    IS_VIEW: ClassVar = True

    @constructor
    def __init__(self, x: ValueLike) -> None:
        x = as_value(x)
        require(len(shape_of(x)) >= 2, "the operand must have at least two axes")
        *batch, rows, columns = shape_of(x)
        layout = layout_of(x).transposed()
        super().__init__([x], tensor_type(element_of(x), [*batch, columns, rows], layout))

    def verify_types(self) -> None:
        require(self.result is not None, "a buffer's axes are swapped with ascend.view")
        source = self.inputs[0]
        require(len(shape_of(source)) >= 2, "the operand must have at least two axes")
        require_element(self.output, "the result", [element_of(source)])
        expected, written = layout_of(source).transposed(), layout_of(self.output)
        require(written == expected, f"the result must have layout <{expected}>, not <{written}>")

    def infer_shape(self, inputs: Sequence[Shape], rules: ShapeRules) -> Shape:
        *batch, rows, columns = inputs[0]
        return (*batch, columns, rows)


@irdl_op_definition
class ConvertLayoutOp(Operator):
    """The same tensor in another layout: any two layouts, and any element type.

    %y = ascend.convert_layout %x
        : (tensor<100x70xf16>) -> tensor<100x70xf16, #ascend.layout<NZ>>
    """

    name = "ascend.convert_layout"

    @constructor
    def __init__(
        self,
        x: ValueLike,
        layout: Layout | Order | str | None = None,
        *,
        into: Destination | None = None,
    ) -> None:
        x = as_value(x)
        if layout is not None and into is None:
            into = tensor_type(element_of(x), shape_of(x), layout)
        elif layout is not None or into is None:
            raise VerifyException("expected either a layout or `into`")
        super().__init__([x], into)

    def verify_types(self) -> None:
        require_element(self.output, "the result", [element_of(self.inputs[0])])


@irdl_op_definition
class ReshapeOp(Operator):
    """The same elements in row-major order under another shape, without moving them.

    The layout stays; unless it is ND, so do the last two axes. One `?` in the result is inferred.
    For more, `sizes [dim(0, 0), 2 * dim(1, 0)]` gives each, in the manner of `ascend.extract`.

        %y = ascend.reshape %x : (tensor<384x768xf16>) -> tensor<1x384x768xf16>
    """

    name = "ascend.reshape"
    IS_VIEW: ClassVar = True

    sizes = opt_prop_def(ArrayAttr[SizeAttr])

    @constructor
    def __init__(self, x: ValueLike, shape: Sequence[Index | None]) -> None:
        """A size may be made from `dim`, or else one may be None, to be inferred."""
        x = as_value(x)
        type = tensor_type(element_of(x), shape, layout_of(x))
        operands, sizes = encode_sizes(x, [size for size in shape if isinstance(size, Expr)])
        super().__init__(operands, type, {"sizes": sizes} if sizes.data else {})

    def verify_counts(self) -> None:
        if self.sizes is None or not self.inputs:
            super().verify_counts()
        self.verify_destination()

    @classmethod
    def parse_clauses(cls, parser: Parser) -> dict[str, Attribute]:
        if not parser.parse_optional_keyword("sizes"):
            return {}
        sizes = parse_list(parser, parse_size)
        return {"sizes": ArrayAttr(map(size_attribute, sizes))}

    def print_clauses(self, printer: Printer) -> None:
        if self.sizes is not None:
            sizes = (spell_size(terms_of(size)) for size in self.sizes)
            printer.print_string(f" sizes [{', '.join(sizes)}]")

    def verify_types(self) -> None:
        require(self.result is not None, "a buffer is reshaped with ascend.view")
        source = self.inputs[0]
        require_element(self.output, "the result", [element_of(source)])
        before, after = layout_of(source), layout_of(self.output)
        require(before == after, f"the layout must stay {before}, but the result is {after}")
        if self.sizes is not None:
            unknown, given = shape_of(self.output).count(None), len(self.sizes)
            require(given == unknown, f"the result has {unknown} `?`, but `sizes` gives {given}")
            verify_sizes(self.sizes, self.inputs)

    def _written_shape(self, inputs: Sequence[Shape], rules: ShapeRules) -> Sequence[Index | None]:
        if self.sizes is None:
            return shape_of(self.output)
        given = [evaluate_size(size, inputs) for size in self.sizes]
        for size in given:
            rules.require(at_most(0, size), "a size cannot be {}", size)
        return [maximum(given.pop(0), 0) if n is None else n for n in shape_of(self.output)]

    def infer_shape(self, inputs: Sequence[Shape], rules: ShapeRules) -> Shape:
        kept = 0 if layout_of(self.output) == ND else 2
        source, written = inputs[0], self._written_shape(inputs, rules)
        count, free = product(source[: len(source) - kept]), written[: len(written) - kept]
        static = product([size for size in free if size is not None])
        unknowns = free.count(None)
        require(unknowns <= 1, f"the result may have one `?` to infer, but it has {unknowns}")
        if kept and self.sizes is not None:
            for old, new in zip(source[-kept:], written[-kept:]):
                rules.same(old, new or 0, "a side of the matrices must stay {}, but it is {}")
        what = "matrices" if kept else "elements"
        if unknowns:
            require(static != 0, "a `?` cannot be inferred beside a size of 0")
            message = f"{{}} {what} do not divide by the result's static sizes, {static}"
            rules.require(equal(count % static, 0), message, count)
        else:
            rules.same(count, static, f"the operand has {{}} {what}, but the result has {{}}")
        inferred = (count // static if size is None else size for size in free)
        return (*inferred, *source[len(source) - kept :])
