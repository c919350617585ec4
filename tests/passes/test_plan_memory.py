"""Addresses, sharing and overflow. UB has 192 KiB, so it holds two buffers of 80 KiB, not three."""

from itertools import combinations
from random import Random

import numpy as np
import pytest
from mutation.oracle import unroll

from ascend_dialect import CompileError, parse
from ascend_dialect.interface.contract import kernels_of
from ascend_dialect.lowering import lower
from ascend_dialect.ops.structure.buffers import AllocOp
from ascend_dialect.passes.memory.plan_memory import PlanMemoryPass
from ascend_dialect.passes.sync import InsertSyncPass
from ascend_dialect.reader.context import make_context
from ascend_dialect.reader.verification import verify
from support import kernels, programs

LENGTH = 20480
BIG, BLOCKS = f"ub<{LENGTH}xf32>", f"blocks = {LENGTH // 8}"
TENSORS = f"%x: memref<3x{LENGTH}xf32>, %y: memref<3x{LENGTH}xf32>"
X = np.random.default_rng(0).integers(-99, 99, (3, LENGTH)).astype(np.float32)


def planned(module):
    PlanMemoryPass().apply(make_context(), module)
    verify(module)
    return module


def allocs(module):
    return [op for op in module.walk() if isinstance(op, AllocOp)]


def sharing(module):
    """The pairs of buffers that have bytes in common."""
    spans = {
        op.result.name_hint: (op.space, op.address, op.address + op.copy_bytes * op.copy_count)
        for op in allocs(module)
    }
    return {
        f"{a} {b}"
        for (a, x), (b, y) in combinations(spans.items(), 2)
        if x[0] is y[0] and x[1] < y[2] and y[1] < x[2]
    }


def each_row(names, body, before="", type=BIG):
    declared = "\n".join(f"%{name} = ascend.alloc : {type}" for name in names)
    loop = f"scf.for %i = %c0 to %c3 step %c1 {{\n%at = arith.muli %i, %c{LENGTH} : index"
    return kernels.kernel(TENSORS, f"{declared}\n{before}\n{loop}\n{body}\n}}")


def run(module):
    InsertSyncPass().apply(make_context(), module)
    return kernels.run(module, X)


def load(name, at="%at", size=BLOCKS):
    return f"ascend.data_copy %{name}, %x[{at}] {size}\n"


def add(result, x, y):
    return f"ascend.vadd %{result}, %{x}, %{y} count = {LENGTH}\n"


def store(name):
    return f"ascend.data_copy %y[%at], %{name} {BLOCKS}\n"


CHAIN = load("a") + add("b", "a", "a") + add("c", "b", "b") + store("c")


def test_buffers_share_when_they_must_and_still_give_the_answer():
    module = planned(each_row("abc", CHAIN))
    assert sharing(module) == {"a c"}
    np.testing.assert_array_equal(run(module), 4 * X)


def test_buffers_that_fit_lie_apart():
    body = CHAIN.replace(str(LENGTH), "64").replace(BLOCKS, "blocks = 8")
    assert not sharing(planned(each_row("abc", body, type="ub<64xf32>")))


def test_a_buffer_filled_before_a_loop_is_not_reused_inside_it():
    """Its last use comes before the first use of %c, but only in the text."""
    body = load("a") + add("a", "a", "bias") + add("c", "a", "a") + store("c")
    with pytest.raises(CompileError, match="need 240 KiB of UB at once"):
        planned(each_row(["bias", "a", "c"], body, before=load("bias", "0")))
    refilled = planned(each_row(["bias", "a", "c"], load("bias", "0") + body))
    assert sharing(refilled) == {"bias c"}
    np.testing.assert_array_equal(run(refilled), 2 * (X + X[0]))


@pytest.mark.parametrize(
    "fill",
    [
        "%first = arith.cmpi eq, %i, %c0 : index\nscf.if %first {\n" + load("a") + "}\n",
        load("a", size="blocks = 8"),
        load("a", size=f"count = {LENGTH // 16}, blocks = 1, dst_gap = 1"),
        add("a", "a", "a"),
    ],
    ids=["guarded", "short", "with gaps", "accumulated"],
)
def test_a_buffer_that_may_carry_data_to_the_next_iteration_is_not_reused(fill):
    with pytest.raises(CompileError, match="need 240 KiB of UB at once"):
        planned(each_row("abc", CHAIN.replace(load("a"), fill)))


@pytest.mark.parametrize("own", ["ascend.set_flag V_MTE2, 0", "ascend.pipe_barrier ALL"])
def test_a_kernel_with_its_own_sync_gets_no_sharing(own):
    with pytest.raises(CompileError, match="never share space in a kernel that has its own flags"):
        planned(each_row("abc", CHAIN, before=own))


def test_an_output_is_never_placed_over_the_indices_that_fill_it():
    body = f"""
    %index = ascend.alloc : ub<{LENGTH}xi32>
    %rows = ascend.alloc : ub<{2 * LENGTH}xf32>
    ascend.data_copy %index, %indices {BLOCKS}
    scf.for %i = %c0 to %c4 step %c1 {{
      %row = ascend.get_value %index[%i]
      %from = arith.index_cast %row : i32 to index
      %to = arith.muli %i, %c8 : index
      ascend.data_copy %rows[%to], %x[%from] blocks = 1
    }}"""
    with pytest.raises(CompileError, match="need 240 KiB of UB at once"):
        planned(kernels.kernel(f"{TENSORS}, %indices: memref<{LENGTH}xi32>", body))


