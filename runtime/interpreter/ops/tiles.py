"""Ops on whole tiles of buffers: the operators, copies, and the zeroing of bytes."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product

import numpy as np
from xdsl.ir import Operation, SSAValue
from xdsl.utils.exceptions import VerifyException

from ascend_dialect.core.index import known
from ascend_dialect.core.layout import Axis, View
from ascend_dialect.errors import FaultKind, KernelError
from ascend_dialect.hardware.abi import SHAPE_OUT_FLAG_BITS, encode_shape_out
from ascend_dialect.hardware.chips import Chip, Pipe, Space
from ascend_dialect.interface.signature import spell_shape
from ascend_dialect.ops.attributes import element_of, layout_of, space_of
from ascend_dialect.ops.operators.base import Operator
from ascend_dialect.ops.operators.nonzero import NonzeroOp
from ascend_dialect.ops.operators.transpose import ConfusionTransposeOp
from ascend_dialect.ops.shapes import ShapeRules
from ascend_dialect.ops.structure.launch import CheckEndsOp, HostCheck
from ascend_dialect.ops.structure.tiles import CopyOp, ZeroOp, ZeroPaddingOp
from ascend_dialect.runtime.data.arrays import Array, dtype_of, first_position, spell_position
from ascend_dialect.runtime.interpreter.checks.events import Action, Event, Indices, Touch
from ascend_dialect.runtime.interpreter.checks.reports import fault, quoted, running, spell_bytes
from ascend_dialect.runtime.interpreter.checks.undefined import undefined_error
from ascend_dialect.runtime.interpreter.footprints import overlap_of, tile_of
from ascend_dialect.runtime.interpreter.machine import PIPE_NUMBERS, Core
from ascend_dialect.runtime.interpreter.marks import all_undefined, bits_dtype
from ascend_dialect.runtime.interpreter.matmuls import check_ends
from ascend_dialect.runtime.interpreter.memory import POISON, Buffer, view_for
from ascend_dialect.runtime.interpreter.operators import (
    check_indices,
    evaluate_operator,
    spread_marks,
    steering_inputs,
)
from ascend_dialect.runtime.interpreter.ops.actions import BYTES_PER_STEP
from ascend_dialect.runtime.interpreter.ops.buffers import view_of
from ascend_dialect.runtime.interpreter.regions import Shapes

_BLAME_SHIFT = 48
"""A blame code is the number of an input, shifted by this, plus one more than a byte's offset."""


class _Part:
    """A tile of a buffer, on one core."""

    def __init__(self, core: Core, buffer: Buffer, view: View, dtype: np.dtype[np.generic]) -> None:
        self.buffer, self.dtype, self.memory = buffer, dtype, buffer.memories[core.half]
        self.tile, offset = tile_of(view, dtype.itemsize)
        self.start = buffer.start + offset

    @staticmethod
    def bytes_of(core: Core, buffer: Buffer) -> _Part:
        return _Part(core, buffer, View((Axis(buffer.size, 1),)), np.dtype(np.uint8))

    def read(self) -> Array:
        return self.tile.read(self.memory.data, self.start, self.dtype)

    def marks(self) -> Array:
        """Not zero for each undefined element."""
        if (undefined := self.memory.undefined) is None:
            return np.broadcast_to(np.uint8(0), self.tile.shape)
        return self.tile.read(undefined, self.start, bits_dtype(self.dtype.itemsize))

    def undefined_offsets(self) -> Array:
        """For each element, the offset of its first undefined byte, or -1."""
        marks = self.marks().astype(np.uint64)[..., None].copy().view(np.uint8)
        return np.where(marks.any(-1), self.tile.offsets() + marks.argmax(-1), -1)

    def write(self, values: Array, is_undefined: Array | bool = False) -> None:
        self.tile.write(self.memory.data, self.start, values)
        if (undefined := self.memory.undefined) is not None:
            marks = np.asarray(is_undefined * all_undefined(self.dtype.itemsize))
            self.tile.write(undefined, self.start, marks)

    def spoil(self) -> None:
        self.write(
            np.full(self.dtype.itemsize, POISON, np.uint8).view(self.dtype).reshape(()), True
        )


