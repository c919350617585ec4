"""Filling in an op's spelling (`ops/instructions/spelling.py`)."""

from __future__ import annotations

import re
from string import Formatter

from xdsl.ir import Operation, SSAValue

from ascend_dialect.core.elements import I4
from ascend_dialect.core.index import Index, lower_bound, upper_bound, variable
from ascend_dialect.hardware.chips import Space
from ascend_dialect.lowering.ascendc.body import BodyWriter
from ascend_dialect.lowering.ascendc.buffers import reinterpreted, type_of
from ascend_dialect.lowering.ascendc.cpp import Code, cast, integer, subscript
from ascend_dialect.lowering.ascendc.elements import (
    FLOATS,
    bits_type,
    element_literal,
    scalar_type_of,
    tensor_element,
    width_of,
)
from ascend_dialect.lowering.ascendc.refusal import refuse
from ascend_dialect.lowering.ascendc.structs import Struct, Structs
from ascend_dialect.ops.attributes import element_of
from ascend_dialect.ops.base import Mixed
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.fields import FieldKind
from ascend_dialect.ops.instructions.spelling import (
    Argument,
    Array,
    ByMode,
    Call,
    Either,
    Params,
    Spelled,
    Spelling,
    Unspellable,
)
from ascend_dialect.ops.module_attrs import chip_of


def element_code(writer: BodyWriter, op: Instruction, name: str) -> Code:
    """The value of a field that holds an element, in that element's type."""
    value, element = op.fields[name], op.field(name).element_for(op.buffers[-1])
    if isinstance(value, int):
        return element_literal(element, value, writer.helpers)
    code, type = writer.code(value), tensor_element(element)
    if element.name not in FLOATS:
        return code if type == "int64_t" and not code.is_narrow else cast(type, code)
    if width_of(value) is None:
        return code
    return writer.helpers.call(f"FromBits<{type}>", cast(bits_type(element), code))


