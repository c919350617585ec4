"""The `ascend` dialect, and a context that knows it."""

from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.ir import Dialect, Operation

from ascend_dialect.attributes import LayoutAttr, SpaceAttr
from ascend_dialect.ops import (
    buffers,
    cube,
    dma,
    launch,
    matmul,
    operators,
    queues,
    swap_axes,
    sync,
    tiles,
    vector,
)

OP_MODULES = (operators, swap_axes, matmul, launch, buffers, tiles, dma, cube, vector, sync, queues)


def _ops_in(module: object) -> list[type[Operation]]:
    return [
        value
        for value in vars(module).values()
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


def _linalg() -> Dialect:
    from ascend_dialect.linalg import LINALG

    return LINALG


def make_context() -> Context:
    context = Context()
    for name, factory in (get_all_dialects() | {"linalg": _linalg}).items():
        context.register_dialect(name, factory)
    context.register_dialect(ASCEND.name, lambda: ASCEND)
    return context
