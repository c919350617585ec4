"""The rows that read `dst`, mix types or shift, saturating mode, and the types of the 950."""

import numpy as np
import pytest

from ascend_dialect import CompileError
from ascend_dialect.hardware.functions import FUNCTIONS
from support import vector_reference as vector
from support.reference import DTYPES
from support.vector_kernels import Batch, in_ub

COUNT = 139


def relu(x):
    return np.where(x <= 0, x.dtype.type(0), x)


SAME, INTO_F32 = [("f16", "f16"), ("f32", "f32")], [("f16", "f32")]
NARROWED = [("f32", "f16"), ("f16", "i8"), ("i16", "i8")]
# Each takes the old dst and two sources, all in f32 or in integers.
FUSED = {
    "axpy": (lambda d, a, b: d + a * np.float32(-3), SAME + INTO_F32),
    "mul_add_dst": (lambda d, a, b: d + a * b, SAME + INTO_F32),
    "fused_mul_add": (lambda d, a, b: a * d + b, SAME),
    "mul_add_relu": (lambda d, a, b: relu(a * d + b), SAME),
    "add_relu": (lambda d, a, b: relu(a + b), [*SAME, ("i16", "i16")]),
    "sub_relu": (lambda d, a, b: relu(a - b), [*SAME, ("i16", "i16")]),
    "add_relu_cast": (lambda d, a, b: relu(a + b), NARROWED),
    "sub_relu_cast": (lambda d, a, b: relu(a - b), NARROWED),
    "mul_cast": (lambda d, a, b: a * b, [("f16", "i8"), ("f16", "ui8")]),
    "add_deq_relu": (lambda d, a, b: relu((a + b).astype("f4") / 1024), [("i32", "f16")]),
}


def test_every_row_has_a_reference():
    assert set(FUNCTIONS) == {*vector.FUNCTIONS, *FUSED, "shift_left", "shift_right"}


def operand(batch, element):
    """Half are small, so that narrow results are not all clamped."""
    values = batch.random(element, COUNT)
    values[::2] = batch.rng.uniform(0 if "u" in element else -20, 20, len(values[::2]))
    return values


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_fused_and_mixed_forms():
    batch = Batch()
    for name, (formula, pairs) in FUSED.items():
        for source, result in pairs:
            arrays = [operand(batch, element) for element in (result, source, source)]
            is_bytes = result.endswith("i8")
            exact = formula(
                *(x.astype("f4") if x.dtype.kind == "f" or is_bytes else x for x in arrays)
            )
            want = vector.saturated(np.rint(exact), DTYPES[result]) if is_bytes else exact
            a, b = (batch.buffer(source, x) for x in arrays[1:])
            rest = {"axpy": " scalar = -3,", "add_deq_relu": f", {b} scale = 0.0009765625,"}
            dst = batch.buffer(result, arrays[0], want)
            batch.add(f"ascend.v{name} {dst}, {a}{rest.get(name, f', {b}')} count = {COUNT}")
    batch.check()


def test_shifts():
    batch = Batch()
    batch.add("%five = arith.subi %n, %c32 : index")
    for element in "i16", "ui16", "i32", "ui32":
        values, is_signed = batch.random(element, COUNT), "u" not in element
        wide, width, src = values.astype(object), 8 * values.itemsize, batch.buffer(element, values)
        for shift, written in (0, 0), (5, "%five"), (width, width):
            top = 1 << width - is_signed
            for op, want in {
                "left": (wide << shift) % top - top * (values < 0).astype(object),
                "right": wide >> shift,
                "right round": (wide + is_signed * (1 << shift) // 2) >> shift,
            }.items():
                dst = batch.buffer(element, batch.random(element, COUNT), want)
                batch.add(f"ascend.vshift_{op} {dst}, {src} count = {COUNT}, shift = {written}")
    batch.check()


def test_saturating_mode():
    batch = Batch()
    for element in "f16", "f32", "i16", "i32":
        a, b = operand(batch, element), operand(batch, element)
        lhs, rhs = batch.buffer(element, a), batch.buffer(element, b)
        for name in (
            ("add", "sub", "mul", "div") if "f" in element else ("add", "sub", "mul", "max")
        ):
            exact = vector.exactly(name, a, b)
            want = (vector.rounded if element == "f32" else vector.saturated)(exact, a.dtype)
            dst = batch.buffer(element, batch.random(element, COUNT), want)
            batch.add(f"ascend.v{name} saturate {dst}, {lhs}, {rhs} count = {COUNT}")
    batch.check()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_the_950_takes_more_types():
    batch = Batch()
    for name, elements in {
        "add": "i8 ui8 ui16 bf16 ui32 i64 ui64",
        "mul": "ui16 bf16 ui64",
        "max": "ui8 ui32 i64 ui64",
        "or": "i8 i32 ui64",
    }.items():
        for element in elements.split():
            a, b = operand(batch, element), operand(batch, element)
            lhs, rhs = batch.buffer(element, a), batch.buffer(element, b)
            dst = batch.buffer(element, batch.random(element, COUNT), vector.FUNCTIONS[name](a, b))
            batch.add(f"ascend.v{name} {dst}, {lhs}, {rhs} count = {COUNT}")
    with pytest.raises(CompileError, match="dst must be f16, f32, i16 or i32, but it is i8"):
        batch.module()
    batch.check(chip="950PR_9579")
    batch.add(f"ascend.vor {dst}, {lhs}, {rhs} count = 32, repeat = 2")
    with pytest.raises(CompileError, match="ui64 takes only a count"):
        batch.module(chip="950PR_9579")


@pytest.mark.parametrize(
    ("line", "source", "result", "message"),
    [
        ("vshift_left %dst, %a count = 8, shift = 17", "i16", "i16", "range, 0 to 16"),
        ("vand %dst, %a, %b count = 8", "i32", "i32", "dst must be i16 or ui16"),
        ("vaxpy %dst, %a count = 8, scalar = 1", "f32", "f16", "src must be f16"),
        ("vmul_cast %dst, %a, %b count = 8", "f16", "f16", "dst must be i8 or ui8"),
    ],
)
def test_what_is_refused(line, source, result, message):
    with pytest.raises(CompileError, match=message):
        in_ub(f"ascend.{line}", source, result)
