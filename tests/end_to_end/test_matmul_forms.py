"""Biases, ReLU, split-K, batches and quantised forms. `SWEEP=20` runs twenty times as many."""

import os

import numpy as np
import pytest

from ascend_dialect import parse
from ascend_dialect.lowering import lower
from support import matmuls
from support.row_programs import CHIPS

SEEDS = int(os.environ.get("SWEEP", 1))
SIZES = (37, 17, 131, 16, 33, 1, 15, 48, 64, 2, 97, 257, 0)
LAYOUTS = ("ND", "ND", "DN", "NZ", "ZN", "ZZ, 48x64", "NN, 32x5")
BATCHES = [((), ()), ((), ()), ((2,), ()), ((1,), (3,)), ((2, 1), (3,)), ((2, 1, 2), (1, 2, 1))]
BIASES = {"f16": ("f16", "f32"), "bf16": ("bf16", "f32"), "f32": ("f32", "f16"), "i8": ("i32",)}


def drawn(seed, split_k=""):
    """The keywords of `matmuls.layer`, and the chip with its cores."""
    rng = np.random.default_rng(seed)

    def pick(options):
        return options[rng.integers(len(options))]

    element = list(BIASES)[seed // 2 % 4]
    m, n, k = (pick((1, 2, 3)) * (32 if element == "i8" else 16) for _ in range(3))
    switches = [name for name in ("preload", "shuffle_k", "pad") if rng.random() < 0.4]
    keywords = {
        "shape": (pick(SIZES), pick(SIZES), pick((*SIZES, 700))),
        "element": element,
        "bias": pick((*BIASES[element], BIASES[element][0], None)),
        "layouts": (pick(LAYOUTS), pick(LAYOUTS)),
        "batch": pick(BATCHES),
        "dynamic": rng.random() < 0.4,
        "clauses": " ".join([pick(("", f"l1 [{m}, {n}, {k}]")), *switches, split_k]),
    }
    return keywords, (CHIPS[seed % 2], pick((1, 2, 3)))


@pytest.mark.parametrize("seed", range(16 * SEEDS))
def test_a_bias_and_a_relu_stay_on_the_cube(seed):
    keywords, (chip, cores) = drawn(seed)
    case = matmuls.layer(**keywords, activation="relu" if seed % 3 else None)
    grid = str(lower(parse(case.source), "grid", chip))
    assert "ascend.map" not in grid and "cross_core" not in grid
    case.check(chip, cores)


@pytest.mark.parametrize("seed", range(12 * SEEDS))
def test_split_k(seed):
    keywords, (chip, cores) = drawn(seed + 1000, f"split_k {(2, 3, 7)[seed % 3]}")
    activation = "relu" if keywords["element"] == "i8" else (None, "tanh", "relu")[seed // 3 % 3]
    case = matmuls.layer(**keywords, activation=activation)
    assert "sum_parts" in str(lower(parse(case.source), "grid", chip))
    case.check(chip, cores)
