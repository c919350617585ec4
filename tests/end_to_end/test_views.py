"""Slices, permutations, concatenation and gathers, against NumPy.

`SWEEP=20` runs twenty times as many of the random programs.
"""

import io
import os

import pytest

from ascend_dialect import parse
from ascend_dialect.lowering.ascendc import AscendCTarget
from ascend_dialect.reader.context import make_context
from support import reference
from support.hivm import HivmEngine
from support.row_programs import CHIPS, call
from support.view_programs import Program, assert_same

ALL = slice(None)
SWEEP = int(os.environ.get("SWEEP", 1))


def halves(p, dynamic):
    x = p.argument((37, 200), dynamic=dynamic[:1])
    return p.add(p.extract(x, ALL, slice(100)), p.extract(x, ALL, slice(100, None)))


def range_of_bytes(p, dynamic):
    a, b = p.argument((41, 35), "i8", dynamic), p.argument((35, 20), "i8")
    return p.matmul(p.extract(a, slice(3, -1), ALL), b)


def factor_by_strides(p, dynamic):
    a, b = p.argument((21, 90), "i8", dynamic), p.argument((35, 50), "i8")
    return p.matmul(p.extract(a, ALL, slice(7, 42)), p.extract(b, ALL, slice(-19, None)))


def transposed_factor(p, dynamic):
    a, b = p.argument((2, 21, 35), "i8"), p.argument((2, 18, 35), "i8", dynamic)
    return p.matmul(a, p.permute(b, (0, 2, 1)))


def heads_of_a_projection(p, dynamic):
    qkv, bias = p.argument((9, 180), dynamic=dynamic[:1]), p.argument((3, 1, 20))
    keys = p.reshape(p.extract(qkv, ALL, slice(60, 120)), (-1 if dynamic else 9, 3, 20))
    return p.add(p.permute(keys, (1, 0, 2)), bias)


def written_in_place(p, dynamic):
    x, y = p.argument((5, 7, 19), "f32", dynamic), p.argument((5, 7, 3), "f32", dynamic)
    return p.concat([p.add(x, x), p.add(y, y)], -1)


def appended(p, dynamic):
    past, new = p.argument((2, 11, 24), dynamic=dynamic), p.argument((2, 1, 24))
    return p.concat([past, p.add(new, new)], 1)


def rotated(p, dynamic):
    x = p.argument((6, 3, 40), "bf16", dynamic)
    return p.concat([p.extract(x, ALL, ALL, slice(20, None)), p.extract(x, ALL, ALL, slice(20))], 2)


def long_parts(p, dynamic):
    return p.concat([p.argument((n,), "i32", dynamic) for n in (20001, 0, 3, 9000)], 0)


def chain_of_views(p, dynamic):
    x = p.permute(p.argument((3, 20, 5, 41), "i16", dynamic), (3, 0, 2, 1))
    return p.extract(x, slice(1, None), ALL, slice(0, None, 2), ALL)


def every_other(p, dynamic):
    return p.extract(p.argument((7, 31), "i64", dynamic), ALL, slice(1, None, 2))


def gathered(p, dynamic):
    table = p.argument((3, 2, 11, 9), dynamic=dynamic and (0, 2, 3))
    return p.gather(table, p.argument((4, 5), "i64", dynamic, below=11), 2)


LAUNCHES = {
    halves: 1,
    range_of_bytes: 1,
    factor_by_strides: 1,
    transposed_factor: 1,
    heads_of_a_projection: 1,
    written_in_place: 2,
    appended: 2,
    rotated: 1,
    long_parts: 1,
    chain_of_views: 1,
    every_other: 1,
    gathered: 1,
}


@pytest.mark.parametrize("build", LAUNCHES)
@pytest.mark.parametrize(("dynamic", "chip"), [((), CHIPS[0]), ((0, 1), CHIPS[1])])
def test_only_what_must_move_is_launched(build, dynamic, chip):
    program = Program()
    assert program.check(build(program, dynamic), chip=chip) == LAUNCHES[build]


@pytest.mark.parametrize("build", LAUNCHES)
def test_exports(build):
    program = Program()
    result = build(program, (0, 1))
    module, text = parse(program.source(result)), io.StringIO()
    assert_same(call(HivmEngine(module), program.arrays), [result])
    AscendCTarget().emit(make_context(), module, text)
    assert text.getvalue().count("__global__") == LAUNCHES[build]


def random_size(rng):
    return int(rng.choice([0, 1, 2, 3, 5, 16, 17, 33], p=[0.02, 0.14, *[0.14] * 6]))


def random_slice(rng, size):
    start, stop = sorted(map(int, rng.integers(0, size + 1, 2)))
    if (start == stop and rng.random() < 0.9) or rng.random() < 0.4:
        return ALL
    return slice(start, stop - size or None, int(rng.choice([1, 1, 1, 2, 3])))


def random_argument(p, shape, element, **options):
    dynamic = [axis for axis in range(len(shape)) if p.rng.random() < 0.3]
    return p.argument(shape, element, dynamic, **options)


def random_step(p, x, element):
    rng, shape = p.rng, list(x.array.shape)
    axis = int(rng.integers(-len(shape), len(shape)))
    match rng.choice(["permute", "extract", "concat", "reshape", "add", "gather"]):
        case "extract":
            return p.extract(x, *(random_slice(rng, size) for size in shape))
        case "concat":
            shape[axis] = random_size(rng)
            other = random_argument(p, shape, element)
            other = p.add(other, other) if element in ("f16", "f32") and axis % 2 else other
            return p.concat([x, other, x][int(rng.integers(2)) :][: rng.integers(2, 4)], axis)
        case "reshape" if x.array.size:
            return p.reshape(x, (-1, shape[-1]))
        case "add" if element in ("f16", "f32"):
            return p.add(x, x)
        case "gather" if shape[axis]:
            sizes = [random_size(rng) % 7 for _ in range(rng.integers(len(shape) == 1, 3))]
            index = random_argument(p, sizes, rng.choice(["i32", "i64", "ui32"]), below=shape[axis])
            return p.gather(x, index, axis)
    return p.permute(x, rng.permutation(len(shape)).tolist())


@pytest.mark.parametrize("seed", range(8 * SWEEP))
def test_random_programs(seed):
    p = Program(seed)
    element = p.rng.choice([*reference.DTYPES, *["f16", "f32"] * 5])
    x = random_argument(p, [random_size(p.rng) for _ in range(p.rng.integers(1, 5))], element)
    for _ in range(p.rng.integers(1, 5)):
        x = random_step(p, x, element)
    p.check(x, chip=CHIPS[seed % 2], cores=3)


@pytest.mark.parametrize("chip", CHIPS)
@pytest.mark.parametrize(("axis", "indices"), [(0, (3, 2)), (1, ()), (-1, (9,))])
def test_a_gather_along_any_axis(chip, axis, indices):
    p = Program()
    table = p.argument((6, 7, 37), "f32")
    assert p.check(p.gather(table, p.argument(indices, "i32", below=6), axis), chip=chip) == 1
