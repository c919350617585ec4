"""Cores that wait for each other: in the interpreter, the timing model and the passes."""

import numpy as np
import pytest

from ascend_dialect import CompileError, InputError, KernelError, parse
from ascend_dialect.lowering import lower
from ascend_dialect.lowering.hivm import HivmTarget
from ascend_dialect.ops import SyncAllOp
from ascend_dialect.reader.context import make_context
from ascend_dialect.runtime import Interpreter, Simulator, profile, profile_recording
from ascend_dialect.runtime.timing.host import instructions_of, walk_call
from ascend_dialect.runtime.timing.launches import time_launches
from support.barriers import SET_AND_WAIT, TILE, cube_to_vectors, data, rotate, swap_halves
from support.kernels import fault_of, kernel, run

ALL, MIX = "ascend.sync_all", "ascend.sync_all mix"
SET, WAIT = "ascend.cross_core_set MTE3, 1", "ascend.cross_core_wait 1"
ONLY_BLOCK_1 = "%is = arith.cmpi eq, %block, %c1 : index\nscf.if %is"
PASSING = {
    "sync_all": (lambda: rotate(ALL), [1, 2, 0]),
    "mode 0": (lambda: rotate(SET_AND_WAIT.format(0)), [1, 2, 0]),
    "mode 0 on cubes": (lambda: rotate(SET_AND_WAIT.format(0), kind="cube"), [1, 2, 0]),
    "two places": (lambda: rotate(f"{ONLY_BLOCK_1} {{ {ALL} }} else {{ {ALL} }}"), [1, 2, 0]),
    "in a loop": (lambda: rotate(f"scf.for %i = %c0 to %c40 step %c1 {{ {ALL} }}"), [1, 2, 0]),
    "mode 1": (lambda: swap_halves(SET_AND_WAIT.format(1)), [1, 0, 3, 2]),
    "vectors of a mix": (lambda: swap_halves(ALL), [1, 0, 3, 2]),
    "mix": (lambda: cube_to_vectors(MIX, MIX), [2, 3, 4, 5, 0, 1]),
    "set later in the text": (lambda: cube_to_vectors(SET, WAIT, shift=0), [0, 1, 2, 3, 4, 5]),
}


def times(module, x, **options):
    """Modelled, by the walker and from a recorded run."""
    interpreter = Interpreter(module, record=True, **options)
    interpreter.call("f", x)
    return profile(module, "f", **options).time_us, profile_recording(interpreter.recording).time_us


@pytest.mark.parametrize("name", PASSING)
def test_data_passes_between_cores(name):
    make, order = PASSING[name]
    module, x = make(), data(len(order))
    for check in (True, False):
        np.testing.assert_array_equal(
            run(module, x, check=check), x.reshape(-1, TILE)[order].ravel()
        )
    assert str(parse(str(module))) == str(module)
    walked, recorded = times(module, x)
    assert walked == pytest.approx(recorded, rel=0.02)
    with pytest.raises(CompileError, match=r":\d+:\d+: error: .* cannot be lowered to loops"):
        lower(module, "loops")


@pytest.mark.parametrize(
    ("make", "tiles", "kind", "words"),
    [
        (lambda: rotate(""), 3, "race", "add `ascend.sync_all`"),
        (lambda: rotate(SET_AND_WAIT.format(0).replace("MTE3", "V")), 3, "race", "%workspace"),
        (lambda: cube_to_vectors(SET, WAIT), 6, "race", "add `ascend.sync_all mix`"),
        (lambda: cube_to_vectors(ALL, ALL), 6, "race", "%workspace"),
        (
            lambda: rotate(f"{ALL} {ONLY_BLOCK_1} {{ }} else {{ {ALL} }}"),
            3,
            "deadlock",
            "vector core 0 waits for flag 14, which vector core 1 has not set",
        ),
        (
            lambda: cube_to_vectors(f"{ONLY_BLOCK_1} {{ }} else {{ {MIX} }}", MIX),
            6,
            "deadlock",
            "cube core 0 waits for flag 11, which cube core 1 has not set",
        ),
        (lambda: cube_to_vectors(f"{WAIT} {SET}", f"{WAIT} {SET}"), 6, "deadlock", "each other"),
        (lambda: rotate(ALL, 49), 49, "deadlock", "49 blocks must meet here, but 910B1 runs 48"),
        (lambda: rotate(f"{ALL} {SET} mode 0"), 3, "flag", "still set when the kernel ends"),
        (lambda: rotate(f"{ALL} {ONLY_BLOCK_1} {{ {SET} mode 0 }}"), 3, "flag", "0 never sets it"),
    ],
)
def test_faults(make, tiles, kind, words):
    assert words in fault_of(make(), data(tiles), kind=kind)
    if kind == "deadlock":
        with pytest.raises(KernelError, match=r"waits here|must meet here"):
            profile(make(), "f")


