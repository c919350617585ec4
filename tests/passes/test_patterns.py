"""What the rewrite patterns and the effect traits promise, whichever pass uses them."""

import pytest
from xdsl.context import Context
from xdsl.pattern_rewriter import RewritePattern
from xdsl.transforms.common_subexpression_elimination import cse
from xdsl.transforms.dead_code_elimination import region_dce

from ascend_dialect import CompileError, parse
from ascend_dialect.builder.cleanup import tidy
from ascend_dialect.builder.patterns import rewrite_once
from ascend_dialect.errors import Location
from ascend_dialect.passes.tensor.fold_layouts import FoldLayoutsPass
from ascend_dialect.passes.tensor.pad import PadPass

ND = "tensor<40x40xf16>"
NZ = "tensor<40x40xf16, #ascend.layout<nz>>"


def function(*lines, result=ND):
    module = parse("\n".join([f"func.func @f(%x: {ND}) -> {result} {{", *lines, "}"]))
    return module, module.body.block.first_op


def summary(f):
    """Each op but the return: its name, its result's hint and its line."""
    *ops, _ = f.body.block.ops
    return [(op.name, op.results[0].name_hint, Location.of(op).line) for op in ops]


def test_xdsl_merges_and_erases_operators_on_tensors():
    square = f"ascend.block_mmad %x, %x : ({ND}, {ND}) -> {ND}"
    _, f = function(
        f"%one = {square}",
        f"%same = {square}",
        f"%dead = ascend.convert_layout %one : ({ND}) -> {NZ}",
        f"%y = ascend.block_mmad %one, %same : ({ND}, {ND}) -> {ND}",
        f"func.return %y : {ND}",
    )
    region_dce(f.body)
    cse(f)
    assert summary(f) == [("ascend.block_mmad", "one", 2), ("ascend.block_mmad", "y", 5)]


def test_tidy_keeps_operators_on_buffers_and_knows_remui_to_be_pure():
    buffer = "memref<40x40xf16>"
    square = f"ascend.block_mmad %x, %x into %y : ({buffer}, {buffer}) -> {buffer}"
    module = parse(f"""func.func private @f(%x: {buffer}, %y: {buffer}, %n: index) {{
      %unused = arith.remui %n, %n : index
      {square}
      {square}
      func.return
    }}""")
    tidy(f := module.body.block.first_op)
    assert [op.name for op in f.body.block.ops] == [*["ascend.block_mmad"] * 2, "func.return"]


def test_a_long_chain_of_conversions_folds_into_its_producer():
    lines = [f"%v0 = ascend.block_mmad %x, %x : ({ND}, {ND}) -> {ND}"]
    for n in range(1, 1200):
        source, target = (ND, NZ) if n % 2 else (NZ, ND)
        lines.append(f"%v{n} = ascend.convert_layout %v{n - 1} : ({source}) -> {target}")
    module, f = function(*lines, f"func.return %v1199 : {NZ}", result=NZ)
    FoldLayoutsPass().apply(Context(), module)
    assert summary(f) == [("ascend.block_mmad", "v1199", 2)]


def test_padding_takes_the_line_of_its_matmul():
    module, f = function(
        f"%y = ascend.block_mmad %x, %x pad : ({ND}, {ND}) -> {ND}", f"func.return %y : {ND}"
    )
    PadPass().apply(Context(), module)
    padding = "ascend.convert_layout", "x_padded", 2
    assert summary(f) == [padding, padding, ("ascend.block_mmad", "y", 2)]


def test_an_error_in_a_pattern_has_its_line_and_no_copy_of_the_module():
    class Refuse(RewritePattern):
        def match_and_rewrite(self, op, rewriter):
            if op.name == "func.return":
                raise CompileError("refused", op)

    _, f = function("%one = arith.constant 1.0 : f16", f"func.return %x : {ND}")
    with pytest.raises(CompileError, match=r":3:.*refused") as caught:
        rewrite_once(f, Refuse())
    assert caught.value.__notes__ == []
