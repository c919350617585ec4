"""A closed form for the time of a matmul, quick enough to compare thousands of tilings.

It follows the timing model, from the same constants, but looks at a typical task and not at the IR.
"""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, replace
from itertools import product
from math import gcd, prod
from typing import NamedTuple, Self

from ascend_dialect.core.elements import F32, FRACTAL_ROWS, Element
from ascend_dialect.core.index import ceil_div, known, round_up
from ascend_dialect.core.layout import Layout
from ascend_dialect.hardware.chips import KIB, Chip, Space
from ascend_dialect.ops.operators.clauses import MatmulClauses
from ascend_dialect.ops.operators.matmul import part_depth

_SUMMED_COLUMNS = 256
_KEPT = 0.85
"""The share of L2 that still holds an operand when a sweep turns back over it."""


@dataclass(frozen=True)
class Matmul:
    batch: int
    m: int
    n: int
    k: int
    element: Element
    a_layout: Layout
    b_layout: Layout
    chip: Chip
    _: KW_ONLY
    whole_k: int | None = None
    """If these are the parts of a split: the K that they are cut from."""

    def in_parts(self, splits: int) -> Self:
        """The partial products, as a batch."""
        if splits == 1:
            return self
        depth = min(known(part_depth(self.k, splits, self.element)), self.k)
        return replace(self, batch=self.batch * ceil_div(self.k, depth), k=depth, whole_k=self.k)

    @property
    def unit(self) -> int:
        """What every side of a tile is a multiple of."""
        return max(FRACTAL_ROWS, self.element.c0)

    def stride_bytes(self, is_a: bool) -> int | None:
        """Between the rows of an operand in GM; None if it is blocked."""
        k = self.whole_k or self.k
        layout, (rows, columns) = (
            (self.a_layout, (self.m, k)) if is_a else (self.b_layout, (k, self.n))
        )
        length = columns if layout.order.is_row_major else rows
        return None if layout.is_blocked else length * self.element.size

    def is_unaligned(self, is_a: bool) -> bool:
        return bool((self.stride_bytes(is_a) or 0) % self.chip.family.timing.line_bytes)


class _Case(NamedTuple):
    """How some share of an operand's slices arrive."""

    share: float
    cycles: float
    latency: float


class _Load(NamedTuple):
    cases: tuple[_Case, ...]
    memory: float
    """Cycles of the shared bandwidth, for all the slices of all the cores."""


