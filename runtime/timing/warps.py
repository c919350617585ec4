"""The time of a SIMT launch. Here a lane is a thread, in one of three sample blocks.

A block takes the longest of three times:

- Throughput: each warp pays for every distinct line of GM that an access touches. Threads that
  read adjacent elements coalesce into a few lines; at indices read from data, each has its own.
- Latency: one thread's accesses wait for one another.
- Bandwidth: its reads or its writes, whichever are more, at this core's share of GM's rate.

The blocks run in waves, one on each vector core: 130 blocks on 64 cores take three waves.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from xdsl.ir import Operation

from ascend_dialect.core.index import ceil_div
from ascend_dialect.hardware.chips import Chip, CoreKind, Pipe
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.runtime.timing.activities import (
    Activity,
    Barrier,
    Sample,
    Work,
    clocks_of,
    weighted,
)
from ascend_dialect.runtime.timing.lanes import Floats, Number

_SAMPLE_BLOCKS = 3
_VECTOR = clocks_of(CoreKind.VECTOR, None, Pipe.V)
_SCALAR = clocks_of(CoreKind.VECTOR, None, Pipe.S)


class Warps:
    def __init__(self, chip: Chip, blocks: int, threads: int) -> None:
        self._chip, self._blocks, warp = chip, blocks, chip.family.warp_threads
        self.cores = max(1, min(blocks, chip.vector_cores))
        sample = np.unique(np.linspace(0, max(0, blocks - 1), _SAMPLE_BLOCKS).astype(np.int64))
        self._shape = len(sample), ceil_div(threads, warp), warp
        block, thread = np.divmod(np.arange(np.prod(self._shape)), self._shape[1] * warp or 1)
        self.block, self.thread = sample[block], thread
        """Of each lane. A block's last warp is filled up with threads that do not exist."""

    def access(self, op: Instruction, counts: Floats, sides: Sequence[tuple[Number, bool]]) -> Work:
        """Each lane moves `counts` elements. A side is a GM address, and whether it is random."""
        timing, turns = self._chip.family.timing, counts.reshape(self._shape).max(2)
        lines = sum((self._lines(*side, counts > 0) for side in sides), np.zeros(turns.shape))
        cycles = float((lines * turns).sum(1).max()) * timing.simt_line_cycles
        turn = len(sides) * timing.latency_cycles
        chain = len(sides) * timing.simt_latency_cycles + float(turns.max()) * turn
        amount = float(counts.sum()) * op.elements[0].size / self._shape[0]
        return Work(op, _VECTOR, None, cycles, chain, amount)

    def _lines(self, address: Number, is_random: bool, is_on: Number) -> Floats:
        """How many distinct lines of GM each warp touches."""
        line_bytes = self._chip.family.timing.simt_line_bytes
        line = np.arange(len(is_on)) if is_random else address // line_bytes
        lines = np.sort(np.where(is_on, line, -1).reshape(self._shape))
        return (np.diff(lines, prepend=-1) != 0).sum(2).astype(float)

    def on_cores(self, kernel: Operation, accesses: Sequence[Activity]) -> list[Activity]:
        """The activities of the whole launch, with a lane for each of `cores`."""
        chip, blocks, width = self._chip, self._blocks, self.cores
        timing, totals = chip.family.timing, dict[Operation, Work]()
        for access, weight in weighted(accesses):
            assert isinstance(access, Work)
            total = totals.setdefault(access.op, Work(access.op, _VECTOR, None, 0))
            total.cycles += access.cycles * weight
            total.latency += access.latency * weight
            total.amount += access.amount * weight
        works = list(totals.values())
        # Other warps hide one warp's latency, so the three limits overlap and the longest counts.
        bandwidth = chip.family.gm_bytes_per_second * timing.gm_efficiency / (chip.mhz * 1e6)
        busy = sum(work.cycles for work in works)
        waiting = sum(work.latency for work in works)
        streaming = max(_bytes(works, "src"), _bytes(works, "dst")) * width / bandwidth
        stretch = max(busy, waiting, streaming) / (busy or 1)
        waves = ceil_div(blocks, width)
        start = timing.block_start_us * chip.mhz * blocks / chip.vector_cores / max(waves, 1)
        share = blocks / max(1, waves * width)
        steps: list[Activity] = [Work(kernel, _SCALAR, None, start)]
        steps += [
            replace(work, cycles=work.cycles * stretch, latency=0, amount=work.amount * share)
            for work in works
        ]
        steps.append(Barrier([_VECTOR, _SCALAR], None))
        return [Sample(steps, None, waves - 1)] if waves > 1 else steps


def _bytes(works: Sequence[Work], role: str) -> float:
    """So a copy takes as long as the load and the store that it is in Ascend C."""
    return sum(x.amount for x in works if isinstance(x.op, Instruction) and role in x.op.roles)
