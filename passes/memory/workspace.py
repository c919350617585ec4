"""Placing the tensors between operators in the workspace."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass, field

from xdsl.ir import SSAValue

from ascend_dialect.core.elements import FRACTAL_BYTES
from ascend_dialect.core.index import Index, maximum, round_up, upper_bound
from ascend_dialect.interface.tensor_program import TensorProgram
from ascend_dialect.ops.attributes import element_of, layout_of
from ascend_dialect.ops.operators.base import stored_value
from ascend_dialect.ops.operators.nonzero import NonzeroOp


@dataclass
class _Region:
    """Bytes shared by tensors with disjoint lifetimes. Sizes may be symbolic, so none is split."""

    size: Index = 0
    busy_until: int = -1
    tenants: list[SSAValue] = field(default_factory=list[SSAValue])


def plan_workspace(
    program: TensorProgram, placed: Container[SSAValue]
) -> tuple[dict[SSAValue, Index], Index]:
    """The byte offset of each tensor that is not yet `placed`, and the total."""
    last_use = {
        stored_value(value): step
        for step, op in enumerate(program.operators)
        for value in (*op.results, *op.inputs)
    }
    regions: list[_Region] = []
    results = [(step, op, x) for step, op in enumerate(program.operators) for x in op.results]
    for step, op, value in results:
        if op.IS_VIEW or isinstance(op, NonzeroOp) or value in placed:
            continue
        capacity = layout_of(value).capacity(program.shapes[value])
        size = round_up(capacity * element_of(value).size, FRACTAL_BYTES)
        free = [region for region in regions if region.busy_until < step]
        region = min(free, key=lambda r: _misfit(r.size, size), default=None)
        if region is None:
            regions.append(region := _Region())
        region.size, region.busy_until = maximum(region.size, size), last_use[value]
        region.tenants.append(value)
    offsets: dict[SSAValue, Index] = {}
    end: Index = 0
    for region in regions:
        offsets |= dict.fromkeys(region.tenants, end)
        end = end + region.size
    return offsets, end


def _misfit(room: Index, size: Index) -> tuple[int, int]:
    """How much the room must grow, then how much of it is wasted."""
    return max(0, upper_bound(size - room)), max(0, upper_bound(room - size))
