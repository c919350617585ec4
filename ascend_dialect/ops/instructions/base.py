"""One description of each hardware instruction.

An instruction says which memories and types it takes, the range of each field, and what it does.
The verifier, the sync inserter, the checker, the timing model and the lowering to loops all read
that description, with ints or with symbolic values.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar, Self, final

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    ArrayAttr,
    DenseArrayBase,
    IndexType,
    MemRefType,
    StringAttr,
    i1,
    i64,
)
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import opt_prop_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from ascend_dialect.core.elements import Element
from ascend_dialect.core.index import all_of, at_most, variable
from ascend_dialect.errors import CompileError, unknown_name
from ascend_dialect.hardware.chips import Chip, CoreKind, Pipe, Space
from ascend_dialect.ops.attributes import element_of, scalar_type, space_of
from ascend_dialect.ops.base import (
    Mixed,
    MixedLike,
    MixedOp,
    ValueLike,
    as_value,
    constructor,
    parse_attributes,
    parse_mixed,
    parse_value,
    parse_word,
    print_mixed,
    require,
    require_buffer,
)
from ascend_dialect.ops.instructions.compound_steps import CompoundStep
from ascend_dialect.ops.instructions.fields import Field, FieldKind, Values
from ascend_dialect.ops.instructions.spelling import Spelled
from ascend_dialect.ops.instructions.steps import Access, Product, Step
from ascend_dialect.ops.module_attrs import chip_of
from ascend_dialect.ops.shapes import Requirement
from ascend_dialect.ops.structure.buffers import require_whole


class Instruction(MixedOp, Spelled):
    """Written `ascend.name MODE... %dst[offset], %src[offset] field = value, ...`.

    Offsets count elements of the physical buffer. A field with a default may be left out.
    """

    BUFFERS: ClassVar[tuple[str, ...]] = ("dst", "src")
    OPTIONAL_BUFFERS: ClassVar[tuple[str, ...]] = ()
    """Those that may follow, in order."""
    PITFALL: ClassVar[str] = ""
    """Why someone who knows Ascend C would leave out a field, for that error."""
    FIELDS: ClassVar[tuple[Field, ...]] = ()
    """New ones go last and have a default, so that stored generic forms still read."""
    MODES: ClassVar[tuple[str, ...]] = ()
    SPACES: ClassVar[Sequence[tuple[Space, ...]]]
    """The legal memories of the buffers, on some chip."""
    PIPE: ClassVar[Pipe | None] = None
    """None for a move from `src` to `dst`, whose pipe is that of its path."""

    mode_names = opt_prop_def(ArrayAttr[StringAttr], prop_name="modes")
    top_bits = opt_prop_def(DenseArrayBase.constr(i64))
    """Which literals are the word 1 << 63. That is the sentinel for an operand, so 0 is stored."""

    @constructor
    def __init__(
        self,
        *buffers: ValueLike | tuple[ValueLike, MixedLike],
        modes: Sequence[str] = (),
        **fields: MixedLike | float,
    ) -> None:
        """Each buffer may come with an offset: `DataCopyOp(x_ub, (x, 256), blocks=8)`."""
        pairs = [buffer if isinstance(buffer, tuple) else (buffer, 0) for buffer in buffers]
        operands = [as_value(buffer) for buffer, _ in pairs]
        try:
            values = self._field_values(operands, fields)
        except ValueError as error:
            raise CompileError(str(error)) from None
        properties: dict[str, Attribute] = {}
        if modes:
            properties["modes"] = ArrayAttr(map(StringAttr, modes))
        if top_bits := [n for n, x in enumerate(values, len(pairs)) if x == DYNAMIC_INDEX]:
            properties["top_bits"] = DenseArrayBase.from_list(i64, top_bits)
        integers = [*(at for _, at in pairs), *(0 if x == DYNAMIC_INDEX else x for x in values)]
        super().__init__(operands, integers, self.result_types_for(operands), properties)

    @classmethod
    def _field_values(
        cls, buffers: Sequence[SSAValue], given: Mapping[str, MixedLike | float]
    ) -> list[Mixed]:
        if not 0 <= len(buffers) - len(cls.BUFFERS) <= len(cls.OPTIONAL_BUFFERS):
            raise ValueError(f"expected {', '.join(cls.BUFFERS)}, but got {len(buffers)} buffers")
        names = [field.name for field in cls.FIELDS]
        for name in given.keys() - names:
            raise ValueError(unknown_name("field", name, names))
        if missing := [f.name for f in cls.FIELDS if f.default is None and f.name not in given]:
            raise ValueError(f"it also needs {', '.join(missing)}")
        return [
            f.stored(given[f.name], buffers[-1]) if f.name in given else f.default or 0
            for f in cls.FIELDS
        ]

    @classmethod
    def field(cls, name: str) -> Field:
        return next(field for field in cls.FIELDS if field.name == name)

    @classmethod
    def result_types_for(cls, buffers: Sequence[SSAValue]) -> list[Attribute]:
        return []

    @property
    def buffers(self) -> Sequence[SSAValue]:
        count, operands = len(self.BUFFERS), self.operands
        for value in operands[count : count + len(self.OPTIONAL_BUFFERS)]:
            count += isinstance(value.type, MemRefType)
        return operands[:count]

    @property
    def roles(self) -> tuple[str, ...]:
        """The names of the buffers that it has."""
        return (*self.BUFFERS, *self.OPTIONAL_BUFFERS)[: len(self.buffers)]

    def buffer(self, role: str) -> SSAValue | None:
        return dict(zip(self.roles, self.buffers)).get(role)

    @property
    def literal_values(self) -> Sequence[int]:
        stored = self.literals.get_values()
        absent = self.FIELDS[max(0, len(stored) - len(self.buffers)) :]
        return (*stored, *(field.default for field in absent if field.default is not None))

    @property
    def integers(self) -> list[Mixed]:
        integers = super().integers
        if self.top_bits is None:
            return integers
        positions = self.top_bits.get_values()
        return [DYNAMIC_INDEX if n in positions else x for n, x in enumerate(integers)]

    @property
    def offsets(self) -> list[Mixed]:
        return self.integers[: len(self.buffers)]

    @property
    def fields(self) -> dict[str, Mixed]:
        return dict(zip((f.name for f in self.FIELDS), self.integers[len(self.buffers) :]))

    @property
    def integer_fields(self) -> dict[str, Mixed]:
        """Those that decide its steps. The others hold an element."""
        pairs = zip(self.FIELDS, self.integers[len(self.buffers) :])
        return {field.name: value for field, value in pairs if field.kind is FieldKind.INTEGER}

    @property
    def modes(self) -> tuple[str, ...]:
        return () if self.mode_names is None else tuple(mode.data for mode in self.mode_names)

    @property
    def spaces(self) -> tuple[Space, ...]:
        return tuple(map(space_of, self.buffers))

    @property
    def elements(self) -> tuple[Element, ...]:
        return tuple(map(element_of, self.buffers))

    @property
    def lane_elements(self) -> tuple[Element, ...]:
        """The types of which the widest sets the lanes of a repeat."""
        return self.elements

    @property
    def path(self) -> tuple[Space, Space] | None:
        """The memories of `src` and of `dst`, if it has both."""
        spaces = dict(zip(self.roles, self.spaces))
        return (spaces["src"], spaces["dst"]) if {"src", "dst"} <= spaces.keys() else None

    @property
    def core(self) -> CoreKind:
        on_cube = {space for space in self.spaces if not space.is_vector} - {Space.GM}
        reads_ub = self.path is not None and self.path[0] is Space.UB
        return CoreKind.CUBE if on_cube and not reads_ub else CoreKind.VECTOR

    def pipe(self, chip: Chip) -> Pipe:
        if self.PIPE is not None:
            return self.PIPE
        assert self.path is not None
        return chip.family.paths[self.path].pipe

    def alignment(self, buffer: int, chip: Chip) -> int:
        """Of the address of buffer number `buffer` plus its offset, in bytes."""
        return max(chip.family.alignment(self.spaces[buffer]), self.elements[buffer].size)

    def field_range(self, field: Field, chip: Chip) -> tuple[int, int]:
        return field.low, field.high

    def rules(self, values: Values, chip: Chip) -> Iterator[Requirement]:
        """What the fields must satisfy beyond their ranges."""
        return iter(())

    def requirements(self, values: Values, chip: Chip) -> Iterator[Requirement]:
        for field in (field for field in self.FIELDS if field.kind is FieldKind.INTEGER):
            if field.is_word:
                continue
            low, high = self.field_range(field, chip)
            value = values[field.name]
            message = f"{field.name} = {{}} is outside the hardware's range, {low} to {high}"
            yield Requirement(all_of(at_most(low, value), at_most(value, high)), message, (value,))
        yield from self.rules(values, chip)

    def steps(self, values: Values, chip: Chip) -> Sequence[Step | Product | CompoundStep]:
        """What the instruction does, in order."""
        return []

    @final
    def accesses(self, values: Values, chip: Chip) -> list[Access]:
        return [access for step in self.steps(values, chip) for access in step.accesses()]

    @property
    def written_buffers(self) -> list[SSAValue]:
        """Those that it writes for some values of its fields."""
        accesses = self.accesses(self._unknown_values(), chip_of(self))
        numbers = {access.stream.buffer for access in accesses if access.writes}
        return [self.buffers[number] for number in sorted(numbers)]

    def _unknown_values(self) -> Values:
        fields = self.integer_fields.items()
        return {name: x if isinstance(x, int) else variable(name) for name, x in fields}

    def cycles_per_vector(self) -> int:
        """How many times as long it takes as a plain move of the same bytes."""
        return 1

    @property
    def uses_reserved_ub(self) -> bool:
        """Whether it has the top of UB as its scratch, on a chip that keeps that there."""
        return False

    def may_work_in_place(self) -> bool:
        """Whether a repeat may write exactly what it reads, or what an earlier repeat read."""
        return False

    def may_narrow_in_place(self) -> bool:
        """Whether a narrower destination may start where its source does."""
        return False

    def may_accumulate(self, buffer: int) -> bool:
        """Whether each repeat may read, through this source, what the last one wrote."""
        return False

    def verify_types(self, chip: Chip) -> None:
        """Check element types, layouts and modes."""
        first, *others = self.elements
        for other in others:
            require(
                other == first, f"the buffers must have one element type, not {first} and {other}"
            )

    def _verify_operands(self) -> None:
        require(len(self.operands) >= len(self.BUFFERS), f"expected {len(self.BUFFERS)} buffers")
        for position, buffer in enumerate(self.buffers):
            require_buffer(buffer, f"operand {position}")
        element = self.elements[-1]
        holders = (field for field in self.FIELDS if field.kind is not FieldKind.INTEGER)
        scalars = [scalar_type(field.type or element) for field in holders]
        self.verify_integers(len(self.buffers) + len(self.FIELDS), scalars)
        for offset in self.offsets:
            is_index = isinstance(offset, int) or offset.type in (IndexType(), i1)
            require(is_index, "the offset must be an index")
        for field, value in zip(self.FIELDS, self.fields.values()):
            field.verify(value, field.type or element)

    def verify_(self) -> None:
        self._verify_operands()
        for role, buffer in zip(self.roles, self.buffers):
            require_whole(buffer, role)
        for mode in self.modes:
            if mode not in self.MODES:
                raise VerifyException(unknown_name("mode", mode, self.MODES))
        chip = chip_of(self)
        self._verify_spaces(chip)
        self.verify_types(chip)
        for requirement in self.requirements(self._unknown_values(), chip):
            if requirement.condition == 0:
                raise VerifyException(requirement.describe())

    def _verify_spaces(self, chip: Chip) -> None:
        def spelled(spaces: Sequence[Space]) -> str:
            return "(" + ", ".join(space.name for space in spaces) + ")"

        spaces, path = self.spaces, self.path
        legal = [choice for choice in self.SPACES if len(choice) == len(spaces)]
        if spaces not in legal:
            raise VerifyException(
                f"({', '.join(self.roles)}) must be in {' or '.join(map(spelled, legal))}, "
                f"not in {spelled(spaces)}"
            )
        if self.PIPE is None and path is not None and path not in chip.family.paths:
            raise VerifyException(f"{chip.name} has no path from {path[0].name} to {path[1].name}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        modes: list[str] = []
        while mode := parser.parse_optional_identifier():
            modes.append(mode)
        buffers: list[tuple[SSAValue, Mixed]] = []
        for position, role in enumerate((*cls.BUFFERS, *cls.OPTIONAL_BUFFERS)):
            if role in cls.OPTIONAL_BUFFERS:
                if not parser.parse_optional_punctuation(","):
                    break
            elif position:
                parser.parse_punctuation(",", f" before the {role} buffer")
            buffer, offset = parse_value(parser), 0
            if parser.parse_optional_punctuation("["):
                offset = parse_mixed(parser)
                parser.parse_punctuation("]")
            buffers.append((buffer, offset))
        start, fields = parser.pos, cls._parse_fields(parser, buffers[-1][0])
        try:
            op = cls(*buffers, modes=modes, **fields)
        except CompileError as error:
            parser.raise_error(error.message, start)
        parse_attributes(parser, op)
        return op

    @classmethod
    def _parse_fields(cls, parser: Parser, last_buffer: SSAValue) -> dict[str, Mixed | float]:
        fields: dict[str, Mixed | float] = {}
        names, first = [field.name for field in cls.FIELDS], parser.pos
        while names and (not fields or parser.parse_optional_punctuation(",")):
            start, name = parser.pos, parse_word(parser, f"one of {', '.join(names)}")
            if name not in names:
                parser.raise_error(unknown_name("field", name, names), start)
            if name in fields:
                parser.raise_error(f"field '{name}' is given twice", start)
            parser.parse_punctuation("=")
            fields[name] = cls.field(name).parse(parser, last_buffer)
        if missing := [f.name for f in cls.FIELDS if f.default is None and f.name not in fields]:
            message = f"{cls.name} also needs {', '.join(missing)}"
            parser.raise_error("; ".join(filter(None, [message, cls.PITFALL])), first)
        return fields

    def print(self, printer: Printer) -> None:
        def buffer(pair: tuple[SSAValue, Mixed]) -> None:
            printer.print_ssa_value(pair[0])
            if pair[1] != 0:
                with printer.in_square_brackets():
                    print_mixed(printer, pair[1])

        printer.print_string("".join(f" {mode}" for mode in self.modes) + " ")
        printer.print_list(zip(self.buffers, self.offsets), buffer)
        separator = " "
        for field, value in zip(self.FIELDS, self.fields.values()):
            if value != field.default:
                printer.print_string(f"{separator}{field.name} = ")
                field.print(printer, value, self.buffers[-1])
                separator = ", "
        printer.print_op_attributes(self.attributes)


def kernel_around(op: Operation) -> Operation:
    """The function that `op` is, or is in. Outside any, its outermost op."""
    while not isinstance(op, FuncOp) and (parent := op.parent_op()) is not None:
        op = parent
    return op


def usable_bytes(within: Operation, space: Space) -> int:
    """How much of a memory buffers may take, in this kernel or the one around this op."""
    kernel, chip = kernel_around(within), chip_of(within)
    users = (op for op in kernel.walk() if isinstance(op, Instruction) and op.uses_reserved_ub)
    is_reserved = space is Space.UB and next(users, None) is not None
    return chip.capacity(space) - is_reserved * chip.family.reserved_ub_bytes
