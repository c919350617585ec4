"""Steps on values smaller than a byte: they are spread into scratch, and the target packed back."""

from __future__ import annotations

from collections.abc import Callable

from ascend_dialect.core.axes import axes_of
from ascend_dialect.core.index import Index
from ascend_dialect.core.packing import pack, spread
from ascend_dialect.lowering.loops.builder import Builder, Pointer
from ascend_dialect.lowering.loops.lanes import VectorLanes
from ascend_dialect.lowering.loops.nests import emit_nest


def emit_spread(emit: Builder, wide: Pointer, packed: Pointer, count: Index, width: int) -> None:
    """`count` is the number of packed bytes."""
    _emit_run(emit, wide, packed, count, lambda lanes: spread(lanes, width))


def emit_pack(emit: Builder, packed: Pointer, wide: Pointer, count: Index, width: int) -> None:
    _emit_run(emit, packed, wide, count, lambda lanes: pack(lanes, width))


def _emit_run(
    emit: Builder,
    target: Pointer,
    source: Pointer,
    count: Index,
    function: Callable[[VectorLanes], VectorLanes],
) -> None:
    emit_nest(
        emit,
        axes_of((count,), (1,), (1,)),
        (target, source),
        lambda emit, _, loaded: function(VectorLanes(emit, loaded[0], source.element)).value,
    )
