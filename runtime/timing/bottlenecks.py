"""What limits the slowest core of a launch."""

from __future__ import annotations

from ascend_dialect.hardware.chips import Pipe
from ascend_dialect.interface.contract import KernelKind
from ascend_dialect.runtime.timing.launches import LaunchTime

_ROLES = {
    Pipe.MTE2: "loads from GM",
    Pipe.MTE1: "loads from L1",
    Pipe.M: "the cube",
    Pipe.FIX: "stores from L0C",
    Pipe.V: "the vector unit",
    Pipe.MTE3: "stores to GM",
    Pipe.S: "the scalar unit",
}
_SATURATED = 0.85
"""Memory counts as the bottleneck once it is in use for this share of a kernel."""
_STARVED = 0.6
"""No pipe counts as the bottleneck if none is busy for this share."""
_NOTABLE = 0.25


def bottleneck_of(launch: LaunchTime) -> str:
    """Apart from the time that it takes to start."""
    return _diagnosis(launch)[1]


def bottleneck_in_brief(launch: LaunchTime) -> str:
    return "launch overhead" if 2 * launch.overhead_us > launch.time_us else _diagnosis(launch)[0]


def _diagnosis(launch: LaunchTime) -> tuple[str, str]:
    """In a few words, and in full."""
    if launch.kind is KernelKind.SIMT:
        return "accesses to GM", "the threads' accesses to GM"
    queue, busy = max(launch.usage.busy.items(), key=lambda item: item[1][launch.slowest])
    share, rows = busy[launch.slowest] / launch.cycles, _rows(launch, queue.pipe)
    if launch.memory_cycles > _SATURATED * launch.cycles:
        return "GM bandwidth", "the bandwidth of GM and L2, which the cores share" + rows
    pipe = f"{queue.pipe.name} ({_ROLES[queue.pipe]}), busy for {share:.0%} of the kernel"
    if share < _STARVED:
        return "latency and waits", f"latency and waits; the busiest pipe is {pipe}"
    return _ROLES[queue.pipe], pipe + rows


def _rows(launch: LaunchTime, pipe: Pipe) -> str:
    """What is wrong with the rows that a pipe moves, if much is."""
    traffic, line = launch.traffic, launch.chip.family.timing.line_bytes
    is_own = [op.pipe(launch.chip) is pipe for op in traffic.ops]
    unaligned, short = traffic.awkward_shares(is_own, line) if any(is_own) else (0, 0)
    if unaligned > _NOTABLE:
        return f"; row strides are not multiples of {line} bytes"
    return f"; rows are shorter than {line // 2} bytes" if short > _NOTABLE else ""
