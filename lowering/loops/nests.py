"""Vector loops for `target[i] = function(sources[0][i], ...)` over any strides.

Loops that continue one another are merged. What is contiguous in every stream then moves as runs of
vectors. Where the target and the source are contiguous along different loops, as in a transpose or
a move between ND and NZ, a small tile is loaded whole, shuffled in registers and stored whole.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from xdsl.ir import SSAValue

from ascend_dialect.index import Index, is_multiple, less, upper_bound
from ascend_dialect.lowering.loops.builder import Builder, Pointer, lanes_of
from ascend_dialect.lowering.loops.shuffles import Bit, corners, rearrange

Function = Callable[[Builder, int, Sequence[SSAValue]], SSAValue]
"""From a number of lanes and a vector of each source to a vector of the target."""

_UNROLLED_VECTORS = 4
"""A static run of up to this many vectors is moved as one wide vector, with no loop."""


@dataclass(frozen=True)
class Loop:
    count: Index
    strides: tuple[Index, ...]
    """In the target, then in each source."""


def unchanged(emit: Builder, lanes: int, sources: Sequence[SSAValue]) -> SSAValue:
    return sources[0]


def emit_nest(
    emit: Builder,
    loops: Sequence[Loop],
    pointers: Sequence[Pointer],
    function: Function = unchanged,
) -> None:
    """`loops` are outermost first, and `pointers` are the target and then the sources."""
    if any(upper_bound(loop.count) <= 0 for loop in loops):
        return
    nest = _Nest(emit, function, emit.shared.vector_bytes // max(p.element.size for p in pointers))
    nest.emit(_merged(loops), pointers)


def _merged(loops: Sequence[Loop]) -> list[Loop]:
    merged: list[Loop] = []
    for loop in loops:
        if loop.count == 1:
            continue
        if merged and merged[-1].strides == tuple(s * loop.count for s in loop.strides):
            loop = Loop(merged.pop().count * loop.count, loop.strides)
        merged.append(loop)
    return merged


def _advanced(pointers: Sequence[Pointer], loop: Loop, steps: Index) -> list[Pointer]:
    return [pointer + steps * stride for pointer, stride in zip(pointers, loop.strides)]


@dataclass(frozen=True)
class _Nest:
    builder: Builder
    function: Function
    lanes: int

    def emit(self, loops: list[Loop], pointers: Sequence[Pointer]) -> None:
        run = loops[-1] if loops else None
        if run is None or run.strides[0] != 1:
            run, loops = Loop(1, (1,) * len(pointers)), [*loops, Loop(1, ())]
        is_run = all(stride in (0, 1) for stride in run.strides)
        if len(pointers) == 2 and run.strides[1] != 0 and run.count != 1:
            if is_run and self._emit_paired(loops, pointers):
                return
            if not is_run and self._emit_tiles(loops, pointers):
                return
        if not is_run:
            run, loops = Loop(1, (1,) * len(pointers)), [*loops, run]
        for at in self._iterate(loops[:-1], pointers):
            self._emit_run(run, at)

    def _iterate(
        self, loops: Sequence[Loop], pointers: Sequence[Pointer]
    ) -> Iterator[Sequence[Pointer]]:
        if not loops:
            yield pointers
            return
        for i in self.builder.range(0, loops[0].count, 1, "i"):
            yield from self._iterate(loops[1:], _advanced(pointers, loops[0], i))

    def _emit_run(self, run: Loop, pointers: Sequence[Pointer]) -> None:
        emit, lanes, count = self.builder, self.lanes, run.count
        if isinstance(count, int) and count <= _UNROLLED_VECTORS * lanes:
            return self._emit_vector(run, pointers, count)
        for i in emit.range(0, count // lanes, 1, "v"):
            self._emit_vector(run, _advanced(pointers, run, i * lanes), lanes)
        rest = 0 if is_multiple(count, lanes) else count % lanes
        last = _advanced(pointers, run, count // lanes * lanes)
        if not isinstance(rest, int):
            with emit.when(less(0, rest)):
                self._emit_vector(run, last, lanes, emit.mask(rest, lanes))
        elif rest:
            self._emit_vector(run, last, rest)

    def _emit_vector(
        self, run: Loop, pointers: Sequence[Pointer], lanes: int, mask: SSAValue | None = None
    ) -> None:
        emit = self.builder
        sources = [
            emit.load(at, lanes, mask) if stride else emit.broadcast(emit.load_scalar(at), lanes)
            for at, stride in zip(pointers[1:], run.strides[1:])
        ]
        emit.store(pointers[0], self.function(emit, lanes, sources), mask)

    def _emit_paired(self, loops: list[Loop], pointers: Sequence[Pointer]) -> bool:
        """Store runs of half a vector in pairs, so that each cache line is written at once."""
        length = loops[-1].count
        position = next((i for i, o in enumerate(loops[:-1]) if o.strides[0] == length), None)
        if position is None or length * 2 != self.lanes:
            return False
        before, loop, after = loops[:position], loops[position], loops[position + 1 :]
        even = loop.count // 2 * 2
        if upper_bound(even) > 0:
            self._emit_tiles([*before, Loop(even, loop.strides), *after], pointers)
        if not is_multiple(loop.count, 2):
            with self.builder.when(less(even, loop.count)):
                for at in self._iterate([*before, *after[:-1]], _advanced(pointers, loop, even)):
                    self._emit_run(loops[-1], at)
        return True

    def _emit_tiles(self, loops: list[Loop], pointers: Sequence[Pointer]) -> bool:
        emit, source = self.builder, pointers[1].element
        lanes, loops = emit.lanes(source), list(loops)
        bits: list[Bit] = []
        stored = _contiguous_bits(loops, bits, 0, lanes, lanes)
        # A longer line in the source would need more registers than there are.
        loaded = _contiguous_bits(loops, bits, 1, lanes, source.c0)
        if not stored or not loaded:
            return False
        others = [bit for bit in bits if bit not in loaded]
        for to, at in self._iterate(_merged(loops), pointers):
            lines = {
                corner: emit.load(at + sum(bit.strides[1] for bit in corner), 1 << len(loaded))
                for corner in corners(others)
            }
            for corner, line in rearrange(emit, lines, loaded, others, stored, lanes).items():
                value = self.function(emit, lanes_of(line), [line])
                emit.store(to + sum(bit.strides[0] for bit in corner), value)
        return True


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
