"""Attention, against NumPy. `SWEEP=20` lengthens the sweep."""

import os
from dataclasses import replace

import numpy as np
import pytest

from ascend_dialect import parse
from ascend_dialect.interface.functions import functions_of
from ascend_dialect.lowering import lower
from ascend_dialect.ops import LaunchOp
from ascend_dialect.runtime import Interpreter, NativeEngine, profile
from support import drawn_programs, reference
from support.cases import ATTENTION_RTOL, Case, attention
from support.programs import function, tensor

CHIPS = ("910B1", "950")
SWEEP = int(os.environ.get("SWEEP", 1))


def engines(case, chip="910B1", cores=2):
    module = lower(parse(case.source), "instructions", chip, cores)
    return Interpreter(module), NativeEngine(module)


def launches(module):
    return [op for op in functions_of(module)["f"].walk() if isinstance(op, LaunchOp)]


@pytest.mark.parametrize("seed", range(2 * (SWEEP - 1) + 1))
def test_sweep(seed):
    draw = drawn_programs.Draw(seed)
    drawn_programs.attention(draw).check(CHIPS[seed % 2], draw.choice([1, 2, 3, 5]))


def test_one_causal_kernel_takes_any_lengths():
    """Short queries pack their heads. With fewer keys than queries, the first queries see none."""
    cases = [
        attention(*lengths, 256, heads=2, kv_heads=1, element="bf16", causal=True, dynamic="qk")
        for lengths in [(150, 150), (1, 530), (3, 70), (40, 33), (2, 0), (0, 5)]
    ]
    for engine in engines(cases[0]):
        for case in cases:
            case.assert_gives(engine.call("f", *case.arguments))


@pytest.mark.parametrize(
    ("element", "axes", "chip"), [("i1", "b1qk", "910B1"), ("f32", "h1k", "950")]
)
def test_hidden_keys_count_for_nothing(element, axes, chip):
    """One row is hidden throughout, and another for all its first step. The scores would overflow
    an exponential that is taken as it is."""
    sizes = {"batch": 2, "heads": 2, "mask": axes, "mask_element": element}
    case = attention(19, 150, 41, 25, scale=4.0, clauses="tile [16, 64]", **sizes)
    rows = case.arguments[3].reshape(-1, 150)
    rows[0] = rows[1, :64] = False if element == "i1" else -np.inf
    rows[1, -1] = 1
    case = replace(case, expected=reference.attention(*case.arguments, scale=4.0))
    for engine in engines(case, chip):
        case.assert_gives(got := engine.call("f", *case.arguments))
        assert not got[0, 0, 0].any()


def test_a_single_query_on_long_keys_fills_the_cores():
    source = attention(1, 1, 128, heads=6, kv_heads=2, causal=True, dynamic="k").source
    short, long = (lower(parse(source.replace("?", keys)), "grid") for keys in ("64", "32768"))
    assert len(launches(short)) == 1
    assert profile(long, "f", chip="910B1").launches[0].walk.launch.blocks == 24


def test_parts_may_be_empty_or_hidden():
    cases = [
        attention(1, keys, 40, heads=3, kv_heads=1, mask="h1k", causal=True, dynamic="k")
        for keys in (700, 70)
    ]
    for case in cases:
        case.arguments[3][0] = case.arguments[3][1, :, :256] = False
        case.expected = reference.attention(*case.arguments)
    for engine in engines(cases[0], cores=3):
        for case in cases:
            case.assert_gives(engine.call("f", *case.arguments))


def test_causal_skips_the_hidden_tiles_and_no_scores_are_kept():
    def lowered(length, causal):
        source = attention(1, 1, 64, causal=causal, dynamic="qk").source
        return lower(parse(source.replace("?", str(length))), "grid", cores=2)

    def workspace(module):
        return Interpreter(module).signature("f").workspace_bytes

    full, causal = (profile(lowered(1024, causal), "f").bytes_moved for causal in (False, True))
    # Of 8 x 8 squares of weights, 36 reach the diagonal.
    assert causal["UB to GM"] - 1024 * 64 * 2 == 36 * 128 * 128 * 2
    assert causal["L0C to GM"] < 0.6 * full["L0C to GM"]
    assert workspace(lowered(1024, False)) == workspace(lowered(65536, False)) < 1024 * 1024 * 2


@pytest.mark.parametrize("length", ["?", 37][:SWEEP])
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
    expected = reference.attention(*x.reshape(2, 37, 3, 3, 24).transpose(2, 0, 3, 1, 4))
    merged = expected.swapaxes(1, 2).reshape(2, 37, 72)
    assert len(launches(lower(parse(source), "grid"))) == 1
    Case(source, [x], merged, rtol=ATTENTION_RTOL["f16"]).check(cores=2)
