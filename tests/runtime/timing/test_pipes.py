"""Queues, flags and barriers, on kernels small enough to time by hand."""

import re
from pathlib import Path

import pytest

from ascend_dialect import CompileError, KernelError, get_chip, parse
from ascend_dialect.runtime import profile
from support.pingpong import pingpong_matmul

CHIP = get_chip("910B1")
TIMING = CHIP.family.timing
ADD = (Path(__file__).parents[3] / "examples/race_fixed.mlir").read_text()
FILL = "ascend.duplicate %u count = 12800"
FILL_CYCLES = 12800 * 2 // 256 + TIMING.vector_start_cycles
STORE = "ascend.data_copy %y, %u blocks = 800"


def kernel(body, blocks=1):
    numbers = sorted({0, 1, *map(int, re.findall(r"%c(\d+)", body))})
    constants = "\n".join(f"%c{n} = arith.constant {n} : index" for n in numbers)
    return f"""
    func.func @f(%y: memref<12800xf16>)
        attributes {{ascend.kernel = "vector", ascend.blocks = {blocks}}} {{
      {constants}
      %u = ascend.alloc at 0 : memref<12800xf16, #ascend.space<ub>>
      {body}
      return
    }}"""


def cycles(body, blocks=1):
    return (profile(parse(kernel(body, blocks)), "f").time_us - TIMING.launch_us) * CHIP.mhz


def issuing(expected):
    """The scalar unit also takes its time, for up to six ops."""
    return pytest.approx(expected + 3 * TIMING.issue_cycles, abs=3 * TIMING.issue_cycles + 1e-6)


def test_the_scalar_unit_takes_its_time_for_what_it_issues_and_not_for_arithmetic():
    body = "%sum = arith.addi %i, %i : index\nascend.pipe_barrier V"
    assert cycles(loop("%c100", body)) == pytest.approx(100 * TIMING.issue_cycles)


def loop(trips, body, counter="%i"):
    return f"scf.for {counter} = %c0 to {trips} step %c1 {{\n{body}\n}}"


STORE_CYCLES = 25600 / 64 + TIMING.l2_latency_cycles


def test_one_pipe_overlaps_the_latencies_of_its_instructions():
    assert cycles(f"{STORE}\n" * 3) == issuing(3 * STORE_CYCLES - 2 * TIMING.l2_latency_cycles)


def test_a_barrier_exposes_them():
    body = f"{STORE}\nascend.pipe_barrier MTE3\n" * 3
    assert cycles(body) == issuing(3 * STORE_CYCLES)


def test_pipes_run_side_by_side():
    assert cycles(f"{FILL}\n{STORE}") == issuing(STORE_CYCLES)


@pytest.mark.parametrize(
    "order", ["ascend.set_flag V_MTE3, 0\nascend.wait_flag V_MTE3, 0", "ascend.pipe_barrier ALL"]
)
def test_a_flag_or_a_full_barrier_puts_them_in_order(order):
    expected = FILL_CYCLES + STORE_CYCLES
    assert cycles(f"{FILL}\n{order}\n{STORE}") == issuing(expected)


def test_a_flag_covers_only_the_work_before_its_set():
    body = f"ascend.set_flag V_MTE3, 0\n{FILL}\nascend.wait_flag V_MTE3, 0\n{STORE}"
    assert cycles(body) == issuing(STORE_CYCLES)


def test_a_wait_on_the_scalar_unit_holds_back_every_pipe():
    body = f"{FILL}\nascend.set_flag V_S, 0\nascend.wait_flag V_S, 0\n{STORE}"
    assert cycles(body) == issuing(FILL_CYCLES + STORE_CYCLES)


def test_a_set_waits_for_a_slow_copy_that_a_quick_one_follows():
    load = "ascend.data_copy %u, %y blocks = 1\n"
    assert cycles(load * 2) == pytest.approx(cycles(load) + TIMING.issue_cycles, abs=1)


@pytest.mark.parametrize("trips", [0, 1, 7, 1000, 10**9])
def test_a_loop_takes_its_trips_whether_followed_or_sampled(trips):
    expected = trips * FILL_CYCLES
    assert cycles(loop(f"%c{trips}", FILL)) == pytest.approx(expected, rel=1e-9, abs=16)


def test_nested_long_loops():
    body = loop("%c1000", loop("%c1000", loop("%c1000", STORE, "%k"), "%j"))
    assert cycles(body) == pytest.approx(10**9 * 25600 / 64, rel=1e-3)


