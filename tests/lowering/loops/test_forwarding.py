"""Forwarding between instructions: where it happens, and that it never changes a result."""

import os
import random

import numpy as np
import pytest

from ascend_dialect import KernelError, parse
from ascend_dialect.lowering.loops import kernel as kernel_lowering
from ascend_dialect.runtime import Interpreter, NativeEngine
from support import reference
from support.kernels import kernel
from support.loops import CPUS

RNG, SWEEP = np.random.default_rng(0), int(os.environ.get("SWEEP", 1))


@pytest.fixture
def dropped(monkeypatch):
    """The names of the instructions that lowering has dropped so far."""
    names, plan_forwarding = [], kernel_lowering.plan_forwarding

    def recording(*arguments):
        plan = plan_forwarding(*arguments)
        names.extend(op.name.removeprefix("ascend.") for op in plan.dropped)
        return plan

    monkeypatch.setattr(kernel_lowering, "plan_forwarding", recording)
    return names


def on_tiles(body):
    """%a, %b and %c are in UB, and %n is 200 but only known at run time."""
    return kernel(
        "%x: memref<1024xf32>, %y: memref<1024xf32>",
        f"""%a = ascend.alloc at 0 : ub<256xf32>
        %b = ascend.alloc at 1024 : ub<256xf32>
        %c = ascend.alloc at 2048 : ub<256xf32>
        %block = ascend.block_idx
        %n = arith.addi %block, %c200 : index
        {body}""",
    )


def assert_same_as_interpreted(module, *inputs, like=None, cpu="host"):
    want, got = (np.full_like(inputs[0] if like is None else like, 3) for _ in range(2))
    Interpreter(module, check=False).launch("f", *inputs, want, blocks=1)
    NativeEngine(module, cpu=CPUS[cpu]).launch("f", *inputs, got, blocks=1)
    assert (want != 3).any()
    np.testing.assert_array_equal(got, want)


LOAD, STORE = "ascend.data_copy %a, %x blocks = 32", "ascend.data_copy %y, %b blocks = 32"
EXP = "ascend.vexp %b, %a count = 256"
TWICE = "scf.for %i = %c0 to %c2 step %c1"

