"""What each ATen op becomes on the chip.

A converter takes the `Builder`, the node and the op's arguments, and gives the result. It is listed
by the op's name, such as `max`, or by one overload, such as `max.other`, which then comes first.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ascend_dialect.frontends.pytorch.aten import (
    attention,
    elementwise,
    movement,
    products,
    reductions,
)
from ascend_dialect.frontends.pytorch.graph import Node

CONVERTERS: dict[str, Callable[..., Any]] = {
    **elementwise.CONVERTERS,
    **reductions.CONVERTERS,
    **movement.CONVERTERS,
    **products.CONVERTERS,
    **attention.CONVERTERS,
}


def converter_of(node: Node) -> Callable[..., Any] | None:
    if getattr(node.function, "namespace", "aten") != "aten":
        return None
    return CONVERTERS.get(node.overload) or CONVERTERS.get(node.op)
