"""Applying rewrite patterns to a function, and passing locations on to what they create."""

from __future__ import annotations

from typing import TypeVar

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import (
    GreedyRewritePatternApplier,
    PatternRewriter,
    PatternRewriteWalker,
    RewritePattern,
)
from xdsl.rewriter import InsertPoint
from xdsl.transforms.dead_code_elimination import region_dce

from ascend_dialect.errors import AscendError
from ascend_dialect.ops.origins import inherit_origin

OpT = TypeVar("OpT", bound=Operation)


def rewrite_greedily(function: FuncOp, *patterns: RewritePattern) -> None:
    """Apply the patterns until none matches, erasing dead ops on the way."""
    applier = GreedyRewritePatternApplier(list(patterns))
    _walk(PatternRewriteWalker(applier, post_walk_func=region_dce), function)


def rewrite_once(function: FuncOp, *patterns: RewritePattern, reverse: bool = False) -> None:
    """Apply the first pattern that matches to each op. New ops are not visited."""
    applier = GreedyRewritePatternApplier(list(patterns), dce_enabled=False)
    _walk(PatternRewriteWalker(applier, apply_recursively=False, walk_reverse=reverse), function)


def _walk(walker: PatternRewriteWalker, function: FuncOp) -> None:
    try:
        walker.rewrite_region(function.body)
    except AscendError as error:
        # xDSL adds the whole module as a note. Our errors quote their own line.
        error.__notes__.pop()
        raise


def insert_before(rewriter: PatternRewriter, anchor: Operation, op: OpT, name: str | None) -> OpT:
    """Insert `op` with the origin of `anchor`, and give its results the hint `name`."""
    inherit_origin(op, anchor)
    for result in op.results:
        result.name_hint = name
    return rewriter.insert(op, InsertPoint.before(anchor))


def set_operand(rewriter: PatternRewriter, op: Operation, position: int, value: SSAValue) -> None:
    op.operands[position] = value
    rewriter.notify_op_modified(op)
