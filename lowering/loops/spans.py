"""Ranges of bytes that instructions touch, and whether two of them may meet."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from ascend_dialect.builder.tracer import Tracer
from ascend_dialect.core.index import Index
from ascend_dialect.hardware.chips import Space
from ascend_dialect.interface.contract import Contract
from ascend_dialect.interface.roles import Role
from ascend_dialect.interface.signature import SIGNATURE, Signature
from ascend_dialect.lowering.loops.addresses import is_at_most
from ascend_dialect.lowering.loops.function import MAX_BYTES
from ascend_dialect.ops.attributes import layout_of
from ascend_dialect.ops.structure.buffers import AllocOp
from ascend_dialect.ops.structure.launch import LaunchOp


@dataclass(frozen=True)
class Span:
    """Bytes `start` to `stop` of an on-chip memory or of an argument."""

    memory: Space | SSAValue
    start: Index
    stop: Index
    limits: tuple[int, int]
    """Those of its buffer, with all the copies. Run-time checks keep an access within them."""

    @staticmethod
    def at_start_of(buffer: SSAValue, tracer: Tracer) -> Span:
        """An empty span."""
        place = tracer.place(buffer)
        if not isinstance(alloc := place.root.owner, AllocOp):
            return Span(place.root, place.byte_offset, place.byte_offset, (0, MAX_BYTES))
        first = alloc.address or 0
        start = first + place.slot * alloc.copy_bytes + place.byte_offset
        return Span(alloc.space, start, start, (first, first + alloc.copy_bytes * alloc.copy_count))

    def part(self, start: Index, stop: Index, size: int) -> Span:
        """In elements of `size` bytes, counted from the start of this."""
        return replace(self, start=self.start + start * size, stop=self.start + stop * size)

    @property
    def widest(self) -> Span:
        """All that it can be, in any iteration."""
        return Span(self.memory, *self.limits, self.limits)

    def covers(self, other: Span) -> bool:
        return (
            self.memory is other.memory
            and is_at_most(self.start, other.start)
            and is_at_most(other.stop, self.stop)
        )

    def may_meet(self, other: Span) -> bool:
        """Given that different arguments share no byte."""
        (low, high), (other_low, other_high) = self.limits, other.limits
        if self.memory is not other.memory or high <= other_low or other_high <= low:
            return False
        return not is_at_most(self.stop, other.start) and not is_at_most(other.stop, self.start)


def kernels_with_aliases(module: ModuleOp, contracts: dict[str, Contract]) -> set[str]:
    """The kernels that may be given a byte that they write through two of their arguments."""
    return set(_aliased(module, contracts))


def _aliased(module: ModuleOp, contracts: dict[str, Contract]) -> Iterator[str]:
    for name, contract in contracts.items():
        if any(argument.in_place is not None for argument in contract.arguments):
            yield name
    tracer = Tracer()
    for function in module.ops:
        if isinstance(function, func.FuncOp) and function.sym_name.data not in contracts:
            has_own_bytes = _arguments_are_apart(function)
            for op in function.walk():
                if isinstance(op, func.CallOp):
                    yield op.callee.string_value()
                elif isinstance(op, LaunchOp):
                    contract = contracts[op.kernel_name]
                    if not (has_own_bytes and _is_apart(op, contract, tracer)):
                        yield op.kernel_name


def _arguments_are_apart(host: func.FuncOp) -> bool:
    """An engine checks that they are, unless one is updated in place."""
    return SIGNATURE in host.attributes and all(
        spec.in_place is None for spec in Signature.recorded(host).results
    )


def _is_apart(launch: LaunchOp, contract: Contract, tracer: Tracer) -> bool:
    spans = [_whole(buffer, tracer) for buffer in launch.buffers]
    roles = (x.role for x in contract.arguments if x.role not in (Role.SCALAR, Role.TILING))
    pairs = combinations(zip(spans, roles), 2)
    return not any(x.may_meet(y) for (x, a), (y, b) in pairs if {a, b} != {Role.INPUT})


def _whole(buffer: SSAValue, tracer: Tracer) -> Span:
    place, span = tracer.place(buffer), Span.at_start_of(buffer, tracer)
    if place.view is None:
        return span.widest
    return span.part(0, place.element.bytes_for(layout_of(buffer).capacity(place.view.shape)), 1)
