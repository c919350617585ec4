"""Equality with what the vendor's own code computes. Each table names its source."""

import json
from pathlib import Path

import pytest

from ascend_dialect.core.elements import ELEMENTS
from ascend_dialect.core.index import ceil_div, substitute, variable
from ascend_dialect.core.layout import NZ_16X16, Layout, Order
from ascend_dialect.core.swizzle import swizzle
from ascend_dialect.errors import InputError
from ascend_dialect.hardware.transposes import transpose_scratch_range, transpose_tiling

BY_NUMPY_NAME = {element.numpy_name: element for element in ELEMENTS.values()}


def table(name):
    cases = json.loads((Path(__file__).parent / "data" / f"{name}.json").read_text())["cases"]
    return pytest.mark.parametrize("case", cases)


@table("swizzle")
def test_swizzle(case):
    counts = list(map(ceil_div, case["problem_mnk"], case["tile_mn"]))
    tasks, clause = range(case["core_loops"]), (case["offset"], case["direction"])
    assert [list(swizzle(task, *counts, *clause)) for task in tasks] == case["order"]

    symbolic = swizzle(variable("task", 0, 999), *(variable(n, 1, 99) for n in "mn"), *clause)
    for task, expected in zip(tasks, case["order"], strict=True):
        values = {"task": task, "m": counts[0], "n": counts[1]}
        assert [substitute(x, values) for x in symbolic] == expected


def layout_for(case):
    if case["layout"] == "L0C":
        return NZ_16X16
    order = Order.named(case["layout"])
    if "ld" in case:
        # A leading dimension is a block of one line.
        rows = Layout(Order.ZZ, (1, case["ld"]))
        return rows if order is Order.ND else rows.transposed()
    block = tuple(case["block"]) if "block" in case else None
    return Layout.of(order, BY_NUMPY_NAME[case["dtype"]], block)


@table("layout_offsets")
def test_layout(case):
    layout, shape = layout_for(case), (case["rows"], case["cols"])
    view = layout.view(shape)
    assert [[r, c, view.offset(r, c)] for r, c, _ in case["samples"]] == case["samples"]
    if case["capacity"] is not None:
        assert layout.capacity(shape) == case["capacity"]
    if len(case["shape"]) == 4:
        (height, down, width, across), strides = case["shape"], case["stride"]
        assert layout.physical_shape(shape)[:2] in ((down, across), (across, down))
        for r, c in ((shape[0] - 1, shape[1] - 1), (shape[0] // 2, shape[1] // 3)):
            position = r % height, r // height, c % width, c // width
            assert view.offset(r, c) == sum(x * step for x, step in zip(position, strides))


@table("transpose_tmp")
def test_transpose_tiling(case):
    problem = case["scenario"], case["shape"], case["type_size"]
    assert transpose_scratch_range(*problem) == (case["min"], case["max"])
    assert list(transpose_tiling(*problem, case["min"])) == case["params_at_min"]
    expected = case.get("params_at_max", case["params_at_min"])
    assert list(transpose_tiling(*problem, case["max"])) == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((16, [16, 16], 1, 0), "scenario 16 has no tiling"),
        (("NZ2ND_0213", [2, 64, 32], 2, 512), "needs 4 sizes"),
        ((7, [16, 16], 1, 0), "does not take elements of 1 bytes"),
        ((1, [1, 2, 64, 32], 2, 511), "needs 512 B of scratch, not 511 B"),
    ],
)
def test_transpose_tiling_refuses(arguments, message):
    with pytest.raises(InputError, match=message):
        transpose_tiling(*arguments)