@pytest.mark.parametrize(
    ("chip", "pipe", "races"), [("950", "MTE2", False), ("950", "V", True), ("910B1", "V", False)]
)
def test_only_the_950_waits_on_one_pipe(chip, pipe, races):
    module = rotate(f"{SET_AND_WAIT.format(0)} on {pipe}", chip=chip)
    if races:
        fault_of(module, data(3), kind="race")
    else:
        np.testing.assert_array_equal(run(module, data(3)), np.roll(data(3), -TILE))


@pytest.mark.parametrize(
    "barrier", [ALL, "ascend.cross_core_set V, 3 mode 0 ascend.cross_core_wait 3 on V"]
)
def test_inserted_sync_brings_every_pipe_to_the_barrier(barrier):
    lines = str(rotate(barrier, chip="950")).splitlines()
    text = "\n".join(line for line in lines if "_flag" not in line)
    module = parse(text.replace("ascend.kernel =", "ascend.in_order, ascend.kernel ="))
    for stage in (module, lower(module, "instructions")):
        np.testing.assert_array_equal(run(stage, data(3)), np.roll(data(3), -TILE))


def busy(block):
    return f"""%is{block} = arith.cmpi eq, %block, %c{block} : index
        scf.if %is{block} {{ scf.for %i = %c0 to %c100 step %c1 {{
          ascend.duplicate %big count = 8192
          ascend.pipe_barrier V
        }} }}"""


def test_a_barrier_makes_every_core_wait_for_the_slowest():
    def time(*parts):
        body = "\n".join(["%big = ascend.alloc at 1024 : ub<8192xf16>", ALL, *parts])
        return np.array(times(rotate(body), data(3)))

    idle = time()
    side_by_side, in_turn = time(busy(0), busy(2)) - idle, time(busy(0), ALL, busy(2)) - idle
    assert in_turn == pytest.approx(2 * side_by_side, rel=0.15)


def test_waits_before_their_sets_are_timed_in_full_where_loops_would_be_sampled():
    loop = "scf.for %i = %c0 to %c60 step %c1"
    on_vectors = f"{loop} {{ {WAIT} ascend.cross_core_set V, 2 }}"
    on_cube = f"{loop} {{ {SET} ascend.cross_core_wait 2 }}"
    module = cube_to_vectors(on_cube, on_vectors, shift=0)
    program = instructions_of(module)
    (walk,) = walk_call(program, "f", {}, detail=20)
    (launch,) = time_launches([walk], program.chip)
    assert not walk.is_sampled
    assert launch.time_us == pytest.approx(times(module, data(6))[1], rel=0.01)


def test_a_barrier_in_loops_deeper_than_python_allows():
    loops = "".join(f"scf.for %i{depth} = %c0 to %c1 step %c1 {{\n" for depth in range(26))
    module = rotate(f"{loops}{ALL}{'}' * 26}")
    np.testing.assert_array_equal(run(module, data(3)), np.roll(data(3), -TILE))


def test_a_barrier_is_traced_but_not_exported():
    assert profile(rotate(ALL), "f").trace()["traceEvents"]
    with pytest.raises(CompileError, match=r":13:9: error: .*ascend\.sync_all"):
        HivmTarget().export(make_context(), rotate(ALL))


