"""Signals that cores send each other through GM, as IBSet and the software SyncAll do.

On the chip, one core writes a word and another polls it. Here the word is a mailbox, which holds
the sender's clock for each signal, so that the checker knows what the signal orders.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable

from ascend_dialect.runtime.interpreter.checks.joined import LaunchLanes
from ascend_dialect.runtime.interpreter.checks.signals import Clock
from ascend_dialect.runtime.interpreter.machine import SCALAR, Core


class Mailboxes:
    """For one launch. A mailbox is known by its address."""

    def __init__(self, join_blocks: Callable[[], LaunchLanes]) -> None:
        self._join_blocks = join_blocks
        self._posted: dict[int, list[Clock]] = defaultdict(list)
        self._taken: Counter[tuple[int, Core | None]] = Counter()

    def post(self, core: Core, address: int) -> None:
        """The signal follows all that the core's scalar unit has waited for."""
        clock = self._join_blocks().exported(core.finished(SCALAR), core.place.serial)
        self._posted[address].append(clock)

    def take(self, core: Core, address: int, *, is_broadcast: bool) -> bool:
        """Whether the next signal has come. Every core gets each signal of a broadcast."""
        reader, posted = (address, core if is_broadcast else None), self._posted[address]
        if self._taken[reader] == len(posted):
            return False
        clock = posted[self._taken[reader]]
        self._taken[reader] += 1
        core.wait(SCALAR, self._join_blocks().imported(clock, core.place.serial))
        return True
