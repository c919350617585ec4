"""A kernel's buffers as tensors: on chip at the planner's addresses, and in GM at its arguments."""

from __future__ import annotations

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import SSAValue

from ascend_dialect.core.index import lower_bound
from ascend_dialect.core.layout import ND, Layout
from ascend_dialect.hardware.chips import Space
from ascend_dialect.lowering.ascendc.body import BodyWriter
from ascend_dialect.lowering.ascendc.cpp import Code, binary, call, integer, plus, subscript
from ascend_dialect.lowering.ascendc.elements import tensor_element
from ascend_dialect.ops.attributes import element_of, layout_of, shape_of, space_of, static_bytes
from ascend_dialect.ops.structure.buffers import AllocOp, SlotOp, ViewOp

_POSITIONS = {
    Space.UB: "VECCALC",
    Space.L1: "A1",
    Space.L0A: "A2",
    Space.L0B: "B2",
    Space.L0C: "CO1",
    Space.BT: "C2",
    Space.FB: "C2PIPE2GM",
}
_REGISTER = Code("cmp_mask")
"""The compare-mask register, which no call names."""


def describe(value: SSAValue) -> str:
    """For a comment: `128x256xf16 in NZ`."""
    shape = "".join(f"{'?' if size is None else size}x" for size in shape_of(value))
    layout, element = layout_of(value), element_of(value)
    name = layout.order.name if layout == Layout.of(layout.order, element) else f"<{layout}>"
    return f"{shape}{element}{'' if layout == ND else f' in {name}'}"


def type_of(buffer: SSAValue) -> str:
    return tensor_element(element_of(buffer))


def reinterpreted(tensor: Code, type: str) -> Code:
    return Code(f"{tensor}.ReinterpretCast<{type}>()", reads=tensor.reads)


class Buffers:
    """Gives each buffer its code in `writer`: a tensor, or in a SIMT kernel a pointer."""

    def __init__(self, writer: BodyWriter, pointer_space: str | None = None) -> None:
        """`pointer_space` qualifies the pointers of a SIMT kernel."""
        self.writer, self.pointer_space = writer, pointer_space
        self._addresses: dict[SSAValue, Code] = {}
        """Of each buffer in GM, as a pointer to bytes."""

    def argument(self, value: SSAValue, name: str, address: Code) -> None:
        assert isinstance(value.type, MemRefType)
        self._addresses[value] = address
        if self.pointer_space is None:
            self._declare_global(value, name)
        else:
            self.writer.codes[value] = address
            self._addresses[value] = self._pointer("uint8_t", address)

    def _pointer(self, type: str, address: Code) -> Code:
        space = "__gm__ " if self.pointer_space is None else self.pointer_space
        return call(f"reinterpret_cast<{space}{type} *>", address)

    def _declare_global(self, value: SSAValue, hint: str) -> None:
        writer, type = self.writer, type_of(value)
        if all(isinstance(user, ViewOp) for user in writer.live.users.get(value, ())):
            return
        name = writer.names.fresh(f"{hint}_gm")
        pointer = self._pointer(type, self._addresses[value])
        writer.codes[value] = Code(name)
        if self.pointer_space is not None:
            return writer.out.line(f"auto *{name} = {pointer};")
        writer.out.line(f"AscendC::GlobalTensor<{type}> {name};")
        writer.out.line(f"{name}.SetGlobalBuffer({pointer});")

    def alloc(self, op: AllocOp) -> None:
        writer, buffer = self.writer, op.result
        if op.space is Space.CMPMASK:
            writer.codes[buffer] = _REGISTER
            return
        assert op.address is not None
        hint = buffer.name_hint or op.space.name
        name = writer.fresh(hint, f"{hint}_{op.space.name}")
        writer.codes[buffer] = Code(name)
        type = f"AscendC::LocalTensor<{type_of(buffer)}>"
        count = (static_bytes(buffer) or 0) // element_of(buffer).size
        copies = [
            f"(AscendC::TPosition::{_POSITIONS[op.space]}, {start}, {count})"
            for start in (op.address + n * op.copy_bytes for n in range(op.copy_count))
        ]
        if len(copies) == 1:
            return writer.out.line(f"{type} {name}{copies[0]};  // {describe(buffer)}")
        writer.out.line(f"{type} {name}[{len(copies)}] = {{  // {describe(buffer)}")
        for number, arguments in enumerate(copies, 1):
            writer.out.line(f"    {type}{arguments}{'};' if number == len(copies) else ','}")

    def slot(self, op: SlotOp) -> None:
        writer, alloc, number = self.writer, op.buffers[0].owner, op.integers[0]
        assert isinstance(alloc, AllocOp)
        copies, traced = alloc.copy_count, writer.signs.tracer.trace(number)
        if isinstance(number, int) or isinstance(traced, int):
            code = integer(lower_bound(traced) % copies)
        elif writer.signs.is_below(number, copies):
            code = writer.code(number)
        elif writer.signs.is_unsigned(number):
            code = binary(writer.code(number), "%", integer(copies))
        else:
            code = writer.helpers.call("FloorMod", writer.code(number), integer(copies))
        tensors = writer.code(alloc.result)
        writer.codes[op.result] = tensors if copies == 1 else subscript(tensors, code)

    def view(self, op: ViewOp) -> None:
        writer, source, start = self.writer, op.buffers[0], op.byte_offset
        hint = op.result.name_hint or source.name_hint or "view"
        if space_of(source) is Space.GM:
            self._addresses[op.result] = plus(self._addresses[source], writer.code(start))
            return self._declare_global(op.result, hint)
        if space_of(source) is Space.CMPMASK:
            writer.codes[op.result] = _REGISTER
            return
        tensor, type, size = writer.code(source), type_of(source), element_of(source).size
        if isinstance(start, int) and start % size == 0:
            tensor = subscript(tensor, integer(start // size)) if start else tensor
        else:
            type = "uint8_t"
            tensor = subscript(reinterpreted(tensor, type), writer.code(start))
        if type != type_of(op.result):
            tensor = reinterpreted(tensor, type := type_of(op.result))
        if tensor != writer.code(source):
            name = writer.fresh(hint, f"{hint}_{element_of(op.result)}")
            writer.out.line(f"AscendC::LocalTensor<{type}> {name} = {tensor};")
            tensor = Code(name)
        writer.codes[op.result] = tensor
