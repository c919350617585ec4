"""The attributes that people write on a module or a function, where a slip would go unnoticed."""

from difflib import get_close_matches

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp

from ascend_dialect.errors import CompileError, unknown_name
from ascend_dialect.interface.contract import DISJOINT_WRITES, IN_ORDER, KERNEL
from ascend_dialect.interface.kernel_defaults import BLOCKS, THREADS, TILING_DATA
from ascend_dialect.interface.roles import ELEMENTWISE_UPDATE
from ascend_dialect.ops.module_attrs import CHIP, CORES

SETTINGS = {
    CHIP: ("module", 'The chip, such as `"910B1"`, which is the default'),
    CORES: ("module", "The number of AI cores, in place of the chip's"),
    KERNEL: ("function", 'Makes it a kernel: `"vector"`, `"cube"`, `"mix"` or `"simt"`'),
    BLOCKS: ("function", "The blocks of a hand-written kernel; 1 by default"),
    THREADS: ("function", "The threads in each block of a hand-written SIMT kernel; 1 by default"),
    TILING_DATA: ("function", 'Its tiling struct, as `[{name = "m", type = "ui32"}]`'),
    IN_ORDER: ("function", "The kernel means what it does in program order, and wants flags added"),
    DISJOINT_WRITES: ("function", "Its copies never overlap before a read, so need fewer barriers"),
    ELEMENTWISE_UPDATE: ("function", "It reads an in-place element only to compute its new value"),
}
"""What each goes on, and what it means."""

_PREFIX = "ascend."


def verify_settings(module: ModuleOp) -> None:
    """Refuse a setting that is misspelt or misplaced. Other names are the compiler's records."""
    bare = [name.removeprefix(_PREFIX) for name in SETTINGS]
    for op in (module, *(op for op in module.ops if isinstance(op, FuncOp))):
        for name in op.attributes:
            if name in SETTINGS:
                place = SETTINGS[name][0]
                if (place == "module") != (op is module):
                    raise CompileError(f"{name} belongs on the {place}", op)
            elif name.startswith(_PREFIX):
                written = name.removeprefix(_PREFIX).lower()
                if get_close_matches(written, bare, cutoff=0.75):
                    raise CompileError(unknown_name("attribute", name, SETTINGS), op)
