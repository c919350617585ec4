"""Inserted sync, judged by the brute-force oracle and by the checker."""

import os
from collections import defaultdict
from functools import cache
from random import Random

import numpy as np
import pytest
from mutation.oracle import fault, fault_of, flag_counts, unroll
from mutation.random_kernels import FIELDS, random_kernel
from xdsl.rewriter import Rewriter

from ascend_dialect import CompileError, parse
from ascend_dialect.hardware.chips import Pipe
from ascend_dialect.interface.contract import IN_ORDER, kernels_of
from ascend_dialect.lowering import lower
from ascend_dialect.ops.instructions.sync import FlagOp, PipeBarrierOp, SetFlagOp
from ascend_dialect.passes import sync
from ascend_dialect.passes.memory.plan_memory import PlanMemoryPass
from ascend_dialect.passes.sync import InsertSyncPass
from ascend_dialect.reader.context import make_context
from ascend_dialect.reader.verification import verify
from ascend_dialect.runtime import Interpreter, profile
from support import cases, kernels, programs, reference
from support.pingpong import pingpong_matmul

SCALE = int(os.environ.get("SWEEP", 1))


def synced(module):
    for step in (PlanMemoryPass(), InsertSyncPass()):
        step.apply(make_context(), module)
    verify(module)
    return module


def only_kernel(module):
    (kernel,) = kernels_of(module)
    return kernel


def remove(module, ops):
    for op in list(ops):
        Rewriter.erase_op(op)
    return module


def flags(module, event=None, kind=FlagOp):
    return [op for op in module.walk() if isinstance(op, kind) and event in (None, op.event.data)]


def lowered(case, cores=1, chip="910B1"):
    return lower(parse(case.source), "instructions", chip, cores)


@pytest.mark.parametrize("kind", ["vector", "cube"])
@pytest.mark.parametrize("seed", range(4, 4 + 10 * SCALE))
def test_random_kernels_keep_program_order(seed, kind):
    kernel, random = only_kernel(synced(random_kernel(seed, kind))), Random(seed)
    trips = [[0] * 3, [1] * 3, *([random.randint(0, 4) for _ in FIELDS] for _ in range(3))]
    for counts in trips:
        events = unroll(kernel, tiling=dict(zip(FIELDS, counts)))
        assert fault(events) is None, counts
        assert all(0 <= event.id < 6 for event in events)
    assert "ALL" not in flag_counts(kernel)


@pytest.mark.parametrize("kind", ["vector", "cube"])
@pytest.mark.parametrize("seed", range(4, 4 + 3 * SCALE))
def test_random_kernels_that_lose_an_event_are_mended(seed, kind):
    module, random = synced(random_kernel(seed, kind)), Random(seed)
    events = sorted({op.event.data for op in flags(module)})
    lost = flags(module, random.choice(events)) if events else []
    kernel = only_kernel(synced(remove(module, lost)))
    for _ in range(3):
        assert fault_of(kernel, tiling={name: random.randint(0, 4) for name in FIELDS}) is None


def test_the_random_kernels_race_without_sync():
    modules = [random_kernel(seed, "vector") for seed in range(4, 10)]
    for module in modules:
        PlanMemoryPass().apply(make_context(), module)
    tiling = dict.fromkeys(FIELDS, 3)
    assert sum(fault_of(only_kernel(m), tiling=tiling) == "race" for m in modules) >= 5


@cache
def dynamic_matmul(switch):
    clauses = f"l1 [16, 16, 32] l0 [16, 16, 16] {switch}"
    module = lower(parse(programs.matmul(None, 16, None, clauses=clauses)), "instructions", cores=2)
    return module, Interpreter(module)


@pytest.mark.parametrize("switch", ["", "preload"])
@pytest.mark.parametrize("tasks", [0, 1, 4, 5])
def test_one_kernel_is_right_for_every_trip_count(switch, tasks):
    module, interpreter = dynamic_matmul(switch)
    for k in (0, 7, 32, 48, 90, 128, 160):
        case = cases.matmul(16 * tasks, 16, k)
        case.assert_gives(interpreter.call("f", *case.arguments))
        (launch,) = interpreter.plan("f", *case.arguments).launches
        for block in range(2):
            grid = {"block": block, "blocks": 2, "key": launch.tiling_key}
            assert fault_of(only_kernel(module), **grid, tiling=launch.tiling_fields) is None


