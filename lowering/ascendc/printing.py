"""`ascend.print` as `printf` and DumpTensor."""

from __future__ import annotations

from ascend_dialect.errors import Location
from ascend_dialect.hardware.chips import Space
from ascend_dialect.lowering.ascendc.body import BodyWriter
from ascend_dialect.lowering.ascendc.cpp import string
from ascend_dialect.lowering.ascendc.elements import width_of
from ascend_dialect.lowering.ascendc.refusal import refuse
from ascend_dialect.ops.attributes import element_of, space_of, static_bytes
from ascend_dialect.ops.structure.debug import PrintOp

_DUMPED = (Space.GM, Space.UB, Space.L1, Space.L0C)


def write_print(writer: BodyWriter, op: PrintOp, is_thread: bool) -> None:
    value, out = op.value, writer.out
    label = (op.label.data or value.name_hint or "value").replace("%", "%%")
    printf = "printf" if is_thread else "AscendC::printf"
    if not op.buffers:
        is_float, code = width_of(value) is None, writer.code(value)
        shown = (
            writer.arithmetic.widened(value, code) if is_float else f"static_cast<int64_t>({code})"
        )
        format = f"{label}: {'%f' if is_float else '%ld'}\n"
        return out.line(f"{printf}({string(format)}, {shown});")
    size, where = static_bytes(value), Location.of(op)
    if is_thread or size is None or space_of(value) not in _DUMPED:
        note = "DumpTensor takes a whole buffer of static size in GM, UB, L1 or L0C, outside SIMT"
        refuse(op, "this print", note)
    heading = f"{label}:\n"
    out.line("AscendC::PipeBarrier<PIPE_ALL>();")
    out.line(f"{printf}({string(heading)});")
    count = size // element_of(value).size
    out.line(f"AscendC::DumpTensor({writer.code(value)}, {where.line if where else 0}, {count});")
