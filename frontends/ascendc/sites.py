"""The op that a header asks for by name, and how the words of a record become its operands."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from operator import itemgetter
from typing import Any, TypeAlias, cast

from xdsl.ir import Operation

from ascend_dialect.core.elements import OPERAND_ELEMENTS
from ascend_dialect.errors import CompileError, unknown_name
from ascend_dialect.frontends.ascendc.child import malformed
from ascend_dialect.ops.dialect import ASCEND
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.fields import FieldKind
from ascend_dialect.ops.instructions.sync import CrossCoreOp
from ascend_dialect.runtime.interpreter import PreparedOp, Simulator
from ascend_dialect.runtime.interpreter.ops.threads import LoadOp, StoreOp
from ascend_dialect.runtime.interpreter.prepared import HardwareOp

Record: TypeAlias = tuple[int, ...]
"""A site's number, a length, a buffer and an offset for each operand, and then the fields."""


@cache
def _ops() -> dict[str, type[Operation]]:
    ops = (op for op in (*ASCEND.operations, LoadOp, StoreOp) if issubclass(op, HardwareOp))
    return {op.name.removeprefix("ascend."): op for op in ops}


def _construct(kind: Callable[..., Operation], /, *arguments: Any, **keywords: Any) -> Operation:
    try:
        inspect.signature(kind).bind(*arguments, **keywords)
    except TypeError as error:
        raise malformed(f"the operands of an op: {error}") from None
    return kind(*arguments, **keywords)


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
        make = partial(_construct, kind)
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


class PreparedSite:
    def __init__(self, site: Site, prepared: PreparedOp) -> None:
        self.prepared, self.has_result = prepared, bool(prepared.op.results)
        self.is_cross_core = isinstance(prepared.op, CrossCoreOp)
        self.may_repeat = not (self.has_result or self.is_cross_core or "gm" in site.spaces)
        first_field = 2 + 2 * len(site.spaces)
        self.words = first_field + len(site.fields)
        self.operands = [
            (2 + 2 * n, space == "gm", OPERAND_ELEMENTS[element].size)
            for n, (space, element) in enumerate(zip(site.spaces, site.elements))
        ]
        """For each buffer: its place in a record, whether it is in GM, and its element's size."""
        absent = [name for name in prepared.fields if name not in site.fields]
        self.defaults = cast(Record, tuple(prepared.fields[name] for name in absent))
        places = [first_field + [*site.fields, *absent].index(name) for name in prepared.fields]
        # For fewer than two places, itemgetter gives no tuple.
        few = slice(places[0], places[0] + 1) if places else slice(0)
        self.fields_of = cast(
            Callable[[Record], Record], itemgetter(*places) if len(places) > 1 else itemgetter(few)
        )
        """In the op's order, from a record that `defaults` has been added to."""
