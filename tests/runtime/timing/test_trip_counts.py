"""The model follows a loop for as many trips as the program makes."""

import pytest

from ascend_dialect import CompileError
from ascend_dialect.runtime import profile
from support.kernels import kernel


def copying(trip_count, blocks=1):
    """A kernel that copies in and out %n times."""
    body = f"""
        %a = ascend.alloc : ub<64xf32>
        %block = ascend.block_idx
        {trip_count}
        scf.for %i = %c0 to %n step %c1 {{
          ascend.data_copy %a, %x blocks = 8
          ascend.data_copy %y, %a blocks = 8
        }}"""
    module = kernel("%x: memref<64xf32>, %y: memref<64xf32>", body, blocks=blocks, in_order="unit")
    return profile(module, "f").time_us


def about(time_us):
    """Issuing an op takes a few cycles, of about half a nanosecond. A trip takes over a hundred."""
    return pytest.approx(time_us, abs=0.01)


def test_a_truncated_trip_count():
    truncated = """
        %big = arith.constant 4097 : i32
        %low = arith.trunci %big : i32 to i8
        %n = arith.index_cast %low : i8 to index"""
    assert copying(truncated) == about(copying("%n = arith.constant 1 : index"))


@pytest.mark.parametrize(
    "three_more_than_the_block",
    [
        """%big = arith.addi %block, %c4099 : index
        %low = arith.index_cast %big : index to i8
        %n = arith.index_cast %low : i8 to index""",
        """%negative = arith.subi %block, %c13 : index
        %n = arith.remui %negative, %c16 : index""",
        """%big = arith.addi %block, %c3 : index
        %int = arith.index_cast %big : index to i32
        %float = arith.sitofp %int : i32 to f32
        %square = arith.mulf %float, %float : f32
        %half = arith.constant 0.5 : f32
        %more = arith.addf %square, %half : f32
        %root = math.sqrt %more : f32
        %whole = arith.fptosi %root : f32 to i32
        %n = arith.index_cast %whole : i32 to index""",
    ],
    ids=["narrow", "unsigned", "float"],
)
@pytest.mark.parametrize("blocks", [1, 4])
def test_a_trip_count_that_differs_from_core_to_core(three_more_than_the_block, blocks):
    plain = copying("%n = arith.addi %block, %c3 : index", blocks)
    assert copying(three_more_than_the_block, blocks) == about(plain)
    assert plain - 0.1 > copying("%n = arith.addi %block, %c2 : index", blocks)


def test_a_trip_count_that_no_engine_computes_is_refused():
    with pytest.raises(CompileError, match=r":\d+:\d+: error: cannot time 'math.ctpop'"):
        copying("%m = math.ctpop %block : index %n = arith.addi %m, %c1 : index")
