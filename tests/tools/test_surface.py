"""What programs and scripts are written against. A name may be added here, but never removed."""

import re
from dataclasses import fields
from importlib import import_module
from pathlib import Path

import pytest

from ascend_dialect import ops
from ascend_dialect.ops.dialect import ASCEND
from ascend_dialect.ops.instructions.vector import VECTOR_OPS
from ascend_dialect.tools.universe import UNIVERSE

ROOT = Path(__file__).parents[2]

NAMES = {
    "ascend_dialect": """
        AscendError Chip CompileError InputError KernelError TilingField TilingStruct
        KernelFaultsError
        decode_shape_out encode_shape_out get_chip load parse transpose_scratch_range
        transpose_tiling verify""",
    "ascend_dialect.frontends": "AscendC AscendCProject ProgramError from_torch",
    "ascend_dialect.ops": """
        LayerNormOp RmsNormOp
        ConcatOp ExtractOp PermuteOp StridedOp dim
        ASCEND AddOp AllocOp AllocTensorOp BlockIdxOp BlockMmadOp BlockNumOp BroadcastOp
        CleanCacheOp CallKernelOp UploadOp
        AttentionOp CheckEndsOp GroupedMmadOp WideningMmadOp
        CheckIndicesOp ConfusionTransposeOp ConvertLayoutOp CopyOp CrossCoreSetOp
        CrossCoreWaitOp SyncAllOp
        DataCopyOp DataCopyPadOp DeQueOp DequantOp DuplicateOp Element EnQueOp
        FixpipeOp FreeTensorOp GatherOp GetTilingDataOp GetValueOp InitConstOp Instruction
        LoadBiasOp LoadData3DOp LoadScalesOp
        LaunchOp Layout LayoutAttr LoadDataOp LoadDataTransposeOp LoadDataV2Op MapOp MmadOp
        Nd2NzOp NonzeroOp OnVectorCoresOp Operator Order Pipe PipeBarrierOp QueueOp QueueType
        ReduceOp ReshapeOp Scalar SetFlagOp SetValueOp SliceOp SlotOp SoftmaxOp Space SpaceAttr
        SumPartsOp
        SwapAxesOp ThreadCopyOp ThreadIdxOp ThreadNumOp TilingKeyIsOp TransDataOp VectorAbsOp
        MoveCmpMaskOp VectorCastDequantOp VectorCompareOp VectorComparesOp VectorSelectOp
        VectorSelectsOp
        VectorAddOp VectorAddsOp VectorCastOp VectorDivOp VectorExpOp VectorLnOp VectorMaxOp
        VectorMaxsOp VectorMinOp VectorMinsOp VectorMulOp VectorMulsOp VectorReluOp VectorSqrtOp
        VectorSubOp ViewOp WaitFlagOp WholeReduceMaxOp WholeReduceMinOp WholeReduceSumOp YieldOp
        PrintOp
        BlockReduceMaxOp BlockReduceMinOp BlockReduceSumOp PairReduceSumOp
        CreateVecIndexOp VectorCopyOp VectorTransposeOp
        GatherBlocksOp GatherMaskOp VectorGatherOp
        ZeroOp ZeroPaddingOp buffer_type element_of layout_of shape_of space_of tensor_type""",
    "ascend_dialect.passes": "",
    "ascend_dialect.lowering": "lower",
    "ascend_dialect.runtime": """
        Engine Interpreter Launch NativeEngine PackedArray Plan Simulator Speller StepLimitError
        pack profile profile_recording tune""",
    "ascend_dialect.runtime.interpreter": """
        Printed
        Buffer Core Interpreter Placement PreparedOp Recording RunningBlock RunningLaunch Simulator
        Speller StepLimitError""",
    "ascend_dialect.runtime.native": "Cpu NativeEngine",
    "ascend_dialect.runtime.timing": "Profile profile profile_recording",
    "ascend_dialect.runtime.tuner": "MatmulTuning Tuning tune",
    "ascend_dialect.tools": "",
}
OPTIONS = {
    "ascend-lower": """
        to chip cores fusion pad_mode shape_flag_bit transpose_scratch saturate vector_width
        share_kernels""",
    "ascend-inline": "",
    "ascend-fold-dims": "",
    "convert-linalg-to-ascend": "",
    "convert-tensor-to-ascend": "",
    "convert-arith-to-ascend": "",
    "ascend-fold-layouts": "",
    "ascend-split-k": "fusion",
    "ascend-split-keys": "",
    "ascend-fuse-dequant": "fusion",
    "ascend-fuse-rows": "fusion",
    "ascend-fuse-epilogues": "fusion",
    "ascend-generalize": "",
    "ascend-pad": "pad_mode",
    "ascend-bufferize": "shape_flag_bit",
    "ascend-tile-grid": "share_kernels",
    "ascend-lower-queues": "",
    "ascend-tile-l1": "transpose_scratch",
    "convert-ascend-to-instructions": "saturate",
    "ascend-plan-memory": "",
    "ascend-insert-sync": "only_in_order",
    "convert-ascend-to-loops": "vector_width",
    "abi": "chip cores",
    "ascendc": "chip cores pad_mode entry project",
    "hivm": "chip cores pad_mode",
}
OPS = """
    gather confusion_transpose convert_layout reshape add nonzero swap_axes block_mmad dequant
    sum_parts attention
    map reduce yield softmax rms_norm layer_norm
    clean_cache call_kernel upload
    check_ends grouped_mmad widening_mmad
    launch check_indices block_idx block_num thread_idx thread_num get_tiling_data tiling_key_is
    on_vector_cores alloc slot view slice copy zero zero_padding data_copy data_copy_pad nd2nz
    load_bias load_data_3d load_scales
    init_const load_data load_data_transpose load_data_v2 mmad fixpipe trans_data_to_5hd vadd vsub
    vmul vmax vmin vrelu vadds vmuls vmaxs vmins vdiv vabs vsqrt vexp vln
    vreciprocal vrsqrt vleaky_relu vnot vand vor vshift_left vshift_right vaxpy vmul_add_dst
    vfused_mul_add vmul_add_relu vadd_relu vsub_relu vadd_relu_cast vsub_relu_cast vmul_cast
    vadd_deq_relu vcast_dequant vcompare vcompares vselect vselects move_cmp_mask
    whole_reduce_sum whole_reduce_max whole_reduce_min
    vcast brcb duplicate thread_copy get_value set_value set_flag wait_flag pipe_barrier
    print block_reduce_sum block_reduce_max block_reduce_min pair_reduce_sum
    concat extract permute strided
    vgather vgatherb gather_mask vcopy vtranspose create_vec_index
    cross_core_set cross_core_wait sync_all queue alloc_tensor enque deque free_tensor"""
