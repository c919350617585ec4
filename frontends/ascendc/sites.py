"""The op that a header asks for by name, and how the words of a record become its operands."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, cast

from xdsl.ir import Operation

from ascend_dialect.errors import CompileError, unknown_name
from ascend_dialect.ops.dialect import ASCEND
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.fields import FieldKind
from ascend_dialect.runtime.interpreter import Simulator


@cache
def _ops() -> dict[str, type[Operation]]:
    return {op.name.removeprefix("ascend."): op for op in ASCEND.operations}


@dataclass(frozen=True)
class Site:
    """One op, as one call stack issues it."""

    name: str
    modes: Sequence[str]
    spaces: Sequence[str]
    elements: Sequence[str]
    fields: Sequence[str]

    def build(self, simulator: Simulator, values: Sequence[int]) -> Operation:
        """A flag takes `values` as literals, but for its id. An instruction leaves them open."""
        if self.name not in _ops():
            raise CompileError(unknown_name("instruction", self.name, _ops()))
        if "" in self.elements:
            raise CompileError("the elements of a tensor must be numbers of a type that is known")
        kind, modes = _ops()[self.name], [mode for mode in self.modes if mode]
        make = cast(Callable[..., Operation], kind)
        if issubclass(kind, Instruction):
            buffers = map(simulator.operand, self.elements, self.spaces)
            holds_element = {f.name for f in kind.FIELDS if f.kind is not FieldKind.INTEGER}
            fields = {x: 0 if x in holds_element else simulator.operand() for x in self.fields}
            return make(*buffers, modes=modes, **fields)
        given: dict[str, Any] = dict(zip(self.fields, values))
        if "id" in given:
            given["id"] = simulator.operand()
        others = [name for name in inspect.signature(kind).parameters if name not in given]
        return make(**given, **dict(zip(others, modes)))
