"""Loads and stores of a vector's first lanes, for a CPU that cannot mask bytes or 16-bit lanes.

LLVM would test and move each lane by itself. Here the vector goes through the stack, and its first
bytes are copied as two overlapping pieces of one size: 22 bytes are bytes 0 to 16 and 6 to 22.
"""

from __future__ import annotations

from ascend_dialect.runtime.native.cpu import Cpu
from ascend_dialect.runtime.native.writer import I8, I64, Type, Value, Writer


def lacks_masks(cpu: Cpu, type: Type) -> bool:
    return type.bits <= 16 and "avx512bw" not in cpu.features


def load_first(w: Writer, address: Value, count: Value, others: Value) -> Value:
    staged, result = w.variable(others.type), w.variable(others.type)
    with w.either(w.compare("sge", count, others.type.lanes)) as otherwise:
        w.assign([result], [w.load(others.type, address)])
        otherwise()
        w.assign([staged], [others])
        _copy(w, staged.address, address, count, others.type)
        w.assign([result], [w.read(staged)])
    return w.read(result)


def store_first(w: Writer, address: Value, count: Value, value: Value) -> None:
    staged = w.variable(value.type)
    with w.either(w.compare("sge", count, value.type.lanes)) as otherwise:
        w.store(value, address)
        otherwise()
        w.assign([staged], [value])
        _copy(w, address, staged.address, count, value.type)


def _copy(w: Writer, target: Value, source: Value, count: Value, type: Type) -> None:
    """`count` is less than the number of lanes, and may be negative."""
    size, done = type.bits // 8, w.label()
    for lanes in (1 << bit for bit in reversed(range((type.lanes - 1).bit_length()))):
        fits, shorter = w.label(), w.label()
        w.branch(w.compare("sge", count, lanes), fits, shorter)
        w.begin(fits)
        last = w.binary("mul", w.binary("sub", count, lanes), size)
        for start in (I64.constant(0), last):
            piece = w.load(I8.with_lanes(lanes * size), w.offset(source, start))
            w.store(piece, w.offset(target, start))
        w.jump(done)
        w.begin(shorter)
    w.jump(done)
    w.begin(done)
