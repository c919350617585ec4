"""The output of every pass is a program: it prints, parses back and gives the same answer."""

import pytest

from support import cases

pytestmark = pytest.mark.long

TILES = "l1 [16, 32, 32] l0 [16, 32, 16]"

CASES = {
    "matmul": (cases.matmul(19, 35, 37, clauses=TILES), {}),
    "optimized": (
        cases.matmul(19, 35, 37, "f32", b="DN", c="NZ", clauses=f"{TILES} preload shuffle_k pad"),
        {"chip": "950"},
    ),
    "dynamic": (
        cases.matmul(19, 7, 21, "bf16", a="NZ", dynamic=(0, 1, 2, 3), batch=((2,), ())),
        {},
    ),
    "quantised": (cases.quant_matmul(37, 19, 41, clauses="l1 [32, 32, 32]"), {}),
    "dequant": (cases.dequant([35, 19], "bf16"), {}),
    "gather": (cases.gather(11, 13, 7, dynamic=(0, 2)), {}),
    "simt": (cases.gather(11, 13, 7, "f16", dynamic=(0, 1, 2)), {"chip": "950"}),
    "heads": (cases.transpose("NZ2NZ_0213", (2, 3, 19, 17)), {}),
    "split": (cases.transpose("NZ2ND_012_WITH_N", (1, 3, 19, 10), "f32"), {}),
    "scratch": (cases.transpose("NZ2ND_012_WITHOUT_N", (1, 3, 19, 5)), {"transpose_scratch": 1024}),
    "matrix": (cases.transpose("ND2ND_ONLY", (19, 37), "bf16"), {}),
    "layout": (cases.convert_layout([19, 37], "i8", "DN", "NZ"), {}),
    "add": (cases.add([3, 333], "bf16", dynamic=(1,)), {}),
    "attention": (cases.attention(5, 9, 24, mask="k"), {}),
    "nonzero": (cases.nonzero([5, 7], result="ui64"), {}),
}


@pytest.mark.parametrize("name", CASES)
def test_every_pass(name):
    case, options = CASES[name]
    case.check_every_pass(cores=2, **options)
