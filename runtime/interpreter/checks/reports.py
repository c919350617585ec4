"""The words that every report shares: which op, on which core, in which iteration."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from xdsl.ir import Operation, SSAValue

from ascend_dialect.builder.walks import loops_around
from ascend_dialect.errors import FaultKind, KernelError, Location
from ascend_dialect.hardware.chips import Pipe, Space
from ascend_dialect.runtime.interpreter.checks.events import Event, Indices, Place
from ascend_dialect.runtime.interpreter.memory import Buffer

_WIDEST_OP = 160


def value_name(value: SSAValue, unnamed: str) -> str:
    return f"%{value.name_hint}" if value.name_hint else unnamed


def spell_indices(op: Operation, indices: Indices) -> str:
    """Such as ` with %task = 3, %k = 0`."""
    counters = (loop.regions[0].block.args[0] for loop in loops_around(op))
    parts = [
        f"{value_name(counter, f'loop {depth}')} = {index}"
        for depth, (counter, index) in enumerate(zip(counters, indices), 1)
    ]
    return f" with {', '.join(parts)}" if parts else ""


def running(op: Operation, place: Place, indices: Indices) -> str:
    return f"on {place}{spell_indices(op, indices)}"


def is_written_out(op: Operation) -> bool:
    """Whether the source line of `op` shows it, and not an operator that it was lowered from."""
    where = Location.of(op)
    return where is not None and op.name in where.text


def quoted(op: Operation) -> str:
    """A line to follow a note: the source of `op`, or its IR if a pass made it."""
    where = Location.of(op)
    if where is not None and is_written_out(op):
        return f"\n{where.excerpt()}"
    return f"\n{'':>5} | {str(op).splitlines()[0][:_WIDEST_OP]}"


def located(op: Operation) -> str:
    where = Location.of(op)
    return op.name if where is None else f"{op.name} at {where}"


def spell_event(event: Event) -> str:
    """Such as `ascend.vadd at add.mlir:9:5, on V of vector core 3 with %i = 2`."""
    op, pipe = event.action.op, event.action.pipe
    has_pipe = pipe is not Pipe.S or op.name.endswith("_value")
    on_pipe = f"pipe {pipe.name} of " if has_pipe and event.place.kind != "thread" else ""
    return f"{located(op)}, on {on_pipe}{event.place}{spell_indices(op, event.indices)}"


def spell_bytes(buffer: Buffer, first: int, end: int) -> str:
    """Addresses on chip, and offsets into the argument in GM."""
    space, root = buffer.memories[0].space, buffer.root
    if space is Space.GM:
        return f"bytes {first - root.start} to {end - root.start} of {root.name} in GM"
    if "at" not in root.op.properties:
        return f"bytes {first} to {end} of {root.name} in {space.name}"
    return f"bytes {first} to {end} of {space.name}, in {root.name}"


def report(kind: FaultKind, message: str, op: Operation, notes: Iterable[str]) -> KernelError:
    """An error at `op` whose notes quote the source themselves."""
    where = Location.of(op)
    return KernelError(kind, message, where and replace(where, text=""), notes)


def fault(
    kind: FaultKind, message: str, op: Operation, place: Place, indices: Indices, *notes: str
) -> KernelError:
    """An error that concerns one op."""
    context = f"{op.name} ran {running(op, place, indices)}{quoted(op)}"
    return report(kind, message, op, [context, *notes])
