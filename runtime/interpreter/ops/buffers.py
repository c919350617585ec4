"""The ops that name bytes without touching them: allocs, slots, views and slices."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import Attribute, Operation

from ascend_dialect.core.index import known, round_up
from ascend_dialect.core.layout import Axis, View
from ascend_dialect.errors import CompileError, format_bytes
from ascend_dialect.hardware.chips import Chip
from ascend_dialect.interface.signature import spell_shape
from ascend_dialect.ops.attributes import element_of, layout_of, shape_of, space_of, static_bytes
from ascend_dialect.ops.structure.buffers import SliceOp, StridedOp, ViewOp
from ascend_dialect.runtime.codegen.source import Trap
from ascend_dialect.runtime.interpreter.checks.events import Indices
from ascend_dialect.runtime.interpreter.checks.reports import fault
from ascend_dialect.runtime.interpreter.machine import Core, OnChip
from ascend_dialect.runtime.interpreter.memory import Buffer, Root, view_for


def static_view(type: Attribute) -> View | None:
    shape = tuple(size for size in shape_of(type) if size is not None)
    return view_for(layout_of(type), shape)[0] if len(shape) == len(shape_of(type)) else None


def view_of(buffer: Buffer) -> View:
    if buffer.view is None:
        raise Trap("bounds", f"{buffer.root.name} has `?` sizes; give them with ascend.view")
    return buffer.view


class Allocation:
    """The copies of an on-chip buffer. Until it has an address, it is a memory of its own."""

    def __init__(
        self,
        op: Operation,
        name: str,
        type: Attribute,
        copies: int,
        address: int | None,
        chip: Chip,
    ) -> None:
        """`type` is that of one copy."""
        self.op, self._name, self._count, self._address = op, name, copies, address
        self._space, self._view = space_of(type), static_view(type)
        self._size = static_bytes(type) or 0
        self._stride = round_up(self._size, chip.family.buffer_alignment(self._space))
        self._capacity = chip.capacity(self._space)
        self._halves = chip.family.vector_cores_per_core
        if (needed := self._stride * (copies - 1) + self._size) > self._capacity:
            factor = f"{format_bytes(self._size)} x {copies} = " if copies > 1 else ""
            raise CompileError(
                f"{name} needs {factor}{format_bytes(needed)} of {self._space.name}, "
                f"but {chip.name} has {format_bytes(self._capacity)}",
                op,
            )

    def copies(self, on_chip: OnChip) -> Sequence[Buffer]:
        if (copies := on_chip.allocations.get(self)) is None:
            is_placed, space = self._address is not None, self._space
            home, size = (
                (space, self._capacity) if is_placed else (self, self._stride * self._count)
            )
            memories = [
                on_chip.memory((home, half if space.is_vector else 0), space, size)
                for half in range(self._halves)
            ]
            roots = map(self._root, range(self._count))
            copies = on_chip.allocations[self] = [
                Buffer(root, memories, root.start, self._size, self._view) for root in roots
            ]
        return copies

    def _root(self, copy: int) -> Root:
        name = f"{self._name}[{copy}]" if self._count > 1 else self._name
        return Root(name, self.op, (self._address or 0) + copy * self._stride, self._size)

    def slot(self, core: Core, indices: Indices, number: int) -> Buffer:
        return self.copies(core.on_chip)[number % self._count]


class PreparedView:
    def __init__(self, op: ViewOp) -> None:
        self._op, self._layout, self._element = op, layout_of(op.result), element_of(op.result)

    def __call__(
        self, core: Core, indices: Indices, parent: Buffer, at: int, shape: tuple[int, ...]
    ) -> Buffer:
        if min(shape, default=0) < 0:
            message = f"ascend.view: a size of {spell_shape(shape)} is negative"
            raise fault("bounds", message, self._op, core.place, indices)
        view, capacity = view_for(self._layout, shape)
        size = self._element.bytes_for(capacity)
        if not 0 <= at <= parent.size - size:
            message = (
                f"ascend.view: {spell_shape(shape)} elements reach bytes {at} to {at + size} "
                f"of {parent.root.name}, which has {parent.size}"
            )
            raise fault("bounds", message, self._op, core.place, indices)
        return Buffer(parent.root, parent.memories, parent.start + at, size, view)


class PreparedStrided:
    def __init__(self, op: StridedOp) -> None:
        self._op, self._element = op, element_of(op.result)

    def __call__(
        self,
        core: Core,
        indices: Indices,
        parent: Buffer,
        at: int,
        shape: tuple[int, ...],
        strides: tuple[int, ...],
    ) -> Buffer:
        view, room = View(tuple(map(Axis, shape, strides)), at), parent.size // self._element.size
        last = known(view.offset(*(size - 1 for size in shape)))
        if min(at, 0, *shape, *strides) < 0 or (all(shape) and last >= room):
            message = (
                f"ascend.strided: {spell_shape(shape)} elements with strides {list(strides)} "
                f"reach elements {at} to {last + 1} of {parent.root.name}, which has {room}"
            )
            raise fault("bounds", message, self._op, core.place, indices)
        return Buffer(parent.root, parent.memories, parent.start, parent.size, view)


class PreparedSlice:
    def __init__(self, op: SliceOp) -> None:
        self._op = op

    def __call__(
        self, core: Core, indices: Indices, parent: Buffer, *subscripts: int | tuple[int, int]
    ) -> Buffer:
        view = view_of(parent)
        spans = [s if isinstance(s, tuple) else (s, 1) for s in subscripts]
        is_empty = any(size == 0 for _, size in spans)
        for axis, ((start, size), limit) in enumerate(zip(spans, view.shape)):
            if size < 0 or not (is_empty or 0 <= start <= known(limit) - size):
                message = (
                    f"ascend.slice: positions {start} to {start + size} do not lie in "
                    f"axis {axis} of {parent.root.name}, of size {limit}"
                )
                raise fault("bounds", message, self._op, core.place, indices)
        return Buffer(
            parent.root, parent.memories, parent.start, parent.size, view.slice(*subscripts)
        )
