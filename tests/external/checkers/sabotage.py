"""Break a compiled kernel in several ways, and print what the checks say of each."""

from xdsl.dialects.builtin import IntegerAttr, i64

from ascend_dialect import parse
from checkers.flags import keyword
from checkers.vendor import CompiledEngine
from support import cases
from support.hivm import name_of


def drop_flags(module, source, target):
    for op in list(module.walk()):
        is_flag = name_of(op) in ("hivm.hir.set_flag", "hivm.hir.wait_flag")
        sides = ("set_pipe", "wait_pipe") if is_flag else ()
        if [keyword(op, side, "PIPE_") for side in sides] == [source, target]:
            op.parent.erase_op(op)


def overlap_buffers(module):
    for op in module.walk():
        if name_of(op) == "hivm.hir.pointer_cast":
            op.operands[0].owner.properties["value"] = IntegerAttr(0, i64)


if __name__ == "__main__":
    matmul = cases.matmul(32, 32, 64, clauses="l1 [16, 16, 32]")
    for case, sabotage, *arguments in [
        (cases.add((100,)), drop_flags, "MTE2", "V"),
        (matmul, drop_flags, "M", "FIX"),
        (matmul, overlap_buffers),
    ]:
        engine = CompiledEngine(parse(case.source))
        sabotage(engine.exported, *arguments)
        try:
            case.assert_gives(engine.call("f", *case.arguments))
            print("passed")
        except AssertionError as error:
            print(f"caught: {str(error).strip() or 'wrong values'}")
