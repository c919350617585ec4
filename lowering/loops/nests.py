"""Vector loops for `target[i] = function(sources[0][i], ...)` over any strides.

Loops that continue one another are merged. What is contiguous in every stream then moves as runs of
vectors. Where the target and the source are contiguous along different loops, as in a transpose or
a move between ND and NZ, a small tile is loaded whole, shuffled in registers and stored whole.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from xdsl.ir import SSAValue

from ascend_dialect.core.axes import StridedAxis, are_nested, axes_of, merged
from ascend_dialect.core.index import (
    Index,
    all_of,
    any_of,
    at_most,
    equal,
    is_multiple,
    known_divisor,
    less,
    minimum,
    select,
    upper_bound,
)
from ascend_dialect.interface.loops_stage import CACHE_LINE, HAS_TIME, STREAMED_PIECE
from ascend_dialect.lowering.loops.builder import Builder, Pointer, lanes_of
from ascend_dialect.lowering.loops.shuffles import Bit, corners, rearrange
from ascend_dialect.ops.instructions.steps import Step

VectorBody = Callable[[Builder, int, Sequence[SSAValue]], SSAValue]
"""From a number of lanes and a vector of each source to a vector of the target."""

_UNROLLED_VECTORS = 4
"""A static run of up to this many vectors is moved as one wide vector, with no loop."""
_GROUP_BYTES = 256
"""Tiles are taken in groups that fill this much of the target. Strides are often powers of two, at
which lines written one at a time would all compete for one set of the cache."""
_STREAMED_LINES, _STREAMED_BYTES = 4, 2048
"""The least that is worth storing past the cache: in whole lines, or else in any bytes."""


Loop = StridedAxis[Index]
"""Its strides are in the target, then in each source."""


def loops_of(step: Step) -> list[Loop]:
    return axes_of(step.counts, *(stream.strides for stream in step.streams))


def unchanged(emit: Builder, lanes: int, sources: Sequence[SSAValue]) -> SSAValue:
    return sources[0]


def emit_nest(
    emit: Builder,
    loops: Sequence[Loop],
    pointers: Sequence[Pointer],
    function: VectorBody = unchanged,
    streams: bool = False,
) -> None:
    """`loops` are outermost first, and `pointers` are the target and then the sources.

    With `streams`, the target is too large to be worth caching. The loops may then be
    reordered to write it in order of address, and long stretches of it are nontemporal.
    """
    if all(upper_bound(loop.count) > 0 for loop in loops):
        lanes = emit.shared.vector_bytes // max(pointer.element.size for pointer in pointers)
        ordered = _in_target_order(loops) if streams else loops
        _Nest(emit, function, lanes, streams).emit(merged(ordered), pointers)


def writes_once(loops: Sequence[Loop]) -> bool:
    """Whether no element is written twice, so that the order does not matter."""
    loops = [loop for loop in loops if loop.count != 1]
    strides = [stride for loop in loops if isinstance(stride := loop.strides[0], int)]
    counts = [upper_bound(loop.count) for loop in loops]
    return len(strides) == len(loops) and are_nested(counts, strides)


def _in_target_order(loops: Sequence[Loop]) -> Sequence[Loop]:
    if not writes_once(loops):
        return loops
    return sorted(loops, key=lambda loop: -upper_bound(loop.strides[0]))


def is_worth_streaming(size: Index) -> Index:
    """Whether a run of so many bytes should be stored past the cache."""
    is_lines = all_of(equal(size % CACHE_LINE, 0), at_most(_STREAMED_LINES * CACHE_LINE, size))
    return any_of(is_lines, at_most(_STREAMED_BYTES, size))


def iterate(
    emit: Builder, loops: Sequence[Loop], pointers: Sequence[Pointer]
) -> Iterator[Sequence[Pointer]]:
    """Emit `loops`, and give the pointers inside them."""
    if not loops:
        yield pointers
        return
    for i in emit.range(0, loops[0].count, 1, "i"):
        yield from iterate(emit, loops[1:], _advanced(pointers, loops[0], i))


def _advanced(pointers: Sequence[Pointer], loop: Loop, steps: Index) -> list[Pointer]:
    return [pointer + steps * stride for pointer, stride in zip(pointers, loop.strides)]


@dataclass(frozen=True)
class _Nest:
    builder: Builder
    function: VectorBody
    lanes: int
    streams: bool

    def emit(self, loops: list[Loop], pointers: Sequence[Pointer]) -> None:
        is_move = len(pointers) == 2
        if loops and loops[-1].strides[0] == 1 and set(loops[-1].strides) <= {0, 1}:
            if not (is_move and self._emit_paired(loops, pointers)):
                self._emit_runs(loops, pointers)
        elif not (is_move and self._emit_tiles(loops, pointers, pointers[1].element.c0)):
            self._emit_runs([*loops, Loop(1, (1,) * len(pointers))], pointers)

    def _emit_runs(self, loops: Sequence[Loop], pointers: Sequence[Pointer]) -> None:
        """The last loop is contiguous. Each run is streamed lines, then vectors, then a tail."""
        emit, (*outer, run), size = self.builder, loops, pointers[0].element.size
        if isinstance(run.count, int) and run.count <= _UNROLLED_VECTORS * self.lanes:
            is_streamed = self.streams and _joins_long_stretch(loops, size)
            for at in iterate(emit, outer, pointers):
                if is_streamed:
                    # LLVM would take any other length apart lane by lane.
                    for first, length in _powers_of_two(run.count):
                        self._emit_vector(run, _advanced(at, run, first), length, None, True)
                else:
                    self._leave_time()
                    self._emit_vector(run, at, run.count)
            return
        if self.function is unchanged and outer and upper_bound(run.count) <= self.lanes:
            return self._emit_short_copies(outer, run, pointers)
        line = CACHE_LINE // size
        is_long = is_worth_streaming(run.count * size) if self.streams else 0
        lines = select(is_long, run.count // line, 0)
        count = run.count - lines * line
        longest = upper_bound(run.count)
        lanes = min(self.lanes, 1 << (longest - 1).bit_length())
        vectors, tail = count // lanes, 0 if is_multiple(count, lanes) else count % lanes
        if longest <= lanes:
            vectors, tail = 0, count
        with emit.when(less(0, run.count)):
            mask = None if isinstance(tail, int) else emit.mask(tail, lanes)
            for at in iterate(emit, outer, pointers):
                for i in emit.range(0, lines, 1, "line"):
                    self._emit_vector(run, _advanced(at, run, i * line), line, is_streamed=True)
                for i in emit.range(0, vectors, 1, "v"):
                    self._emit_vector(run, _advanced(at, run, lines * line + i * lanes), lanes)
                if tail != 0:
                    self._leave_time()
                    with emit.when(1 if tail == run.count else less(0, tail)):
                        last = _advanced(at, run, run.count - tail)
                        self._emit_vector(run, last, tail if isinstance(tail, int) else lanes, mask)

    def _emit_short_copies(
        self, outer: Sequence[Loop], run: Loop, pointers: Sequence[Pointer]
    ) -> None:
        """Runs of at most a vector, whose length is known only at run time.

        Masks would cost more than the copy. So there is a loop for each power of two, which moves
        a run as two pieces of that length: 11 lanes are lanes 0 to 8 and 3 to 11.
        """
        emit, count = self.builder, run.count
        for lanes in (1 << bit for bit in range(upper_bound(count).bit_length())):
            if 2 * lanes <= known_divisor(count):
                continue
            starts = (0,) if lanes == upper_bound(count) else (0, count - lanes)
            with emit.when(all_of(at_most(lanes, count), less(count, 2 * lanes))):
                for at in iterate(emit, outer, pointers):
                    self._leave_time()
                    pieces = [self._compute(run, _advanced(at, run, x), lanes) for x in starts]
                    for start, piece in zip(starts, pieces):
                        emit.store(at[0] + start, piece)

    def _leave_time(self) -> None:
        """An engine prefetches during nontemporal stores. Let it do so during this plain one."""
        if self.streams:
            self.builder.hint(HAS_TIME, self.builder.index(1))

    def _emit_vector(
        self,
        run: Loop,
        pointers: Sequence[Pointer],
        lanes: int,
        mask: SSAValue | None = None,
        is_streamed: bool = False,
    ) -> None:
        self.builder.store(
            pointers[0], self._compute(run, pointers, lanes, mask), mask, is_streamed
        )

    def _compute(
        self, run: Loop, pointers: Sequence[Pointer], lanes: int, mask: SSAValue | None = None
    ) -> SSAValue:
        emit = self.builder
        sources = [
            emit.load(at, lanes, mask) if stride else emit.broadcast(emit.load_scalar(at), lanes)
            for at, stride in zip(pointers[1:], run.strides[1:])
        ]
        return self.function(emit, lanes, sources)

    def _emit_paired(self, loops: list[Loop], pointers: Sequence[Pointer]) -> bool:
        """Move runs of one block as tiles, so that each cache line is written at once."""
        run, block = loops[-1], pointers[0].element.c0
        position = _continuing(loops[:-1], block)
        if position is None or run != Loop(block, (1, 1)) or self.function is not unchanged:
            return False
        before, loop, after = loops[:position], loops[position], loops[position + 1 :]
        even = loop.count // 2 * 2 if self.lanes > block else loop.count
        if upper_bound(even) > 0:
            self._emit_tiles([*before, Loop(even, loop.strides), *after], pointers, self.lanes)
        if self.lanes > block and not is_multiple(loop.count, 2):
            with self.builder.when(less(even, loop.count)):
                self._emit_runs([*before, *after], _advanced(pointers, loop, even))
        return True

    def _emit_tiles(self, loops: list[Loop], pointers: Sequence[Pointer], line: int) -> bool:
        """`line` limits the source's side of the tile, so that it fits in registers."""
        emit, loops = self.builder, list(loops)
        lanes = emit.lanes(pointers[1].element)
        bits: list[Bit] = []
        stored = _contiguous_bits(loops, bits, 0, lanes, lanes)
        loaded = _contiguous_bits(loops, bits, 1, lanes, line)
        if not stored or not loaded:
            return False
        others = [bit for bit in bits if bit not in loaded]
        for to, at in self._iterate_in_groups(loops, pointers, 1 << len(stored)):
            lines = {
                corner: emit.load(at + sum(bit.strides[1] for bit in corner), 1 << len(loaded))
                for corner in corners(others)
            }
            for corner, value in rearrange(emit, lines, loaded, others, stored, lanes).items():
                result = self.function(emit, lanes_of(value), [value])
                emit.store(to + sum(bit.strides[0] for bit in corner), result)
        return True

    def _iterate_in_groups(
        self, loops: list[Loop], pointers: Sequence[Pointer], length: int
    ) -> Iterator[Sequence[Pointer]]:
        """Each tile stores runs of `length` elements."""
        loops = [loop for loop in loops if loop.count != 1]
        group, inner = _GROUP_BYTES // pointers[0].element.size, list[Loop]()
        while length < group and (position := _continuing(loops, length)) is not None:
            loop, size = loops[position], group // length
            if not isinstance(loop.count, int) or loop.count > size:
                break
            inner.insert(0, loops.pop(position))
            length *= loop.count
        position = _continuing(loops[:-1], length) if 2 * length <= group else None
        if position is None:
            yield from iterate(self.builder, [*loops, *inner], pointers)
            return
        loop, size = loops[position], group // length
        for at in iterate(self.builder, loops[:position], pointers):
            for first in self.builder.range(0, loop.count, size, "group"):
                count = size if is_multiple(loop.count, size) else minimum(size, loop.count - first)
                rest = [*loops[position + 1 :], Loop(count, loop.strides), *inner]
                yield from iterate(self.builder, rest, _advanced(at, loop, first))


