"""Placing the tensors between operators in the workspace."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass, field
from functools import reduce

from xdsl.dialects import scf
from xdsl.ir import SSAValue

from ascend_dialect.core.elements import FRACTAL_BYTES
from ascend_dialect.core.index import Index, maximum, round_up, upper_bound
from ascend_dialect.interface.tensor_program import TensorProgram
from ascend_dialect.ops.attributes import element_of, layout_of
from ascend_dialect.ops.operators.nonzero import NonzeroOp
from ascend_dialect.passes.memory.carried import Storage


@dataclass
class _Region:
    """Bytes shared by tensors with disjoint lifetimes. Sizes may be symbolic, so none is split."""

    sizes: list[Index] = field(default_factory=list[Index])
    """Of its tenants, without those that another is known to hold."""
    busy_until: int = -1
    tenants: list[SSAValue] = field(default_factory=list[SSAValue])

    @property
    def size(self) -> Index:
        return reduce(maximum, self.sizes, 0)

    def make_room(self, size: Index) -> None:
        if not any(maximum(room, size) == room for room in self.sizes):
            self.sizes = [*(room for room in self.sizes if maximum(room, size) != size), size]

    def misfit(self, size: Index) -> tuple[int, int]:
        """How much it must grow, then how much of it is wasted."""
        growth = min(upper_bound(size - room) for room in self.sizes)
        waste = max(upper_bound(room - size) for room in self.sizes)
        return max(0, growth), max(0, waste)


def _last_uses(program: TensorProgram, storage: Storage) -> dict[SSAValue, int]:
    """The last step at which each tensor's bytes are needed."""
    last_use: dict[SSAValue, int] = {}
    live_at_loops: list[tuple[int, set[SSAValue]]] = []
    for step, op in enumerate(program.steps):
        tensors = (x for x in (*op.results, *op.operands) if x in program.shapes)
        last_use |= dict.fromkeys(map(storage.of, tensors), step)
        if isinstance(op, scf.ForOp):
            live_at_loops.append((step, set(last_use)))
        elif isinstance(op, scf.YieldOp):
            # What one trip reads from before the loop, the next reads again.
            start, earlier = live_at_loops.pop()
            last_use |= {x: step for x in earlier if last_use[x] >= start}
    return last_use


def plan_workspace(
    program: TensorProgram, storage: Storage, placed: Container[SSAValue]
) -> tuple[dict[SSAValue, Index], Index]:
    """The byte offset of each tensor that is not yet `placed`, and the total."""
    last_use = _last_uses(program, storage)
    regions: list[_Region] = []
    first_writes: dict[SSAValue, int] = {}
    for step, op in enumerate(program.steps):
        for value in op.results:
            first_writes.setdefault(storage.of(value), step)
    for value, step in first_writes.items():
        if isinstance(value.owner, NonzeroOp) or value in placed:
            continue
        capacity = layout_of(value).capacity(program.shapes[value])
        size = round_up(capacity * element_of(value).size, FRACTAL_BYTES)
        free = [region for region in regions if region.busy_until < step]
        region = min(free, key=lambda r: r.misfit(size), default=None)
        if region is None:
            regions.append(region := _Region())
        region.make_room(size)
        region.busy_until = last_use[value]
        region.tenants.append(value)
    offsets: dict[SSAValue, Index] = {}
    end: Index = 0
    for region in regions:
        offsets |= dict.fromkeys(region.tenants, end)
        end = end + region.size
    return offsets, end
