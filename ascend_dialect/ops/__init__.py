"""The `ascend` dialect: every op and attribute, and what it takes to build their types.

docs/extending.md shows how to build a program from them, and how to write a pass.
"""

from typing import TYPE_CHECKING

from ascend_dialect.core.elements import Element
from ascend_dialect.core.layout import Layout, Order
from ascend_dialect.hardware.chips import Pipe, Space
from ascend_dialect.ops.attributes import (
    LayoutAttr,
    SpaceAttr,
    buffer_type,
    element_of,
    layout_of,
    shape_of,
    space_of,
    tensor_type,
)
from ascend_dialect.ops.dialect import ASCEND
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.comparisons import (
    MoveCmpMaskOp,
    VectorCompareOp,
    VectorComparesOp,
    VectorSelectOp,
    VectorSelectsOp,
)
from ascend_dialect.ops.instructions.cube import MmadOp
from ascend_dialect.ops.instructions.dma import DataCopyOp, DataCopyPadOp, InitConstOp, Nd2NzOp
from ascend_dialect.ops.instructions.fixpipe import FixpipeOp
from ascend_dialect.ops.instructions.gathers import GatherBlocksOp, GatherMaskOp, VectorGatherOp
from ascend_dialect.ops.instructions.load_3d import LoadData3DOp
from ascend_dialect.ops.instructions.loads import LoadDataOp, LoadDataTransposeOp, LoadDataV2Op
from ascend_dialect.ops.instructions.moves import (
    BroadcastOp,
    CreateVecIndexOp,
    DuplicateOp,
    TransDataOp,
    VectorCopyOp,
    VectorTransposeOp,
)
from ascend_dialect.ops.instructions.reductions import (
    BlockReduceMaxOp,
    BlockReduceMinOp,
    BlockReduceSumOp,
    PairReduceSumOp,
    WholeReduceMaxOp,
    WholeReduceMinOp,
    WholeReduceSumOp,
)
from ascend_dialect.ops.instructions.scalar import (
    CleanCacheOp,
    GetValueOp,
    SetValueOp,
    ThreadCopyOp,
)
from ascend_dialect.ops.instructions.sync import (
    CrossCoreSetOp,
    CrossCoreWaitOp,
    PipeBarrierOp,
    SetFlagOp,
    SyncAllOp,
    WaitFlagOp,
)
from ascend_dialect.ops.instructions.tables import LoadBiasOp, LoadScalesOp
from ascend_dialect.ops.instructions.vector import VECTOR_OPS, VectorCastDequantOp, VectorCastOp
from ascend_dialect.ops.operators.attention import AttentionOp
from ascend_dialect.ops.operators.base import Operator
from ascend_dialect.ops.operators.epilogues import SumPartsOp
from ascend_dialect.ops.operators.gather import GatherOp
from ascend_dialect.ops.operators.grouped import GroupedMmadOp
from ascend_dialect.ops.operators.layouts import ConvertLayoutOp, ReshapeOp, SwapAxesOp
from ascend_dialect.ops.operators.map import MapOp
from ascend_dialect.ops.operators.matmul import BlockMmadOp
from ascend_dialect.ops.operators.nonzero import NonzeroOp
from ascend_dialect.ops.operators.regions import ReduceOp, YieldOp
from ascend_dialect.ops.operators.rows import AddOp, DequantOp, LayerNormOp, RmsNormOp, SoftmaxOp
from ascend_dialect.ops.operators.scalars import Scalar
from ascend_dialect.ops.operators.sizes import dim
from ascend_dialect.ops.operators.transpose import ConfusionTransposeOp
from ascend_dialect.ops.operators.views import ConcatOp, ExtractOp, PermuteOp
from ascend_dialect.ops.operators.widening import WideningMmadOp
from ascend_dialect.ops.structure.buffers import AllocOp, SliceOp, SlotOp, StridedOp, ViewOp
from ascend_dialect.ops.structure.debug import PrintOp
from ascend_dialect.ops.structure.host import CallKernelOp, UploadOp
from ascend_dialect.ops.structure.launch import (
    BlockIdxOp,
    BlockNumOp,
    CheckEndsOp,
    CheckIndicesOp,
    GetTilingDataOp,
    LaunchOp,
    OnVectorCoresOp,
    ThreadIdxOp,
    ThreadNumOp,
    TilingKeyIsOp,
)
from ascend_dialect.ops.structure.queues import (
    AllocTensorOp,
    DeQueOp,
    EnQueOp,
    FreeTensorOp,
    QueueOp,
    QueueType,
)
from ascend_dialect.ops.structure.tiles import CopyOp, ZeroOp, ZeroPaddingOp

