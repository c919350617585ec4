"""What an instruction does, as steps over strided elements, and the accesses that follow.

`vadd %z, %x, %y count = 64, repeat = 2` on f16, with repeat strides of 8 blocks, is one step:

    Step(counts=(2, 64), target=Stream(0, (128, 1)),
         sources=(Stream(1, (128, 1)), Stream(2, (128, 1))), function=ADD)

That is the loop nest `z[128 i + j] = x[128 i + j] + y[128 i + j]`, for i < 2 and j < 64. The
engines run steps, and the analyses read only their accesses, so the two cannot drift apart.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum

from ascend_dialect.core.elements import Element
from ascend_dialect.core.index import Index, all_of, any_of, ceil_div, less, negate
from ascend_dialect.core.layout import View
from ascend_dialect.hardware.functions import COPY, Function
from ascend_dialect.ops.instructions.masks import LaneBits, Mask, Window


@dataclass(frozen=True)
class Stream:
    """Elements of buffer number `buffer`, counted from the instruction's offset into it."""

    buffer: int
    strides: tuple[Index, ...]
    offset: Index = 0
    width: int | None = None
    """1 or 4 for packed values of so many bits, which the strides and the offset then count. A
    function sees each as an i8, sign-extended. Any stride but 1 must be whole bytes."""
    element: Element | None = None
    """A type to see the buffer as, which the strides and the offset then count. It is no wider."""

    def element_among(self, elements: Sequence[Element]) -> Element:
        """Its type, given those of the instruction's buffers."""
        return self.element or elements[self.buffer]


@dataclass(frozen=True)
class Scalar:
    """One element in a register: as a source the field of this name, or zero if there is none, and
    as a target the op's result."""

    element: Element
    field: str | None = None


class AccessKind(Enum):
    READ = "read"
    WRITE = "write"
    ACCUMULATE = "accumulate"
    """Reads each element, and then writes it."""
    ATOMIC = "atomic"
    """Accumulates, with no other access coming between the read and the write."""


