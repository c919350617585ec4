"""Tidying a function after a pass has emitted into it."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Hashable

from xdsl.ir import Block, Operation
from xdsl.rewriter import Rewriter
from xdsl.traits import Pure


def tidy(function: Operation) -> None:
    """Drop the arithmetic and the views that nothing uses, or that repeat earlier ones."""
    erase_unused(function)
    for block in function.regions[0].blocks:
        _merge_repeats(block, ChainMap[Hashable, Operation]())


def erase_unused(root: Operation) -> None:
    """Drop the arithmetic and the views that nothing uses."""
    for op in list(root.walk(reverse=True, region_first=True)):
        if _is_plain(op) and not any(result.uses for result in op.results):
            Rewriter.erase_op(op)


def _is_plain(op: Operation) -> bool:
    return (
        bool(op.results) and not op.regions and (op.name.startswith("arith.") or op.has_trait(Pure))
    )


def _merge_repeats(block: Block, seen: ChainMap[Hashable, Operation]) -> None:
    for op in block.ops:
        for region in op.regions:
            for inner in region.blocks:
                _merge_repeats(inner, seen.new_child())
        if len(op.results) == 1 and _is_plain(op):
            result = op.results[0]
            key = op.name, tuple(op.operands), tuple(op.properties.values()), result.type
            if (first := seen.setdefault(key, op)) is not op:
                first.results[0].name_hint = first.results[0].name_hint or result.name_hint
                result.replace_all_uses_with(first.results[0])
                Rewriter.erase_op(op)