CASES = {
    "a chain": (f"{LOAD} {EXP} ascend.vmul %b, %b, %a count = 256 {STORE}", "data_copy vexp vmul"),
    "a part of a write": (
        f"{LOAD} {EXP} ascend.data_copy %y, %b[64] blocks = 9",
        "data_copy vexp",
    ),
    "a length known at run time": (
        f"""{LOAD} ascend.vabs %b, %a count = %n
        %bytes = arith.muli %n, %c4 : index
        ascend.data_copy_pad %y, %b bytes = %bytes""",
        "vabs",
    ),
    "two readers of what is costly": (
        f"{LOAD} {EXP} {STORE} ascend.data_copy %y[256], %b blocks = 32",
        "data_copy",
    ),
    "a source that is overwritten first": (
        f"""{TWICE} {{ {LOAD} }} {EXP}
        {TWICE} {{ ascend.vadds %a, %a count = 256, scalar = 1.0 }} {STORE}""",
        "",
    ),
    "a source that is overwritten through another buffer": (
        f"""%other = ascend.alloc at 512 : ub<64xf32>
        {TWICE} {{ {LOAD} }} {EXP} ascend.duplicate %other count = 64 {STORE}""",
        "",
    ),
    "a source in GM that is overwritten first": (
        f"""ascend.data_copy %b, %y[512] blocks = 32
        {TWICE} {{ {LOAD} }} ascend.data_copy %y[512], %a blocks = 32 {STORE}""",
        "",
    ),
    "a shift within GM": (
        f"""{LOAD} ascend.data_copy %y, %a blocks = 32
        ascend.data_copy %b, %y blocks = 32 ascend.data_copy %y[64], %b blocks = 32""",
        "data_copy",
    ),
    "a result that is partly overwritten": (
        f"{LOAD} {EXP} ascend.duplicate %b[64] count = 8 {STORE}",
        "data_copy",
    ),
    "a read beyond the write": (
        f"{LOAD} {EXP} ascend.vabs %b, %a count = %n {STORE}",
        "",
    ),
    "a write with gaps": (
        f"""{LOAD} {EXP}
        ascend.vabs %b, %a count = 32, repeat = 4, dst_stride = 8, src_stride = 4 {STORE}""",
        "data_copy",
    ),
    "a result that the next iteration reads": (
        f"""ascend.duplicate %b count = 256
        {TWICE} {{ {LOAD} ascend.vadd %b, %b, %a count = 256 {STORE} }}""",
        "data_copy",
    ),
    "a result that is read after its loop": (
        f"""ascend.duplicate %b count = 256
        {TWICE} {{ {LOAD} {EXP} {STORE} }} ascend.data_copy %y[256], %b blocks = 32""",
        "data_copy",
    ),
    "a result that a branch reads before it is overwritten": (
        f"""{LOAD} {EXP} {STORE}
        %is_first = arith.cmpi eq, %block, %c0 : index
        scf.if %is_first {{ ascend.data_copy %y[256], %b blocks = 32 }}
        ascend.duplicate %b count = 256""",
        "data_copy",
    ),
    "a result that the scalar unit reads": (
        f"""{LOAD} {EXP} {STORE}
        %v = ascend.get_value %b[5]
        ascend.set_value %y[300] value = %v""",
        "data_copy",
    ),
    "an accumulator": (
        f"""{LOAD} ascend.duplicate %b count = 64, bits = 1065353216
        ascend.vmul %c, %a, %a count = 256
        ascend.vadd %b, %c, %b count = 64, repeat = 4, lhs_stride = 8
        ascend.data_copy %y, %b blocks = 8""",
        "data_copy vmul",
    ),
    "a reader that overwrites the source elsewhere": (
        f"""{TWICE} {{ {LOAD} }}
        ascend.vabs %b, %a count = 192
        ascend.vexp %a[64], %b count = 192
        {TWICE} {{ ascend.data_copy %y, %a blocks = 32 }}""",
        "",
    ),
    "a value for each row": (
        f"""{LOAD} ascend.data_copy %c, %x[512] blocks = 1
        %blocks = ascend.alloc at 4096 : ub<64xf32>
        ascend.brcb %blocks, %c repeat = 1
        {TWICE} {{
          %row = arith.muli %i, %c128 : index
          %own = arith.muli %i, %c8 : index
          ascend.vsub broadcast %b[%row], %a[%row], %blocks[%own]
              count = 64, repeat = 2, dst_stride = 8, lhs_stride = 8
        }} {STORE}""",
        "brcb data_copy vsub",
    ),
    "another type for the same bytes": (
        f"""{LOAD} {EXP}
        %words = ascend.view %b : ub<256xi32> %shorts = ascend.view %b : ub<512xi16>
        ascend.vadds %words, %words count = 256, scalar = 77
        ascend.vnot %shorts, %shorts count = 2 {STORE}""",
        "data_copy vexp",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_what_is_forwarded(case, dropped):
    body, expected = CASES[case]
    assert_same_as_interpreted(on_tiles(body), reference.random(RNG, 1024, "f32"))
    assert sorted(dropped) == expected.split()


def test_a_dropped_instruction_is_still_checked(dropped):
    module = on_tiles(f"ascend.data_copy %a, %x[800] blocks = 32 {EXP} {STORE}")
    with pytest.raises(KernelError, match="data_copy reads bytes 3200 to 4224 of x"):
        NativeEngine(module).call("f", np.zeros(1024, np.float32))
    assert "data_copy" in dropped


def drawn_instruction(draw, depth):
    """Operands are either the same bytes or apart, as the hardware requires."""
    count = draw.choice([256, 256, 256, 128, 72])
    to, x, y = (draw.choice("abc") for _ in range(3))
    at = {name: f"%{name}[{draw.choice([0, 0, 256 - count])}]" for name in "abc"}
    other = draw.choice([name for name in "abc" if name != to])
    length, gm = (
        draw.choice([count, count, "%n" if count == 256 else count]),
        64 * draw.randrange(12),
    )
    binary, blocks = draw.choice(["vadd", "vsub", "vmax"]), f"blocks = {count // 8}"
    rows = f"scf.for %i{depth} = %c0 to %c2 step %c1 {{ %r = arith.muli %i{depth}, %c128 : index"
    slot = f"%slot{draw.randint(0, depth + 1)}"
    narrow = f"ascend.vcast %half, {at[x]} count = {count}"
    forms = [
        (4, f"ascend.data_copy {at[to]}, %{draw.choice('xxy')}[{gm}] {blocks}"),
        (3, f"ascend.data_copy %y[{gm}], {at[x]} {blocks}"),
        (5, f"ascend.{binary} {at[to]}, {at[x]}, {at[y]} count = {length}"),
        (3, f"ascend.vmuls {at[to]}, {at[x]} count = {length}, scalar = -0.75"),
        (1, f"ascend.duplicate {at[to]} count = {length}, bits = {0x3F800000 + gm}"),
        (1, f"{narrow} ascend.vcast {at[to]}, %half count = {count}"),
        (1, f"ascend.brcb %{to}, %{other} repeat = 4"),
        (1, f"ascend.vadd %{to}, %{other}, %{to} count = 64, repeat = 4, lhs_stride = 8"),
        (1, f"ascend.vsub broadcast %{to}, %{to}, %{other} count = 256"),
        (1, f"ascend.whole_reduce_max %{to}, %{other} count = 64, repeat = 4, src_stride = 8"),
        (1, f"ascend.data_copy %{to}, %{other} count = 4, blocks = 2, src_gap = 6"),
        (1, f"{rows} ascend.vadd %{to}[%r], %{x}[%r], %{other} count = 128 }}"),
        (1, f"{rows} ascend.vmuls %{to}[%r], %{x}[%r] count = 128, scalar = 1.5 }}"),
        (1, f"ascend.vabs %{to}, %{other} count = 64, repeat = 2, dst_stride = 16, src_stride = 3"),
        (1, f"ascend.vabs %{to}, %{other} count = 64, repeat = 4, dst_stride = 8, src_stride = 0"),
        (1, f"ascend.vabs %{to}, %{other} count = 64, dst_block_stride = 2, src_block_stride = 3"),
        (1, f"ascend.data_copy_pad %y[{gm + 3}], {at[x]} bytes = {4 * count - 12}"),
        (1, f"ascend.data_copy_pad {at[to]}, %y[{gm + 5}] bytes = {4 * count}"),
        (1, f"ascend.data_copy %across, %x[{gm}] {blocks}"),
        (1, f"ascend.data_copy %y[{gm}], %across {blocks}"),
        (2, f"ascend.vmuls {slot}, {at[x]} count = {length}, scalar = 3.0"),
        (2, f"ascend.vadd {at[to]}, {slot}, {at[y]} count = {length}"),
    ]
    if depth < 2 and draw.random() < 0.1:
        loop = f"scf.for %i{depth} = %c0 to %c2 step %c1"
        head = draw.choice([loop, loop, "scf.if %yes", "scf.if %no"])
        chosen = f"%slot{depth + 2} = ascend.slot %pair[{f'%i{depth}' if head == loop else 1}]"
        return f"{head} {{ {chosen} {drawn_block(draw, draw.randint(1, 5), depth + 1)} }}"
    return draw.choices([text for _, text in forms], [weight for weight, _ in forms])[0]


def drawn_block(draw, length, depth=0):
    return "\n".join(drawn_instruction(draw, depth) for _ in range(length))


@pytest.mark.parametrize("seed", range(24 * SWEEP))
def test_a_drawn_kernel_gives_what_the_interpreter_gives(seed):
    draw = random.Random(seed)
    loads = " ".join(
        f"ascend.data_copy %{x}, %x[{256 * n}] blocks = 32" for n, x in enumerate("abc")
    )
    module = on_tiles(
        f"""%half = ascend.alloc at 3072 : ub<256xf16>
        %across = ascend.alloc at 512 : ub<256xf32>
        %pair = ascend.alloc copies 2 at 4096 : ub<256xf32>
        %slot0 = ascend.slot %pair[0] %slot1 = ascend.slot %pair[1]
        ascend.duplicate %slot0 count = 256 ascend.duplicate %slot1 count = 256
        %yes = arith.cmpi eq, %block, %c0 : index
        %no = arith.cmpi ne, %block, %c0 : index
        {loads} {drawn_block(draw, draw.randint(3, 12))}
        ascend.data_copy %y[768], %{draw.choice("abc")} blocks = 32
        ascend.data_copy %a, %x blocks = 1 ascend.data_copy %y[1016], %a blocks = 1"""
    )
    cpu = draw.choice(["host", *CPUS])
    assert_same_as_interpreted(module, reference.random(RNG, 1024, "f32"), cpu=cpu)


SHIFT = """
func.func @shift(%x: memref<1024xf32>, %y: memref<1024xf32>) attributes {ascend.kernel = "vector"} {
  %a = ascend.alloc at 0 : memref<256xf32, #ascend.space<ub>>
  ascend.data_copy %a, %x blocks = 32
  ascend.data_copy %y[64], %a blocks = 32
  return
}
func.func @f(%x: memref<1024xf32>, %y: memref<1024xf32>) {
  ascend.launch @shift(%x, %y)
  ascend.launch @shift(SOURCE, %y)
  return
}"""


@pytest.mark.parametrize(("source", "expected"), [("%x", ["data_copy"]), ("%y", [])])
def test_a_host_may_pass_one_buffer_as_two_arguments(source, expected, dropped):
    x = reference.random(RNG, 1024, "f32")
    y = NativeEngine(parse(SHIFT.replace("SOURCE", source))).call("f", x)
    np.testing.assert_array_equal(y[128:320], x[:192] if source == "%y" else x[64:256])
    assert dropped == expected


def on_the_cube(body, between="", rounds=2):
    """`body` fills the two slots of %a_l1. Each is multiplied by B, into one half of %y."""
    return kernel(
        "%a: memref<64x32xf16>, %b: memref<32x32xf16>, %y: memref<64x32xf16>",
        f"""%a_l1 = ascend.alloc copies 2 at 0 : l1<1024xf16>
        %b_l1 = ascend.alloc at 4096 : l1<1024xf16>
        %a_l0 = ascend.alloc at 0 : l0a<1024xf16>
        %b_l0 = ascend.alloc at 0 : l0b<1024xf16>
        %c = ascend.alloc at 0 : l0c<1024xf32>
        %first = ascend.slot %a_l1[0]
        %second = ascend.slot %a_l1[1]
        ascend.data_copy %b_l1, %b blocks = 64
        {body}
        scf.for %i = %c0 to %c{rounds} step %c1 {{
          %slot = ascend.slot %a_l1[%i]
          ascend.load_data %a_l0, %slot repeat = 4
          ascend.load_data transpose %b_l0, %b_l1 repeat = 4
          {between}
          ascend.mmad %c, %a_l0, %b_l0 m = 32, n = 32, k = 32
          %at = arith.muli %i, %c1024 : index
          ascend.fixpipe F322F16 %y[%at], %c m = 32, n = 32, src_stride = 32, dst_stride = 32
        }}""",
        "cube",
    )


def fill(slot, source, rows=32, stride=32):
    sizes = f"rows = {rows}, columns = 32, src_stride = {stride}, dst_c0_stride = 32"
    return f"ascend.nd2nz %{slot}, {source} {sizes}\n"


BOTH = fill("first", "%a[1024]") + fill("second", "%a")
B_ALONE = "data_copy load_data load_data"
CUBE_CASES = {
    "slots that are filled alike": (BOTH, "", f"{B_ALONE} nd2nz nd2nz"),
    "a slot that is filled again": (
        BOTH + fill("first", "%a[512]"),
        "",
        f"{B_ALONE} nd2nz nd2nz nd2nz",
    ),
    "a slot that keeps some old rows": (BOTH + fill("first", "%a[512]", rows=20), "", B_ALONE),
    "two strides": (fill("first", "%a") + fill("second", "%a", stride=64), "", B_ALONE),
    "two arguments": (fill("first", "%a") + fill("second", "%b"), "", B_ALONE),
    "a source that the kernel writes": (
        fill("first", "%y") + fill("second", "%y[512]"),
        "",
        B_ALONE,
    ),
    "L1 overwritten before the Mmad": (BOTH, fill("slot", "%a[256]"), "data_copy load_data"),
    "L0 partly overwritten before the Mmad": (
        BOTH,
        "ascend.load_data %a_l0[256], %first repeat = 1",
        "data_copy load_data",
    ),
}


@pytest.mark.parametrize("case", CUBE_CASES)
def test_where_an_mmad_finds_its_operands(case, dropped):
    body, between, expected = CUBE_CASES[case]
    # Small integers make the sums exact in any order.
    a, b = (RNG.integers(-2, 3, (rows, 32)).astype(np.float16) for rows in (64, 32))
    assert_same_as_interpreted(on_the_cube(body, between), a, b)
    assert sorted(dropped) == expected.split()


def drawn_on_the_cube(draw):
    slot, part = draw.choice(["first", "second"]), 256 * draw.randrange(4)
    source = f"%{draw.choice('aaaaaay')}[{draw.randrange(64) * draw.choice([1, 16])}]"
    m, n, k = (draw.choice([32, 32, 32, 16, 21]) for _ in range(3))
    transpose = draw.choice(["", "transpose"])
    product = f"""ascend.mmad %c, %a_l0, %b_l0 m = {m}, n = {n}, k = {k}
        ascend.fixpipe F322F16 %y[{4 * part % 2048}], %c m = {m}, n = {n},
            src_stride = {-(-m // 16) * 16}, dst_stride = 32"""
    loads = f"""ascend.load_data {transpose} %a_l0, %{slot} repeat = 4
        ascend.load_data {draw.choice(["", "transpose"])} %b_l0, %b_l1 repeat = 4"""
    forms = [
        (4, fill(slot, source.replace("%y", "%a"))),
        (1, fill(slot, source, rows=draw.choice([32, 20]))),
        (4, f"{loads} {product}"),
        (1, f"{loads} {fill(slot, '%a[16]')} {product}"),
        (1, f"{loads} ascend.load_data %b_l0[{part}], %{slot} repeat = 1 {product}"),
        (1, f"{loads} scf.for %j = %c0 to %c2 step %c1 {{ {product} }}"),
    ]
    return draw.choices([text for _, text in forms], [weight for weight, _ in forms])[0]


@pytest.mark.parametrize("seed", range(4 * SWEEP))
def test_drawn_mmads_give_what_the_interpreter_gives(seed):
    draw = random.Random(seed)
    body = "\n".join(drawn_on_the_cube(draw) for _ in range(draw.randint(1, 4)))
    a, b = (RNG.integers(-1, 2, (rows, 32)).astype(np.float16) for rows in (64, 32))
    module = on_the_cube(BOTH + body, rounds=draw.randint(0, 1) if "mmad" in body else 2)
    assert_same_as_interpreted(module, a, b, cpu=draw.choice(["host", *CPUS]))
