"""The time of each copy to or from GM: L2 hits, short and unaligned rows, and shared bandwidth.

A transfer is one execution of a copy on all the lanes, which count as simultaneous. L2 sees the
transfers in program order, and a tile is identified by its start address. Say four cores load the
A tiles of a 2 x 2 grid of output tiles:

    lane       0   1   2   3
    tile       A0  A0  A1  A1
    sharers    1   1   1   1     each tile is read by one other core
    fresh      0.5               half of the bytes requested are distinct
    missed     1                 on first use; later 0, unless the tiles have been evicted

`traffic_of` finds those figures, and `Traffic.times` turns them into cycles.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ascend_dialect.hardware.chips import KIB, Chip, Family, Space
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.runtime.timing.activities import Activity, Transfer, weighted
from ascend_dialect.runtime.timing.costs import changes_layout, path_of
from ascend_dialect.runtime.timing.lanes import Floats
from ascend_dialect.runtime.timing.pipes import TransferTimes


@dataclass
class Cache:
    """What the earlier launches of a call have left in L2. The call starts with it empty."""

    capacity: float
    _held: dict[int, float] = field(default_factory=dict[int, float])
    """Bytes of each buffer, by origin, the least recently used first."""

    def held(self, origin: int) -> float:
        return self._held.get(origin, 0)

    @property
    def room(self) -> float:
        return self.capacity - sum(self._held.values())

    def fill(self, footprints: dict[int, float]) -> None:
        total = sum(footprints.values())
        for origin, size in footprints.items():
            kept = size * min(1, self.capacity / max(total, 1))
            self._held[origin] = max(kept, self._held.pop(origin, 0))
        for origin in self._held:
            self._held[origin] = max(0, self._held[origin] + min(0, self.room))


@dataclass(frozen=True)
class Traffic:
    """The transfers of one launch. A table has a row for each, and a column for each lane."""

    ops: Sequence[Instruction]
    op_numbers: NDArray[np.intp]
    weights: Floats
    """By transfer: how many executions it stands for, if its loop was sampled."""
    rows: Floats
    row_bytes: Floats
    stride_alignment: Floats
    """The gcd of the rows' stride and the line size, in bytes."""
    alignment: Floats
    """The gcd of that and their start and length."""
    line_offset: Floats
    sharers: Floats
    """How many other cores read the same tile at the same time."""
    continues: NDArray[np.bool_]
    """Whether each row goes on where it ended in the op's last copy on that lane."""
    fresh: Floats
    """By transfer: its distinct bytes, as a share of those that its lanes ask for."""
    missed: Floats
    """By transfer: the share of those that is read from memory, or written back to it."""
    own_missed: Floats
    """The share of each lane's own read that is from memory."""
    least_bytes: float
    """The compulsory misses: what any order of these copies must read from memory."""

    @property
    def bytes(self) -> Floats:
        return self.rows * self.row_bytes

    @property
    def writes(self) -> NDArray[np.bool_]:
        return np.array([op.spaces[0] is Space.GM for op in self.ops], bool)[self.op_numbers]

    def awkward_shares(self, op_is_counted: Sequence[bool], line: int) -> tuple[float, float]:
        """The shares of the counted ops' bytes that are in unaligned rows, and in short ones."""
        size = self.bytes * (self.weights * np.array(op_is_counted)[self.op_numbers])[:, None]
        total = max(1, float(size.sum()))
        masks = self.stride_alignment < line, self.row_bytes < line / 2
        unaligned, short = (float(size[mask].sum()) / total for mask in masks)
        return unaligned, short

    def times(self, chip: Chip) -> TransferTimes:
        timing = chip.family.timing
        # Cores that share a tile all wait for its miss. A core that stalls falls behind, and then
        # hits on tiles that others fetched, so each lane's miss rate is blended with the mean.
        evened = min(1, timing.miss_sharing)
        misses = evened * self.missed[:, None] + (1 - evened) * self.own_missed
        misses *= ~self.writes[:, None]
        alone = self._cycles_alone(chip.family, misses)
        service = self._shared_seconds(chip.family) * chip.mhz * 1e6
        # A miss waits longer the more is queued. Each busy core is taken to ask for as much.
        queued = self.bytes * self.rows.any(0).sum()
        load = np.minimum(1, queued / (timing.miss_queue_kib * KIB))
        miss_latency = timing.miss_latency_cycles + load * timing.miss_queue_cycles
        latency = timing.l2_latency_cycles + misses * miss_latency
        return TransferTimes(alone, service.tolist(), latency, timing.drift_us * chip.mhz)

    def _cycles_alone(self, family: Family, misses: Floats) -> Floats:
        """The longest of a core's three limits: its bytes, its requests, and issuing the copy."""
        timing, line, size = family.timing, family.timing.line_bytes, self.bytes
        converts = self._by_op([changes_layout(op) for op in self.ops]).astype(bool)
        start = self.line_offset % self.stride_alignment
        lines = self.rows * np.ceil((self.row_bytes + start) / line)

        hit_rate = self._by_op([family.paths[path_of(op)].l2_rate for op in self.ops])
        miss_rate = np.minimum(timing.miss_bytes_per_cycle, hit_rate)
        flowing = size * (misses / miss_rate + (1 - misses) / hit_rate)

        request = np.maximum(self.stride_alignment, timing.min_request_bytes)
        pieces = self.rows * np.maximum(1, self.row_bytes / request)
        requesting = np.where(converts & (request < line), pieces, lines) * timing.request_cycles
        # ND2NZ waits for every line that it misses, but for one that its last copy began.
        awaited = converts * misses * np.where(self.continues, size / line, lines)
        requesting += awaited * timing.nd2nz_miss_cycles

        slowest = np.maximum(np.maximum(flowing, requesting), timing.copy_issue_cycles)
        return slowest + lines * misses * self.sharers * timing.conflict_cycles

    def _shared_seconds(self, family: Family) -> Floats:
        """By transfer. A write that stays in L2 takes nothing from the bandwidth of reads."""
        timing, line = family.timing, family.timing.line_bytes
        unaligned = (self.line_offset + self.row_bytes > line) * (1 - self.alignment / line)
        wasted = self.rows * np.minimum(self.row_bytes, timing.unaligned_row_bytes) * unaligned
        moved, missed = (self.bytes + wasted).sum(1), self.fresh * self.missed
        seeking = (self.rows * ~self.continues).sum(1) * timing.scattered_row_bytes
        in_memory = missed * (moved + seeking) / (family.gm_bytes_per_second * timing.gm_efficiency)
        return in_memory + (1 - missed) * moved * ~self.writes / family.l2_bytes_per_second

    def _by_op(self, values: Sequence[Any]) -> NDArray[Any]:
        return np.array(values)[self.op_numbers, None]


