"""Reductions and moves of the vector unit, one lane at a time.

Each function takes flat arrays from the instruction's offsets on, and writes into `dst`. Its
keywords are the instruction's fields.
"""

import numpy as np

ALL = (1 << 64) - 1


def block_of(array):
    return 32 // array.itemsize


def position(array, repeat, lane, stride, block_stride):
    block, within = divmod(lane, block_of(array))
    return (repeat * stride + block * block_stride) * block_of(array) + within


def enabled(array, modes, count, repeat=1, mask_low=ALL, mask_high=ALL):
    """The lanes that take part in each repeat."""
    lanes, bits = 8 * block_of(array), mask_low | mask_high << 64
    if "counter" in modes:
        return [range(min(lanes, count - done)) for done in range(0, count, lanes)]
    return [[e for e in range(count) if bits >> e % 128 & 1]] * repeat


def _tree(values, function):
    """None is a lane that takes no part."""
    if len(values) == 1:
        return values[0]
    half = len(values) // 2
    x, y = _tree(values[:half], function), _tree(values[half:], function)
    return y if x is None else x if y is None else function(x, y)


def _extreme(is_max):
    def choose(x, y):
        if x != x or y != y:
            return x + y
        if x == y:
            return y if np.signbit(x) == is_max else x
        return x if (x > y) == is_max else y

    return choose


def reduce(kind, function, blanks, dst, src, *, modes=(), dst_stride=1, src_stride=0, **fields):
    block_stride, lanes = fields.pop("src_block_stride", 1), 8 * block_of(src)
    group = {"whole": lanes, "block": block_of(src), "pair": 2}[kind]
    combine = np.add if function == "sum" else _extreme(function == "max")
    bits = dst.view(f"u{dst.itemsize}")
    for t, on in enumerate(enabled(src, modes, **fields)):
        row = [None] * lanes
        for e in on:
            row[e] = src[position(src, t, e, src_stride, block_stride)]
        for g in range(lanes // group if on else 0):
            value = _tree(row[g * group : (g + 1) * group], combine)
            index = next((e for e in on if row[e] == value or row[e] != row[e]), None)
            if "only_index" in modes:
                dst.view(np.uint32)[t * dst_stride] = index
            elif "value_index" in modes:
                dst[2 * t * dst_stride], bits[2 * t * dst_stride + 1] = value, index
            elif "index_value" in modes:
                bits[2 * t * dst_stride], dst[2 * t * dst_stride + 1] = index, value
            elif value is not None or blanks:
                blank = {"sum": 0, "max": -np.inf, "min": np.inf}[function]
                dst[t * dst_stride * (lanes // group) + g] = blank if value is None else value


def duplicate(dst, *, bits, modes=(), dst_stride=0, dst_block_stride=1, **mask):
    for t, on in enumerate(enabled(dst, modes, **mask)):
        for e in on:
            dst.view(f"u{dst.itemsize}")[position(dst, t, e, dst_stride, dst_block_stride)] = bits


def vcopy(dst, src, *, dst_stride=0, src_stride=0, dst_block_stride=1, src_block_stride=1, **mask):
    for t, on in enumerate(enabled(dst, (), **mask)):
        for e in on:
            value = src[position(src, t, e, src_stride, src_block_stride)]
            dst[position(dst, t, e, dst_stride, dst_block_stride)] = value


def brcb(dst, src, *, repeat, dst_stride=8, dst_block_stride=1):
    for t, j in np.ndindex(repeat, 8):
        dst.reshape(-1, block_of(dst))[t * dst_stride + j * dst_block_stride] = src[8 * t + j]


def vtranspose(dst, src):
    dst[:256] = src[:256].reshape(16, 16).T.flatten()


def create_vec_index(dst, *, count, first, repeat=1, dst_stride=0, dst_block_stride=1):
    block, type = block_of(dst), dst.dtype.type
    values = [type(first) + type(e) for e in range(block)]
    for e in range(block, max(count, repeat * 8 * block)):
        back = block if e < 8 * block else 8 * block
        values.append(values[e - back] + type(back))
    for t, e in np.ndindex(repeat, count):
        dst[position(dst, t, e, dst_stride, dst_block_stride)] = values[t * 8 * block + e]


def vgather(dst, src, offsets, *, base=0, dst_stride=8, **mask):
    for t, on in enumerate(enabled(dst, (), **mask)):
        for e in on:
            byte = base + int(offsets[t * 8 * block_of(dst) + e])
            dst[position(dst, t, e, dst_stride, 1)] = src[byte // src.itemsize]


def vgatherb(dst, src, offsets, *, repeat, dst_stride=8, dst_block_stride=1):
    to, blocks = (array.reshape(-1, block_of(array)) for array in (dst, src))
    for t, j in np.ndindex(repeat, 8):
        to[t * dst_stride + j * (dst_block_stride or 1)] = blocks[offsets[8 * t + j] // 32]


PATTERNS = {1: "10", 2: "01", 3: "1000", 4: "0100", 5: "0010", 6: "0001", 7: "1"}


def gather_mask(dst, src, bits=None, *, count, pattern=0, repeat=1, bits_stride=0, **strides):
    strides, kept = (strides.get("src_stride", 8), strides.get("src_block_stride", 1)), []
    for t, e in np.ndindex(repeat, count):
        if bits is None:
            is_chosen = PATTERNS[pattern][e % len(PATTERNS[pattern])] == "1"
        else:
            is_chosen = bits.view(np.uint8)[32 * t * bits_stride + e // 8] >> e % 8 & 1
        if is_chosen:
            kept.append(src[position(src, t, e, *strides)])
    dst[: len(kept)] = kept
    return len(kept)
