"""Whether the flags that the vendor's compiler inserted order the pipes of an exported kernel.

It works from what it can tell of our buffers, and an export that misled it would still give the
right values in program order. Each pipe has a vector clock, and each 32-byte block remembers when
each pipe last read and wrote it. Hazards within one pipe are not checked.
"""

import re
from collections import defaultdict, deque

import numpy as np

from support.hivm import BLOCK, CAPACITY, Buffer, Core

PIPES = ("S", "V", "M", "MTE1", "MTE2", "MTE3", "FIX")
MOVERS = {"load_": "MTE2", "nd2nz_": "MTE2", "set_l1_": "MTE2", "store_": "MTE3", "fixpipe_": "FIX"}
BINARY = ("vadd_", "vsub_", "vmul_")


class FlaggedCore(Core):
    def __init__(self, block, blocks):
        super().__init__(block, blocks)
        self.clocks = {pipe: np.zeros(len(PIPES), int) for pipe in PIPES}
        self.flags = defaultdict(deque)
        self.touched = {
            space: np.zeros((2, size // BLOCK, len(PIPES)), np.int32)
            for space, size in CAPACITY.items()
        }

    def run_kernel(self, body, buffers):
        super().run_kernel(body, buffers)
        left = [flag for flag, pending in self.flags.items() if pending]
        assert not left, f"flags {left} are still set at the end"

    def execute(self, name, op, operands):
        if name in ("hivm.hir.set_flag", "hivm.hir.wait_flag"):
            pipes = [keyword(op, side, "PIPE_") for side in ("set_pipe", "wait_pipe")]
            number = operands[0] if operands else int(keyword(op, "static_event_id", "EVENT_ID"))
            (self.set if "set" in name else self.wait)(*pipes, number)
        elif name == "hivm.hir.pipe_barrier" and keyword(op, "pipe", "PIPE_") == "ALL":
            latest = np.max(list(self.clocks.values()), axis=0)
            self.clocks = {pipe: latest.copy() for pipe in PIPES}
        elif name in ("memref.load", "memref.store"):
            writes = name == "memref.store"
            self.access("S", operands[writes], writes, name)
        elif name == "func.call":
            self.call(op.properties["callee"].string_value(), operands)
        return super().execute(name, op, operands)

    def call(self, name, operands):
        if name.startswith("mma_tile_"):
            return self.mmad(name, operands)
        pipe = next((pipe for start, pipe in MOVERS.items() if name.startswith(start)), "V")
        inputs = 2 if name.startswith(BINARY) else 1
        for position, operand in enumerate(operands):
            if isinstance(operand, Buffer):
                self.access(pipe, operand, position >= inputs, name)

    def mmad(self, name, operands):
        """It waits for each operand and frees it by itself, given event ids other than -1."""
        for tile, full, free in zip(operands[:2], operands[7:9], operands[9:11]):
            if full != -1:
                self.wait("MTE2", "MTE1", full)
            self.access("MTE1", tile, False, name)
            if free != -1:
                self.set("MTE1", "MTE2", free)
        self.clocks["M"] = np.maximum(self.clocks["M"], self.clocks["MTE1"])
        self.access("M", operands[6], True, name)

    def set(self, source, target, number):
        pending = self.flags[source, target, number]
        assert not pending, f"{source}_{target} {number} is set twice"
        pending.append(np.maximum(self.clocks[source], self.clocks["S"]))

    def wait(self, source, target, number):
        pending = self.flags[source, target, number]
        assert pending, f"nothing sets {source}_{target} {number}"
        self.clocks[target] = np.maximum(self.clocks[target], pending.popleft())

    def access(self, pipe, buffer, writes, name):
        if buffer.space == "gm" or 0 in buffer.shape:
            return
        # The scalar unit issues every instruction, after its own earlier work.
        clock = self.clocks[pipe] = np.maximum(self.clocks[pipe], self.clocks["S"])
        own = PIPES.index(pipe)
        clock[own] += 1
        base = self.memories[buffer.space].ctypes.data
        first, end = (x - base for x in np.lib.array_utils.byte_bounds(buffer.array))
        read, written = self.touched[buffer.space][:, first // BLOCK : -(-end // BLOCK)]
        earlier = (np.maximum(read, written) if writes else written).max(axis=0)
        unordered = [other for other, is_late in zip(PIPES, earlier > clock) if is_late]
        assert not unordered, f"{name} on {pipe} races with {unordered} at {buffer.space} {first}"
        (written if writes else read)[:, own] = clock[own]


def keyword(op, name, prefix):
    return re.search(rf"{prefix}(\w+)", str(op.properties[name]))[1]
