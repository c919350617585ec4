"""PyTorch models as programs of our operators. See docs/pytorch.md.

`exported` reads what `torch.export` traced into a `graph`, where each node has its place: the host
or the chip. `rewrites` and `masks` simplify that graph. `translation` turns the chip's nodes into
IR by the tables in `aten`, and `host` computes the others. `model` puts the two together.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from ascend_dialect.errors import InputError
from ascend_dialect.hardware.chips import DEFAULT_CHIP, get_chip

if TYPE_CHECKING:
    import torch
    from torch.export import ExportedProgram

    from ascend_dialect.frontends.pytorch.model import TorchModel


def require_torch() -> None:
    if find_spec("torch") is None:
        note = "install it with: pip install 'ascend-dialect[torch]'"
        raise InputError("a PyTorch model needs the torch extra", notes=[note])


def from_torch(
    model: torch.nn.Module | ExportedProgram,
    args: Sequence[Any] | None = None,
    dynamic_shapes: Any = None,
    chip: str = DEFAULT_CHIP,
    *,
    kwargs: Mapping[str, Any] | None = None,
    cores: int | None = None,
) -> TorchModel:
    """Compile a PyTorch model for inference.

    `args` and `kwargs` are an example of a call, and `dynamic_shapes` says which sizes may differ
    from it, all as for `torch.export.export`. An `ExportedProgram` needs none of them.
    """
    require_torch()
    from ascend_dialect.frontends.pytorch.model import compile_model

    return compile_model(model, args, kwargs, dynamic_shapes, get_chip(chip, cores))
