"""Running and checking the instructions whose addresses come from data.

Each execution is two events. The first reads what steers the op: its offsets, or its pattern. Once
that is known to be free of races and defined, it gives the exact bytes of the second, the move.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ascend_dialect.core.elements import BLOCK_BYTES
from ascend_dialect.core.index import known, round_up
from ascend_dialect.errors import FaultKind, KernelError
from ascend_dialect.hardware.chips import Pipe
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.compound_steps import Bits, Compaction, Lookup
from ascend_dialect.ops.instructions.steps import Step
from ascend_dialect.runtime.data.arrays import Array
from ascend_dialect.runtime.interpreter.checks.events import Action, Event, Indices, Touch
from ascend_dialect.runtime.interpreter.checks.reports import spell_bytes
from ascend_dialect.runtime.interpreter.checks.undefined import Read, undefined_error
from ascend_dialect.runtime.interpreter.footprints import Footprint, addresses
from ascend_dialect.runtime.interpreter.machine import Core
from ascend_dialect.runtime.interpreter.memory import Buffer, Memory
from ascend_dialect.runtime.interpreter.ops.actions import InstructionAction
from ascend_dialect.runtime.interpreter.ops.compound import lane_positions
from ascend_dialect.runtime.interpreter.ops.instructions import PreparedInstruction

DST, SRC, STEERING = range(3)


class _Elements(NamedTuple):
    """Of one buffer, as the first byte of each, counted from the op's offset into it."""

    buffer: int
    firsts: Array
    size: int

    def bytes(self) -> Array:
        return np.add.outer(self.firsts, np.arange(self.size)).reshape(-1)

    def footprints(self) -> Iterator[Footprint]:
        """Neighbours join into runs, and equal runs at equal distances into one footprint."""
        firsts = np.unique(self.firsts)
        breaks = np.flatnonzero(np.diff(firsts, prepend=-2 * self.size) != self.size)
        starts = firsts[breaks].tolist()
        lengths = (np.diff(breaks, append=len(firsts)) * self.size).tolist()
        first = 0
        while first < len(starts):
            end, stride = first + 1, 0
            while end < len(starts) and lengths[end] == lengths[first]:
                if stride not in (0, distance := starts[end] - starts[end - 1]):
                    break
                end, stride = end + 1, distance
            yield Footprint(starts[first], (end - first,), (stride,), lengths[first])
            first = end


class _Move(Action):
    """Element n of `to` takes element n of `source`. Any further ones become undefined."""

    def __init__(
        self, op: Instruction, pipe: Pipe, to: _Elements, source: _Elements, read: _Elements
    ) -> None:
        """`read` is all that the op reads of `src`, whether it keeps it or not."""
        self.op, self.pipe, self.is_ordered = op, pipe, pipe is Pipe.S
        self._to, self._source = to, source
        self.touches = [
            Touch(side.buffer, footprint, side is to)
            for side in (to, read)
            for footprint in side.footprints()
        ]

    def element_size(self, buffer: int) -> int:
        return self._to.size

    def sources(self, event: Event, buffer: int, byte: int) -> Sequence[tuple[int, int]] | None:
        position, origins = np.flatnonzero(self._to.bytes() == byte)[0], self._source.bytes()
        return [(SRC, int(origins[position]))] if position < len(origins) else None


class _Execution(NamedTuple):
    core: Core
    indices: Indices
    buffers: Sequence[Buffer]
    memories: Sequence[Memory]
    starts: Sequence[int]
    steering: Event | None

    def addresses(self, elements: _Elements) -> Array:
        return self.starts[elements.buffer] + elements.bytes()

    def room(self, number: int) -> int:
        """The bytes from the op's offset into a buffer to the end of it."""
        return self.buffers[number].start + self.buffers[number].size - self.starts[number]


def _positions(step: Step, number: int) -> Array:
    """Of the elements of stream `number` that the mask enables."""
    found = [np.empty(0, np.int64)]
    for part in step.parts():
        stream = part.streams[number]
        counts, strides = (list(map(known, each)) for each in (part.counts, stream.strides))
        found.append(addresses(known(stream.offset), counts, strides).reshape(-1))
    return np.concatenate(found)


