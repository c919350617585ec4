"""Which matmul tiles fit a chip, and which to take when the user names none."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from math import prod
from typing import Self

from ascend_dialect.core.elements import ACCUMULATORS, Element
from ascend_dialect.core.index import Index, ceil_div, round_up
from ascend_dialect.core.layout import ND
from ascend_dialect.errors import CompileError, format_bytes
from ascend_dialect.hardware.chips import Chip, Space
from ascend_dialect.ops.attributes import element_of, layout_of
from ascend_dialect.ops.module_attrs import chip_of
from ascend_dialect.ops.operators.clauses import MatmulClauses
from ascend_dialect.ops.operators.matmul import BlockMmadOp
from ascend_dialect.ops.operators.scheduled import MatmulOperator
from ascend_dialect.ops.shapes import Shape
from ascend_dialect.passes.tiling.cube_epilogue import (
    BiasBuffer,
    CubeEpilogue,
    bias_buffers,
    cube_epilogue,
)
from ascend_dialect.passes.tiling.matmul_estimate import Matmul, estimate_us, summing_us
from ascend_dialect.passes.tiling.plan import PING_PONG

_ASSUMED_SIZE = 4096
"""What a `?` counts as when tiles are chosen."""
_LONGEST_SIDE = 1024
_MOST_PARTS = 16
"""Of an L1 slice."""
_BAND_WIDTHS = (3, 1, 2, 4, 6, 8)
USUAL_BLOCK = 128, 256
"""CATLASS's M and N, which are the best tried on real chips."""
_UNUSUAL = 1.08
"""Another block must gain more than the timing model's usual error."""
_UNEVEN = 1.04
"""And more again if a side is no power of two, since those make for simpler kernels."""
_NEAR = 0.01
_FINALISTS = 6
SPLITS = (2, 3, 4, 5, 6, 8, 10, 12, 16)
"""Those worth a look. CATLASS's also end at 16."""
_SHORTEST_PART = 256


@dataclass(frozen=True)
class MatmulProblem(Matmul):
    is_exact: bool = True
    """False if any size is only assumed."""
    bias: Element | None = field(default=None, kw_only=True)
    """That of a bias on the cube, which needs room of its own."""

    @staticmethod
    def of(op: MatmulOperator, shapes: Sequence[Shape]) -> MatmulProblem:
        """`shapes` are those of the operands, and may be symbolic."""

        def size(*spellings: Index, assumed: int = _ASSUMED_SIZE) -> int:
            return next((max(x, 1) for x in spellings if isinstance(x, int)), assumed)

        (*batch_a, m, k), (*batch_b, rows, n) = op.factor_shapes(shapes)
        (a, b), chip = op.factors, chip_of(op)
        axes = zip_longest(reversed(batch_a), reversed(batch_b), fillvalue=1)
        batch = prod(max(size(x, assumed=1) for x in axis) for axis in axes)
        sizes = batch, size(m), size(n), size(k, rows)
        is_exact = all(any(isinstance(x, int) for x in xs) for xs in ((m,), (n,), (k, rows)))
        epilogue = on_cube(op, chip) if isinstance(op, BlockMmadOp) else None
        bias = (epilogue or CubeEpilogue()).bias
        return MatmulProblem(
            *sizes, element_of(a), layout_of(a), layout_of(b), chip, is_exact, bias=bias
        )

    def bias_buffers(self, m: int, n: int) -> list[BiasBuffer]:
        return [] if self.bias is None else bias_buffers(self.bias, self.chip, m, n)

    def in_parts(self, splits: int) -> Self:
        """A bias is then left to the sum."""
        return self if splits == 1 else replace(super().in_parts(splits), bias=None)


def on_cube(op: BlockMmadOp, chip: Chip) -> CubeEpilogue | None:
    """The epilogue of `op`, if the cube can do it and any tiles that are given leave it room."""
    epilogue, tile = cube_epilogue(op, chip), op.schedule.l1 or op.schedule.l0
    if epilogue is None or epilogue.bias is None or tile is None:
        return epilogue
    m, n, k = tile
    problem = MatmulProblem(1, m, n, k, element_of(op.inputs[0]), ND, ND, chip, bias=epilogue.bias)
    return None if misfit(problem, tile, (m, n, problem.unit)) else epilogue


@dataclass(frozen=True)
class Misfit:
    space: Space
    message: str
    buffers: str


