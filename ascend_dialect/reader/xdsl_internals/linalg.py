"""The linalg ops that `convert-linalg-to-ascend` reads, in the syntax that `mlir-opt` 22 prints.

xDSL's linalg has no `batch_matmul`, and its `matmul` knows neither `indexing_maps` nor casts, such
as f16 operands summed in f32. These definitions take their place; every other op stays xDSL's.
"""

from __future__ import annotations

from typing import Self

from xdsl.dialects.builtin import AffineMapAttr, ArrayAttr
from xdsl.dialects.linalg import Linalg
from xdsl.ir import Attribute, Data, Dialect, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    opt_prop_def,
    opt_region_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer


@irdl_attr_definition
class TypeFnAttr(Data[str]):
    """How operands are widened: `#linalg.type_fn<cast_signed>` or `<cast_unsigned>`."""

    name = "linalg.type_fn"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        with parser.in_angle_brackets():
            return parser.parse_identifier()

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")


def _parse_operands(parser: Parser, keyword: str) -> list[SSAValue]:
    parser.parse_keyword(keyword)
    with parser.in_parens():
        start, bare = parser.pos, parser.Delimiter.NONE
        names = parser.parse_comma_separated_list(bare, parser.parse_unresolved_operand)
        parser.parse_punctuation(":")
        types = parser.parse_comma_separated_list(bare, parser.parse_type)
    return list(parser.resolve_operands(names, types, start))


class _Contraction(IRDLOperation):
    inputs = var_operand_def()
    outputs = var_operand_def()
    result = var_result_def()
    body = opt_region_def()
    """Only the generic form spells it out, and it follows from the types."""

    indexing_maps = opt_prop_def(ArrayAttr[AffineMapAttr])
    cast = opt_prop_def(TypeFnAttr)

    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        attributes: dict[str, Attribute] = {}
        if parser.parse_optional_keyword("indexing_maps"):
            parser.parse_punctuation("=")
            attributes["indexing_maps"] = parser.parse_attribute()
        attributes |= parser.parse_optional_attr_dict()
        operands = [_parse_operands(parser, keyword) for keyword in ("ins", "outs")]
        attributes |= parser.parse_optional_attr_dict()
        results = [parser.parse_type()] if parser.parse_optional_punctuation("->") else []
        names = [name for name in ("indexing_maps", "cast") if name in attributes]
        return cls.build(
            operands=operands,
            result_types=[results],
            properties={name: attributes.pop(name) for name in names},
            attributes=attributes,
            regions=[None],
        )

    def print(self, printer: Printer) -> None:
        if self.indexing_maps is not None:
            printer.print_string(" indexing_maps = ")
            printer.print_attribute(self.indexing_maps)
        cast = {} if self.cast is None else {"cast": self.cast}
        printer.print_op_attributes({**cast, **self.attributes})
        for keyword, values in (("ins", self.inputs), ("outs", self.outputs)):
            printer.print_string(f" {keyword}")
            with printer.in_parens():
                printer.print_list(values, printer.print_ssa_value)
                printer.print_string(" : ")
                printer.print_list(values.types, printer.print_attribute)
        if self.result:
            printer.print_string(" -> ")
            printer.print_list(self.result_types, printer.print_attribute)


@irdl_op_definition
class MatmulOp(_Contraction):
    name = "linalg.matmul"


@irdl_op_definition
class BatchMatmulOp(_Contraction):
    name = "linalg.batch_matmul"


LINALG = Dialect(
    "linalg",
    [*(op for op in Linalg.operations if op.name != MatmulOp.name), MatmulOp, BatchMatmulOp],
    [*Linalg.attributes, TypeFnAttr],
)
