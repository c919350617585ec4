"""The first lanes of a vector, for every count that is known only at run time."""

import numpy as np
import pytest

from ascend_dialect.runtime import NativeEngine
from support import reference
from support.kernels import kernel
from support.loops import CPUS, loops_module

LANES, UNTOUCHED = 32, 99


def random(size, element):
    return np.random.default_rng(size).integers(-99, 99, size).astype(reference.DTYPES[element])


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("element", ["i8", "f16"])
def test_masked_loads_and_stores(element, cpu):
    counts = range(-1, LANES + 2)
    size = len(counts) * LANES
    array, lanes = f"memref<{size}x{element}>", f"vector<{LANES}x{element}>"
    types = f"{array}, vector<{LANES}xi1>, {lanes}"
    body = f"""scf.for %i = %c0 to %c{len(counts)} step %c1 {{
      %count = arith.subi %i, %c1 : index
      %at = arith.muli %i, %c{LANES} : index
      %mask = vector.create_mask %count : vector<{LANES}xi1>
      %others = vector.load %x[%c0] : {array}, {lanes}
      %first = vector.maskedload %x[%at], %mask, %others : {types} into {lanes}
      vector.store %first, %loaded[%at] : {array}, {lanes}
      vector.maskedstore %stored[%at], %mask, %first : {types}
    }}"""
    spec = f"{size}x{element}"
    module = loops_module({"x": spec}, {"loaded": spec, "stored": spec}, body)
    x = random(size, element)
    loaded, stored = np.full((2, size), UNTOUCHED, x.dtype)
    NativeEngine(module, cpu=CPUS[cpu]).call("f", x, out=(loaded, stored))
    is_enabled = (np.arange(LANES) < np.array(counts)[:, None]).ravel()
    np.testing.assert_array_equal(loaded, np.where(is_enabled, x, np.resize(x[:LANES], size)))
    np.testing.assert_array_equal(stored, np.where(is_enabled, x, UNTOUCHED))


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize(("element", "size"), [("i8", 1), ("f16", 2), ("f32", 4)])
def test_copies_of_short_rows(element, size, cpu):
    """Matrix `i` has three rows of a block each, of which `i + 1` elements are copied."""
    width = 32 // size
    array = f"memref<{width * 3 * width}x{element}>"
    body = f"""%tile = ascend.alloc : ub<{3 * width}x{element}>
    scf.for %i = %c0 to %c{width} step %c1 {{
      %length = arith.addi %i, %c1 : index
      %bytes = arith.muli %length, %c{size} : index
      %gap = arith.subi %c32, %bytes : index
      %at = arith.muli %i, %c{3 * width} : index
      ascend.data_copy_pad %tile, %x[%at] count = 3, bytes = %bytes, src_gap = %gap
      ascend.data_copy_pad %y[%at], %tile count = 3, bytes = %bytes, dst_gap = %gap
      ascend.data_copy %filled[%at], %tile blocks = 3
    }}"""
    module = kernel(f"%x: {array}, %y: {array}, %filled: {array}", body)
    x = random(width * 3 * width, element)
    y, filled = np.full((2, len(x)), UNTOUCHED, x.dtype)
    NativeEngine(module, cpu=CPUS[cpu]).call("f", x, out=(y, filled))
    rows, is_copied = x.reshape(width, 3, width), np.tri(width, dtype=bool)[:, None]
    np.testing.assert_array_equal(y, np.where(is_copied, rows, UNTOUCHED).ravel())
    np.testing.assert_array_equal(filled, np.where(is_copied, rows, rows[..., :1]).ravel())
