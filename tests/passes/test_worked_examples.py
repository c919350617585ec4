"""The examples in the docstrings of the sync pass, its analyses and the memory planner."""

import re

from xdsl.context import Context

from ascend_dialect.hardware.chips import KIB
from ascend_dialect.interface.contract import kernels_of
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.sync import FlagOp
from ascend_dialect.ops.structure.buffers import AllocOp
from ascend_dialect.passes.analysis.numbering import KernelNumbering
from ascend_dialect.passes.memory.plan_memory import PlanMemoryPass
from ascend_dialect.passes.sync import InsertSyncPass
from ascend_dialect.passes.sync.accesses import accesses_of
from ascend_dialect.passes.sync.dependences import Dependences
from support import kernels

LOAD, STORE = "ascend.data_copy %a, %x[%at] blocks = 8", "ascend.data_copy %y[%at], %a blocks = 8"


def planned(body):
    module = kernels.kernel("%x: memref<8x128xf16>, %y: memref<8x128xf16>", body)
    PlanMemoryPass().apply(Context(), module)
    return module


def loop(*lines, stop="%c8"):
    return f"""
    %as = ascend.alloc copies 2 : ub<128xf16>
    %bs = ascend.alloc copies 2 : ub<128xf16>
    %n = ascend.block_idx
    scf.for %i = %c0 to {stop} step %c1 {{
      %at = arith.muli %i, %c128 : index
      %a = ascend.slot %as[%i]
      %b = ascend.slot %bs[%i]
      {" ".join(lines)}
    }}"""


def synced(body):
    """The instructions, flags and barriers after inserting sync, without their operands."""
    InsertSyncPass().apply(Context(), module := planned(body))
    found = re.findall(r"ascend\.(\w+_flag \w+|pipe_barrier \w+|data_copy|vadd|vmul)", str(module))
    return [text.replace("_flag", "") for text in found]


def test_the_overview():
    body = loop(
        LOAD,
        LOAD.replace("%a,", "%b,"),
        "ascend.vadd %a, %a, %b count = 128",
        "ascend.vmul %a, %a, %a count = 128",
        STORE,
        stop="%n",
    )
    assert synced(body) == [
        *["set MTE3_MTE2"] * 2,
        *["wait MTE3_MTE2", "data_copy", "data_copy", "set MTE2_V"],
        *["wait MTE2_V", "vadd", "pipe_barrier V", "vmul", "set V_MTE3"],
        *["wait V_MTE3", "data_copy", "set MTE3_MTE2"],
        *["wait MTE3_MTE2"] * 2,
    ]


def test_a_repair_is_hoisted_out_of_its_loop():
    store = "%old = ascend.alloc : ub<128xf16> ascend.data_copy %y, %old blocks = 8"
    body = store + loop("ascend.data_copy %b, %y blocks = 8", stop="%c2")
    InsertSyncPass().apply(Context(), module := planned(body))
    flags = [op for op in kernels_of(module)[0].body.block.ops if isinstance(op, FlagOp)]
    assert [(op.name, op.event.data) for op in flags] == [
        ("ascend.set_flag", "MTE3_MTE2"),
        ("ascend.wait_flag", "MTE3_MTE2"),
    ]


def test_dependences():
    numbering = KernelNumbering(kernels_of(planned(loop(LOAD, STORE)))[0])
    load, store = (op for op in numbering.start if isinstance(op, Instruction))
    accesses = accesses_of(load, numbering) + accesses_of(store, numbering)
    found = Dependences(accesses, [], numbering)
    on_chip = [(load, store), (store, load), (load, load)]
    assert {(d.earlier.op, d.later.op, d.slots, d.levels) for d in found} == {
        *((*pair, (slot, slot), (0, 1)) for pair in on_chip for slot in (0, 1)),
        (store, store, (0, 0), (0,)),
    }


def test_a_buffer_shares_only_when_there_is_no_room():
    module = planned("""
        %a = ascend.alloc : ub<49152xf16>
        %b = ascend.alloc : ub<32768xf16>
        %c = ascend.alloc : ub<32768xf16>
        ascend.data_copy %a, %x blocks = 8
        ascend.vadd %b, %a, %a count = 128
        ascend.vadd %c, %b, %b count = 128
        ascend.data_copy %y, %c blocks = 8""")
    assert [op.address for op in module.walk() if isinstance(op, AllocOp)] == [0, 96 * KIB, 0]
