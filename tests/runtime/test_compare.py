import ml_dtypes
import numpy as np
import pytest

from ascend_dialect import InputError, parse
from ascend_dialect.core.elements import BF16, F16, I32
from ascend_dialect.runtime import pack
from ascend_dialect.runtime.validation.compare import EXACT, Tolerance, compare, tolerances_of
from support import programs


def test_the_vendors_tolerances():
    assert Tolerance.of(F16, 2047) == Tolerance(1 / 256, 1)
    assert Tolerance.of(F16, 2048) == Tolerance(1 / 128, 1)
    assert Tolerance.of(BF16, 100) == Tolerance(1 / 128, 1 / 256)
    assert Tolerance.of(I32, 4096) == EXACT


@pytest.mark.parametrize(
    ("got", "want", "passes"),
    [
        (257, 256, True),
        (257.25, 256, False),
        (1 / 256, 0, True),
        (1 / 128, 0, False),
        (np.nan, 1, False),
        (1, np.nan, False),
        (np.nan, np.nan, True),
        (np.inf, np.inf, True),
        (np.inf, -np.inf, False),
        (np.inf, 70000, True),
        (np.inf, 60000, False),
        (60000, np.inf, False),
    ],
)
def test_one_element(got, want, passes):
    assert compare(np.float16([got]), np.float32([want])).passed == passes


def test_integers_must_be_equal():
    assert not compare(np.int64([2**62 + 1]), np.int64([2**62]))
    assert not compare(np.int64([-1]), np.uint64([2**64 - 1]))
    assert compare(np.uint32([5]), np.int64([5]))


def test_the_worst_elements_come_first_with_logical_coordinates():
    want = np.ones((700, 500), ml_dtypes.bfloat16)
    got = want.copy()
    got[3, 499], got[690, 17], got[20, 20] = 2, np.nan, 5
    outcome = compare(pack(got, "NZ"), want, most=2)
    assert (outcome.wrong, outcome.total, outcome.largest_error) == (3, 350000, np.inf)
    assert [mismatch.position for mismatch in outcome.worst] == [(690, 17), (20, 20)]
    assert "[20, 20] is 5, but should be 1" in str(outcome)


def test_shapes_must_agree():
    with pytest.raises(InputError, match="is 2x3, but the expected one is 3"):
        compare(np.ones((2, 3)), np.ones(3))


@pytest.mark.parametrize(
    ("text", "sizes", "expected"),
    [
        (programs.matmul(8, 8, None), {"s0": 4096, "s1": 4096}, Tolerance(1 / 128)),
        (programs.matmul(8, 8, 8, "i8"), {}, EXACT),
        (programs.gather(8, 8, 8), {}, EXACT),
    ],
)
def test_only_a_float_sum_earns_a_tolerance(text, sizes, expected):
    assert tolerances_of(parse(text).body.block.first_op, sizes) == [expected]
