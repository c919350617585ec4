"""From the chip's nodes of a graph to a module at the `ops` stage."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Region
from xdsl.rewriter import Rewriter
from xdsl.utils.exceptions import VerifyException

from ascend_dialect.errors import CompileError
from ascend_dialect.frontends.pytorch.aten import converter_of
from ascend_dialect.frontends.pytorch.builder import Builder
from ascend_dialect.frontends.pytorch.graph import Graph, Node, Place, mapped
from ascend_dialect.interface.functions import completed_names, name_attributes

ENTRY = "forward"
_ONLY_KERNELS = (
    "arithmetic on activations never falls back to PyTorch; docs/pytorch.md lists the ops"
)


@dataclass(frozen=True)
class Translation:
    module: ModuleOp
    arguments: dict[str, Node]
    """The function's, by name: inputs, weights, and values that the host computes."""
    results: Sequence[Node]


def translate(graph: Graph) -> Translation:
    calls = [node for node in graph.nodes if node.op and node.place is Place.CHIP]
    _require_converters(calls)
    builder = Builder([node for node in graph.inputs if node.place > Place.WEIGHTS])
    values: dict[Node, Any] = {}
    for node in calls:
        builder.source, converter = node.source, converter_of(node)
        assert converter is not None
        args, kwargs = mapped(
            [node.args, node.kwargs], lambda x: values.get(x, x) if isinstance(x, Node) else x
        )
        try:
            values[node] = converter(builder, node, *args, **kwargs)
        except (CompileError, VerifyException) as error:
            reason = error.message if isinstance(error, CompileError) else str(error)
            raise node.source.error(f"cannot take {_name_of(node)}: {reason}") from None
    results = list(dict.fromkeys(x for x in graph.outputs if isinstance(x, Node) and x in values))
    builder.block.add_op(ReturnOp(*(builder.value(values[node]) for node in results)))
    return _finished(builder, results)


def _name_of(node: Node) -> str:
    return str(node.function) if hasattr(node.function, "_schema") else node.op


def _require_converters(calls: Sequence[Node]) -> None:
    """Name each op that we lack, at its first use."""
    lacking: dict[str, Node] = {}
    for node in calls:
        if converter_of(node) is None:
            lacking.setdefault(_name_of(node), node)
    if lacking:
        (name, first), *others = lacking.items()
        notes = [f"nor {name}, at {node.source.location or node.name}" for name, node in others]
        hint = ["call eval() on the model first"] if "dropout" in name else []
        raise first.source.error(f"cannot take {name}: no kernel", *notes, *hint, _ONLY_KERNELS)


def _finished(builder: Builder, results: Sequence[Node]) -> Translation:
    block = builder.block
    *ops, returned = block.ops
    for op in reversed(ops):
        if all(result.first_use is None for result in op.results):
            Rewriter.erase_op(op)
    for argument in reversed(block.args):
        if argument.first_use is None:
            block.erase_arg(argument)
    nodes = [node for node, value in builder.arguments.items() if value in block.args]
    names = _identifiers(node.name for node in nodes)
    for argument, name in zip(block.args, names):
        argument.name_hint = name
    function = FuncOp(
        ENTRY,
        (block.arg_types, returned.operand_types),
        Region(block),
        arg_attrs=name_attributes(names),
        res_attrs=name_attributes(_identifiers(["result"] * len(results), names)),
    )
    return Translation(ModuleOp([function]), dict(zip(names, nodes)), results)


def _identifiers(names: Iterable[str], taken: Sequence[str] = ()) -> list[str]:
    hints = [re.sub(r"\W|^(?=\d)", "_", name, flags=re.ASCII) for name in names]
    return completed_names([None] * len(hints), hints, taken)
