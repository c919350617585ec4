"""How the vendor's kernels deal work to cores and threads."""

from ascend_dialect.chips import Chip
from ascend_dialect.index import Index, ceil_div, equal, less, minimum, select


def swizzle(
    task: Index, tiles_m: Index, tiles_n: Index, width: int, direction: int
) -> tuple[Index, Index]:
    """The tile of `task` in the order of CATLASS's `GemmIdentityBlockSwizzle<width, direction>`.

    Bands of `width` tile rows (direction 1: columns) are swept to and fro, so that the tasks that
    run at one time share operands in L2.
    """
    across, along = (tiles_n, tiles_m) if direction else (tiles_m, tiles_n)
    band, within = task // (width * along), task % (width * along)
    band_width = minimum(width, across - band * width)
    step = within // band_width
    u = band * width + within % band_width
    v = select(equal(band % 2, 0), step, along - 1 - step)
    return (v, u) if direction else (u, v)


def block_split(rows: Index, chip: Chip) -> tuple[Index, Index]:
    """Blocks, and threads in each, for a SIMT kernel with one thread to a row."""
    most = chip.family.max_threads
    threads = ceil_div(rows, chip.vector_cores)
    blocks = select(less(most, threads), ceil_div(rows, most), chip.vector_cores)
    return blocks, minimum(threads, most)
