"""A kernel that only moves data zeroes its result's padding too."""

import pytest

from ascend_dialect import parse
from ascend_dialect.lowering import lower
from support import cases


@pytest.mark.parametrize(
    ("case", "chip"),
    [
        (cases.convert_layout((3, 37, 70), "f16", "ND", "NZ"), "910B1"),
        (cases.convert_layout((17, 23), "f32", "ZZ, 3x5", "ZZ, 3x5", dynamic=(0, 1)), "950"),
        (cases.transpose("NZ2NZ_0213", (2, 3, 17, 20)), "950"),
        (cases.transpose("NZ2NZ_012_WITHOUT_N", (2, 3, 5, 7), dynamic=(0, 1, 2, 3)), "910B1"),
    ],
)
def test_it_needs_no_launch_of_its_own(case, chip):
    assert str(lower(parse(case.source), "grid", chip)).count("ascend.launch") == 1
    case.check(chip, cores=2)
