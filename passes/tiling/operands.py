"""How the operands of an operator on the host reach its kernel."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from xdsl.ir import SSAValue

from ascend_dialect.builder.emitter import Emitter
from ascend_dialect.builder.tracer import SizeTracer
from ascend_dialect.core.index import Index
from ascend_dialect.core.layout import Axis, View
from ascend_dialect.ops.operators.base import Operator
from ascend_dialect.ops.structure.buffers import StridedOp
from ascend_dialect.passes.tiling.plan import GridPlan, Sizes


class Operands:
    """A launch takes whole buffers. So strided operands are passed as the buffer that they lie in,
    once for all, and their offsets and strides join the plan's sizes unless they are static."""

    def __init__(self, plan: GridPlan[Any]) -> None:
        self._plan, op = plan, plan.op
        self.buffers: list[SSAValue] = []
        self.input_count = 0
        self._numbers: list[int] = []
        self._places: dict[int, list[str | int]] = {}
        """For each strided operand, its offset and then its strides."""
        passed: dict[tuple[SSAValue, bool], int] = {}
        for position, value in enumerate(op.operands):
            is_input = isinstance(op, Operator) and position < len(op.inputs)
            number, buffer = len(self.buffers), value
            if isinstance(value.owner, StridedOp):
                buffer = value.owner.buffers[0]
                number = passed.setdefault((buffer, is_input), number)
            if number == len(self.buffers):
                self.buffers.append(buffer)
                self.input_count += is_input
            self._numbers.append(number)
            if (strides := plan.strides(position)) is not None:
                self._places[position] = [
                    self._field(f"offset{position}", SizeTracer().view(value).base),
                    *(self._field(f"stride{position}_{n}", x) for n, x in enumerate(strides)),
                ]

    def _field(self, name: str, x: Index) -> str | int:
        if isinstance(x, int):
            return x
        name = next((known for known, size in self._plan.sizes.items() if size == x), name)
        self._plan.sizes[name] = x
        return name

    def in_kernel(
        self, emit: Emitter, arguments: Sequence[SSAValue], sizes: Sizes
    ) -> Iterator[SSAValue]:
        """Each operand with the plan's axes, from the kernel's `arguments` for `buffers`."""
        for position, (number, layout) in enumerate(zip(self._numbers, self._plan.layouts)):
            shape = self._plan.shape(position, sizes)
            if (place := self._places.get(position)) is None:
                yield emit.reinterpret(arguments[number], shape, layout)
                continue
            offset, *strides = (sizes[x] if isinstance(x, str) else x for x in place)
            yield emit.strided(arguments[number], View(tuple(map(Axis, shape, strides)), offset))