FLAGS = {
    "run": """
        keep-going
        help version fusion stage passes engine chip cores entry max-steps auto-sync
        no-run input output expect
        save-input shape seed reference no-compare rtol each-pass profile trace plot json
        tiling key blocks threads""",
    "run kernel.cpp": """
        help cxx chip cores core entry blocks key tiling arg shape input output expect save-input
        seed rtol auto-sync time-limit keep-going profile trace plot attr include threads json""",
    "tune": "help version output chip cores entry shape candidate budget jobs top refused json",
}


@pytest.mark.parametrize("package", NAMES)
def test_python_names(package):
    module = import_module(package)
    listed = getattr(module, "__all__", [])
    pinned = set(NAMES[package].split())
    if module is ops:  # A new row of the table of functions is exported by itself.
        pinned |= {op.__name__ for op in VECTOR_OPS.values()}
    assert sorted(listed) == sorted(pinned)
    assert [name for name in listed if not getattr(module, name).__doc__] == []


def test_passes_targets_and_their_options():
    factories = UNIVERSE.all_passes | UNIVERSE.all_targets
    found = {name: {field.name for field in fields(make())} for name, make in factories.items()}
    assert found == {name: set(options.split()) for name, options in OPTIONS.items()}
    assert all(make().name == name for name, make in factories.items())


def test_op_names():
    assert {op.name for op in ASCEND.operations} == {f"ascend.{name}" for name in OPS.split()}


def test_every_op_and_attribute_is_exported():
    exported = [getattr(ops, name) for name in ops.__all__]
    assert [kind for kind in (*ASCEND.operations, *ASCEND.attributes) if kind not in exported] == []


@pytest.mark.parametrize("command", FLAGS)
def test_flags_and_that_the_manual_has_them(command, capsys):
    module, *file = command.split()
    with pytest.raises(SystemExit):
        import_module(f"ascend_dialect.tools.{module}").main([*file, "--help"])
    flags = set(re.findall(r"(?m)^  (?:-\w(?: \S+)?, )?--([\w-]+)", capsys.readouterr().out))
    assert flags == set(FLAGS[command].split())
    manual = "".join(page.read_text("utf-8") for page in (ROOT / "docs").glob("*.md"))
    assert flags - {"help", "version"} - set(re.findall(r"--([\w-]+)", manual)) == set()
