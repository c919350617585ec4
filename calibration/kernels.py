"""Source text for the kernels that the published rows time. Each defines `@f`."""

from __future__ import annotations

from textwrap import dedent


def matmul(
    shape: tuple[int, int, int],
    element: str = "f16",
    layouts: tuple[str, str] = ("ND", "ND"),
    clauses: str = "",
    result: str | None = None,
) -> str:
    """A product of i8 operands is dequantised to f16."""
    m, n, k = shape
    a = f"tensor<{m}x{k}x{element}, #ascend.layout<{layouts[0]}>>"
    b = f"tensor<{k}x{n}x{element}, #ascend.layout<{layouts[1]}>>"
    inputs = {"%a": a, "%b": b}
    if element == "i8":
        inputs |= {"%scale": f"tensor<{n}xf16>", "%per_token": f"tensor<{m}xf16>"}
        result = "f16"
    c = f"tensor<{m}x{n}x{result or element}>"
    return dedent(f"""
        func.func @f({", ".join(f"{name}: {type}" for name, type in inputs.items())}) -> {c} {{
          %c = ascend.block_mmad {", ".join(inputs)} {clauses}
              : ({", ".join(inputs.values())}) -> {c}
          return %c : {c}
        }}""")


def _constants(*values: int) -> str:
    return "\n".join(f"%c{x} = arith.constant {x} : index" for x in sorted({0, 1, *values}))


def reader(
    shape: tuple[int, int],
    tile: tuple[int, int],
    to_l1: bool,
    blocks: int,
    passes: int = 1,
    parts: int = 1,
    sharing: str | None = None,
) -> str:
    """Copy an f16 matrix on chip, tile by tile, with nothing to wait for.

    The columns are cut into `parts`, and each is read `passes` times. Each block takes its own
    rows, unless `sharing` is "same order" or "staggered": then every block reads every row.
    """
    (rows, columns), (height, width) = shape, tile
    own = rows if sharing else rows // blocks
    start = {"same order": 0, "staggered": rows // height // blocks * height}.get(
        sharing or "", own
    )
    part = -(-columns // parts)
    if to_l1:
        buffer = f"memref<{height * width}xf16, #ascend.space<l1>>"
        copy = f"nd2nz %tile, %x[%at] rows = %h, columns = %w, src_stride = {columns}"
        copy += f", dst_c0_stride = {height}"
    else:
        buffer = f"memref<{height * width}xf16, #ascend.space<ub>>"
        copy = "data_copy_pad %tile, %x[%at] count = %h, bytes = %bytes, src_gap = %gap"
    kind = "cube" if to_l1 else "vector"
    return f"""
        func.func @f(%x: memref<{rows}x{columns}xf16>)
            attributes {{ascend.kernel = "{kind}", ascend.blocks = {blocks}}} {{
          {_constants(2, rows, columns, height, width, own, start, part, passes)}
          %tile = ascend.alloc : {buffer}
          %block = ascend.block_idx
          %first = arith.muli %block, %c{start} : index
          scf.for %left = %c0 to %c{columns} step %c{part} {{
            %end = arith.addi %left, %c{part} : index
            %right = arith.minui %end, %c{columns} : index
            scf.for %pass = %c0 to %c{passes} step %c1 {{
              scf.for %i = %c0 to %c{own} step %c{height} {{
                %shifted = arith.addi %first, %i : index
                %row = arith.remui %shifted, %c{rows} : index
                %row_at = arith.muli %row, %c{columns} : index
                %rows_left = arith.subi %c{own}, %i : index
                %h = arith.minui %rows_left, %c{height} : index
                scf.for %j = %left to %right step %c{width} {{
                  %columns_left = arith.subi %right, %j : index
                  %w = arith.minui %columns_left, %c{width} : index
                  %bytes = arith.muli %w, %c2 : index
                  %skipped = arith.subi %c{columns}, %w : index
                  %gap = arith.muli %skipped, %c2 : index
                  %at = arith.addi %row_at, %j : index
                  ascend.{copy}
                }}
              }}
            }}
          }}
          return
        }}"""


def to_nz(rows: int, columns: int) -> str:
    nd, nz = f"tensor<{rows}x{columns}xf16>", f"tensor<{rows}x{columns}xf16, #ascend.layout<NZ>>"
    return f"""
        func.func @f(%x: {nd}) -> {nz} {{
          %y = ascend.convert_layout %x : ({nd}) -> {nz}
          return %y : {nz}
        }}"""


def transpose(rows: int, columns: int, element: str) -> str:
    x, y = f"tensor<{rows}x{columns}x{element}>", f"tensor<{columns}x{rows}x{element}>"
    return f"""
        func.func @f(%x: {x}) -> {y} {{
          %y = ascend.confusion_transpose ND2ND_ONLY, %x : ({x}) -> {y}
          return %y : {y}
        }}"""


def simt_gather(table: int, indices: int, blocks: int, threads: int) -> str:
    """Each thread takes every `blocks * threads`th index. With none, this is an empty kernel."""
    return f"""module attributes {{ascend.chip = "950"}} {{
        func.func @f(%x: memref<{table}xf32>, %index: memref<{indices}xui32>,
                     %y: memref<{indices}xf32>) attributes
            {{ascend.kernel = "simt", ascend.blocks = {blocks}, ascend.threads = {threads}}} {{
          {_constants(indices, threads, blocks * threads)}
          %block = ascend.block_idx
          %thread = ascend.thread_idx
          %base = arith.muli %block, %c{threads} : index
          %first = arith.addi %base, %thread : index
          scf.for %i = %first to %c{indices} step %c{blocks * threads} {{
            %value = ascend.get_value %index[%i]
            %row = arith.index_cast %value : i32 to index
            ascend.thread_copy %y[%i], %x[%row] count = 1
          }}
          return
        }}}}"""