class CallWriter:
    """Writes one op."""

    def __init__(self, writer: BodyWriter, op: Operation, structs: Structs) -> None:
        self.writer, self.op, self.structs = writer, op, structs
        self.modes = op.modes if isinstance(op, Instruction) else ()
        self._covered: set[str] = set()
        self._varies = False
        """Whether anything filled in since this was cleared depends on the run."""

    def write(self) -> None:
        op = self.op
        fields, chip = self._known_fields(), chip_of(op)
        spelling = op.ascendc(fields, chip) if isinstance(op, Spelled) else None
        if spelling is None:
            refuse(op, op.name)
        self._spell(spelling)
        if isinstance(op, Instruction):
            changed = [f.name for f in op.FIELDS if op.fields[f.name] != f.default]
            for name in (*op.roles, *op.modes, *changed):
                if name not in self._covered:
                    refuse(op, f"{op.name} with `{name}`")

    def _known_fields(self) -> dict[str, Index]:
        if not isinstance(self.op, Instruction):
            return {}
        traced = self.writer.signs.tracer.fields(self.op)
        return {
            name: x if isinstance(x, int) else variable(name, lower_bound(x), upper_bound(x))
            for name, x in traced.items()
        }

    def _spell(self, spelling: Spelling) -> None:
        match spelling:
            case Unspellable():
                refuse(self.op, f"this {self.op.name}", spelling.reason)
            case Either():
                with self.writer.scope(f"if ({self._text(spelling.condition)})"):
                    self._spell(spelling.then)
                with self.writer.scope("else"):
                    self._spell(spelling.otherwise)
            case Call():
                self._call(spelling)

    def _call(self, call: Call, is_main: bool = True) -> None:
        writer, results = self.writer, list(self.op.results) if is_main else []
        self._covered |= {*call.implies, *(state.mode for state in call.needs if state.mode)}
        states = [state for state in call.needs if state.mode in (None, *self.modes)]
        if "{result}" in call.arguments:
            name = writer.names.fresh(results[0].name_hint or "result")
            writer.out.line(f"uint64_t {name} = 0;")
            writer.codes[results[0]] = cast(scalar_type_of(results[0]), Code(name))
            arguments = [name if x == "{result}" else x for x in call.arguments]
            call, results = Call(call.function, *arguments), []
        given = [text for x in call.arguments if (text := self._argument(x)) is not None]
        prefix = "" if call.function.startswith("{") else "AscendC::"
        code = Code(f"{prefix}{self._text(call.function)}({', '.join(given)})")
        for setting in (x for state in states for x in state.enter):
            self._call(setting, is_main=False)
        if results and writer.is_live(results[0]):
            writer.bind(results[0], code)
        else:
            writer.out.line(f"{code};")
        for setting in (x for state in reversed(states) for x in state.leave):
            self._call(setting, is_main=False)

    def _argument(self, argument: Argument) -> str | None:
        match argument:
            case None:
                return None
            case str():
                return self._text(argument)
            case ByMode():
                chosen = next((mode for mode in argument.choices if mode in self.modes), None)
                self._covered.add(chosen or "")
                return self._argument(argument.choices.get(chosen or "", argument.otherwise))
            case Params():
                return self.structs.declare(self._struct(argument))
            case Array():
                return self._array(argument)
            case _:
                return self._scalar(argument).text

    def _struct(self, params: Params) -> Struct:
        fields: dict[str, str] = {}
        varying: set[str] = set()
        for name, argument in params.fields.items():
            self._varies = False
            if (text := self._argument(argument)) is not None:
                fields[name] = text
            if self._varies:
                varying.add(name)
        type = f"AscendC::{self._text(params.type)}"
        return Struct(self._hint(params.type), type, fields, frozenset(varying))

    def _hint(self, type: str) -> str:
        """`a_l1_nd2nz` for the Nd2NzParams of a copy into `a_l1`."""
        words = re.findall("[A-Z][a-z]+", type.partition("Params")[0].replace("Nd2Nz", "Copy"))
        kind = ["params", *(word for word in words if word not in ("Data", "Ext", "To"))][-1]
        buffers = [self.writer.code(x).text for x in getattr(self.op, "buffers", ())]
        local = [text for text in buffers if not text.endswith("_gm")]
        return f"{re.split(r'[^a-z0-9_]', [*local, *buffers, ''][0])[0]}_{kind}"

    def _array(self, array: Array) -> str:
        out = self.writer.out
        name, type = self.writer.names.fresh(array.name), self._text(array.type)
        if not isinstance(array.items, str):
            items = ", ".join(self._argument(item) or "" for item in array.items)
            out.line(f"{type} {name}[] = {{{items}}};")
            return name
        out.line(f"{type} {name}[{array.count}];")
        with self.writer.names.scope():
            i = self.writer.names.fresh("i")
            with out.block(f"for (int {i} = 0; {i} < {array.count}; ++{i})"):
                item = re.sub(r" \* 1\b", "", self._text(array.items.replace("{i}", i)))
                out.line(f"{name}[{i}] = {item};")
        return name

    def _text(self, template: str) -> str:
        parts = list(Formatter().parse(template))
        pieces: list[str] = []
        for (text, name, format, _), following in zip(parts, [*(p[0] for p in parts[1:]), ""]):
            pieces.append(text)
            if name is not None:
                code = self._placeholder(name, format or "")
                is_alone = text[-1:] in "([" and following[:1] in ")]"
                pieces.append(code.text if is_alone else code.operand)
        return "".join(pieces)

    def _scalar(self, value: Mixed) -> Code:
        code = self.writer.code(value)
        self._varies |= re.fullmatch(r"-?\d+", code.text) is None
        return code

    def _placeholder(self, name: str, format: str) -> Code:
        op = self.op
        assert isinstance(op, Instruction)
        if name in op.fields:
            self._covered.add(name)
            return self._field(op, name, format)
        role, _, part = (name, "", "") if name in op.roles else name.rpartition("_")
        buffer, offset = op.buffers[op.roles.index(role)], op.offsets[op.roles.index(role)]
        type = type_of(buffer)
        # i4 is held as bytes, which its offsets count, and is moved as bytes to and from GM.
        if element_of(buffer) == I4 and Space.GM not in op.spaces:
            type = "AscendC::int4b_t"
        if part == "type":
            return Code(type)
        self._covered.add(role)
        self._varies = True
        tensor, start = self.writer.code(buffer), self.writer.code(offset)
        if part:
            return {"tensor": tensor, "offset": start}[part]
        tensor = tensor if start.text == "0" else subscript(tensor, start)
        type = format or type
        return tensor if type == type_of(buffer) else reinterpreted(tensor, type)

    def _field(self, op: Instruction, name: str, format: str) -> Code:
        value, element = op.fields[name], op.elements[-1]
        code = self._scalar(value)
        if format == "word":
            return (
                Code(f"{value % (1 << 64):#x}")
                if isinstance(value, int)
                else cast("uint64_t", code)
            )
        if format != "bits":
            is_element = format == "element" or op.field(name).kind is not FieldKind.INTEGER
            return element_code(self.writer, op, name) if is_element else code
        if isinstance(value, SSAValue):
            is_float = width_of(value) is None
            bits = bits_type(element)
            return (
                self.writer.helpers.call(f"FromBits<{bits}>", code)
                if is_float
                else cast(bits, code)
            )
        return integer(value % (1 << 8 * element.size))
