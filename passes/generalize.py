"""Writing out the regions of the row operators that have a name."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from ascend_dialect.builder.patterns import rewrite_once
from ascend_dialect.interface.functions import functions_of
from ascend_dialect.ops.operators.rows import NamedRowOperator


@dataclass(frozen=True)
class GeneralizePass(ModulePass):
    """Turn each row operator that has a name, such as `ascend.softmax`, into an `ascend.map`.

    It works on tensors and on buffers. `ascend-lower` does not need it, as the tiling passes do
    the same: run it to see an operator's region, or before a pass of your own that matches maps.
    """

    name = "ascend-generalize"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions_of(op).values():
            rewrite_once(function, Generalize())


class Generalize(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: NamedRowOperator, rewriter: PatternRewriter) -> None:
        general = op.as_map()
        general.location = op.location
        general.attributes.update(op.attributes)
        rewriter.replace(op, general)
