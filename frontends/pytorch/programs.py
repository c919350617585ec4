"""One graph, split between the host and the chip and ready to run."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from xdsl.dialects.builtin import ModuleOp

from ascend_dialect import runtime
from ascend_dialect.frontends.pytorch.calls import Call
from ascend_dialect.frontends.pytorch.graph import Graph, Node, Place
from ascend_dialect.frontends.pytorch.host import Host, Values, resolved
from ascend_dialect.frontends.pytorch.translation import ENTRY, translate
from ascend_dialect.hardware.chips import Chip, get_chip
from ascend_dialect.lowering.pipeline import lower
from ascend_dialect.ops.module_attrs import set_chip
from ascend_dialect.runtime.data.arrays import Array, as_array
from ascend_dialect.runtime.engine import Engine


@dataclass(frozen=True)
class HostValues:
    """What the host has computed, up to some `Place`."""

    tensors: Values
    arrays: dict[Node, Array]
    """Those that are arguments of the function, as the engines take them."""


class Program:
    def __init__(self, graph: Graph, chip: Chip) -> None:
        self.graph, self.translation = graph, translate(graph)
        self.module = self.translation.module
        set_chip(self.module, chip.name, None if chip == get_chip(chip.name) else chip.cores)
        results = self.translation.results
        self.returned = [x for x in graph.outputs if isinstance(x, Node) and x not in results]
        """The outputs that come from no kernel."""
        self._arguments = list(self.translation.arguments.values())
        self.host = Host([*self._arguments, *self.returned, *graph.assumptions])
        self._weights = [node for node in graph.inputs if node.place is Place.WEIGHTS]
        self._others = [node for node in graph.inputs if node.place is not Place.WEIGHTS]
        self._kept: dict[Place, tuple[object, HostValues]] = {}

    @cached_property
    def instructions(self) -> ModuleOp:
        return lower(self.module, to="instructions")

    @cached_property
    def native(self) -> Engine:
        return runtime.NativeEngine(self.module)

    @cached_property
    def checker(self) -> Engine:
        return runtime.Interpreter(self.instructions)

    def host_values(self, call: Call) -> HostValues:
        """What follows from weights or sizes alone is kept for as long as they stay the same."""
        key: object = [_identity(call.inputs[node]) for node in self._weights]
        known = HostValues({}, {})
        for place, inputs in ((Place.WEIGHTS, self._weights), (Place.SIZES, [])):
            kept = self._kept.get(place)
            if kept is None or kept[0] != key:
                kept = self._kept[place] = key, self._extended(known, place, inputs, call)
            key, known = (key, call.sizes), kept[1]
        return self._extended(known, Place.INPUTS, self._others, call)

    def _extended(
        self, known: HostValues, place: Place, inputs: Iterable[Node], call: Call
    ) -> HostValues:
        given = {node: call.inputs[node].detach() for node in inputs}
        tensors = self.host.compute(place, known.tensors | given, call.sizes)
        new = (node for node in self._arguments if node not in known.arrays and node in tensors)
        arrays = {node: as_array(tensors[node].contiguous(), node.name) for node in new}
        return HostValues(tensors, known.arrays | arrays)

    def arrays(self, values: HostValues) -> dict[str, Array]:
        return {name: values.arrays[node] for name, node in self.translation.arguments.items()}

    def outputs(
        self, engine_of: Callable[[Program], Engine], call: Call, values: HostValues
    ) -> list[Any]:
        # The caller may change an output, which must not be one that is kept.
        outputs = {node: _copy(values.tensors[node]) for node in self.returned}
        if nodes := self.translation.results:
            results = engine_of(self).call(ENTRY, *map(values.arrays.get, self._arguments))
            outputs |= zip(nodes, map(as_tensor, [results] if len(nodes) == 1 else results))
        return resolved(self.graph.outputs, outputs, call.sizes)


def _identity(weight: torch.Tensor) -> tuple[int, int]:
    """Changes with any update that autograd would notice."""
    version: int = 0 if weight.is_inference() else weight._version  # pyright: ignore
    return weight.data_ptr(), version


def _copy(value: Any) -> Any:
    return value.clone() if isinstance(value, torch.Tensor) else value


def as_tensor(array: Array) -> torch.Tensor:
    """Over the same bytes. PyTorch does not take NumPy's bf16 and f8, so they cross as integers."""
    bits = array.view(np.dtype(f"i{array.itemsize}"))
    return torch.from_numpy(bits).view(getattr(torch, array.dtype.name))  # pyright: ignore
