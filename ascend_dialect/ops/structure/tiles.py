"""Moves of whole tiles, which become instructions."""

from __future__ import annotations

from typing import Self

from xdsl.dialects.builtin import UnitAttr
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer

from ascend_dialect.core.elements import BF16, F16, F32
from ascend_dialect.hardware.chips import Space
from ascend_dialect.ops.attributes import (
    element_of,
    layout_of,
    space_of,
)
from ascend_dialect.ops.base import (
    ValueLike,
    as_value,
    constructor,
    parse_attributes,
    parse_values,
    print_syntax,
    require,
    separated,
)
from ascend_dialect.ops.module_attrs import chip_of
from ascend_dialect.ops.operators.base import symbolic_shape
from ascend_dialect.ops.shapes import ShapeRules
from ascend_dialect.ops.structure.buffers import require_sized, require_whole


class TileOp(IRDLOperation):
    """An op on whole tiles, written as its operands and then any switches that are set."""

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        operands = parse_values(parser)
        names = cls.get_irdl_definition().properties
        switches = {name: UnitAttr() for name in names if parser.parse_optional_keyword(name)}
        return parse_attributes(parser, cls.create(operands=operands, properties=switches))

    def print(self, printer: Printer) -> None:
        switches = (f" {name}" for name in self.properties)
        print_syntax(printer, self, " ", *separated(self.operands), *switches)


@irdl_op_definition
class CopyOp(TileOp):
    """Copy the second tile to the first, whatever their layouts.

    With `transposed`, the destination takes the transpose of a matrix. `in_runs` promises that no
    line of either tile crosses a block of its layout. From L0C, f32 may be rounded to f16 or bf16,
    and `relu` clamps at 0. The copy may overwrite the rest of the blocks or fractals that it
    touches on chip, and from L0C the rest of the lines of an NZ destination.

        ascend.copy %a_l1_tile, %a_tile
    """

    name = "ascend.copy"

    destination = operand_def()
    source = operand_def()
    transposed = opt_prop_def(UnitAttr)
    in_runs = opt_prop_def(UnitAttr)
    relu = opt_prop_def(UnitAttr)

    @constructor
    def __init__(
        self,
        destination: ValueLike,
        source: ValueLike,
        transposed: bool = False,
        in_runs: bool = False,
        relu: bool = False,
    ) -> None:
        switches = {"transposed": transposed, "in_runs": in_runs, "relu": relu}
        properties = {name: UnitAttr() for name, is_set in switches.items() if is_set}
        super().__init__(operands=[as_value(destination), as_value(source)], properties=properties)

    def verify_(self) -> None:
        require_sized(self.destination, "the destination")
        require_sized(self.source, "the source")
        to, source = symbolic_shape(self.destination, 0), symbolic_shape(self.source, 1)
        require(1 <= len(to) <= 3, f"tiles must have rank 1 to 3, but this has rank {len(to)}")
        require(self.transposed is None or len(to) == 2, "only a matrix can be transposed")
        source = source if self.transposed is None else source[::-1]
        ShapeRules().same_shape(to, source, "the destination", "the source")
        before, after = element_of(self.source), element_of(self.destination)
        path = space_of(self.source), space_of(self.destination)
        require(
            before == after or (path[0] is Space.L0C and before == F32 and after in (F16, BF16)),
            f"a copy from {path[0].name} cannot turn {before} into {after}",
        )
        require(self.relu is None or path[0] is Space.L0C, "only a copy from L0C has relu")
        chip = chip_of(self)
        names = f"from {path[0].name} to {path[1].name}"
        require(path in chip.family.paths, f"{chip.name} has no path {names}")


class WholeBufferOp(TileOp):
    """An op on one whole buffer."""

    buffer = operand_def()

    @constructor
    def __init__(self, buffer: ValueLike) -> None:
        super().__init__(operands=[as_value(buffer)])

    def verify_(self) -> None:
        require_sized(self.buffer, "the operand")
        require_whole(self.buffer, "the operand")


@irdl_op_definition
class ZeroOp(WholeBufferOp):
    """Set every byte of a buffer in UB or L1 to zero.

    ascend.zero %zeros
    """

    name = "ascend.zero"

    def verify_(self) -> None:
        super().verify_()
        space = space_of(self.buffer)
        require(space in (Space.UB, Space.L1), f"the buffer must be in UB or L1, not {space.name}")


@irdl_op_definition
class ZeroPaddingOp(WholeBufferOp):
    """Set the padding of a blocked tensor in GM to zero. Operators leave it undefined.

    ascend.zero_padding %c
    """

    name = "ascend.zero_padding"

    def verify_(self) -> None:
        super().verify_()
        require(space_of(self.buffer) is Space.GM, "the buffer must be in GM")
        require(layout_of(self.buffer).is_blocked, "only a blocked layout has padding")
