"""Atomic steps, as a `memref.atomic_rmw` for each element: blocks may run on several threads."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects import memref
from xdsl.dialects.builtin import IntegerAttr, i64

from ascend_dialect.core.axes import merged
from ascend_dialect.hardware.functions import COPY
from ascend_dialect.interface.loops_stage import ATOMIC_KINDS, CACHE_LINE
from ascend_dialect.lowering.loops import elementwise
from ascend_dialect.lowering.loops.builder import Builder, Pointer, Scratch
from ascend_dialect.lowering.loops.nests import iterate, loops_of
from ascend_dialect.ops.instructions.atomics import Update
from ascend_dialect.ops.instructions.steps import Step


def emit_atomic(
    emit: Builder,
    step: Step,
    pointers: Sequence[Pointer],
    arguments: Sequence[elementwise.Argument],
    scratch: Scratch,
) -> None:
    """`pointers` are those of the step's streams, and `arguments` describe its sources."""
    update, element = step.function, pointers[0].element
    assert isinstance(update, Update)
    on_floats, on_integers = update.combine.upstream
    kind = IntegerAttr(ATOMIC_KINDS[on_floats if element.is_float else on_integers], i64)
    loops = merged(loops_of(step))
    for target, _, *sources in iterate(emit, loops, pointers):
        if update.incoming is COPY:
            (incoming,) = sources
        else:
            # Functions work on vectors, and a lane leaves its vector through memory.
            incoming = scratch("incoming", CACHE_LINE, element)
            body = elementwise.applying(update.incoming, arguments[1:], element)
            emit.store(incoming, body(emit, 1, [emit.load(source, 1) for source in sources]))
        value = emit.load_scalar(incoming)
        emit.insert(
            memref.AtomicRMWOp(
                operands=[value, target.array, [emit.index(target.offset)]],
                result_types=[value.type],
                properties={"kind": kind},
            )
        )