class PreparedIndirect(PreparedInstruction):
    def __call__(
        self,
        core: Core,
        indices: Indices,
        buffers: Sequence[Buffer],
        offsets: Sequence[int],
        fields: tuple[Any, ...],
    ) -> Any:
        action = self._actions.get(fields) or self._action(core, indices, fields)
        placed = self._place(action, core, indices, buffers, offsets)
        memories, event = placed.memories, self._begin(placed, core, indices)
        starts = [x.start + at * size for x, at, size in zip(buffers, offsets, self._sizes)]
        execution = _Execution(core, indices, buffers, memories, starts, event)
        (step,) = self._op.steps(action.values, self._chip)
        if isinstance(step, Lookup):
            return self._look_up(step, execution)
        assert isinstance(step, Compaction)
        return self._compact(step, execution)

    def _action(self, core: Core, indices: Indices, fields: tuple[int, ...]) -> InstructionAction:
        """That of the first event. It still checks the bounds of every access that is certain."""
        action = super()._action(core, indices, fields)
        action.touches = [touch for touch in action.touches if touch.buffer == STEERING]
        action.rivals = []
        return action

    def _elements(self, buffer: int, positions: Array) -> _Elements:
        return _Elements(buffer, positions * self._sizes[buffer], self._sizes[buffer])

    def _look_up(self, step: Lookup, run: _Execution) -> None:
        to, table, words = (self._elements(n, _positions(step.walk, n)) for n in range(3))
        offsets = self._steering(words, run, "an offset").view(np.uint32).astype(np.int64)
        source = table._replace(firsts=table.firsts + offsets)
        is_outside = source.firsts + source.size > run.room(SRC)
        src = run.buffers[SRC]
        problems: list[tuple[Array, FaultKind, str]] = [
            (is_outside, "bounds", f"leads beyond the {src.size} bytes of {src.root.name}"),
            (offsets % step.alignment != 0, "alignment", f"is not a multiple of {step.alignment}"),
        ]
        for is_wrong, kind, problem in problems:
            for n in np.flatnonzero(is_wrong)[:1]:
                name = f"{self._role(run.core, STEERING)}[{words.firsts[n] // words.size}]"
                raise self._failure(kind, f"{name} is {offsets[n]}, which {problem}", run)
        self._move(to, source, [source, words], run)

    def _compact(self, step: Compaction, run: _Execution) -> int:
        repeat, count, choice = known(step.walk.counts[0]), known(step.count), step.choice
        candidates = self._elements(SRC, lane_positions(step.source, repeat, count).reshape(-1))
        reads, lanes = [candidates], np.arange(count if repeat else 0)
        if isinstance(choice, Bits):
            bits = np.add.outer(np.arange(repeat) * known(choice.stride) * step.word_bits, lanes)
            reads.append(_Elements(STEERING, bits.reshape(-1) // 8, 1))
            holders = self._steering(reads[1], run, "a bit of the pattern")
            is_chosen = (holders >> bits.reshape(-1) % 8) & 1 == 1
        else:
            is_chosen = np.tile(lanes % known(choice.period) == known(choice.phase), repeat)
        source = candidates._replace(firsts=candidates.firsts[is_chosen])
        kept, size = len(source.firsts), source.size
        if kept and kept * size > run.room(DST):
            room = f"{run.buffers[DST].root.name} has room for {max(run.room(DST), 0) // size}"
            raise self._failure("bounds", f"this keeps {kept} elements, but {room}", run)
        written = min(round_up(kept * size, BLOCK_BYTES), run.room(DST)) // size
        # Packing in place only ever overwrites lanes that have been passed.
        is_in_place = run.starts[DST] == run.starts[SRC] and (np.diff(candidates.firsts) > 0).all()
        self._move(self._elements(DST, np.arange(written)), source, reads, run, bool(is_in_place))
        return kept

    def _steering(self, elements: _Elements, run: _Execution, what: str) -> Array:
        """Their bytes, which decide addresses and so must be defined."""
        memory, places = run.memories[STEERING], run.addresses(elements)
        if run.steering is not None and memory.undefined is not None:
            for address in places[memory.undefined[places] != 0][:1].tolist():
                read = Read(run.steering, STEERING, address)
                raise undefined_error(run.core.run.log, memory, address, what, self._op, last=read)
        return memory.data[places]

    def _move(
        self,
        to: _Elements,
        source: _Elements,
        reads: Sequence[_Elements],
        run: _Execution,
        is_in_place: bool = False,
    ) -> None:
        """`reads` are all that it reads of `src`, and then of any third buffer."""
        for side in (side for side in (to, source) if len(side.firsts)):
            number, buffer = side.buffer, run.buffers[side.buffer]
            role, start = self._role(run.core, number), run.starts[number]
            if start < buffer.start:
                raise self._failure("bounds", f"{role} starts before {buffer.root.name}", run)
            if start % BLOCK_BYTES:
                message = f"{role} starts at byte {start} of UB, which is not a multiple of 32"
                raise self._failure("alignment", message, run)
        if run.core.run.check:
            self._check_sources_apart(to, reads[1:] if is_in_place else reads, run)
            move = _Move(self._op, self._pipe, to, source, reads[0])
            run.core.record(move, self._pipe_number, run.indices, run.buffers, run.starts)
        target, origin, origins = run.memories[DST], run.memories[SRC], run.addresses(source)
        filled, rest = np.split(run.addresses(to), [len(origins)])
        # The vendor's sample finds the rest as it was, but its documents do not promise that.
        target.data[filled] = origin.data[origins]
        if target.undefined is not None and origin.undefined is not None:
            target.undefined[filled], target.undefined[rest] = origin.undefined[origins], 1

    def _check_sources_apart(
        self, to: _Elements, reads: Sequence[_Elements], run: _Execution
    ) -> None:
        if len(np.unique(to.firsts)) < len(to.firsts):
            note = "fix: make the destination's strides at least as long as its pieces"
            raise self._failure("race", "this writes some bytes twice", run, note)
        for read in (x for x in reads if run.memories[x.buffer] is run.memories[DST]):
            if len(shared := np.intersect1d(run.addresses(to), run.addresses(read))):
                roles = " and ".join(self._role(run.core, n) for n in (DST, read.buffer))
                span = spell_bytes(run.buffers[DST], shared[0], shared[-1] + 1)
                notes = f"both touch {span}", "fix: keep the source and the destination apart"
                raise self._failure("race", f"{roles} overlap", run, *notes)

    def _failure(self, kind: FaultKind, message: str, run: _Execution, *notes: str) -> KernelError:
        return self._fault(kind, message, run.core, run.indices, *notes)
