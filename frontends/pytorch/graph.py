"""A model as a graph of ATen ops, each with the place where it is computed."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from itertools import count
from typing import Any, cast

import torch

from ascend_dialect.core.index import Expr
from ascend_dialect.errors import CompileError, Location
from ascend_dialect.ops.shapes import Shape


class Place(IntEnum):
    """Where a value is computed and, on the host, what it follows from."""

    WEIGHTS = 0
    SIZES = 1
    INPUTS = 2
    CHIP = 3


@dataclass(frozen=True)
class Source:
    """Where in the model an op was called."""

    location: Location | None = None
    module: str = ""

    def error(self, message: str, *notes: str) -> CompileError:
        inside = [f"this is in the module {self.module}"] if self.module else []
        return CompileError(message, self.location, [*inside, *notes])


@dataclass(frozen=True)
class TensorType:
    shape: Shape
    dtype: torch.dtype


_serials = count()


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """An input, or `function(*args, **kwargs)`. Other nodes and `Index` values are among those."""

    name: str
    op: str
    """Such as `linear`; empty for an input."""
    type: TensorType | Sequence[TensorType] | None
    place: Place
    from_parameters: bool = False
    """Whether trained parameters lead to it."""
    function: Callable[..., Any] | None = None
    args: Sequence[Any] = ()
    kwargs: Mapping[str, Any] = field(default_factory=dict[str, Any])
    source: Source = Source()
    serial: int = field(default_factory=lambda: next(_serials))
    """Higher than that of every node that it reads."""

    @property
    def shape(self) -> Shape:
        return self.type.shape if isinstance(self.type, TensorType) else ()

    @property
    def dtype(self) -> torch.dtype:
        """A Python number that the host computes counts as f32."""
        return self.type.dtype if isinstance(self.type, TensorType) else torch.float32

    @property
    def overload(self) -> str:
        """Such as `max.dim`."""
        return f"{self.op}.{getattr(self.function, '_overloadname', 'default')}"

    @property
    def operands(self) -> list[Node]:
        return [x for x in leaves([self.args, self.kwargs]) if isinstance(x, Node)]

    def derived(self, function: Any, *args: Any, type: TensorType | None = None, **kw: Any) -> Node:
        """A call that stands in for this node, or for a step towards it."""
        return call(self.name, function, args, kw, type or self.type, self.source)


def leaves(tree: Any) -> Iterable[Any]:
    found: list[Any] = []
    mapped(tree, found.append)
    return found


def mapped(tree: Any, function: Callable[[Any], Any]) -> Any:
    """Nested lists and dicts, with `function` applied to all that they hold."""
    if isinstance(tree, list | tuple):
        return [mapped(item, function) for item in cast(Sequence[Any], tree)]
    if isinstance(tree, dict):
        return {key: mapped(item, function) for key, item in cast(dict[str, Any], tree).items()}
    return function(tree)


_PRODUCTS = ("mm", "bmm", "matmul")
_LAYERS = (
    *("linear", "addmm", "baddbmm", "convolution", "conv1d", "conv2d", "conv3d"),
    *("scaled_dot_product_attention", "softmax", "_softmax"),
    *("layer_norm", "native_layer_norm", "rms_norm"),
)


def call(
    name: str,
    function: Any,
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    type: TensorType | Sequence[TensorType] | None,
    source: Source,
) -> Node:
    """A node, placed on the host only if it is bookkeeping: a mask, a position or a weight.

    Activations start at the inputs that hold data, at a layer, and wherever the values of inputs
    meet parameters, as in an embedding. All that reads an activation is one.
    """
    op: str = getattr(function, "_opname", None) or function.__name__
    given = leaves([args, kwargs])
    operands = [x for x in given if isinstance(x, Node)]
    place = max((x.place for x in operands), default=Place.WEIGHTS)
    if any(isinstance(x, Expr) for x in given):
        place = max(place, Place.SIZES)
    from_parameters = any(x.from_parameters for x in operands)
    # Rotary embeddings make their angles as an outer product of positions and frequencies.
    is_layer = op in _LAYERS or (op in _PRODUCTS and args[0].shape[-1] != 1)
    if is_layer or (place is Place.INPUTS and (from_parameters or op == "embedding")):
        place = Place.CHIP
    return Node(name, op, type, place, from_parameters, function, args, kwargs, source)


def reachable(roots: Iterable[Node], stop: Callable[[Node], bool] = lambda _: False) -> list[Node]:
    """`roots` and all that they read, in an order in which they can be computed."""
    found, pending = set[Node](), list(roots)
    while pending:
        if (node := pending.pop()) not in found and not stop(node):
            found.add(node)
            pending += node.operands
    return sorted(found, key=lambda node: node.serial)


@dataclass(frozen=True)
class Graph:
    inputs: Sequence[Node]
    """Weights too."""
    outputs: Sequence[Any]
    """Nodes, sizes and constants."""
    assumptions: Sequence[Node] = ()
    """What the host must find true in a call for the outputs to be right."""

    @property
    def nodes(self) -> list[Node]:
        return reachable(x for x in (*self.outputs, *self.assumptions) if isinstance(x, Node))

    def rewritten(self, rule: Callable[[Node, Node], Node | None]) -> Graph:
        """`rule` takes each call on its new operands and as it was, and may give a replacement."""
        new: dict[Node, Node] = {}

        def renewed(x: Any) -> Any:
            return new.get(x, x) if isinstance(x, Node) else x

        for old in self.nodes:
            if old.function is not None:
                args, kwargs = mapped([old.args, old.kwargs], renewed)
                node = call(old.name, old.function, args, kwargs, old.type, old.source)
                new[old] = rule(node, old) or node
        outputs, assumptions = mapped([self.outputs, self.assumptions], renewed)
        return replace(self, outputs=outputs, assumptions=assumptions)
