"""A kernel's buffers as HIVM sees them: flat memrefs, and strided windows onto those.

HIVM has none of our layouts, slots or views. So each argument and allocation becomes a memref of
rank 1, and each operand a `memref.reinterpret_cast` of it. For example, rows 2 to 4 of a
`memref<8x64xf16>` become a window of `memref<512xf16>` with offset 128, sizes [2, 64] and strides
[64, 1]. A buffer that is used as several element types is bytes, with a `memref.view` for each.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import cast

from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, NoneAttr, StridedLayoutAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import InsertPoint

from ascend_dialect.builder.emitter import Emitter, named
from ascend_dialect.builder.tracer import Tracer
from ascend_dialect.builder.walks import ancestors
from ascend_dialect.core.elements import BF16, ELEMENTS, F16, F32, I8, Element
from ascend_dialect.core.index import Index
from ascend_dialect.hardware.chips import Space
from ascend_dialect.lowering.hivm import dialect as hivm
from ascend_dialect.lowering.hivm.refusal import refuse
from ascend_dialect.ops.attributes import element_of, element_type, static_bytes
from ascend_dialect.ops.structure.buffers import AllocOp, SlotOp

_SPACES = {Space.GM: "gm", Space.UB: "ub", Space.L1: "cbuf"}


def carrier(element: Element) -> Element:
    """The type that HIVM moves `element` as: itself, or an integer of its size."""
    return element if element in (F16, BF16, F32) else ELEMENTS[f"i{8 * element.size}"]


def hivm_type(element: Element, shape: Sequence[int], space: Space) -> MemRefType[Attribute]:
    return MemRefType(element_type(element), shape, NoneAttr(), hivm.AddressSpace(_SPACES[space]))


def strided_type(
    parent: SSAValue, offset: Index, sizes: Sequence[Index], strides: Sequence[Index]
) -> MemRefType[Attribute]:
    def static(x: Index) -> int | None:
        return x if isinstance(x, int) else None

    type = cast(MemRefType, parent.type)
    shape = [size if isinstance(size, int) else DYNAMIC_INDEX for size in sizes]
    layout = StridedLayoutAttr([*map(static, strides)], static(offset))
    return MemRefType(type.element_type, shape, layout, type.memory_space)


def allocate(emit: Emitter, type: MemRefType[Attribute], name: str | None, copies: int) -> SSAValue:
    """Allocate a buffer. Inside a loop, ask HIVM to multi-buffer it `copies` times."""
    alloc = emit.insert(memref.AllocOp([], [], type))
    if copies > 1 and any(isinstance(op, scf.ForOp) for op in ancestors(alloc)):
        emit.insert(hivm.MultiBufferOp(alloc.memref, copies))
    return named(alloc.memref, name)


@dataclass
class _Storage:
    """One flat memref, which may hold several of our buffers."""

    flat: SSAValue
    views: dict[Element, SSAValue] = field(default_factory=dict[Element, SSAValue])
    """If `flat` is bytes because it is used as several types, a view of it for each."""


@dataclass(frozen=True)
class _Home:
    """Where a buffer lies in its storage: its first byte, and the distance between its copies."""

    storage: _Storage
    start: int = 0
    copy_bytes: int = 0


class MemrefBuilder:
    """Gives each argument and each `ascend.alloc` of a kernel a flat memref.

    `uses` are the buffers that the kernel's ops touch, with the type that each is touched as.
    `rotating` are the allocs whose copies are only there to multi-buffer a loop.
    """

    def __init__(
        self,
        emit: Emitter,
        kernel: FuncOp,
        uses: Iterable[tuple[SSAValue, Element]],
        rotating: Sequence[AllocOp],
    ) -> None:
        self.emit = emit
        self._homes: dict[SSAValue, _Home] = {}
        self._carriers: dict[SSAValue, list[Element]] = {}
        for buffer, element in uses:
            self._carriers.setdefault(_root(buffer), []).append(carrier(element))
        body = kernel.body.block
        for argument in tuple(body.args):
            type = self._flat_type([argument], static_bytes(argument), Space.GM)
            flat = named(body.insert_arg(type, len(body.args)), argument.name_hint)
            self._homes[argument] = _Home(self._storage(flat, [argument]))
        allocs = [op for op in kernel.walk() if isinstance(op, AllocOp)]
        for alloc in allocs:
            if alloc in rotating:
                self._rotate(alloc)
        for group in _sharing_bytes([op for op in allocs if op.result not in self._homes]):
            self._allocate_together(group)

    def _elements(self, roots: Sequence[SSAValue]) -> list[Element]:
        used = [element for root in roots for element in self._carriers.get(root, ())]
        return list(dict.fromkeys(used)) or [carrier(element_of(roots[0]))]

    def _flat_type(
        self, roots: Sequence[SSAValue], size: int | None, space: Space
    ) -> MemRefType[Attribute]:
        element, *others = self._elements(roots)
        element = I8 if others else element
        return hivm_type(element, [DYNAMIC_INDEX if size is None else size // element.size], space)

    def _storage(self, flat: SSAValue, roots: Sequence[SSAValue]) -> _Storage:
        emit, storage, type = self.emit, _Storage(flat), cast(MemRefType, flat.type)
        for element in self._elements(roots):
            if element_type(element) == type.element_type:
                continue
            size, sizes = type.get_shape()[0], list[SSAValue]()
            if size == DYNAMIC_INDEX:
                total = emit.value(memref.DimOp(flat, emit.index(0)))
                sizes = [emit.index(emit.trace(total) // element.size)]
            shape = [size if sizes else size // element.size]
            viewed = MemRefType(element_type(element), shape, NoneAttr(), type.memory_space)
            view = memref.ViewOp(flat, emit.index(0), sizes, viewed)
            storage.views[element] = emit.value(view, f"{flat.name_hint}_{element}")
        return storage

    def _rotate(self, alloc: AllocOp) -> None:
        """Allocate inside the loop that takes the slot, so that HIVM does the multi-buffering."""
        slot, roots = alloc.result.get_user_of_unique_use(), [alloc.result]
        if isinstance(slot, SlotOp):
            with self.emit.at(InsertPoint.before(slot)):
                type = self._flat_type(roots, alloc.copy_bytes, alloc.space)
                flat = allocate(self.emit, type, alloc.result.name_hint, alloc.copy_count)
                self._homes[alloc.result] = _Home(self._storage(flat, roots))

    def _allocate_together(self, group: Sequence[AllocOp]) -> None:
        roots, start = [op.result for op in group], group[0].address or 0
        type = self._flat_type(roots, max(map(_end, group)) - start, group[0].space)
        storage = self._storage(allocate(self.emit, type, roots[0].name_hint, 1), roots)
        for op in group:
            self._homes[op.result] = _Home(storage, (op.address or 0) - start, op.copy_bytes)

    def locate(self, buffer: SSAValue, element: Element | None = None) -> tuple[SSAValue, Index]:
        """The flat memref that holds `buffer`, and the offset of `buffer` in it, in elements."""
        place = self.emit.place(buffer)
        home, element = self._homes[place.root], carrier(element or place.element)
        start = home.start + place.slot * home.copy_bytes + place.byte_offset
        if isinstance(rest := start % element.size, int) and rest:
            assert isinstance(buffer.owner, Operation)
            refuse(buffer.owner, f"a view of {element} that starts inside an element")
        return home.storage.views.get(element, home.storage.flat), start // element.size

    def window(
        self, buffer: SSAValue, offset: Index, sizes: Sequence[Index], strides: Sequence[Index]
    ) -> SSAValue:
        """The elements of `buffer` at `offset` plus multiples of `strides`."""
        flat, start = self.locate(buffer)
        lists = [start + offset], sizes, strides
        type = strided_type(flat, start + offset, sizes, strides)
        offsets, counts, steps = ([*map(self.emit.mixed, values)] for values in lists)
        op = memref.ReinterpretCastOp.from_dynamic(flat, offsets, counts, steps, type)
        return self.emit.value(op, f"{flat.name_hint}_part")


def _root(buffer: SSAValue) -> SSAValue:
    return Tracer().place(buffer).root


def _end(alloc: AllocOp) -> int:
    return (alloc.address or 0) + alloc.copy_bytes * alloc.copy_count


def _sharing_bytes(allocs: Sequence[AllocOp]) -> list[list[AllocOp]]:
    """Group the buffers that overlap. HIVM plans addresses anew, so aliases must share one."""
    groups: list[list[AllocOp]] = []
    for op in sorted((op for op in allocs if op.at is not None), key=lambda op: op.address or 0):
        if groups and (op.address or 0) < max(map(_end, groups[-1])):
            groups[-1].append(op)
        else:
            groups.append([op])
    return groups + [[op] for op in allocs if op.at is None]
