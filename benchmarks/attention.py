"""Causal attention in f16, against PyTorch's fused kernel."""

from collections.abc import Sequence

import numpy as np

from benchmarks import peers
from benchmarks.harness import Table, is_wanted
from benchmarks.programs import native, program, tensor

SHAPES = ((1, 12, 1024, 64), (1, 8, 1024, 128))
"""Batch, heads, S and head size."""


def source(shape: Sequence[int]) -> str:
    type = tensor(shape, "f16")
    return program("attention", [type] * 3, type, "causal")


def _case(table: Table, name: str, shape: Sequence[int]) -> None:
    torch = peers.torch()
    arrays = np.random.default_rng(shape).standard_normal((3, *shape)).astype(np.float16)
    halves = torch.from_numpy(arrays)
    singles = halves.float()

    def attend(operands: object) -> object:
        return torch.nn.functional.scaled_dot_product_attention(*operands, is_causal=True)

    want = attend(halves.double()).numpy()
    forms = {
        "ours": [native(source(shape), *arrays)],
        "f16": [lambda: attend(halves), lambda: attend(singles.copy_(halves)).half()],
        "f32": [lambda: attend(singles)],
    }
    times = peers.contest(forms, lambda got: bool((abs(got - want) <= 2**-8).all()))
    ratios = (times[type].over(times["ours"]) for type in ("f16", "f32"))
    table.row(name, *times.values(), *ratios)


def main() -> None:
    columns = "ours", "PyTorch", "PyTorch in f32", "over PyTorch", "over PyTorch in f32"
    table = Table("Causal attention in f16", "batch x heads x S x D", *columns)
    for shape in SHAPES:
        if is_wanted(name := "x".join(map(str, shape))):
            _case(table, name, shape)
