"""Which operators of a host can share one kernel.

Two can if they look the same from inside a kernel. These do, though each has its own buffers, at
its own offsets, with its own `?` size:

    ascend.softmax %x into %y : (memref<?x64xf16>) -> memref<?x64xf16>      %x has %m rows
    ascend.softmax %u into %v : (memref<?x64xf16>) -> memref<?x64xf16>      %u has %n rows

Both have the `Form` of a softmax over s0 x 64. The second launch gives %n to the tiling function
where the first gives %m.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

from xdsl.ir import Operation, SSAValue

from ascend_dialect.builder.tracer import Tracer
from ascend_dialect.core.index import substitute, variables_of
from ascend_dialect.core.strides import strides_of
from ascend_dialect.interface.records import size_symbol
from ascend_dialect.interface.roles import shared_buffer
from ascend_dialect.ops.structure.buffers import StridedOp
from ascend_dialect.passes.tiling.plan import zeroings_of


@dataclass(frozen=True)
class Form:
    """All that a `GridPlan` may know of an operator. Names, locations and origins are left out."""

    computation: Hashable
    operands: Hashable
    sizes: Sequence[SSAValue] = field(compare=False)
    """The values of the host that `operands` calls s0, s1 and so on."""

    @staticmethod
    def of(op: Operation, tracer: Tracer) -> Form:
        views = [tracer.view(operand) for operand in op.operands]
        numbers = (x for view in views for x in (view.base, *view.shape, *strides_of(view)))
        sizes = list(dict.fromkeys(key for x in numbers for key in variables_of(x)))
        renamed = partial(substitute, values={x: size_symbol(n) for n, x in enumerate(sizes)})
        buffers, places = list(map(passed_buffer, op.operands)), map(tracer.place, op.operands)
        operands = (
            tuple(view.map(renamed) if sizes else view for view in views),
            tuple(buffer.type for buffer in buffers),
            _first_places(buffers),
            _first_places([(shared_buffer(place.root), place.byte_offset) for place in places]),
            tuple(bool(zeroings_of(op, operand)) for operand in op.operands),
        )
        return Form(_computation(op), operands, sizes)


def passed_buffer(operand: SSAValue) -> SSAValue:
    """What a launch passes for `operand`: the whole buffer, if it is a strided part of one."""
    return operand.owner.buffers[0] if isinstance(operand.owner, StridedOp) else operand


def _first_places(items: Sequence[object]) -> tuple[int, ...]:
    """Which are equal: (0, 1, 0) for `a, b, a`."""
    return tuple(map(items.index, items))


def _computation(op: Operation) -> Hashable:
    """The op and those in its regions, with each value replaced by a number."""
    numbers: dict[SSAValue, int] = {}

    def numbered(values: Iterable[SSAValue]) -> Hashable:
        return tuple((numbers.setdefault(x, len(numbers)), x.type) for x in values)

    return tuple(
        (
            type(each),
            frozenset(each.properties.items()),
            numbered(each.operands),
            numbered(each.results),
            tuple(numbered(block.args) for region in each.regions for block in region.blocks),
        )
        for each in op.walk()
    )
