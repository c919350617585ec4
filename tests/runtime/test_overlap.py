"""Which overlaps of a vector instruction's source and destination are legal, and what they give."""

import numpy as np
import pytest
from mutation import oracle

from support.kernels import fault_of, kernel
from support.vector_kernels import Batch, in_ub, inputs

ROWS = "count = 64, repeat = 4"


def test_what_legal_overlaps_give():
    batch = Batch()
    old = batch.random("i32", 320) >> 8
    rows = old.reshape(5, 64)

    def in_place(want, line):
        batch.add(line.format(batch.buffer("i32", old, want)))

    in_place(rows.sum(axis=0), f"ascend.vadd {{0}}, {{0}}[64], {{0}} {ROWS}, lhs_stride = 8")
    # Repeat 0 writes the rhs of all the others.
    first = rows[0] + rows[0]
    strides = "dst_stride = 8, lhs_stride = 8"
    in_place(
        [*first, *(rows[1:4] + first).flat], f"ascend.vadd {{0}}, {{0}}, {{0}} {ROWS}, {strides}"
    )
    in_place(old[64:] + 1, "ascend.vadds {0}, {0}[64] count = 256, scalar = 1")
    masked = rows[:4].copy()
    masked[:, [0, 9]] = np.maximum(rows[1:, [0, 9]], 0)
    fields = f"{ROWS}, dst_stride = 8, src_stride = 8, mask_low = 0x201"
    in_place(masked.ravel(), f"ascend.vrelu {{0}}, {{0}}[64] {fields}")
    for result, want in ("f32", old.astype("f4")), ("i16", old.clip(-32768, 32767).astype("i2")):
        view = f"%{result} = ascend.view {{0}} : ub<320x{result}>"
        in_place(want.view("i4"), f"{view}\nascend.vcast %{result}, {{0}} count = 320")
    batch.check()


CASES = [
    ("vadd %t, %t[64], %t count = 64, repeat = 3, lhs_stride = 8", True),
    ("vabs %t, %t[64] count = 192", True),
    ("vcast %halves, %t count = 256", True),
    ("vcast rint %t, %t count = 256", True),
    ("vabs %t[64], %t count = 192", False),
    ("vabs %t, %t[8] count = 192", False),
    ("vcast %halves[16], %t count = 256", False),
    ("vcast %t, %halves count = 64", False),
    ("vaxpy %t, %halves count = 64, scalar = 2", False),
    ("vadd %t, %t, %t[192] count = 64, repeat = 3, dst_stride = 8", False),
    ("vdiv %t, %t[192], %t count = 64, repeat = 3, dst_stride = 8", False),
]


def overlapping(line):
    return f"""%t = ascend.view %dst : ub<256xf32>
        %halves = ascend.view %dst : ub<512xf16>
        ascend.{line}"""


@pytest.mark.parametrize("line", [line for line, is_legal in CASES if not is_legal])
def test_other_overlaps_are_races(line):
    assert "overlap" in fault_of(in_ub(overlapping(line), "f32"), *inputs("f32"), kind="race")


@pytest.mark.parametrize(("line", "is_legal"), CASES)
def test_the_oracle_agrees(line, is_legal):
    module = kernel("", f"%dst = ascend.alloc at 0 : ub<256xf32>\n{overlapping(line)}")
    (function,) = module.ops
    assert oracle.fault(oracle.unroll(function)) == (None if is_legal else "race")


def test_i16_does_not_accumulate():
    module = in_ub("ascend.vadd %dst, %a, %dst count = 128, repeat = 3, lhs_stride = 8", "i16")
    assert "twice" in fault_of(module, *inputs("i16"), kind="race")
