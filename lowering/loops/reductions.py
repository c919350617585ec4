"""Vector loops for a step that reduces.

The values to fold are brought into one vector whose length is a power of two, with the identity in
every other lane. Halving that vector by its even and odd lanes then gives the hardware's tree.
"""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import SSAValue

from ascend_dialect.core.axes import axes_of
from ascend_dialect.core.elements import Element
from ascend_dialect.core.index import Index, all_of, any_of, less, product, upper_bound
from ascend_dialect.hardware.functions import COPY, MIN, Function
from ascend_dialect.lowering.loops.builder import Builder, Pointer, Scratch
from ascend_dialect.lowering.loops.lanes import VectorLanes
from ascend_dialect.lowering.loops.masks import enabled_windows
from ascend_dialect.lowering.loops.nests import emit_nest, iterate, loops_of
from ascend_dialect.ops.instructions.compound_steps import Fold, Slot
from ascend_dialect.ops.instructions.steps import Step


def emit_reduction(
    emit: Builder, step: Step, pointers: Sequence[Pointer], scratch: Scratch
) -> None:
    """`pointers` are the target and the one source."""
    assert step.reduction is not None and step.function is COPY
    function, kept = step.reduction.function, step.kept_axes
    assert function.identity is not None
    outer = loops_of(step)[:kept]
    with emit.when(_has_values(step)):
        for target, source in iterate(emit, outer, pointers):
            loaded = _load(emit, step, source, function.identity, scratch)
            values = VectorLanes(emit, loaded, target.element)
            emit.store(target, _folded(values, function, 1).value)


def emit_fold(emit: Builder, fold: Fold, pointers: Sequence[Pointer], scratch: Scratch) -> None:
    """All of a repeat's results go to scratch, and from there those that are to be written."""
    step, element = fold.walk, pointers[0].element
    assert step.reduction is not None
    function, groups, width = step.reduction.function, fold.lanes // fold.group, len(fold.slots)
    assert function.identity is not None
    results, result_bits = (
        scratch("folded", groups * width * element.size, type) for type in (element, element.bits)
    )
    repeats = loops_of(step)[:1]
    with emit.when(_has_values(step)):
        numbers = _lane_numbers(emit, fold, element, scratch) if Slot.INDEX in fold.slots else None
        for target, source in iterate(emit, repeats, pointers):
            loaded = _load(emit, step, source, function.identity, scratch, fold.lanes)
            lanes = VectorLanes(emit, loaded, element)
            values = _folded(lanes, function, groups)
            slots = {Slot.VALUE: values.bits, Slot.ZERO: values.bits.constant(0)}
            if numbers is not None:
                slots[Slot.INDEX] = _first_holder(lanes, values, numbers)
            for position, slot in enumerate(fold.slots):
                emit.store(result_bits + position, slots[slot].value)
            if fold.blank is not None:
                emit.store(target, emit.splat(fold.blank, element, groups))
            for window in enabled_windows(emit, step):
                first, count = (x * width for x in fold.groups_of(fold.lanes_in(window)))
                emit_nest(emit, axes_of([count], [1], [1]), [target + first, results + first])


def _has_values(step: Step) -> Index:
    parts = (all_of(*(less(0, n) for n in part.counts[step.kept_axes :])) for part in step.parts())
    return all_of(any_of(*parts), 1 if step.bits is None else step.bits.has_any)


def _folded(values: VectorLanes, function: Function, results: int) -> VectorLanes:
    while (count := values.count) > results:
        pairs = [values.shuffled(range(side, count, 2)) for side in (0, 1)]
        values = function.compute(pairs, values.element)
    return values


def _lane_numbers(emit: Builder, fold: Fold, element: Element, scratch: Scratch) -> VectorLanes:
    """A lane that is not enabled has a number beyond the last."""
    bits = element.bits
    numbers = scratch("lanes", fold.lanes * bits.size, bits)
    emit.store(numbers, emit.splat(fold.lanes, bits, fold.lanes))
    for first, count in map(fold.lanes_in, enabled_windows(emit, fold.walk)):
        for lane in emit.range(first, first + count, 1, "lane"):
            emit.store_scalar(numbers + lane, emit.low_bits(lane, bits))
    return VectorLanes(emit, emit.load(numbers, fold.lanes), bits)


def _first_holder(lanes: VectorLanes, value: VectorLanes, numbers: VectorLanes) -> VectorLanes:
    """The least of `numbers` whose lane holds `value`. If any lane is NaN, so is that."""
    is_equal = lanes.compare("equal", value.shuffled([0] * lanes.count))
    holds_value = is_equal | ~lanes.compare("equal", lanes)
    return _folded(holds_value.choose(numbers, numbers.constant(lanes.count)), MIN, 1)


def _load(
    emit: Builder, step: Step, source: Pointer, identity: float, scratch: Scratch, least: int = 1
) -> SSAValue:
    """A vector of at least `least` lanes."""
    counts, strides = step.counts[step.kept_axes :], step.streams[1].strides[step.kept_axes :]
    lanes = 1 << (max(upper_bound(product(counts)), least) - 1).bit_length()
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
