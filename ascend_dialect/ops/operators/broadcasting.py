"""How the operands of a region line up.

The shapes of the operands broadcast to one *domain*, whose last axis is the row. As in NumPy, they
line up at their last axes, and an axis that is missing or has the static size 1 is repeated. A `?`
never is: it must match. A per-row operand lines up as if it had one more axis, of size 1.

    domain                 2 x 5 x 8     varies along
    tensor<2x5x8xf16>      2   5   8     axes 0, 1 and 2
    tensor<8xf16>                  8     axis 2
    tensor<2x1x8xf16>      2   1   8     axes 0 and 2
    tensor<5xf16> per_row      5         axis 1
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from xdsl.ir import Operation, SSAValue

from ascend_dialect.core.index import Index
from ascend_dialect.ops.attributes import shape_of
from ascend_dialect.ops.operators.regions import Computation, ReduceOp
from ascend_dialect.ops.shapes import Shape, ShapeRules

_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth")


@dataclass(frozen=True)
class Alignment:
    """Where an operand or a result lies in the domain."""

    axes: range
    """The domain's axis for each of its own."""
    varying: frozenset[int]
    """Those of `axes` along which it is not repeated."""

    @staticmethod
    def of(shape: Sequence[object], rank: int, is_per_row: bool = False) -> Alignment:
        end = rank - is_per_row
        axes = range(end - len(shape), end)
        return Alignment(axes, frozenset(axis for axis, size in zip(axes, shape) if size != 1))


def align(operands: Sequence[SSAValue], per_row: Sequence[int]) -> list[Alignment]:
    return list(_aligned(tuple(map(shape_of, operands)), tuple(per_row)))


@lru_cache(1024)
def _aligned(shapes: tuple[Sequence[object], ...], per_row: tuple[int, ...]) -> list[Alignment]:
    rank = max(len(shape) + (number in per_row) for number, shape in enumerate(shapes))
    return [Alignment.of(shape, rank, number in per_row) for number, shape in enumerate(shapes)]


def domain_rank(alignments: Sequence[Alignment], per_row: Sequence[int]) -> int:
    return alignments[0].axes.stop + (0 in per_row)


def broadcast(
    shapes: Sequence[Shape], alignments: Sequence[Alignment], rank: int, rules: ShapeRules
) -> Shape:
    """The domain."""
    sizes: dict[int, Index] = {}
    owners: dict[int, int] = {}
    for number, (shape, alignment) in enumerate(zip(shapes, alignments)):
        for axis, size in zip(alignment.axes, shape):
            if axis in alignment.varying:
                owner = owners.setdefault(axis, number)
                message = f"axis {axis} is {{}} in {_pair(owner, number)}"
                sizes[axis] = rules.same(sizes.get(axis, size), size, message)
    return tuple(sizes.get(axis, 1) for axis in range(rank))


def _pair(first: int, second: int) -> str:
    if second < len(_ORDINALS):
        return f"the {_ORDINALS[first]} operand, but {{}} in the {_ORDINALS[second]}"
    return f"operand {first}, but {{}} in operand {second}"


def varies_along_rows(
    computation: Computation, alignments: Sequence[Alignment], rank: int
) -> list[bool]:
    """For each value that a region yields, whether it can differ within one row."""
    return computation.fold(_varies, [rank - 1 in each.varying for each in alignments])


def may_vary_along_rows(computation: Computation) -> list[bool]:
    """The same, for operands of any shape."""
    arguments = range(len(computation.region.block.args))
    return computation.fold(_varies, [n not in computation.per_row for n in arguments])


def _varies(op: Operation, operands: Sequence[bool]) -> bool:
    return any(operands) and not isinstance(op, ReduceOp)
