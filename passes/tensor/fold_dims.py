"""Taking every size from the function's arguments."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import tensor
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from ascend_dialect.builder.emitter import Emitter
from ascend_dialect.core.index import Index, substitute, variables_of
from ascend_dialect.passes.tensor.rewriting import tensor_programs
from ascend_dialect.reader.xdsl_internals.verifier import verifying


@dataclass(frozen=True)
class FoldDimsPass(ModulePass):
    """Compute each `tensor.dim` of a tensor between operators from the sizes of the arguments.

    That tensor then has one use less, and fusion may do without it.
    """

    name = "ascend-fold-dims"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function, program in tensor_programs(op):
            dims = [x for x in function.walk() if isinstance(x, tensor.DimOp)]
            axes: dict[object, tuple[SSAValue, int]] = {
                str(size): (argument, axis)
                for argument in function.args
                for axis, size in enumerate(program.shapes[argument])
            }
            for dim in (x for x in dims if x.source not in function.args):
                with verifying(dim):
                    size = program.indices.size(dim.result)
                emit = Emitter.before(dim)
                symbols = {key: _dim(emit, *axes[key]) for key in variables_of(size)}
                Rewriter.replace_op(dim, [], [emit.index(substitute(size, symbols))])


def _dim(emit: Emitter, argument: SSAValue, axis: int) -> Index:
    return emit.trace(emit.value(tensor.DimOp(argument, emit.index(axis))))
