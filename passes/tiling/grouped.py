"""A grouped matmul across the cores.

Every core walks all the groups, and reads their ends. Tiles are dealt in turn, carrying on from the
core where the last group stopped, so that small groups spread out. The rows after the last end are
one more group, whose K is 0.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects import arith
from xdsl.dialects.builtin import IndexType
from xdsl.ir import SSAValue

from ascend_dialect.builder.emitter import Carried, Emitter
from ascend_dialect.core.index import (
    Index,
    ceil_div,
    equal,
    less,
    maximum,
    minimum,
    select,
)
from ascend_dialect.errors import CompileError
from ascend_dialect.interface.contract import KernelKind
from ascend_dialect.ops.instructions.scalar import GetValueOp
from ascend_dialect.ops.operators.grouped import GroupedMmadOp
from ascend_dialect.ops.operators.matmul import BlockMmadOp
from ascend_dialect.ops.shapes import Shape
from ascend_dialect.passes.tiling.matmul_variants import Schedules
from ascend_dialect.passes.tiling.plan import GridPlan, Sizes, Variant, grid_position
from ascend_dialect.passes.tiling.staging import Staging


class GroupedPlan(GridPlan[GroupedMmadOp]):
    KIND: ClassVar = KernelKind.CUBE

    def describe(self, shapes: Sequence[Shape]) -> None:
        self.name_axes(shapes, ["m", "k"], ["groups", "k", "n"], ["groups"], ["m", "n"])
        self._schedules = Schedules(self.op)

    def variants(self, sizes: Sizes) -> list[Variant]:
        schedules = self._schedules.by_key([self.shape(operand, sizes) for operand in (0, 1)])
        return [
            Variant(dict(zip("mn", x.l1 or ())), (), x.swizzle, x.properties(), condition)
            for condition, x in schedules
        ]

    def tasks(self, variant: Variant, sizes: Sizes) -> Index:
        """At most: the host does not read the ends, and each may cut a tile in two."""
        rows = minimum(ceil_div(sizes["m"], variant.tile["m"]) + sizes["groups"], sizes["m"])
        return rows * ceil_div(sizes["n"], variant.tile["n"])

    def emit_tasks(
        self, emit: Emitter, variant: Variant, sizes: Sizes, buffers: Sequence[SSAValue]
    ) -> None:
        a, b, ends, c, _ = buffers
        m, groups = sizes["m"], sizes["groups"]
        (block, blocks), dealt = grid_position(emit), Carried("dealt")
        for group in emit.range(0, groups + 1, 1, "group", [dealt]):
            is_group = emit.name(less(group, groups), "is_group")
            matrix = emit.name(minimum(group, maximum(groups - 1, 0)), "matrix")
            previous = _read_end(emit, ends, maximum(group - 1, 0), "previous_end")
            written = _read_end(emit, ends, matrix, "written_end")
            # Clamping keeps a launch that no host has checked inside its buffers.
            start = emit.name(_clamped(select(equal(group, 0), 0, previous), m), "start")
            end = emit.name(_clamped(select(is_group, written, m), m), "end")
            own = {**sizes, "m": emit.name(maximum(end - start, 0), "rows")}
            depth = emit.name(select(is_group, sizes["k"], 0), "depth")
            tasks = emit.name(super().tasks(variant, own), "tasks")
            first = emit.name((block + blocks - dealt.value % blocks) % blocks, "first_task")
            for task in emit.range(first, tasks, blocks, "task"):
                windows = self.windows(emit, variant, own, task)
                assert isinstance(windows["m"], tuple)
                rows, columns = (start + windows["m"][0], windows["m"][1]), windows["n"]
                factors = [
                    emit.slice(a, rows, (0, depth), name="a_tile"),
                    emit.slice(b, matrix, (0, depth), columns, name="b_tile"),
                ]
                product = emit.slice(c, rows, columns, name="c_tile")
                emit.insert(BlockMmadOp.on(factors, [product], variant.clauses))
            dealt.value += tasks


def _read_end(emit: Emitter, ends: SSAValue, group: Index, name: str) -> Index:
    value = emit.instruction(GetValueOp, (ends, group)).results[0]
    return emit.trace(emit.value(arith.IndexCastOp(value, IndexType()), name))


def _clamped(row: Index, rows: Index) -> Index:
    return minimum(maximum(row, 0), rows)


def expand(staging: Staging, op: GroupedMmadOp) -> None:
    raise CompileError("in a kernel, each group's product is an ascend.block_mmad of its own", op)
