"""Kernels written with queues give the same answers once those are buffers and flags."""

from pathlib import Path

import numpy as np
import pytest
from mutation.oracle import fault_of, flag_counts

from ascend_dialect import parse
from ascend_dialect.interface.contract import kernels_of
from ascend_dialect.lowering import lower
from ascend_dialect.runtime import Interpreter, NativeEngine, profile
from support import cases, kernels, reference

SAMPLE = (Path(__file__).parents[2] / "examples" / "queues.mlir").read_text()
WITHOUT_SCRATCH = SAMPLE.replace("into %y, %scratch", "into %y").replace(", !scratch)", ")")


@pytest.mark.parametrize("source", [SAMPLE, WITHOUT_SCRATCH], ids=["given", "planned"])
@pytest.mark.parametrize("engine", [Interpreter, NativeEngine])
def test_the_sample_transposes_with_either_scratch(source, engine):
    x = reference.random(np.random.default_rng(0), (24, 2, 64, 32), "f16")
    module = lower(parse(source), "instructions")
    got = engine(module).call("split_heads", cases.argument(x, "NZ"))
    np.testing.assert_array_equal(got, x.transpose(0, 2, 1, 3))


def test_two_buffers_are_modelled_faster_than_one():
    single, double = (
        profile(lower(parse(text), "instructions"), "split_heads").time_us
        for text in (SAMPLE.replace(" buffers 2", ""), SAMPLE)
    )
    assert double < single


def copy_in(tile, p=""):
    return f"""
    %{p}from = arith.muli {tile}, %c128 : index
    %{p}loading = ascend.alloc_tensor %in
    ascend.data_copy %{p}loading, %x[%{p}from] blocks = 8
    ascend.enque %in, %{p}loading"""


def double_and_copy_out(tile):
    return f"""
    %to = arith.muli {tile}, %c128 : index
    %a = ascend.deque %in
    %b = ascend.alloc_tensor %out
    ascend.vadd %b, %a, %a count = 128
    ascend.free_tensor %in, %a
    ascend.enque %out, %b
    %storing = ascend.deque %out
    ascend.data_copy %y[%to], %storing blocks = 8
    ascend.free_tensor %out, %storing"""


def loop(stop, body):
    return f"\nscf.for %i = %c0 to %c{stop} step %c1 {{{body}\n}}"


def check(tiles, buffers, body):
    queues = f"""
    %in = ascend.queue VECIN buffers {buffers} depth {buffers} : !ascend.queue<ub<128xf16>>
    %out = ascend.queue VECOUT buffers {buffers} : !ascend.queue<ub<128xf16>>"""
    tensors = f"%x: memref<{tiles}x128xf16>, %y: memref<{tiles}x128xf16>"
    module = kernels.kernel(tensors, f"{queues}\n{body}")
    lowered = parse(str(lower(module, "instructions")))
    assert "ascend.queue" not in str(lowered)
    assert fault_of(kernels_of(lowered)[0]) is None
    x = reference.random(np.random.default_rng(tiles), (tiles, 128), "f16")
    for form in (module, lowered):
        np.testing.assert_array_equal(kernels.run(form, x), x + x)


@pytest.mark.parametrize("buffers", [1, 2, 3])
@pytest.mark.parametrize("tiles", [0, 1, 4, 19])
def test_one_tile_at_a_time(tiles, buffers):
    check(tiles, buffers, loop(tiles, copy_in("%i") + double_and_copy_out("%i")))


@pytest.mark.parametrize("tiles", [1, 2, 5, 20])
def test_a_guarded_prefetch(tiles):
    prefetch = f"""
    %next = arith.addi %i, %c1 : index
    %more = arith.cmpi slt, %next, %c{tiles} : index
    scf.if %more {{{copy_in("%next", "next_")}
    }}"""
    check(tiles, 2, copy_in("%c0", "first_") + loop(tiles, prefetch + double_and_copy_out("%i")))


def test_one_loop_fills_the_queue_and_another_empties_it():
    check(3, 3, loop(3, copy_in("%i")) + loop(3, double_and_copy_out("%i")))


def test_the_five_positions_of_a_cube_kernel():
    def stage(queue, name, instruction):
        return f"""
        %new_{name} = ascend.alloc_tensor %{queue}
        ascend.{instruction.format(f"%new_{name}")}
        ascend.enque %{queue}, %new_{name}
        %{name} = ascend.deque %{queue}"""

    positions = {"A1": "l1", "B1": "l1", "A2": "l0a", "B2": "l0b", "CO1": "l0c"}
    queues = "\n".join(
        f"%{name} = ascend.queue {name} buffers 2 : "
        f"!ascend.queue<{space}<256x{'f32' if name == 'CO1' else 'f16'}>>"
        for name, space in positions.items()
    )
    body = "\n%at = arith.muli %i, %c256 : index"
    body += stage("A1", "a1", "data_copy {}, %a[%at] blocks = 16")
    body += stage("B1", "b1", "data_copy {}, %b[%at] blocks = 16")
    body += stage("A2", "a2", "load_data {}, %a1 repeat = 1")
    body += stage("B2", "b2", "load_data transpose {}, %b1 repeat = 1")
    body += stage("CO1", "co1", "mmad {}, %a2, %b2 m = 16, n = 16, k = 16")
    body += "\nascend.fixpipe %c[%at], %co1 m = 16, n = 16, src_stride = 16, dst_stride = 16"
    body += "".join(f"\nascend.free_tensor %{name}, %{name.lower()}" for name in positions)
    tensors = "%a: memref<5x16x16xf16>, %b: memref<5x16x16xf16>, %c: memref<5x16x16xf32>"
    module = lower(kernels.kernel(tensors, f"{queues}\n{loop(5, body)}", "cube"), "instructions")
    a, b = np.random.default_rng(0).integers(-9, 9, (2, 5, 16, 16)).astype(np.float16)
    np.testing.assert_array_equal(kernels.run(module, a, b), reference.matmul(a, b))


def test_inserted_sync_relies_on_the_queues_flags():
    marked = SAMPLE.replace("ascend.blocks", "ascend.in_order, ascend.blocks")
    plain, synced = (kernels_of(lower(parse(text), "instructions"))[0] for text in (SAMPLE, marked))
    assert flag_counts(synced) == flag_counts(plain)


def test_planned_scratch_shrinks_to_what_is_left_of_ub():
    """The queues take 32 KiB, and this buffer all but 1 KiB of the rest."""
    filler = "%filler = ascend.alloc : memref<162816xi8, #ascend.space<ub>>\n  ascend.zero %filler"
    source = WITHOUT_SCRATCH.replace("%scratch = ascend.alloc : !scratch", filler)
    assert "memref<1024xi8, #ascend.space<ub>>" in str(lower(parse(source), "instructions"))
