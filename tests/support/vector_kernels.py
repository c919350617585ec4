"""Kernels that run a few instructions on buffers in UB, and a way to run them on every engine."""

import numpy as np

from ascend_dialect.lowering import lower
from ascend_dialect.runtime import Interpreter, NativeEngine
from support import vector_reference as vector
from support.kernels import kernel
from support.reference import DTYPES

SIZE = 2048
ALL = "ascend.pipe_barrier ALL"


def in_ub(instructions, element, result=None):
    """%dst, %a and %b start as the three inputs. %n is 37, but only known at run time."""
    types = {"dst": result or element, "a": element, "b": element}
    blocks = {name: SIZE * np.dtype(DTYPES[type]).itemsize // 32 for name, type in types.items()}
    lines = ["%block = ascend.block_idx", "%n = arith.addi %block, %c37 : index"]
    for name, type in types.items():
        lines += [
            f"%{name} = ascend.alloc : ub<{SIZE}x{type}>",
            f"ascend.data_copy %{name}, %{name}_in blocks = {blocks[name]}",
        ]
    lines += [ALL, instructions, ALL, f"ascend.data_copy %y, %dst blocks = {blocks['dst']}"]
    arguments = [f"%{name}_in: memref<{SIZE}x{type}>" for name, type in types.items()]
    return kernel(", ".join([*arguments, f"%y: memref<{SIZE}x{types['dst']}>"]), "\n".join(lines))


def inputs(element, result=None):
    rng = np.random.default_rng(list(element.encode()))
    return [vector.random_bits(rng, SIZE, DTYPES[e]) for e in (result or element, element, element)]


def run(module, *arrays):
    """What every engine gives, which must be the same but for the payloads of NaNs."""
    got = Interpreter(module).call("f", *arrays)
    for other in NativeEngine(module), Interpreter(lower(module, vector_width=256)):
        again, bits = other.call("f", *arrays), f"u{got.itemsize}"
        with np.errstate(invalid="ignore"):
            assert ((got.view(bits) == again.view(bits)) | (got != got) & (again != again)).all()
    return got


def assert_equal(got, want):
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(got.astype(np.float64), want.astype(np.float64))