@pytest.mark.parametrize(
    "case",
    [
        cases.matmul(48, 16, 130, clauses="l1 [16, 16, 32] l0 [16, 16, 16] preload"),
        cases.quant_matmul(160, 32, 200, clauses="l1 [32, 32, 64] l0 [32, 32, 32]"),
        cases.transpose("ND2ND_ONLY", (500, 333)),
    ],
    ids=["matmul", "quantised", "transpose"],
)
def test_no_flag_or_barrier_is_implied_by_the_others(case):
    """Each is needed by the oracle, where loops run long enough to reuse every buffer."""
    module = lowered(case)
    events = unroll(only_kernel(module))
    assert fault(events) is None
    groups = defaultdict(set)
    for number, event in enumerate(events):
        if isinstance(event.op, FlagOp):
            groups[event.op.pipes, event.id].add(number)
        elif isinstance(event.op, PipeBarrierOp):
            groups[event.op].add(number)
    assert len(groups) >= 8
    for name, numbers in groups.items():
        assert fault([e for n, e in enumerate(events) if n not in numbers]) == "race", name


@pytest.mark.parametrize("preload", [False, True])
def test_the_hand_written_flags_are_right_and_need_no_more(preload):
    module = pingpong_matmul(64, 32, 96, (32, 32, 32), 16, blocks=1, preload=preload)
    before = flag_counts(only_kernel(module))
    assert flag_counts(only_kernel(synced(module))) == before
    case = cases.matmul(64, 32, 96)
    case.assert_gives(Interpreter(module).call("matmul", *case.arguments))


@pytest.mark.parametrize(
    ("sizes", "options"),
    [
        ((128, 256, 1024), {}),
        ((1024, 1024, 1024), {"preload": True}),
        ((4096, 4096, 512), {}),
        ((4096, 4096, 4096), {"preload": True}),
        ((512, 512, 2048), {"l1": (32, 64, 256)}),
    ],
)
def test_modelled_time_is_within_2_percent_of_the_ping_pong_flags(sizes, options):
    by_hand, inserted = (
        profile(
            lower(pingpong_matmul(*sizes, **options, flags=f), "instructions"), "matmul"
        ).time_us
        for f in (True, False)
    )
    assert inserted <= 1.02 * by_hand


def test_stripping_the_flags_and_inserting_them_again_gives_the_same_ones():
    module = lowered(cases.matmul(100, 100, 300, clauses="l1 [64, 64, 64] preload"))
    before = flag_counts(only_kernel(module))
    assert flag_counts(only_kernel(synced(module))) == before
    remove(module, [op for op in module.walk() if isinstance(op, FlagOp | PipeBarrierOp)])
    assert flag_counts(only_kernel(synced(module))) == before


def test_only_kernels_in_order_are_touched_by_the_pipeline():
    module = pingpong_matmul(32, 32, 32, (32, 32, 32), 16, flags=False)
    assert IN_ORDER not in only_kernel(lower(module, "instructions")).attributes
    del only_kernel(module).attributes[IN_ORDER]
    assert not flag_counts(only_kernel(lower(module, "instructions")))


# Faults from public bug reports.


def test_matmul_without_its_mte1_mte2_flags_races():
    case = cases.matmul(128, 256, 1024, clauses="l1 [128, 256, 256] l0 [128, 256, 64]")
    module = lowered(case)
    report = kernels.fault_of(
        remove(module, flags(module, "MTE1_MTE2")), *case.arguments, kind="race"
    )
    for word in ("nd2nz", "load_data", "pipe MTE1", "pipe MTE2", "%a_l1", "set_flag MTE1_MTE2"):
        assert word in report


def test_a_wait_in_a_loop_that_runs_zero_times():
    """The usual software pipeline: all but the last tile are finished inside the loop."""

    def finish(tile, p):
        return f"""
        %{p}at = arith.muli {tile}, %c128 : index
        %{p}ready = ascend.slot %x_ub[{tile}]
        ascend.data_copy %y[%{p}at], %{p}ready blocks = 8"""

    for tiles in (1, 2, 3, 4):
        shape = f"memref<{tiles}x128xf16>"
        body = f"""
        %x_ub = ascend.alloc copies 2 : ub<128xf16>
        %first = ascend.slot %x_ub[0]
        ascend.data_copy %first, %x blocks = 8
        scf.for %i = %c1 to %c{tiles} step %c1 {{
          %from = arith.muli %i, %c128 : index
          %next = ascend.slot %x_ub[%i]
          ascend.data_copy %next, %x[%from] blocks = 8
          %previous = arith.subi %i, %c1 : index
          {finish("%previous", "")}
        }}
        {finish(f"%c{tiles - 1}", "last_")}"""
        module = synced(kernels.kernel(f"%x: {shape}, %y: {shape}", body))
        x = reference.random(np.random.default_rng(tiles), (tiles, 128), "f16")
        np.testing.assert_array_equal(kernels.run(module, x), x)
        # The store of a tile does not wait for the load of the next.
        events = unroll(only_kernel(module))
        loads = [n for n, event in enumerate(events) if event.pipe is Pipe.MTE2]
        for signal, wait in (events[n + 1 : n + 3] for n in loads[1:]):
            assert signal.op.pipes == wait.op.pipes == (Pipe.MTE2, Pipe.MTE3)
            assert signal.id != wait.id


