"""What one core, or one SIMT thread, runs of a kernel."""

from __future__ import annotations

from collections.abc import Callable, Generator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from xdsl.dialects import cf, scf
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ascend_dialect.hardware.chips import CoreKind
from ascend_dialect.interface.contract import KernelKind, core_of, kind_of
from ascend_dialect.lowering.ascendc.analysis import Liveness
from ascend_dialect.lowering.ascendc.body import BodyWriter
from ascend_dialect.lowering.ascendc.buffers import Buffers
from ascend_dialect.lowering.ascendc.calls import CallWriter, element_code
from ascend_dialect.lowering.ascendc.cpp import (
    Code,
    Names,
    Source,
    binary,
    integer,
    plus,
    subscript,
    unary,
)
from ascend_dialect.lowering.ascendc.helpers import Helpers
from ascend_dialect.lowering.ascendc.printing import write_print
from ascend_dialect.lowering.ascendc.refusal import refuse
from ascend_dialect.lowering.ascendc.structs import Structs
from ascend_dialect.ops.instructions.scalar import GetValueOp, SetValueOp, ThreadCopyOp
from ascend_dialect.ops.instructions.sync import FlagOp
from ascend_dialect.ops.module_attrs import chip_of
from ascend_dialect.ops.structure.buffers import AllocOp, SliceOp, SlotOp, StridedOp, ViewOp
from ascend_dialect.ops.structure.debug import PrintOp
from ascend_dialect.ops.structure.launch import (
    BlockIdxOp,
    BlockNumOp,
    GetTilingDataOp,
    GridQuery,
    OnVectorCoresOp,
    ThreadIdxOp,
    ThreadNumOp,
    TilingKeyIsOp,
)

STRUCTURE_OPS = (
    *(AllocOp, SlotOp, ViewOp, SliceOp, StridedOp, GridQuery, GetTilingDataOp, TilingKeyIsOp),
    *(OnVectorCoresOp, PrintOp, ThreadCopyOp),
)
"""The ops of a kernel that are no call of Ascend C, and so have no spelling of their own."""

_RESERVED_EVENT_IDS = (6, 7)
_CORE_QUERIES: dict[type[GridQuery], str] = {
    BlockIdxOp: "AscendC::GetBlockIdx()",
    BlockNumOp: "AscendC::GetBlockNum()",
}
_THREAD_QUERIES: dict[type[GridQuery], str] = {
    BlockIdxOp: "blockIdx.x",
    BlockNumOp: "gridDim.x",
    ThreadIdxOp: "threadIdx.x",
    ThreadNumOp: "blockDim.x",
}


@dataclass(frozen=True)
class Tiling:
    """How a kernel learns its tiling, which differs between an operator and a direct launch."""

    fields: Mapping[str, str]
    """The expression for each scalar of the struct, by its path."""
    key_test: Callable[[int], str]