class _TileAction(Action):
    """Parts are numbered: those read, those written, and those that are left undefined."""

    def __init__(self, op: Operation, pipe: Pipe, parts: Sequence[_Part], reads: int, spoils: int):
        self.op, self.pipe, self.is_ordered = op, pipe, pipe is Pipe.S
        self._tiles = [part.tile for part in parts]
        self._first_spoilt = len(parts) - spoils
        self.touches = [
            Touch(number, footprint, number >= reads)
            for number, tile in enumerate(self._tiles)
            for footprint in tile.footprints
        ][::-1]

    def element_size(self, buffer: int) -> int:
        return self._tiles[buffer].size

    def sources(self, event: Event, buffer: int, byte: int) -> Sequence[tuple[int, int]] | None:
        if buffer >= self._first_spoilt:
            return None
        if event.blame is None:
            return ()
        tile = self._tiles[buffer]
        within = byte - tile.offsets()
        blame = np.broadcast_to(event.blame[buffer], tile.shape)
        codes = blame[(within >= 0) & (within < tile.size)]
        return [divmod(int(code) - 1, 1 << _BLAME_SHIFT) for code in codes if code]


class PreparedTileOp:
    """What the ops on tiles share: they run on one pipe, and are checked as instructions are."""

    def __init__(self, op: Operation, chip: Chip, is_in_order: bool) -> None:
        self.op = op
        self.pipe = Pipe.S if is_in_order else _pipe_of(op, chip)

    def fault(self, kind: FaultKind, message: str, core: Core, indices: Indices) -> KernelError:
        return fault(kind, f"{self.op.name}: {message}", self.op, core.place, indices)

    def begin(
        self,
        core: Core,
        indices: Indices,
        read: Sequence[_Part],
        written: Sequence[_Part],
        spoilt: Sequence[_Part] = (),
    ) -> Event | None:
        parts = [*read, *written, *spoilt]
        action = _TileAction(self.op, self.pipe, parts, len(read), len(spoilt))
        changed = [touch for touch in action.touches if touch.writes]
        for touch in changed:
            if (root := parts[touch.buffer].buffer.root).is_read_only:
                message = f"this writes {root.name}, which is an input"
                raise self.fault("bounds", message, core, indices)
        core.run.spend(sum(touch.footprint.byte_count for touch in changed) // BYTES_PER_STEP)
        if not core.run.check:
            return None
        for x, y in product(changed, action.touches):
            if x.buffer != y.buffer and parts[x.buffer].memory is parts[y.buffer].memory:
                self._check_apart(parts, x, y, core, indices)
        buffers, starts = [part.buffer for part in parts], [part.start for part in parts]
        return core.record(action, PIPE_NUMBERS[self.pipe], indices, buffers, starts)

    def _check_apart(
        self, parts: Sequence[_Part], x: Touch, y: Touch, core: Core, indices: Indices
    ) -> None:
        to, other = parts[x.buffer], parts[y.buffer]
        is_elementwise = isinstance(self.op, Operator) and self.op.IS_ELEMENTWISE
        is_same_tile = (to.start, to.tile.axes) == (other.start, other.tile.axes)
        if is_elementwise and is_same_tile and not y.writes:
            return
        if shared := overlap_of(x.footprint, to.start, y.footprint, other.start):
            span = spell_bytes(to.buffer, shared.first, shared.end)
            message = f"it writes {span}, which it also uses through {other.buffer.root.name}"
            raise self.fault("race", message, core, indices)

    def require_defined(self, part: _Part, core: Core, indices: Indices) -> None:
        if part.memory.undefined is not None and np.count_nonzero(part.marks()):
            offsets, op = part.undefined_offsets(), self.op
            position = first_position(offsets >= 0)
            what = f"element {spell_position(position)} of this tile of {part.buffer.root.name}"
            note = f"{op.name} needs its value {running(op, core.place, indices)}{quoted(op)}"
            address = part.start + int(offsets[position])
            raise undefined_error(core.run.log, part.memory, address, what, op, note)


def _pipe_of(op: Operation, chip: Chip) -> Pipe:
    """An operator on GM stands for a whole correct pipeline, so it counts as in order."""
    space = space_of(op.operands[0])
    if isinstance(op, CopyOp):
        return chip.family.paths[space_of(op.source), space].pipe
    return {Space.UB: Pipe.V, Space.L1: Pipe.MTE2}.get(space, Pipe.S)


def _blame_codes(parts: Sequence[_Part]) -> list[Array]:
    offsets = (part.undefined_offsets() for part in parts)
    return [np.where(x < 0, 0, (n << _BLAME_SHIFT) + x + 1) for n, x in enumerate(offsets)]


class PreparedOperator(PreparedTileOp):
    def __init__(self, op: Operator, chip: Chip, is_in_order: bool) -> None:
        super().__init__(op, chip, is_in_order)
        self._operator = op
        self._dtypes = [dtype_of(element_of(value)) for value in op.operands]

    def __call__(self, core: Core, indices: Indices, *buffers: Buffer) -> None:
        op = self._operator
        parts = [_Part(core, b, view_of(b), dtype) for b, dtype in zip(buffers, self._dtypes)]
        inputs_end, outputs_end = len(op.inputs), len(op.inputs) + len(op.produced)
        read, written = parts[:inputs_end], parts[inputs_end:outputs_end]
        others, shapes = parts[outputs_end:], [part.tile.shape for part in written]
        self._check_shapes([part.tile.shape for part in read], shapes, core, indices)
        for number in steering_inputs(op):
            self.require_defined(read[number], core, indices)
        inputs = [part.read() for part in read]
        results = evaluate_operator(op, inputs, shapes)
        if isinstance(op, NonzeroOp):
            return self._store_found(core, indices, read, results[0], written[0], others[0])
        spoilt: list[_Part] = []
        if written[0].memory.space is Space.UB:
            spoilt = [_Part.bytes_of(core, part.buffer) for part in others]
            spoilt += _padding(core, written[0].buffer, op.output)
        event = self.begin(core, indices, read, written, spoilt)
        undefined: Sequence[Array | bool] = [False] * len(written)
        if event is not None and any(part.memory.undefined is not None for part in read):
            marks = spread_marks(op, [part.marks() for part in read], inputs, shapes)
            if any(map(np.count_nonzero, marks)):
                undefined = [each != 0 for each in marks]
                blame = spread_marks(op, _blame_codes(read), inputs, shapes)
                event.blame = dict(enumerate(blame, inputs_end))
        for part in spoilt:
            part.spoil()
        for part, result, is_undefined in zip(written, results, undefined):
            part.write(result, is_undefined)

    def _check_shapes(self, inputs: Shapes, outputs: Shapes, core: Core, indices: Indices) -> None:
        op = self._operator
        try:
            if isinstance(op, ConfusionTransposeOp):
                source, result = op.scenario.source, op.scenario.result
                sizes = op.scenario.sizes(inputs[0], outputs[0])
                agree = (source.shape(sizes), result.shape(sizes)) == (inputs[0], outputs[0])
            else:
                inferred = op.infer_shapes(inputs, ShapeRules())
                first = 1 if isinstance(op, NonzeroOp) else 0
                agree = all(x[first:] == y[first:] for x, y in zip(inferred, outputs))
        except VerifyException as error:
            raise self.fault("bounds", str(error), core, indices) from None
        if not agree:
            given, wanted = (", ".join(map(spell_shape, each)) for each in (inputs, outputs))
            what = "one" if len(outputs) == 1 else "tiles"
            message = f"tiles of {given} do not give {what} of {wanted}"
            raise self.fault("bounds", message, core, indices)

    def _store_found(
        self,
        core: Core,
        indices: Indices,
        read: Sequence[_Part],
        found: Array,
        output: _Part,
        shape_out: _Part,
    ) -> None:
        op = self._operator
        assert isinstance(op, NonzeroOp)
        if len(found) > output.tile.shape[0]:
            message = f"there are {len(found)} results, but room for {output.tile.shape[0]}"
            raise self.fault("bounds", message, core, indices)
        used = view_of(output.buffer).slice(*((0, size) for size in found.shape))
        rows, words = (
            _Part(core, output.buffer, used, output.dtype),
            _Part.bytes_of(core, shape_out.buffer),
        )
        bit = SHAPE_OUT_FLAG_BITS[0] if op.flag_bit is None else op.flag_bit.value.data
        data = encode_shape_out([(element_of(op.output).name, found.shape)], bit)
        if words.tile.shape != (len(data),):
            raise self.fault("bounds", "shape_out must be a whole buffer", core, indices)
        self.begin(core, indices, read, [rows, words])
        rows.write(found)
        words.write(np.frombuffer(data, np.uint8))


def _padding(core: Core, buffer: Buffer, value: SSAValue) -> list[_Part]:
    """The rows below a tensor that fills its buffer, and the columns to its right."""
    layout, shape = layout_of(value), tuple(map(known, view_of(buffer).shape))
    whole, capacity = view_for(layout, shape)
    dtype = dtype_of(element_of(value))
    if not layout.is_blocked or whole != buffer.view or capacity * dtype.itemsize > buffer.size:
        return []
    (*batch, rows, columns), (*_, all_rows, all_columns) = shape, layout.padded_shape(shape)
    return [
        _Part(core, buffer, whole.slice(*((0, size) for size in batch), *strip), dtype)
        for strip in (
            ((rows, all_rows - rows), (0, all_columns)),
            ((0, rows), (columns, all_columns - columns)),
        )
    ]


class PreparedCopy(PreparedTileOp):
    def __init__(self, op: CopyOp, chip: Chip, is_in_order: bool) -> None:
        super().__init__(op, chip, is_in_order)
        self._dtypes = [dtype_of(element_of(value)) for value in op.operands]
        self._is_transposed = op.transposed is not None

    def __call__(self, core: Core, indices: Indices, destination: Buffer, origin: Buffer) -> None:
        view = view_of(origin)
        view = view.transposed() if self._is_transposed and len(view.axes) == 2 else view
        to = _Part(core, destination, view_of(destination), self._dtypes[0])
        source = _Part(core, origin, view, self._dtypes[1])
        if to.tile.shape != source.tile.shape:
            shapes = spell_shape(to.tile.shape), spell_shape(source.tile.shape)
            message = "the destination is {}, but the source is {}".format(*shapes)
            raise self.fault("bounds", message, core, indices)
        event = self.begin(core, indices, [source], [to])
        is_undefined: Array | bool = False
        if (
            event is not None
            and source.memory.undefined is not None
            and np.count_nonzero(source.marks())
        ):
            (codes,) = _blame_codes([source])
            event.blame, is_undefined = {1: codes}, codes != 0
        to.write(source.read().astype(to.dtype, copy=False), is_undefined)


class PreparedZero(PreparedTileOp):
    def __init__(self, op: ZeroOp | ZeroPaddingOp, chip: Chip, is_in_order: bool) -> None:
        super().__init__(op, chip, is_in_order)
        self._padded = op.buffer if isinstance(op, ZeroPaddingOp) else None

    def __call__(self, core: Core, indices: Indices, buffer: Buffer) -> None:
        if self._padded is None:
            parts = [_Part.bytes_of(core, buffer)]
        else:
            parts = _padding(core, buffer, self._padded)
        self.begin(core, indices, [], parts)
        for part in parts:
            part.write(np.zeros((), part.dtype))


class PreparedIndexCheck(PreparedTileOp):
    def __init__(self, op: HostCheck, chip: Chip, is_in_order: bool) -> None:
        super().__init__(op, chip, is_in_order)
        self._dtype = dtype_of(element_of(op.buffers[0]))

    def __call__(self, core: Core, indices: Indices, buffer: Buffer, bound: int) -> None:
        part = _Part(core, buffer, view_of(buffer), self._dtype)
        self.require_defined(part, core, indices)
        check = check_ends if isinstance(self.op, CheckEndsOp) else check_indices
        check(part.read(), bound, self.op)
