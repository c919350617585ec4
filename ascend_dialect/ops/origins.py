"""Where an operator came from: a line of source, and a part of the model."""

from __future__ import annotations

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation

ORIGIN = "ascend.origin"
"""On an op on tensors, and then on its launch: the model's module, such as `layers.3.mlp`.
It changes no result, and kernels do not hold it."""


def origin_of(op: Operation) -> str | None:
    origin = op.attributes.get(ORIGIN)
    return origin.data if isinstance(origin, StringAttr) else None


def set_origin(op: Operation, origin: str | None) -> None:
    if origin:
        op.attributes[ORIGIN] = StringAttr(origin)


def inherit_origin(op: Operation, source: Operation) -> None:
    """Give `op`, which does the work of `source`, its location and its origin."""
    op.location = source.location
    set_origin(op, origin_of(source))
