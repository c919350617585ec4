"""The checker reuses what it has worked out when a loop comes round. That must hide no fault."""

import numpy as np
import pytest

from ascend_dialect import KernelError
from ascend_dialect.runtime import Interpreter
from ascend_dialect.runtime.codegen.lanes import widened_halves
from ascend_dialect.runtime.interpreter.ops import copy_loops
from support.kernels import fault_of, kernel

X = np.random.default_rng(0).integers(-3, 4, (2, 32, 32)).astype(np.float16)
ALL = "ascend.pipe_barrier ALL"


def flag(event):
    return f"ascend.set_flag {event}, 0 ascend.wait_flag {event}, 0"


def products(last_round="", to=512, rows=32):
    """Four rounds of X[0] @ X[1], whose operands reach L0 in loops. `last_round` may spoil it."""
    return f"""
        %a1 = ascend.alloc at 0 : l1<1024xf16>
        %b1 = ascend.alloc at 2048 : l1<1024xf16>
        %a = ascend.alloc at 0 : l0a<1024xf16>
        %b = ascend.alloc at 0 : l0b<1024xf16>
        %sum = ascend.alloc at 0 : l0c<1024xf32>
        ascend.nd2nz %a1, %x rows = 32, columns = 32, src_stride = 32, dst_c0_stride = 32
        ascend.nd2nz %b1, %x[1024] rows = {rows}, columns = 32, src_stride = 32, dst_c0_stride = 32
        scf.for %round = %c0 to %c4 step %c1 {{
          {ALL}
          %is_last = arith.cmpi eq, %round, %c3 : index
          scf.if %is_last {{ {last_round} }}
          scf.for %i = %c0 to %c2 step %c1 {{
            %to = arith.muli %i, %c{to} : index
            %from = arith.muli %i, %c256 : index
            ascend.load_data %a[%to], %a1[%from] repeat = 2, src_stride = 2
          }}
          scf.for %j = %c0 to %c2 step %c1 {{
            %to = arith.muli %j, %c512 : index
            %from = arith.muli %j, %c256 : index
            ascend.load_data transpose %b[%to], %b1[%from] repeat = 2, src_stride = 2
          }}
          AFTER
          {flag("MTE1_M")}
          ascend.mmad %sum, %a, %b m = 32, n = 32, k = 32
        }}
        {ALL}
        ascend.fixpipe %y, %sum m = 32, n = 32, src_stride = 32, dst_stride = 32"""


def refill(at):
    return f"ascend.data_copy %a1[{at}], %x blocks = 1"


def in_last_round(text):
    return f"scf.if %is_last {{ {text} }}"


LOOPS = {
    "right": (products(), "", None),
    "new data": (products(f"ascend.data_copy %b1, %x blocks = 64 {ALL}"), "", None),
    "a race with the first copy": (products(refill(0)), "", "race"),
    "a race with the second": (products(refill(768)), "", "race"),
    "the first copy races later": (products(), in_last_round(refill(512)), "race"),
    "the second races later": (products(), in_last_round(refill(256)), "race"),
    "copies that overlap": (products(to=256), "", "race"),
    "undefined rows": (products(rows=31), "", "uninitialized"),
}


def outcome(module, **options):
    engine = Interpreter(module, **options)
    try:
        return engine.call("f", X).tobytes(), engine.checked_ops
    except KernelError as error:
        return error.kind, str(error)


@pytest.mark.parametrize("keep_going", [False, True])
@pytest.mark.parametrize("name", LOOPS)
def test_a_loop_of_copies_ends_as_if_run_one_by_one(name, keep_going, monkeypatch):
    body, after, kind = LOOPS[name]
    arguments = "%x: memref<2x32x32xf16>, %y: memref<32x32xf32>"
    module = kernel(arguments, body.replace("AFTER", after), "cube")
    replays, replay = [], copy_loops.CopyLoop.replay
    monkeypatch.setattr(
        copy_loops.CopyLoop, "replay", lambda *x: replays.append(replay(*x)) or replays[-1]
    )
    # Counting steps keeps a loop as it is written.
    one_by_one = outcome(module, keep_going=keep_going, max_steps=10**6)
    assert not replays
    assert outcome(module, keep_going=keep_going) == one_by_one
    assert any(replays) or name == "copies that overlap"
    if name == "right":
        assert one_by_one[0] == (X[0] @ X[1]).astype(np.float32).tobytes()
    assert kind == (one_by_one[0] if isinstance(one_by_one[0], str) else None)


def test_an_op_that_writes_part_of_what_it_reads_still_sees_a_race_on_the_rest():
    body = f"""
        %t = ascend.alloc at 0 : ub<384xf16>
        ascend.data_copy %t, %x blocks = 16
        {ALL}
        ascend.vadd %t[256], %t, %t count = 128
        ascend.pipe_barrier V
        ascend.vadd %t[256], %t[256], %t[256] count = 128
        ascend.vabs %t, %t[128] count = 128, repeat = 2, dst_stride = 8, src_stride = 8
        {ALL}
        ascend.data_copy %y, %t blocks = 16"""
    module = kernel("%x: memref<256xf16>, %y: memref<256xf16>", body)
    assert "add `ascend.pipe_barrier V` before line 8" in fault_of(
        module, X.ravel()[:256], kind="race"
    )


@pytest.mark.parametrize("lanes", [1, 64])
@pytest.mark.parametrize("type", ["f16", "f32"])
@pytest.mark.parametrize("name", ["add", "mul", "max", "min"])
def test_repeats_that_accumulate_round_one_by_one(name, type, lanes):
    x = np.random.default_rng(1).uniform(0.5, 1.7, (41, 64)).astype(type.replace("f", "float"))
    x[:, 5], x[:, 6], x[20, 6] = -0.0, 0.0, -0.0
    blocks = 2 * x.itemsize
    body = f"""
        %t = ascend.alloc at 0 : ub<{x.size}x{type}>
        ascend.data_copy %t, %x blocks = {41 * blocks}
        {ALL}
        ascend.v{name} %t, %t[64], %t count = {lanes}, repeat = 40,
          dst_stride = 0, lhs_stride = {blocks}, rhs_stride = 0
        {ALL}
        ascend.data_copy %y, %t blocks = {blocks}"""
    module = kernel(f"%x: memref<41x64x{type}>, %y: memref<64x{type}>", body)
    function = {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}[name]
    expected = x[0].copy()
    for row in x[1:]:
        expected[:lanes] = function(row, expected)[:lanes]
    if lanes > 6 and name in ("max", "min"):
        expected[6] = 0.0 if name == "max" else -0.0
    assert Interpreter(module).call("f", x).tobytes() == expected.tobytes()


@pytest.mark.parametrize("special", [None, np.inf, -np.inf, np.nan, -np.nan])
def test_every_half_widens_exactly(special):
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    halves = np.append(halves[np.isfinite(halves)], np.float16(special or 0))
    assert widened_halves(halves).tobytes() == halves.astype(np.float32).tobytes()
