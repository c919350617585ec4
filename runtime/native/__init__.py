"""The native engine: `loops` IR, translated to LLVM IR and run on host threads.

`translation` walks each function, with `control`, `arithmetic` and `memory` for its ops, and prints
LLVM IR through `writer`. `cpu` compiles and loads that, and `thread_pool` runs it.
"""

from ascend_dialect.runtime.native.cpu import Cpu
from ascend_dialect.runtime.native.engine import NativeEngine

__all__ = ["Cpu", "NativeEngine"]
