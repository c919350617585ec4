"""A matmul's clauses as CATLASS's template arguments.

Each of its kernels calls `BlockMmad` in the way that only some dispatch policies offer, so the
kernel is chosen first. The pairs are those of CATLASS's examples.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

from ascend_dialect.core.elements import BF16, I8
from ascend_dialect.core.layout import ND
from ascend_dialect.hardware.chips import A2
from ascend_dialect.ops.attributes import layout_of
from ascend_dialect.ops.operators.clauses import MatmulClauses
from ascend_dialect.ops.operators.grouped import GroupedMmadOp
from ascend_dialect.ops.operators.matmul import BlockMmadOp
from ascend_dialect.ops.operators.scheduled import MatmulOperator
from ascend_dialect.ops.operators.widening import WideningMmadOp
from ascend_dialect.passes.tiling.matmul_tiles import USUAL_BLOCK, MatmulProblem, on_cube

_DEPTH_BYTES = 512, 128
_UNIT_FLAG = "/*unit flag*/ {unit_flag}"
_SHUFFLED = _UNIT_FLAG + ", /*shuffle K*/ {shuffle_k}"
_STAGES = "/*stages*/ 1, 2, 2, 2, 1"
_PINGPONG = f"Pingpong<{_UNIT_FLAG}>"
_PRELOADING = "preload", "shuffle_k"


class Kernel(Enum):
    """Its class in `Gemm::Kernel`, its policy, and the clauses besides tiles that it follows."""

    BASIC = "BasicMatmul", _PINGPONG, ()
    OPTIMIZED = "OptimizedMatmul", f"Preload<{_SHUFFLED}>", (*_PRELOADING, "pad")
    SPLIT_K = "SplitkMatmul", _PINGPONG, ("split_k",)
    PADDING_SPLIT_K = "PaddingSplitkMatmul", _PINGPONG, ("pad", "split_k")
    BATCHED = "BatchedMatmul", _PINGPONG, ()
    BIAS = "MatmulBias", f"PingpongBias<{_UNIT_FLAG}>", ()
    EPILOGUE = "MatmulEpilogue", _PINGPONG, ()
    QUANTISED = (
        "QuantMatmulMultiStageWorkspace",
        f"PreloadAsyncWithCallback<{_STAGES}, {_SHUFFLED}>",
        _PRELOADING,
    )
    GROUPED = "GroupedMatmulSliceM", f"PreloadAsync<{_STAGES}, {_SHUFFLED}>", _PRELOADING
    WIDENING = "W8A16Matmul", f"PingPongWithPrologue<{_UNIT_FLAG}>", ()


def default_clauses(problem: MatmulProblem) -> MatmulClauses:
    """For f16, 128x256x256 and 128x256x64; other types take as many bytes."""
    l1, l0 = ((*USUAL_BLOCK, depth // problem.element.size) for depth in _DEPTH_BYTES)
    return MatmulClauses(l1, l0, (3, 0))


@dataclass(frozen=True)
class Target:
    """What decides a matmul's kernel and policy, apart from its clauses."""

    kernel: Kernel | None = None
    """None if CATLASS has none for A2 that fits. For `BASIC`, the clauses may ask for another."""
    has_unit_flag: bool = True
    is_batched: bool = False

    @staticmethod
    def of(op: MatmulOperator, problem: MatmulProblem) -> Target:
        """`op` has absorbed its epilogue."""
        is_batched = problem.batch > 1 and not isinstance(op, GroupedMmadOp)
        return Target(_kernel_for(op, problem), problem.element != I8, is_batched)

    def lines(self, clauses: MatmulClauses) -> list[str]:
        kernel = _plain_kernel(clauses) if self.kernel is Kernel.BASIC else self.kernel
        name, policy, followed = ("", "", ()) if kernel is None else kernel.value
        l1, l0, swizzle = (
            ", ".join(map(str, numbers or ()))
            for numbers in (clauses.l1, clauses.l0, clauses.swizzle)
        )
        scheduler = f"{'Splitk' * ('split_k' in followed)}GemmIdentityBlockSwizzle"
        tiles = [
            f"using L1TileShape = GemmShape<{l1}>;",
            f"using L0TileShape = GemmShape<{l0}>;",
            f"using BlockScheduler = Gemm::Block::{scheduler}<{swizzle}>;",
        ]
        if kernel is None:
            return ["// We know of no CATLASS kernel for this matmul on this chip.", *tiles]
        flags = {"unit_flag": self.has_unit_flag, "shuffle_k": clauses.shuffle_k}
        policy = policy.format(**{flag: str(value).lower() for flag, value in flags.items()})
        use = ", on each matrix of the batch" * (self.is_batched and kernel is not Kernel.BATCHED)
        use += f", with K in {clauses.splits} parts" * ("split_k" in followed)
        use += ", with the operands padded" * (clauses.pad and "pad" in followed)
        lines = [f"// For Gemm::Kernel::{name}{use}.", *tiles]
        lines.append(f"using DispatchPolicy = Gemm::MmadAtlasA2{policy};")
        switches = {x: getattr(clauses, x) for x in (*_PRELOADING, "pad")}
        switches["split_k"] = clauses.splits > 1
        if lacking := [x for x, is_on in switches.items() if is_on and x not in followed]:
            lines.append(f"// The modelled time has {' and '.join(lacking)}, which it lacks.")
        return lines


def _kernel_for(op: MatmulOperator, problem: MatmulProblem) -> Kernel | None:
    # CATLASS's BlockMmad writes only row-major results, and takes no bias in bf16.
    if problem.chip.family is not A2 or layout_of(op.output) != ND or problem.bias == BF16:
        return None
    if isinstance(op, WideningMmadOp):
        return Kernel.WIDENING if op.weight_element == I8 else None
    if not isinstance(op, BlockMmadOp):
        return Kernel.GROUPED
    if on_cube(op, problem.chip) is None:
        return Kernel.QUANTISED if problem.element == I8 else Kernel.EPILOGUE
    if problem.bias is not None:
        return Kernel.BIAS
    return Kernel.BATCHED if problem.batch > 1 else Kernel.BASIC


def _plain_kernel(clauses: MatmulClauses) -> Kernel:
    if clauses.splits > 1:
        return Kernel.PADDING_SPLIT_K if clauses.pad else Kernel.SPLIT_K
    return Kernel.OPTIMIZED if clauses.preload or clauses.shuffle_k or clauses.pad else Kernel.BASIC
