"""Driving the chip one op at a time, with no IR function."""

import mmap
from itertools import permutations
from types import SimpleNamespace

import numpy as np
import pytest

from ascend_dialect import CompileError, InputError, KernelError
from ascend_dialect.errors import Location
from ascend_dialect.ops import (
    BlockIdxOp,
    CrossCoreSetOp,
    CrossCoreWaitOp,
    DataCopyOp,
    FixpipeOp,
    GetValueOp,
    PipeBarrierOp,
    SetFlagOp,
    SetValueOp,
    VectorAddOp,
    WaitFlagOp,
)
from ascend_dialect.runtime import Simulator, Speller, profile_recording

TILE = 128
X = np.random.default_rng(0).uniform(-1, 1, 4 * TILE).astype(np.float16)


def machine(**options):
    """A simulator with an input and an output, and the ops of a kernel that doubles a tile."""
    sim = Simulator(**options)
    gm, ub, number = sim.operand("f16"), sim.operand("f16", "ub"), sim.operand()
    out = np.zeros_like(X)
    return SimpleNamespace(
        sim=sim,
        out=out,
        x=sim.gm("x", X, read_only=True),
        y=sim.gm("y", out, defined=False),
        load=sim.prepare(DataCopyOp(ub, gm, blocks=8)),
        add=sim.prepare(VectorAddOp(ub, ub, ub, count=number)),
        store=sim.prepare(DataCopyOp(gm, ub, blocks=8)),
        get=sim.prepare(GetValueOp(gm)),
        put=sim.prepare(SetValueOp(gm, value=number)),
        barrier=sim.prepare(PipeBarrierOp("ALL")),
        set={e: sim.prepare(SetFlagOp(e, 0)) for e in ("MTE2_V", "V_MTE3")},
        wait={e: sim.prepare(WaitFlagOp(e, 0)) for e in ("MTE2_V", "V_MTE3")},
    )


def double(m, block, source, skip=(), count=TILE, tile=None):
    """Yields after each op, so that blocks can take turns."""
    core, at = block.core, TILE * (block.index if tile is None else tile)
    a, b = block.buffer("a", "ub", 0, 256), block.buffer("b", "ub", 256, 256)
    ops = {
        "load": lambda: m.load(core, a, source, offsets=(0, at), indices=("CopyIn", 11)),
        "set": lambda: m.set["MTE2_V"](core, indices=("CopyIn", 12)),
        "wait": lambda: m.wait["MTE2_V"](core, indices=("Compute", 20)),
        "add": lambda: m.add(core, b, a, a, count=count, indices=("Compute", 21)),
        "set again": lambda: m.set["V_MTE3"](core),
        "wait again": lambda: m.wait["V_MTE3"](core),
        "store": lambda: m.store(core, m.y, b, offsets=(at, 0), indices=("CopyOut", 30)),
    }
    for name, op in ops.items():
        if name not in skip:
            yield op()


def launch_double(m, source=None, blocks=4, **changes):
    with m.sim.launch("double", "vector", blocks) as launch:
        for block in launch:
            list(double(m, block, source or m.x, **changes))
    m.sim.require_defined(m.y, 2)


@pytest.mark.parametrize("check", [True, False])
def test_gm_lasts_from_one_launch_to_the_next(check):
    m = machine(check=check)
    launch_double(m)
    assert np.array_equal(m.out, X * 2)
    launch_double(m, m.y)
    assert np.array_equal(m.out, X * 4)


@pytest.mark.parametrize(
    ("changes", "kind", "words"),
    [
        ({"skip": ["set", "wait"]}, "race", "race on a: V may read it before MTE2 has written it"),
        ({"skip": ["set"]}, "deadlock", "V waits for flag MTE2_V, 0, which is not set"),
        ({"skip": ["wait again", "store"]}, "flag", "V_MTE3, 0 is still set when the kernel ends"),
        ({"skip": ["load"]}, "uninitialized", "y[0] comes from bytes of a that nothing has"),
        ({"count": 100}, "uninitialized", "y[100] comes from bytes of b that nothing has"),
        ({"blocks": 3}, "uninitialized", "result y[384] is never written"),
        ({"blocks": 5}, "bounds", "src reaches bytes 1024 to 1280 of x, which has 1024"),
        ({"tile": 0}, "race", "vector core 0 and vector core 1 may write it in either order"),
    ],
)
def test_every_check_applies(changes, kind, words):
    with pytest.raises(KernelError) as caught:
        launch_double(machine(), **changes)
    assert caught.value.kind == kind
    assert words in str(caught.value)
    assert "spans iterations" not in str(caught.value)


def test_blocks_that_take_turns_keep_their_own_memories_and_flags():
    m = machine()
    with m.sim.launch("double", "vector", 4) as launch:
        list(zip(*(double(m, launch.block(n), m.x) for n in (2, 0, 3, 1))))
    m.sim.require_defined(m.y, 2)
    assert np.array_equal(m.out, X * 2)


