"""Running IR with upstream MLIR's `mlir-opt` and `mlir-runner`."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from xdsl.dialects.func import FuncOp

from ascend_dialect.interface.loops_stage import FAULT
from ascend_dialect.runtime import Engine
from support.hivm import bytes_of, dtype_of

TO_LLVM = [
    "--convert-scf-to-cf",
    "--arith-expand",
    "--convert-vector-to-llvm",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]
LIBC = """
func.func private @read(i32, index, index) -> index
func.func private @write(i32, index, index) -> index
func.func private @abort()
"""


def run_tool(*command, text=None, **streams):
    streams.setdefault("stdout", subprocess.PIPE)
    done = subprocess.run(
        command, input=text, stderr=subprocess.PIPE, text=True, timeout=120, **streams
    )
    assert done.returncode == 0, (
        f"{command[0]} exited with {done.returncode}:\n{done.stderr[:3000]}"
    )
    return done.stdout


def driver(name, buffers, types, calls):
    """A `main` that reads the buffers from its input, calls `name` on them and on each list of
    indices in `calls`, and writes the buffers to its output."""
    lines = ["%c0 = arith.constant 0 : index"]
    lines += [f"%{file} = arith.constant {n} : i32" for n, file in enumerate(("in", "out"))]
    ends = []
    for n, data in enumerate(distinct(buffers)):
        type = f"memref<{data.nbytes}xi8>"
        arguments = f"%address{n}, %size{n}) : (i32, index, index) -> index"
        lines += [
            f"%size{n} = arith.constant {data.nbytes} : index",
            f"%bytes{n} = memref.alloc() {{alignment = 64}} : {type}",
            f"%address{n} = memref.extract_aligned_pointer_as_index %bytes{n} : {type} -> index",
            f"%read{n} = func.call @read(%in, {arguments}",
        ]
        ends.append(f"%written{n} = func.call @write(%out, {arguments}")
    numbers = [id(data) for data in distinct(buffers)]
    for n, (data, type) in enumerate(zip(buffers, types, strict=True)):
        count = data.nbytes // dtype_of(re.search(r"x(\w+)>", type)[1]).itemsize
        source, sizes = f"%bytes{numbers.index(id(data))}", f"%count{n}" * ("?" in type)
        lines += [
            f"%count{n} = arith.constant {count} : index",
            f"%view{n} = memref.view {source}[%c0][{sizes}] : memref<{data.nbytes}xi8> to {type}",
        ]
    lines += [f"%i{x} = arith.constant {x} : index" for x in {x for call in calls for x in call}]
    for call in calls:
        values = [*(f"%view{n}" for n in range(len(buffers))), *(f"%i{x}" for x in call)]
        signature = ", ".join([*types, *["index"] * len(call)])
        lines.append(f"func.call @{name}({', '.join(values)}) : ({signature}) -> ()")
    return "\n".join([LIBC, "func.func @driver() {", *lines, *ends, "return", "}"])


def distinct(buffers):
    """An input that is updated in place is also a result."""
    return list({id(data): data for data in buffers}.values())


def call_with_runner(module, name, buffers, types, calls, extra=""):
    """`module` is text that ends with its closing brace. The buffers are updated in place."""
    text = module.rstrip().removesuffix("}") + extra + driver(name, buffers, types, calls) + "}"
    libraries = Path(shutil.which("mlir-runner")).resolve().parents[1] / "lib"
    library = min(libraries.glob("libmlir_c_runner_utils.*"))
    with tempfile.TemporaryDirectory() as folder:
        program, before, after = (Path(folder, file) for file in ("llvm.mlir", "before", "after"))
        run_tool("mlir-opt", *TO_LLVM, "-o", program, text=text)
        with before.open("wb") as file:
            for data in distinct(buffers):
                data.tofile(file)
        options = ["-O1", "-e=driver", "--entry-point-result=void", f"--shared-libs={library}"]
        with before.open("rb") as source, after.open("wb") as sink:
            run_tool("mlir-runner", program, *options, stdin=source, stdout=sink)
        with after.open("rb") as file:
            for data in distinct(buffers):
                written = np.fromfile(file, np.uint8, data.nbytes)
                if data.flags.writeable:
                    bytes_of(data)[:] = written


class UpstreamEngine(Engine):
    """For a module at the loops stage."""

    def _run_host(self, name, buffers, sizes):
        module, fault = self.program.module.clone(), ""
        for op in list(module.ops):
            if isinstance(op, FuncOp) and op.sym_name.data == FAULT:
                parameters = ", ".join(f"%x{n}: {t}" for n, t in enumerate(op.function_type.inputs))
                fault = f"func.func @{FAULT}({parameters}) {{ call @abort() : () -> () return }}"
                module.body.block.erase_op(op)
        types = ["memref<?xi8>"] * len(buffers)
        call_with_runner(str(module), name, buffers, types, [sizes], fault)

    def _run_kernel(self, name, arguments, blocks, threads, key):
        raise AssertionError("only hosts are run")
