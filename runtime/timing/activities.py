"""Activities: all that takes time or makes a pipe wait, in program order.

Time is kept on named clocks: `free` and `done` for each pipe, `issued` for the scalar unit, and one
for each flag. An activity only adds constants to clocks and takes their maximum. An op that
holds V for 40 cycles, with a latency of 28, is

    free' = max(free + 40, issued + 40)
    done' = max(free + 68, issued + 68, done)

This is a linear map in the (max, +) semiring. So a sequence of activities, even a whole loop, is
one matrix: a `Summary`. Each clock is an array with an element for each lane.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, TypeAlias

from xdsl.ir import Operation

from ascend_dialect.hardware.chips import CoreKind, Pipe
from ascend_dialect.ops.instructions.sync import SyncMode
from ascend_dialect.runtime.timing.lanes import Floats, Lanes, Number

Half: TypeAlias = int | None
"""Which vector core of a mix kernel's block. None is its cube core, or any other kernel's core."""
PIPE_ORDER = (Pipe.MTE2, Pipe.MTE1, Pipe.M, Pipe.FIX, Pipe.V, Pipe.MTE3, Pipe.S)
"""The order in which data flows through the pipes."""


@dataclass(frozen=True, eq=False, slots=True)
class PipeClocks:
    """One pipe of one core, with the names of its clocks."""

    core: CoreKind
    half: int | None
    """Which vector core of its AI core this is, in a mix kernel."""
    pipe: Pipe
    issued: str
    """When the scalar unit gets to the next instruction."""
    free: str
    """When the pipe can start it."""
    done: str
    """When all that the pipe has started is finished."""
    memory: str
    """When memory will have served the copies that this pipe has made on all cores."""


@cache
def clocks_of(core: CoreKind, half: int | None, pipe: Pipe) -> PipeClocks:
    issued, name = f"{half} S", f"{half} {pipe.name}"
    free, done = (issued, issued) if pipe is Pipe.S else (f"{name} free", f"{name} done")
    return PipeClocks(core, half, pipe, issued, free, done, f"{name} memory")


class GmAddress(NamedTuple):
    """A place in GM, within the kernel argument that has `size` bytes from `origin`."""

    origin: int
    size: int
    address: Number


@dataclass(eq=False, slots=True)
class Work:
    """An instruction that stays on chip, or the scalar unit's share of a block."""

    op: Operation
    queue: PipeClocks
    lanes: Lanes
    cycles: float
    latency: float = 0
    amount: float = 0
    """Bytes written, or for an Mmad its multiplications."""


@dataclass(eq=False, slots=True)
class Transfer:
    """A copy between GM and the chip, whose time depends on what the other cores do."""

    op: Operation
    queue: PipeClocks
    lanes: Lanes
    buffer: GmAddress
    rows: Floats
    """The count, bytes and stride of its runs in GM, by lane. Zero for a lane that is off."""
    is_random: bool
    """Whether data decides the address."""
    number: int


@dataclass(eq=False, slots=True)
class SetFlag:
    op: Operation
    queue: PipeClocks
    lanes: Lanes
    flag: str


@dataclass(eq=False, slots=True)
class WaitFlag:
    op: Operation
    queue: PipeClocks
    lanes: Lanes
    flag: str
    is_global: bool = False
    """Whether it waits until every lane has set the flag."""


@dataclass(eq=False, slots=True)
class CounterAccess:
    """A cross-core set, or with no mode a wait. `counters.py` turns them into flags."""

    op: Operation
    queue: PipeClocks
    lanes: Lanes
    mode: SyncMode | None
    id: int


@dataclass(eq=False, slots=True)
class Follow:
    """Moves each of the clocks `later` on to at least `delay` after all of `earlier`."""

    later: Sequence[str]
    earlier: Sequence[str]
    delay: float
    lanes: Lanes


@dataclass(eq=False, slots=True)
class Barrier:
    queues: Sequence[PipeClocks]
    lanes: Lanes


@dataclass(eq=False, slots=True)
class Summary:
    """On-chip activities as a (max, +) matrix: clock i becomes max(matrix[i] + clocks)."""

    steps: Sequence[Activity]
    clocks: Sequence[str]
    matrix: Floats


@dataclass(eq=False, slots=True)
class Summarised:
    summary: Summary
    lanes: Lanes


@dataclass(eq=False, slots=True)
class Sample:
    """Iterations of a long loop, which stand for `more` times as many that follow them."""

    steps: Sequence[Activity]
    lanes: Lanes
    more: float
    is_outermost: bool = False
    """Whether every loop around this one runs only once."""


Activity: TypeAlias = (
    Work | Transfer | SetFlag | WaitFlag | CounterAccess | Follow | Barrier | Summarised | Sample
)


def weighted(
    steps: Sequence[Activity], weight: float = 1, outermost: bool = True
) -> Iterator[tuple[Activity, float]]:
    """Each activity, with how many executions it stands for.

    With `outermost=False`, the iterations that an outermost `Sample` skips are not counted.
    """
    for step in steps:
        if type(step) is Sample:
            more = step.more if outermost or not step.is_outermost else 0
            yield from weighted(step.steps, weight * (1 + more), outermost)
        else:
            yield step, weight
