"""From a kernel to an HIVM device function for each of its tiling keys.

HIVM passes no key at run time. So `@matmul` with keys 0 and 1 becomes `@matmul_0` and `@matmul_1`,
each with `ascend.tiling_key_is` folded to a constant. Then its buffers become flat memrefs, its
work becomes `hivm.hir` ops, and its flags are dropped.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from xdsl.dialects import arith, memref, scf
from xdsl.dialects.builtin import (
    FunctionType,
    IndexType,
    IntegerAttr,
    MemRefType,
    UnitAttr,
    i1,
    i64,
)
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ascend_dialect.builder.emitter import Emitter
from ascend_dialect.core.elements import Element
from ascend_dialect.hardware.abi import TilingScalar
from ascend_dialect.hardware.chips import Space
from ascend_dialect.interface.contract import Contract, KernelKind, kind_of
from ascend_dialect.lowering.hivm import dialect as hivm
from ascend_dialect.lowering.hivm.cleanup import erase_dead_values
from ascend_dialect.lowering.hivm.cube import export_matmul
from ascend_dialect.lowering.hivm.memory import MemrefBuilder
from ascend_dialect.lowering.hivm.refusal import FROM_OPS, refuse
from ascend_dialect.lowering.hivm.vector import VECTOR_OPS, export_vector_op
from ascend_dialect.ops.attributes import element_of
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.sync import SYNC_OPS, CrossCoreOp
from ascend_dialect.ops.operators.matmul import BlockMmadOp
from ascend_dialect.ops.structure.buffers import AllocOp, SliceOp, SlotOp, StridedOp, ViewOp
from ascend_dialect.ops.structure.launch import (
    BlockIdxOp,
    BlockNumOp,
    GetTilingDataOp,
    TilingKeyIsOp,
)

_CORE_TYPES = {KernelKind.CUBE: "AIC", KernelKind.VECTOR: "AIV"}
_QUERIES = {BlockIdxOp: hivm.BlockIdxOp, BlockNumOp: hivm.BlockNumOp}
_NAMING = (AllocOp, SliceOp, SlotOp, StridedOp, ViewOp)
"""Ops that only name a part of memory. They become offsets, and leave no op."""
_PLAIN = (scf.ForOp, scf.IfOp, scf.YieldOp, ReturnOp, GetTilingDataOp, BlockIdxOp, BlockNumOp)


def entry_names(kernel: FuncOp) -> dict[int, str]:
    """The name of the device function for each tiling key, as CANN gives each its own entry."""
    name, keys = kernel.sym_name.data, Contract.recorded(kernel).keys
    return {key: name if len(keys) == 1 else f"{name}_{key}" for key in keys}


def specialize(kernel: FuncOp, key: int) -> None:
    """Fold each test of the tiling key to its value under `key`, and drop the dead branches."""
    for test in [op for op in kernel.walk() if isinstance(op, TilingKeyIsOp)]:
        holds = test.key.value.data == key
        for branch in [use.operation for use in test.result.uses]:
            if isinstance(branch, scf.IfOp) and kernel.is_ancestor(branch):
                _take_side(branch, holds)
        if test.parent is not None:
            Rewriter.replace_op(test, arith.ConstantOp(IntegerAttr(int(holds), i1)))


def _take_side(branch: scf.IfOp, holds: bool) -> None:
    """Replace `branch` with its then region if `holds`, and otherwise with its else region."""
    results: Sequence[SSAValue] = ()
    for block in tuple((branch.true_region if holds else branch.false_region).blocks):
        if isinstance(end := block.last_op, scf.YieldOp):
            results = tuple(end.operands)
            Rewriter.erase_op(end)
        Rewriter.inline_block(block, InsertPoint.before(branch))
    Rewriter.replace_op(branch, [], results)


def check_kind(kernel: FuncOp) -> None:
    if kind_of(kernel) not in _CORE_TYPES:
        note = f"{FROM_OPS}: a matmul and its epilogue then become two kernels"
        refuse(kernel, f"a {kind_of(kernel).value} kernel", note)


def export_kernel(kernel: FuncOp, rotating: Sequence[AllocOp] = ()) -> None:
    """Rewrite a specialised kernel in place. `rotating` is as for `MemrefBuilder`."""
    kind, struct = kind_of(kernel), Contract.recorded(kernel).tiling_data
    fields = {scalar.path: scalar for scalar in struct.scalars()}
    ops = list(kernel.body.walk())
    for op in ops:
        _check_op(op, kind)
    work = [op for op in ops if isinstance(op, (BlockMmadOp, *VECTOR_OPS))]
    reads = {op: fields[op.field.data] for op in ops if isinstance(op, GetTilingDataOp)}
    body, emit = kernel.body.block, Emitter.inside(kernel)
    old_arguments = tuple(body.args)
    emit.move_before(next(op for op in body.ops if not isinstance(op, arith.ConstantOp)))
    memory = MemrefBuilder(emit, kernel, _uses(work, reads), rotating)
    for op in work:
        emit.move_before(op)
        if isinstance(op, BlockMmadOp):
            export_matmul(memory, op)
        else:
            export_vector_op(memory, op)
    # Queries are replaced last: while they exist, the emitter can use their known ranges.
    for op in list(kernel.walk()):
        if isinstance(op, GetTilingDataOp):
            emit.move_before(op)
            _replace_index(emit, op, _read_field(memory, op, reads[op]))
        elif isinstance(op, BlockIdxOp | BlockNumOp):
            emit.move_before(op)
            _replace_index(emit, op, emit.value(_QUERIES[type(op)]()))
    # The vendor's compiler derives its own flags from program order.
    for op in reversed(list(kernel.walk())):
        if op.dialect_name() == "ascend":
            Rewriter.erase_op(op)
    for argument in old_arguments:
        body.erase_arg(argument)
    erase_dead_values(kernel)
    kernel.function_type = FunctionType.from_lists(body.arg_types, [])
    kernel.arg_attrs = kernel.sym_visibility = None
    kernel.attributes = {
        "hacc.entry": UnitAttr(),
        hivm.FunctionKind.name: hivm.FunctionKind("DEVICE"),
        hivm.CoreType.name: hivm.CoreType(_CORE_TYPES[kind]),
    }


def _check_op(op: Operation, kind: KernelKind) -> None:
    if isinstance(op, AllocOp) and op.space is not Space.UB:
        note = "HIVM chooses the instructions between L1 and L0C by itself"
        refuse(op, f"a buffer in {op.space.name}", note, "export from the ops or the grid stage")
    if isinstance(op, CrossCoreOp):
        refuse(op, f"{op.name} in a {kind.value} kernel", "end the launch there instead")
    allowed = (BlockMmadOp,) if kind is KernelKind.CUBE else VECTOR_OPS
    is_known = isinstance(op, (*allowed, *_NAMING, *_PLAIN, *SYNC_OPS))
    if not is_known and op.dialect_name() != "arith":
        notes = [f"if this kernel was generated, {FROM_OPS}"] * isinstance(op, Instruction)
        refuse(op, f"{op.name} in a {kind.value} kernel", *notes)


def _uses(
    work: Sequence[Operation], reads: dict[GetTilingDataOp, TilingScalar]
) -> Iterator[tuple[SSAValue, Element]]:
    """Each buffer that the kernel touches, with the element type that it is touched as."""
    for op in work:
        buffers = (value for value in op.operands if isinstance(value.type, MemRefType))
        yield from ((buffer, element_of(buffer)) for buffer in buffers)
    yield from ((op.tiling, field.element) for op, field in reads.items())


def _read_field(memory: MemrefBuilder, op: GetTilingDataOp, field: TilingScalar) -> SSAValue:
    emit, element = memory.emit, field.element
    flat, _ = memory.locate(op.tiling, element)
    value = emit.value(memref.LoadOp.get(flat, [emit.index(field.offset // element.size)]))
    return value if element.size == 8 else emit.value(arith.ExtUIOp(value, i64))


def _replace_index(emit: Emitter, op: Operation, integer: SSAValue) -> None:
    old = op.results[0]
    old.replace_all_uses_with(emit.value(arith.IndexCastOp(integer, IndexType()), old.name_hint))