@dataclass(frozen=True)
class Access:
    """Elements that an instruction touches. No stride is negative."""

    stream: Stream
    counts: tuple[Index, ...]
    kind: AccessKind
    is_certain: bool = True
    """False if a mask that is only known at run time may leave some of the elements out."""

    def in_bytes(self) -> Access:
        """The bytes that hold a packed stream, which is how everything but a step sees it."""
        stream = self.stream
        if stream.width is None:
            return self
        per_byte, axes = 8 // stream.width, list(zip(self.counts, stream.strides))
        run: Index = 1
        for axis in reversed(range(len(axes))):
            if axes[axis][1] == 1:
                run = run + axes[axis][0] - 1
                axes[axis] = less(0, axes[axis][0]), 0
        counts = (*(count for count, _ in axes), ceil_div(stream.offset % per_byte + run, per_byte))
        strides = (*(stride // per_byte for _, stride in axes), 1)
        in_bytes = Stream(stream.buffer, strides, stream.offset // per_byte)
        return replace(self, stream=in_bytes, counts=counts)

    @property
    def reads(self) -> bool:
        return self.kind is not AccessKind.WRITE

    @property
    def writes(self) -> bool:
        return self.kind is not AccessKind.READ

    @property
    def is_nonempty(self) -> Index:
        return _is_nonempty(self.counts)

    @property
    def end(self) -> Index:
        """One past the last element, if there is any."""
        steps = ((count - 1) * stride for count, stride in zip(self.counts, self.stream.strides))
        return sum(steps, self.stream.offset + 1)


@dataclass(frozen=True)
class Reduction:
    """Folds a step's innermost `axes` axes into one value, as a balanced tree over neighbours.

    Five values give `((a + b) + (c + d)) + e`. Each node rounds to the target's type, and a
    position that is masked off holds the function's identity.
    """

    function: Function
    axes: int = 1


@dataclass(frozen=True)
class Step:
    """`target[i] = function(sources[0][i], ...)` for each `i` below `counts`, the last innermost.

    A source that equals the target reads its old value. Where the target has stride 0 along the
    outermost axis, the positions of that axis run in order, and each sees what the last wrote.
    """

    counts: tuple[Index, ...]
    target: Stream | Scalar
    sources: tuple[Stream | Scalar, ...] = ()
    function: Function = COPY
    mask: Mask | None = None
    reduction: Reduction | None = None
    """The target has stride 0 along its axes, and a mask spans no others."""
    is_atomic: bool = False
    bits: LaneBits | None = None
    """A further mask, which is only known at run time. Given ints, a step never has one."""

    @property
    def streams(self) -> list[Stream]:
        """The target and then the sources, without those that are scalars."""
        return [x for x in (self.target, *self.sources) if isinstance(x, Stream)]

    @property
    def kept_axes(self) -> int:
        """How many axes are not reduced."""
        return len(self.counts) - (self.reduction.axes if self.reduction else 0)

    def parts(self) -> list[Step]:
        """A step without a mask for each window."""
        return [self] if self.mask is None else [self.within(window) for window in self.mask]

    def within(self, window: Window) -> Step:
        """Those positions alone, with no mask."""
        starts, sizes = [start for start, _ in window], [size for _, size in window]
        outer = len(self.counts) - len(window)

        def moved(x: Stream | Scalar) -> Stream | Scalar:
            if isinstance(x, Scalar):
                return x
            distances = (start * stride for start, stride in zip(starts, x.strides[outer:]))
            return replace(x, offset=sum(distances, x.offset))

        counts, sources = (*self.counts[:outer], *sizes), tuple(map(moved, self.sources))
        return replace(
            self, counts=counts, target=moved(self.target), sources=sources, mask=None, bits=None
        )

    def accesses(self) -> Iterator[Access]:
        for access in self._accesses():
            yield (access if self.bits is None else replace(access, is_certain=False)).in_bytes()

    def _accesses(self) -> Iterator[Access]:
        parts, kept = self.parts(), self.kept_axes
        for part in parts:
            for source in part.sources:
                if isinstance(source, Stream) and source != part.target:
                    yield Access(source, part.counts, AccessKind.READ)
            if isinstance(part.target, Stream) and self.reduction is None:
                yield Access(part.target, part.counts, self._target_kind)
        if isinstance(self.target, Stream) and self.reduction is not None:
            # A reduction of nothing writes nothing.
            has_values = any_of(*(_is_nonempty(part.counts[kept:]) for part in parts))
            has_values = all_of(has_values, 1 if self.bits is None else self.bits.has_any)
            stream = replace(self.target, strides=(*self.target.strides[:kept], 1))
            yield Access(stream, (*self.counts[:kept], has_values), AccessKind.WRITE)

    @property
    def _target_kind(self) -> AccessKind:
        if self.is_atomic:
            return AccessKind.ATOMIC
        return AccessKind.ACCUMULATE if self.target in self.sources else AccessKind.WRITE


@dataclass(frozen=True)
class Matrix:
    """An operand of a `Product`, within the first `extent` elements of buffer number `buffer`."""

    buffer: int
    view: View
    extent: Index


@dataclass(frozen=True)
class Product:
    """The cube's step: `c = a * b`, plus the old `c` if `accumulates`, and otherwise any `bias`.

    It touches whole fractals, so it reads the padding of `a` and `b` and undefines that of `c`.
    """

    c: Matrix
    a: Matrix
    b: Matrix
    accumulates: Index
    bias: Matrix | None = None
    """One row, which is added to every row."""
    nibbles: Index | None = None
    """For i4, the true K. The views of `a` and `b` are then of bytes, which hold two each."""

    @property
    def sizes(self) -> tuple[Index, Index, Index]:
        """M, N and K."""
        (m, n), k = self.c.view.shape, self.b.view.shape[0]
        return m, n, k

    def accesses(self) -> Iterator[Access]:
        runs = _is_nonempty(self.sizes)
        for matrix, kind, when in (
            (self.a, AccessKind.READ, runs),
            (self.b, AccessKind.READ, runs),
            (self.c, AccessKind.READ, all_of(runs, self.accumulates)),
            (self.c, AccessKind.WRITE, runs),
        ):
            yield Access(Stream(matrix.buffer, (0, 1)), (when, matrix.extent), kind)
        if (bias := self.bias) is not None:
            when = all_of(runs, negate(self.accumulates))
            yield Access(Stream(bias.buffer, (0, 1)), (when, bias.extent), AccessKind.READ)


def _is_nonempty(counts: Sequence[Index]) -> Index:
    return all_of(*(less(0, count) for count in counts))


def move(
    counts: tuple[Index, ...],
    to: tuple[Index, ...],
    source: tuple[Index, ...],
    offsets: tuple[Index, Index] = (0, 0),
    function: Function = COPY,
) -> Step:
    """A step from buffer 1, with strides `source`, to buffer 0, with strides `to`."""
    return Step(counts, Stream(0, to, offsets[0]), (Stream(1, source, offsets[1]),), function)
