"""Kernels that run a few instructions on the cube, and what their memories should hold."""

import numpy as np
from xdsl.context import Context

from ascend_dialect.passes.memory.plan_memory import PlanMemoryPass
from ascend_dialect.passes.sync import InsertSyncPass
from support import reference
from support.kernels import kernel


def cube(arguments, *steps, chip="910B1"):
    """A kernel that finishes each step before it starts the next."""
    return kernel(arguments, "\nascend.pipe_barrier ALL\n".join(steps), "cube", chip)


def blocks(array):
    return array.nbytes // 32


def fractals(matrix, order, width=None):
    """A matrix as flat NZ, ZZ or ZN fractals, padded with zeros."""
    if order == "ZN":
        return fractals(matrix.T, "NZ", width)
    width = width or 32 // matrix.itemsize
    padded = np.pad(matrix, [(0, -size % side) for size, side in zip(matrix.shape, (16, width))])
    grid = padded.reshape(len(padded) // 16, 16, -1, width)
    return grid.transpose((2, 0, 1, 3) if order == "NZ" else (0, 2, 1, 3)).ravel()


def whole_numbers(rng, shape, element, limit=8):
    """Every sum of products of these is exact, in any order."""
    return rng.integers(-limit, limit, shape).astype(reference.DTYPES[element])


def operands(a, b, element, chip="910B1"):
    """Arguments and steps that bring A to %a and B to %b, and the arrays to pass."""
    arrays = fractals(a, "NZ" if chip == "950" else "ZZ"), fractals(b, "ZN")
    arguments, steps = [], []
    for name, array in zip("ab", arrays):
        arguments.append(f"%{name}_in: memref<{array.size}x{element}>")
        steps += [
            f"""%{name}_l1 = ascend.alloc : l1<{array.size}x{element}>
            %{name} = ascend.alloc : l0{name}<{array.size}x{element}>
            ascend.data_copy %{name}_l1, %{name}_in blocks = {blocks(array)}""",
            f"ascend.load_data %{name}, %{name}_l1 repeat = {array.nbytes // 512}",
        ]
    return ", ".join(arguments), steps, arrays


def words(rng, count, scales, signed):
    """Quantisation words, with noise in the bits that are ignored."""
    low = rng.uniform(*scales, count).astype(np.float32) * rng.choice(np.float32([1, -1]), count)
    high = rng.integers(0, 1 << 32, count) & ~(1 << 14) & ~0b1100 | signed << 14
    return high.astype(np.uint64) << np.uint64(32) | low.view(np.uint32)


def quantised(x, word, dtype, relu, shifts):
    """What Fixpipe makes of one value."""
    word = int(word)
    scale = np.uint32(word & 0xFFFFE000).view(np.float32)
    if shifts and x.dtype == np.int32 and word >> 36 & 1:
        x = np.clip(x // 2 ** ((word >> 32 & 15) + 1), -32768, 32767)
    scaled = np.float32(x) * (np.float32(0) if relu and x < 0 else scale)
    if dtype == np.float16:
        with np.errstate(over="ignore"):
            return np.float16(scaled)
    offset = word >> 37 & 511
    offset -= 512 * (offset > 255)
    limits = np.iinfo(dtype)
    return dtype(np.clip(np.clip(np.rint(scaled), -256, 255) + offset, limits.min, limits.max))


def handing_over(size=32, copies=1, halves=1, flags=(2, 3, 3), tiles=3):
    """Sums of two Mmads, each taken out in `halves` parts, with no sync but their unit flags.

    `flags` are those of the first Mmad, the second and the Fixpipes. Gives the module, its input,
    and its result.
    """
    count, n = size * size, size // halves
    x = whole_numbers(np.random.default_rng(size), (tiles, size, size), "f16", 3)
    source = f"width = {size}, channels = {size}, m = {size}, k = {size}"
    sizes = f"m = {size}, n = {size}, k = {size}"
    stores = "\n".join(
        f"""%at{half} = arith.addi %at, %c{half * n} : index
        ascend.fixpipe %y[%at{half}], %sums[{half * n * size}] m = {size}, n = {n},
            src_stride = {size}, dst_stride = {size}, unit_flag = {flags[2]}"""
        for half in range(halves)
    )
    body = f"""
        %x_l1 = ascend.alloc : l1<{tiles * count}xf16>
        %a = ascend.alloc : l0a<{tiles * count}xf16>
        %b = ascend.alloc : l0b<{tiles * count}xf16>
        %all_sums = ascend.alloc copies {copies} : l0c<{count}xf32>
        ascend.data_copy %x_l1, %x blocks = {blocks(x)}
        scf.for %i = %c0 to %c{tiles} step %c1 {{
          %at = arith.muli %i, %c{count} : index
          %sums = ascend.slot %all_sums[%i]
          ascend.load_data_3d %a[%at], %x_l1[%at] {source}
          ascend.load_data_3d %b[%at], %x_l1[%at] {source}
          ascend.mmad %sums, %a[%at], %b[%at] {sizes}, unit_flag = {flags[0]}
          ascend.mmad %sums, %a[%at], %b[%at] {sizes}, init = 0, unit_flag = {flags[1]}
          {stores}
        }}"""
    arguments = f"%x: memref<{x.size}xf16>, %y: memref<{tiles}x{size}x{size}xf32>"
    wide = x.astype(np.float32)
    flat = np.concatenate([fractals(tile, "NZ") for tile in x])
    return kernel(arguments, body, "cube"), flat, 2 * wide @ wide


def synced(module):
    for each in PlanMemoryPass(), InsertSyncPass():
        each.apply(Context(), module)
    return module
