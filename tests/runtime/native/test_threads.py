"""Host threads, Python threads and signals."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from ascend_dialect import KernelError, parse
from ascend_dialect.runtime import NativeEngine
from support import cases
from support.loops import loops_module

LARGE = {"unused": "4000000xi8"}
"""Threads are only started for a call with enough data."""
UNUSED = np.zeros(4_000_000, np.int8)
FOREVER = f"scf.for %i = %c0 to %c{2**62} step %c1 {{ memref.store %one, %y[%c0] : memref<64xi8> }}"


def parallel(body, blocks=64):
    text = f"""%one = arith.constant 1 : i8
        "scf.parallel"(%c0, %c{blocks}, %c1) <{{operandSegmentSizes = array<i32: 1, 1, 1, 0>}}> ({{
        ^body(%block: index):
          {body}
          scf.reduce
        }}) : (index, index, index) -> ()"""
    return loops_module(LARGE, {"y": "64xi8"}, text)


@pytest.fixture(scope="module")
def matmul():
    case = cases.matmul(500, 600, 700, result="f32")
    return case, NativeEngine(parse(case.source), threads=7)


def test_results_do_not_depend_on_the_number_of_threads(matmul):
    case, engine = matmul
    got = engine.call("f", *case.arguments)
    case.assert_gives(got)
    alone = NativeEngine(parse(case.source), threads=1).call("f", *case.arguments)
    assert got.tobytes() == alone.tobytes()


def test_one_engine_serves_several_python_threads(matmul):
    case, engine = matmul
    a, b = case.arguments
    want = engine.call("f", a, b)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda n: engine.call("f", np.roll(a, n, 0), b), range(12)))
    for n, got in enumerate(results):
        np.testing.assert_array_equal(got, np.roll(want, n, 0))


@pytest.mark.parametrize("threads", [1, 3])
def test_threads_limits_the_blocks_that_run_at_once(threads):
    """Each block leaves a mark in its thread's scratch, and reports whether one was there."""
    body = f"""%mark = memref.alloca() : memref<1xi8>
        %old = memref.load %mark[%c0] : memref<1xi8>
        memref.store %old, %y[%block] : memref<64xi8>
        scf.for %i = %c0 to %c{2**22} step %c1 {{ memref.store %one, %mark[%c0] : memref<1xi8> }}"""
    marks = NativeEngine(parallel(body), threads=threads).call("f", UNUSED)
    assert min(threads, 2) <= (marks == 0).sum() <= threads


def test_the_fault_of_the_lowest_block_is_reported_and_ends_the_later_ones():
    body = f"""%is_slow = arith.cmpi eq, %block, %c0 : index
        %is_endless = arith.cmpi eq, %block, %c1 : index
        scf.if %is_slow {{ {FOREVER.replace(str(2**62), "30000000")} }}
        scf.if %is_endless {{ {FOREVER} }}
        %at = arith.addi %block, %c100 : index
        memref.store %one, %y[%at] : memref<64xi8>"""
    engine = NativeEngine(parallel(body), threads=4)
    for _ in range(2):
        with pytest.raises(KernelError, match="elements 100 to 101"):
            engine.call("f", UNUSED)


def interrupted(call):
    """The timer is a Python thread, so it only fires if the call has released the GIL."""
    timer = threading.Timer(0.3, signal.raise_signal, [signal.SIGINT])
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            call()
    finally:
        timer.join()
        signal.signal(signal.SIGINT, previous)


@pytest.mark.parametrize(
    ("body", "blocks", "threads"),
    [
        (FOREVER, 64, 1),
        (FOREVER, 64, 3),
        ("", 2**62, 2),
        (
            f"%is_last = arith.cmpi eq, %block, %c9999 : index scf.if %is_last {{ {FOREVER} }}",
            10**4,
            3,
        ),
    ],
    ids=["alone", "all threads", "many blocks", "one block"],
)
def test_ctrl_c_ends_a_run(body, blocks, threads):
    engine = NativeEngine(parallel(body, blocks), threads=threads)
    engine.compile("f")
    interrupted(lambda: engine.call("f", UNUSED))


def test_ctrl_c_ends_calls_that_multiply_without_a_loop():
    call = "func.call @g{}(%y) : (memref<1xi8>) -> ()\n"
    store = "%i = arith.constant 0 : index %v = arith.constant 1 : i8 memref.store %v, %y[%i]"
    others = "".join(
        f"func.func private @g{n}(%y: memref<1xi8>) {{ "
        f"{call.format(n + 1) * 2 if n < 50 else store + ' : memref<1xi8>'} return }}\n"
        for n in range(51)
    )
    engine = NativeEngine(loops_module({}, {"y": "1xi8"}, call.format(0), others))
    engine.compile("f")
    interrupted(lambda: engine.call("f"))
