"""Reports from a kernel that a host launches, which say which launch it was."""

from __future__ import annotations

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ascend_dialect.errors import Location
from ascend_dialect.interface.contract import ALIASES
from ascend_dialect.ops.origins import origin_of
from ascend_dialect.runtime.interpreter.checks.speller import Indices, Speller


class LaunchSpeller(Speller):
    """A kernel that operators share has the line of the first. Its launch has the right one."""

    def __init__(self, launch: Operation, kernel: FuncOp, has_other_launches: bool) -> None:
        self._launch, self._kernel, self._has_others = launch, kernel, has_other_launches

    def _stands_for_launch(self, op: Operation) -> bool:
        return ALIASES in self._kernel.attributes and op.location == self._kernel.location

    def location(self, op: Operation, indices: Indices) -> Location | None:
        return Location.of(self._launch if self._stands_for_launch(op) else op)

    def execution(self, op: Operation, indices: Indices) -> str:
        text, where = super().execution(op, indices), Location.of(self._launch)
        if self._has_others and where is not None and not self._stands_for_launch(op):
            text += f", launched at {where}"
        return f"{text}, for {origin!r}" if (origin := origin_of(self._launch)) else text
