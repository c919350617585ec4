"""unitFlag, in the checker, in inserted sync and in the timing model."""

from pathlib import Path

import numpy as np
import pytest
from mutation.oracle import flag_counts

from ascend_dialect import load
from ascend_dialect.interface.contract import kernels_of
from ascend_dialect.runtime import Interpreter, NativeEngine, profile
from support.cube_kernels import cube, handing_over, operands, synced, whole_numbers
from support.kernels import fault_of, run

RNG = np.random.default_rng(0)
EXAMPLE = Path(__file__).parents[2] / "examples" / "bias_matmul.mlir"


@pytest.mark.parametrize("engine", [Interpreter, NativeEngine])
def test_the_example(engine):
    a, b = (whole_numbers(RNG, (256, n), "f16", 3) for n in (256, 128))
    bias = whole_numbers(RNG, 128, "f32", 100)
    got = engine(load(EXAMPLE)).call("bias_matmul", a, b, bias)
    np.testing.assert_array_equal(got, (a.astype("f4") @ b.astype("f4") + bias).astype("f2"))


@pytest.mark.parametrize(("flags", "events"), [((2, 3, 3), set()), ((0, 0, 0), {"M_FIX", "FIX_M"})])
@pytest.mark.parametrize("halves", [1, 2])
def test_inserted_sync_relies_on_it(flags, events, halves):
    module, x, want = handing_over(flags=flags, halves=halves)
    (kernel,) = kernels_of(synced(module))
    assert flag_counts(kernel).keys() & {"M_FIX", "FIX_M"} == events
    np.testing.assert_array_equal(run(module, x), want)


def steps(*lines):
    """A 32x32 product, and then these with nothing between them."""
    arguments, before, arrays = operands(*np.ones((2, 32, 32), np.float16), "f16")
    text = "\n".join(lines).replace("mmad", "ascend.mmad %sums, %a, %b m = 32, n = 32, k = 32,")
    text = text.replace("store", "ascend.fixpipe %y, %sums src_stride = 32, dst_stride = 32,")
    body = f"%sums = ascend.alloc : l0c<1024xf32>\n{text}"
    return cube(f"{arguments}, %y: memref<1024xf32>", *before, body), *arrays


MMAD, STORE = "mmad unit_flag = 3", "store m = 32, n = 32, unit_flag = 3"
BARRIER = "ascend.pipe_barrier M"


def flag(event):
    return f"ascend.set_flag {event}, 0\nascend.wait_flag {event}, 0"


@pytest.mark.parametrize(
    ("lines", "kind", "message"),
    [
        (["mmad unit_flag = 2", STORE], "deadlock", "FIX waits for the unit flag of bytes 0 to"),
        (["mmad unit_flag = 0", STORE], "deadlock", "which no Mmad has filled"),
        ([MMAD, BARRIER, MMAD, STORE], "deadlock", "which no Fixpipe has emptied"),
        ([MMAD, STORE, STORE], "deadlock", "it was emptied by ascend.fixpipe"),
        ([MMAD, flag("M_FIX"), "store m = 32, n = 32"], "flag", "the unit flag is off here"),
        ([MMAD, "store m = 32, n = 16, unit_flag = 3"], "flag", "bytes 2048 to 3072"),
        ([MMAD, "store m = 32, n = 32, unit_flag = 2"], "flag", "is still full"),
        ([MMAD, STORE, BARRIER, "mmad unit_flag = 0"], "race", "M may overwrite it before FIX"),
        (["mmad unit_flag = 2", MMAD, STORE], "race", "pipe_barrier M"),
        (
            ["mmad init = 1", flag("M_FIX"), "store m = 32, n = 32", BARRIER, MMAD],
            "race",
            "M may overwrite it before FIX",
        ),
        # The bits say nothing of L0A, or of what the Fixpipe writes.
        (
            [MMAD, STORE, flag("FIX_MTE1"), "ascend.load_data %a, %a_l1 repeat = 1"],
            "race",
            "race on %a",
        ),
        (
            [
                *(MMAD, STORE, BARRIER, MMAD, flag("M_MTE2")),
                "%again = ascend.alloc : l1<8xf32>\nascend.data_copy %again, %y blocks = 1",
            ],
            "race",
            "race on %y",
        ),
    ],
)
def test_misuse(lines, kind, message):
    assert message in fault_of(*steps(*lines), kind=kind)


def test_a_fixpipe_of_some_rows_empties_whole_fractals_and_2_keeps_them():
    lines = MMAD, "store m = 32, n = 32, unit_flag = 2", "ascend.pipe_barrier FIX"
    assert (run(*steps(*lines, "store m = 19, n = 20, unit_flag = 3")) == 32).all()


def test_what_came_before_the_mmad_comes_before_the_fixpipe():
    before = "ascend.load_data %a, %a_l1 repeat = 4", flag("MTE1_M")
    after = flag("FIX_MTE2"), "ascend.data_copy %a_l1, %a_in blocks = 1"
    assert (run(*steps(*before, MMAD, STORE, *after)) == 32).all()


def test_the_timing_model_overlaps_the_two_but_keeps_their_order():
    def time(**options):
        return profile(synced(handing_over(size=64, tiles=6, **options)[0]), "f").time_us

    with_flags, with_bits = time(flags=(0, 0, 0)), time()
    assert time(copies=2) < with_bits < with_flags
