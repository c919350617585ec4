"""Deadlocks, stray flags and the misuse of queues."""

import numpy as np
import pytest

from support.kernels import fault_of, kernel, run

X = np.random.default_rng(0).uniform(-2, 2, 256).astype(np.float16)
XY = "%x: memref<256xf16>, %y: memref<256xf16>"
SET, WAIT = "ascend.set_flag MTE2_V, 1", "ascend.wait_flag MTE2_V, 1"


@pytest.mark.parametrize(
    ("body", "kind", "words"),
    [
        (WAIT, "deadlock", "2:1: error: deadlock: V waits for flag MTE2_V, 1, which is not set"),
        (f"{SET} {WAIT} {WAIT}", "deadlock", "fix: add `ascend.set_flag MTE2_V, 1`"),
        (f"ascend.set_flag MTE2_V, 0 {WAIT}", "deadlock", "the flags that are set are: MTE2_V, 0"),
        (f"{SET}\n{SET}", "flag", "3:1: error: flag MTE2_V, 1 is set twice"),
        (f"scf.for %i = %c0 to %c2 step %c1 {{ {SET} }}", "flag", "with %i = 0"),
        (f"{SET} scf.for %i = %c0 to %c0 step %c1 {{ {WAIT} }}", "flag", "still set when"),
        ("%id = arith.addi %c4, %c4 : index ascend.set_flag V_S, %id", "flag", "0 to 7"),
        ("%id = arith.subi %c0, %c1 : index ascend.wait_flag V_S, %id", "flag", "id -1"),
    ],
)
def test_flag_faults(body, kind, words):
    assert words in fault_of(kernel("%x: memref<256xf16>", body), X, kind=kind)


def test_each_core_has_its_own_flags():
    body = f"""
        %block = ascend.block_idx
        %is_second = arith.cmpi eq, %block, %c1 : index
        {SET} {WAIT}
        scf.if %is_second {{ {WAIT} }}"""
    module = kernel("%x: memref<256xf16>", body, blocks=2)
    assert "on vector core 1" in fault_of(module, X, kind="deadlock")


STAGES = """
    %a = ascend.alloc_tensor %in
    ascend.data_copy %a, %x[%at] blocks = 4
    ascend.enque %in, %a
    %b = ascend.deque %in
    %sum = ascend.alloc_tensor %out
    ascend.vadd %sum, %b, %b count = 64
    ascend.enque %out, %sum
    ascend.free_tensor %in, %b
    %d = ascend.deque %out
    ascend.data_copy %y[%at], %d blocks = 4
    ascend.free_tensor %out, %d"""


def queued(stages, buffers=2, stop=256):
    body = f"""
        %in = ascend.queue VECIN buffers {buffers} : !ascend.queue<ub<64xf16>>
        %out = ascend.queue VECOUT buffers {buffers} : !ascend.queue<ub<64xf16>>
        scf.for %at = %c0 to %c{stop} step %c64 {{ {stages} }}"""
    return kernel(XY, body)


@pytest.mark.parametrize("buffers", [1, 2, 3])
def test_queues_order_their_pipes(buffers):
    np.testing.assert_array_equal(run(queued(STAGES, buffers), X), X + X)


ADD, LOAD = "ascend.vadd %sum, %b, %b count = 64", "ascend.data_copy %a, %x[%at] blocks = 4"
ENQUE, FREE = "ascend.enque %in, %a", "ascend.free_tensor %in, %b"


@pytest.mark.parametrize(
    ("old", "new", "stop", "kind", "words"),
    [
        (ENQUE, "", 256, "deadlock", "waits on %in, which is empty"),
        (FREE, "", 256, "deadlock", "the next buffer of %in, of 2, has not been freed"),
        (FREE, "", 64, "flag", "a tensor of %in is not freed when the kernel ends"),
        (FREE, f"{FREE} {FREE}", 256, "flag", "%b has already been queued or freed"),
        (ENQUE, f"{ENQUE} %e = ascend.alloc_tensor %in ascend.enque %in, %e", 256, "flag", "full"),
        (FREE, f"{FREE} %e = ascend.alloc_tensor %in ascend.enque %in, %e", 64, "flag", "queued"),
        (f"{LOAD}\n    {ENQUE}", f"{ENQUE} {LOAD}", 256, "race", "V may read it before MTE2"),
        (
            f"{ADD}\n    ascend.enque %out, %sum\n    {FREE}",
            f"{FREE} {ADD} ascend.enque %out, %sum",
            256,
            "race",
            "MTE2 may overwrite it before V",
        ),
    ],
)
def test_misused_queues(old, new, stop, kind, words):
    assert old in STAGES
    assert words in fault_of(queued(STAGES.replace(old, new), stop=stop), X, kind=kind)
