"""SIMT kernels. Here a lane is a thread, in one of three sample blocks.

A block takes the longest of three times:

- Throughput: each warp pays for every distinct line of GM that an access touches. Threads that
  read adjacent elements coalesce into a few lines; at indices read from data, each has its own.
- Latency: one thread's accesses wait for one another.
- Bandwidth: its bytes, at this core's share of GM's rate.

The blocks run in waves, one on each vector core: 130 blocks on 64 cores take three waves.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from xdsl.ir import Operation

from ascend_dialect.core.index import ceil_div
from ascend_dialect.hardware.chips import CoreKind, Pipe, Space
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.scalar import GetValueOp
from ascend_dialect.ops.instructions.sync import SYNC_OPS
from ascend_dialect.ops.structure.launch import BlockIdxOp, ThreadIdxOp, ThreadNumOp
from ascend_dialect.runtime.timing.activities import (
    Activity,
    Barrier,
    Sample,
    Work,
    clocks_of,
    weighted,
)
from ascend_dialect.runtime.timing.kernel import ASSUMED_DATA, GridWalker, Walk
from ascend_dialect.runtime.timing.lanes import Floats, Lanes, Number
from ascend_dialect.runtime.timing.walker import Action

_SAMPLE_BLOCKS = 3
_QUEUE = clocks_of(CoreKind.VECTOR, None, Pipe.V)


class SimtWalker(GridWalker):
    def walk(self) -> Walk:
        chip, blocks, threads = self.chip, self.launch.blocks, self.launch.threads or 0
        timing, warp = chip.family.timing, chip.family.warp_threads
        sample = np.unique(np.linspace(0, max(0, blocks - 1), _SAMPLE_BLOCKS).astype(np.int64))
        self._shape = len(sample), ceil_div(threads, warp), warp
        block, thread = np.divmod(np.arange(np.prod(self._shape)), self._shape[1] * warp or 1)
        self.queries |= {BlockIdxOp: sample[block], ThreadIdxOp: thread, ThreadNumOp: threads}
        body = self.prepare(self.function.body)
        if blocks and threads:
            body(thread < threads)

        width = max(1, min(blocks, chip.vector_cores))
        totals: dict[Operation, Work] = {}
        for step, weight in weighted(self.steps):
            assert isinstance(step, Work)
            total = totals.setdefault(step.op, Work(step.op, _QUEUE, None, 0))
            total.cycles += step.cycles * weight
            total.latency += step.latency * weight
            total.amount += step.amount * weight
        works = list(totals.values())
        waves = ceil_div(blocks, width)
        bandwidth = chip.family.gm_bytes_per_second * timing.gm_efficiency / (chip.mhz * 1e6)
        busy = sum(work.cycles for work in works)
        waiting = sum(work.latency for work in works)
        streaming = sum(work.amount for work in works) * width / bandwidth
        # Other warps hide one warp's latency, so the three times overlap.
        stretch = max(busy, waiting, streaming) / (busy or 1)
        start = timing.block_start_us * chip.mhz * blocks / chip.vector_cores / max(waves, 1)
        steps: list[Activity] = [
            Work(self.function, clocks_of(CoreKind.VECTOR, None, Pipe.S), None, start)
        ]
        share = blocks / max(1, waves * width)
        steps += [
            replace(work, cycles=work.cycles * stretch, latency=0, amount=work.amount * share)
            for work in works
        ]
        steps.append(Barrier([_QUEUE, clocks_of(CoreKind.VECTOR, None, Pipe.S)], None))
        if waves > 1:
            steps = [Sample(steps, None, waves - 1)]
        return Walk(self.function, self.launch, width, steps, self.is_sampled, self.reads_data)

    def prepare_op(self, op: Operation) -> Action | None:
        if isinstance(op, SYNC_OPS):
            return None
        if not isinstance(op, Instruction):
            return super().prepare_op(op)
        if isinstance(op, GetValueOp):
            self.bind(op.result, ASSUMED_DATA)
        timing, size = self.chip.family.timing, op.elements[0].size
        read = self.reader([op.fields.get("count", 1)])
        sides = [
            (self.operand_place(op, side), self.is_random(op, side))
            for side, space in enumerate(op.spaces)
            if space is Space.GM
        ]

        def run(lanes: Lanes) -> None:
            counts = np.maximum(read()[0], 0) * (
                np.ones(np.prod(self._shape)) if lanes is None else lanes
            )
            turns = counts.reshape(self._shape).max(2)
            lines = sum(
                (self._lines(place().address, is_random, counts > 0) for place, is_random in sides),
                np.zeros(turns.shape),
            )
            cycles = float((lines * turns).sum(1).max()) * timing.simt_line_cycles
            turn = len(sides) * timing.latency_cycles
            chain = len(sides) * timing.simt_latency_cycles + float(turns.max()) * turn
            amount = float(counts.sum()) * size / self._shape[0]
            self.steps.append(Work(op, _QUEUE, None, cycles, chain, amount))

        return run

    def _lines(self, address: Number, is_random: bool, is_on: Number) -> Floats:
        """How many distinct lines of GM each warp touches."""
        line = (
            np.arange(len(is_on))
            if is_random
            else address // self.chip.family.timing.simt_line_bytes
        )
        lines = np.sort(np.where(is_on, line, -1).reshape(self._shape))
        return (np.diff(lines, prepend=-1) != 0).sum(2).astype(float)
