"""What is known while one function is translated, and how ops are dispatched."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from xdsl.ir import Operation, SSAValue

from ascend_dialect.interface.loops_stage import FAULT_VALUES
from ascend_dialect.runtime.native.cpu import Cpu
from ascend_dialect.runtime.native.streaming import PrefetchQueue
from ascend_dialect.runtime.native.writer import I64, Type, UnsupportedError, Value, Writer

OWN_FAULT = -1
"""The kind of a fault from a check that the engine added. Its site indexes `Unit.sites`."""


@dataclass(frozen=True)
class MemrefValue:
    """A `memref`, which is always row-major."""

    pointer: Value
    sizes: tuple[Value, ...]
    element: Type
    root: SSAValue
    """The argument or the allocation that it is a view of."""


@dataclass
class Unit:
    """What the functions that are compiled together share."""

    cpu: Cpu
    check_bounds: bool
    sites: list[tuple[str, Operation]] = field(default_factory=list[tuple[str, Operation]])


class Scope(Writer):
    def __init__(self, unit: Unit) -> None:
        super().__init__()
        self.unit = unit
        self.bound: dict[SSAValue, Value | MemrefValue] = {}
        self.frame_bytes = 0
        """Allocated so far. Each allocation has a place of its own for the whole function."""
        self.writes: dict[SSAValue, Operation] = {}
        """For each root that is written, an op that writes it."""
        self.queue: PrefetchQueue | None = None

    def value(self, value: SSAValue) -> Value:
        found = self.bound[value]
        if isinstance(found, MemrefValue):
            raise UnsupportedError("a memref can only be passed to a call, viewed or accessed")
        return found

    def values(self, values: Sequence[SSAValue]) -> list[Value]:
        return list(map(self.value, values))

    def memory(self, value: SSAValue) -> MemrefValue:
        found = self.bound[value]
        if not isinstance(found, MemrefValue):
            raise UnsupportedError("it needs a memref")
        return found

    def trap_if(self, condition: Value, op: Operation, message: str, *values: Value) -> None:
        """Report a fault at `op`. `message` has a `{}` for each of `values`."""
        self.unit.sites.append((message, op))
        site = [I64.constant(OWN_FAULT), I64.constant(len(self.unit.sites) - 1)]
        with self.when(condition, is_rare=True):
            self.fault([*site, *values, *[I64.constant(0)] * (FAULT_VALUES - len(values))])


Result = Value | MemrefValue | None
Handler = TypeVar("Handler", bound=Callable[..., Result])

HANDLERS: dict[str, Callable[[Scope, Any], Result]] = {}
"""By name, the translation of each op that has no region and at most one result."""


def translates(*names: str) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        HANDLERS.update(dict.fromkeys(names, handler))
        return handler

    return register
