"""Launching a kernel, and what a kernel can ask about its launch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, Self

from xdsl.dialects.builtin import I64, IndexType, IntegerAttr, StringAttr, SymbolRefAttr, i1, i64
from xdsl.ir import Block, Region
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import NoTerminator, Pure
from xdsl.utils.exceptions import VerifyException

from ascend_dialect.core.elements import ELEMENTS
from ascend_dialect.hardware.chips import Space
from ascend_dialect.ops.attributes import element_of, shape_of, space_of
from ascend_dialect.ops.base import (
    MixedLike,
    MixedOp,
    ValueLike,
    as_integer,
    as_value,
    constructor,
    parse_attributes,
    parse_mixed,
    parse_value,
    parse_value_clause,
    parse_values,
    print_syntax,
    require,
    require_buffer,
    require_element,
    separated,
    value_clause,
)
from ascend_dialect.ops.structure.buffers import require_sized, require_whole


def _as_name(name: object, what: str) -> StringAttr:
    if not isinstance(name, str):
        raise VerifyException(f"expected the name of a {what}, but got {name!r:.80}")
    return StringAttr(name)


@irdl_op_definition
class LaunchOp(IRDLOperation):
    """Run a kernel on GM buffers, and wait for all its blocks.

    The kernel's tiling function takes `sizes`, and gives the blocks, the threads, the tiling key,
    the workspace bytes and the tiling data. The launch appends that data to the kernel's arguments:
    as the bytes of its struct, or as scalars for a SIMT kernel.

        ascend.launch @matmul_kernel(%a, %b, %c, %workspace) sizes(%m)
    """

    name = "ascend.launch"

    kernel = prop_def(SymbolRefAttr)
    buffers = var_operand_def()
    sizes = var_operand_def(IndexType)

    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    @constructor
    def __init__(
        self, kernel: str, buffers: Sequence[ValueLike], sizes: Sequence[ValueLike] = ()
    ) -> None:
        super().__init__(
            operands=[list(map(as_value, buffers)), list(map(as_value, sizes))],
            properties={"kernel": SymbolRefAttr(_as_name(kernel, "kernel"))},
        )

    @property
    def kernel_name(self) -> str:
        return self.kernel.string_value()

    def verify_(self) -> None:
        for position, buffer in enumerate(self.buffers):
            require_buffer(buffer, f"argument {position}")
            require_whole(buffer, f"argument {position}")
            require(space_of(buffer) is Space.GM, f"argument {position} must be in GM")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        kernel = parser.parse_symbol_name().data
        buffers = parse_values(parser, parser.Delimiter.PAREN)
        return parse_attributes(parser, cls(kernel, buffers, parse_value_clause(parser, "sizes")))

    def print(self, printer: Printer) -> None:
        sizes = value_clause("sizes", self.sizes)
        print_syntax(printer, self, " ", self.kernel, "(", *separated(self.buffers), ")", *sizes)


class HostCheck(MixedOp):
    """The host looks at a vector of integers that a kernel is about to trust."""

    BUFFERS: ClassVar = ("buffer",)
    BOUND: ClassVar[str]
    """The keyword before the bound."""

    def __init__(self, values: ValueLike, bound: MixedLike) -> None:
        super().__init__([values], [bound])

    def verify_(self) -> None:
        self.verify_integers(1)
        indices = self.buffers[0]
        require_sized(indices, "the operand")
        require_whole(indices, "the operand")
        is_vector = len(shape_of(indices)) == 1 and not element_of(indices).is_float
        require(is_vector and space_of(indices) is Space.GM, "expected a vector of integers in GM")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        indices = parse_value(parser)
        parser.parse_keyword(cls.BOUND)
        return parse_attributes(parser, cls(indices, parse_mixed(parser)))

    def print(self, printer: Printer) -> None:
        print_syntax(printer, self, " ", self.buffers[0], f" {self.BOUND} ", self.integers[0])


@irdl_op_definition
class CheckIndicesOp(HostCheck):
    """On the host, fault at the first index that is negative or not below the bound.

    The device kernel has no such check, and a SIMT gather is not even told the bound.

        ascend.check_indices %index below 1000
    """

    name = "ascend.check_indices"
    BOUND: ClassVar = "below"

    def __init__(self, indices: ValueLike, below: MixedLike) -> None:
        super().__init__(indices, below)


@irdl_op_definition
class CheckEndsOp(HostCheck):
    """On the host, fault at the first end of a group that is below its start, or past the rows.

    The ends are i32 or i64. The timing model takes them to cut the rows into equal groups.

        ascend.check_ends %ends rows 301
    """

    name = "ascend.check_ends"
    BOUND: ClassVar = "rows"

    def verify_(self) -> None:
        super().verify_()
        require_element(self.buffers[0], "the ends", [ELEMENTS["i32"], ELEMENTS["i64"]])


class GridQuery(IRDLOperation):
    result = result_def(IndexType)
    traits = traits_def(Pure())

    assembly_format = "attr-dict"

    def __init__(self) -> None:
        super().__init__(result_types=[IndexType()])


@irdl_op_definition
class BlockIdxOp(GridQuery):
    """Which block this is. A block is one vector core, or in a cube or mix kernel one AI core.

    %block = ascend.block_idx
    """

    name = "ascend.block_idx"


@irdl_op_definition
class BlockNumOp(GridQuery):
    """How many blocks were launched.

    %blocks = ascend.block_num
    """

    name = "ascend.block_num"


@irdl_op_definition
class ThreadIdxOp(GridQuery):
    """Which thread of its block this is, in a SIMT kernel.

    %thread = ascend.thread_idx
    """

    name = "ascend.thread_idx"


@irdl_op_definition
class ThreadNumOp(GridQuery):
    """How many threads each block of a SIMT kernel has.

    %threads = ascend.thread_num
    """

    name = "ascend.thread_num"


@irdl_op_definition
class GetTilingDataOp(IRDLOperation):
    """Read an integer field of the kernel's tiling struct. A value outside 0 to 2^40 is a fault.

    %m = ascend.get_tiling_data %tiling["m"]
    """

    name = "ascend.get_tiling_data"

    tiling = operand_def()
    field = prop_def(StringAttr)
    result = result_def(IndexType)
    traits = traits_def(Pure())

    @constructor
    def __init__(self, tiling: ValueLike, field: str) -> None:
        super().__init__(
            operands=[as_value(tiling)],
            properties={"field": _as_name(field, "field")},
            result_types=[IndexType()],
        )

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        tiling = parse_value(parser)
        with parser.in_square_brackets():
            field = parser.parse_str_literal()
        return parse_attributes(parser, cls(tiling, field))

    def print(self, printer: Printer) -> None:
        print_syntax(printer, self, " ", self.tiling, "[", self.field, "]")


@irdl_op_definition
class TilingKeyIsOp(IRDLOperation):
    """Whether the host chose this tiling key. A kernel accepts the keys that it tests. If it has an
    `else` for none of those, or tests none, it also accepts the lowest other key.

    %is_small = ascend.tiling_key_is 1
    """

    name = "ascend.tiling_key_is"

    key = prop_def(IntegerAttr[I64])
    result = result_def(i1)
    traits = traits_def(Pure())

    assembly_format = "$key attr-dict"

    @constructor
    def __init__(self, key: int) -> None:
        super().__init__(properties={"key": IntegerAttr(as_integer(key), i64)}, result_types=[i1])

    def verify_(self) -> None:
        require(self.key.value.data >= 0, "a tiling key must not be negative")


@irdl_op_definition
class OnVectorCoresOp(IRDLOperation):
    """In a mix kernel, code for each vector core of this AI core; all else is the cube core's.

    The argument is the vector core's number, 0 or 1. Each has its own copy of every UB buffer.

        ascend.on_vector_cores %half { ... }
    """

    name = "ascend.on_vector_cores"

    body = region_def("single_block")
    traits = traits_def(NoTerminator())

    def __init__(self, body: Region | None = None) -> None:
        super().__init__(regions=[Region(Block(arg_types=[IndexType()])) if body is None else body])

    def verify_(self) -> None:
        require(self.body.block.arg_types == (IndexType(),), "the body must take one index")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        argument = parser.parse_argument(expect_type=False).resolve(IndexType())
        return parse_attributes(parser, cls(parser.parse_region([argument])))

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_ssa_value(self.body.block.args[0])
        printer.print_string(" ")
        printer.print_region(self.body, print_entry_block_args=False)
        printer.print_op_attributes(self.attributes)
