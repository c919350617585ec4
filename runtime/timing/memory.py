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

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ascend_dialect.hardware.chips import Chip, Space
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
    line_offset: Floats
    sharers: Floats
    """How many other cores read the same tile at the same time."""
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
        family, timing, hertz = chip.family, chip.family.timing, chip.mhz * 1e6
        line, size, reads = timing.line_bytes, self.bytes, ~self.writes[:, None]
        missed = self.missed[:, None]

        def by_op(values: Sequence[Any]) -> NDArray[Any]:
            return np.array(values)[self.op_numbers, None]

        shortest = np.maximum(self.stride_alignment, timing.min_request_bytes)
        request = np.where(by_op([changes_layout(op) for op in self.ops]), shortest, line)
        start = self.line_offset % self.stride_alignment
        whole = np.ceil((self.row_bytes + start) / line)
        requests = self.rows * np.where(
            request < line, np.maximum(1, self.row_bytes / request), whole
        )

        hit_rate = by_op([family.paths[path_of(op)].l2_rate for op in self.ops])
        # Cores that share a tile all wait for its miss. A core that stalls falls behind, and then
        # hits on tiles that others fetched, so each lane's miss rate is blended with the mean.
        evened = min(1, timing.miss_sharing)
        slow = (evened * missed + (1 - evened) * self.own_missed) * reads
        flowing = size * (slow / timing.miss_bytes_per_cycle + (1 - slow) / hit_rate)
        alone = np.maximum(
            np.maximum(flowing, requests * timing.request_cycles), timing.copy_issue_cycles
        )
        alone += self.rows * whole * self.sharers * timing.conflict_cycles

        unaligned = np.where(
            self.line_offset + self.row_bytes > line, 1 - self.stride_alignment / line, 0
        )
        wasted = self.rows * np.minimum(self.row_bytes, timing.unaligned_row_bytes) * unaligned
        moved, from_memory = (size + wasted).sum(1), self.fresh * self.missed
        service = moved * (
            from_memory / (family.gm_bytes_per_second * timing.gm_efficiency)
            + (1 - from_memory) / family.l2_bytes_per_second
        )
        drift = timing.drift_us * chip.mhz
        latency = timing.l2_latency_cycles + slow * timing.miss_latency_cycles
        return TransferTimes(alone, (service * hertz).tolist(), latency, drift)


def traffic_of(launch: Sequence[Activity], width: int, cache: Cache, line: int) -> Traffic:
    """Follow the transfers of a launch through L2."""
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
    line_offset = (addresses % line).astype(float)
    is_random = np.array([step.is_random for step in steps], bool)
    addresses[is_random] = -1 - np.arange(addresses.size).reshape(count, width)[is_random]

    size = rows * row_bytes
    writes = np.array([op.spaces[0] is Space.GM for op in ops], bool)[op_numbers]
    tiles = _Tiles(addresses, size)
    distinct = tiles.by_transfer(tiles.size)
    new = tiles.by_transfer(tiles.size * tiles.is_first)
    is_evicted = tiles.is_evicted(cache.capacity, inner_weights)
    evicted = tiles.by_transfer(tiles.size * is_evicted)
    cold, footprints = _cold_shares(steps, writes, new * weights, cache)

    # L2 is write-back: a write costs memory's time only once L2 is full and must evict.
    filled = np.cumsum((new * np.where(writes, 1, cold) + evicted) * weights)
    missed = np.where(writes, (new + evicted) * (filled > cache.capacity), new * cold + evicted)
    cache.fill(footprints)
    return Traffic(
        ops,
        op_numbers,
        weights,
        rows,
        row_bytes,
        np.gcd(strides, line).astype(float),
        line_offset,
        tiles.by_lane(tiles.lanes - 1) * ~writes[:, None],
        distinct / np.maximum(size.sum(1), 1),
        missed / np.maximum(distinct, 1),
        tiles.by_lane(tiles.is_first * cold[tiles.transfer] + is_evicted),
        float((new * cold * weights)[~writes].sum()),
    )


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
        self.transfer = transfer[starts]
        self.size = size.ravel()[cells[starts]]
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
        lasts = np.append(firsts[1:], len(time)) - 1
        gaps[firsts] = time[firsts] + total - time[lasts]
        order = np.argsort(gaps)
        gap, size = gaps[order], sizes[order]
        held = (np.cumsum(gap * size) + gap * (total - np.cumsum(size))) / total
        return (gaps > np.interp(capacity, np.append(0, held), np.append(0, gap))) & ~self.is_first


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
