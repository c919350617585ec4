"""The values that exported kernels compute. tests/external gives them to the vendor's compiler."""

from pathlib import Path

import numpy as np
import pytest

from ascend_dialect import CompileError, load, parse
from ascend_dialect.lowering import lower
from ascend_dialect.runtime import Interpreter
from ascend_dialect.runtime.data.inputs import random_inputs
from support import cases, hivm, programs
from support.hivm import HivmEngine, export
from support.hivm_cases import GROUPS

KERNELS = Path(hivm.__file__).with_name("hivm_kernels.mlir")


def check(case, module=None, **options):
    module = module or parse(case.source)
    exported = export(module, **options)
    exported.verify()
    assert not [op.name for op in exported.walk() if op.dialect_name() == "ascend"]
    case.assert_gives(HivmEngine(module, exported).call("f", *case.arguments))


@pytest.mark.parametrize(
    "case",
    [
        pytest.param(case, id=f"{name}-{number}")
        for name, group in GROUPS.items()
        for number, case in enumerate(group())
    ],
)
def test_export_agrees_with_numpy(case):
    check(case)


@pytest.mark.parametrize("pad_mode", ["nz", "blocked", "stride"])
def test_padded_operands(pad_mode):
    check(cases.matmul(70, 50, 90, b="DN", clauses="l1 [32, 32, 32] pad"), pad_mode=pad_mode)


@pytest.mark.parametrize(
    "case",
    [
        cases.gather(20, 33, 131, dynamic=(1,)),
        cases.transpose("NZ2NZ_0213", (2, 3, 17, 20)),
        cases.dequant((37, 300)),
        cases.nonzero((7, 33), "f64"),
    ],
    ids=["gather", "transpose", "dequant", "nonzero"],
)
def test_vector_kernels_export_from_the_instructions_stage(case):
    check(case, parse(str(lower(parse(case.source), "instructions", cores=1))))


@pytest.mark.parametrize("name", ["gaps", "arithmetic", "aliases", "scalars", "transposes"])
def test_handwritten_kernel_agrees_with_the_interpreter(name):
    ours, theirs = Interpreter(load(KERNELS), check=False), HivmEngine(load(KERNELS))
    arguments = random_inputs(ours.signature(name))
    np.testing.assert_array_equal(theirs.call(name, *arguments), ours.call(name, *arguments))


@pytest.mark.parametrize("key", [1, 5])
def test_handwritten_kernel_reads_its_tiling_data_and_key(key):
    module = parse("""
    func.func @k(%x: memref<?xi8>, %y: memref<?xi8>, %tiling: memref<?xi8>) attributes {
      ascend.kernel = "vector",
      ascend.tiling_data = [{name = "start", type = "ui8"}, {name = "bytes", type = "ui32"}]
    } {
      %start = ascend.get_tiling_data %tiling["start"]
      %bytes = ascend.get_tiling_data %tiling["bytes"]
      %ub = ascend.alloc : memref<64xi8, #ascend.space<ub>>
      %is_one = ascend.tiling_key_is 1
      %is_five = ascend.tiling_key_is 5
      %c3 = arith.constant 3 : index
      %from = arith.select %is_five, %c3, %start : index
      ascend.data_copy_pad %ub, %x[%from] bytes = %bytes
      scf.if %is_one {
        ascend.data_copy_pad %y, %ub bytes = %bytes
      } else {
        ascend.data_copy_pad %y[1], %ub bytes = %bytes
      }
      return
    }""")
    x, y = np.arange(256, dtype=np.uint8), np.zeros(6, np.uint8)
    HivmEngine(module).launch("k", x, y, bytes([200, 9, 9, 9, 4, 0, 0, 0]), blocks=1, key=key)
    assert y.tolist() == ([200, 201, 202, 203, 0, 0] if key == 1 else [0, 3, 4, 5, 6, 0])


def test_matmul_in_a_handwritten_kernel_is_cut_into_its_tiles():
    a, b, c = "memref<2x40x70xf16>", "memref<70x50xf16>", "memref<2x40x50xf16>"
    source = f"""
    func.func @f(%a: {a}, %b: {b}, %c: {c}) attributes {{ascend.kernel = "cube"}} {{
      ascend.block_mmad %a, %b into %c l1 [32, 32, 32] : ({a}, {b}) -> {c}
      return
    }}"""
    check(cases.matmul(40, 50, 70, batch=((2,), ())), parse(source))


def test_each_core_keeps_its_tiles_in_swizzle_order(monkeypatch):
    case = cases.matmul(48, 48, 16, clauses="l1 [16, 16, 16] swizzle [2, 0]")
    written, fixpipe = [], hivm.fixpipe

    def record(source, to, rounding):
        written.append((to.offset // 48 // 16, to.offset % 48 // 16))
        fixpipe(source, to, rounding)

    monkeypatch.setattr(hivm, "fixpipe", record)
    check(case, cores=2)
    order = [(0, 0), (1, 0), (0, 1), (1, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0)]
    assert written == order[0::2] + order[1::2]


def test_shuffle_k_starts_each_core_at_its_own_slice(monkeypatch):
    case = cases.matmul(32, 16, 48, clauses="l1 [16, 16, 16] shuffle_k")
    starts = []

    def record(source, to):
        if source.strides[0] == 48:
            starts.append(source.offset % 48)
        hivm.nd2nz(source, to)

    monkeypatch.setitem(hivm.OPS, "hivm.hir.nd2nz", record)
    check(case)
    assert starts == [0, 16, 32, 16, 32, 0]


def test_launches_are_those_of_the_plan():
    module, sizes = parse(programs.matmul(None, 512, 64)), (1, 64, 65, 5000)
    engine = HivmEngine(module)
    for m in sizes:
        (planned,) = Interpreter(module).plan("f", shapes={"a": (m, 64)}).launches
        ((kernel, blocks, arguments),) = engine.launches("f", [np.empty(0)] * 4, (m,))
        assert kernel == f"{planned.kernel}_{planned.tiling_key}"
        assert (blocks, arguments[-1].tobytes()) == (planned.blocks, planned.tiling_data)


def test_an_input_is_updated_in_place():
    type = "tensor<100xf32>"
    module = parse(f"""
    func.func @f(%x: {type}, %y: {type}) -> ({type} {{ascend.name = "x"}}) {{
      %z = ascend.add %x, %y : ({type}, {type}) -> {type}
      return %z : {type}
    }}""")
    check(cases.add((100,), "f32"), module)


def test_the_module_is_left_as_it_was():
    module = parse(programs.quant_matmul(32, 32, 32))
    before = str(module)
    export(module)
    assert str(module) == before


@pytest.mark.parametrize(
    ("source", "stage", "what"),
    [
        (programs.matmul(32, 32, 32), "instructions", "a buffer in L1"),
        (programs.quant_matmul(32, 32, 32), "grid", "a mix kernel"),
        (programs.transpose("ND2ND_ONLY", (32, 32)), "instructions", "ascend.trans_data_to_5hd"),
        (programs.add((8,)), "loops", "the loops stage"),
    ],
)
def test_stages_that_hivm_cannot_express_are_refused(source, stage, what):
    with pytest.raises(CompileError, match=f"the HIVM export does not take {what}"):
        export(lower(parse(source), stage))
