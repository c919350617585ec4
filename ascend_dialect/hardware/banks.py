"""UB's banks, and the cycles that one repeat of a vector instruction waits for them.

Consecutive 32-byte blocks lie in consecutive groups of banks. A group serves a few reads and one
write in a cycle, and a bank serves one access. A repeat's result is written while the next repeat
is read. On A2, with 16 groups and a new bank every 64 KiB, an Add of contiguous operands has:

    lhs   rhs       dst        cycles
    0     0x4000    0x10000    2    both sources are in groups 0-7, and then both in 8-15
    0     0x4100    0x10000    1    they take turns
    0     0x4100    0x8000     2    rhs is read from the banks that dst is being written to
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from ascend_dialect.core.elements import BLOCK_BYTES


class Sweep(NamedTuple):
    """How the repeats of an instruction go over one operand, in bytes from its address."""

    buffer: int
    is_written: bool
    stride: int
    blocks: tuple[int, ...]
    """Those of the first repeat."""


@dataclass(frozen=True)
class Banks:
    groups: int
    reads_per_group: int
    banks_per_group: int
    span_bytes: int
    """From one bank of each group, addresses go on to the next after so many bytes."""

    @property
    def row_bytes(self) -> int:
        """After so many, addresses come back to the same bank."""
        sweep = self.groups * BLOCK_BYTES
        return sweep * self.banks_per_group if self.span_bytes == sweep else sweep

    def cycles(self, reads: Collection[int], writes: Collection[int]) -> int:
        """To read and to write some blocks at once. They are given by number."""
        groups, span, banks = self.groups, self.span_bytes // BLOCK_BYTES, self.banks_per_group
        in_bank = Counter((x % groups, x // span % banks) for x in (*reads, *writes))
        read, written = (Counter(x % groups for x in blocks) for blocks in (reads, writes))
        most_read = -(-max(read.values(), default=0) // self.reads_per_group)
        return max(most_read, *written.values(), *in_bank.values(), 0)


@lru_cache(1 << 14)
def cycles_per_repeat(
    banks: Banks,
    sweeps: Sequence[Sweep],
    addresses: Sequence[int],
    repeats: int,
    least: int,
    samples: int = 16,
) -> float:
    """The mean over about `samples` of the repeats, each of which takes at least `least` cycles."""

    def blocks(is_written: bool, repeat: int) -> set[int]:
        return {
            (addresses[sweep.buffer] + repeat * sweep.stride + offset) // BLOCK_BYTES
            for sweep in sweeps
            if sweep.is_written == is_written
            for offset in sweep.blocks
        }

    if repeats == 1:
        return max(banks.cycles(blocks(False, 0), ()), banks.cycles((), blocks(True, 0)), least)
    # An odd step meets every phase of a pattern whose period is a power of two.
    sample = range(0, repeats - 1, repeats // samples | 1)
    each = (banks.cycles(blocks(False, repeat + 1), blocks(True, repeat)) for repeat in sample)
    return sum(max(cycles, least) for cycles in each) / len(sample)
