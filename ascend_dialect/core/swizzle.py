"""The order in which CATLASS deals the tiles of a matmul to cores."""

from collections.abc import Callable

from ascend_dialect.core.index import Index, equal, minimum, select


def swizzle(
    task: Index,
    tiles_m: Index,
    tiles_n: Index,
    width: int,
    direction: int,
    name: Callable[[Index, str], Index] = lambda x, _: x,
) -> tuple[Index, Index]:
    """The tile of `task` in the order of CATLASS's `GemmIdentityBlockSwizzle<width, direction>`.

    Bands of `width` tile rows (direction 1: columns) are swept to and fro, so that the tasks that
    run at one time share operands in L2. `name` is told what each step is called.
    """
    across, along = (tiles_n, tiles_m) if direction else (tiles_m, tiles_n)
    band = name(task // (width * along), "band")
    within = name(task % (width * along), "in_band")
    band_width = name(minimum(width, across - band * width), "band_width")
    step = name(within // band_width, "along_band")
    u = band * width + name(within % band_width, "across_band")
    v = select(equal(band % 2, 0), step, along - 1 - step)
    return (v, u) if direction else (u, v)
