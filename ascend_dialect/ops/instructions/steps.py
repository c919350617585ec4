"""What an instruction does, as strided steps."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from ascend_dialect.core.index import Index, all_of, less

Function = Literal["copy", "convert", "add", "sub", "mul", "fill", "undefine"]


@dataclass(frozen=True)
class Stream:
    """Elements of buffer number `buffer`, counted from the instruction's offset into it."""

    buffer: int
    strides: tuple[Index, ...]
    offset: Index = 0


@dataclass(frozen=True)
class Step:
    """`target[i] = function(sources[0][i], ...)` for each `i` below `counts`, the last innermost.

    `convert` rounds to nearest even, under the instruction's modes. `fill` writes the bit pattern
    `bits`, and `undefine` writes something that nobody may rely on.
    """

    counts: tuple[Index, ...]
    target: Stream
    sources: tuple[Stream, ...] = ()
    function: Function = "copy"
    bits: Index = 0


@dataclass(frozen=True)
class Access:
    """The elements that an instruction reads or writes. No stride is negative."""

    stream: Stream
    counts: tuple[Index, ...]
    writes: bool

    @property
    def is_nonempty(self) -> Index:
        return all_of(*(less(0, count) for count in self.counts))

    @property
    def end(self) -> Index:
        """One past the last element, if there is any."""
        steps = ((count - 1) * stride for count, stride in zip(self.counts, self.stream.strides))
        return sum(steps, self.stream.offset + 1)


def move(
    counts: tuple[Index, ...],
    to: tuple[Index, ...],
    source: tuple[Index, ...],
    offsets: tuple[Index, Index] = (0, 0),
    function: Function = "copy",
) -> Step:
    """A step from buffer 1, with strides `source`, to buffer 0, with strides `to`."""
    return Step(counts, Stream(0, to, offsets[0]), (Stream(1, source, offsets[1]),), function)
