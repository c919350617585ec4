"""Values for all the cores of a launch at once, as in SIMT execution.

The cores run one program, so the model walks it once, with a lane for each core. A value is
uniform, and held as one number, or varying, and held as an array. A branch on a varying condition
runs each side under a mask of the lanes that take it. On four cores:

    %i = ascend.block_idx          [0, 1, 2, 3]
    %c = arith.cmpi slt, %i, %c3   [1, 1, 1, 0]
    scf.if %c { ... }              runs under the mask [True, True, True, False]

A lane that is masked off may hold anything.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from itertools import repeat
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ascend_dialect.core.index import INT64_MAX, INT64_MIN

Number: TypeAlias = Any
"""A scalar as the interpreter holds it, or an array with one for each lane. An array of integers is
of int64, or of objects if their type is wider."""
Lanes: TypeAlias = "NDArray[np.bool_] | None"
"""A mask of the active lanes; None for all."""
Floats: TypeAlias = NDArray[np.float64]


def is_varying(value: Number) -> bool:
    return type(value) is np.ndarray


def choose(condition: Number, if_true: Number, if_false: Number) -> Number:
    if not is_varying(condition):
        return if_true if condition else if_false
    if not is_varying(if_true) and not is_varying(if_false) and if_true == if_false:
        return if_true
    is_true: NDArray[np.bool_] = np.asarray(condition, np.bool_)
    return np.where(is_true, _as_array(if_true), _as_array(if_false))


def _as_array(value: Number) -> NDArray[Any]:
    is_wide = type(value) is int and not INT64_MIN <= value <= INT64_MAX
    return np.asarray(value, object if is_wide else None)


def narrow(lanes: Lanes, condition: Number) -> list[Lanes]:
    """Those of `lanes` for which `condition` holds, or an empty list if there are none."""
    if not is_varying(condition):
        return [lanes] if condition else []
    kept = condition != 0 if lanes is None else (condition != 0) & lanes
    count = np.count_nonzero(kept)
    return [] if not count else [None if count == len(kept) else kept]


def active(value: Number, lanes: Lanes) -> list[int]:
    if not is_varying(value):
        return [value]
    return (value if lanes is None else value[lanes]).tolist()


def fingerprint(values: Sequence[Number], lanes: Lanes) -> Hashable:
    """A key that is equal for equal values under the same mask."""
    arrays = [_contents(v) if type(v) is np.ndarray else v for v in values]
    return (None if lanes is None else lanes.tobytes(), *arrays)


def _contents(array: NDArray[Any]) -> Hashable:
    return tuple(array) if array.dtype.hasobject else array.tobytes()


def split(values: Sequence[Number], lanes: Lanes) -> list[tuple[tuple[int, ...], Lanes]]:
    """Each distinct tuple of `values`, with the lanes that have it."""
    if not any(map(is_varying, values)):
        return [(tuple(values), lanes)]
    columns = [value.tolist() if is_varying(value) else repeat(value) for value in values]
    rows: list[tuple[int, ...]] = list(zip(*columns))
    groups: dict[tuple[int, ...], list[int]] = {}
    for lane in active(np.arange(len(rows)), lanes):
        groups.setdefault(rows[lane], []).append(lane)
    if len(groups) == 1:
        return [(row, lanes) for row in groups]
    return [(row, np.bincount(members, minlength=len(rows)) > 0) for row, members in groups.items()]