__all__ = [
    "ASCEND",
    "AddOp",
    "AllocOp",
    "AllocTensorOp",
    "AttentionOp",
    "BlockIdxOp",
    "BlockMmadOp",
    "BlockNumOp",
    "BlockReduceMaxOp",
    "BlockReduceMinOp",
    "BlockReduceSumOp",
    "BroadcastOp",
    "CallKernelOp",
    "CheckEndsOp",
    "CheckIndicesOp",
    "CleanCacheOp",
    "ConcatOp",
    "ConfusionTransposeOp",
    "ConvertLayoutOp",
    "CopyOp",
    "CreateVecIndexOp",
    "CrossCoreSetOp",
    "CrossCoreWaitOp",
    "DataCopyOp",
    "DataCopyPadOp",
    "DeQueOp",
    "DequantOp",
    "DuplicateOp",
    "Element",
    "EnQueOp",
    "ExtractOp",
    "FixpipeOp",
    "FreeTensorOp",
    "GatherBlocksOp",
    "GatherMaskOp",
    "GatherOp",
    "GetTilingDataOp",
    "GetValueOp",
    "GroupedMmadOp",
    "InitConstOp",
    "Instruction",
    "LaunchOp",
    "LayerNormOp",
    "Layout",
    "LayoutAttr",
    "LoadBiasOp",
    "LoadData3DOp",
    "LoadDataOp",
    "LoadDataTransposeOp",
    "LoadDataV2Op",
    "LoadScalesOp",
    "MapOp",
    "MmadOp",
    "MoveCmpMaskOp",
    "Nd2NzOp",
    "NonzeroOp",
    "OnVectorCoresOp",
    "Operator",
    "Order",
    "PairReduceSumOp",
    "PermuteOp",
    "Pipe",
    "PipeBarrierOp",
    "PrintOp",
    "QueueOp",
    "QueueType",
    "ReduceOp",
    "ReshapeOp",
    "RmsNormOp",
    "Scalar",
    "SetFlagOp",
    "SetValueOp",
    "SliceOp",
    "SlotOp",
    "SoftmaxOp",
    "Space",
    "SpaceAttr",
    "StridedOp",
    "SumPartsOp",
    "SwapAxesOp",
    "SyncAllOp",
    "ThreadCopyOp",
    "ThreadIdxOp",
    "ThreadNumOp",
    "TilingKeyIsOp",
    "TransDataOp",
    "UploadOp",
    "VectorCastDequantOp",
    "VectorCastOp",
    "VectorCompareOp",
    "VectorComparesOp",
    "VectorCopyOp",
    "VectorGatherOp",
    "VectorSelectOp",
    "VectorSelectsOp",
    "VectorTransposeOp",
    "ViewOp",
    "WaitFlagOp",
    "WholeReduceMaxOp",
    "WholeReduceMinOp",
    "WholeReduceSumOp",
    "WideningMmadOp",
    "YieldOp",
    "ZeroOp",
    "ZeroPaddingOp",
    "buffer_type",
    "dim",
    "element_of",
    "layout_of",
    "shape_of",
    "space_of",
    "tensor_type",
]

# VectorAddOp, VectorExpOp and the rest: one for each row of the table of functions.
_FROM_THE_TABLE = {op.__name__: op for op in VECTOR_OPS.values()}
globals().update(_FROM_THE_TABLE)
__all__.extend(_FROM_THE_TABLE)  # pyright: ignore[reportUnsupportedDunderAll]

if TYPE_CHECKING:

    def __getattr__(name: str) -> type[Instruction]: ...