def misfit(problem: MatmulProblem, l1: Sequence[int], l0: Sequence[int]) -> Misfit | None:
    """The first memory that these tiles overflow."""
    chip, element = problem.chip, problem.element
    (m, n, k1), k0 = l1, l0[2]
    tenants = {
        Space.L1: [("A", m, k1, element, PING_PONG), ("B", k1, n, element, PING_PONG)],
        Space.L0C: [("C", m, n, ACCUMULATORS[element], 1)],
        Space.L0A: [("A", m, k0, element, PING_PONG)],
        Space.L0B: [("B", k0, n, element, PING_PONG)],
    }
    for each in problem.bias_buffers(m, n):
        tenant = each.name, each.rows, each.columns, each.element, 1
        tenants.setdefault(each.space, []).append(tenant)
    for space, buffers in tenants.items():
        needed = sum(rows * columns * e.size * copies for _, rows, columns, e, copies in buffers)
        if needed > chip.capacity(space):
            clause = f"l1 {list(l1)}" if space is Space.L1 else f"l0 {list(l0)}"
            return Misfit(
                space,
                f"{clause} needs {format_bytes(needed)} of {space.name}, "
                f"but {chip.name} has {format_bytes(chip.capacity(space))}",
                "; ".join(
                    f"{name} {rows}x{columns}x{e} = {format_bytes(rows * columns * e.size)}"
                    + (f" x {copies} buffers" if copies > 1 else "")
                    for name, rows, columns, e, copies in buffers
                ),
            )
    return None


def checked_schedule(
    op: MatmulOperator, problem: MatmulProblem, written: MatmulClauses | None = None
) -> MatmulClauses:
    """`written`, or the clauses of `op`, with the missing ones chosen. They must fit."""
    # Only partial products are split: elsewhere the clause has no effect, like `pad`.
    written = written or op.schedule
    problem = problem.in_parts(written.splits) if "partial" in op.properties else problem
    clauses = replace(complete(problem, replace(written, split_k=None)), split_k=written.split_k)
    assert clauses.l1 is not None and clauses.l0 is not None
    if (fault := misfit(problem, clauses.l1, clauses.l0)) is not None:
        notes = [fault.buffers, f"{_nearest_fit(problem, clauses.l1)} fits"]
        raise CompileError(fault.message, op, notes)
    return clauses


def complete(problem: MatmulProblem, clauses: MatmulClauses) -> MatmulClauses:
    """Fill in `l1`, `l0` and `swizzle` around those that are given."""
    if clauses.l1 and clauses.l0 and clauses.swizzle:
        return clauses
    if clauses.splits > 1:
        parts = complete(problem.in_parts(clauses.splits), replace(clauses, split_k=None))
        return replace(parts, split_k=clauses.split_k)
    if given := clauses.l1 or clauses.l0:
        return best_for_block(problem, clauses, *given[:2])

    def rough(block: tuple[int, int]) -> float:
        return _cost(problem, schedules_for_block(problem, clauses, *block)[0])

    options = [block for block in blocks(problem) if block_fits(problem, *block)]
    finalists = sorted(sorted(options, key=rough)[:_FINALISTS], key=prod, reverse=True)
    schedules = (best_for_block(problem, clauses, *block) for block in finalists)
    return _first_of_best((_cost(problem, schedule), schedule) for schedule in schedules)


def with_split(
    problem: MatmulProblem, clauses: MatmulClauses, credit_us: float | None = None
) -> MatmulClauses:
    """With `split_k` and its tiles, if those are left open and a split is estimated to pay.

    It must gain more than the model's usual error, or else lose less than `credit_us`.
    """
    options = splits_for(problem)
    if clauses.split_k or clauses.l1 or clauses.l0 or not problem.is_exact or not options:
        return clauses
    plain_us = estimate_us(problem, complete(problem, clauses))
    limit = plain_us / _UNUSUAL if credit_us is None else plain_us + credit_us
    family = problem.chip.family
    operand_bytes = problem.batch * max(problem.m, problem.n) * problem.k * problem.element.size
    reading_us = operand_bytes / (family.gm_bytes_per_second * family.timing.gm_efficiency) * 1e6
    hopeful = (
        complete(problem, replace(clauses, split_k=splits))
        for splits in options
        if family.timing.launch_us + reading_us + summing_us(problem, splits) < limit
    )
    gains = [(time, each) for each in hopeful if (time := estimate_us(problem, each)) < limit]
    return _first_of_best(gains) if gains else clauses


def splits_for(problem: MatmulProblem) -> list[int]:
    """Those that leave no part short or empty, if the usual tiles would leave cores idle."""
    tiles = (ceil_div(size, side) for size, side in zip((problem.m, problem.n), USUAL_BLOCK))
    if problem.batch * prod(tiles) >= problem.chip.cores or problem.chip.cores == 1:
        return []
    parts = {splits: problem.in_parts(splits) for splits in SPLITS}
    return [
        splits
        for splits, part in parts.items()
        if part.k >= _SHORTEST_PART and part.batch == problem.batch * splits
    ]


