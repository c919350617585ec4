"""Going on after a fault: each distinct one is reported once, and none of its consequences."""

import pickle

import numpy as np
import pytest

from ascend_dialect import KernelError, KernelFaultsError
from ascend_dialect.ops import DataCopyOp
from ascend_dialect.runtime import Interpreter, Simulator
from ascend_dialect.tools.run import main
from support.kernels import kernel

BODY = """%a = ascend.alloc at 0 : ub<64xi32>
    %b = ascend.alloc at 256 : ub<64xi32>
    %z = ascend.alloc at 512 : ub<64xi32>
    %block = ascend.block_idx
    %first = arith.muli %block, %c256 : index
    scf.for %i = %c0 to %c256 step %c64 {
      %at = arith.addi %first, %i : index
      ascend.data_copy %a, %x[%at] blocks = 8
      ascend.data_copy %b, %x blocks = 8
      ascend.set_flag MTE2_V, 0
      ascend.wait_flag MTE2_V, 0
      ascend.vadd %z, %a, %b count = 64
      ascend.set_flag V_MTE3, 0
      ascend.wait_flag V_MTE3, 0
      ascend.data_copy %y[%at], %z blocks = 8
      ascend.pipe_barrier ALL
    }"""
X = np.random.default_rng(0).integers(-99, 99, 512, np.int32)
LAST = "ascend.pipe_barrier ALL"
SLIPS = {
    "no wait": ("ascend.wait_flag MTE2_V, 0", "", "race"),
    "no set": ("ascend.set_flag V_MTE3, 0", "", "deadlock"),
    "wrong id": ("set_flag V_MTE3, 0", "set_flag V_MTE3, 1", "deadlock"),
    "spare set": (LAST, f"{LAST} ascend.set_flag S_V, 0", "flag"),
    "overrun": ("%b, %x blocks = 8", "%b, %x blocks = 9", "bounds"),
    "far store": ("%y[%at], %z", "%y[9000], %z", "bounds"),
    "short add": ("count = 64", "count = 60", "uninitialized"),
    "far load": (LAST, f"{LAST} %v = ascend.get_value %x[9000]", "bounds"),
    "one place": ("%y[%at], %z", "%y[%i], %z", "race"),
}


def edited(*names):
    body = BODY
    for name in names:
        old, new, _ = SLIPS[name]
        body = body.replace(old, new)
    return kernel("%x: memref<512xi32>, %y: memref<512xi32>", body, blocks=2)


def faults_of(module, **options):
    with pytest.raises(KernelFaultsError) as caught:
        Interpreter(module, keep_going=True, **options).call("f", X)
    return caught.value


def test_a_right_kernel_gives_its_result():
    got = Interpreter(edited(), keep_going=True).call("f", X)
    np.testing.assert_array_equal(got, X + np.tile(X[:64], 8))


@pytest.mark.parametrize("name", [name for name in SLIPS if name != "one place"])
def test_one_slip_is_one_fault_and_the_same_as_without_the_option(name):
    with pytest.raises(KernelError) as first:
        Interpreter(edited(name)).call("f", X)
    (fault,) = faults_of(edited(name)).faults
    assert (fault.kind, str(fault)) == (SLIPS[name][2], str(first.value))


@pytest.mark.parametrize(
    "names",
    [("overrun", "no wait", "no set", "spare set"), ("no wait", "wrong id", "short add")],
)
def test_separate_slips_are_all_reported(names):
    error = faults_of(edited(*names))
    assert [fault.kind for fault in error.faults] == [SLIPS[name][2] for name in names]
    assert str(error).endswith(f"{len(names)} distinct faults")
    assert str(pickle.loads(pickle.dumps(error))) == str(error)


def test_blocks_that_write_one_place_race_once():
    kinds = [fault.kind for fault in faults_of(edited("one place")).faults]
    assert kinds == ["race", "uninitialized"]


def test_a_scalar_from_a_skipped_copy_is_no_further_fault():
    body = """%a = ascend.alloc at 0 : ub<8xi32>
        ascend.data_copy %a, %x[510] blocks = 1
        ascend.pipe_barrier ALL
        %v = ascend.get_value %a
        %at = arith.index_cast %v : i32 to index
        ascend.set_value %y[%at] value = 1"""
    (fault,) = faults_of(kernel("%x: memref<512xi32>, %y: memref<8xi32>", body)).faults
    assert fault.location.line == 3


def test_a_barrier_that_a_block_never_reaches_ends_the_launch():
    body = """%block = ascend.block_idx
        %is_first = arith.cmpi eq, %block, %c0 : index
        scf.if %is_first { ascend.sync_all }
        ascend.set_value bypass %y[%block] value = 1"""
    module = kernel("%x: memref<512xi32>, %y: memref<2xi32>", body, blocks=2)
    assert [fault.kind for fault in faults_of(module).faults] == ["deadlock"]


def test_the_step_limit_keeps_the_faults_before_it():
    error = faults_of(edited("no wait"), max_steps=70)
    assert error.kind == "race" and "stopped after 70 steps" in str(error)


def test_a_simulator_skips_an_op_that_would_leave_its_buffer():
    sim, data = Simulator(keep_going=True), np.full(96, 7, np.uint8)
    y = sim.gm("y", data[:48])
    store = sim.prepare(DataCopyOp(sim.operand("i8"), sim.operand("i8", "ub"), blocks=2))
    with sim.launch("k", "vector", 3) as launch:
        for block in launch:
            store(block.core, y, block.buffer("a", "ub", 0, 64))
    assert [fault.kind for fault in sim.faults] == ["bounds"]
    assert (data == 7).all()


def test_the_command_prints_each_fault(tmp_path, capsys):
    path = tmp_path / "slips.mlir"
    path.write_text(str(edited("no wait", "no set")))
    assert main([str(path), "--keep-going"]) == 1
    report = capsys.readouterr().err
    assert report.count("error:") == 2 and "2 distinct faults" in report
