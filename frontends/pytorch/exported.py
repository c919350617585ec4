"""Tracing a model with `torch.export`, and reading the result as a `Graph`."""

from __future__ import annotations

import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import torch
from torch._decomp import get_decompositions  # pyright: ignore[reportUnknownVariableType]
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind, OutputKind

from ascend_dialect.errors import CompileError, Location
from ascend_dialect.frontends.pytorch.aten import CONVERTERS, converter_of
from ascend_dialect.frontends.pytorch.graph import (
    Graph,
    Node,
    Place,
    Source,
    TensorType,
    call,
    mapped,
)
from ascend_dialect.frontends.pytorch.rewrites import SPELLED_OUT, aten, simplified
from ascend_dialect.frontends.pytorch.sizes import Symbols
from ascend_dialect.limits import MAX_INLINED_OPS

_FRAME = re.compile(r'File "(.*)", line (\d{1,6}), in .*(?:\n {4}(.*))?')
_TORCH = str(Path(torch.__file__).parent) + "/"
_BOOKKEEPING_TYPES = (torch.bool, torch.int32, torch.int64)
"""Inputs of these types are taken for tokens, masks and positions, and any other for data."""


@dataclass(frozen=True)
class Traced:
    """A model's graph, and how a call's values reach its inputs and come back from its outputs."""

    graph: Graph
    symbols: Symbols
    weights: Mapping[Node, torch.Tensor]
    arguments: Sequence[Any]
    """For each leaf of a call's arguments: an input, a size, or the constant that it must be."""
    updated: Sequence[Node]
    """The inputs that the model changes in place. Their new values are the first outputs."""
    argument_tree: Any
    result_tree: Any


def export(
    model: torch.nn.Module, args: Sequence[Any], kwargs: Mapping[str, Any], dynamic_shapes: Any
) -> ExportedProgram:
    try:
        with torch.no_grad():
            return torch.export.export(
                model, tuple(args), dict(kwargs), dynamic_shapes=dynamic_shapes
            )
    # The model's own code runs here, so any exception may come.
    except Exception as error:
        notes = str(error).strip().splitlines()[:8]
        if "Cache" in str(error):
            notes.append("a cache object cannot be returned: load the model with use_cache=False")
        raise CompileError(
            f"torch.export cannot trace {type(model).__name__}", notes=notes
        ) from error


def read(program: ExportedProgram, weights: Mapping[int, bool] = {}) -> Traced:
    """`weights` has the positions of the leaves of the arguments that are really weights, and for
    each whether it is a trained parameter."""
    nodes = list[Any](program.graph.nodes)
    if len(nodes) > MAX_INLINED_OPS:
        raise CompileError(f"the model has {len(nodes)} ops, but the limit is {MAX_INLINED_OPS}")
    if not any(map(_needs_tracing_again, nodes)):
        traced = _Reader(program, weights).traced()
        if all(converter_of(x) for x in traced.graph.nodes if x.op and x.place is Place.CHIP):
            return traced
    return _Reader(_decomposed(program), weights).traced()


def _needs_tracing_again(node: Any) -> bool:
    """Whether it works in place, or holds a graph, as `torch.no_grad` and `autocast` do."""
    schema = getattr(node.target, "_schema", None)
    return node.op == "get_attr" or (schema is not None and schema.is_mutable)


def _decomposed(program: ExportedProgram) -> ExportedProgram:
    """With no op that works in place, and with those that we lack written in simpler ones."""
    table = cast(Any, torch.export.default_decompositions()).materialize()
    # PyTorch can decompose this one, but by default does not.
    table |= get_decompositions([aten.native_layer_norm])
    ours = {*CONVERTERS, *SPELLED_OUT}
    with warnings.catch_warnings(), torch.no_grad():
        # PyTorch warns of its own use of a class that it has deprecated.
        warnings.filterwarnings("ignore", ".*LeafSpec", FutureWarning)
        return cast(Any, program).run_decompositions(
            {op: rule for op, rule in table.items() if not {op._opname, op.__name__} & ours}
        )


