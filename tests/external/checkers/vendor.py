"""Running an export through the vendor's compiler, and through its conversion for CPUs."""

import re
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from xdsl.context import Context
from xdsl.dialects import arith
from xdsl.dialects.builtin import Builtin, IndexType, ModuleOp, i64
from xdsl.parser import Parser
from xdsl.rewriter import Rewriter

from checkers.flags import FlaggedCore
from checkers.upstream import call_with_runner, run_tool
from support.hivm import HivmEngine, export, name_of

LAST_STEP = "error: External hivmc run fails"
"""`hivmc` only ships with CANN."""
TO_LOOPS = ("--convert-linalg-to-loops", "--expand-strided-metadata", "--lower-affine")
QUERIES = ("hivm.hir.get_block_idx", "hivm.hir.get_block_num")


def compile_export(text):
    """What `bishengir-compile` hands to its last step."""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "export.mlir")
        source.write_text(text)
        options = ["--target=Ascend910B1", f"--save-temps={folder}", "-o", Path(folder, "kernel")]
        done = subprocess.run(
            ["bishengir-compile", source, *options], capture_output=True, text=True, timeout=60
        )
        errors = [line for line in done.stderr.splitlines() if "error:" in line]
        reached = done.returncode == 0 or (len(errors) == 1 and LAST_STEP in errors[0])
        assert reached, f"bishengir-compile stopped early:\n{done.stderr[:3000]}"
        compiled = Path(folder, "module.hivm.opt.mlir")
        generic = run_tool("bishengir-opt", compiled, "--lower-affine", "--mlir-print-op-generic")
    context = Context(allow_unregistered=True)
    context.load_dialect(Builtin)
    return Parser(context, generic).parse_module()


@cache
def device_library():
    """The bitcode that `hivmc` links 910B kernels with."""
    folder = Path(shutil.which("bishengir-compile")).resolve().parents[1] / "lib"
    return b"".join((folder / f"meta_op.{core}.c220.bc").read_bytes() for core in ("aic", "aiv"))


class CompiledEngine(HivmEngine):
    """Runs the vendor's addresses, flags and library calls."""

    CORE = FlaggedCore

    def __init__(self, module, text=None):
        super().__init__(module, compile_export(text or str(export(module))))
        for op in self.exported.walk():
            if name_of(op) == "func.call":
                callee = op.properties["callee"].string_value()
                is_defined = f"_mlir_ciface_{callee}".encode() in device_library()
                assert is_defined, f"the device library has no {callee}"


class ConvertedEngine(HivmEngine):
    """Runs each kernel with `mlir-runner`, after the vendor's conversion to upstream dialects."""

    def run_blocks(self, name, blocks, arguments):
        kernel = self.kernels[name].clone()
        types = [re.sub(r", #hivm.*?>", "", str(value.type)) for value in kernel.args]
        _take_grid_as_arguments(kernel)
        conversion = "--execution-engine-convert-hivm-to-upstream"
        converted = run_tool("bishengir-opt", conversion, text=str(ModuleOp([kernel])))
        converted = run_tool("mlir-opt", *TO_LOOPS, text=converted)
        calls = [(block, blocks) for block in range(blocks)]
        # A kernel written by hand need not take tiling data.
        call_with_runner(converted, name, arguments[: len(types)], types, calls)


def _take_grid_as_arguments(kernel):
    """The conversion knows nothing of blocks or of double buffering."""
    body = kernel.body.block
    grid = {query: body.insert_arg(IndexType(), len(body.args)) for query in QUERIES}
    for op in list(kernel.walk()):
        if op.name in grid:
            Rewriter.replace_op(op, arith.IndexCastOp(grid[op.name], i64))
        elif op.name == "annotation.mark":
            Rewriter.erase_op(op)
    kernel.update_function_type()
    kernel.attributes.clear()
