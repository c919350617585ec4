"""`ascend.nonzero`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects.builtin import I64, IntegerAttr, i64
from xdsl.ir import Attribute
from xdsl.irdl import irdl_op_definition, opt_prop_def
from xdsl.parser import Parser
from xdsl.printer import Printer

from ascend_dialect.core.elements import ELEMENTS, Element
from ascend_dialect.core.index import product
from ascend_dialect.hardware.abi import SHAPE_OUT_FLAG_BITS, SHAPE_OUT_WORDS
from ascend_dialect.ops.attributes import (
    shape_of,
    static_bytes,
    tensor_type,
)
from ascend_dialect.ops.base import (
    ValueLike,
    as_integer,
    as_value,
    constructor,
    require,
    require_element,
)
from ascend_dialect.ops.operators.base import Destination, Operator, require_nd
from ascend_dialect.ops.shapes import Shape, ShapeRules


@irdl_op_definition
class NonzeroOp(Operator):
    """The coordinates of the elements that are not zero, in row-major order, as `numpy.argwhere`.

    The operand is ND. The result is i64, ui64 or ui32; its length depends on the data, so it can
    only be returned. On buffers, the second output is the result's nine words of shape_out, and
    `flag_bit` says where they mark a uint64 result.

        %i = ascend.nonzero %x : (tensor<32x64xf32>) -> tensor<?x2xi64>
    """

    name = "ascend.nonzero"
    OUTPUTS: ClassVar = (2,)

    flag_bit = opt_prop_def(IntegerAttr[I64])

    @constructor
    def __init__(
        self,
        x: ValueLike,
        element: Element | Attribute | str = "i64",
        *,
        flag_bit: int | None = None,
        into: Destination | None = None,
    ) -> None:
        """`element` is the type of the coordinates."""
        x = as_value(x)
        into = tensor_type(element, [None, len(shape_of(x))]) if into is None else into
        clauses = {} if flag_bit is None else {"flag_bit": IntegerAttr(as_integer(flag_bit), i64)}
        super().__init__([x], into, clauses)

    def verify_types(self) -> None:
        require_nd(self.inputs[0], "the operand")
        require_nd(self.output, "the result")
        require_element(self.output, "the result", (ELEMENTS[n] for n in ("i64", "ui64", "ui32")))
        if self.result is not None:
            require(shape_of(self.result)[:1] == (None,), "the result's first axis must be `?`")
        else:
            size = 8 * SHAPE_OUT_WORDS
            require(static_bytes(self.outputs[1]) == size, f"shape_out must have {size} bytes")
        bit = self.flag_bit
        require(bit is None or bit.value.data in SHAPE_OUT_FLAG_BITS, "flag_bit must be 31 or 28")

    def infer_shape(self, inputs: Sequence[Shape], rules: ShapeRules) -> Shape:
        return product(inputs[0]), len(inputs[0])

    @classmethod
    def parse_clauses(cls, parser: Parser) -> dict[str, Attribute]:
        if parser.parse_optional_keyword("flag_bit") is None:
            return {}
        return {"flag_bit": IntegerAttr(parser.parse_integer(allow_negative=False), i64)}

    def print_clauses(self, printer: Printer) -> None:
        if self.flag_bit is not None:
            printer.print_string(f" flag_bit {self.flag_bit.value.data}")
