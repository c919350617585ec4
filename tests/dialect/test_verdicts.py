"""A module that was verified once is verified again after any edit."""

import pytest
from xdsl.dialects.builtin import IntegerAttr, StringAttr, i32
from xdsl.rewriter import Rewriter

from ascend_dialect import CompileError, parse, verify
from ascend_dialect.reader import verification

SOURCE = """func.func @f(%a: memref<64xf32>, %n: index, %m: i32) {
  %one = arith.constant 1 : index
  %x = arith.addi %one, %n : index
  %y = arith.addi %x, %n : index
  return
}"""


def wrong_operand(function, one, x, y):
    y.operands[1] = function.args[2]


def wrong_property(function, one, x, y):
    one.properties["value"] = IntegerAttr(1, i32)


def wrong_attribute(function, one, x, y):
    function.attributes["ascend.kernel"] = StringAttr("scalar")


def wrong_order(function, one, x, y):
    x.detach()
    y.parent.insert_op_after(x, y)


def no_terminator(function, one, x, y):
    y.parent.erase_op(y.next_op)


def another_argument(function, one, x, y):
    y.parent.insert_arg(i32, 0)


def wrong_result_type(function, one, x, y):
    Rewriter.replace_value_with_new_type(y.result, i32)


def wrong_chip(function, one, x, y):
    function.parent_op().attributes["ascend.chip"] = StringAttr("none")


EDITS = [wrong_operand, wrong_property, wrong_attribute, wrong_order, no_terminator]
EDITS += [another_argument, wrong_result_type, wrong_chip]


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_is_noticed(edit):
    module = parse(SOURCE)
    verify(module)
    (function,) = module.ops
    edit(function, *list(function.body.ops)[:3])
    for _ in range(2):
        with pytest.raises(CompileError):
            verify(module)


def test_an_unchanged_module_is_verified_once(monkeypatch):
    module, calls = parse(SOURCE).clone(), []
    monkeypatch.setattr(verification, "verify", calls.append)
    verify(module)
    verify(module)
    assert len(calls) == 1
