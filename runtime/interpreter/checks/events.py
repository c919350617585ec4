"""The record of a checked run: one event for each op that touched memory."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from xdsl.ir import Operation

from ascend_dialect.hardware.chips import Pipe
from ascend_dialect.runtime.data.arrays import Array
from ascend_dialect.runtime.interpreter.checks.shadow import Mode
from ascend_dialect.runtime.interpreter.checks.speller import IR_SPELLER, Speller, WrittenFlag
from ascend_dialect.runtime.interpreter.checks.speller import Indices as Indices
from ascend_dialect.runtime.interpreter.footprints import Footprint
from ascend_dialect.runtime.interpreter.memory import Buffer, Memory


class Place(NamedTuple):
    """Which core, or which SIMT thread."""

    kind: str
    """One of "host", "cube", "vector" or "thread"."""
    block: int = 0
    part: int | None = None
    """The thread of a SIMT block, or the vector core of a mix kernel's."""
    block_start: int = 0
    """The last stamp before this block, or this thread, began."""
    serial: int = 0
    """Numbers the blocks and threads of a run in the order in which they began."""
    speller: Speller = IR_SPELLER
    """For the language of the code that runs here."""

    @property
    def mix_half(self) -> int | None:
        """Which vector core of a mix kernel's block this is, if it is one."""
        return self.part if self.kind == "vector" else None

    @property
    def half(self) -> int:
        return self.mix_half or 0

    def __str__(self) -> str:
        if self.kind == "host":
            return "the host"
        if self.kind == "thread":
            return f"thread {self.part} of block {self.block}"
        if self.part is None:
            return f"{self.kind} core {self.block}"
        return f"vector core {self.part} of AI core {self.block}"


HOST = Place("host")


class Site(NamedTuple):
    """One execution of an op."""

    op: Operation
    place: Place
    indices: Indices

    def spot(self, ordinal: str) -> str:
        return self.place.speller.spot(self.op, self.indices, ordinal)

    def flags(self, event: str | None) -> tuple[Sequence[WrittenFlag], Sequence[WrittenFlag]]:
        return self.place.speller.flags_around(self.op, self.indices, event)

    def id_as_written(self, id: int) -> int | str:
        return self.place.speller.id_of(self.op, self.indices) or id


class Touch(NamedTuple):
    """Bytes of buffer number `buffer`, counted from the event's start in it."""

    buffer: int
    footprint: Footprint
    writes: bool
    special: Mode = ""
    """Its mode in shadow memory, unless it is a plain read or write."""

    @property
    def mode(self) -> Mode:
        return self.special or self.writes


class Action(ABC):
    """What an op does at particular sizes, wherever its buffers are."""

    op: Operation
    pipe: Pipe
    touches: Sequence[Touch]
    """The writes come first."""
    is_ordered: bool
    """Whether its pipe finishes it before starting the next op, without a barrier."""
    is_cached = False
    """Whether it goes through the scalar unit's cache."""
    assumes_cleans = False
    """Whether, as in a kernel that runs in order, that cache is coherent within the block."""

    @abstractmethod
    def element_size(self, buffer: int) -> int: ...

    @abstractmethod
    def sources(self, event: Event, buffer: int, byte: int) -> Sequence[tuple[int, int]] | None:
        """The (buffer, byte) pairs that may have made this written byte undefined.

        None if the op itself leaves it undefined.
        """


class Event:
    """One execution of an action. `starts` is the address of each of its operands."""

    __slots__ = ("action", "blame", "buffers", "indices", "lost", "place", "starts")

    def __init__(
        self,
        action: Action,
        place: Place,
        indices: Indices,
        buffers: Sequence[Buffer],
        starts: Sequence[int],
    ) -> None:
        self.action, self.place, self.indices = action, place, indices
        self.buffers, self.starts = buffers, starts
        self.blame: Any = None
        """What the action noted for `sources`, if it met undefined bytes."""
        self.lost: tuple[tuple[int, Array], ...] = ()
        """For some buffers, the addresses that it read after another buffer overwrote them."""

    @property
    def site(self) -> Site:
        return Site(self.action.op, self.place, self.indices)

    def memory(self, buffer: int) -> Memory:
        return self.buffers[buffer].memories[self.place.half]

    def touches_in(self, memory: Memory) -> Iterator[Touch]:
        return (touch for touch in self.action.touches if self.memory(touch.buffer) is memory)

    def write_to(self, memory: Memory, address: int) -> Touch | None:
        for touch in self.touches_in(memory):
            if touch.writes and touch.footprint.contains(address - self.starts[touch.buffer]):
                return touch
        return None
