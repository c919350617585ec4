"""Ops and whole programs built in Python, with no MLIR text."""

import re
from types import SimpleNamespace

import numpy as np
import pytest
from xdsl.builder import ImplicitBuilder
from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, IndexType, ModuleOp, StringAttr, f16
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Block

from ascend_dialect import CompileError, InputError, KernelError, ops, parse, verify
from ascend_dialect.lowering import lower
from ascend_dialect.ops.dialect import ASCEND
from ascend_dialect.reader.parsing import parse_unverified
from ascend_dialect.runtime import Interpreter, NativeEngine, profile

UB, NZ = "#ascend.space<ub>", "#ascend.layout<NZ>"
TYPES = {
    "x": "tensor<?x64xf16>",
    "w": "tensor<64x48xf16>",
    "experts": "tensor<9x64x48xf16>",
    "packed": "tensor<64x24xi8>",
    "scales": "tensor<2x48xf16>",
    "ids": "tensor<9xi32>",
    "heads": f"tensor<1x2x?x32xf16, {NZ}>",
    "qkv": "tensor<1x2x?x32xf16>",
    "merged": f"tensor<1x5x64xf16, {NZ}>",
    "parts": "tensor<2x9x48xf32>",
    "c": "tensor<9x48xf16>",
    "sums": "tensor<9x48xi32>",
    "scale": "tensor<48xf32>",
    "per_token": "tensor<9xf32>",
    "gm": "memref<8x64xf16>",
    "gm_ids": "memref<8xi32>",
    "ub": f"memref<8x64xf16, {UB}>",
    "q": f"!ascend.queue<memref<8x64xf16, {UB}>>",
    "i": "index",
}
TILE = ops.buffer_type("f16", [8, 64], space="ub")
CENTRING = """
    %max = ascend.reduce max %a : f32
    %centred = arith.subf %a, %max : f32
    ascend.yield %centred : f32"""

