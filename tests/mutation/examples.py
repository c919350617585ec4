"""How each Ascend C example is launched. Every core gets enough tiles to use its buffers again."""

import struct
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np


@dataclass
class Example:
    kernel: str
    arguments: Callable[[], list]
    blocks: int
    chip: str = "910B1"
    defines: dict = field(default_factory=dict)


def _random(shape, dtype=np.float16):
    return np.random.default_rng(0).integers(-2, 3, shape).astype(dtype)


def _add():
    return [*(_random(2 * 560) for _ in "xyz"), None, struct.pack("<II", 2 * 560, 128)]


def _matmul(m=70, n=70, k=150):
    return [_random((m, k)), _random((k, n)), _random((m, n)), m, n, k]


EXAMPLES = {
    "add.cpp": Example("add", _add, 2),
    "matmul.cpp": Example("matmul", _matmul, 2),
}
