"""The back end of `torch.compile(model, backend="ascend_dialect")`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch.export import Dim
from torch.fx._lazy_graph_module import _LazyGraphModule  # pyright: ignore[reportPrivateUsage]

from ascend_dialect.errors import InputError, unknown_name
from ascend_dialect.frontends.pytorch.calls import bind
from ascend_dialect.frontends.pytorch.exported import Traced, export, read
from ascend_dialect.frontends.pytorch.model import TorchModel
from ascend_dialect.hardware.chips import DEFAULT_CHIP, get_chip

_OPTIONS = {"chip": DEFAULT_CHIP, "cores": None, "check": False}


def compile_graph(
    graph: torch.fx.GraphModule, examples: Sequence[Any], options: Mapping[str, Any] = {}
) -> CompiledGraph:
    for name in options.keys() - _OPTIONS.keys():
        raise InputError(unknown_name("option", name, _OPTIONS))
    return CompiledGraph(graph, examples, **{**_OPTIONS, **options})


class CompiledGraph:
    """A graph of Python-level calls from TorchDynamo, which passes weights as arguments.

    It is exported in its first call, when its arguments have values: masks are recognised by them.
    """

    def __init__(self, graph: Any, examples: Sequence[Any], **options: Any) -> None:
        self.models: list[tuple[Traced, TorchModel]] = []
        """More than one if exporting assumed more of the sizes than TorchDynamo did."""
        # Until its code is generated, the graph hides its signature from `torch.export`.
        _LazyGraphModule.force_recompile(graph)
        self._graph, self._checks = graph, options["check"]
        self._chip = get_chip(options["chip"], options["cores"])
        inputs = graph.graph.find_nodes(op="placeholder")
        self._dynamic_shapes = [_dynamic_axes(node.meta["example_value"]) for node in inputs]
        self._weights = {
            position: isinstance(example, torch.nn.Parameter)
            for position, (node, example) in enumerate(zip(inputs, examples))
            if _is_weight(node, example)
        }

    def __call__(self, *args: Any) -> Any:
        for traced, model in self.models:
            try:
                call = bind(traced, args, {})
            except InputError:
                continue
            return model.run(call, lambda x: x.checker if self._checks else x.native)
        traced = read(export(self._graph, args, {}, self._dynamic_shapes), self._weights)
        self.models.insert(0, (traced, TorchModel(traced, (args, {}), self._chip)))
        return self(*args)


def _dynamic_axes(example: Any) -> Any:
    if isinstance(example, torch.Tensor):
        sizes = list[object](example.shape)
        return {axis: Dim.AUTO for axis, size in enumerate(sizes) if not isinstance(size, int)}
    return Dim.AUTO if isinstance(example, torch.SymInt) else None


def _is_weight(node: Any, example: Any) -> bool:
    """A parameter or a buffer of static shape."""
    is_static = node.meta.get("tensor_dict", {}).get("_dynamo_static_input_type")
    is_owned = is_static or isinstance(example, torch.nn.Parameter)
    return bool(is_owned) and not _dynamic_axes(node.meta["example_value"])