@pytest.mark.parametrize(
    "source",
    [
        programs.gather(99, 30000, 500),
        programs.gather(99, 1, 100000),
        programs.quant_matmul(1000, 1000, 1000),
        programs.transpose("ND2ND_ONLY", (160, 160), "f32"),
    ],
)
def test_generated_buffers_are_aligned_and_apart(source):
    module = lower(parse(source), "instructions")
    assert allocs(module) and not sharing(module)
    alignment = {"ub": 32, "l1": 32, "l0a": 512, "l0b": 512, "l0c": 1024}
    assert all(op.address % alignment[op.space.value] == 0 for op in allocs(module))


def test_overflow_shows_the_factor_of_two_and_the_scratch():
    source, result = "ub<1x1x16x16xf32, #ascend.layout<NZ, 16x16>>", "ub<1x16x1x16xf32>"
    body = f"""
    %data = ascend.alloc copies 2 : ub<48000xf32>
    %in = ascend.alloc : {source}
    %out = ascend.alloc : {result}
    %ping = ascend.slot %data[0]
    ascend.duplicate %ping count = 48000
    ascend.confusion_transpose NZ2ND_0213, %in into %out : ({source}) -> {result}
    ascend.data_copy %y, %ping blocks = 1"""
    with pytest.raises(CompileError) as caught:
        lower(kernels.kernel(TENSORS, body), "instructions")
    message = str(caught.value)
    assert "2:" in message and "but 910B1 has 192 KiB" in message
    assert "%data 48000xf32 = 187.5 KiB x 2 buffers" in message
    assert "%scratch 1024xi8 = 1 KiB x 1 buffer" in message


@pytest.mark.parametrize(("chip", "fits"), [("910B1", False), ("950", True)])
def test_capacity_is_the_chips(chip, fits):
    module = kernels.kernel(TENSORS, "%c = ascend.alloc : l0c<65536xf32>", "cube", chip)
    if fits:
        assert allocs(planned(module))[0].address == 0
    else:
        with pytest.raises(CompileError, match="256 KiB of L0C at once, but 910B1 has 128 KiB"):
            planned(module)


def test_fixed_buffers_that_leave_no_gap_large_enough():
    body = f"%pin = ascend.alloc at 98304 : ub<8xf32>\n%wide = ascend.alloc : ub<{25000}xf32>\n"
    body += "ascend.vadd %wide, %pin, %pin count = 8"
    with pytest.raises(CompileError, match="no way was found to pack them") as caught:
        planned(kernels.kernel(TENSORS, body))
    assert "fixed at 98304" in str(caught.value)


def random_body(random, depth=0):
    """Loops and guards around writes and reads of all or half of five one-KiB buffers."""
    lines = []
    for _ in range(random.randint(1, 3)):
        roll, name = random.random() + 0.15 * depth, f"%n{random.getrandbits(32)}"
        if roll < 0.4:
            stop = random.choice(["%c0", "%c2", "%c3"])
            lines += [f"scf.for {name} = %c0 to {stop} step %c1 {{"]
            lines += [f"%odd{depth} = arith.remui {name}, %c2 : index"]
            lines += [f"%is{depth} = arith.cmpi eq, %odd{depth}, %c0 : index"]
            lines += [random_body(random, depth + 1), "}"]
            continue
        a, b = (f"%b{random.randrange(5)}" for _ in "ab")
        fill, use = (f"count = {random.choice([256, 256, 128])}" for _ in "ab")
        for line in (f"ascend.duplicate {a} {fill}", f"ascend.vadd {b}, {a}, {a} {use}"):
            if depth and random.random() < 0.15:
                line = f"scf.if %is{depth - 1} {{\n{line}\n}}"
            lines += [line] * (random.random() < 0.85)
    return "\n".join(lines)


def writers_seen(events, place):
    """For each half KiB that is read, the number of the event that wrote it."""
    memory, seen = {}, []
    for number, event in enumerate(events):
        for touched in event.touched:
            for half in range(touched.mask.bit_length() // 512):
                if touched.writes:
                    memory[place(touched.root), half] = number
                else:
                    seen.append(memory.get((place(touched.root), half)))
    return seen


def test_sharing_never_changes_which_write_a_read_sees():
    """A fixed buffer leaves room for only three of the five."""
    shared = 0
    for seed in range(60):
        declared = "\n".join(f"%b{n} = ascend.alloc : ub<256xf32>" for n in range(5))
        fill = "ascend.duplicate %rest count = 0"
        body = f"%rest = ascend.alloc at 3072 : ub<{189 * 256}xf32>\n{declared}\n{fill}\n"
        module = kernels.kernel(TENSORS, f"{body}{random_body(Random(seed))}\n{fill}")
        try:
            planned(module)
        except CompileError:
            continue
        events = unroll(kernels_of(module)[0])
        meant = writers_seen(events, lambda alloc: alloc)
        got = writers_seen(events, lambda alloc: alloc.address)
        assert all(ours in (None, theirs) for ours, theirs in zip(meant, got)), seed
        shared += len({touched.root for event in events for touched in event.touched}) > 3
    assert shared >= 5
