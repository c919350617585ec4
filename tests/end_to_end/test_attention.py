"""Attention, against NumPy. `SWEEP=20` lengthens the sweep."""

import os
import random

import numpy as np
import pytest

from ascend_dialect import parse
from ascend_dialect.interface.functions import functions_of
from ascend_dialect.lowering import lower
from ascend_dialect.ops import LaunchOp
from support import reference
from support.attention import RTOL, attend, attention
from support.cases import Case
from support.programs import function, tensor

CHIPS = ("910B1", "950")


@pytest.mark.parametrize("seed", range(2 * int(os.environ.get("SWEEP", 1))))
def test_sweep(seed):
    rng = random.Random(seed)
    queries, causal = rng.choice([1, 1, 2, 5, 16, 33, 70, 150, 0]), rng.random() < 0.5
    kv_heads, dynamic = rng.choice([1, 2]), [axis for axis in "bhgqk" if rng.random() < 0.25]
    clauses = [rng.choice(["", "", "tile [16, 64]", "tile [48, 128]"])]
    if rng.random() < 0.2 and (not causal or (queries == 1 and "q" not in dynamic)):
        clauses.append("split_keys 3")
    case = attention(
        queries,
        rng.choice([queries, 1, 7, 64, 65, 130, 200, 600, 0]),
        rng.choice([1, 8, 32, 40, 64, 100, 128, 136, 256]),
        rng.choice([None, None, 1, 24, 130]),
        batch=rng.choice([1, 2]),
        heads=kv_heads * rng.choice([1, 1, 2, 3, 20 if queries < 9 else 1]),
        kv_heads=kv_heads,
        element=rng.choice(["f16", "bf16"]),
        mask=rng.choice([None, None, None, "k", "qk", "b11k", "b1qk", "h1k", "bhqk"]),
        mask_element=rng.choice(["i1", "i1", "f16", "bf16", "f32"]),
        causal=causal,
        scale=rng.choice([None, None, -0.2]),
        clauses=" ".join(clauses),
        dynamic=dynamic,
    )
    case.check(CHIPS[seed % 2], rng.choice([1, 2, 3, 5]))


def launches(module):
    return [op for op in functions_of(module)["f"].walk() if isinstance(op, LaunchOp)]


@pytest.mark.parametrize("length", ["?", 37])
def test_heads_are_split_and_merged_with_no_launch(length):
    def of(*shape):
        return tensor([2, None if length == "?" else length, *shape], "f16")

    heads = tensor([2, 3, None if length == "?" else length, 24], "f16")
    steps = []
    for number, name in enumerate("qkv"):
        columns = f"[:, :, {72 * number}:{72 * number + 72}]"
        steps += [
            (f"{name}_columns", "extract", ["x"], columns, of(72)),
            (f"{name}_split", "reshape", [f"{name}_columns"], "", of(3, 24)),
            (name, "permute", [f"{name}_split"], "[0, 2, 1, 3]", heads),
        ]
    source = function(
        {"x": of(216)},
        *steps,
        ("o", "attention", ["q", "k", "v"], "", heads),
        ("moved", "permute", ["o"], "[0, 2, 1, 3]", of(3, 24)),
        ("merged", "reshape", ["moved"], "", of(72)),
    )
    x = reference.random(np.random.default_rng(0), (2, 37, 216), "f16")
    expected = attend(*x.reshape(2, 37, 3, 3, 24).transpose(2, 0, 3, 1, 4)).swapaxes(1, 2)
    assert len(launches(lower(parse(source), "grid"))) == 1
    Case(source, [x], expected.reshape(2, 37, 72), rtol=RTOL["f16"]).check(cores=2)
