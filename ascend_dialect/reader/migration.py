"""Bringing a module that an earlier release lowered up to today's format, as it is read.

Format 1 differs from 2 in what it takes the hardware to do. It has fills of 8 and 64 bits and an
i32 `channel_split`, and it rounds up, not down, to tell whether an Mmad needs a barrier after it.
"""

from __future__ import annotations

from xdsl.dialects.builtin import IntegerAttr, ModuleOp, i64
from xdsl.dialects.func import FuncOp
from xdsl.rewriter import InsertPoint, Rewriter

from ascend_dialect.builder.legal_forms import legalise_types
from ascend_dialect.builder.tracer import Tracer
from ascend_dialect.core.elements import FRACTAL_ROWS
from ascend_dialect.core.index import ceil_div, is_multiple, less
from ascend_dialect.hardware.chips import Pipe
from ascend_dialect.interface.contract import IN_ORDER, kernels_of
from ascend_dialect.ops.instructions.cube import MmadOp
from ascend_dialect.ops.instructions.sync import PipeBarrierOp
from ascend_dialect.ops.module_attrs import FORMAT, FORMAT_VERSION, chip_of, has_first_format
from ascend_dialect.reader.verification import verify


def migrate(module: ModuleOp) -> None:
    if not has_first_format(module):
        return
    # The rewrites need valid IR. While a module has format 1, the verifier takes its forms.
    verify(module)
    for kernel in kernels_of(module):
        legalise_types(kernel)
        if IN_ORDER not in kernel.attributes:
            _order_small_mmads(kernel)
    module.attributes[FORMAT] = IntegerAttr(FORMAT_VERSION, i64)


def _order_small_mmads(kernel: FuncOp) -> None:
    tracer, chip = Tracer(), chip_of(kernel)
    for op in [op for op in kernel.walk() if isinstance(op, MmadOp)]:
        fields = tracer.fields(op)
        m, n = fields["m"], fields["n"]
        fractals = ceil_div(m, FRACTAL_ROWS) * ceil_div(n, FRACTAL_ROWS)
        was_always_small = less(fractals, chip.family.small_mmad_fractals) == 1
        is_whole = is_multiple(m, FRACTAL_ROWS) and is_multiple(n, FRACTAL_ROWS)
        if op.needs_barrier(fields, chip) != 0 and not (was_always_small or is_whole):
            barrier = PipeBarrierOp(Pipe.M)
            barrier.location = op.location
            Rewriter.insert_op(barrier, InsertPoint.after(op))
