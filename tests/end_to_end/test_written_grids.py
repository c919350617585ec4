"""Operators in a kernel that a user wrote, on tiles far larger than the on-chip memories."""

import re

import pytest

from ascend_dialect import CompileError, parse
from ascend_dialect.lowering.pipeline import LowerPass, pass_named
from ascend_dialect.reader.context import make_context
from ascend_dialect.runtime import Interpreter, NativeEngine
from support import cases


def as_kernel(source, kind):
    """The one operator of `source`, applied by a single core to its whole buffers."""
    header, line, *_ = source.replace("tensor<", "memref<").split("\n")
    arguments, result = re.fullmatch(r"func.func @f\((.*)\) -> (.*) \{", header).groups()
    op, clauses = re.fullmatch(r" *%\w+ = (.*%\w+)(.*)", line).groups()
    return f"""
    func.func @f({arguments}, %out: {result}) attributes {{ascend.kernel = "{kind}"}} {{
      {op} into %out{clauses}
      return
    }}"""


def lowered(source):
    module, context = parse(source), make_context()
    LowerPass("instructions").apply(context, module)
    pass_named("ascend-insert-sync")().apply(context, module)
    return module


@pytest.mark.parametrize(
    ("case", "kind"),
    [
        (cases.matmul(70, 50, 90, clauses="l1 [32, 16, 48] preload", batch=((2,), ())), "cube"),
        (cases.dequant([2, 70, 300]), "vector"),
        (cases.add([3, 9001], "f32"), "vector"),
        (cases.add([20, 50], layout="NZ"), "vector"),
        (cases.add([20, 50], layout="DN"), "vector"),
        (cases.gather(50, 30, 2100), "vector"),
        (cases.convert_layout([2, 160, 320], "f16", "DN", "NZ"), "vector"),
        (cases.transpose("NZ2ND_0213", (2, 9, 300, 64)), "vector"),
        (cases.transpose("ND2ND_ONLY", (150, 170), "f32"), "vector"),
    ],
)
def test_one_core_takes_a_whole_tensor(case, kind):
    module = lowered(as_kernel(case.source, kind))
    for engine in (Interpreter, NativeEngine):
        case.assert_gives(engine(module).call("f", *case.arguments))


@pytest.mark.parametrize(
    ("case", "kind", "message"),
    [
        (cases.matmul(4, 4, 4), "vector", "ascend.block_mmad needs a cube core"),
        (cases.add([4]), "cube", "ascend.add needs a vector core"),
        (cases.add([32, 32], layout="NN"), "vector", "works on ND tiles"),
        (cases.convert_layout([4], "f16", "ND", "ND"), "vector", "works on matrices"),
    ],
)
def test_what_a_kernel_cannot_hold(case, kind, message):
    with pytest.raises(CompileError, match=message):
        lowered(as_kernel(case.source, kind))
