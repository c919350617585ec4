"""The `ascend` dialect."""

from xdsl.ir import Dialect, Operation

from ascend_dialect.ops.attributes import LayoutAttr, SpaceAttr
from ascend_dialect.ops.instructions import (
    comparisons,
    cube,
    dma,
    fixpipe,
    gathers,
    load_3d,
    loads,
    moves,
    reductions,
    scalar,
    sync,
    tables,
    vector,
)
from ascend_dialect.ops.operators import (
    attention,
    epilogues,
    gather,
    grouped,
    layouts,
    map,
    matmul,
    nonzero,
    regions,
    rows,
    transpose,
    views,
    widening,
)
from ascend_dialect.ops.structure import buffers, debug, host, launch, queues, tiles

OP_MODULES = (
    *(gather, transpose, layouts, views, map, regions, rows, nonzero, matmul, epilogues),
    *(grouped, widening, attention),
    *(launch, host, buffers, tiles, debug),
    *(dma, loads, load_3d, tables, cube, fixpipe),
    *(vector, comparisons, reductions, moves, gathers, scalar, sync, queues),
)


def _ops_in(module: object) -> list[type[Operation]]:
    members = vars(module)
    return [
        value
        for value in (*members.get("VECTOR_OPS", {}).values(), *members.values())
        if isinstance(value, type)
        and issubclass(value, Operation)
        and value.__module__ == getattr(module, "__name__", None)
        and "name" in vars(value)
    ]


ASCEND = Dialect(
    "ascend",
    [op for module in OP_MODULES for op in _ops_in(module)],
    [LayoutAttr, SpaceAttr, queues.QueueType],
)
