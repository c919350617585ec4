"""The hand-over from a cube core to its vector cores: a ring of slots in GM.

The cube core fills one slot while its vector cores empty another. Each slot has two cross-core
flags, which are derived from its number: "full" goes to the vector cores, and "free" comes back.

    cube core      wait free(s);  write slot s;  set full(s)
    vector cores   wait full(s);  read slot s;   set free(s)

The vector cores begin by setting every "free", and the cube core ends by waiting for each, so that
no flag is left set.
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
from ascend_dialect.hardware.chips import Pipe
from ascend_dialect.ops.instructions.sync import CrossCoreSetOp, CrossCoreWaitOp
from ascend_dialect.ops.structure.launch import OnVectorCoresOp


@dataclass(frozen=True)
class RingLayout:
    """`slots` tiles for each of `cores` cube cores."""

    element: Element
    tile: tuple[int, ...]
    cores: int
    slots: int = 2
    first_flag: int = 0
    """A ring takes `2 * slots` flags, so a kernel's second ring starts after those."""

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
        self._tiles = emit.reinterpret(workspace, shape, element=layout.element, at=at, name=name)

    @contextmanager
    def opened(self) -> Generator[None]:
        """Around all use of the ring."""
        emit, slots = self.emit, range(self.layout.slots)
        with _on_vector_cores(emit):
            for slot in slots:
                emit.insert(CrossCoreSetOp(Pipe.MTE2, emit.mixed(self._free(slot))))
        yield
        for slot in slots:
            emit.insert(CrossCoreWaitOp(emit.mixed(self._free(slot))))

    def tile(self, core: Index, *sizes: Index, name: str) -> SSAValue:
        """The corner of a core's current slot."""
        position = self._slot * self.layout.cores + core
        return self.emit.slice(self._tiles, position, *((0, size) for size in sizes), name=name)

    @contextmanager
    def filling(self) -> Generator[None]:
        """What is emitted inside writes the current slot, through Fixpipe."""
        emit = self.emit
        full, free = emit.mixed(self._full(self._slot)), emit.mixed(self._free(self._slot))
        emit.insert(CrossCoreWaitOp(free))
        yield
        emit.insert(CrossCoreSetOp(Pipe.FIX, full))

    @contextmanager
    def emptying(self) -> Generator[Index]:
        """What is emitted inside runs on each vector core, whose number this yields, and reads the
        current slot. The ring then moves on."""
        emit = self.emit
        with _on_vector_cores(emit) as half:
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
def _on_vector_cores(emit: Emitter) -> Generator[Index]:
    body = emit.insert(OnVectorCoresOp()).body.block
    with emit.at(InsertPoint.at_end(body)):
        yield emit.trace(named(body.args[0], "half"))
