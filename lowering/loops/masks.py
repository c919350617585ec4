"""Control flow over the positions of a step that its mask enables."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from xdsl.dialects import arith

from ascend_dialect.core.index import less, product, select, upper_bound
from ascend_dialect.lowering.loops.builder import Builder
from ascend_dialect.ops.instructions.masks import Window
from ascend_dialect.ops.instructions.steps import Step


def enabled_windows(emit: Builder, step: Step) -> Iterator[Window]:
    """Each window of its mask, or the empty one, which is the whole step.

    A bitwise mask that is only known at run time gives one lane, inside a loop and a branch.
    """
    if step.bits is None:
        yield from [()] if step.mask is None else step.mask
        return
    counts, words = step.counts[1:], step.bits.words
    for lane in emit.range(0, product(counts), 1, "lane"):
        word = select(less(lane, 64), words[0], words[-1])
        shifted = emit.value(arith.ShRUIOp(emit.index(word), emit.index(lane % 64)))
        is_set = emit.trace(shifted) % 2
        with emit.when(is_set):
            first, *inner = (lane // product(counts[n + 1 :]) for n in range(len(counts)))
            starts = first, *(start % count for start, count in zip(inner, counts[1:]))
            for window in step.mask or [tuple((0, count) for count in counts)]:
                lies_within = (
                    less(low - 1, start) * less(start, low + size)
                    for start, (low, size) in zip(starts, window)
                )
                with emit.when(product(lies_within)):
                    yield tuple((start, 1) for start in starts)


def enabled_parts(emit: Builder, step: Step) -> Iterator[Step]:
    """Steps with no mask. A repeat ends before the next begins, which may overwrite its sources."""
    is_whole = step.bits is None and len(step.mask or ()) <= 1
    if is_whole or upper_bound(step.counts[0]) <= 1 or _spans_repeats(step):
        yield from map(step.within, enabled_windows(emit, step))
        return
    for repeat in emit.range(0, step.counts[0], 1, "repeat"):
        alone = step.within(((repeat, 1), *((0, count) for count in step.counts[1:])))
        yield from map(replace(alone, mask=step.mask).within, enabled_windows(emit, step))


def _spans_repeats(step: Step) -> bool:
    return any(len(window) == len(step.counts) for window in step.mask or ())
