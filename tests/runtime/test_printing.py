"""`ascend.print`, and the hook that receives what it shows."""

import numpy as np
import pytest
from xdsl.context import Context

from ascend_dialect import CompileError, InputError, parse
from ascend_dialect.lowering import lower
from ascend_dialect.lowering.hivm import HivmTarget
from ascend_dialect.runtime import Interpreter, NativeEngine, Simulator, profile
from support.kernels import kernel

ROWS = """func.func @f(%x: memref<2x8xi32>, %y: memref<2x8xi32>)
    attributes {ascend.kernel = "vector", ascend.in_order} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c8 = arith.constant 8 : index
  %x_ub = ascend.alloc : memref<2x8xi32, #ascend.space<ub>>
  scf.for %i = %c0 to %c2 step %c1 {
    %at = arith.muli %i, %c8 : index
    ascend.data_copy %x_ub, %x[%at] blocks = 1
    ascend.print "after the copy" %x_ub
    ascend.print %at
    ascend.data_copy %y[%at], %x_ub blocks = 1
  }
  func.return
}"""
X = np.arange(16, dtype=np.int32).reshape(2, 8)


def without_prints(text):
    return "\n".join(line for line in text.splitlines() if "ascend.print" not in line)


@pytest.mark.parametrize("record", [False, True])
def test_the_hook_receives_each_iteration(record):
    seen = []
    Interpreter(parse(ROWS), record=record, on_print=seen.append).call("f", X)
    for i, (tile, scalar) in enumerate(zip(seen[::2], seen[1::2], strict=True)):
        np.testing.assert_array_equal(tile.values[0], X[i])
        assert tile.undefined.tolist() == [[False] * 8, [True] * 8]
        assert (tile.label, tile.core, tile.iteration) == ("after the copy", "vector core 0", (i,))
        assert (tile.location.line, scalar.values, scalar.space) == (11, 8 * i, None)
    assert len(seen) == 4


def test_the_text_shows_undefined_elements(capsys):
    Interpreter(parse(ROWS)).call("f", X)
    text = capsys.readouterr().err
    assert (
        ":11:5: after the copy: %x_ub in UB, 2x8 of int32, on vector core 0 with %i = 1\n"
        "[[8 9 10 11 12 13 14 15]\n [? ? ? ? ? ? ? ?]]\n"
    ) in text
    assert "%at = 8, on vector core 0 with %i = 1" in text


def test_a_matrix_in_l1_is_shown_as_its_logical_tile():
    tile = "f16, #ascend.layout<zN>"
    body = f"""%l1 = ascend.alloc : l1<20x40x{tile}>
        ascend.copy %l1, %x
        %part = ascend.slice %l1[3 for 5, 16 for 20] : l1<5x20x{tile}>
        ascend.print %l1
        ascend.print %part
        ascend.print %x"""
    x, seen = np.random.default_rng(0).normal(size=(20, 40)).astype(np.float16), []
    Interpreter(kernel("%x: memref<20x40xf16>", body, "cube"), on_print=seen.append).call("f", x)
    for printed, want in zip(seen, (x, x[3:8, 16:36], x), strict=True):
        np.testing.assert_array_equal(printed.values, want)
        assert not printed.undefined.any()


def test_prints_add_no_flags_and_no_time():
    printing, plain = (lower(parse(text), "instructions") for text in (ROWS, without_prints(ROWS)))
    assert "set_flag" in str(plain)
    assert without_prints(str(printing)) == without_prints(str(plain))
    assert profile(printing, "f").time_us == profile(plain, "f").time_us


def test_other_back_ends_say_that_they_leave_it_out():
    with pytest.warns(UserWarning, match="left out of the loops stage") as native:
        np.testing.assert_array_equal(NativeEngine(parse(ROWS)).call("f", X), X)
    with pytest.warns(UserWarning, match="left out of HIVM") as hivm:
        assert "print" not in str(HivmTarget().export(Context(), parse(ROWS)))
    assert [each.lineno for each in (*native, *hivm)] == [11, 12, 11, 12]


def test_the_simulator_prints_any_bytes():
    seen = []
    simulator = Simulator(on_print=seen.append)
    x = simulator.gm("x", X, read_only=True)
    with simulator.launch("k", "vector", 1) as launch:
        core = launch.block(0).core
        simulator.print(core, x, "i32", (4, 3), label="corner")
        simulator.print(core, np.float16(1.5))
        with pytest.raises(InputError, match="does not fit in x"):
            simulator.print(core, x, "i32", (17,))
    np.testing.assert_array_equal(seen[0].values, np.arange(12).reshape(4, 3))
    assert "= 1.5, on vector core 0" in str(seen[1])


def test_a_cube_core_cannot_print_ub():
    with pytest.raises(CompileError, match="a cube core has no UB"):
        kernel("%x: memref<8xf16>", "%b = ascend.alloc : ub<8xf16>\nascend.print %b", "mix")
