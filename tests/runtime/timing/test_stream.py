"""Timing a recorded run, against the walker's time for the same IR."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from ascend_dialect import CompileError, InputError, load, parse
from ascend_dialect.lowering import lower
from ascend_dialect.runtime import Interpreter, profile, profile_recording
from ascend_dialect.runtime.data.inputs import random_inputs
from ascend_dialect.runtime.interpreter.recording import Issued
from ascend_dialect.runtime.timing.lockstep import lockstep
from support import programs
from support.kernels import kernel

EXAMPLES = Path(__file__).parents[3] / "examples"
SMALL_TILES = "l1 [32, 48, 64] l0 [32, 48, 32]"
RAGGED = {
    "matmul": programs.matmul(100, 150, 170, clauses=f"{SMALL_TILES} preload shuffle_k pad"),
    "quantised": programs.quant_matmul(150, 130, 200, clauses="l1 [64, 32, 64] l0 [64, 32, 32]"),
    "convert": programs.convert_layout((137, 221), "f16", "ND", "NZ"),
    "add": programs.add((77, 1001)),
}


def both(module, shapes=None, ones=False, given=None):
    """The profile from the stream of a checked run, and the walker's."""
    interpreter = Interpreter(module, record=True)
    name = interpreter.program.entries[0]
    inputs = random_inputs(interpreter.signature(name), shapes, given=given)
    interpreter.call(name, *(map(np.ones_like, inputs) if ones else inputs))
    return profile_recording(interpreter.recording), profile(module, name, shapes=shapes)


def assert_agree(recorded, walked):
    assert recorded.time_us == pytest.approx(walked.time_us, rel=0.02)
    assert recorded.bytes_moved == walked.bytes_moved
    assert recorded.assumptions == []
    # Which core misses L2, and so which pipe waits, depends on indices that the walker lacks.
    if not walked.assumptions:
        assert recorded.busy == pytest.approx(walked.busy, abs=0.02)


@pytest.mark.parametrize(
    ("name", "chip"),
    [(path.stem, "910B1") for path in sorted(EXAMPLES.glob("*.mlir")) if path.stem != "race"]
    + [("gather", "950"), ("quant_matmul", "950")],
)
def test_the_examples_take_as_long_as_the_walker_says(name, chip):
    module = lower(load(EXAMPLES / f"{name}.mlir"), "instructions", chip)
    shapes = {"a": (300, 512)} if name == "dynamic_matmul" else None
    # The walker takes all data to be 1, and groups to be equal.
    given = {"ends": np.arange(1, 6) * 301 // 5} if name == "grouped_matmul" else None
    assert_agree(*both(module, shapes, ones=name == "nonzero", given=given))


@pytest.mark.parametrize("name", RAGGED)
def test_cores_that_diverge_at_the_edges_agree_too(name):
    assert_agree(*both(lower(parse(RAGGED[name]), "instructions", cores=3)))


def test_blocks_beyond_the_cores_run_in_waves():
    body = """
        %block = ascend.block_idx
        %at = arith.muli %block, %c16 : index
        %tile = ascend.alloc at 0 : ub<16xf16>
        ascend.data_copy %tile, %x[%at] blocks = 1
        ascend.pipe_barrier ALL
        ascend.data_copy %y[%at], %tile blocks = 1"""
    module = kernel("%x: memref<1600xf16>, %y: memref<1600xf16>", body, blocks=100)
    assert_agree(*both(module))


def test_the_trace_and_the_plot_show_the_same_instructions(tmp_path):
    def slices(result):
        events = [e for e in result.trace()["traceEvents"] if e.get("cat") == "instruction"]
        return Counter(
            (e["name"], e["tid"], str(e["args"])) for e in events if e["name"] != "scalar code"
        )

    recorded, walked = both(load(EXAMPLES / "race_fixed.mlir"))
    assert slices(recorded) == slices(walked) != Counter()
    assert recorded.bottleneck.split()[:2] == walked.bottleneck.split()[:2]
    pytest.importorskip("matplotlib")
    recorded.plot(tmp_path / "plot.svg")
    assert "On-chip memory of @" in (tmp_path / "plot.svg").read_text()


def test_the_stream_follows_the_data_where_the_walker_assumes_the_worst():
    interpreter = Interpreter(load(EXAMPLES / "nonzero.mlir"), check=False, record=True)
    times = []
    for x in (np.zeros((32, 64), np.float32), np.ones((32, 64), np.float32)):
        interpreter.call("nonzero", x)
        times.append(profile_recording(interpreter.recording).time_us)
    assert times[0] < 0.6 * times[1]


def merged(*words):
    """Each letter is an op."""
    ops = {letter: object() for word in words for letter in word}
    letters = {op: letter for letter, op in ops.items()}
    streams = [[Issued(ops[letter], None, (), (), ()) for letter in word] for word in words]
    return [(letters[issued[0].op], sorted(lanes)) for lanes, issued in lockstep(streams)]


def test_lanes_reconverge_after_a_branch_and_otherwise_take_turns():
    assert merged("lpas", "las") == [("l", [0, 1]), ("p", [0]), ("a", [0, 1]), ("s", [0, 1])]
    assert merged("las", "lpas") == [("l", [0, 1]), ("p", [1]), ("a", [0, 1]), ("s", [0, 1])]
    assert merged("aa", "bb", "") == [("a", [0]), ("b", [1]), ("a", [0]), ("b", [1])]


def test_any_streams_keep_their_order():
    rng = np.random.default_rng(0)
    for _ in range(50):
        words = ["".join(rng.choice(list("abcde"), rng.integers(30))) for _ in range(5)]
        steps = merged(*words)
        assert ["".join(op for op, lanes in steps if n in lanes) for n in range(5)] == words


def test_what_cannot_be_recorded_is_refused():
    module = parse(programs.add((4, 16)))
    with pytest.raises(InputError, match="nothing has been recorded"):
        _ = Interpreter(module).recording
    with pytest.raises(InputError, match="expected the recording of a run"):
        profile_recording(module)
    with pytest.raises(CompileError, match="loops stage"):
        Interpreter(lower(module, "loops"), record=True)
