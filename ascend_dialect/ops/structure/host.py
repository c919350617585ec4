"""What a program needs beside its operators: constants, and calls of kernels written by hand."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, IndexType, SymbolRefAttr, TensorType, i1
from xdsl.ir import Attribute
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    prop_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure
from xdsl.utils.hints import isa

from ascend_dialect.core.layout import ND
from ascend_dialect.hardware.chips import Space
from ascend_dialect.ops.attributes import check_type, element_of, layout_of, shape_of, space_of
from ascend_dialect.ops.base import (
    ValueLike,
    as_value,
    constructor,
    parse_attributes,
    parse_value,
    parse_value_clause,
    parse_values,
    print_syntax,
    require,
    require_buffer,
    separated,
    value_clause,
)
from ascend_dialect.ops.structure.buffers import require_whole


def stored_bytes(value: DenseIntOrFPElementsAttr) -> bytes:
    """A constant's elements in row-major order. True is 1, where xDSL may hold -1."""
    data = value.data.data
    return bytes(map(bool, data)) if value.get_element_type() == i1 else data


@irdl_op_definition
class UploadOp(IRDLOperation):
    """On the host, copy a constant to a buffer in GM. A constant tensor becomes this.

    ascend.upload %bias, dense<[0.5, 1.5]> : tensor<2xf32>
    """

    name = "ascend.upload"

    buffer = operand_def()
    value = prop_def(DenseIntOrFPElementsAttr)

    @constructor
    def __init__(self, buffer: ValueLike, value: Attribute) -> None:
        super().__init__(operands=[as_value(buffer)], properties={"value": value})

    @property
    def data(self) -> bytes:
        return stored_bytes(self.value)

    def verify_(self) -> None:
        buffer, type = self.buffer, self.value.get_type()
        require_buffer(buffer, "the operand")
        require_whole(buffer, "the operand")
        is_plain = space_of(buffer) is Space.GM and layout_of(buffer) == ND
        require(is_plain, "the buffer must be ND, and in GM")
        is_alike = isa(type, TensorType) and element_of(type) == element_of(buffer)
        require(is_alike and shape_of(type) == shape_of(buffer), f"{type} is not {buffer.type}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        buffer = parse_value(parser)
        parser.parse_punctuation(",")
        return parse_attributes(parser, cls(buffer, parser.parse_attribute()))

    def print(self, printer: Printer) -> None:
        print_syntax(printer, self, " ", self.buffer, ", ", self.value)


@irdl_op_definition
class CallKernelOp(IRDLOperation):
    """Run a kernel written by hand, from a function on tensors.

    The operands go to the kernel's inputs and the results come from its outputs, each in order.
    Its workspace is supplied. `sizes` go to its tiling function, as those of `ascend.launch` do,
    and `shape` fills in each `?` of the results.

        %z = ascend.call_kernel @add(%x, %y) sizes(%n) shape(%n)
            : (tensor<?xf16>, tensor<?xf16>) -> tensor<?xf16>
    """

    name = "ascend.call_kernel"

    kernel = prop_def(SymbolRefAttr)
    inputs = var_operand_def(TensorType)
    sizes = var_operand_def(IndexType)
    shape = var_operand_def(IndexType)
    tensors = var_result_def(TensorType)

    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    traits = traits_def(Pure())

    @constructor
    def __init__(
        self,
        kernel: str,
        inputs: Sequence[ValueLike],
        result_types: Sequence[Attribute],
        sizes: Sequence[ValueLike] = (),
        shape: Sequence[ValueLike] = (),
    ) -> None:
        super().__init__(
            operands=[list(map(as_value, values)) for values in (inputs, sizes, shape)],
            result_types=[result_types],
            properties={"kernel": SymbolRefAttr(kernel)},
        )

    @property
    def kernel_name(self) -> str:
        return self.kernel.string_value()

    def verify_(self) -> None:
        for tensor in (*self.inputs, *self.results):
            check_type(tensor)
        needed, given = sum(shape_of(x).count(None) for x in self.results), len(self.shape)
        message = f"shape(...) needs a size for each `?` of the results: {needed}, not {given}"
        require(needed == given, message)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        kernel = parser.parse_symbol_name().data
        inputs = parse_values(parser, parser.Delimiter.PAREN)
        sizes, shape = parse_value_clause(parser, "sizes"), parse_value_clause(parser, "shape")
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":", " before the types")
        start, types = parser.pos, parser.parse_function_type()
        if (actual := [x.type for x in inputs]) != list(types.inputs):
            parser.raise_error(f"the operands' types are ({', '.join(map(str, actual))})", start)
        op = cls(kernel, inputs, types.outputs.data, sizes, shape)
        op.attributes.update(attributes)
        return op

    def print(self, printer: Printer) -> None:
        sizes, shape = value_clause("sizes", self.sizes), value_clause("shape", self.shape)
        inputs = "(", *separated(self.inputs), ")"
        print_syntax(printer, self, " ", self.kernel, *inputs, *sizes, *shape)
        printer.print_string(" : ")
        printer.print_function_type(self.inputs.types, self.result_types)
