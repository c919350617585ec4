"""Walking a SIMT kernel's IR, with a lane for each thread of a few blocks. `warps` prices it."""

from __future__ import annotations

import numpy as np
from xdsl.ir import Operation

from ascend_dialect.hardware.chips import Space
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.scalar import GetValueOp
from ascend_dialect.ops.instructions.sync import SYNC_OPS
from ascend_dialect.ops.structure.launch import BlockIdxOp, ThreadIdxOp, ThreadNumOp
from ascend_dialect.runtime.timing.kernel import ASSUMED_DATA, GridWalker, Walk
from ascend_dialect.runtime.timing.lanes import Lanes
from ascend_dialect.runtime.timing.walker import Action
from ascend_dialect.runtime.timing.warps import Warps


class SimtWalker(GridWalker):
    def walk(self) -> Walk:
        blocks, threads = self.launch.blocks, self.launch.threads or 0
        warps = self._warps = Warps(self.chip, blocks, threads)
        self.queries |= {BlockIdxOp: warps.block, ThreadIdxOp: warps.thread, ThreadNumOp: threads}
        body = self.prepare(self.function.body)
        if blocks and threads:
            body(warps.thread < threads)
        return self.result(warps.cores, warps.on_cores(self.function, self.steps))

    def prepare_op(self, op: Operation) -> Action | None:
        if isinstance(op, SYNC_OPS):
            return None
        if not isinstance(op, Instruction):
            return super().prepare_op(op)
        if isinstance(op, GetValueOp):
            self.bind(op.result, ASSUMED_DATA)
        read = self.reader([op.fields.get("count", 1)])
        sides = [
            (self.operand_place(op, side), self.is_random(op, side))
            for side, space in enumerate(op.spaces)
            if space is Space.GM
        ]

        def run(lanes: Lanes) -> None:
            is_on = np.ones(len(self._warps.thread)) if lanes is None else lanes
            addresses = [(place().address, is_random) for place, is_random in sides]
            self.steps.append(self._warps.access(op, np.maximum(read()[0], 0) * is_on, addresses))

        return run
