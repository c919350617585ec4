"""Looking at values part-way through a run."""

from __future__ import annotations

from typing import Self

from xdsl.dialects.builtin import AnyFloat, IndexType, IntegerType, MemRefType, StringAttr
from xdsl.ir import SSAValue
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def, prop_def
from xdsl.parser import Parser
from xdsl.printer import Printer

from ascend_dialect.ops.base import (
    ValueLike,
    as_value,
    constructor,
    parse_attributes,
    parse_value,
    print_syntax,
    require,
    require_buffer,
)


@irdl_op_definition
class PrintOp(IRDLOperation):
    """Show a scalar, or a buffer in any memory as its logical tile, under an optional label.

    It sees memory as program order leaves it, so it needs no flag and takes no modelled time. Only
    the interpreter prints: the loops stage and HIVM leave the op out, with a warning.

        ascend.print "after exp" %tile
    """

    name = "ascend.print"

    value = operand_def()
    label = prop_def(StringAttr)

    @constructor
    def __init__(self, value: ValueLike, label: str = "") -> None:
        super().__init__(operands=[as_value(value)], properties={"label": StringAttr(label)})

    @property
    def buffers(self) -> list[SSAValue]:
        return [self.value] if isinstance(self.value.type, MemRefType) else []

    def verify_(self) -> None:
        if self.buffers:
            return require_buffer(self.value, "the operand")
        is_scalar = isinstance(self.value.type, IndexType | IntegerType | AnyFloat)
        require(is_scalar, f"expected a buffer or a scalar, but got {self.value.type}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        label = parser.parse_optional_str_literal() or ""
        return parse_attributes(parser, cls(parse_value(parser), label))

    def print(self, printer: Printer) -> None:
        label = (self.label, " ") if self.label.data else ()
        print_syntax(printer, self, " ", *label, self.value)
