"""Computing a graph's masks, positions and derived weights with PyTorch, on the host."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import torch

from ascend_dialect.core.index import Expr
from ascend_dialect.errors import InputError
from ascend_dialect.frontends.pytorch.graph import Node, Place, mapped, reachable
from ascend_dialect.interface.signature import Sizes, evaluate

Values = dict[Node, Any]


class Host:
    """The nodes that lead to `wanted`, by how often they must be computed again."""

    def __init__(self, wanted: Iterable[Node]) -> None:
        self.wanted = list(wanted)
        nodes = [node for node in reachable(self.wanted) if node.function is not None]
        self._steps = {place: [x for x in nodes if x.place is place] for place in Place}
        for node in nodes:
            if torch.Tag.nondeterministic_seeded in getattr(node.function, "tags", ()):
                raise node.source.error(f"cannot take {node.function}: it draws random numbers")

    def compute(self, place: Place, known: Mapping[Node, Any], sizes: Sizes) -> Values:
        """`known`, and the values of the nodes at `place`."""
        values = dict(known)
        with torch.no_grad():
            for node in self._steps[place]:
                values[node] = _computed(node, resolved([node.args, node.kwargs], values, sizes))
        return values

    def compute_all(self, inputs: Mapping[Node, Any], sizes: Sizes) -> Values:
        values = dict(inputs)
        for place in (Place.WEIGHTS, Place.SIZES, Place.INPUTS):
            values = self.compute(place, values, sizes)
        return values


def resolved(tree: Any, values: Mapping[Node, Any], sizes: Sizes) -> Any:
    """With a value in place of each node and each size."""

    def value_of(x: Any) -> Any:
        if isinstance(x, Node):
            return values[x]
        return evaluate(x, sizes) if isinstance(x, Expr) else x

    return mapped(tree, value_of)


def _computed(node: Node, arguments: Sequence[Any]) -> Any:
    assert node.function is not None
    try:
        return node.function(*arguments[0], **arguments[1])
    except (RuntimeError, IndexError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"{node.op} failed on the host: {reason}", node.source.location) from None
