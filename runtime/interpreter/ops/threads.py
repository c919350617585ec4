"""Loads and stores that a SIMT thread makes by itself, as compiled code, for the checks to see.

They are in no dialect. They move no data, because their front end has moved it already.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from xdsl.irdl import irdl_op_definition

from ascend_dialect.errors import KernelError
from ascend_dialect.hardware.chips import Chip, Space
from ascend_dialect.limits import MAX_ELEMENTS
from ascend_dialect.ops.instructions.fields import Field, Values
from ascend_dialect.ops.instructions.scalar import ScalarInstruction
from ascend_dialect.ops.instructions.steps import Scalar, Step, Stream
from ascend_dialect.runtime.interpreter.checks.events import Indices
from ascend_dialect.runtime.interpreter.checks.undefined import Read, undefined_error
from ascend_dialect.runtime.interpreter.machine import Core
from ascend_dialect.runtime.interpreter.memory import Buffer
from ascend_dialect.runtime.interpreter.ops.instructions import PreparedInstruction


class ThreadAccess(ScalarInstruction):
    SPACES: ClassVar = ((Space.GM,),)
    FIELDS: ClassVar = (Field("count", MAX_ELEMENTS, about="How many elements, one after another"),)


@irdl_op_definition
class LoadOp(ThreadAccess):
    name = "ascend.load"
    BUFFERS: ClassVar = ("src",)

    def steps(self, values: Values, chip: Chip) -> list[Step]:
        return [Step((values["count"],), Scalar(self.elements[0]), (Stream(0, (1,)),))]


@irdl_op_definition
class StoreOp(ThreadAccess):
    name = "ascend.store"
    BUFFERS: ClassVar = ("dst",)

    def steps(self, values: Values, chip: Chip) -> list[Step]:
        return [Step((values["count"],), Stream(0, (1,)), (Scalar(self.elements[0]),))]


class PreparedThreadAccess(PreparedInstruction):
    def __call__(
        self,
        core: Core,
        indices: Indices,
        buffers: Sequence[Buffer],
        offsets: Sequence[int],
        fields: tuple[Any, ...],
    ) -> None:
        try:
            action = self._actions.get(fields) or self._action(core, indices, fields)
            placed = self._place(action, core, indices, buffers, offsets)
            event = self._begin(placed, core, indices)
        except KernelError as error:
            return self._skip(error, core, buffers)
        (memory,), (start,) = placed.memories, placed.starts
        if event is None or memory.undefined is None:
            return
        marks = memory.undefined[start : start + fields[0] * self._sizes[0]]
        if isinstance(self._op, StoreOp):
            marks[:] = 0
        elif marks.any():
            # Where the value goes is not seen, so it counts as a result.
            read = Read(event, 0, start + int((marks != 0).argmax()))
            log, what = core.run.log, "a loaded value"
            core.run.faults.report(
                undefined_error(log, memory, read.address, what, self._op, last=read), self._op
            )