def test_blocks_race_exactly_if_they_conflict_however_they_take_turns():
    rng, verdicts = np.random.default_rng(1), set()
    m = machine()
    for _ in range(300):
        accesses = [
            (int(rng.integers(3)), int(rng.integers(5)), rng.random() < 0.3) for _ in range(7)
        ]
        sim = Simulator()
        # Each cell has a cache line of its own.
        cells = sim.gm("cells", np.zeros((5, 32), np.float16))
        launch, blocks, found = sim.launch("f", "vector", 3), {}, False
        try:
            for turn, (index, cell, writes) in enumerate(accesses):
                block = blocks[index] = blocks.get(index) or launch.block(index)
                fields = {"value": 0} if writes else {}
                (m.put if writes else m.get)(block.core, cells, offsets=[32 * cell], **fields)
                if all(later[0] != index for later in accesses[turn + 1 :]):
                    block.end()
        except KernelError as error:
            found = "nothing orders the blocks" in str(error)
        expected = any(x[0] != y[0] and x[1] == y[1] and x[2] for x, y in permutations(accesses, 2))
        assert found == expected, accesses
        verdicts.add(found)
    assert verdicts == {True, False}


def test_scalars_go_through_shared_bytes_which_the_host_may_fill():
    m, shared = machine(), mmap.mmap(-1, 64)
    arena = m.sim.gm("arena", shared, defined=False)
    first, second = arena.part("first", 0, 32), arena.part("second", 32, 32)
    shared[2:4] = np.float16(1.5).tobytes()
    m.sim.host_wrote(first)
    with m.sim.launch("f", "simt", 1, threads=2) as launch:
        for thread, block in enumerate(launch):
            value = m.get(block.core, first, offsets=[1])
            m.put(block.core, second, offsets=[thread], value=float(value) + thread)
    assert shared[32:36] == np.float16([1.5, 2.5]).tobytes()
    m.sim.require_defined(second.part("written", 0, 4), 2)
    with pytest.raises(KernelError, match=r"result second\[2\] is never written"):
        m.sim.require_defined(second, 2)


def test_a_buffer_named_later_destroys_what_an_earlier_one_held():
    m = machine()
    with m.sim.launch("f", "vector", 1) as launch:
        block = launch.block(0)
        old = block.buffer("old", "ub", 0, 256)
        m.load(block.core, old, m.x)
        m.barrier(block.core)
        m.load(block.core, block.buffer("new", "ub", 128, 256), m.x)
        m.barrier(block.core)
        m.store(block.core, m.y, old)
    with pytest.raises(KernelError, match=r"y\[64\] comes from bytes of old that were overwritten"):
        m.sim.require_defined(m.y, 2)


@pytest.mark.parametrize("waits", [True, False])
def test_the_cores_of_a_mix_block_meet_at_cross_core_flags(waits):
    m = machine(record=True)
    signal, wait = (m.sim.prepare(op) for op in (CrossCoreSetOp("MTE3", 1), CrossCoreWaitOp(1)))
    block = m.sim.launch("f", "mix", 1).block(0)
    cube, *vectors = block.cores
    tile = block.buffer("tile", "ub", 0, 256)
    for half, core in enumerate(vectors):
        m.load(core, tile, m.x, offsets=(0, half * TILE))
    for half, core in enumerate(vectors):
        m.barrier(core)
        m.store(core, m.y, tile, offsets=(half * TILE, 0))
        signal(core)
    if not waits:
        with pytest.raises(KernelError, match=r"ascend\.cross_core_wait 0"):
            m.get(cube, m.y, offsets=[TILE])
        return
    wait(cube)
    assert [m.get(cube, m.y, offsets=[n]) for n in (0, TILE)] == [X[0], X[TILE]]
    assert "1 mix block" in profile_recording(m.sim.recording).table()


class Cpp(Speller):
    def op_name(self, op):
        return {"ascend.vadd": "Add", "ascend.data_copy": "DataCopy"}.get(op.name, "Flag")

    def location(self, op, indices):
        line = indices[1] if indices else 1
        return Location("add.cpp", line, 5, f"{self.op_name(op)}(...);")

    def execution(self, op, indices):
        return f" in {indices[0]}()" if indices else ""

    def set_flag(self, event, id):
        return f"SetFlag<HardEvent::{event}>({id})"

    def wait_flag(self, event, id):
        return f"WaitFlag<HardEvent::{event}>({id})"


