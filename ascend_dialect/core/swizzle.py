"""The order in which CATLASS deals the tiles of a matmul to cores."""

from ascend_dialect.core.index import Index, equal, minimum, select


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
