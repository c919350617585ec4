"""`profile` on whole programs."""

import json
from collections import Counter, defaultdict
from itertools import pairwise

import pytest

from ascend_dialect import CompileError, InputError, get_chip, parse
from ascend_dialect.lowering import lower
from ascend_dialect.runtime import Interpreter, profile
from ascend_dialect.runtime.data.inputs import random_inputs
from ascend_dialect.runtime.timing.host import instructions_of, walk_call
from ascend_dialect.runtime.timing.launches import time_launches
from support import programs

TILES = "l1 [128, 256, 256] l0 [128, 256, 64]"
SMALL_TILES = "l1 [32, 48, 64] l0 [32, 48, 32]"
RAGGED = {
    "matmul": programs.matmul(100, 150, 170, clauses=SMALL_TILES),
    "optimised": programs.matmul(100, 150, 170, clauses=f"{SMALL_TILES} preload shuffle_k pad"),
    "batch": programs.matmul(33, 50, 70, "f32", a="DN", c="NZ", batch=((3,), ())),
    "quantised": programs.quant_matmul(150, 130, 200, clauses="l1 [64, 32, 64] l0 [64, 32, 32]"),
    "gather": programs.gather(50, 126, 333),
    "transpose": programs.transpose("NZ2ND_012_WITH_N", (2, 3, 17, 20)),
    "convert": programs.convert_layout((137, 221), "f16", "ND", "NZ"),
    "dequant": programs.dequant((70, 300)),
    "add": programs.add((77, 1001)),
}


def instructions(trace):
    events = trace["traceEvents"]
    return [e for e in events if e.get("cat") == "instruction" and e["name"] != "scalar code"]


@pytest.fixture(scope="module", params=RAGGED)
def lowered(request):
    return lower(parse(RAGGED[request.param]), "instructions", cores=3)


def test_the_model_meets_the_instructions_that_the_interpreter_runs(lowered):
    interpreter = Interpreter(lowered)
    interpreter.call("f", *random_inputs(interpreter.signature("f"), {}, 0))
    assert len(instructions(profile(lowered, "f").trace())) == interpreter.checked_ops > 0


def test_summarised_loops_take_as_long_as_their_instructions_one_by_one(lowered):
    for launch in profile(lowered, "f").launches:
        latest = max(
            span.end[slice(None) if span.lanes is None else span.lanes].max()
            for span in launch.record(float("inf")).spans
        )
        # A kernel ends with a store, which a span shows without its latency.
        latency = launch.chip.family.timing.l2_latency_cycles
        assert latest + latency == pytest.approx(launch.cycles)


def test_a_saved_file_has_the_same_time(lowered):
    assert profile(parse(str(lowered)), "f").time_us == profile(lowered, "f").time_us


@pytest.mark.parametrize("chip", ["910B4", "950"])
@pytest.mark.parametrize(
    "text", [*RAGGED.values(), programs.nonzero((30, 70))], ids=[*RAGGED, "nonzero"]
)
def test_every_op_has_a_time_above_its_roofline(text, chip):
    result = profile(parse(text), "f", chip=chip)
    assert result.time_us > result.roofline_us > 0
    assert 0 < max(result.busy.values()) < 1
    assert "(modelled)" in result.table().split("\n")[0]


def test_every_stage_up_to_instructions_gives_one_time_and_the_module_is_left_alone():
    module = parse(RAGGED["matmul"])
    before = str(module)
    stages = [module, lower(module, "grid"), lower(module, "instructions")]
    assert len({profile(stage, "f").time_us for stage in stages}) == 1
    assert str(module) == before


