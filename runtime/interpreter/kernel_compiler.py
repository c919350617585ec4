"""The compiler of hosts and kernels, which can also count their scalar code for a recording."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, SSAValue

from ascend_dialect.runtime.codegen.compiler import Compiler, Plugin
from ascend_dialect.runtime.interpreter.prepared import HardwareOp
from ascend_dialect.runtime.interpreter.recording import scalar_cycles


class KernelCompiler(Compiler):
    def __init__(
        self,
        entry: FuncOp,
        functions: Mapping[str, FuncOp],
        plugins: Sequence[Plugin],
        counts_steps: bool,
        record: bool,
    ) -> None:
        self._record = record
        super().__init__(entry, functions, plugins, counts_steps)

    @property
    def owns_scalar_code(self) -> bool:
        """Whether the code being compiled is charged to the core that runs it."""
        return True

    def block(self, block: Block, yield_to: Sequence[SSAValue] = ()) -> None:
        cycles = scalar_cycles(block) - sum(isinstance(op, HardwareOp) for op in block.ops)
        if cycles and self._record and self.owns_scalar_code:
            self.source.line(f"{self.core}.scalar_cycles += {cycles}")
        super().block(block, yield_to)