def _joins_long_stretch(loops: Sequence[Loop], size: int) -> bool:
    """Whether the short runs of the last loop adjoin in the target, and are worth streaming."""
    *_, (length, _) = merged(Loop(count, strides[:1]) for count, strides in loops) or loops
    is_in_pieces = is_multiple(loops[-1].count * size, STREAMED_PIECE)
    return is_in_pieces and is_worth_streaming(upper_bound(length) * size) == 1


def _powers_of_two(count: int) -> Iterator[tuple[int, int]]:
    """The start and the length of each piece: 40 gives (0, 32) and (32, 8)."""
    first = 0
    while first < count:
        length = 1 << (count - first).bit_length() - 1
        yield first, length
        first += length


def _continuing(loops: Sequence[Loop], length: int) -> int | None:
    """Which loop goes on, in the target, from a run of `length` elements."""
    return next((i for i, loop in enumerate(loops) if loop.strides[0] == length), None)


def _contiguous_bits(
    loops: list[Loop], bits: list[Bit], stream: int, lanes: int, new_below: int
) -> list[Bit]:
    """The bits whose strides in `stream` are 1, 2, 4 and so on, for at most `lanes` elements.

    Each is one of `bits`, or is added to them by halving one of `loops`.
    """
    chain: list[Bit] = []
    while (stride := 1 << len(chain)) < lanes:
        bit = next((bit for bit in bits if bit.strides[stream] == stride), None)
        for position, loop in enumerate(loops if bit is None and stride < new_below else ()):
            if loop.strides[stream] == stride and is_multiple(loop.count, 2):
                loops[position] = Loop(loop.count // 2, tuple(2 * s for s in loop.strides))
                bits.append(bit := Bit(len(bits), loop.strides))
                break
        if bit is None:
            break
        chain.append(bit)
    return chain