class _Reader:
    def __init__(self, program: ExportedProgram, weights: Mapping[int, bool]) -> None:
        self._program: Any = program
        self._marked = weights
        self._symbols = Symbols(self._program.range_constraints)
        self._values: dict[Any, Any] = {}
        self._weights: dict[Node, torch.Tensor] = {}
        self._arguments: list[Any] = []
        self._inputs: dict[str, Node] = {}
        """By the names that the signature's outputs know them by."""

    def traced(self) -> Traced:
        signature, nodes = self._program.graph_signature, list(self._program.graph.nodes)
        updated = [x.target for x in signature.output_specs if x.kind is not OutputKind.USER_OUTPUT]
        for node, spec in zip(nodes, signature.input_specs):
            self._values[node] = self._input(node, spec, (spec.target or node.name) in updated)
        for node in _live(nodes):
            if node.op != "placeholder":
                self._values[node] = self._call(node)
        graph = Graph(list(self._inputs.values()), self._read(nodes[-1].args[0]))
        return Traced(
            simplified(graph),
            self._symbols,
            self._weights,
            self._arguments,
            [self._inputs[name] for name in updated],
            *self._program.call_spec,
        )

    def _input(self, node: Any, spec: Any, is_updated: bool) -> Any:
        value, program = node.meta.get("val"), self._program
        is_argument, position = spec.kind is InputKind.USER_INPUT, len(self._arguments)
        if isinstance(value, torch.Tensor):
            for size in value.shape:
                self._symbols.declare(size)
            place = Place.INPUTS if value.dtype in _BOOKKEEPING_TYPES else Place.CHIP
            if not is_updated and (not is_argument or position in self._marked):
                place = Place.WEIGHTS
            is_parameter = spec.kind is InputKind.PARAMETER
            is_parameter |= is_argument and self._marked.get(position, False)
            name = spec.target or node.name
            value = self._inputs[name] = Node(name, "", self._type(value), place, is_parameter)
            if not is_argument:
                owner = program.state_dict if name in program.state_dict else program.constants
                self._weights[value] = owner[name].detach()
        elif not is_argument:
            raise CompileError(f"the model holds {spec.target}, which is not a tensor")
        elif isinstance(value, torch.SymInt):
            self._symbols.declare(value)
            value = self._symbols.index(value)
        else:
            value = spec.arg.value
        if is_argument:
            self._arguments.append(value)
        return value

    def _call(self, node: Any) -> Any:
        source, value = _source_of(node), node.meta.get("val")
        if node.op == "get_attr":
            return None
        try:
            if isinstance(value, torch.SymInt):
                return self._symbols.index(value)
            args, kwargs = self._read(_with_defaults(node))
            return call(node.name, node.target, args, kwargs, self._type(value), source)
        except CompileError as error:
            raise source.error(f"cannot take {node.target}: {error.message}") from None

    def _read(self, tree: Any) -> Any:
        return mapped(tree, lambda x: self._values[x] if isinstance(x, torch.fx.Node) else x)

    def _type(self, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [self._type(item) for item in cast(Sequence[Any], value)]
        if not isinstance(value, torch.Tensor):
            return None
        return TensorType(tuple(map(self._symbols.index, value.shape)), value.dtype)


def _live(nodes: Sequence[Any]) -> list[Any]:
    """Those that the output needs."""
    needed = set(nodes[-1].all_input_nodes)
    for node in reversed(nodes):
        if node in needed:
            needed.update(node.all_input_nodes)
    return [node for node in nodes if node in needed]


def _with_defaults(node: Any) -> tuple[list[Any], dict[str, Any]]:
    """Every argument that can be positional, and the others that were given."""
    args, kwargs = list(node.args), dict(node.kwargs)
    if schema := getattr(node.target, "_schema", None):
        rest = (each for each in schema.arguments[len(args) :] if not each.kwarg_only)
        args += [kwargs.pop(each.name, each.default_value) for each in rest]
    return args, kwargs


def _source_of(node: Any) -> Source:
    """The innermost line that is the model's own, or else PyTorch's, and the innermost module."""
    frames = _FRAME.findall(node.meta.get("stack_trace") or "")
    frames = [frame for frame in frames if not frame[0].startswith(_TORCH)] or frames
    modules = [path for path, _ in node.meta.get("nn_module_stack", {}).values()] or [""]
    if not frames:
        return Source(None, modules[-1])
    file, line, text = frames[-1]
    return Source(Location(file, int(line), 1, text), modules[-1])