def test_the_slowest_core_decides():
    body = "%block = ascend.block_idx\n" + loop("%block", FILL)
    assert cycles(body, blocks=11) == issuing(10 * FILL_CYCLES)


def test_cores_take_different_branches():
    body = f"""
      %block = ascend.block_idx
      %is_first = arith.cmpi eq, %block, %c0 : index
      %trips = scf.if %is_first -> (index) {{
        {FILL}
        scf.yield %c2 : index
      }} else {{
        scf.yield %c5 : index
      }}
      {loop("%trips", FILL)}"""
    assert cycles(body, blocks=1) == issuing(3 * FILL_CYCLES)
    assert cycles(body, blocks=2) == issuing(5 * FILL_CYCLES)


@pytest.mark.parametrize(("blocks", "waves"), [(48, 1), (49, 2), (48 * 1000, 1000)])
def test_more_blocks_than_cores_run_in_waves(blocks, waves):
    expected = waves * (FILL_CYCLES + TIMING.issue_cycles)
    expected += (waves - 1) * TIMING.block_start_us * CHIP.mhz
    assert cycles(FILL, blocks) == pytest.approx(expected, rel=0.01)


def test_a_running_total_survives_sampling():
    body = f"""
      %total = scf.for %j = %c0 to %c1000000 step %c1 iter_args(%sum = %c0) -> (index) {{
        %next = arith.addi %sum, %c3 : index
        scf.yield %next : index
      }}
      %trips = arith.divui %total, %c1000 : index
      {loop("%trips", FILL)}"""
    assert cycles(body) == pytest.approx(3000 * FILL_CYCLES, rel=1e-3)


WHILE = """
  %block = ascend.block_idx
  %end = scf.while (%i = %c0) : (index) -> index {{
    %goes_on = arith.cmpi slt, %i, %block : index
    scf.condition(%goes_on) %i : index
  }} do {{
  ^body(%j: index):
    {body}
    %next = arith.addi %j, {step} : index
    scf.yield %next : index
  }}"""


def test_while_loops():
    body = WHILE.format(body=FILL, step="%c1") + "\n" + loop("%end", FILL, "%k")
    assert cycles(body, blocks=7) == issuing(12 * FILL_CYCLES)


def test_a_loop_that_never_ends_is_refused():
    with pytest.raises(CompileError, match="does not end"):
        cycles(WHILE.format(body="", step="%c0"), blocks=2)


def test_calls_are_followed():
    text = kernel("%n = func.call @twice(%c3) : (index) -> index\n" + loop("%n", FILL))
    text += """
    func.func private @twice(%x: index) -> index {
      %y = arith.addi %x, %x : index
      return %y : index
    }"""
    modelled = (profile(parse(text), "f").time_us - TIMING.launch_us) * CHIP.mhz
    assert modelled == issuing(6 * FILL_CYCLES)


@pytest.mark.parametrize("trips", [None, 3, 10**6])
def test_a_deadlock_has_no_time(trips):
    wait = "ascend.wait_flag V_MTE3, 1"
    with pytest.raises(KernelError, match="not set") as error:
        cycles(wait if trips is None else loop(f"%c{trips}", wait))
    assert error.value.kind == "deadlock"
    assert error.value.location.text.strip() == wait


def test_removing_double_buffering_costs_time():
    single = ADD.replace("arith.remui %i, %c2", "arith.remui %i, %c1")
    double, single = (profile(parse(text), "add").time_us for text in (ADD, single))
    assert single - TIMING.launch_us > 1.7 * (double - TIMING.launch_us)


def test_a_barrier_in_the_loop_costs_time():
    barred = ADD.replace("ascend.vadd", "ascend.pipe_barrier ALL\nascend.vadd")
    assert profile(parse(barred), "add").time_us > 1.3 * profile(parse(ADD), "add").time_us


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((1024, 1024, 1024), {}),
        ((4096, 4096, 4096), {}),
        ((128, 6144, 4096), {}),
        ((4096, 4096, 256), {}),
        ((4096, 4096, 512), {"preload": True}),
        ((2048, 2048, 1024), {"l1": (128, 256, 64)}),
        ((512, 512, 4096), {"l1": (64, 64, 128)}),
        ((512, 512, 2048), {"l1": (32, 32, 256), "k0": 128}),
    ],
)
def test_inserted_sync_is_within_two_percent_of_pingpong_flags(shape, options):
    written, inserted = (
        profile(pingpong_matmul(*shape, flags=flags, **options), "matmul").time_us
        for flags in (True, False)
    )
    assert inserted == pytest.approx(written, rel=0.02)
