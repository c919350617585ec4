"""Making a dequantisation the epilogue of the matmul before it."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ascend_dialect.ops.attributes import shape_of
from ascend_dialect.ops.operators.matmul import BlockMmadOp, DequantOp
from ascend_dialect.passes.tensor.rewriting import (
    insert_before,
    is_overwritten,
    replace_result,
    tensor_programs,
)


@dataclass(frozen=True)
class FuseDequantPass(ModulePass):
    """Fuse each `ascend.dequant` into the `ascend.block_mmad` whose only user it is.

    The i32 product then passes through a small workspace, a tile at a time.
    """

    name = "ascend-fuse-dequant"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for program in tensor_programs(op):
            for dequant in program.operators:
                if isinstance(dequant, DequantOp):
                    _fuse(dequant)


def _fuse(dequant: DequantOp) -> None:
    product, *scales = dequant.inputs
    matmul = product.owner
    if not isinstance(matmul, BlockMmadOp) or not product.has_one_use():
        return
    # A size that only the product's type gives would no longer be checked.
    sizes = zip(shape_of(product), shape_of(dequant.output))
    if any(map(is_overwritten, matmul.inputs)) or any(a not in (b, None) for a, b in sizes):
        return
    fused = BlockMmadOp.on([*matmul.inputs, *scales], dequant.output.type, matmul.clauses)
    result = insert_before(dequant, fused, dequant.output.name_hint)
    fused.location = matmul.location
    replace_result(dequant, result)
