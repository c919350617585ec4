"""The requests of `ascendc/signals.h`, whose calls synchronise cores through a workspace in GM."""

from __future__ import annotations

from ascend_dialect.core.elements import BLOCK_BYTES
from ascend_dialect.errors import KernelError
from ascend_dialect.frontends.ascendc.memory import Allocation, GlobalMemory
from ascend_dialect.frontends.ascendc.stacks import Stack
from ascend_dialect.interface.contract import KernelKind
from ascend_dialect.runtime.interpreter.blocks import RunningLaunch
from ascend_dialect.runtime.interpreter.machine import Core


class Signals:
    def __init__(self, memory: GlobalMemory) -> None:
        self._memory = memory
        self._waits: dict[Core, tuple[int, Stack]] = {}

    def post(self, launch: RunningLaunch, core: Core, address: int) -> None:
        self._place_of(address)
        launch.mailboxes.post(core, address)

    def publish(self, launch: RunningLaunch, core: Core, address: int, size: int) -> None:
        """Post a signal that is a value too, which the program is about to store."""
        allocation, _ = self._place_of(address, size)
        buffer = allocation.buffer
        buffer.memories[0].define(buffer.start + address - allocation.start, size)
        launch.mailboxes.post(core, address)

    def take(
        self, launch: RunningLaunch, core: Core, address: int, is_broadcast: bool, stack: Stack
    ) -> bool:
        self._place_of(address)
        _require_a_core_for_each_block(core)
        self._waits[core] = address, stack
        if has_come := launch.mailboxes.take(core, address, is_broadcast=is_broadcast):
            del self._waits[core]
        return has_come

    def deadlock(self) -> tuple[KernelError, Stack] | None:
        """The first core that still waits for a signal, and where it does."""
        for core, (address, stack) in self._waits.items():
            message = f"deadlock: {core.place} waits for a signal at {self._place_of(address)[1]}"
            note = "fix: make another core send it, with the same workspace and ids"
            return KernelError("deadlock", f"{message}, which never comes", notes=[note]), stack
        return None

    def _place_of(self, address: int, length: int = BLOCK_BYTES) -> tuple[Allocation, str]:
        allocation = self._memory.nearest(address)
        if allocation is None or allocation.is_freed:
            raise KernelError("bounds", "the workspace of this call is not in GM")
        start, size = address - allocation.start, allocation.buffer.root.size
        place = f"bytes {start} to {start + length} of {allocation.name}"
        if not 0 <= start <= size - length:
            raise KernelError("bounds", f"this call's signal needs {place}, which has {size}")
        return allocation, place


def _require_a_core_for_each_block(core: Core) -> None:
    chip, blocks = core.run.chip, core.grid.blocks
    cores = chip.vector_cores if core.grid.kind is KernelKind.VECTOR else chip.cores
    if blocks > cores:
        message = f"deadlock: {blocks} blocks signal each other, but {chip.name} runs {cores}"
        note = f"fix: launch at most {cores} blocks, and loop over the work in each"
        raise KernelError("deadlock", f"{message} at a time", notes=[note])
