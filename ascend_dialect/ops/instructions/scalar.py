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
from ascend_dialect.ops.instructions.steps import Scalar, Step, Stream, move

GM, UB = Space.GM, Space.UB


@irdl_op_definition
class ThreadCopyOp(Instruction):
    """One SIMT thread's loop that copies `count` elements from GM to GM.

    ascend.thread_copy %y[%to], %x[%from] count = %in_width
    """

    name = "ascend.thread_copy"
    SPACES: ClassVar = ((GM, GM),)
    PIPE: ClassVar = Pipe.V
    FIELDS: ClassVar = (Field("count", MAX_ELEMENTS),)

    def steps(self, values: Values, chip: Chip) -> list[Step]:
        return [move((values["count"],), (1,), (1,))]


class ScalarInstruction(Instruction):
    SPACES: ClassVar = ((UB,), (GM,))
    PIPE: ClassVar = Pipe.S

    def alignment(self, buffer: int, chip: Chip) -> int:
        return self.elements[0].size


@irdl_op_definition
class GetValueOp(ScalarInstruction):
    """GetValue: read one element. Integers and 8-bit floats come as signless integers.

    %row = ascend.get_value %index_ub[%i]
    """

    name = "ascend.get_value"
    BUFFERS: ClassVar = ("src",)

    result = result_def()

    @classmethod
    def result_types_for(cls, buffers: Sequence[SSAValue]) -> list[Attribute]:
        return [scalar_type(element_of(buffers[0]))]

    def verify_types(self, chip: Chip) -> None:
        expected = scalar_type(self.elements[0])
        require(self.result.type == expected, f"the result must be {expected}")

    def steps(self, values: Values, chip: Chip) -> list[Step]:
        return [Step((1,), Scalar(self.elements[0]), (Stream(0, (1,)),))]


@irdl_op_definition
class SetValueOp(ScalarInstruction):
    """SetValue: write one element. A literal or an `index` gives the element's low bits.

    ascend.set_value %coordinates[%i] value = %row
    """

    name = "ascend.set_value"
    BUFFERS: ClassVar = ("dst",)
    FIELDS: ClassVar = (Field.element("value", FieldKind.BITS),)

    def steps(self, values: Values, chip: Chip) -> list[Step]:
        return [Step((1,), Stream(0, (1,)), (Scalar(self.elements[0], "value"),))]