# The text of an op, and the same op built from the arguments `v`. `$x` is the type of %x.
CASES = {
    "gather %x, %ids : ($x, $ids) -> tensor<9x64xf16>": lambda v: ops.GatherOp(v.x, v.ids),
    "gather %x, %ids axis 1 : ($x, $ids) -> tensor<?x9xf16>": lambda v: ops.GatherOp(v.x, v.ids, 1),
    "permute %x [1, 0] : ($x) -> tensor<64x?xf16>": lambda v: ops.PermuteOp(v.x, [1, 0]),
    "extract %x [1:-3, 8:24:2] : ($x) -> tensor<?x8xf16>": (
        lambda v: ops.ExtractOp(v.x, [slice(1, -3), slice(8, 24, 2)])
    ),
    "reshape %x, %heads sizes [dim(1, 2), 2 * dim(0, 0)] : ($x, $heads) -> tensor<?x?xf16>": (
        lambda v: ops.ReshapeOp(v.x, [ops.dim(v.heads, 2), 2 * ops.dim(v.x, 0)])
    ),
    "concat %w, %c axis 0 : ($w, $c) -> tensor<73x48xf16>": lambda v: ops.ConcatOp([v.w, v.c], 0),
    "strided %gm at %i sizes [8, 2] strides [64, 1] : memref<8x2xf16>": (
        lambda v: ops.StridedOp(v.gm, v.i, [8, 2], [64, 1])
    ),
    "gather %gm, %gm_ids into %gm : ($gm, $gm_ids) -> $gm": (
        lambda v: ops.GatherOp(v.gm, v.gm_ids, into=[v.gm])
    ),
    "confusion_transpose NZ2ND_0213, %heads : ($heads) -> tensor<1x?x2x32xf16>": (
        lambda v: ops.ConfusionTransposeOp("NZ2ND_0213", v.heads)
    ),
    f"confusion_transpose NZ2NZ_012_WITHOUT_N, %heads : ($heads) -> tensor<1x?x64xf16, {NZ}>": (
        lambda v: ops.ConfusionTransposeOp("TRANSPOSE_NZ2NZ_012_WITHOUT_N", v.heads)
    ),
    "confusion_transpose NZ2ND_012_WITH_N, %merged : ($merged) -> tensor<1x4x5x16xf16>": (
        lambda v: ops.ConfusionTransposeOp("NZ2ND_012_WITH_N", v.merged, heads=4)
    ),
    "confusion_transpose ND2ND_ONLY, %x : ($x) -> tensor<64x?xf16>": (
        lambda v: ops.ConfusionTransposeOp("ND2ND_ONLY", v.x)
    ),
    "swap_axes %x : ($x) -> tensor<64x?xf16, #ascend.layout<DN>>": lambda v: ops.SwapAxesOp(v.x),
    f"convert_layout %x : ($x) -> tensor<?x64xf16, {NZ}>": lambda v: ops.ConvertLayoutOp(v.x, "NZ"),
    "reshape %x : ($x) -> tensor<?x4x16xf16>": lambda v: ops.ReshapeOp(v.x, [None, 4, 16]),
    "nonzero %w : ($w) -> tensor<?x2xi64>": lambda v: ops.NonzeroOp(v.w),
    "nonzero %ids : ($ids) -> tensor<?x1xui32>": lambda v: ops.NonzeroOp(v.ids, "ui32"),
    "add %x, %x : ($x, $x) -> $x": lambda v: ops.AddOp(v.x, v.x),
    "softmax %x : ($x) -> $x": lambda v: ops.SoftmaxOp(v.x),
    "rms_norm %c, %scale eps 1.0e-6 : ($c, $scale) -> $c": (
        lambda v: ops.RmsNormOp(v.c, v.scale, eps=1e-6)
    ),
    "layer_norm %c, %scale, %scale eps 1.0e-5 : ($c, $scale, $scale) -> $c": (
        lambda v: ops.LayerNormOp(v.c, v.scale, v.scale, eps=1e-5)
    ),
    f"map %x : ($x) -> $x with (%a: f32) {{ {CENTRING} }}": (
        lambda v: ops.MapOp([v.x], lambda a: a - a.reduce_max())
    ),
    "block_mmad %x, %w : ($x, $w) -> tensor<?x48xf16>": lambda v: ops.BlockMmadOp(v.x, v.w),
    "block_mmad %x, %w split_k 2 : ($x, $w) -> tensor<?x48xf16>": (
        lambda v: ops.BlockMmadOp(v.x, v.w, split_k=2)
    ),
    "grouped_mmad %x, %experts, %ids preload : ($x, $experts, $ids) -> tensor<?x48xf32>": (
        lambda v: ops.GroupedMmadOp(v.x, v.experts, v.ids, preload=True, element="f32")
    ),
    "widening_mmad %x, %packed, %scales i4 group 32 : ($x, $packed, $scales) -> tensor<?x48xf16>": (
        lambda v: ops.WideningMmadOp(v.x, v.packed, v.scales, i4=True, group=32)
    ),
    "attention %qkv, %qkv, %qkv causal scale 0.5 : ($qkv, $qkv, $qkv) -> $qkv": (
        lambda v: ops.AttentionOp(v.qkv, v.qkv, v.qkv, causal=True, scale=0.5)
    ),
    "check_ends %gm_ids rows 8": lambda v: ops.CheckEndsOp(v.gm_ids, 8),
    "sum_parts %parts : ($parts) -> $c epilogue (%a: f32) { ascend.yield %a : f32 }": (
        lambda v: ops.SumPartsOp([v.parts], into=v.c.type)
    ),
    "dequant %sums, %scale, %per_token : ($sums, $scale, $per_token) -> tensor<9x48xf16>": (
        lambda v: ops.DequantOp(v.sums, v.scale, v.per_token)
    ),
    "launch @k(%gm, %gm_ids) sizes(%i)": lambda v: ops.LaunchOp("k", [v.gm, v.gm_ids], [v.i]),
    "upload %gm_ids, dense<3> : tensor<8xi32>": lambda v: ops.UploadOp(
        v.gm_ids, DenseIntOrFPElementsAttr.from_list(ops.tensor_type("i32", [8]), [3] * 8)
    ),
    "call_kernel @k() : () -> ()": lambda v: ops.CallKernelOp("k", [], []),
    "check_indices %gm_ids below 8": lambda v: ops.CheckIndicesOp(v.gm_ids, below=np.int64(8)),
    "block_idx": lambda v: ops.BlockIdxOp(),
    "block_num": lambda v: ops.BlockNumOp(),
    "thread_idx": lambda v: ops.ThreadIdxOp(),
    "thread_num": lambda v: ops.ThreadNumOp(),
    'get_tiling_data %gm["m"]': lambda v: ops.GetTilingDataOp(v.gm, "m"),
    "tiling_key_is 3": lambda v: ops.TilingKeyIsOp(3),
    "on_vector_cores %half {}": lambda v: ops.OnVectorCoresOp(),
    "alloc : $ub": lambda v: ops.AllocOp(TILE),
    "alloc copies 2 at 0 : $ub": lambda v: ops.AllocOp(TILE, copies=2, at=0),
    "slot %ub[%i]": lambda v: ops.SlotOp(v.ub, v.i),
    "view %gm at 32 sizes [%i] : memref<?xi8>": (
        lambda v: ops.ViewOp(v.gm, ops.buffer_type("i8", [None]), at=32, sizes=[v.i])
    ),
    "slice %gm[%i, 16 for 32] : memref<32xf16>": lambda v: ops.SliceOp(v.gm, [v.i, (16, 32)]),
    "copy %ub, %gm transposed": lambda v: ops.CopyOp(v.ub, v.gm, transposed=True),
    'print "sums" %ub': lambda v: ops.PrintOp(v.ub, "sums"),
    "zero %ub": lambda v: ops.ZeroOp(v.ub),
    "zero_padding %gm": lambda v: ops.ZeroPaddingOp(v.gm),
    "set_flag MTE2_V, 0": lambda v: ops.SetFlagOp("MTE2_V", 0),
    "wait_flag V_MTE3, %i": lambda v: ops.WaitFlagOp((ops.Pipe.V, ops.Pipe.MTE3), v.i),
    "pipe_barrier V": lambda v: ops.PipeBarrierOp("V"),
    "cross_core_set FIX, 2": lambda v: ops.CrossCoreSetOp(ops.Pipe.FIX, 2),
    "sync_all mix": lambda v: ops.SyncAllOp(mix=True),
    "cross_core_wait %i": lambda v: ops.CrossCoreWaitOp(v.i),
    "queue VECIN buffers 2 : $q": lambda v: ops.QueueOp("VECIN", TILE, buffers=2),
    "alloc_tensor %q": lambda v: ops.AllocTensorOp(v.q),
    "enque %q, %ub": lambda v: ops.EnQueOp(v.q, v.ub),
    "deque %q": lambda v: ops.DeQueOp(v.q),
    "free_tensor %q, %ub": lambda v: ops.FreeTensorOp(v.q, v.ub),
}