def traffic_of(
    launch: Sequence[Activity], width: int, cache: Cache, line: int, uncached: Collection[int] = ()
) -> Traffic:
    """Follow the transfers of a launch through L2. Reads from the origins `uncached` pass it by."""
    steps = [step for step, _ in weighted(launch) if type(step) is Transfer]
    count = len(steps)
    weights, inner_weights = (
        np.array([w for step, w in weighted(launch, 1, outermost) if type(step) is Transfer], float)
        for outermost in (True, False)
    )
    numbers: dict[Any, int] = {}
    op_numbers = np.array([numbers.setdefault(s.op, len(numbers)) for s in steps], np.intp)
    ops: list[Instruction] = list(numbers)
    shapes = np.array([step.rows for step in steps]).reshape(count, 3, width)
    rows, row_bytes, strides = shapes[:, 0], shapes[:, 1], shapes[:, 2].astype(np.int64)
    addresses = np.empty((count, width), np.int64)
    for row, step in zip(addresses, steps):
        row[:] = step.buffer.address
    line_offset, stride_alignment = addresses % line, np.gcd(strides, line)
    is_random = np.array([step.is_random for step in steps], bool)
    addresses[is_random] = -1 - np.arange(addresses.size).reshape(count, width)[is_random]

    size = rows * row_bytes
    writes = np.array([op.spaces[0] is Space.GM for op in ops], bool)[op_numbers]
    bypasses = np.array([step.buffer.origin in uncached for step in steps], bool) & ~writes
    tiles = _Tiles(addresses, size)
    distinct = tiles.by_transfer(tiles.size)
    new = tiles.by_transfer(tiles.size * tiles.is_first) * ~bypasses
    is_evicted = tiles.is_evicted(cache.capacity, inner_weights * ~bypasses)
    evicted = tiles.by_transfer(tiles.size * is_evicted)
    cold, footprints = _cold_shares(steps, writes, new * weights, cache)

    # L2 is write-back: a write costs memory's time only once L2 is full and must evict.
    filled = np.cumsum((new * np.where(writes, 1, cold) + evicted) * weights)
    missed = np.where(writes, (new + evicted) * (filled > cache.capacity), new * cold + evicted)
    own_missed = tiles.by_lane(tiles.is_first * cold[tiles.transfer] + is_evicted)
    cache.fill(footprints)
    return Traffic(
        ops,
        op_numbers,
        weights,
        rows,
        row_bytes,
        stride_alignment.astype(float),
        np.gcd(np.gcd(line_offset, row_bytes.astype(np.int64)), stride_alignment).astype(float),
        line_offset.astype(float),
        tiles.by_lane(tiles.lanes - 1) * ~writes[:, None],
        _continues(addresses, row_bytes, op_numbers) & ~bypasses[:, None],
        np.where(bypasses, 1, distinct / np.maximum(size.sum(1), 1)),
        np.where(bypasses, 1, missed / np.maximum(distinct, 1)),
        np.where(bypasses[:, None], 1, own_missed),
        float(((new * cold + size.sum(1) * bypasses) * weights)[~writes].sum()),
    )


