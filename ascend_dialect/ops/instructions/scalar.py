"""Instructions of the scalar unit, and of a SIMT thread."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import irdl_op_definition, result_def

from ascend_dialect.hardware.chips import Chip, Pipe, Space
from ascend_dialect.limits import MAX_ELEMENTS
from ascend_dialect.ops.attributes import element_of, scalar_type
from ascend_dialect.ops.base import require
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.fields import Field, FieldKind, Values
from ascend_dialect.ops.instructions.spelling import (
    Call,
    Spelling,
)
from ascend_dialect.ops.instructions.steps import Scalar, Step, Stream, move

GM, UB = Space.GM, Space.UB
CACHE_LINE_BYTES = 64
"""Of the cache through which the scalar unit reaches GM."""


@irdl_op_definition
class ThreadCopyOp(Instruction):
    """One SIMT thread's loop that copies `count` elements from GM to GM.

    ascend.thread_copy %y[%to], %x[%from] count = %in_width
    """

    name = "ascend.thread_copy"
    SPACES: ClassVar = ((GM, GM),)
    PIPE: ClassVar = Pipe.V
    FIELDS: ClassVar = (Field("count", MAX_ELEMENTS, about="How many elements"),)

    def steps(self, values: Values, chip: Chip) -> list[Step]:
        return [move((values["count"],), (1,), (1,))]


class ScalarInstruction(Instruction):
    SPACES: ClassVar = ((UB,), (GM,))
    PIPE: ClassVar = Pipe.S

    def alignment(self, buffer: int, chip: Chip) -> int:
        return self.elements[0].size


def _address(role: str) -> str:
    return f"{{{role}_tensor}}.GetPhyAddr({{{role}_offset}})"


class ScalarAccess(ScalarInstruction):
    MODES: ClassVar = ("bypass",)

    @property
    def is_cached(self) -> bool:
        return self.spaces[0] is GM and not self.modes

    def verify_types(self, chip: Chip) -> None:
        is_legal = self.spaces[0] is GM and not self.elements[0].is_float
        require(is_legal or not self.modes, "bypass is for integers in GM")


@irdl_op_definition
class GetValueOp(ScalarAccess):
    """GetValue: read one element. Integers and 8-bit floats come as signless integers.

    From GM it reads through the core's own cache, where a line stays, however GM changes, until
    `ascend.clean_cache`. Mode `bypass` is ReadGmByPassDCache, which takes only integers.

        %row = ascend.get_value %index_ub[%i]
    """

    name = "ascend.get_value"
    BUFFERS: ClassVar = ("src",)

    result = result_def()

    @classmethod
    def result_types_for(cls, buffers: Sequence[SSAValue]) -> list[Attribute]:
        return [scalar_type(element_of(buffers[0]))]

    def verify_types(self, chip: Chip) -> None:
        super().verify_types(chip)
        expected = scalar_type(self.elements[0])
        require(self.result.type == expected, f"the result must be {expected}")

    def ascendc(self, values: Values, chip: Chip) -> Spelling:
        if "bypass" in self.modes:
            return Call("ReadGmByPassDCache", _address("src"), implies=("bypass",))
        return Call("{src_tensor}.GetValue", "{src_offset}")

    def steps(self, values: Values, chip: Chip) -> list[Step]:
        return [Step((1,), Scalar(self.elements[0]), (Stream(0, (1,)),))]


@irdl_op_definition
class SetValueOp(ScalarAccess):
    """SetValue: write one element. A literal or an `index` gives the element's low bits.

    To GM it writes through the core's own cache, whose whole 64-byte line is written back by
    `ascend.clean_cache`, or else by the end of the launch. Mode `bypass` is WriteGmByPassDCache,
    which takes only integers.

        ascend.set_value %coordinates[%i] value = %row
    """

    name = "ascend.set_value"
    BUFFERS: ClassVar = ("dst",)
    FIELDS: ClassVar = (Field.element("value", FieldKind.BITS, about="The element to write"),)

    def ascendc(self, values: Values, chip: Chip) -> Spelling:
        if "bypass" in self.modes:
            return Call("WriteGmByPassDCache", _address("dst"), "{value}", implies=("bypass",))
        return Call("{dst_tensor}.SetValue", "{dst_offset}", "{value}")

    def steps(self, values: Values, chip: Chip) -> list[Step]:
        return [Step((1,), Stream(0, (1,)), (Scalar(self.elements[0], "value"),))]


@irdl_op_definition
class CleanCacheOp(ScalarInstruction):
    """DataCacheCleanAndInvalid: write back, and then drop, the 64-byte line of this core's scalar
    cache that holds an element. In mode `all` it does so for every line, of whatever buffer.

        ascend.clean_cache %counts[%i]
    """

    name = "ascend.clean_cache"
    BUFFERS: ClassVar = ("dst",)
    SPACES: ClassVar = ((GM,),)
    MODES: ClassVar = ("all",)

    def ascendc(self, values: Values, chip: Chip) -> Spelling:
        lines = "ENTIRE_DATA_CACHE" if "all" in self.modes else "SINGLE_CACHE_LINE"
        template = f"{{dst_type}}, AscendC::CacheLine::{lines}, AscendC::DcciDst::CACHELINE_OUT"
        return Call(f"DataCacheCleanAndInvalid<{template}>", "{dst}", implies=("all",))
