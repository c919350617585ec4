"""Vector loops over any strides, against NumPy's indexing."""

import numpy as np
import pytest
from xdsl.dialects import vector
from xdsl.rewriter import InsertPoint

from ascend_dialect.core.elements import ELEMENTS
from ascend_dialect.hardware.chips import get_chip
from ascend_dialect.interface.loops_stage import FaultSites
from ascend_dialect.lowering.loops.builder import Builder, LoweringContext, Pointer, clamp
from ascend_dialect.lowering.loops.nests import Loop, emit_nest
from ascend_dialect.runtime import NativeEngine
from support import reference
from support.loops import loops_module

ROOM = 1 << 15


def random_strides(rng, counts, last=None):
    """Of some order of the axes, at times with gaps."""
    order = [axis for axis in rng.permutation(len(counts)) if axis != last]
    strides, stride = [0] * len(counts), int(rng.choice([1, 1, 1, 1, 1, 2]))
    for axis in order if last is None else [last, *order]:
        strides[axis] = stride
        stride *= counts[axis] + int(rng.choice([0, 0, 0, 0, 3]))
    return strides


def random_nest(rng, element):
    block = ELEMENTS[element].c0
    while True:
        sizes = [1, 2, 3, 4, 7, 8, 16, 16, 20, block, block, block, 70, 300]
        counts = [int(n) for n in rng.choice(sizes, rng.integers(1, 5))]
        last = len(counts) - 1
        to = random_strides(rng, counts, last if rng.random() < 0.8 else None)
        source = random_strides(rng, counts, last if rng.random() < 0.5 else None)
        source[rng.integers(len(counts))] *= int(rng.random() < 0.85)
        if max(np.dot(counts, strides) for strides in (to, source)) < ROOM // 8:
            return counts, to, source


def module_of(nests, element, width, hidden, streams=False):
    """Nest i works on the ith eighth of each array. The counts in `hidden` are read at run time."""
    inputs = {"x": f"{ROOM}x{element}", "counts": "32xi64"}
    module = loops_module(inputs, {"y": f"{ROOM}x{element}"}, "")
    function = module.body.first_block.first_op
    x, sizes, y, _ = function.args
    shared = LoweringContext(get_chip(), width // 8, FaultSites(), {})
    emit = Builder(InsertPoint.before(function.body.block.last_op), function.location, shared)
    for number, nest in enumerate(nests):
        loops = []
        for axis, (count, *strides) in enumerate(zip(*nest)):
            if (number, axis) in hidden:
                value = emit.load_scalar(Pointer(sizes, ELEMENTS["i64"], 4 * number + axis))
                count = clamp(emit.as_index(value, ELEMENTS["i64"]), 0, 300)
            loops.append(Loop(count, tuple(strides)))
        pointers = [Pointer(array, ELEMENTS[element], number * ROOM // 8) for array in (y, x)]
        emit_nest(emit, loops, pointers, streams=streams)
    module.body.block.add_ops(shared.helpers.values())
    return module


@pytest.mark.parametrize("width", [128, 256, 512])
@pytest.mark.parametrize("element", ["i8", "i16", "i32", "i64"])
@pytest.mark.parametrize("seed", range(2))
def test_a_nest_moves_just_its_elements(seed, element, width):
    rng = np.random.default_rng([seed, width, ELEMENTS[element].size])
    nests = [random_nest(rng, element) for _ in range(8)]
    hidden = {(number, axis) for number in range(8) for axis in range(4) if rng.random() < 0.3}
    x, counts = reference.random(rng, ROOM, element), np.zeros((8, 4), np.int64)
    expected = np.zeros_like(x)
    for number, (sizes, to, source) in enumerate(nests):
        counts[number, : len(sizes)] = sizes
        positions, start = np.indices(sizes).reshape(len(sizes), -1), number * ROOM // 8
        expected[start + np.dot(to, positions)] = x[start + np.dot(source, positions)]
    module = module_of(nests, element, width, hidden, streams=bool(seed))
    np.testing.assert_array_equal(NativeEngine(module).call("f", x, counts.ravel()), expected)


@pytest.mark.parametrize(
    ("element", "width", "shuffles"),
    [("i32", 512, 16 * 4), ("i16", 512, 8 * 3), ("i16", 128, 8 * 3)],
)
def test_a_transpose_takes_a_round_of_shuffles_for_each_bit_that_moves(element, width, shuffles):
    module = module_of([([16, 16], [16, 1], [1, 16])], element, width, ())
    found = sum(isinstance(op, vector.ShuffleOp) for op in module.walk())
    assert 0 < found <= shuffles
