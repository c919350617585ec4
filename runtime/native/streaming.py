"""Nontemporal stores for large buffers, and software prefetches that overlap them.

A burst of prefetches would fill the CPU's miss buffers and stall. So `@ascend_will_read` only puts
the addresses of the next tile's cache lines in a queue, and the work on this tile drains it:

    @ascend_will_read(%x, %next, 4096)    queues 64 lines
    64 bytes of nontemporal stores        prefetch one of them
    @ascend_has_time(8)                   prefetches eight

None of this changes a result, and small buffers skip it.
"""

from __future__ import annotations

from ascend_dialect.interface.loops_stage import (
    CACHE_LINE,
    LARGE_BYTES,
    STREAMED_PIECE,
    UNCACHED_BYTES,
)
from ascend_dialect.runtime.native.writer import I64, POINTER, Value, Writer

_QUEUE_LINES = 8192
_SHORTEST_QUEUED = 4 * CACHE_LINE
"""Shorter runs are prefetched at once, since no nontemporal store may come to take them."""
_NEAREST_CACHE, _SECOND_CACHE = 3, 2
"""LLVM's localities. An Mmad needs the nearest cache for its own operands."""
_BATCH = 8
"""Lines are queued a vector of addresses at a time."""


class PrefetchQueue:
    def __init__(self, w: Writer) -> None:
        self.w = w
        self.lines = w.stack(f"[{_QUEUE_LINES + _BATCH} x i64]")
        self.taken, self.length = w.variable(I64, initial=0), w.variable(I64, initial=0)

    def add(self, start: Value, byte_count: Value, buffer_bytes: Value) -> None:
        w, zero = self.w, I64.constant(0)
        if byte_count.name.isdigit() and int(byte_count.name) < _SHORTEST_QUEUED:
            for distance in {*range(0, int(byte_count.name), CACHE_LINE), int(byte_count.name) - 1}:
                self._prefetch(w.offset(start, distance), _SECOND_CACHE)
            return
        # If draining has begun, the lines that are left are an earlier tile's: drop them.
        length = w.select(w.compare("eq", w.read(self.taken), 0), w.read(self.length), zero)
        address = w.cast("ptrtoint", start, I64)
        span = w.binary("add", w.binary("and", address, CACHE_LINE - 1), byte_count)
        count = w.binary("udiv", w.binary("add", span, CACHE_LINE - 1), CACHE_LINE)
        count = w.select(w.compare("uge", buffer_bytes, UNCACHED_BYTES), count, zero)
        end = w.intrinsic("umin", I64, w.binary("add", length, count), I64.constant(_QUEUE_LINES))
        distances = ", ".join(f"i64 {line * CACHE_LINE}" for line in range(_BATCH))
        first = w.binary(
            "add", w.splat(address, _BATCH), Value(I64.with_lanes(_BATCH), f"<{distances}>")
        )
        position, addresses = w.variable(I64), w.variable(first.type)
        w.assign([self.taken, self.length, position, addresses], [zero, end, length, first])
        batch, after = w.label(), w.label()
        w.jump(batch)
        w.begin(batch)
        at, values = w.read(position), w.read(addresses)
        w.store(values, w.offset(self.lines, at, I64))
        following = w.binary("add", at, _BATCH)
        w.assign([position, addresses], [following, w.binary("add", values, _BATCH * CACHE_LINE)])
        w.branch(w.compare("ult", following, end), batch, after)
        w.begin(after)

    def prefetch_for(self, byte_count: int) -> None:
        """Emit one prefetch for each line of a store of `byte_count`."""
        w = self.w
        for _ in range(0, byte_count, CACHE_LINE):
            taken = w.read(self.taken)
            with w.when(w.compare("ult", taken, w.read(self.length))):
                self._take(taken, _NEAREST_CACHE)

    def prefetch(self, lines: Value) -> None:
        if lines.name == "1":
            return self.prefetch_for(CACHE_LINE)
        w, test, body, after = self.w, self.w.label(), self.w.label(), self.w.label()
        end = w.intrinsic(
            "umin", I64, w.binary("add", w.read(self.taken), lines), w.read(self.length)
        )
        w.jump(test)
        w.begin(test)
        taken = w.read(self.taken)
        w.branch(w.compare("ult", taken, end), body, after)
        w.begin(body)
        self._take(taken, _SECOND_CACHE)
        w.jump(test)
        w.begin(after)

    def _take(self, position: Value, cache: int) -> None:
        self._prefetch(self.w.load(POINTER, self.w.offset(self.lines, position, I64)), cache)
        self.w.assign([self.taken], [self.w.binary("add", position, 1)])

    def _prefetch(self, address: Value, cache: int) -> None:
        self.w.line(f"call void @llvm.prefetch({address}, i32 0, i32 {cache}, i32 1)")


def stream(
    w: Writer, value: Value, address: Value, buffer_bytes: Value, queue: PrefetchQueue | None
) -> None:
    """A nontemporal store if the buffer is large and the address aligned, or else a plain one."""
    bits = w.cast("ptrtoint", address, I64)
    if queue is not None:
        queue.prefetch_for(value.type.lanes * value.type.bits // 8)
    is_aligned = w.compare("eq", w.binary("and", bits, STREAMED_PIECE - 1), 0)
    bypass, plain, after = w.label(), w.label(), w.label()
    w.branch(
        w.binary("and", is_aligned, w.compare("uge", buffer_bytes, LARGE_BYTES)), bypass, plain
    )
    w.begin(bypass)
    # An opaque copy of the address keeps LLVM from merging the two stores into a plain one.
    target, lanes = w.opaque(address), value.type.lanes
    step = STREAMED_PIECE * 8 // value.type.bits
    for first in range(0, lanes, step):
        piece = w.shuffle(value, value, range(first, min(first + step, lanes)))
        at = w.offset(target, first * value.type.bits // 8)
        w.line(f"store {piece}, {at}, align {STREAMED_PIECE}, !nontemporal !{{i32 1}}")
    w.jump(after)
    w.begin(plain)
    w.store(value, address)
    w.jump(after)
    w.begin(after)
