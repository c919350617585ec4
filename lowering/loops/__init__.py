"""`convert-ascend-to-loops`: from instructions to the dialects that upstream MLIR reads."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.dialects.func import FuncOp
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from ascend_dialect.errors import CompileError
from ascend_dialect.interface.contract import KERNEL, Contract, kernels_of
from ascend_dialect.interface.functions import (
    functions_of,
    symbols_of,
    unique_name,
    works_on_tensors,
)
from ascend_dialect.interface.kernel_defaults import complete_handwritten
from ascend_dialect.interface.loops_stage import FAULT, FaultSites, fault_declaration
from ascend_dialect.interface.signature import SIGNATURE
from ascend_dialect.interface.stages import LOWERED
from ascend_dialect.lowering.loops.builder import LoweringContext
from ascend_dialect.lowering.loops.host import HostLowering
from ascend_dialect.lowering.loops.kernel import lower_kernel
from ascend_dialect.lowering.loops.spans import kernels_with_aliases
from ascend_dialect.lowering.prints import drop_prints
from ascend_dialect.ops.module_attrs import chip_of, fix_chip

VECTOR_WIDTHS = (128, 256, 512)


@dataclass(frozen=True)
class ConvertToLoopsPass(ModulePass):
    """Turn instructions into `scf` loops over `vector` ops, on vectors of `vector_width` bits:
    128, 256 or 512. Only `func`, `scf`, `arith`, `math`, `memref` and `vector` are left.

    Every buffer argument becomes a `memref<?xi8>` of its bytes. A kernel also takes the number of
    blocks, the number of SIMT threads and the tiling key, and runs its blocks in an `scf.parallel`.
    Flags are dropped. Gather indices, fields and each instruction's addresses are checked, and a
    fault calls `@ascend_fault`, which is only declared and must not return.
    """

    name = "convert-ascend-to-loops"

    vector_width: int = 512

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if self.vector_width not in VECTOR_WIDTHS:
            raise CompileError(f"vector_width must be 128, 256 or 512, not {self.vector_width}")
        if not _pending(op):
            return
        drop_prints(op, "the loops stage and the native engine")
        complete_handwritten(op)
        fix_chip(op)
        declaration = fault_declaration(op)
        contracts = {kernel.sym_name.data: Contract.recorded(kernel) for kernel in kernels_of(op)}
        sites, aliased = FaultSites(declaration), kernels_with_aliases(op, contracts)
        shared = LoweringContext(chip_of(op), self.vector_width // 8, sites, {}, aliased)
        for function in _pending(op):
            for lowered in _lower_function(op, function, shared, contracts):
                lowered.attributes[LOWERED] = UnitAttr()
        if declaration is not None:
            Rewriter.erase_op(declaration)
        for function in (*shared.helpers.values(), shared.sites.declaration()):
            _add_helper(op, function)


def _pending(module: ModuleOp) -> list[FuncOp]:
    functions = [f for f in functions_of(module).values() if LOWERED not in f.attributes]
    for function in functions:
        name = function.sym_name.data
        if works_on_tensors(function):
            note = "run ascend-lower{to=instructions} first"
            raise CompileError(f"@{name} still works on tensors", function, [note])
        if name == FAULT:
            raise CompileError(f"the name @{FAULT} is reserved for reporting faults", function)
    has_work = any(_is_ours(function) for function in functions)
    return functions if has_work else []


def _is_ours(function: FuncOp) -> bool:
    is_marked = KERNEL in function.attributes or SIGNATURE in function.attributes
    return is_marked or any(op.dialect_name() == "ascend" for op in function.walk())


def _lower_function(
    module: ModuleOp, function: FuncOp, shared: LoweringContext, contracts: dict[str, Contract]
) -> list[FuncOp]:
    if KERNEL in function.attributes:
        name = unique_name(f"{function.sym_name.data}_block", symbols_of(module))
        return lower_kernel(function, name, shared)
    if _is_ours(function):
        HostLowering(function, shared, contracts).run()
    return [function]


def _add_helper(module: ModuleOp, helper: FuncOp) -> None:
    name = helper.sym_name.data
    if helper.body.blocks:
        helper.attributes[LOWERED] = UnitAttr()
    if (other := symbols_of(module).get(name)) is None:
        Rewriter.insert_op(helper, InsertPoint.at_end(module.body.block))
    elif not other.is_structurally_equivalent(helper):
        raise CompileError(f"the name @{name} is reserved for the lowering to loops", other)
