"""The vector unit's costs and UB's bank conflicts, against the vendor's rules and measurements."""

import numpy as np
import pytest

from ascend_dialect import get_chip, parse
from ascend_dialect.lowering import lower
from ascend_dialect.ops import AllocOp
from ascend_dialect.runtime import Interpreter, profile, profile_recording

UB = "#ascend.space<ub>"
ADD = "ascend.vadd %z, %x, %y count = 64, repeat = 64, dst_stride = 8, rhs_stride = 8"
DENSE = f"{ADD}, lhs_stride = 8"


def kernel(body, addresses=(None, None, None), size=4096, trips=10):
    allocs = "\n".join(
        f"%{name} = ascend.alloc {'' if at is None else f'at {at}'} : memref<{size}xf32, {UB}>"
        for name, at in zip("xyz", addresses)
    )
    return f"""
    func.func @f() attributes {{ascend.kernel = "vector", ascend.blocks = 1}} {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c64 = arith.constant 64 : index
      %trips = arith.constant {trips} : index
      {allocs}
      scf.for %i = %c0 to %trips step %c1 {{
        {body}
      }}
      return
    }}"""


def busy_cycles(result):
    return result.busy["vector V"] * result.time_us * result.chip.mhz


def cycles_each(*arguments, chip="910B2", **options):
    return busy_cycles(profile(parse(kernel(*arguments, **options)), "f", chip=chip)) / 10


# asc-devkit's bank_conflict_ub sample, in ticks of 50 MHz for 1000 Adds.
@pytest.mark.parametrize(
    ("addresses", "strides", "ticks", "tolerance"),
    [
        ((0, 0x10100, 0x20000), ", lhs_stride = 8", 2390, 0.01),
        ((0, 0x4000, 0x10000), ", lhs_stride = 8", 4167, 0.01),
        ((0, 0x10000, 0x14100), ", lhs_stride = 8", 4167, 0.01),
        ((0, 0x10100, 0x4000), ", lhs_stride = 8", 2389, 0.01),
        ((0, 0x10100, 0x4020), ", lhs_stride = 8", 3751, 0.12),
        ((0, 0x10100, 0x10100), ", lhs_stride = 8", 2390, 0.01),
        ((0, 0x10100, 0x10100), ", lhs_block_stride = 0, lhs_stride = 1", 3584, 0.12),
        ((0, 0x10100, 0x10100), ", lhs_block_stride = 0, lhs_stride = 8", 2389, 0.01),
    ],
)
def test_an_add_takes_its_published_time(addresses, strides, ticks, tolerance):
    published = ticks / 1000 * get_chip("910B2").mhz / 50
    assert cycles_each(ADD + strides, addresses) == pytest.approx(published, rel=tolerance)


@pytest.mark.parametrize("side", ["dst", "src"])
@pytest.mark.parametrize(("stride", "each"), [(1, 1), (16, 8), (8, 4), (17, 1), (4, 2)])
def test_a_block_stride_decides_how_many_blocks_meet_in_a_group(side, stride, each):
    body = f"ascend.vabs %y, %x count = 64, repeat = 8, {side}_block_stride = {stride}, "
    body += "src_stride = 1, dst_stride = 1"
    assert cycles_each(body, (0, 0x10000)) == pytest.approx(22 + 8 * each)


def test_slow_arithmetic_hides_a_conflict():
    body = DENSE.replace("vadd", "vdiv")
    assert cycles_each(body, (0, 0x4000, 0x10000)) == cycles_each(body, (0, 0x4100, 0x10000))


def test_the_950_cannot_read_two_vectors_and_write_one_in_a_cycle():
    assert cycles_each(DENSE, (0, 0x4100, 0x10000), chip="950") == pytest.approx(31 + 2 * 64)


def test_offsets_count_in_a_loop_and_in_a_recording():
    """Every other iteration moves `y` by 256 bytes, out of the groups that `x` is read from."""
    body = """%at = arith.muli %i, %c64 : index
        ascend.vadd %z, %x, %y[%at] count = 2048"""
    module = parse(kernel(body, (0, 0x4000, 0x10000)))
    run = Interpreter(module, check=False, record=True)
    run.call("f")
    for result in (profile(module, "f"), profile_recording(run.recording)):
        assert busy_cycles(result) == pytest.approx(10 * 22 + 5 * 32 + 5 * 64)


def planned(text):
    module = lower(parse(text), "instructions")
    return [(op.address, op.copy_bytes) for op in module.walk() if isinstance(op, AllocOp)]


@pytest.mark.parametrize("size", [4096, 8192, 12288, 5000 // 8 * 8])
def test_the_planner_staggers_buffers_so_that_an_add_runs_at_full_rate(size):
    assert cycles_each(DENSE, size=size) == pytest.approx(22 + 64)
    starts, sizes = np.array(sorted(planned(kernel(DENSE, size=size)))).T
    assert (starts[1:] >= (starts + sizes)[:-1]).all() and starts[-1] + sizes[-1] <= 192 << 10


def test_it_staggers_around_a_fixed_buffer():
    assert cycles_each(DENSE, (None, 0x4000, None)) == pytest.approx(22 + 64)


def test_it_packs_buffers_that_fill_ub_or_have_nothing_to_gain():
    assert [at for at, _ in planned(kernel(DENSE, size=16384))] == [0, 0x10000, 0x20000]
    short = "ascend.vadd %z, %x, %y count = 64"
    assert [at for at, _ in planned(kernel(short))] == [0, 0x4000, 0x8000]
