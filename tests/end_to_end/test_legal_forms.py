"""Forms at the edge of what the hardware has: those that it lacks, and those that only look so."""

import numpy as np
import pytest

from ascend_dialect import CompileError, parse
from ascend_dialect.lowering import lower
from ascend_dialect.runtime import Interpreter, NativeEngine, profile
from support import cases
from support.kernels import kernel
from support.legal_forms import illegal_forms
from support.reference import DTYPES
from support.vector_reference import random_bits

ALL = "ascend.pipe_barrier ALL"
WIDTHS = ["i8", "bf16", "f32", "i64"]
RUN = {
    "i32_nz_result": cases.matmul(64, 64, 64, "i8", c="NZ"),
    "i32_nz_result_of_any_size": cases.matmul(37, 21, 50, "i8", c="NZ", dynamic=(0, 1)),
    "i8_padding": cases.convert_layout((20, 40), "i8", "ND", "NZ"),
    "i64_padding": cases.convert_layout((20, 7), "i64", "ND", "NZ"),
    "i8_matmul_of_any_depth": cases.matmul(37, 21, 50, "i8", dynamic=(2,)),
}
COMPILED = [
    *(
        cases.matmul(37, 21, 50, element, a=a, b=b, c=c, dynamic=dynamic)
        for element in ("i8", "bf16", "f32")
        for a, b, c, dynamic in (("DN", "ND", "NZ", (2,)), ("NZ", "DN", "ND", ()))
    ),
    *(cases.convert_layout((19, 45), e, "ND", to) for e in WIDTHS[:3] for to in ("NZ", "ZN")),
    *(cases.gather(11, 13, 7, element) for element in WIDTHS),
    *(cases.add((5, 37), element, "NZ") for element in ("bf16", "i32")),
    cases.quant_matmul(37, 21, 50, "bf16", dynamic=(2,)),
    cases.transpose("NZ2NZ_012_WITH_N", (1, 3, 19, 17), "f32"),
    cases.softmax((5, 300), "bf16"),
    cases.nonzero([5, 7], "i8"),
]


@pytest.mark.parametrize("chip", ["910B1", "950PR_9589"])
def test_no_generated_kernel_uses_a_form_that_its_chip_lacks(chip):
    for case in [*RUN.values(), *COMPILED]:
        text = str(lower(parse(case.source), "instructions", chip=chip))
        assert not illegal_forms(text), case.source


@pytest.mark.parametrize("name", RUN)
def test_the_legal_forms_give_the_same_result(name):
    module = lower(parse(RUN[name].source), "instructions")
    for engine in Interpreter, NativeEngine:
        RUN[name].assert_gives(engine(module).call("f", *RUN[name].arguments))


def assert_launch_gives(module, x, y, want):
    lowered = lower(module, "instructions")
    for engine in Interpreter(module), Interpreter(lowered), NativeEngine(module):
        got = y.copy()
        engine.launch("f", x, got, blocks=1)
        assert got.tobytes() == want.tobytes()


def bits(count, element, seed):
    return random_bits(np.random.default_rng(seed), count, DTYPES[element])


@pytest.mark.parametrize("element", WIDTHS[1:])
@pytest.mark.parametrize("gap", ["1", "%gap"])
def test_a_gap_in_gm_counts_bytes(element, gap):
    x, y = bits(64, element, 1), bits(64, element, 2)
    size = x.itemsize
    body = f"""%block = ascend.block_idx
        %gap = arith.addi %block, %c1 : index
        %a = ascend.alloc at 0 : ub<64x{element}>
        ascend.data_copy_pad %a, %x[1] count = 3, bytes = {3 * size}, src_gap = {gap}
        {ALL}
        ascend.data_copy_pad %y[2], %a count = 3, bytes = {4 * size}, dst_gap = 3"""
    module = kernel(f"%x: memref<64x{element}>, %y: memref<64x{element}>", body)
    source, want = x.view(np.uint8), y.copy().view(np.uint8)
    for piece in range(3):
        data = source[size + piece * (3 * size + 1) :][: 3 * size]
        # The rest of a piece's last block repeats its first element.
        want[2 * size + piece * (4 * size + 3) :][: 4 * size] = [*data, *data[:size]]
    assert_launch_gives(module, x, y, want)
    assert profile(module, "f").time_us > 0


