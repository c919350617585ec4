"""The table of functions, on NumPy arrays."""

from __future__ import annotations

import numpy as np

from ascend_dialect.core.elements import Element
from ascend_dialect.hardware.functions import Function
from ascend_dialect.runtime.codegen.lanes import ArrayLanes
from ascend_dialect.runtime.data.arrays import Array, element_for


def evaluate(function: Function, *arrays: Array, result: Element | None = None) -> Array:
    """The result has the type of the first operand, unless another is given."""
    operands = [ArrayLanes(np.asarray(array), element_for(array.dtype)) for array in arrays]
    with np.errstate(all="ignore"):
        return np.asarray(function.compute(operands, result or operands[0].element).array)


def reduced(function: Function, values: Array, element: Element) -> Array:
    """Fold the last axis as a balanced tree over neighbours."""
    while (count := values.shape[-1]) > 1:
        pairs = [ArrayLanes(values[..., side : count - 1 + side : 2], element) for side in (0, 1)]
        folded = function.compute(pairs, element).array
        values = np.concatenate([folded, values[..., -1:]], axis=-1) if count % 2 else folded
    return values[..., 0]