class KernelBody(BodyWriter):
    def __init__(
        self,
        kernel: FuncOp,
        core: CoreKind,
        out: Source,
        names: Names,
        helpers: Helpers,
        tiling: Tiling,
        pointer_space: str | None = None,
    ) -> None:
        live = Liveness(kernel, lambda op: core_of(op) is core)
        super().__init__(kernel, live, out, names, helpers)
        self.core, self.kind, self.tiling = core, kind_of(kernel), tiling
        self.buffers = Buffers(self, pointer_space)
        self._structs = Structs(out, names, self.fresh)
        self._has_warned_of_ids = False

    @contextmanager
    def scope(self, head: str) -> Generator[None]:
        with self._structs.scope(), super().scope(head):
            yield

    def write_op(self, op: Operation) -> None:
        match op:
            case scf.ForOp() | scf.WhileOp() if not self._structs.is_in_loop:
                with self._structs.outermost_loop():
                    super().write_op(op)
            case AllocOp():
                self.buffers.alloc(op)
            case SlotOp():
                self.buffers.slot(op)
            case ViewOp():
                self.buffers.view(op)
            case SliceOp() | StridedOp():
                refuse(op, "a slice", "DumpTensor prints only a whole buffer")
            case GridQuery():
                self.bind(op.result, self._query(op))
            case GetTilingDataOp():
                self.bind(op.result, Code(self.tiling.fields[op.field.data]))
            case TilingKeyIsOp():
                self._key_test(op)
            case OnVectorCoresOp():
                self.codes[op.body.block.args[0]] = Code("AscendC::GetSubBlockIdx()")
                self.write_block(op.body.block)
            case PrintOp():
                write_print(self, op, is_thread=self.kind is KernelKind.SIMT)
            case cf.AssertOp():
                with self.scope(f"if ({unary('!', self.code(op.arg))})"):
                    self.out.comment(op.msg.data)
                    self.out.line(
                        "__trap();" if self.kind is KernelKind.SIMT else "AscendC::Trap();"
                    )
            case _ if op.dialect_name() != "ascend":
                super().write_op(op)
            case _ if self.kind is KernelKind.SIMT:
                self._thread_access(op)
            case _:
                if isinstance(op, FlagOp):
                    self._warn_of_reserved_id(op)
                CallWriter(self, op, self._structs).write()

    def _warn_of_reserved_id(self, op: FlagOp) -> None:
        most = op.id if isinstance(op.id, int) else self.signs.most(op.id)
        if most in _RESERVED_EVENT_IDS and not self._has_warned_of_ids:
            self._has_warned_of_ids = True
            self.out.comment(
                f"Warning: {op.event.data} uses event id {most} here. The vendor reserves ids 6 "
                "and 7 in kernels with static tensors, so give each such flag a lower id."
            )

    def _query(self, op: GridQuery) -> Code:
        code = Code((_THREAD_QUERIES if self.kind is KernelKind.SIMT else _CORE_QUERIES)[type(op)])
        is_numbered_apart = self.kind is KernelKind.MIX and self.core is CoreKind.VECTOR
        if isinstance(op, BlockIdxOp) and is_numbered_apart:
            return binary(code, "/", integer(chip_of(op).family.vector_cores_per_core))
        return code

    def _key_test(self, op: TilingKeyIsOp) -> None:
        """TILING_KEY_IS may only be the condition of an `if` that has no `else`."""
        if self.kind is KernelKind.SIMT:
            refuse(op, "a tiling key in a SIMT kernel")
        key, users = op.key.value.data, self.live.users[op.result]
        test = self.tiling.key_test(key)
        if all(isinstance(user, scf.IfOp) and not self.has_else(user) for user in users):
            self.codes[op.result] = Code(test, precedence=0)
            return
        name = self.names.fresh(op.result.name_hint or f"is_key_{key}")
        self.out.line(f"bool {name} = false;")
        with self.scope(f"if ({test})"):
            self.out.line(f"{name} = true;")
        self.codes[op.result] = Code(name, is_narrow=True)

    def _thread_access(self, op: Operation) -> None:
        """A thread has no instructions: it reads and writes GM through pointers."""
        if not isinstance(op, GetValueOp | SetValueOp | ThreadCopyOp):
            refuse(op, f"{op.name} in a SIMT kernel")

        def element(buffer: int, position: Code) -> Code:
            start = self.code(op.offsets[buffer])
            return subscript(self.code(op.buffers[buffer]), plus(start, position))

        if isinstance(op, ThreadCopyOp):
            with self.names.scope():
                i, count = Code(self.names.fresh("column")), self.code(op.fields["count"])
                with self.scope(f"for (int64_t {i} = 0; {binary(i, '<', count)}; ++{i})"):
                    self.out.line(f"{element(0, i)} = {element(1, i)};")
        elif isinstance(op, SetValueOp):
            self.out.line(f"{element(0, integer(0))} = {element_code(self, op, 'value')};")
        elif self.is_live(op.result):
            self.bind(op.result, element(0, integer(0)))