@pytest.mark.parametrize("element", WIDTHS)
@pytest.mark.parametrize(("rows", "width"), [(8, 1), (150, 3)])
@pytest.mark.parametrize("in_order", [True, False])
def test_a_tile_in_ub_may_be_narrower_than_a_block(element, rows, width, in_order):
    """The first two groups of columns swap, and the last column must survive."""
    matrix, tile = f"memref<{rows}x{2 * width + 1}x{element}>", f"{rows}x{width}x{element}"
    lines = []
    for n, (source, to) in enumerate([(0, width), (width, 0)]):
        lines += [
            f"%t{n} = ascend.alloc : ub<{tile}>",
            f"%u{n} = ascend.alloc : ub<{tile}>",
            f"%s{n} = ascend.slice %x[0 for {rows}, {source} for {width}] : memref<{tile}>",
            f"%d{n} = ascend.slice %y[0 for {rows}, {to} for {width}] : memref<{tile}>",
        ]
        for copy in f"%t{n}, %s{n}", f"%u{n}, %t{n}", f"%d{n}, %u{n}":
            lines += [f"ascend.copy {copy}", "" if in_order else ALL]
    attributes = {"in_order": "unit"} if in_order else {}
    module = kernel(f"%x: {matrix}, %y: {matrix}", "\n".join(lines), **attributes)
    x, y = (bits(rows * (2 * width + 1), element, seed).reshape(rows, -1) for seed in (1, 2))
    assert_launch_gives(module, x, y, np.hstack([x[:, width:-1], x[:, :width], y[:, -1:]]))


def filling(element, fill, chip="910B1", stored=False):
    blocks = 4 * np.dtype(DTYPES[element]).itemsize
    text = f"""module attributes {{ascend.chip = "{chip}"{", ascend.format = 1" * stored}}} {{
      func.func @f(%x: memref<128x{element}>, %y: memref<128x{element}>)
          attributes {{ascend.kernel = "vector"}} {{
        %a = ascend.alloc at 0 : memref<128x{element}, #ascend.space<ub>>
        %block = ascend.block_idx
        %c37 = arith.constant 37 : index
        %n = arith.addi %block, %c37 : index
        %first = ascend.get_value %x
        ascend.data_copy %a, %x blocks = {blocks}
        {ALL}
        ascend.duplicate %a[32] {fill}
        {ALL}
        ascend.data_copy %y, %a blocks = {blocks}
        return
    }} }}"""
    return parse(text)


@pytest.mark.parametrize("element", ["i8", "i64"])
@pytest.mark.parametrize(
    ("count", "pattern"), [("36", "-1"), ("37", "90"), ("%n", "%first"), ("%n", "%n")]
)
def test_a_fill_that_a2_lacks_is_refused_unless_it_was_stored(element, count, pattern):
    fill = f"count = {count}, bits = {pattern}"
    with pytest.raises(CompileError, match=r"(?s)16 or 32 bits.*ascend.format = 1"):
        filling(element, fill)
    x = bits(128, element, 1)
    want = x.copy()
    number = {"%n": 37, "%first": x[0]}
    want[32:][: int(number.get(count, count))] = int(number.get(pattern, pattern))
    for module in filling(element, fill, stored=True), filling(element, fill, "950PR_9589"):
        assert not illegal_forms(str(module))
        assert_launch_gives(module, x, bits(128, element, 2), want)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("%a = ascend.alloc : l1<64xi8>\nascend.init_const %a blocks = 1", "16 or 32 bits"),
        ("%a = ascend.alloc : l1<64xi64>\nascend.init_const %a blocks = 1", "16 or 32 bits"),
        (
            "%a = ascend.alloc : l1<64xi64>\n"
            "ascend.nd2nz %a, %x rows = 1, columns = 4, src_stride = 4, dst_c0_stride = 16",
            "no 64-bit",
        ),
        (
            "%c = ascend.alloc : l0c<256xi32>\n"
            "ascend.fixpipe nz channel_split %y, %c m = 1, n = 8, src_stride = 16, dst_stride = 1",
            "channel_split is for f32",
        ),
    ],
)
def test_what_no_chip_has_is_refused(body, message):
    with pytest.raises(CompileError, match=message):
        kernel("%x: memref<64xi64>, %y: memref<256xi32>", body, "cube")