def test_bytes_and_cube_time_follow_from_the_tiles():
    m, n, k, chip = 1024, 2048, 512, get_chip("910B1")
    result = profile(parse(programs.matmul(m, n, k, clauses=TILES)), "f")
    a, b = m * k * 2 * (n // 256), k * n * 2 * (m // 128)
    assert result.bytes_moved == {
        "GM to L1": a + b,
        "L1 to L0A": a,
        "L1 to L0B": b,
        "L0C to GM": m * n * 2,
    }
    peak_us = m * n * k / 4096 / 24 / chip.mhz
    assert result.roofline_us == pytest.approx(peak_us)
    assert result.busy["cube M"] * result.time_us == pytest.approx(peak_us, rel=0.03)


def test_more_cores_and_a_faster_clock_help():
    module = parse(programs.matmul(1024, 1024, 4096, "f32", clauses="l1 [128, 128, 128]"))
    one, four = (profile(module, "f", cores=cores).time_us for cores in (1, 4))
    assert one / four == pytest.approx(4, rel=0.05)
    slow = profile(module, "f", chip="910B4", cores=4)
    assert slow.time_us / four == pytest.approx(1850 / 1500, rel=0.02)
    assert slow.bottleneck.startswith("M (the cube)")


def test_dynamic_sizes_take_about_as_long_as_static_ones():
    clauses = f"{TILES} swizzle [3, 0]"
    dynamic = parse(programs.matmul(None, None, None, clauses=clauses))
    for m in (1, 1000):
        static = profile(parse(programs.matmul(m, 1100, 1200, clauses=clauses)), "f")
        result = profile(dynamic, "f", shapes={"a": (m, 1200), "b": (1200, 1100)})
        assert result.time_us == pytest.approx(static.time_us, rel=0.03)
        assert result.bytes_moved["L0C to GM"] == m * 1100 * 2


@pytest.mark.parametrize(
    "text",
    [
        programs.matmul(4096, 4096, 4096, clauses=TILES),
        programs.matmul(256, 3072, 60000, clauses=f"{TILES} preload shuffle_k"),
        programs.quant_matmul(8192, 8192, 512),
        programs.gather(100000, 128, 200000),
    ],
    ids=["many tasks", "deep", "quantised", "gather"],
)
def test_sampling_stays_close_to_following_every_iteration(text):
    program = instructions_of(parse(text))
    times = []
    for detail, is_sampled in ((3000, True), (10**9, False)):
        walks = walk_call(program, "f", {}, detail)
        assert walks[0].is_sampled == is_sampled
        times.append(time_launches(walks, program.chip)[0].time_us)
    assert times[0] == pytest.approx(times[1], rel=0.1)


@pytest.mark.parametrize(
    ("text", "chip", "path", "size"),
    [
        (programs.add((2**20, 2**19)), "910B1", "UB to GM", 2**40),
        (programs.matmul(2**19, 2**19, 2**15, clauses=TILES), "910B1", "L0C to GM", 2**39),
        (programs.gather(1000, 1, 65535 * 2048), "950", "GM to GM", 65535 * 2048 * 8),
    ],
    ids=["add", "matmul", "simt"],
)
def test_the_largest_problems_have_a_time(text, chip, path, size):
    result = profile(parse(text), "f", chip=chip)
    assert result.bytes_moved[path] == pytest.approx(size, rel=0.01)
    assert result.time_us > result.roofline_us


@pytest.mark.parametrize("chip", ["910B1", "950"])
@pytest.mark.parametrize(
    "text", [programs.add((0, 8)), programs.matmul(16, 16, 0), programs.gather(8, 16, 0)]
)
def test_empty_tensors(text, chip, tmp_path):
    result = profile(parse(text), "f", chip=chip)
    assert 0 <= result.time_us < 10 and result.table() and result.trace()["traceEvents"]


@pytest.mark.parametrize(("width", "lines"), [(1, 1 + 32 + 1), (32, 1 + 32 * (32 + 32))])
def test_a_simt_block_takes_the_longer_of_its_lines_and_one_thread_s_waits(width, lines):
    """`lines` are those of a warp: of the index, then for each element of the table and result."""
    chip, waves = get_chip("950"), 4
    timing, rows = chip.family.timing, waves * chip.vector_cores * 2048
    result = profile(parse(programs.gather(4096, width, rows)), "f", chip="950")
    waits = 3 * timing.simt_latency_cycles + (1 + 2 * width) * timing.latency_cycles
    block = max(2048 // 32 * lines * timing.simt_line_cycles, waits)
    assert result.busy["vector V"] * result.time_us == pytest.approx(waves * block / chip.mhz)


def test_bad_input():
    module = parse(programs.matmul(None, 64, 64))
    with pytest.raises(InputError, match="shape must be given"):
        profile(module, "f")
    with pytest.raises(InputError, match="65"):
        profile(module, "f", shapes={"a": (8, 65)})
    with pytest.raises(InputError, match="unknown function 'g'"):
        profile(module, "g")
    with pytest.raises(InputError, match="expected a module"):
        profile("matmul.mlir", "f")
    small = parse(programs.add((8, 8)))
    with pytest.raises(CompileError, match="loops stage"):
        profile(lower(small), "f")
    with pytest.raises(CompileError, match="lowered for 910B1"):
        profile(lower(small, "grid"), "f", chip="950")


@pytest.fixture(scope="module")
def quantised():
    return profile(parse(RAGGED["quantised"], "$x^$.mlir"), "f", cores=2)


def test_the_trace_has_a_track_for_each_core_and_pipe(quantised):
    events = json.loads(json.dumps(quantised.trace(), allow_nan=False))["traceEvents"]
    cores = {e["pid"]: e["args"]["name"] for e in events if e["name"] == "process_name"}
    pipes = defaultdict(set)
    for event in events:
        if event["name"] == "thread_name":
            pipes[cores[event["pid"]]].add(event["args"]["name"])
    assert pipes.pop(quantised.title) == {"launches"} and "modelled" in quantised.title
    assert pipes == {f"cube core {n}": {"S", "MTE2", "MTE1", "M", "FIX"} for n in range(2)} | {
        f"vector core {n}": {"S", "MTE2", "V", "MTE3"} for n in range(4)
    }
    assert all(e["args"]["at"].startswith("$x^$.mlir:") for e in instructions(quantised.trace()))


def test_slices_of_a_track_never_overlap_and_end_with_the_call(quantised):
    tracks = defaultdict(list)
    for event in quantised.trace()["traceEvents"]:
        if event["ph"] == "X" and event["dur"]:
            tracks[event["pid"], event["tid"]].append((event["ts"], event["ts"] + event["dur"]))
    for spans in tracks.values():
        assert all(a[1] <= b[0] + 1e-9 for a, b in pairwise(sorted(spans)))
    last = max(end for spans in tracks.values() for _, end in spans)
    assert last == pytest.approx(quantised.time_us, abs=1e-3)


def test_each_arrow_joins_the_two_pipes_of_its_flag(quantised):
    events = quantised.trace()["traceEvents"]
    pipes = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    arrows = defaultdict(dict)
    for event in events:
        if event.get("cat") == "flag":
            arrows[event["id"]][event["ph"]] = event
    kinds = Counter(arrow["s"]["name"] for arrow in arrows.values())
    assert {"MTE2_MTE1", "MTE1_M", "M_FIX", "MTE2_V", "cross-core flag"} <= set(kinds)
    for start, finish in ((arrow["s"], arrow["f"]) for arrow in arrows.values()):
        if start["name"] == "cross-core flag":
            assert start["pid"] != finish["pid"]
        else:
            assert start["name"] == f"{pipes[start['tid']]}_{pipes[finish['tid']]}"


def test_a_long_trace_is_cut_and_says_so():
    result = profile(parse(programs.matmul(2048, 2048, 2048, clauses=TILES)), "f")
    events = result.trace(max_events=5000)["traceEvents"]
    assert len(events) < 10000 and any("too many" in event["name"] for event in events)