def instruction_case(kind):
    """Every buffer at an offset, and every field with a value of its own."""
    modes, fields = kind.MODES[:1], {f.name: 2 + n for n, f in enumerate(kind.FIELDS)}
    buffers = ", ".join(f"%ub[{n}]" for n in range(len(kind.BUFFERS)))
    written = ", ".join(f"{name} = {value}" for name, value in fields.items())
    text = " ".join([kind.name.removeprefix("ascend."), *modes, buffers, written])
    exported = getattr(ops, kind.__name__)
    return text, lambda v: exported(
        *((v.ub, n) for n in range(len(kind.BUFFERS))), modes=modes, **fields
    )


CASES |= dict(instruction_case(op) for op in ASCEND.operations if issubclass(op, ops.Instruction))


def function_holding(text):
    arguments = ", ".join(f"%{name}: {type}" for name, type in TYPES.items())
    text = re.sub(r"\$(\w+)", lambda match: TYPES[match[1]], text)
    return parse_unverified(f"func.func @f({arguments}) {{ {text} }}", "case").body.block.first_op


def arguments_of(function):
    return SimpleNamespace(**dict(zip(TYPES, function.args)))


@pytest.mark.parametrize("text", CASES, ids=lambda text: text.split()[0])
def test_a_built_op_equals_the_parsed_one(text):
    parsed, built = function_holding(f"ascend.{text}"), function_holding("")
    with ImplicitBuilder(built.body):
        CASES[text](arguments_of(built))
    assert built.body.is_structurally_equivalent(parsed.body), f"{built}\n{parsed}"


def test_every_op_has_such_a_case():
    seen = {op.name for text in CASES for op in function_holding(f"ascend.{text}").walk()}
    assert {op.name for op in ASCEND.operations} - seen == set()


