"""Vector loops for a step that reduces.

The values to fold are brought into one vector whose length is a power of two, with the identity in
every other lane. Halving that vector by its even and odd lanes then gives the hardware's tree.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from xdsl.ir import SSAValue

from ascend_dialect.core.axes import axes_of
from ascend_dialect.core.elements import Element
from ascend_dialect.core.index import all_of, any_of, less, product, upper_bound
from ascend_dialect.hardware.functions import COPY
from ascend_dialect.lowering.loops.builder import Builder, Pointer
from ascend_dialect.lowering.loops.lanes import VectorLanes
from ascend_dialect.lowering.loops.masks import enabled_windows
from ascend_dialect.lowering.loops.nests import emit_nest, iterate
from ascend_dialect.ops.instructions.steps import Step

Scratch = Callable[[str, int, Element], Pointer]
"""Gives a buffer by its name and its bytes."""


def emit_reduction(
    emit: Builder, step: Step, pointers: Sequence[Pointer], scratch: Scratch
) -> None:
    """`pointers` are the target and the one source."""
    assert step.reduction is not None and step.function is COPY
    function, kept = step.reduction.function, step.kept_axes
    assert function.identity is not None
    outer = axes_of(step.counts[:kept], *(stream.strides for stream in step.streams))
    has_values = (all_of(*(less(0, n) for n in part.counts[kept:])) for part in step.parts())
    with emit.when(all_of(any_of(*has_values), 1 if step.bits is None else step.bits.has_any)):
        for target, source in iterate(emit, outer, pointers):
            loaded = _load(emit, step, source, function.identity, scratch)
            values = VectorLanes(emit, loaded, target.element)
            while (count := values.count) > 1:
                pairs = [values.shuffled(range(side, count, 2)) for side in (0, 1)]
                values = function.compute(pairs, target.element)
            emit.store(target, values.value)


def _load(
    emit: Builder, step: Step, source: Pointer, identity: float, scratch: Scratch
) -> SSAValue:
    counts, strides = step.counts[step.kept_axes :], step.streams[1].strides[step.kept_axes :]
    lanes = 1 << max(upper_bound(product(counts)) - 1, 0).bit_length()
    if step.mask is None and step.bits is None and strides == (1,):
        mask = None if counts[0] == lanes else emit.mask(counts[0], lanes)
        return emit.load(source, lanes, mask, identity)
    element = source.element
    staged = scratch("reduced", lanes * element.size, element)
    emit.store(staged, emit.splat(identity, element, lanes))
    dense = [product(counts[axis + 1 :]) for axis in range(len(counts))]
    for enabled in enabled_windows(emit, step):
        window = enabled or tuple((0, count) for count in counts)
        corners = [
            pointer + sum(start * stride for (start, _), stride in zip(window, steps))
            for pointer, steps in ((staged, dense), (source, strides))
        ]
        emit_nest(emit, axes_of((size for _, size in window), dense, strides), corners)
    return emit.load(staged, lanes)