def lower_bound_us(problem: Matmul, l1: tuple[int, ...], splits: int = 1) -> float:
    """No schedule with this M and N is modelled faster."""
    if splits > 1:
        parts = problem.in_parts(splits)
        # The last part may be the shortest.
        whole_parts = replace(parts, batch=problem.batch * (problem.k // parts.k))
        return lower_bound_us(whole_parts, l1) + problem.chip.family.timing.launch_us
    chip, family, size = problem.chip, problem.chip.family, problem.element.size
    m, n = min(l1[0], problem.m), min(l1[1], problem.n)
    tiles_m, tiles_n = ceil_div(problem.m, m), ceil_div(problem.n, n)
    cores = min(chip.cores, problem.batch * tiles_m * tiles_n)
    whole_tasks = ceil_div(problem.batch * (problem.m // m) * (problem.n // n), cores)
    area = max(whole_tasks * m * n, problem.batch * problem.m * problem.n / cores)
    lines = problem.batch * (problem.m * tiles_n + problem.n * tiles_m) / cores
    cube = area / family.macs_per_cycle[problem.element.name]
    loads = max(whole_tasks * (m + n), lines) * size / _hit_rate(chip)
    return family.timing.launch_us + problem.k * max(cube, loads) / chip.mhz


def estimate_us(problem: Matmul, clauses: MatmulClauses) -> float:
    assert clauses.l1 and clauses.l0 and clauses.swizzle
    if (splits := clauses.splits) > 1:
        parts_us = estimate_us(problem.in_parts(splits), replace(clauses, split_k=None))
        return parts_us + summing_us(problem, splits)
    chip, family, timing = problem.chip, problem.chip.family, problem.chip.family.timing
    sizes, size = (problem.m, problem.n, problem.k), problem.element.size
    m, n, k1 = (min(side, round_up(x, problem.unit)) for side, x in zip(clauses.l1, sizes))
    tiles = ceil_div(problem.m, m), ceil_div(problem.n, n)
    tasks = problem.batch * tiles[0] * tiles[1]
    rounds, slices, k0 = (
        ceil_div(tasks, chip.cores),
        ceil_div(problem.k, k1),
        min(clauses.l0[2], k1),
    )
    depth = problem.k / slices

    parts = ceil_div(problem.k, k0) / slices
    cube = m * n * depth / family.macs_per_cycle[problem.element.name] + parts * timing.start_cycles
    rates = (family.paths[Space.L1, space].rate for space in (Space.L0A, Space.L0B))
    to_l0 = sum(side * depth * size / rate for side, rate in zip((m, n), rates))
    to_l0 += parts * (min(m, k0) + min(n, k0)) / FRACTAL_ROWS * timing.start_cycles
    handover = parts * (timing.latency_cycles + timing.mmad_latency_cycles)
    compute = max(cube, to_l0, (cube + to_l0 + handover) / 2)

    a, b = (_load(problem, clauses, is_a, (m, n, k1), tiles, depth) for is_a in (True, False))
    # An L1 buffer is free again once its last part has gone to L0.
    held = compute - (compute - to_l0) / max(1, parts)
    step = 0.0
    for a_case, b_case in product(a.cases, b.cases):
        # Two buffers hide the latency only if one can be refilled while the other is held.
        refill = a_case.cycles + max(a_case.latency, b_case.cycles + b_case.latency)
        slowest = max(a_case.cycles + b_case.cycles, compute, (refill + held) / 2)
        step += a_case.share * b_case.share * slowest
    store_rate = family.paths[Space.L0C, Space.GM].l2_rate or 1
    store = (
        m * n * (2 if size == 2 and problem.whole_k is None else 4) / store_rate
        + timing.l2_latency_cycles
    )
    task = slices * step + (store if step < compute + store else 0)
    task += 0 if clauses.preload else timing.l2_latency_cycles

    # The last row and column of tasks are smaller, which helps a core that has many. The last round
    # may have too few tasks to use all the bandwidth.
    filled = problem.m * problem.n / (prod(tiles) * min(m, problem.m) * min(n, problem.n))
    memory, early = a.memory + b.memory, (rounds - 1) * chip.cores / tasks
    cycles = max((rounds - 1) * task * (1 + filled) / 2, memory * early)
    cycles += max(slices * step, memory * (1 - early))
    cycles += _miss_latency(chip, tasks, max(m, n) * depth * size) + min(compute, step) + store
    return timing.launch_us + cycles / chip.mhz + _padding_us(problem, clauses)


def summing_us(problem: Matmul, splits: int) -> float:
    """The launch that adds up partial products, which it finds in L2."""
    chip, family, timing = problem.chip, problem.chip.family, problem.chip.family.timing
    elements = problem.batch * problem.m * problem.n
    cores = min(chip.vector_cores, problem.batch * problem.m * ceil_div(problem.n, _SUMMED_COLUMNS))
    part_bytes = elements * F32.size
    load = max(part_bytes / cores / _hit_rate(chip), timing.copy_issue_cycles)
    add = part_bytes / cores / family.vector_bytes_per_cycle + timing.latency_cycles
    cycles = (splits + 1) * (load + add) + 2 * timing.l2_latency_cycles
    shared_us = (splits + 1) * part_bytes / family.l2_bytes_per_second * 1e6
    return timing.launch_us + max(cycles / chip.mhz, shared_us)


def _hit_rate(chip: Chip) -> float:
    return chip.family.paths[Space.GM, Space.L1].l2_rate or 1


def _miss_latency(chip: Chip, tasks: int, slice_bytes: float) -> float:
    timing = chip.family.timing
    load = min(1, min(tasks, chip.cores) * slice_bytes / (timing.miss_queue_kib * KIB))
    return timing.miss_latency_cycles + load * timing.miss_queue_cycles


def _load(
    problem: Matmul,
    clauses: MatmulClauses,
    is_a: bool,
    tile: tuple[int, int, int],
    tiles: tuple[int, int],
    depth: float,
) -> _Load:
    assert clauses.swizzle is not None
    chip, family, timing = problem.chip, problem.chip.family, problem.chip.family.timing
    line, size = timing.line_bytes, problem.element.size
    side, own, other = (tile[0], *tiles) if is_a else (tile[1], *tiles[::-1])
    layout, extent = (problem.a_layout, problem.m) if is_a else (problem.b_layout, problem.n)
    slice_bytes = min(side, extent) * depth * size

    stride = None if clauses.pad and problem.is_unaligned(is_a) else problem.stride_bytes(is_a)
    along_k = layout.order.is_row_major == is_a
    row = (min(tile[2], problem.k) if along_k else min(side, extent)) * size
    touched = requests = slice_bytes / line
    awaited, wasted, seeking = 0 if layout.is_blocked else touched, 0.0, 0.0
    if stride is not None and stride != row:
        alignment = gcd(stride, line)
        touched = slice_bytes / row * (row + line - gcd(row, line)) / line
        split = slice_bytes / min(row, max(alignment, timing.min_request_bytes))
        requests = touched if alignment == line else split
        wasted = min(1, timing.unaligned_row_bytes / row) * min(1, row / line)
        wasted *= 1 - gcd(alignment, row) / line
        # Rows along K go on from where the last slice left them.
        if not along_k:
            awaited, seeking = touched, timing.scattered_row_bytes / row

    # The tasks that run together cover `band` tiles across the swizzle's bands.
    width, direction = clauses.swizzle
    across, along = tiles[::-1] if direction else tiles
    together = min(chip.cores, own * other)
    band = min(across, max(width, together / along))
    is_across = is_a != bool(direction)
    panels = band if is_across else together / band
    uses = own * other / together * panels
    sharers = together / panels - 1
    # The operand along the bands is read once for each band, from L2 only if it fits.
    whole = extent * problem.k * size
    band_bytes = band * tile[direction] * (problem.k + extent) * size
    kept = _KEPT * chip.l2_bytes * timing.l2_usable / (whole + band_bytes)
    fetches = 1 if is_across else 1 + (across / band - 1) * max(0, 1 - kept)
    miss_share = min(1, own * fetches / uses)

    miss_latency = _miss_latency(chip, problem.batch * own * other, slice_bytes)
    spread = 0.0
    if clauses.shuffle_k:
        # Cores that start at different slices share some of the misses out among them.
        ways = min(sharers + 1, ceil_div(problem.k, tile[2]))
        sharers = (sharers + 1) / ways - 1
        spread = timing.miss_sharing * (1 - 1 / ways)
    conflicts = touched * sharers * timing.conflict_cycles

    def case(share: float, missed: float) -> _Case:
        miss_rate = min(timing.miss_bytes_per_cycle, _hit_rate(chip))
        per_byte = missed / miss_rate + (1 - missed) / _hit_rate(chip)
        requesting = requests * timing.request_cycles + missed * awaited * timing.nd2nz_miss_cycles
        cycles = max(slice_bytes * per_byte, requesting, timing.copy_issue_cycles)
        latency = timing.l2_latency_cycles + missed * miss_latency
        return _Case(share, cycles + missed * conflicts, latency)

    seconds = fetches * (1 + seeking) / (family.gm_bytes_per_second * timing.gm_efficiency)
    seconds += max(0, other - fetches) / family.l2_bytes_per_second
    memory = problem.batch * whole * (1 + wasted) * seconds * chip.mhz * 1e6
    return _Load((case(1 - miss_share, 0), case(miss_share, 1 - spread)), memory)


def _padding_us(problem: Matmul, clauses: MatmulClauses) -> float:
    family = problem.chip.family
    rate = family.gm_bytes_per_second * family.timing.gm_efficiency / 1e6
    return sum(
        family.timing.launch_us + problem.batch * extent * problem.k * problem.element.size / rate
        for is_a, extent in ((True, problem.m), (False, problem.n))
        if clauses.pad and problem.is_unaligned(is_a)
    )