@pytest.mark.parametrize("slices", [1, 2, 3, 4, 5])
def test_preloading_matmul_and_one_extra_priming_set(slices):
    case = cases.matmul(48, 32, 32 * slices, clauses="l1 [16, 32, 32] l0 [16, 32, 16] preload")
    module = lowered(case, cores=2)
    case.assert_gives(kernels.run(module, *case.arguments))
    prime = flags(module, "MTE1_MTE2", SetFlagOp)[0]
    prime.parent.insert_op_after(prime.clone(), prime)
    assert "MTE1_MTE2" in kernels.fault_of(module, *case.arguments, kind="flag")


def test_eight_k_steps_stay_within_the_ids_and_a_lost_set_is_a_deadlock():
    case = cases.matmul(32, 32, 256, "f32", clauses="l1 [32, 32, 32] l0 [32, 32, 32]")
    module = lowered(case)
    case.assert_gives(kernels.run(module, *case.arguments))
    assert {event.id for event in unroll(only_kernel(module))} <= set(range(6))
    remove(module, flags(module, "MTE1_M", SetFlagOp)[:1])
    assert "MTE1_M" in kernels.fault_of(module, *case.arguments, kind="deadlock")


# Kernels as a user might write them.

ROWS = "%x: memref<8x128xf16>, %y: memref<8x128xf16>"


def each_row(allocs, body):
    loop = "scf.for %i = %c0 to %c8 step %c1 {\n%at = arith.muli %i, %c128 : index"
    return synced(kernels.kernel(ROWS, f"{allocs}\n{loop}\n{body}\n}}"))


def assert_scales(module, factor):
    x = np.random.default_rng(0).integers(-50, 50, (8, 128)).astype(np.float16)
    np.testing.assert_array_equal(kernels.run(module, x), x * factor)
    assert fault_of(only_kernel(module)) is None


def test_more_double_buffers_than_event_ids():
    allocs = "\n".join(f"%b{n} = ascend.alloc copies 2 : ub<128xf16>" for n in range(6))
    body = "%sum = ascend.slot %b5[%i]\nascend.duplicate %sum count = 128"
    for n in range(5):
        body += f"""
        %t{n} = ascend.slot %b{n}[%i]
        ascend.data_copy %t{n}, %x[%at] blocks = 8
        ascend.vadd %sum, %sum, %t{n} count = 128"""
    module = each_row(allocs, f"{body}\nascend.data_copy %y[%at], %sum blocks = 8")
    assert_scales(module, 5)
    assert max(event.id for event in unroll(only_kernel(module))) == 5


def test_three_slots_on_a_carried_counter_need_sync_only_once():
    body = """
    %rows = ascend.alloc copies 3 : ub<128xf16>
    %end = scf.for %at = %c0 to %c1024 step %c128 iter_args(%n = %c0) -> (index) {
      %row = ascend.slot %rows[%n]
      ascend.data_copy %row, %x[%at] blocks = 8
      ascend.data_copy %y[%at], %row blocks = 8
      %next = arith.addi %n, %c1 : index
      scf.yield %next : index
    }"""
    module = synced(synced(kernels.kernel(ROWS, body)))
    assert_scales(module, 1)
    assert flag_counts(only_kernel(module)) == {"MTE3_MTE2": 8, "MTE2_MTE3": 2}


def test_halves_of_one_buffer_are_slots():
    body = """
    %odd = arith.remui %i, %c2 : index
    %half = arith.muli %odd, %c128 : index
    ascend.data_copy %both[%half], %x[%at] blocks = 8
    ascend.data_copy %y[%at], %both[%half] blocks = 8"""
    module = each_row("%both = ascend.alloc : ub<256xf16>", body)
    assert_scales(module, 1)
    assert flag_counts(only_kernel(module)) == {"MTE3_MTE2": 6, "MTE2_MTE3": 2}


