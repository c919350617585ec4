"""A saved model as `ascend-run` sees it: named NumPy arrays in, and NumPy arrays out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

import torch

from ascend_dialect.core.index import variable
from ascend_dialect.core.layout import ND
from ascend_dialect.errors import InputError
from ascend_dialect.frontends.pytorch.archive import load_archive
from ascend_dialect.frontends.pytorch.builder import element_for
from ascend_dialect.frontends.pytorch.exported import read
from ascend_dialect.frontends.pytorch.graph import Node
from ascend_dialect.frontends.pytorch.model import TorchModel
from ascend_dialect.frontends.pytorch.programs import as_tensor
from ascend_dialect.hardware.chips import Chip
from ascend_dialect.interface.signature import Signature, TensorSpec, evaluate
from ascend_dialect.runtime.data.arrays import Array, as_array
from ascend_dialect.runtime.timing import Profile

_SPACINGS = 16
"""Each layer rounds anew. PyTorch's own error reaches half of this, on 30 layers in bf16."""
_LEAST_RTOL = 1 / 4096


class SavedModel:
    def __init__(self, path: str) -> None:
        self._program: Any = load_archive(path)
        self._traced = read(self._program)
        self._inputs = [x for x in self._traced.arguments if isinstance(x, Node)]
        # A signature has a symbol of its own for each `?`.
        symbols = (variable(f"s{number}") for number in count())
        self.signature = Signature(
            tuple(
                TensorSpec(
                    x.name,
                    element_for(x.dtype),
                    tuple(n if isinstance(n, int) else next(symbols) for n in x.shape),
                    ND,
                )
                for x in self._inputs
            ),
            (),
        )

    def shapes(self, known: Mapping[str, Sequence[int]]) -> dict[str, tuple[int, ...]]:
        """Of every input. A size that `known` leaves open is that of the export's example."""
        self.signature.implied_sizes(known)
        given = [(x.name, x.shape, known[x.name]) for x in self._inputs if x.name in known]
        sizes = self._traced.symbols.example | self._traced.symbols.implied(given)[0]
        return {
            x.name: tuple(known.get(x.name) or (evaluate(size, sizes) for size in x.shape))
            for x in self._inputs
        }

    def called_with(self, arrays: Sequence[Array], chip: Chip) -> SavedCall:
        tensors = dict(zip(self._inputs, map(as_tensor, arrays)))
        args = [tensors[x] if isinstance(x, Node) else x for x in self._traced.arguments]
        floats = [x.dtype for x in self._traced.graph.nodes if x.dtype.is_floating_point]
        spacing = max((torch.finfo(dtype).eps for dtype in floats), default=0)
        model = TorchModel(self._traced, (args, {}), chip)
        return SavedCall(self._program, model, args, max(_SPACINGS * spacing, _LEAST_RTOL))


class SavedCall:
    def __init__(self, program: Any, model: TorchModel, args: Sequence[Any], rtol: float) -> None:
        self._program, self._args = program, args
        self.model = model
        self.rtol = rtol
        """For a result against PyTorch's, as a share of its largest element."""

    def by_pytorch(self) -> list[Array]:
        program = self._program
        inputs = _copies(program._graph_module_flat_inputs(tuple(self._args), {}))
        try:
            with torch.no_grad():
                outputs = program.graph_module(*inputs)
        except (RuntimeError, IndexError) as error:
            reason = str(error).partition("\n")[0]
            raise InputError(f"PyTorch cannot run the model on these inputs: {reason}") from None
        return _arrays(outputs[-len(program.graph_signature.user_outputs) :])

    def run(self, is_native: bool) -> list[Array]:
        return _arrays((self.model if is_native else self.model.check)(*_copies(self._args)))

    def profile(self) -> Profile:
        return self.model.profile(*self._args)


def _copies(values: Sequence[Any]) -> list[Any]:
    """The model may change its inputs and its buffers in place."""
    return [x.detach().clone() if isinstance(x, torch.Tensor) else x for x in values]


def _arrays(outputs: Sequence[Any]) -> list[Array]:
    return [as_array(x) for x in outputs if isinstance(x, torch.Tensor)]
