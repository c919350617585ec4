"""Shared bandwidth, L2, and the shape of rows."""

import pytest

from ascend_dialect import get_chip, parse
from ascend_dialect.lowering import lower
from ascend_dialect.runtime import profile
from calibration import kernels
from calibration.kernels import reader
from support import programs

CHIP = get_chip("910B1")
FAMILY, TIMING = CHIP.family, CHIP.family.timing
TILES = "l1 [128, 256, 256] l0 [128, 256, 64]"


def read(shape, tile=(64, 256), blocks=24, **options):
    return profile(parse(reader(shape, tile, True, blocks, **options)), "f")


def rate(result):
    return result.bytes_moved["GM to L1"] / (result.time_us - TIMING.launch_us) * 1e6


def matmul(*shape, clauses="", **options):
    return profile(parse(programs.matmul(*shape, clauses=f"{TILES} {clauses}", **options)), "f")


def test_one_core_has_its_own_limit_and_all_share_that_of_memory():
    alone, together = read((1536, 8192), blocks=1), read((12288, 8192))
    per_cycle = TIMING.line_bytes / (TIMING.request_cycles + TIMING.nd2nz_miss_cycles)
    assert rate(alone) == pytest.approx(per_cycle * CHIP.mhz * 1e6, rel=0.02)
    shared = FAMILY.gm_bytes_per_second * TIMING.gm_efficiency
    assert rate(together) == pytest.approx(shared, rel=0.02)
    assert "bandwidth" in together.bottleneck and "MTE2" in alone.bottleneck


@pytest.mark.parametrize(("rows", "hits"), [(3072, 0.75), (24576, 0)])
def test_reading_again_hits_only_what_fits_in_l2(rows, hits):
    assert read((rows, 8192), (64, 1024), passes=4).l2_hit_rate == pytest.approx(hits)


def test_the_order_of_the_same_reads_decides_their_hits():
    whole, in_parts = (read((12288, 12288), (64, 1024), passes=4, parts=n) for n in (1, 4))
    assert whole.bytes_moved == in_parts.bytes_moved
    assert (whole.l2_hit_rate, in_parts.l2_hit_rate) == pytest.approx((0, 0.75))
    assert whole.time_us > 2 * in_parts.time_us


def test_a_matmul_that_fits_in_l2_misses_each_operand_once():
    result = matmul(2048, 4096, 1024)
    operands = (2048 + 4096) * 1024 * 2
    assert result.l2_hit_rate == pytest.approx(1 - operands / result.bytes_moved["GM to L1"])


def test_a_swizzle_raises_the_hits_of_one_that_does_not():
    plain, banded = (matmul(1024, 24576, 8192, clauses=f"swizzle [{w}, 0]") for w in (1, 8))
    assert banded.l2_hit_rate > plain.l2_hit_rate + 0.3
    b_for_each_row_us = (
        8 * 24576 * 8192 * 2 / FAMILY.gm_bytes_per_second / TIMING.gm_efficiency * 1e6
    )
    assert plain.time_us > b_for_each_row_us > banded.time_us


def test_what_one_launch_writes_the_next_finds_in_l2():
    type = programs.tensor([2048, 2048], "f16")
    steps = ("y", "add", "xx", "", type), ("z", "add", "yy", "", type)
    unfused = lower(parse(programs.function({"x": type}, *steps)), "instructions", fusion="off")
    result = profile(unfused, "f")
    first, second = result.launches
    assert (first.least_bytes, second.least_bytes) == (2048 * 2048 * 2, 0)
    assert result.time_us == first.time_us + second.time_us > 2 * second.time_us


def test_short_rows_are_slow():
    assert rate(read((512, 8192), (256, 16), 1)) < rate(read((512, 8192), (256, 256), 1)) / 4


def test_each_step_down_in_alignment_is_slower():
    rates = [rate(read((1536, 4096 + extra), passes=8)) for extra in (0, 128, 64, 32, 1)]
    assert rates == sorted(rates, reverse=True) and rates[0] > 3 * rates[-1]


def test_the_bottleneck_names_awkward_rows():
    assert "not multiples of 512" in matmul(1000, 1100, 1200).bottleneck
    assert "shorter than 256" in read((512, 8192), (256, 16), 1).bottleneck
    assert "row" not in matmul(1024, 1024, 2048).bottleneck


def test_padding_pays_for_an_odd_stride_and_changes_nothing_for_a_good_one():
    assert matmul(2048, 2047, 2047, clauses="pad").time_us < matmul(2048, 2047, 2047).time_us / 2
    assert matmul(512, 512, 512, clauses="pad").time_us == matmul(512, 512, 512).time_us


def test_cores_that_read_one_address_at_once_get_in_each_other_s_way():
    same, staggered = (
        read((6144, 512), (256, 64), sharing=order) for order in ("same order", "staggered")
    )
    assert same.time_us > 1.2 * staggered.time_us


def test_a_small_table_stays_in_l2_while_it_is_gathered():
    small, large = (profile(parse(programs.gather(n, 256, 20000)), "f") for n in (100, 10**7))
    assert small.l2_hit_rate > 0.98 and large.l2_hit_rate < 0.02
    assert large.time_us > small.time_us
    assert any("random" in note for note in small.assumptions)


def test_nz_weights_are_faster_than_nd_ones_when_m_is_small():
    """CATLASS publishes 1.32x and 1.81x for these."""
    for tiles in (TILES, "l1 [32, 320, 128] l0 [32, 320, 32]"):
        texts = (
            kernels.matmul((20, 6144, 16384), layouts=("ND", b), clauses=f"{tiles} preload")
            for b in ("ND", "NZ")
        )
        nd, nz = (profile(parse(text), "f", chip="910B3").time_us for text in texts)
        assert 1.15 < nd / nz < 2