def test_slots_that_overlap_by_address_are_ordered_by_their_bytes():
    allocs = """
    %wide = ascend.alloc copies 2 at 0 : ub<192xf16>
    %narrow = ascend.alloc copies 2 at 128 : ub<128xf16>"""
    body = """
    %a = ascend.slot %wide[%i]
    ascend.data_copy %a, %x[%at] blocks = 8
    ascend.data_copy %y[%at], %a blocks = 8
    %b = ascend.slot %narrow[%i]
    ascend.duplicate %b count = 128"""
    assert_scales(each_row(allocs, body), 1)


def test_unpaired_flags_are_kept_and_not_relied_on():
    body = """
    ascend.data_copy %t, %x[%at] blocks = 8
    ascend.set_flag MTE2_MTE3, 0
    ascend.data_copy %y[%at], %t blocks = 8"""
    module = each_row("%t = ascend.alloc : ub<128xf16>", body)
    stray, *added = flags(module, "MTE2_MTE3", SetFlagOp)[::-1]
    assert (stray.id, [op.id for op in added]) == (0, [1])
    assert_scales(remove(module, [stray]), 1)


def test_a_kernel_that_uses_every_id_is_told_so():
    taken = "\n".join(f"ascend.set_flag MTE2_MTE3, {n}" for n in range(8))
    body = "ascend.data_copy %t, %x[%at] blocks = 8\nascend.data_copy %y[%at], %t blocks = 8"
    with pytest.raises(CompileError, match="one more MTE2_MTE3 flag, but the kernel uses every id"):
        each_row(f"%t = ascend.alloc : ub<128xf16>\n{taken}", body)


def test_a_cross_core_flag_waits_for_the_pipe_that_read_the_shared_bytes():
    body = """
    %a = ascend.alloc : l1<128xf16>
    %t = ascend.alloc : ub<128xf16>
    scf.for %i = %c0 to %c8 step %c1 {
      %at = arith.muli %i, %c128 : index
      ascend.data_copy %a, %x[%at] blocks = 8
      ascend.data_copy %workspace, %a blocks = 8
      ascend.cross_core_set MTE3, 0
      ascend.on_vector_cores %half {
        %part = arith.muli %half, %c64 : index
        %to = arith.addi %at, %part : index
        ascend.cross_core_wait 0
        ascend.data_copy %t, %workspace[%part] blocks = 4
        ascend.cross_core_set V, 1
        ascend.data_copy %y[%to], %t blocks = 4
      }
      ascend.cross_core_wait 1
    }"""
    module = synced(kernels.kernel(f"{ROWS}, %workspace: memref<128xf16>", body, "mix"))
    assert_scales(module, 1)
    assert flag_counts(only_kernel(module))["MTE2_V"] == 2


def test_a_barrier_for_small_mmads_is_skipped_by_large_ones():
    case = cases.matmul(144, 64, 32, clauses="l1 [64, 64, 32] l0 [64, 64, 16]")
    events = unroll(only_kernel(lowered(case)))
    barriers = [n for n, event in enumerate(events) if isinstance(event.op, PipeBarrierOp)]
    assert [events[n].op.pipe for n in barriers] == [Pipe.M] * 2
    assert sum(event.is_small_mmad for event in events) == 2 < sum(e.pipe is Pipe.M for e in events)


def test_many_independent_counters_do_not_explode():
    count = 12
    allocs = "\n".join(f"%b{n} = ascend.alloc copies 2 : ub<128xf16>" for n in range(count))
    loops = "".join(f"scf.for %j{n} = %c0 to %c3 step %c1 {{\n" for n in range(count))
    copies = "".join(
        f"%t{n} = ascend.slot %b{n}[%j{n}]\nascend.duplicate %t{n} count = 128\n"
        for n in range(count)
    )
    module = synced(kernels.kernel(ROWS, f"{allocs}\n{loops}{copies}{'}' * count}"))
    assert flag_counts(only_kernel(module)) == {"V": 1}


def test_an_unrolled_kernel_over_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(sync, "MAX_SYNCED_OPS", 10)
    body = "%t = ascend.alloc : ub<128xf16>\n" + "ascend.pipe_barrier V\n" * 11
    with pytest.raises(CompileError, match="over 10 instructions"):
        synced(kernels.kernel(ROWS, body))
