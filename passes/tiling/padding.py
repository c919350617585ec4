"""Zeroing the padding of a result in the kernel that writes it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import Rewriter

from ascend_dialect.builder.emitter import Emitter
from ascend_dialect.core.index import Index, ceil_div, equal, less, maximum, minimum, select
from ascend_dialect.core.layout import ND, Axis, Order, View
from ascend_dialect.interface.contract import KernelKind
from ascend_dialect.ops.attributes import layout_of
from ascend_dialect.ops.operators.clauses import MatmulClauses
from ascend_dialect.ops.operators.matmul import BlockMmadOp
from ascend_dialect.passes.tiling.layouts import share_zero_padding
from ascend_dialect.passes.tiling.plan import GridPlan, Sizes, Variant, grid_position, zeroings_of

_ZERO_TILE = 64, 64, 32
"""M, N and K of the matmul that makes zeros."""


def take_zeroings(plan: GridPlan[Any]) -> list[int]:
    """Erase each `ascend.zero_padding` that the plan's kernel can do. Returns their operands."""
    op: Operation = plan.op
    if not (plan.spares_padding or _is_on_cube(plan)):
        return []
    zeroings = {position: zeroings_of(op, value) for position, value in enumerate(op.operands)}
    for zeroing in dict.fromkeys(x for each in zeroings.values() for x in each):
        Rewriter.erase_op(zeroing)
    return [position for position, each in zeroings.items() if each]


def emit_zeroing(
    emit: Emitter,
    plan: GridPlan[Any],
    variant: Variant,
    sizes: Sizes,
    buffers: Sequence[SSAValue],
    position: int,
) -> None:
    """After the tasks, for the operand at `position` among `buffers`."""
    if plan.spares_padding:
        return share_zero_padding(emit, buffers[position])
    _zero_on_cube(emit, plan, variant, sizes, buffers[0], buffers[position])


def _is_on_cube(plan: GridPlan[Any]) -> bool:
    op = plan.op
    is_matmul = isinstance(op, BlockMmadOp) and op.partial is None and plan.kind is KernelKind.CUBE
    return is_matmul and plan.layouts[-1].order is Order.NZ


def _zero_on_cube(
    emit: Emitter,
    plan: GridPlan[Any],
    variant: Variant,
    sizes: Sizes,
    factor: SSAValue,
    result: SSAValue,
) -> None:
    """A cube core has only Fixpipe to write with, and a product with K = 0 is zeros.

    Fixpipe writes whole lines of NZ, padding included. So each core goes over its own tiles again,
    and writes two ND matrices: the lines below a tile, and the ends of the lines to its right.
    """
    layout, whole = layout_of(result), emit.view(result)
    width, (m, n) = layout.block[1], whole.shape[-2:]
    all_rows, all_columns = layout.padded_shape((m, n))
    flat = emit.reinterpret(result, [layout.capacity(whole.shape)], ND)
    block, blocks = grid_position(emit)
    for task in emit.range(block, plan.tasks(variant, sizes), blocks, "padding_task"):
        windows = plan.windows(emit, variant, sizes, task)
        tile = whole.slice(*(windows[str(axis)] for axis in plan.axes[-1]))
        rows, columns = tile.axes
        below = select(equal(rows.start + rows.size, m), all_rows - m, 0)
        right = select(equal(columns.start + columns.size, n), all_columns - n, 0)
        # Each is its first element, its rows, its columns and its pitch.
        parts = [
            (
                tile.offset(rows.size, 0),
                ceil_div(columns.size, width),
                below * width,
                all_rows * width,
            ),
            (tile.offset(0, columns.size), rows.size, right, width),
        ]
        parts = [part for part in parts if part[2] != 0]
        for side in emit.range(0, len(parts), 1, "side"):
            at, height, length, pitch = (
                select(equal(side, 0), *pair) for pair in zip(parts[0], parts[-1])
            )
            with emit.when(less(0, length)):
                length = minimum(maximum(length, 1), width * layout.block[0])
                zeros = emit.strided(
                    flat, View((Axis(height, pitch), Axis(length, 1)), at), "zeros"
                )
                _write_zeros(emit, zeros, factor)


def _write_zeros(emit: Emitter, matrix: SSAValue, factor: SSAValue) -> None:
    rows, columns = emit.view(matrix).shape
    shapes: list[tuple[Index, Index]] = [(rows, 0), (0, columns)]
    empty = [emit.reinterpret(emit.place(factor).root, shape, ND, name="empty") for shape in shapes]
    clauses = MatmulClauses(l1=_ZERO_TILE, l0=_ZERO_TILE)
    emit.insert(BlockMmadOp.on(empty, [matrix], clauses.properties()))
