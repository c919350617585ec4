"""Making an elementwise operator the epilogue of the matmul before it."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from ascend_dialect.core.layout import ND
from ascend_dialect.ops.attributes import layout_of, shape_of, tensor_type
from ascend_dialect.ops.module_attrs import chip_of
from ascend_dialect.ops.operators.map import RowOperator
from ascend_dialect.ops.operators.matmul import BlockMmadOp
from ascend_dialect.ops.shapes import Shape
from ascend_dialect.passes.tensor.fusion import checked_mode
from ascend_dialect.passes.tensor.fusion.chains import Chain
from ascend_dialect.passes.tensor.fusion.costs import epilogue_saving_us, typical_count
from ascend_dialect.passes.tensor.fusion.splicing import Link, is_fusible, spliced
from ascend_dialect.passes.tensor.rewriting import tensor_programs
from ascend_dialect.passes.tiling.matmul_tiles import on_cube


@dataclass(frozen=True)
class FuseEpiloguesPass(ModulePass):
    """Make an elementwise row operator the epilogue of an `ascend.block_mmad` that only it reads.

    It must have one result, of the product's shape. Run `ascend-fuse-rows` first, so that a whole
    chain is one operator. `fusion=timed` fuses only where the estimated gain outweighs the slower
    launch of a mix kernel, which a bias and a ReLU do not need. `fusion=off` does nothing.
    """

    name = "ascend-fuse-epilogues"

    fusion: str = "on"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if checked_mode(self.fusion) == "off":
            return
        for _, program in tensor_programs(op):
            for user in program.operators:
                if not isinstance(user, RowOperator) or (matmul := _matmul_before(user)) is None:
                    continue
                if self.fusion == "on" or _pays(matmul, user, program.shapes):
                    shape = program.shapes[user.output]
                    program.shapes[_fuse(matmul, user)] = shape


def _matmul_before(op: RowOperator) -> BlockMmadOp | None:
    """One that can take `op` as its epilogue."""
    matmuls = [x.owner for x in op.inputs if isinstance(x.owner, BlockMmadOp)]
    if not matmuls or len(op.results) > 1 or op.computation.reduces or not is_fusible(op):
        return None
    per_row = [op.inputs[number] for number in op.computation.per_row]
    for matmul in reversed(matmuls):
        product = matmul.output
        is_whole = shape_of(product) == op.static_domain == shape_of(op.output)
        is_only_user = matmul.parent is op.parent and all(x.operation is op for x in product.uses)
        is_plain = layout_of(product) == ND and product not in per_row and matmul.partial is None
        if is_whole and is_only_user and is_plain and is_fusible(matmul):
            return matmul
    return None


def _pays(matmul: BlockMmadOp, op: RowOperator, shapes: dict[SSAValue, Shape]) -> bool:
    fused = _fused(matmul, op)
    needs_no_mix = on_cube(fused, chip_of(op)) is not None
    fused.erase()
    if needs_no_mix or matmul.schedule.splits > 1 or on_cube(matmul, chip_of(op)) is None:
        return True
    chip = chip_of(op)
    alone_us = Chain.of(op, shapes).time_us(chip, shapes)
    return epilogue_saving_us(chip, alone_us, typical_count(shapes[op.output])) >= 0


def _fused(matmul: BlockMmadOp, op: RowOperator) -> BlockMmadOp:
    links, first = [Link(op.computation, op.inputs, op.results)], matmul.output
    if matmul.epilogue is not None:
        # The sums have no tensor of their own, so a value of their type stands for them.
        first = Block(arg_types=[tensor_type(matmul.accumulator, ())]).args[0]
        links.insert(0, Link(matmul.epilogue, [first, *matmul.epilogue_operands], matmul.results))
    epilogue, operands = spliced(links, op.results, first)
    return matmul.with_epilogue(epilogue, operands, op.output.type)


def _fuse(matmul: BlockMmadOp, op: RowOperator) -> SSAValue:
    fused = _fused(matmul, op)
    fused.location = matmul.location
    fused.attributes.update(op.attributes | matmul.attributes)
    Rewriter.replace_op(op, fused)
    Rewriter.erase_op(matmul)
    return fused.output
