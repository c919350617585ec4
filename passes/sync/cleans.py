"""Cleaning the scalar cache where a kernel needs that to mean what it does in program order.

An argument needs it if it is written, and is reached both through one core's cache and in some
other way. Each cached access to it is then followed by a clean of its line, so that no line stays
in the cache. Flags order that pair against the copies, as for any access.
"""

from __future__ import annotations

from collections import defaultdict

from xdsl.dialects.func import FuncOp
from xdsl.ir import SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ascend_dialect.builder.tracer import Tracer
from ascend_dialect.hardware.chips import CoreKind, Space
from ascend_dialect.interface.contract import KernelKind, core_of, kind_of
from ascend_dialect.interface.roles import storage_of
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.scalar import CleanCacheOp, ScalarAccess
from ascend_dialect.ops.instructions.sync import CrossCoreOp


def insert_cleans(kernel: FuncOp) -> None:
    if not any(isinstance(op, ScalarAccess) and op.is_cached for op in kernel.walk()):
        return
    tracer = Tracer()
    blocks_meet = any(isinstance(op, CrossCoreOp) and op.is_barrier for op in kernel.walk())
    users: dict[SSAValue, list[Instruction]] = defaultdict(list)
    written: set[SSAValue] = set()
    for op in kernel.walk():
        if isinstance(op, Instruction) and not isinstance(op, CleanCacheOp):
            for buffer, space in zip(op.buffers, op.spaces):
                if space is Space.GM:
                    users[storage_of(tracer.place(buffer).root)].append(op)
            written.update(storage_of(tracer.place(x).root) for x in op.written_buffers)
    for argument, ops in users.items():
        cached = [op for op in ops if isinstance(op, ScalarAccess) and op.is_cached]
        has_several_caches = kind_of(kernel) is KernelKind.MIX and any(
            core_of(op) is CoreKind.VECTOR for op in cached
        )
        if argument in written and (len(cached) < len(ops) or has_several_caches or blocks_meet):
            for op in cached:
                _clean_after(op)


def _clean_after(op: ScalarAccess) -> None:
    where, following = (op.buffers[0], op.offsets[0]), op.next_op
    if isinstance(following, CleanCacheOp) and (*following.buffers, *following.offsets) == where:
        return
    clean = CleanCacheOp(where)
    clean.location = op.location
    Rewriter.insert_op(clean, InsertPoint.after(op))
