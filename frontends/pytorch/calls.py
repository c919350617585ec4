"""Between the arguments and results of `forward`, and the inputs and outputs of its graph."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils import _pytree

from ascend_dialect.core.index import Expr
from ascend_dialect.errors import InputError
from ascend_dialect.frontends.pytorch.exported import Traced
from ascend_dialect.frontends.pytorch.graph import Node
from ascend_dialect.interface.signature import Sizes

pytree: Any = _pytree


@dataclass(frozen=True)
class Call:
    inputs: Mapping[Node, torch.Tensor]
    """Weights too."""
    sizes: Sizes


def bind(traced: Traced, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Call:
    inputs, shapes = dict(traced.weights), list[Any]()
    leaves = _leaves(traced.argument_tree, args, kwargs)
    for number, (expected, given) in enumerate(zip(traced.arguments, leaves)):
        if isinstance(expected, Node):
            inputs[expected] = _checked(expected, given)
            shapes.append((expected.name, expected.shape, given.shape))
        elif isinstance(expected, Expr) and isinstance(given, int):
            shapes.append((f"argument {number}", (expected,), (given,)))
        elif isinstance(given, torch.Tensor) or given != expected:
            message = f"argument {number} was {expected!r} in the example, and so must stay that"
            raise InputError(message)
    return Call(inputs, traced.symbols.bind(shapes))


def _leaves(tree: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[Any]:
    positional, keywords = tree.children()
    names: list[str] = keywords.context
    if len(args) != positional.num_children or set(kwargs) != set(names):
        expected, given = _spell(positional.num_children, names), _spell(len(args), list(kwargs))
        raise InputError(f"the model was exported with {expected}, but got {given}")
    leaves, found = pytree.tree_flatten((tuple(args), {name: kwargs[name] for name in names}))
    if found != tree:
        raise InputError(
            "the lists, tuples and dicts among the arguments must be as in the example"
        )
    return leaves


def _spell(count: int, keywords: Sequence[str]) -> str:
    positional = f"{count} positional argument{'s' * (count != 1)}"
    return f"{positional} and {', '.join(keywords)}" if keywords else positional


def _checked(node: Node, given: object) -> torch.Tensor:
    if not isinstance(given, torch.Tensor):
        raise InputError(f"{node.name} must be a torch.Tensor, not {type(given).__name__}")
    if given.dtype != node.dtype:
        raise InputError(f"{node.name} must hold {node.dtype}, but it holds {given.dtype}")
    if not given.is_cpu or given.layout != torch.strided:
        raise InputError(f"{node.name} must be a dense tensor on the CPU")
    return given


def updated_and_returned(traced: Traced, call: Call, outputs: Sequence[Any]) -> Any:
    """Write back what the model changes in place, and give the rest as `forward` does."""
    for node, value in zip(traced.updated, outputs):
        call.inputs[node].detach().copy_(value)
    return pytree.tree_unflatten(outputs[len(traced.updated) :], traced.result_tree)
