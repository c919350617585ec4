"""A kernel zeroes its result's padding too."""

import io

import pytest

from ascend_dialect import parse
from ascend_dialect.lowering import lower
from ascend_dialect.lowering.ascendc import AscendCTarget
from ascend_dialect.reader.context import make_context
from support import cases
from support.hivm import HivmEngine


@pytest.mark.parametrize(
    ("case", "chip"),
    [
        (cases.convert_layout((3, 37, 70), "f16", "ND", "NZ"), "910B1"),
        (cases.convert_layout((17, 23), "f32", "ZZ, 3x5", "ZZ, 3x5", dynamic=(0, 1)), "950"),
        (cases.transpose("NZ2NZ_0213", (2, 3, 17, 20)), "950"),
        (cases.transpose("NZ2NZ_012_WITHOUT_N", (2, 3, 5, 7), dynamic=(0, 1, 2, 3)), "910B1"),
        (cases.add((2, 37, 300), "f16", "NZ"), "910B1"),
        (cases.add((70, 21), "f32", "ZN", dynamic=(0, 1)), "950"),
        (
            cases.matmul(
                150,
                270,
                40,
                c="NZ",
            ),
            "910B1",
        ),
        (cases.matmul(37, 21, 40, "f32", c="NZ", batch=((2,), ()), dynamic=(0, 1)), "950"),
        (cases.matmul(32, 21, 64, "i8", c="NZ", dynamic=(0,)), "910B1"),
    ],
)
def test_it_needs_no_launch_of_its_own(case, chip):
    assert str(lower(parse(case.source), "grid", chip)).count("ascend.launch") == 1
    case.check(chip, cores=2)


@pytest.mark.parametrize(
    "case", [cases.matmul(37, 21, 40, c="NZ", dynamic=(0,)), cases.add((37, 70), "f16", "NZ")]
)
def test_exports(case, tmp_path):
    module = parse(case.source)
    case.assert_gives(HivmEngine(module).call("f", *case.arguments))
    AscendCTarget(project=str(tmp_path)).emit(make_context(), module, io.StringIO())
    assert len(list(tmp_path.glob("op_kernel/*.cpp"))) == 1
