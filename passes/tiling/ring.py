"""The hand-over between a cube core and its vector cores: a ring of slots in GM.

One side fills a slot while the other empties another. Each slot has two cross-core flags, which are
derived from its number: "full" goes to the consumer, and "free" comes back.

    producer   wait free(s);  write slot s;  set full(s)
    consumer   wait full(s);  read slot s;   set free(s)

The consumer begins by setting every "free", and the producer ends by waiting for each, so that no
flag is left set. Products flow to the vector cores, and weights to the cube.
"""

from __future__ import annotations

from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import dataclass
from math import prod

from xdsl.ir import SSAValue
from xdsl.rewriter import InsertPoint

from ascend_dialect.builder.emitter import Carried, Emitter, named
from ascend_dialect.core.elements import Element
from ascend_dialect.core.index import Index
from ascend_dialect.core.layout import ND, Layout
from ascend_dialect.hardware.chips import CoreKind, Pipe
from ascend_dialect.ops.instructions.sync import CrossCoreSetOp, CrossCoreWaitOp
from ascend_dialect.ops.structure.launch import OnVectorCoresOp


@dataclass(frozen=True)
class Flow:
    producer: CoreKind
    writing_pipe: Pipe
    consumer: CoreKind


TO_VECTORS = Flow(CoreKind.CUBE, Pipe.FIX, CoreKind.VECTOR)
TO_CUBE = Flow(CoreKind.VECTOR, Pipe.MTE3, CoreKind.CUBE)


@dataclass(frozen=True)
class RingLayout:
    """`slots` tiles for each of `cores` cube cores."""

    element: Element
    tile: tuple[int, ...]
    cores: int
    slots: int = 2
    first_flag: int = 0
    flow: Flow = TO_VECTORS
    order: Layout = ND
    """Of each tile: ND or DN."""

    @property
    def end_flag(self) -> int:
        """Where a kernel's next ring may start its flags."""
        return self.first_flag + 2 * self.slots

    @property
    def byte_count(self) -> int:
        return self.slots * self.cores * prod(self.tile) * self.element.size


class Ring:
    """Emits one core's use of a ring. The loop that goes round it must carry `counter`."""

    def __init__(
        self, emit: Emitter, layout: RingLayout, workspace: SSAValue, name: str, at: Index = 0
    ) -> None:
        self.emit, self.layout, self.counter = emit, layout, Carried("stage")
        shape = layout.slots * layout.cores, *layout.tile
        self._tiles = emit.reinterpret(workspace, shape, layout.order, layout.element, at, name)

    @contextmanager
    def opened(self) -> Generator[None]:
        """Around all use of the ring."""
        self.open()
        yield
        self.close()

    def open(self) -> None:
        with on_core(self.emit, self.layout.flow.consumer):
            for slot in range(self.layout.slots):
                self.emit.insert(CrossCoreSetOp(Pipe.MTE2, self.emit.mixed(self._free(slot))))

    def close(self) -> None:
        with on_core(self.emit, self.layout.flow.producer):
            for slot in range(self.layout.slots):
                self.emit.insert(CrossCoreWaitOp(self.emit.mixed(self._free(slot))))

    def tile(self, core: Index, *sizes: Index, name: str) -> SSAValue:
        """The corner of a core's current slot."""
        position = self._slot * self.layout.cores + core
        return self.emit.slice(self._tiles, position, *((0, size) for size in sizes), name=name)

    @contextmanager
    def filling(self) -> Generator[Index]:
        """What is emitted inside runs on the producer, and writes the current slot. This yields the
        number of the vector core, or 0 on the cube."""
        emit, flow = self.emit, self.layout.flow
        with on_core(emit, flow.producer) as half:
            full, free = emit.mixed(self._full(self._slot)), emit.mixed(self._free(self._slot))
            emit.insert(CrossCoreWaitOp(free))
            yield half
            emit.insert(CrossCoreSetOp(flow.writing_pipe, full))

    @contextmanager
    def emptying(self) -> Generator[Index]:
        """As `filling`, for the consumer, which reads the current slot. The ring then moves on."""
        emit = self.emit
        with on_core(emit, self.layout.flow.consumer) as half:
            emit.insert(CrossCoreWaitOp(emit.mixed(self._full(self._slot))))
            yield half
            emit.insert(CrossCoreSetOp(Pipe.MTE2, emit.mixed(self._free(self._slot))))
        self.counter.value = (self.counter.value + 1) % self.layout.slots

    @property
    def _slot(self) -> Index:
        return self.counter.value % self.layout.slots

    def _full(self, slot: Index) -> Index:
        return self.layout.first_flag + 2 * slot

    def _free(self, slot: Index) -> Index:
        return self._full(slot) + 1


@contextmanager
def on_core(emit: Emitter, core: CoreKind) -> Generator[Index]:
    """Yields the number of the vector core, or 0 on the cube. Uses of it may nest."""
    if core is CoreKind.CUBE:
        yield 0
        return
    if isinstance(emit.point.block.parent_op(), OnVectorCoresOp):
        yield emit.trace(emit.point.block.args[0])
        return
    body = emit.insert(OnVectorCoresOp()).body.block
    with emit.at(InsertPoint.at_end(body)):
        yield emit.trace(named(body.args[0], "half"))
