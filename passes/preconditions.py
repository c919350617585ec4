"""Telling a user which pass has to run first."""

from xdsl.dialects.func import FuncOp

from ascend_dialect.interface.contract import KERNEL
from ascend_dialect.interface.functions import works_on_tensors


def pass_for_operators(function: FuncOp) -> str:
    """The pass that takes the operators on GM in this function one step further."""
    if KERNEL in function.attributes:
        return "ascend-tile-l1"
    return "ascend-bufferize" if works_on_tensors(function) else "ascend-tile-grid"