REFUSALS = {
    "ascend.gather: expected an SSA value or an op, but got 'x'": lambda v: ops.GatherOp(
        "x", v.ids
    ),
    "a tensor of rank 1 has no axis 1": lambda v: ops.GatherOp(v.ids, v.ids, axis=1),
    "expected a ranked tensor or memref, but got index": lambda v: ops.GatherOp(v.i, v.ids),
    "did you mean 'NZ2ND_0213'": lambda v: ops.ConfusionTransposeOp("NZ2ND_0231", v.heads),
    "must have rank 4, but it has rank 2": lambda v: ops.ConfusionTransposeOp("NZ2ND_0213", v.x),
    "so it needs `heads`": lambda v: ops.ConfusionTransposeOp("NZ2ND_012_WITH_N", v.merged),
    "H = 64 is not a multiple of N = 5": (
        lambda v: ops.ConfusionTransposeOp("NZ2ND_012_WITH_N", v.merged, heads=5)
    ),
    "takes no `heads`": lambda v: ops.ConfusionTransposeOp("NZ2ND_0213", v.heads, heads=2),
    "at least two axes": lambda v: ops.SwapAxesOp(v.ids),
    "ascend.convert_layout: unknown layout 'NQ'": lambda v: ops.ConvertLayoutOp(v.x, "NQ"),
    "either a layout or `into`": lambda v: ops.ConvertLayoutOp(v.x),
    "or None for `?`, but got '?'": lambda v: ops.ReshapeOp(v.x, ["?", 64]),
    "ascend.set_flag: unknown event 'MTE2_VV'": lambda v: ops.SetFlagOp("MTE2_VV", 0),
    "ascend.wait_flag: expected an integer, but got 0.5": lambda v: ops.WaitFlagOp("MTE2_V", 0.5),
    "does not fit in 64 bits": lambda v: ops.CrossCoreWaitOp(1 << 63),
    "pipe S is not allowed here": lambda v: ops.PipeBarrierOp(ops.Pipe.S),
    "expected a memref type": lambda v: ops.AllocOp(v.x.type),
    "expected (start, size), but got 3 values": lambda v: ops.SliceOp(v.gm, [0, (0, 8, 2)]),
    "unknown position 'VECINN'": lambda v: ops.QueueOp("VECINN", TILE),
    "ascend.enque: expected a queue": lambda v: ops.EnQueOp(v.ub, v.q),
    "expected the name of a kernel": lambda v: ops.LaunchOp(None, []),
    "unknown element type 'fp16'; did you mean 'f16'": lambda v: ops.tensor_type("fp16", [1]),
    "unknown memory 'l2'": lambda v: ops.buffer_type("f16", [1], space="l2"),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_a_bad_argument_is_explained_and_inserts_nothing(message):
    function = function_holding("")
    with ImplicitBuilder(function.body), pytest.raises(CompileError, match=re.escape(message)):
        REFUSALS[message](arguments_of(function))
    assert function.body.block.is_empty


def test_an_op_is_an_operand_only_if_it_has_one_result():
    with pytest.raises(CompileError, match="set_flag has 0 results"):
        ops.ZeroOp(ops.SetFlagOp("MTE2_V", 0))


def test_types_take_names_enums_and_numpy_sizes():
    named = ops.buffer_type("f16", np.array([8, 64]), "NZ", "l1")
    assert str(named) == f"memref<8x64xf16, {NZ}, #ascend.space<l1>>"
    assert named == ops.buffer_type(f16, (8, 64), ops.Order.NZ, ops.Space.L1)
    assert ops.layout_of(named) == ops.Layout(ops.Order.NZ, (16, 16))


def module_of(body, *types, **attributes):
    function = FuncOp("main", (types, []))
    function.attributes |= {f"ascend.{k}": StringAttr(value) for k, value in attributes.items()}
    with ImplicitBuilder(function.body) as arguments:
        ReturnOp(*body(*arguments))
    function.update_function_type()
    return ModuleOp([function])


def check_everywhere(module, inputs, expected):
    verify(module)
    assert parse(str(module)).body.block.first_op.sym_name.data == "main"
    engines = Interpreter(module), Interpreter(lower(module, "instructions")), NativeEngine(module)
    for engine in engines:
        np.testing.assert_allclose(engine.call("main", *inputs), expected, rtol=2e-3, atol=2e-3)
    assert profile(module, "main").time_us > 0


def test_a_program_on_tensors():
    def body(table, ids, weights):
        return [ops.BlockMmadOp(ops.GatherOp(table, ids), ops.SwapAxesOp(weights))]

    rng = np.random.default_rng(0)
    table, weights = (rng.uniform(-1, 1, (n, 72)).astype(np.float16) for n in (50, 21))
    ids = rng.integers(0, 50, 37, np.int32)
    types = [("f16", table.shape), ("i32", ids.shape), ("f16", weights.shape)]
    module = module_of(body, *(ops.tensor_type(*type) for type in types))
    check_everywhere(module, (table, ids, weights), table[ids].astype(np.float32) @ weights.T)


def test_a_kernel_with_queues():
    def body(x, y):
        source, result = (ops.QueueOp(place, TILE, buffers=2) for place in ("VECIN", "VECOUT"))
        bounds = [arith.ConstantOp.from_int_and_width(n, IndexType()) for n in (0, 1536, 512)]
        loop = scf.ForOp(*bounds, [], Block(arg_types=[IndexType()]))
        with ImplicitBuilder(loop.body) as (offset,):
            ops.DataCopyOp(loading := ops.AllocTensorOp(source), (x, offset), blocks=32)
            ops.EnQueOp(source, loading)
            tile, squares = ops.DeQueOp(source), ops.AllocTensorOp(result)
            ops.VectorMulOp(squares, tile, tile, count=512)
            ops.EnQueOp(result, squares)
            ops.FreeTensorOp(source, tile)
            ops.DataCopyOp((y, offset), storing := ops.DeQueOp(result), blocks=32)
            ops.FreeTensorOp(result, storing)
            scf.YieldOp()
        return []

    data = np.random.default_rng(0).uniform(-2, 2, 1536).astype(np.float16)
    module = module_of(body, *[ops.buffer_type("f16", [1536])] * 2, kernel="vector")
    check_everywhere(module, [data], data * data)


def printed_line(module, error):
    assert error.location.file == "<module>"
    line = str(module).splitlines()[error.location.line - 1]
    assert line.strip() in str(error)
    return line


@pytest.mark.parametrize("check", [verify, lower, Interpreter])
def test_an_error_quotes_its_line_of_the_printed_module(check):
    def body(x):
        return [ops.ReshapeOp(ops.ReshapeOp(x, [6, 4]), [5, 5])]

    module = module_of(body, ops.tensor_type("f32", [24]))
    with pytest.raises(CompileError, match="24 elements, but the result has 25") as caught:
        check(module)
    assert "-> tensor<5x5xf32>" in printed_line(module, caught.value)


def test_lines_follow_an_edit_and_a_race_names_both():
    def body(x, y):
        tile = ops.AllocOp(TILE, at=0)
        ops.DataCopyOp(tile, x, blocks=32)
        ops.PipeBarrierOp("ALL")
        ops.DataCopyOp(y, tile, blocks=32)
        return []

    module = module_of(body, *[ops.buffer_type("f16", [512])] * 2, kernel="vector")
    verify(module)
    (barrier,) = (op for op in module.walk() if isinstance(op, ops.PipeBarrierOp))
    barrier.parent.erase_op(barrier)
    with pytest.raises(KernelError, match="line 4") as caught:
        Interpreter(module).call("main", np.ones(512, np.float16))
    assert "ascend.data_copy %1, %2" in printed_line(module, caught.value)


@pytest.mark.parametrize(("shape", "message"), [([-1], "negative"), ([1] * 99, "rank 99")])
def test_built_types_are_held_to_the_limits(shape, message):
    with pytest.raises(CompileError, match=message):
        verify(module_of(lambda x: [x], ops.tensor_type("f16", shape)))


def test_an_op_that_cannot_print_itself_is_still_located():
    def body():
        ops.CrossCoreWaitOp(0).properties.clear()
        return []

    with pytest.raises(CompileError, match=r"<module>:3:5: error: ascend.cross_core_wait"):
        verify(module_of(body, kernel="mix"))


def test_only_a_module_is_verified():
    with pytest.raises(InputError, match="but got a BlockIdxOp"):
        verify(ops.BlockIdxOp())