def test_a_speller_words_a_race_in_another_language():
    with pytest.raises(KernelError) as caught:
        launch_double(machine(speller=Cpp()), skip=["set", "wait"])
    assert str(caught.value).splitlines() == [
        "add.cpp:21:5: error: race on a: V may read it before MTE2 has written it",
        "  note: first written by DataCopy at add.cpp:11:5, on pipe MTE2 of vector core 0 "
        "in CopyIn()",
        "   11 | DataCopy(...);",
        "  note: then read by Add at add.cpp:21:5, on pipe V of vector core 0 in Compute()",
        "   21 | Add(...);",
        "  note: both touch bytes 0 to 256 of UB, in a",
        "  note: fix: add `SetFlag<HardEvent::MTE2_V>(1)` after line 11, "
        "and `WaitFlag<HardEvent::MTE2_V>(1)` before line 21",
    ]


@pytest.mark.parametrize(
    "changes", [{"skip": ["set"]}, {"skip": ["wait again", "store"]}, {"count": 9}, {"blocks": 5}]
)
def test_no_report_falls_back_on_ir(changes):
    with pytest.raises(KernelError) as caught:
        launch_double(machine(speller=Cpp()), **changes)
    assert str(caught.value).startswith("add.cpp:")
    assert "ascend." not in str(caught.value)


def test_a_driven_run_is_timed_with_the_names_of_its_buffers():
    m = machine(record=True)
    launch_double(m)
    launch_double(m, m.y, blocks=2)
    result = profile_recording(m.sim.recording)
    assert result.bytes_moved == dict.fromkeys(["GM to UB", "UB to UB", "UB to GM"], 6 * 256)
    # The second launch reads what the first left in L2.
    assert result.l2_hit_rate == pytest.approx(2 / 6)
    names = {e["name"] for e in result.trace()["traceEvents"] if e.get("cat") == "instruction"}
    assert names == {"data_copy a", "vadd b", "data_copy y", "scalar code"}


MISUSES = {
    "overlaps y": lambda m, launch, block, a: (launch.end(), m.sim.gm("z", m.out[8:])),
    "during a launch": lambda m, launch, block, a: m.sim.gm("z", bytearray(4)),
    "cannot be written": lambda m, launch, block, a: m.sim.gm("z", b"1234"),
    "contiguous": lambda m, launch, block, a: m.sim.gm("z", np.zeros(8)[::2]),
    "bytes or an array": lambda m, launch, block, a: m.sim.gm("z", [1]),
    "which has 1024": lambda m, launch, block, a: m.x.part("z", 1000, 32),
    "did you mean 'vector'": lambda m, launch, block, a: m.sim.launch("f", "vectr", 1),
    "no block 2": lambda m, launch, block, a: launch.block(2),
    "already begun": lambda m, launch, block, a: launch.block(0),
    "unknown memory": lambda m, launch, block, a: block.buffer("b", "l9", 0, 32),
    r"in \(UB, GM\), but got \(GM, UB\)": lambda m, launch, block, a: m.load(block.core, m.x, a),
    "another block": lambda m, launch, block, a: m.load(launch.block(1).core, a, m.x),
    "has ended": lambda m, launch, block, a: (block.end(), m.load(block.core, a, m.x)),
    "no value is given for count": lambda m, launch, block, a: m.add(block.core, a, a, a),
    "did you mean 'blocks'": lambda m, launch, block, a: m.load(block.core, a, m.x, block=1),
    "must be an integer": lambda m, launch, block, a: m.load(block.core, a, m.x, blocks=1.5),
    "2 offsets": lambda m, launch, block, a: m.load(block.core, a, m.x, offsets=[0]),
    "nothing has been recorded": lambda m, launch, block, a: m.sim.recording,
}


@pytest.mark.parametrize("words", MISUSES)
def test_misuse_is_refused(words):
    m = machine()
    launch = m.sim.launch("f", "vector", 2)
    block = launch.block(0)
    with pytest.raises(InputError, match=words):
        MISUSES[words](m, launch, block, block.buffer("a", "ub", 0, 256))


def test_ops_and_buffers_must_suit_the_chip():
    def to_ub(sim):
        fields = {field.name: 16 for field in FixpipeOp.FIELDS if field.default is None}
        return sim.prepare(FixpipeOp(sim.operand("f32", "ub"), sim.operand("f32", "l0c"), **fields))

    to_ub(Simulator("950"))
    sim = Simulator("910B1")
    with pytest.raises(CompileError, match="no path from L0C to UB"):
        to_ub(sim)
    with pytest.raises(CompileError, match="not an instruction"):
        sim.prepare(BlockIdxOp())
    with pytest.raises(KernelError, match="bytes 196608 to 196640 of UB, which has 196608"):
        sim.launch("f", "vector", 1).block(0).buffer("a", "ub", 196608, 32)


def test_an_op_must_suit_its_core():
    m = machine()
    core = m.sim.launch("f", "cube", 1).block(0).core
    with pytest.raises(CompileError, match="a cube core has no event MTE2_V"):
        m.set["MTE2_V"](core)
    with pytest.raises(CompileError, match="flags between cores need a mix kernel"):
        m.sim.prepare(CrossCoreSetOp("FIX", 0))(core)
