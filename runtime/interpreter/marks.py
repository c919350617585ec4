"""The marks on undefined bytes, viewed an element at a time."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np

from ascend_dialect.runtime.data.arrays import Array


@cache
def bits_dtype(size: int) -> np.dtype[Any]:
    return np.dtype(f"u{size}")


@cache
def all_undefined(size: int) -> Any:
    """An element whose every byte is marked."""
    return np.ones(size, np.uint8).view(bits_dtype(size))[0]


def has_mark(marks: Array) -> bool:
    """`argmax` is NumPy's quickest pass over an array."""
    return marks.item(marks.argmax()) != 0
