"""How each Ascend C example is launched. Every core gets enough tiles to use its buffers again."""

import struct
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ascend_dialect.hardware.transposes import transpose_tiling


@dataclass
class Example:
    kernel: str
    arguments: Callable[[], list]
    blocks: int
    auto_sync: bool = True


def _random(shape, dtype=np.float16):
    return np.random.default_rng(0).integers(-2, 3, shape).astype(dtype)


def _add():
    return [*(_random(2 * 560) for _ in "xyz"), None, struct.pack("<II", 2 * 560, 128)]


def _matmul(m=70, n=70, k=150):
    return [_random((m, k)), _random((k, n)), _random((m, n)), m, n, k]


def _confusion_transpose(batches=7, heads=(1, 2, 16, 32)):
    x = _random((batches, *heads))
    tiling = [batches, x[0].size, 512, 0, *transpose_tiling(1, heads, 2, 512)]
    return [x, np.zeros_like(x), None, np.uint32(tiling).tobytes()]


def _nonzero(rows=4, columns=6):
    x, found = _random((rows, columns), np.float32), np.zeros((rows * columns, 2), np.int64)
    return [x, found, np.zeros(9, np.uint64), None, struct.pack("<II", rows, columns)]


EXAMPLES = {
    "add.cpp": Example("add", _add, 2),
    "confusion_transpose.cpp": Example("confusion_transpose", _confusion_transpose, 2),
    # With automatic sync, it would need none of its flags.
    "nonzero.cpp": Example("nonzero", _nonzero, 1, auto_sync=False),
    "matmul.cpp": Example("matmul", _matmul, 2),
}
