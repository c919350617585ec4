"""Running a kernel whose cores wait for each other: each core is a coroutine.

A core gives up its turn at a wait that is not ready. A mix kernel is compiled twice, for the cube
core without its `ascend.on_vector_cores`, and for a vector core with only those and what they
need. Each core also gives up its turn at every such region, so while no core has to wait, the ops
run in the order of the text.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.sync import CrossCoreOp
from ascend_dialect.ops.structure.launch import OnVectorCoresOp
from ascend_dialect.ops.structure.queues import QueueAccess
from ascend_dialect.runtime.codegen.compiler import Compiler, Plugin
from ascend_dialect.runtime.codegen.source import tuple_of
from ascend_dialect.runtime.interpreter.blocks import RunningBlock, RunningLaunch
from ascend_dialect.runtime.interpreter.machine import Core

Turns = Iterator[bool]
"""A core's code. Each item ends a turn, and says whether the core got any further in it."""


def takes_turns(kernel: FuncOp) -> bool:
    return any(isinstance(op, CrossCoreOp) for op in kernel.walk())


def _needed_by_vector_cores(kernel: FuncOp) -> set[Operation]:
    """Of the ops outside `ascend.on_vector_cores`: its backward slice, with control flow."""
    regions = [op for op in kernel.walk() if isinstance(op, OnVectorCoresOp)]
    needed: set[Operation] = set()
    pending = [inner for region in regions for inner in region.walk()]
    while pending:
        if (op := pending.pop()) in needed or op is kernel:
            continue
        needed.add(op)
        pending += filter(None, [op.parent_op()])
        pending += [x.owner for x in op.operands if isinstance(x.owner, Operation)]
        pending += filter(None, (block.last_op for r in op.regions for block in r.blocks))
    return needed


@dataclass
class _Mail:
    """Values that only the cube core can get, such as a scalar that it loads, on their way."""

    boxes: dict[Core, deque[Any]] = field(default_factory=lambda: defaultdict(deque))

    def post(self, cube: Core, values: Any) -> None:
        for partner in cube.partners:
            self.boxes[partner].append(values)

    def collect(self, core: Core) -> Generator[bool, None, Any]:
        has_moved = True
        while not self.boxes[core]:
            yield has_moved
            has_moved = False
        return self.boxes[core].popleft()


class _CoreCompiler(Compiler):
    """The code of a block's first core, or else of a vector core of a mix kernel's block."""

    is_coroutine = True

    def __init__(self, is_first: bool, kernel: FuncOp, mail: _Mail, *settings: Any) -> None:
        self._is_first, self._kernel, self._mail = is_first, kernel, mail
        self._needed = _needed_by_vector_cores(kernel)
        self._is_inside = False
        super().__init__(kernel, *settings)

    def operation(self, op: Operation) -> None:
        source = self.source
        is_outside = self.function is self._kernel and not self._is_inside
        is_mailed = is_outside and op in self._needed and isinstance(op, Instruction | QueueAccess)
        if isinstance(op, OnVectorCoresOp):
            self._vector_code(op)
        elif self._is_first or not is_outside:
            super().operation(op)
            if isinstance(op, CrossCoreOp):
                source.line("if core.is_waiting: yield True")
            if is_mailed:
                source.line(source.call(self._mail.post, "core", self._results(op)))
        elif is_mailed:
            source.line(
                f"{self._results(op)} = yield from {source.call(self._mail.collect, 'core')}"
            )
        elif op in self._needed:
            super().operation(op)

    def _results(self, op: Operation) -> str:
        return tuple_of(self.source.names(op.results))

    def _vector_code(self, op: OnVectorCoresOp) -> None:
        if not self._is_first:
            self._is_inside = True
            self.source.line(f"{self.source.name(op.body.block.args[0])} = core.half")
            self.block(op.body.block)
            self._is_inside = False
        self.source.line("yield True")


class TurnTakingKernel:
    def __init__(
        self,
        kernel: FuncOp,
        functions: Mapping[str, FuncOp],
        plugins: Sequence[Plugin],
        counts_steps: bool,
    ) -> None:
        self._mail = _Mail()
        self._first, self._vector = (
            _CoreCompiler(is_first, kernel, self._mail, functions, plugins, counts_steps)
            for is_first in (True, False)
        )

    def run(self, launch: RunningLaunch, parameters: Sequence[object]) -> None:
        """A block runs as far as it can. The next begins when all before it have ended or wait."""
        running: dict[RunningBlock, dict[Core, Turns]] = {}
        try:
            for index in range(launch.grid.blocks):
                block = launch.block(index)
                running[block] = {
                    core: (self._first if core is block.core else self._vector).coroutine(
                        core, *parameters
                    )
                    for core in block.cores
                }
                _advance(block, running)
                if running and not launch.are_blocks_joined:
                    raise launch.deadlock()
            while running:
                if not sum(_advance(block, running) for block in list(running)):
                    raise launch.deadlock()
        finally:
            self._mail.boxes.clear()


def _advance(block: RunningBlock, running: dict[RunningBlock, dict[Core, Turns]]) -> bool:
    """Give the block's cores turns until none can go on. Returns whether any could."""
    cores, rounds = running[block], 0
    while sum(_turn(core, cores) for core in list(cores) if not core.is_waiting):
        rounds += 1
    if not cores:
        del running[block]
        block.end()
    return rounds > 0


def _turn(core: Core, cores: dict[Core, Turns]) -> bool:
    if (has_moved := next(cores[core], None)) is None:
        del cores[core]
    return has_moved is not False
