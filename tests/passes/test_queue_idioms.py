"""The ways in which shipped kernels use TQue and TQueBind, before and after lowering."""

import random

import numpy as np
import pytest
from mutation.oracle import fault_of

from ascend_dialect import parse
from ascend_dialect.interface.contract import kernels_of
from ascend_dialect.lowering import lower
from ascend_dialect.runtime import NativeEngine
from support import kernels, reference

TYPE = "!ascend.queue<ub<128xf16>>"


def check(body, tiles, expected):
    tensors = f"%x: memref<{tiles}x128xf16>, %y: memref<{tiles}x128xf16>"
    module = kernels.kernel(tensors, body)
    lowered = parse(str(lower(module, "instructions")))
    assert fault_of(kernels_of(lowered)[0]) is None
    x = reference.random(np.random.default_rng(tiles), (tiles, 128), "f16")
    for form in (module, parse(str(module)), lowered):
        np.testing.assert_array_equal(kernels.run(form, x), expected(x))
    return lowered, x


def each_tile(tiles, body):
    return f"""scf.for %i = %c0 to %c{tiles} step %c1 {{
        %at = arith.muli %i, %c128 : index
        {body}
    }}"""


def load(name, at="%at", queue="%in"):
    return f"""%{name}_empty = ascend.alloc_tensor {queue}
        ascend.data_copy %{name}_empty, %x[{at}] blocks = 8
        ascend.enque {queue}, %{name}_empty
        %{name} = ascend.deque {queue}"""


def store_sum(a, b):
    return f"""%sum = ascend.alloc_tensor %out
        ascend.vadd %sum, {a}, {b} count = 128
        ascend.enque %out, %sum
        %done = ascend.deque %out
        ascend.data_copy %y[%at], %done blocks = 8
        ascend.free_tensor %out, %done"""


def queues(buffers):
    return (
        f"%in = ascend.queue VECIN buffers {buffers} : {TYPE}\n%out = ascend.queue VECOUT : {TYPE}"
    )


@pytest.mark.parametrize("buffers", [2, 3, 4])
@pytest.mark.parametrize("tiles", [2, 21])
def test_allocation_skips_a_tensor_that_is_held(tiles, buffers):
    step = f"{load('t')}\n{store_sum('%t', '%held')}\nascend.free_tensor %in, %t"
    body = f"""{queues(buffers)}
        {load("held", "0")}
        {each_tile(tiles, step)}
        ascend.free_tensor %in, %held"""
    lowered, x = check(body, tiles, lambda x: x + x[0])
    if buffers == 3:
        np.testing.assert_array_equal(NativeEngine(lowered).call("f", x), x + x[0])


@pytest.mark.parametrize("buffers", [2, 3])
def test_a_temporary_is_never_queued(buffers):
    step = f"""{load("t")}
        %scratch = ascend.alloc_tensor %in
        ascend.pipe_barrier V
        ascend.vadd %scratch, %t, %t count = 128
        ascend.pipe_barrier V
        {store_sum("%scratch", "%scratch")}
        ascend.free_tensor %in, %scratch
        ascend.free_tensor %in, %t"""
    check(f"{queues(buffers)}\n{each_tile(19, step)}", 19, lambda x: 4 * x)


@pytest.mark.parametrize("buffers", [1, 2])
def test_one_buffer_goes_in_and_then_out(buffers):
    step = """%a = ascend.alloc_tensor %q
        ascend.data_copy %a, %x[%at] blocks = 8
        ascend.enque %q, %a as GM to VECIN
        %b = ascend.deque %q as GM to VECIN
        ascend.vadd %b, %b, %b count = 128
        ascend.enque %q, %b as VECOUT to GM
        %d = ascend.deque %q as VECOUT to GM
        ascend.data_copy %y[%at], %d blocks = 8
        ascend.free_tensor %q, %d"""
    queue = f"%q = ascend.queue VECIN to VECOUT buffers {buffers} : {TYPE}"
    check(f"{queue}\n{each_tile(5, step)}", 5, lambda x: x + x)


