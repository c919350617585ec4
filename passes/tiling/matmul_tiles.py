"""Which matmul tiles fit a chip, and which to take when the user names none."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ascend_dialect.attributes import element_of, layout_of
from ascend_dialect.chips import Chip, Space
from ascend_dialect.elements import ACCUMULATORS, FRACTAL_ROWS, Element
from ascend_dialect.errors import CompileError, format_bytes
from ascend_dialect.index import Index, ceil_div, round_up
from ascend_dialect.layout import Layout
from ascend_dialect.ops.matmul import BlockMmadOp, MatmulClauses
from ascend_dialect.shapes import Shape
from ascend_dialect.target import chip_of

BUFFERS = 2
"""Copies of each operand's tile, in L1 and in L0."""
SMALL_M = 64
"""A kernel whose M is `?` has a second set of tiles for an M up to this."""
_ASSUMED_SIZE = 4096
"""What a `?` counts as when tiles are chosen."""
_SIDES = (16, 32, 64, 128, 256, 512)


@dataclass(frozen=True)
class Problem:
    batch: int
    m: int
    n: int
    k: int
    element: Element
    a_layout: Layout
    b_layout: Layout
    chip: Chip

    @staticmethod
    def of(op: BlockMmadOp, shapes: Sequence[Shape]) -> Problem:
        """`shapes` are those of the operands, and may be symbolic."""

        def size(*spellings: Index, assumed: int = _ASSUMED_SIZE) -> int:
            return next((max(x, 1) for x in spellings if isinstance(x, int)), assumed)

        (*batch_a, m, k), (*batch_b, rows, n) = shapes[:2]
        a, b = op.inputs[:2]
        sizes = size(*batch_a, *batch_b, assumed=1), size(m), size(n), size(k, rows)
        return Problem(*sizes, element_of(a), layout_of(a), layout_of(b), chip_of(op))

    @property
    def unit(self) -> int:
        """What every side of a tile is a multiple of."""
        return max(FRACTAL_ROWS, self.element.c0)


@dataclass(frozen=True)
class Misfit:
    message: str
    buffers: str


def misfit(problem: Problem, l1: Sequence[int], l0: Sequence[int]) -> Misfit | None:
    """The first memory that these tiles overflow."""
    chip, element = problem.chip, problem.element
    (m, n, k1), k0 = l1, l0[2]
    tenants = {
        Space.L1: [("A", m, k1, element, BUFFERS), ("B", k1, n, element, BUFFERS)],
        Space.L0C: [("C", m, n, ACCUMULATORS[element], 1)],
        Space.L0A: [("A", m, k0, element, BUFFERS)],
        Space.L0B: [("B", k0, n, element, BUFFERS)],
    }
    for space, buffers in tenants.items():
        needed = sum(rows * columns * e.size * copies for _, rows, columns, e, copies in buffers)
        if needed > chip.capacity(space):
            clause = f"l1 {list(l1)}" if space is Space.L1 else f"l0 {list(l0)}"
            return Misfit(
                f"{clause} needs {format_bytes(needed)} of {space.name}, "
                f"but {chip.name} has {format_bytes(chip.capacity(space))}",
                "; ".join(
                    f"{name} {rows}x{columns}x{e} = {format_bytes(rows * columns * e.size)}"
                    + (f" x {copies} buffers" if copies > 1 else "")
                    for name, rows, columns, e, copies in buffers
                ),
            )
    return None


def checked_schedule(op: BlockMmadOp, problem: Problem) -> MatmulClauses:
    """The clauses of `op` with the missing ones chosen. It is an error if they do not fit."""
    clauses = complete(problem, op.schedule)
    assert clauses.l1 is not None and clauses.l0 is not None
    if (fault := misfit(problem, clauses.l1, clauses.l0)) is not None:
        notes = [fault.buffers, f"{_nearest_fit(problem, clauses.l1)} fits"]
        raise CompileError(fault.message, op, notes)
    return clauses


def complete(problem: Problem, clauses: MatmulClauses) -> MatmulClauses:
    """Fill in `l1`, `l0` and `swizzle` around those that are given."""
    m, n = (clauses.l1 or clauses.l0 or _best_block(problem))[:2]
    depth = round_up(problem.k, problem.unit)
    k0 = _deepest_l0(problem, m, n, clauses.l1[2] if clauses.l1 else depth)
    l0 = clauses.l0 or (m, n, k0)
    l1 = clauses.l1 or (m, n, _deepest_l1(problem, m, n, l0[2], depth))
    swizzle = clauses.swizzle or (3, int(problem.m <= problem.n))
    return replace(clauses, l1=l1, l0=l0, swizzle=swizzle)


def _deepest_l0(problem: Problem, m: int, n: int, limit: int) -> int:
    capacity, line = problem.chip.capacity, BUFFERS * problem.element.size
    room = min(capacity(Space.L0A) // (m * line), capacity(Space.L0B) // (n * line))
    return max(problem.unit, min(limit, _power_of_two_below(room)))


def _deepest_l1(problem: Problem, m: int, n: int, k0: int, limit: int) -> int:
    room = problem.chip.capacity(Space.L1) // ((m + n) * BUFFERS * problem.element.size)
    return max(k0, min(limit, 4 * k0, _power_of_two_below(room)))


def _power_of_two_below(x: int) -> int:
    return 1 << x.bit_length() >> 1


def _block_fits(problem: Problem, m: int, n: int) -> bool:
    return misfit(problem, (m, n, problem.unit), (m, n, problem.unit)) is None


def _best_block(problem: Problem) -> tuple[int, int]:
    """The M and N that finish soonest, if each task takes the longer of its loads and its Mmads."""
    chip, element = problem.chip, problem.element
    load_rate = chip.family.paths[Space.GM, Space.L1].l2_rate or 1

    def sides(size: int) -> list[int]:
        whole = round_up(size, problem.unit)
        return sorted({min(side, whole) for side in _SIDES if side >= problem.unit})

    def cycles(block: tuple[int, int]) -> tuple[float, int]:
        m, n = block
        tasks = problem.batch * ceil_div(problem.m, m) * ceil_div(problem.n, n)
        step = m * n / chip.family.macs_per_cycle[element.name], (m + n) * element.size / load_rate
        return ceil_div(tasks, chip.cores) * (max(step) + min(step) / 4), m

    blocks = [(m, n) for m in sides(problem.m) for n in sides(problem.n)]
    return min((block for block in blocks if _block_fits(problem, *block)), key=cycles)


def _nearest_fit(problem: Problem, l1: Sequence[int]) -> MatmulClauses:
    m, n, k = l1

    def halved(side: int) -> int:
        return round_up(side // 2, problem.unit)

    while not _block_fits(problem, m, n):
        m, n = (halved(m), n) if m >= n else (m, halved(n))
    k0 = _deepest_l0(problem, m, n, k)
    return MatmulClauses((m, n, _deepest_l1(problem, m, n, k0, k)), (m, n, k0))