@pytest.mark.parametrize(
    ("kind", "chip", "op", "words"),
    [
        ("mix", "910B1", f"{SET} mode 3", "the mode must be 0, 1 or 2, not 3"),
        ("mix", "910B1", f"{SET} mode 1", "mode 1 is for vector cores"),
        ("vector", "910B1", f"{SET} mode 1", "need a mix kernel"),
        ("vector", "910B1", MIX, "`mix` needs a mix kernel"),
        ("vector", "950", f"{WAIT} on FIX", "a vector core has no pipe FIX"),
        ("simt", "950", ALL, "a SIMT kernel has no flags between cores"),
    ],
)
def test_sync_must_suit_its_kernel(kind, chip, op, words):
    with pytest.raises(CompileError, match=words):
        kernel("%x: memref<16xf16>", op, kind, chip)


def test_a_scalar_that_the_cube_loads_reaches_the_vector_cores():
    body = """
        ascend.on_vector_cores %half { ascend.cross_core_set MTE3, 0 }
        ascend.cross_core_wait 0
        %n = ascend.get_value %x[0]
        ascend.on_vector_cores %half {
          %at = arith.muli %half, %c16 : index
          scf.for %i = %c0 to %c16 step %c1 {
            %to = arith.addi %at, %i : index
            ascend.set_value %y[%to] value = %n
          }
        }"""
    module = kernel("%x: memref<1xi32>, %y: memref<32xi32>", body, "mix")
    np.testing.assert_array_equal(run(module, np.array([7], np.int32)), np.full(32, 7))


def test_a_front_end_schedules_the_cores_itself():
    sim = Simulator()
    barrier, launch = sim.prepare(SyncAllOp()), sim.launch("f", "vector", 2)
    first, second = launch.block(0).core, launch.block(1).core
    with pytest.raises(InputError, match="no core of f is waiting"):
        launch.deadlock()
    barrier(first)
    assert first.is_waiting
    assert "which vector core 1 has not set" in str(launch.deadlock())
    barrier(second)
    assert not first.is_waiting and not second.is_waiting
    barrier(second)
    with pytest.raises(KernelError, match="vector core 1 waits for flag 14"):
        barrier(second)


def vector_kernel(middle):
    body = f"""%a = ascend.alloc at 0 : ub<128xf16>
        %b = ascend.alloc at 256 : ub<128xf16>
        %c = ascend.alloc at 512 : ub<128xf16>
        ascend.data_copy %a, %x blocks = 8
        ascend.set_flag MTE2_V, 0
        ascend.wait_flag MTE2_V, 0
        ascend.vadd %b, %a, %a count = 128
        {middle}
        ascend.set_flag V_MTE3, 0
        ascend.wait_flag V_MTE3, 0
        ascend.data_copy %y, %b blocks = 8"""
    return kernel("%x: memref<128xf16>, %y: memref<128xf16>", body)


def fence(event):
    return f"ascend.set_flag {event}, 1\nascend.wait_flag {event}, 1"


@pytest.mark.parametrize(
    ("middle", "needed", "expected"),
    [
        ("{} ascend.vmul %b, %b, %a count = 128", ["ascend.pipe_barrier V"], lambda x: 2 * x * x),
        ("ascend.vmul %c, %a, %a count = 128", [], lambda x: 2 * x),
        (
            "{} %v = ascend.get_value %b[0]\nascend.set_value %b[0] value = %v\n{}\n"
            "ascend.vadd %b, %b, %b count = 128",
            [fence("V_S"), fence("S_V")],
            lambda x: 4 * x,
        ),
    ],
)
def test_automatic_sync_is_the_sync_that_is_needed_and_no_more(middle, needed, expected):
    bare, x = vector_kernel(middle.format("", "")), data(8)
    if needed:
        fault_of(bare, x, kind="race")
    np.testing.assert_array_equal(Interpreter(bare, auto_sync=True).call("f", x), expected(x))
    by_hand = times(vector_kernel(middle.format(*needed)), x)
    assert times(bare, x, auto_sync=True) == pytest.approx(by_hand, rel=1e-9)


@pytest.mark.parametrize(
    "middle",
    [
        "ascend.data_copy %a, %x blocks = 8",
        "ascend.data_copy %c, %x blocks = 8\nascend.data_copy %c, %x blocks = 8",
    ],
)
def test_automatic_sync_does_not_order_copies(middle):
    with pytest.raises(KernelError, match="race on"):
        Interpreter(vector_kernel(middle), auto_sync=True).call("f", data(8))
