"""How the vendor's SIMT kernels deal rows to blocks and threads."""

from ascend_dialect.core.index import Index, ceil_div, less, minimum, select
from ascend_dialect.hardware.chips import Chip


def block_split(rows: Index, chip: Chip) -> tuple[Index, Index]:
    """Blocks, and threads in each, for a SIMT kernel with one thread to a row."""
    most = chip.family.max_threads
    threads = ceil_div(rows, chip.vector_cores)
    blocks = select(less(most, threads), ceil_div(rows, most), chip.vector_cores)
    return blocks, minimum(threads, most)