def blocks(problem: MatmulProblem) -> list[tuple[int, int]]:
    """Each M and N worth a look, whether or not it fits.

    A side is a power of two, or the shortest that cuts its axis into some number of tiles. Other
    sides are paired only so that the tasks fill the cores' last round as far as they can.
    """
    unit, cores = problem.unit, problem.chip.cores

    def powers(size: int) -> set[int]:
        sides = (unit << shift for shift in range((_LONGEST_SIDE // unit).bit_length()))
        return {min(side, round_up(size, unit)) for side in sides}

    def fillers(size: int, other_tiles: int) -> set[int]:
        """For each of the first few numbers of rounds in which tiles of a fair size can do it."""
        fewest = ceil_div(other_tiles * ceil_div(size, _LONGEST_SIDE // 2), cores)
        counts = (rounds * cores // other_tiles for rounds in range(fewest, fewest + 4))
        return {round_up(ceil_div(size, count), unit) for count in counts if count}

    ms, ns = powers(problem.m), powers(problem.n)
    found = {(m, n) for m in ms for n in ns}
    if problem.is_exact:
        for m in ms:
            found |= {(m, n) for n in fillers(problem.n, problem.batch * ceil_div(problem.m, m))}
        for n in ns:
            found |= {(m, n) for m in fillers(problem.m, problem.batch * ceil_div(problem.n, n))}
    return sorted(found, reverse=True)


def schedules_for_block(
    problem: MatmulProblem, clauses: MatmulClauses, m: int, n: int
) -> list[MatmulClauses]:
    """With each depth that fits or is given, the usual one first, and the usual swizzle."""
    depth = round_up(problem.k, problem.unit)
    l0 = clauses.l0 or (m, n, _deepest_l0(problem, m, n, clauses.l1[2] if clauses.l1 else depth))
    deepest = _deepest_l1(problem, m, n, l0[2], min(depth, _MOST_PARTS * l0[2]))
    halves = (l0[2] << shift for shift in reversed(range(_MOST_PARTS.bit_length())))
    depths = [deepest, *(k for k in halves if deepest // 8 < k < deepest)]
    swizzle = clauses.swizzle or swizzles(problem)[0]
    return [
        replace(clauses, l1=l1, l0=l0, swizzle=swizzle)
        for l1 in ([clauses.l1] if clauses.l1 else [(m, n, k) for k in depths])
    ]


def swizzles(problem: MatmulProblem) -> list[tuple[int, int]]:
    """CATLASS's own choice comes first."""
    direction = int(problem.m <= problem.n)
    return [(width, way) for width in _BAND_WIDTHS for way in (direction, 1 - direction)]


def best_for_block(problem: MatmulProblem, clauses: MatmulClauses, m: int, n: int) -> MatmulClauses:
    """By the estimate."""
    depths = schedules_for_block(problem, clauses, m, n)
    schedule = _first_of_best((estimate_us(problem, each), each) for each in depths)
    orders = [clauses.swizzle] if clauses.swizzle else swizzles(problem)
    swizzled = (replace(schedule, swizzle=order) for order in orders)
    return _first_of_best((estimate_us(problem, each), each) for each in swizzled)


def _first_of_best(options: Iterable[tuple[float, MatmulClauses]]) -> MatmulClauses:
    """Of near equals, the first is the more usual or the simpler."""
    timed = list(options)
    least = min(time for time, _ in timed)
    return next(option for time, option in timed if time <= least * (1 + _NEAR))


def _cost(problem: MatmulProblem, clauses: MatmulClauses) -> float:
    assert clauses.l1 is not None
    sides = list(zip(clauses.l1, (problem.m, problem.n), USUAL_BLOCK))
    is_usual = all(min(side, size) == min(usual, size) for side, size, usual in sides)
    is_even = all(side.bit_count() == 1 or side >= size for side, size, _ in sides)
    handicap = (1 if is_usual else _UNUSUAL) * (1 if is_even else _UNEVEN)
    return estimate_us(problem, clauses) * handicap


def _deepest_l0(problem: MatmulProblem, m: int, n: int, limit: int) -> int:
    capacity, line = problem.chip.capacity, PING_PONG * problem.element.size
    room = min(capacity(Space.L0A) // (m * line), capacity(Space.L0B) // (n * line))
    return max(problem.unit, min(limit, _power_of_two_below(room)))


def _deepest_l1(problem: MatmulProblem, m: int, n: int, k0: int, limit: int) -> int:
    bias = (x for x in problem.bias_buffers(m, n) if x.space is Space.L1)
    free = problem.chip.capacity(Space.L1) - sum(x.rows * x.columns * x.element.size for x in bias)
    room = max(free, 0) // ((m + n) * PING_PONG * problem.element.size)
    return max(k0, min(limit, _power_of_two_below(room)))


def _power_of_two_below(x: int) -> int:
    return 1 << x.bit_length() >> 1


def block_fits(problem: MatmulProblem, m: int, n: int) -> bool:
    return misfit(problem, (m, n, problem.unit), (m, n, problem.unit)) is None


def _nearest_fit(problem: MatmulProblem, l1: Sequence[int]) -> MatmulClauses:
    m, n, k = l1

    def halved(side: int) -> int:
        return round_up(side // 2, problem.unit)

    while not block_fits(problem, m, n):
        m, n = (halved(m), n) if m >= n else (m, halved(n))
    k0 = _deepest_l0(problem, m, n, k)
    return MatmulClauses((m, n, _deepest_l1(problem, m, n, k0, min(k, 4 * k0))), (m, n, k0))
