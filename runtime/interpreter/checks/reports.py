"""The phrases that every report shares: which op, on which core, in which iteration."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from xdsl.ir import Operation

from ascend_dialect.errors import FaultKind, KernelError
from ascend_dialect.hardware.chips import Pipe, Space
from ascend_dialect.ops.instructions.scalar import ScalarInstruction
from ascend_dialect.runtime.interpreter.checks.events import HOST, Event, Indices, Place
from ascend_dialect.runtime.interpreter.memory import Buffer


def running(op: Operation, place: Place, indices: Indices) -> str:
    """Such as `on vector core 3 with %i = 2`."""
    return f"on {place}{place.speller.execution(op, indices)}"


def quoted(op: Operation, place: Place = HOST, indices: Indices = ()) -> str:
    """The source of `op`, as a line to follow a note."""
    return f"\n{place.speller.excerpt(op, indices)}"


def located(op: Operation, place: Place, indices: Indices) -> str:
    """Such as `ascend.vadd at add.mlir:9:5`."""
    name, where = place.speller.op_name(op), place.speller.location(op, indices)
    return name if where is None else f"{name} at {where}"


def spell_event(event: Event) -> str:
    """Such as `ascend.vadd at add.mlir:9:5, on pipe V of vector core 3 with %i = 2`."""
    op, place, indices = event.site
    pipe = event.action.pipe
    has_pipe = pipe is not Pipe.S or isinstance(op, ScalarInstruction)
    on_pipe = f"pipe {pipe.name} of " if has_pipe and place.kind != "thread" else ""
    execution = place.speller.execution(op, indices)
    return f"{located(op, place, indices)}, on {on_pipe}{place}{execution}"


def quoted_event(event: Event) -> str:
    return f"{spell_event(event)}{quoted(*event.site)}"


def spell_bytes(buffer: Buffer, first: int, end: int) -> str:
    """Addresses on chip, and offsets into the argument in GM."""
    space, root = buffer.memories[0].space, buffer.root
    if space is Space.GM:
        return f"bytes {first - root.start} to {end - root.start} of {root.name} in GM"
    if "at" not in root.op.properties:
        return f"bytes {first} to {end} of {root.name} in {space.name}"
    return f"bytes {first} to {end} of {space.name}, in {root.name}"


def report(
    kind: FaultKind,
    message: str,
    op: Operation,
    notes: Iterable[str],
    place: Place = HOST,
    indices: Indices = (),
) -> KernelError:
    """An error at `op` whose notes quote the source themselves."""
    where = place.speller.location(op, indices)
    return KernelError(kind, message, where and replace(where, text=""), notes)


def fault(
    kind: FaultKind, message: str, op: Operation, place: Place, indices: Indices, *notes: str
) -> KernelError:
    """An error that concerns one execution of one op."""
    site = op, place, indices
    context = f"{place.speller.op_name(op)} ran {running(*site)}{quoted(*site)}"
    return report(kind, message, op, [context, *notes], place, indices)
