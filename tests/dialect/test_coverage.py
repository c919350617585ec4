import re
from pathlib import Path

from ascend_dialect.ops.dialect import ASCEND
from ascend_dialect.ops.instructions import vector
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.structure import queues


def test_every_op_has_a_round_trip_test():
    """Queues have theirs beside their lowering, and the table's ops in test_functions.py."""
    files = (Path(__file__).parents[1] / "filecheck" / "dialect").glob("*.mlir")
    texts = [text for file in files if "ASCEND_ROUNDTRIP" in (text := file.read_text())]
    checked = set(re.findall(r"CHECK: (?:%\w+ = )?(ascend\.\w+)", "".join(texts)))
    elsewhere = queues.__name__, vector.__name__
    assert checked >= {op.name for op in ASCEND.operations if op.__module__ not in elsewhere}


def test_every_field_says_what_it_means():
    instructions = (op for op in ASCEND.operations if issubclass(op, Instruction))
    assert [(op.name, x.name) for op in instructions for x in op.FIELDS if not x.about] == []
