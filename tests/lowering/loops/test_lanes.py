"""Each back end of `Lanes` against plain NumPy, on the operations that xDSL lacks for vectors."""

from dataclasses import replace

import numpy as np
import pytest

from ascend_dialect.hardware.functions import CONVERT
from ascend_dialect.ops.instructions.vector import VectorCastOp
from support.reference import DTYPES
from support.vector_kernels import SIZE, assert_equal, in_ub, inputs, run


@pytest.fixture
def as_cast(monkeypatch):
    """Makes `ascend.vcast` apply any formula, between any two types."""

    def define(meaning):
        monkeypatch.setattr(VectorCastOp, "function", replace(CONVERT, meaning=meaning))
        monkeypatch.setattr(VectorCastOp, "verify_types", lambda *_: None)

    return define


@pytest.mark.parametrize(
    ("source", "result"),
    [
        ("i8", "i32"),
        ("ui8", "i64"),
        ("i16", "ui16"),
        ("i64", "i16"),
        ("ui16", "f32"),
        ("i8", "f32"),
    ],
)
def test_integer_conversions(as_cast, source, result):
    as_cast(lambda src: src)
    dst, a, b = inputs(source, result)
    got = run(in_ub(f"ascend.vcast %dst, %a count = {SIZE}", source, result), dst, a, b)
    np.testing.assert_array_equal(got, a.astype(DTYPES[result]))


@pytest.mark.parametrize("element", ["f32", "i32", "ui8", "i64"])
def test_comparisons_and_select(as_cast, element):
    def meaning(src):
        zero = src.constant(0)
        return src.less(1).select(src.equal(0).select(zero + 7, 8), src.equal(src).select(src, 9))

    as_cast(meaning)
    dst, a, b = inputs(element)
    a[:3] = 0, 1, 2
    want = np.where(a < 1, np.where(a == 0, 7, 8).astype(a.dtype), np.where(a == a, a, 9))
    assert_equal(run(in_ub(f"ascend.vcast %dst, %a count = {SIZE}", element), dst, a, b), want)
