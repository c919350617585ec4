"""One description of each hardware instruction.

An instruction says which memories and types it takes, the range of each field, and what it does.
The verifier, the sync inserter, the checker, the timing model and the lowering to loops all read
that description, with ints or with symbolic values.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

from xdsl.dialects.builtin import ArrayAttr, StringAttr
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import opt_prop_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from ascend_dialect.core.elements import Element
from ascend_dialect.core.index import Index, all_of, at_most, variable
from ascend_dialect.errors import unknown_name
from ascend_dialect.hardware.chips import Chip, CoreKind, Pipe, Space
from ascend_dialect.ops.attributes import element_of, space_of
from ascend_dialect.ops.base import (
    Mixed,
    MixedOp,
    parse_attributes,
    parse_mixed,
    parse_value,
    parse_word,
    print_mixed,
    require,
)
from ascend_dialect.ops.instructions.steps import Access, Step
from ascend_dialect.ops.module_attrs import chip_of
from ascend_dialect.ops.shapes import Requirement
from ascend_dialect.ops.structure.buffers import require_whole

Values = Mapping[str, Index]
"""The value of each field of an instruction."""

U8, U12, U16, U32 = (1 << 8) - 1, (1 << 12) - 1, (1 << 16) - 1, (1 << 32) - 1


@dataclass(frozen=True)
class Field:
    name: str
    high: int
    default: int | None = None
    low: int = 0


class Instruction(MixedOp):
    """Written `ascend.name MODE... %dst[offset], %src[offset] field = value, ...`.

    Offsets count elements of the physical buffer. A field with a default may be left out.
    """

    BUFFERS: ClassVar[tuple[str, ...]] = ("dst", "src")
    FIELDS: ClassVar[tuple[Field, ...]] = ()
    MODES: ClassVar[tuple[str, ...]] = ()
    SPACES: ClassVar[Sequence[tuple[Space, ...]]]
    """The legal memories of the buffers, on some chip."""
    PIPE: ClassVar[Pipe | None] = None
    """None for a move, whose pipe is that of its path."""

    mode_names = opt_prop_def(ArrayAttr[StringAttr], prop_name="modes")

    @classmethod
    def of(
        cls,
        *buffers: tuple[SSAValue, Mixed],
        modes: Sequence[str] = (),
        fields: Mapping[str, Mixed],
    ) -> Self:
        values = [
            fields[f.name] if f.default is None else fields.get(f.name, f.default)
            for f in cls.FIELDS
        ]
        assert set(fields) <= {field.name for field in cls.FIELDS}
        operands, offsets = zip(*buffers)
        properties = {"modes": ArrayAttr(map(StringAttr, modes))} if modes else {}
        return cls.assemble(
            operands, [*offsets, *values], cls.result_types_for(operands), properties
        )

    @classmethod
    def field(cls, name: str) -> Field:
        return next(field for field in cls.FIELDS if field.name == name)

    @classmethod
    def result_types_for(cls, buffers: Sequence[SSAValue]) -> list[Attribute]:
        return []

    @property
    def offsets(self) -> list[Mixed]:
        return self.integers[: len(self.BUFFERS)]

    @property
    def fields(self) -> dict[str, Mixed]:
        return dict(zip((f.name for f in self.FIELDS), self.integers[len(self.BUFFERS) :]))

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
    def core(self) -> CoreKind:
        on_cube = set(self.spaces) - {Space.GM, Space.UB}
        return CoreKind.CUBE if on_cube and self.spaces[-1] is not Space.UB else CoreKind.VECTOR

    def pipe(self, chip: Chip) -> Pipe:
        return self.PIPE or chip.family.paths[self.spaces[1], self.spaces[0]].pipe

    def alignment(self, buffer: int, chip: Chip) -> int:
        """Of the address of buffer number `buffer` plus its offset, in bytes."""
        return max(chip.family.alignment(self.spaces[buffer]), self.elements[buffer].size)

    def field_range(self, field: Field, chip: Chip) -> tuple[int, int]:
        return field.low, field.high

    def rules(self, values: Values, chip: Chip) -> Iterator[Requirement]:
        """What the fields must satisfy beyond their ranges."""
        return iter(())

    def requirements(self, values: Values, chip: Chip) -> Iterator[Requirement]:
        for field in self.FIELDS:
            low, high = self.field_range(field, chip)
            value = values[field.name]
            message = f"{field.name} = {{}} is outside the hardware's range, {low} to {high}"
            yield Requirement(all_of(at_most(low, value), at_most(value, high)), message, (value,))
        yield from self.rules(values, chip)

    def steps(self, values: Values, chip: Chip) -> list[Step]:
        """What the instruction does. Mmad and the scalar instructions have no steps."""
        return []

    def accesses(self, values: Values, chip: Chip) -> list[Access]:
        return [
            Access(stream, step.counts, stream is step.target)
            for step in self.steps(values, chip)
            for stream in (*step.sources, step.target)
        ]

    def may_work_in_place(self) -> bool:
        """Whether a source may be exactly the destination. Other overlap is always a fault."""
        return False

    def verify_types(self, chip: Chip) -> None:
        """Check element types, layouts and modes."""
        first, *others = self.elements
        for other in others:
            require(
                other == first, f"the buffers must have one element type, not {first} and {other}"
            )

    def scalar_types(self) -> Sequence[Attribute]:
        """Types that a field may have besides `index`."""
        return ()

    def verify_(self) -> None:
        require(len(self.operands) >= len(self.BUFFERS), f"expected {len(self.BUFFERS)} buffers")
        self.verify_integers(len(self.BUFFERS) + len(self.FIELDS), self.scalar_types())
        for role, buffer in zip(self.BUFFERS, self.buffers):
            require_whole(buffer, role)
        for mode in self.modes:
            if mode not in self.MODES:
                raise VerifyException(unknown_name("mode", mode, self.MODES))
        chip = chip_of(self)
        self._verify_spaces(chip)
        self.verify_types(chip)
        values = {k: v if isinstance(v, int) else variable(k) for k, v in self.fields.items()}
        for requirement in self.requirements(values, chip):
            if requirement.condition == 0:
                raise VerifyException(requirement.describe())

    def _verify_spaces(self, chip: Chip) -> None:
        def spelled(spaces: Sequence[Space]) -> str:
            return "(" + ", ".join(space.name for space in spaces) + ")"

        spaces = self.spaces
        if spaces not in self.SPACES:
            raise VerifyException(
                f"({', '.join(self.BUFFERS)}) must be in {' or '.join(map(spelled, self.SPACES))}, "
                f"not in {spelled(spaces)}"
            )
        if self.PIPE is None and (spaces[1], spaces[0]) not in chip.family.paths:
            raise VerifyException(
                f"{chip.name} has no path from {spaces[1].name} to {spaces[0].name}"
            )

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        modes: list[str] = []
        while mode := parser.parse_optional_identifier():
            modes.append(mode)
        buffers: list[tuple[SSAValue, Mixed]] = []
        for position in range(len(cls.BUFFERS)):
            if position:
                parser.parse_punctuation(",", f" before the {cls.BUFFERS[position]} buffer")
            buffer, offset = parse_value(parser), 0
            if parser.parse_optional_punctuation("["):
                offset = parse_mixed(parser)
                parser.parse_punctuation("]")
            buffers.append((buffer, offset))
        op = cls.of(*buffers, modes=modes, fields=cls._parse_fields(parser))
        parse_attributes(parser, op)
        return op

    @classmethod
    def _parse_fields(cls, parser: Parser) -> dict[str, Mixed]:
        fields: dict[str, Mixed] = {}
        names, first = [field.name for field in cls.FIELDS], parser.pos
        while names and (not fields or parser.parse_optional_punctuation(",")):
            start, name = parser.pos, parse_word(parser, f"one of {', '.join(names)}")
            if name not in names:
                parser.raise_error(unknown_name("field", name, names), start)
            if name in fields:
                parser.raise_error(f"field '{name}' is given twice", start)
            parser.parse_punctuation("=")
            fields[name] = parse_mixed(parser)
        if missing := [f.name for f in cls.FIELDS if f.default is None and f.name not in fields]:
            parser.raise_error(f"{cls.name} also needs {', '.join(missing)}", first)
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
                print_mixed(printer, value)
                separator = ", "
        printer.print_op_attributes(self.attributes)
