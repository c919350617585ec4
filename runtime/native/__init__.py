"""The native engine: `loops` IR, translated to LLVM IR and run on host threads."""

from ascend_dialect.runtime.native.cpu import Cpu
from ascend_dialect.runtime.native.engine import NativeEngine

__all__ = ["Cpu", "NativeEngine"]
