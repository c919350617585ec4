"""Kernels with no flags and no loop over their tiles, for timing the insertion of sync."""

from collections.abc import Callable

_TILE = 16
_UB = "#ascend.space<ub>"


def _tile(number: int, buffer: str = "", at: str = "") -> str:
    buffer, at = buffer or f"%b{number % 2}", at or str(number * _TILE)
    return f"""
  ascend.data_copy {buffer}, %x[{at}] blocks = 1
  ascend.vadd {buffer}, {buffer}, {buffer} count = {_TILE}
  ascend.data_copy %y[{at}], {buffer} blocks = 1"""


def _offset(number: int, base: str) -> str:
    return f"""
  %k{number} = arith.constant {number * _TILE} : index
  %at{number} = arith.addi {base}, %k{number} : index"""


def _two_buffers(tiles: int) -> str:
    return "".join(map(_tile, range(tiles)))


def _own_buffers(tiles: int) -> str:
    """All loads come first, so that every buffer is in use at once."""
    allocs = [f"%t{n} = ascend.alloc : memref<{_TILE}xf16, {_UB}>" for n in range(tiles)]
    steps = zip(*(_tile(n, f"%t{n}").strip().splitlines() for n in range(tiles)))
    return "\n".join([*allocs, *(line for lines in steps for line in lines)])


def _guarded(tiles: int) -> str:
    return "".join(
        f"""{_offset(n, "%base")}
  %runs{n} = arith.cmpi slt, %at{n}, %size : index
  scf.if %runs{n} {{ {_tile(n, at=f"%at{n}")} }}"""
        for n in range(tiles)
    )


def _in_a_loop(tiles: int) -> str:
    body = "".join(_offset(n, "%i") + _tile(n, at=f"%at{n}") for n in range(tiles))
    return f"""
  %step = arith.constant {tiles * _TILE} : index
  scf.for %i = %base to %size step %step {{ {body} }}"""


def _many_loops(tiles: int) -> str:
    return "".join(
        f"""{_offset(n, "%base")}
  %stop{n} = arith.addi %at{n}, %tile : index
  scf.for %i{n} = %at{n} to %stop{n} step %tile {{ {_tile(n, at=f"%i{n}")} }}"""
        for n in range(tiles)
    )


FORMS: dict[str, Callable[[int], str]] = {
    "two buffers in turn": _two_buffers,
    "a buffer for each tile": _own_buffers,
    "a guard for each tile": _guarded,
    "one long loop body": _in_a_loop,
    "a loop for each tile": _many_loops,
}


def unrolled(form: str, instructions: int) -> str:
    """`@f` doubles `%x`, in tiles of a load, an add and a store."""
    tiles = -(-instructions // 3)
    type = f"memref<{tiles * _TILE}xf16>"
    return f"""
func.func @f(%x: {type}, %y: {type}) attributes {{ascend.kernel = "vector", ascend.in_order}} {{
  %b0 = ascend.alloc : memref<{_TILE}xf16, {_UB}>
  %b1 = ascend.alloc : memref<{_TILE}xf16, {_UB}>
  %tile = arith.constant {_TILE} : index
  %size = arith.constant {tiles * _TILE} : index
  %block = ascend.block_idx
  %base = arith.muli %block, %size : index
  {FORMS[form](tiles)}
  return
}}"""
