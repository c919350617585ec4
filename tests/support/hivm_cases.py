"""Programs that between them use every operator, type and layout that the HIVM export takes."""

import numpy as np

from support import cases, reference
from support.programs import SCENARIO_AXES
from support.row_programs import Builder

SMALL_TILES = "l1 [32, 64, 32]"
PLAIN = ("ND", "DN")


def matmuls():
    for element in ("f16", "i8"):
        for a in PLAIN:
            for b in PLAIN:
                yield cases.matmul(70, 131, 97, element, a=a, b=b, clauses=SMALL_TILES)
    yield cases.matmul(37, 49, 200, "bf16", a="NZ", b="ZN", c="NZ", clauses="l1 [16, 32, 48]")
    yield cases.matmul(37, 49, 65, "f32", a="ZN", b="NZ", c="NZ, 16x16")
    yield cases.matmul(33, 47, 70, "f16", "f32", a="ZZ", b="NN", c="NZ", clauses=SMALL_TILES)
    yield cases.matmul(65, 33, 70, "i8", a="NZ", b="ZZ, 48x64", c="NZ, 16x16", clauses=SMALL_TILES)
    yield cases.matmul(20, 40, 50, "f16", a="ZZ, 3x32", b="NN, 32x5")
    yield cases.matmul(70, 70, 131, clauses=f"{SMALL_TILES} swizzle [2, 1] preload shuffle_k pad")
    yield cases.matmul(17, 33, 40, batch=((3,), ()), dynamic=(0, 1, 2, 3))
    yield cases.matmul(131, 33, 40, dynamic=(0,))
    yield cases.matmul(17, 33, 40, clauses="pad", dynamic=(0, 1, 2))
    yield cases.matmul(1, 1, 1)
    yield cases.matmul(17, 33, 0)
    yield cases.matmul(17, 33, 0, "i8", dynamic=(2,))
    yield cases.quant_matmul(70, 300, 97)
    yield cases.quant_matmul(33, 17, 40, "bf16", dynamic=(0, 1))


def transposes():
    for scenario in SCENARIO_AXES:
        yield cases.transpose(scenario, (2, 3, 17, 32), "f16")
        yield cases.transpose(scenario, (1, 3, 33, 21), "f32")
    yield cases.transpose("NZ2NZ_012_WITHOUT_N", (2, 3, 5, 7), "bf16", dynamic=(0, 1, 2, 3))
    yield cases.transpose("NZ2ND_012_WITH_N", (1, 2, 5, 16), "ui16", dynamic=(3,))
    yield cases.transpose("ND2ND_ONLY", (37, 300), "f16")
    yield cases.transpose("ND2ND_ONLY", (131, 17), "i32", dynamic=(0, 1))


def gathers():
    yield cases.gather(64, 126, 200)
    yield cases.gather(32, 1, 8, "f16", "i64")
    yield cases.gather(5, 9000, 3, "f64", "i32")
    yield cases.gather(20, 33, 131, "i1", dynamic=(0, 1, 2))


def gelu():
    x = reference.random(np.random.default_rng(0), (37, 131), "f16")
    f = Builder(x)
    gate = f.upstream("arith.addf", f.upstream("math.erf", "%a0"), 1.0)
    source = f.returning(f.upstream("arith.mulf", gate, "%a0"))
    return cases.Case(source, [x], x * (1 + reference.erf(x)), rtol=2**-10)


def others():
    yield gelu()
    for element in ("f16", "bf16", "f32", "i32"):
        yield cases.add((37, 131), element)
    yield cases.add((17, 33), "f16", "NZ", dynamic=(0, 1))
    yield cases.dequant((2, 37, 300))
    yield cases.dequant((1, 1), "bf16")
    yield cases.convert_layout((37, 70), "f16", "ND", "NZ")
    yield cases.convert_layout((2, 37, 70), "i8", "NZ", "ZN")
    yield cases.convert_layout((17, 9), "f64", "DN", "ZZ")
    yield cases.convert_layout((17, 23), "f32", "ZZ, 3x5", "NN, 7x2", dynamic=(0, 1))
    yield cases.nonzero((7, 33))
    yield cases.nonzero((3, 5, 7), "i8", "ui32", dynamic=(1,))


GROUPS = {group.__name__: group for group in (matmuls, transposes, gathers, others)}