def _continues(
    addresses: NDArray[np.int64], row_bytes: Floats, op_numbers: NDArray[np.intp]
) -> NDArray[np.bool_]:
    order = np.argsort(op_numbers, kind="stable")
    continues = np.zeros(addresses.shape, bool)
    continues[order[1:]] = np.diff(addresses[order], axis=0) == row_bytes[order[:-1]]
    return continues


class _Tiles:
    """Each use of a tile by one transfer, however many lanes share it, sorted by address."""

    def __init__(self, addresses: NDArray[np.int64], size: Floats) -> None:
        self._shape, width = addresses.shape, addresses.shape[1]
        (cells,) = np.nonzero(size.ravel())
        cells = cells[np.argsort(addresses.ravel()[cells], kind="stable")]
        address, transfer = addresses.ravel()[cells], cells // width
        is_new_tile = np.diff(address, prepend=address[:1] - 1) != 0
        (starts,) = np.nonzero(is_new_tile | (np.diff(transfer, prepend=-1) != 0))
        self._cells = cells
        self.lanes = np.diff(starts, append=len(cells))
        self.transfer: NDArray[np.intp] = transfer[starts]
        self.size: Floats = size.ravel()[cells[starts]]
        self.is_first = is_new_tile[starts]

    def by_transfer(self, values: Floats) -> Floats:
        return np.bincount(self.transfer, values, self._shape[0]).astype(float)

    def by_lane(self, values: NDArray[Any]) -> Floats:
        table = np.zeros(self._shape)
        table.ravel()[self._cells] = np.repeat(values, self.lanes)
        return table

    def is_evicted(self, capacity: float, weights: Floats) -> NDArray[np.bool_]:
        """Which uses find that the tile has left L2 since the one before.

        By Che's approximation of LRU, a tile stays for a fixed time after each use: the time for
        which the mean bytes held come to the capacity. Time is counted in bytes asked for.
        `weights` count the iterations that sampled inner loops skip, which add to reuse distances.
        """
        sizes = self.size * weights[self.transfer]
        if sizes[self.is_first].sum() <= capacity:
            return np.zeros_like(self.is_first)
        clock = np.cumsum(self.by_transfer(sizes))
        time, total = clock[self.transfer], clock[-1]
        gaps = np.diff(time, prepend=0)
        (firsts,) = np.nonzero(self.is_first)
        lasts = firsts + np.diff(firsts, append=len(time)) - 1
        gaps[firsts] = time[firsts] + total - time[lasts]
        order = np.argsort(gaps)
        gap, size = gaps[order], sizes[order]
        held = (np.cumsum(gap * size) + gap * (total - np.cumsum(size))) / total
        start = np.zeros(1)
        stay = np.interp(capacity, np.concatenate([start, held]), np.concatenate([start, gap]))
        return (gaps > stay) & ~self.is_first


def _cold_shares(
    steps: Sequence[Transfer], writes: NDArray[np.bool_], new: Floats, cache: Cache
) -> tuple[Floats, dict[int, float]]:
    """By transfer, the share of its new tiles that L2 lacks; and the bytes used of each buffer.

    The first use of a start address need not miss. Its tile may overlap others, be a row that a
    gather picks again, or have been written in other pieces, by this launch or an earlier one.
    """
    origins = np.array([step.buffer.origin for step in steps], np.int64)
    cold, footprints = np.ones(len(steps)), dict[int, float]()
    for origin, size in {step.buffer.origin: step.buffer.size for step in steps}.items():
        (own,) = np.nonzero(origins == origin)
        reads = own[~writes[own]]
        asked, written = new[reads].sum(), min(size, new[own[writes[own]]].sum())
        is_random = any(steps[int(number)].is_random for number in reads)
        used = -size * np.expm1(-asked / size) if is_random and size else min(asked, size)
        footprints[origin] = max(used, written)
        if used:
            is_produced = writes[own[0]]
            present = max(cache.held(origin), min(written, cache.capacity) if is_produced else 0)
            again = (asked - used) * max(0, 1 - cache.capacity / used)
            cold[reads] = (used * max(0, 1 - present / used) + again) / asked
    return cold, footprints
