"""Kernels whose cores pass data to each other through the workspace. Each core moves one tile."""

import numpy as np

from support.kernels import kernel

TILE = 16
SET_AND_WAIT = "ascend.cross_core_set MTE3, 3 mode {}\nascend.cross_core_wait 3"


def data(tiles):
    return np.random.default_rng(tiles).standard_normal(tiles * TILE).astype(np.float16)


def _arguments(tiles):
    return ", ".join(f"%{name}: memref<{tiles * TILE}xf16>" for name in ("x", "y", "workspace"))


def _copy(to, source, through):
    return f"""ascend.data_copy {through}, {source} blocks = 1
        ascend.set_flag MTE2_MTE3, 0
        ascend.wait_flag MTE2_MTE3, 0
        ascend.data_copy {to}, {through} blocks = 1"""


def _exchange(own, other, barrier):
    return f"""%at = arith.muli {own}, %c{TILE} : index
        %from = arith.muli {other}, %c{TILE} : index
        {_copy("%workspace[%at]", "%x[%at]", "%a")}
        {barrier}
        {_copy("%y[%at]", "%workspace[%from]", "%b")}"""


def _buffers(space):
    return f"""%a = ascend.alloc at 0 : {space}<16xf16>
        %b = ascend.alloc at 512 : {space}<16xf16>
        %block = ascend.block_idx"""


def rotate(barrier, blocks=3, kind="vector", chip="910B1"):
    """Tile i of y is tile i + 1 of x, round the end."""
    body = f"""{_buffers("ub" if kind == "vector" else "l1")}
        %after = arith.addi %block, %c1 : index
        %next = arith.remui %after, %c{blocks} : index
        {_exchange("%block", "%next", barrier)}"""
    return kernel(_arguments(blocks), body, kind, chip, blocks=blocks)


def swap_halves(barrier, blocks=2):
    """The two vector cores of each AI core swap their tiles."""
    body = f"""{_buffers("ub")}
        %first = arith.muli %block, %c2 : index
        ascend.on_vector_cores %half {{
          %own = arith.addi %first, %half : index
          %other = arith.xori %own, %c1 : index
          {_exchange("%own", "%other", barrier)}
        }}"""
    return kernel(_arguments(2 * blocks), body, "mix", blocks=blocks)


def cube_to_vectors(on_cube, on_vectors, blocks=3, shift=1):
    """Each cube core hands two tiles to the vector cores, whose code comes first in the text.

    The vector cores of block i take those of block i + `shift`.
    """
    body = f"""%a = ascend.alloc at 0 : l1<32xf16>
        %b = ascend.alloc at 0 : ub<16xf16>
        %block = ascend.block_idx
        %start = arith.muli %block, %c32 : index
        ascend.on_vector_cores %half {{
          %part = arith.muli %half, %c16 : index
          %at = arith.addi %start, %part : index
          %after = arith.addi %at, %c{32 * shift} : index
          %from = arith.remui %after, %c{32 * blocks} : index
          {on_vectors}
          {_copy("%y[%at]", "%workspace[%from]", "%b")}
        }}
        {_copy("%workspace[%start]", "%x[%start]", "%a").replace("blocks = 1", "blocks = 2")}
        {on_cube}"""
    return kernel(_arguments(2 * blocks), body, "mix", blocks=blocks)
