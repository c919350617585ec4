"""Memories as bytes, and the buffers that name parts of them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from xdsl.ir import Operation

from ascend_dialect.core.layout import Layout, View
from ascend_dialect.errors import InputError, unknown_name
from ascend_dialect.hardware.chips import Space
from ascend_dialect.runtime.data.arrays import Array
from ascend_dialect.runtime.interpreter.checks.shadow import Shadow

POISON = 0xFF
"""What undefined bytes hold: NaN in every float type, and -1 in the signed ones."""
NO_BYTES = np.empty(0, np.uint8)


class Memory:
    """One of a core's memories, or one allocation in GM."""

    __slots__ = (
        "address",
        "data",
        "first_undefined",
        "has_padding",
        "shadow",
        "space",
        "undefined",
    )

    def __init__(self, space: Space, data: Array, undefined: Array | None = None) -> None:
        self.space, self.data = space, data
        self.undefined = undefined
        """1 for each undefined byte. None if no byte can ever be, or if nothing is checked."""
        self.first_undefined: Array | bool = False
        """Which bytes were undefined at the start: these, or all, or none."""
        self.has_padding = False
        """Whether those are the padding of an input, and not bytes that have yet to be written."""
        self.shadow: Shadow | None = None
        self.address = 0
        """In GM, for the timing model."""

    @staticmethod
    def unwritten(space: Space, data: Array, check: bool) -> Memory:
        memory = Memory(space, data, np.ones(len(data), np.uint8) if check else None)
        memory.first_undefined = True
        return memory

    def allow_undefined(self) -> None:
        if self.undefined is None:
            self.undefined = np.zeros(len(self.data), np.uint8)

    def define(self, start: int, size: int) -> None:
        """Count bytes as written, though by no op of the log."""
        if self.undefined is not None:
            self.undefined[start : start + size] = 0
            if isinstance(self.first_undefined, bool):
                self.first_undefined = np.full(len(self.data), self.first_undefined)
            self.first_undefined[start : start + size] = 0

    def release(self) -> None:
        """Drop the bytes. The log of a run outlives them, and needs only to tell memories apart."""
        self.data, self.undefined = NO_BYTES, None
        self.drop_shadow()

    def drop_shadow(self) -> None:
        if self.shadow is not None:
            self.shadow.release()
        self.shadow = None

    def started_undefined(self, address: int) -> bool:
        first = self.first_undefined
        return first if isinstance(first, bool) else bool(first[address])


class Root:
    """An argument, or one copy of an `ascend.alloc`, as reports name it."""

    __slots__ = ("is_read_only", "name", "op", "size", "start")

    def __init__(
        self, name: str, op: Operation, start: int, size: int, is_read_only: bool = False
    ) -> None:
        self.name, self.op, self.is_read_only = name, op, is_read_only
        self.start, self.size = start, size


class Buffer:
    """The value of a memref: `size` bytes from `start`, whose elements `view` places."""

    __slots__ = ("memories", "root", "size", "start", "view")

    def __init__(
        self, root: Root, memories: Sequence[Memory], start: int, size: int, view: View | None
    ) -> None:
        self.root, self.start, self.size, self.view = root, start, size, view
        self.memories = memories
        """By `Core.half`: the two vector cores of an AI core each have their own UB."""

    def part(self, name: str, start: int, size: int) -> Buffer:
        """Some of these bytes, with bounds and a name of their own."""
        if not 0 <= start <= start + size <= self.size:
            span = f"bytes {start} to {start + size} of {self.root.name}"
            raise InputError(f"{name} takes {span}, which has {self.size}")
        root = Root(name, self.root.op, self.start + start, size, self.root.is_read_only)
        return Buffer(root, self.memories, root.start, size, None)


def space_named(space: Space | str) -> Space:
    spaces = {each.value: each for each in Space}
    if isinstance(space, str) and space not in spaces:
        raise InputError(unknown_name("memory", space, spaces))
    return Space(space)


@lru_cache(maxsize=4096)
def view_for(layout: Layout, shape: tuple[int, ...]) -> tuple[View, int]:
    """The view of a whole tensor, and the elements that it stores."""
    capacity = layout.capacity(shape)
    assert isinstance(capacity, int)
    return layout.view(shape), capacity