def test_inserted_sync_follows_a_queue_that_skips_slots():
    step = f"""{load("t")}
        ascend.vadd %t, %t, %held count = 128
        {store_sum("%t", "%t")}
        ascend.free_tensor %in, %t"""
    body = f"{queues(3)}\n{load('held', '0')}\n{each_tile(20, step)}\nascend.free_tensor %in, %held"
    text = str(kernels.kernel("%x: memref<20x128xf16>, %y: memref<20x128xf16>", body))
    module = parse(text.replace("ascend.kernel =", "ascend.in_order, ascend.kernel ="))
    x = reference.random(np.random.default_rng(0), (20, 128), "f16")
    np.testing.assert_array_equal(kernels.run(lower(module, "instructions"), x), 2 * (x + x[0]))


def test_depth_0_dequeues_by_name():
    body = f"""%q = ascend.queue VECIN to VECOUT buffers 2 depth 0 : {TYPE}
        %a = ascend.alloc_tensor %q
        %b = ascend.alloc_tensor %q
        ascend.data_copy %a, %x[0] blocks = 8
        ascend.enque %q, %a
        ascend.data_copy %b, %x[128] blocks = 8
        ascend.enque %q, %b
        %second = ascend.deque %q, %b
        ascend.data_copy %y[0], %second blocks = 8
        %first = ascend.deque %q, %a
        ascend.data_copy %y[128], %first blocks = 8
        ascend.free_tensor %q, %first
        ascend.free_tensor %q, %second"""
    check(body, 2, lambda x: x[::-1])


@pytest.mark.parametrize("seed", range(4))
def test_any_legal_order_of_calls(seed):
    """Tiles pass through one TQueBind. Two lists say which tile each tensor holds."""
    draw, lines, held, queued, stored, loaded = random.Random(seed), [], [], [], [], 0
    while loaded < 6 or held or queued:
        calls = ["alloc"] * (loaded < 6 and len(held) + len(queued) < 3) * 2
        call = draw.choice(calls + ["deque"] * bool(queued) + ["give"] * bool(held))
        new = f"%t{len(lines)}"
        if call == "alloc":
            lines.append(f"{new} = ascend.alloc_tensor %q")
            lines.append(f"ascend.data_copy {new}, %x[{128 * loaded}] blocks = 8")
            held, loaded = [*held, (new, loaded, False)], loaded + 1
        elif call == "deque":
            lines.append(f"{new} = ascend.deque %q")
            held.append((new, queued.pop(0), True))
        else:
            name, tile, is_filled = held.pop(draw.randrange(len(held)))
            if not is_filled or draw.random() < 0.3:
                lines.append(f"ascend.enque %q, {name}")
                queued.append(tile)
                continue
            lines.append(f"ascend.data_copy %y[{128 * len(stored)}], {name} blocks = 8")
            lines.append(f"ascend.free_tensor %q, {name}")
            stored.append(tile)
    calls = "\n".join([*lines, "ascend.pipe_barrier MTE3"])
    queue = f"%q = ascend.queue VECIN to VECOUT buffers 3 depth 3 : {TYPE}"
    check(f"{queue}\n{each_tile(20, calls)}", 6, lambda x: x[stored])


def test_the_bias_goes_through_c1_and_c2():
    body = """%staged = ascend.queue C1 : !ascend.queue<l1<16xf32>>
        %table = ascend.queue C2 : !ascend.queue<memref<16xf32, #ascend.space<bt>>>
        %a = ascend.alloc_tensor %staged
        ascend.enque %staged, %a
        %b = ascend.deque %staged
        %t = ascend.alloc_tensor %table
        ascend.enque %table, %t
        %u = ascend.deque %table
        ascend.free_tensor %staged, %b
        ascend.free_tensor %table, %u"""
    text = str(lower(kernels.kernel("%x: memref<16xf32>", body, "cube"), "instructions"))
    for event in ("MTE2_MTE1", "MTE1_MTE2", "MTE1_M", "M_MTE1"):
        assert f"ascend.set_flag {event}, 0" in text
