"""An operator's definition, as its `OpDef` and its tiling structs report it when they run."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from ascend_dialect.core.elements import ELEMENTS, UI8, Element
from ascend_dialect.errors import CompileError, unknown_name
from ascend_dialect.frontends.ascendc.child import malformed
from ascend_dialect.frontends.ascendc.diagnostics import unsupported
from ascend_dialect.frontends.ascendc.macros import ELEMENT_CODES, FORMATS
from ascend_dialect.frontends.ascendc.projects.attributes import TYPES, Attribute
from ascend_dialect.frontends.ascendc.stacks import Stack


class Option(IntEnum):
    """As in register/op_def.h."""

    OPTIONAL = 1
    REQUIRED = 2
    DYNAMIC = 3


class _Follow(IntEnum):
    ALL = 0
    DTYPE = 1
    FORMAT = 2
    SHAPE = 3


@dataclass
class Choices:
    """The codes of a tensor's types, or of its formats."""

    codes: list[int] = field(default_factory=list[int])
    is_free: bool = True
    """Otherwise the n-th goes only with the n-th of the other tensors."""
    follows: str | None = None
    """The input whose choice it shares."""

    def in_variant(self, variant: int) -> list[int]:
        return self.codes if self.is_free else self.codes[variant : variant + 1]


@dataclass
class Tensor:
    name: str
    is_optional: bool = False
    types: Choices = field(default_factory=Choices)
    formats: Choices = field(default_factory=lambda: Choices([FORMATS["FORMAT_ND"]]))
    shape_follows: str | None = None
    is_data_dependent: bool = False
    is_on_host: bool = False
    initial_value: int | None = None

    def first_choice(self) -> tuple[Element, int]:
        """A type and a format for the macros of an input that is left out."""
        return ELEMENT_CODES.get(self.types.codes[0], UI8), self.formats.codes[0]

    def element_names(self) -> list[str]:
        """Those that it may have, if the simulator has them."""
        codes = dict.fromkeys(self.types.codes)
        return [ELEMENT_CODES[code].name for code in codes if code in ELEMENT_CODES]


class _Field(NamedTuple):
    name: str
    type: str
    length: int
    is_struct: bool

    def __str__(self) -> str:
        extent = f"[{self.length}]" if self.length else ""
        return f"{'alignas(8) ' * self.is_struct}{self.type} {self.name}{extent};"


class Definition:
    """Its `on_` methods serve the requests of register/op_def.h and register/tilingdata_base.h."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.inputs: dict[str, Tensor] = {}
        self.outputs: dict[str, Tensor] = {}
        self.attributes: dict[str, Attribute] = {}
        self.chips: list[str] = []
        self._structs: dict[str, list[_Field]] = {}
        self._struct_of: dict[str, str] = {}

    @property
    def tensors(self) -> list[Tensor]:
        return [*self.inputs.values(), *self.outputs.values()]

    @property
    def variants(self) -> range:
        """The positions in the lists of types and formats that go together."""
        choices = (each for x in self.tensors for each in (x.types, x.formats) if not each.is_free)
        return range(max((len(each.codes) for each in choices), default=1))

    def tiling_structs(self, key: int) -> str:
        """The C++ that the vendor's build would write for the kernel."""
        lines = [
            f"struct alignas(8) {name} {{ {' '.join(map(str, fields))} }};"
            for name, fields in self._structs.items()
        ]
        if struct := self._struct_of.get(f"{self.name}_{key}", self._struct_of.get(self.name)):
            lines.append(f"using AscendDefaultTiling = {struct};")
        return "".join(f"{line}\n" for line in lines)

    def on_tensor(self, role: str, name: str) -> None:
        self._tensor(role, name)

    def _tensor(self, role: str, name: str) -> Tensor:
        if not name.isidentifier():
            raise CompileError(f"'{name[:80]}' cannot be the name of an {role} of {self.name}")
        return (self.inputs if role == "input" else self.outputs).setdefault(name, Tensor(name))

    def on_tensor_property(self, role: str, name: str, property: str, values: list[int]) -> None:
        tensor = self._tensor(role, name)
        match property, values:
            case "option", [Option.DYNAMIC]:
                raise unsupported(f"the DYNAMIC {role} {name}, a list of tensors,", None)
            case "option", [option]:
                tensor.is_optional = option == Option.OPTIONAL
            case "types" | "any_types", _:
                tensor.types = Choices(values, is_free=property == "any_types")
            case "formats" | "any_formats", _:
                tensor.formats = Choices(values, is_free=property == "any_formats")
            case "is_data_dependent", _:
                tensor.is_data_dependent = True
            case "is_on_host", _:
                tensor.is_on_host = True
            case "initial_value", [value]:
                tensor.initial_value = value
            case _:
                raise malformed(f"a tensor has no property {property}")

    def on_follow(self, role: str, name: str, leader: str, what: int, stack: Stack) -> None:
        if leader not in self.inputs:
            raise CompileError(unknown_name("input", leader, self.inputs))
        tensor, followed = self._tensor(role, name), self.inputs[leader]
        if what in (_Follow.ALL, _Follow.DTYPE):
            tensor.types = Choices(followed.types.codes, followed.types.is_free, leader)
        if what in (_Follow.ALL, _Follow.FORMAT):
            tensor.formats = Choices(followed.formats.codes, followed.formats.is_free, leader)
        if what in (_Follow.ALL, _Follow.SHAPE):
            tensor.shape_follows = leader

    def on_attribute_option(self, name: str, option: int) -> None:
        self.attributes.setdefault(name, Attribute(name)).is_required = option != Option.OPTIONAL

    def on_attribute_type(self, name: str, type: str, default: list[int]) -> None:
        if type not in TYPES:
            raise malformed(f"no attribute is of type {type}")
        attribute = self.attributes.setdefault(name, Attribute(name))
        attribute.type = type
        attribute.set_default(default)

    def on_chip_config(self, chip: str) -> None:
        self.chips.append(chip)

    def on_tiling_field(self, owner: str, name: str, element: str, type: str, count: int) -> None:
        is_struct = element not in ELEMENTS
        spelt = type.rpartition("::")[2] if is_struct else ELEMENTS[element].c_type
        self._structs.setdefault(owner, []).append(_Field(name, spelt, count, is_struct))

    def on_tiling_struct(self, user: str, name: str) -> None:
        self._struct_of[user] = name = name.rpartition("::")[2]
        self._structs.setdefault(name, [])

    def on_end_definition(self, has_tiling: int) -> Sequence[int]:
        """The answer says that no call is to be planned."""
        if not has_tiling:
            note = "give it with AICore().SetTiling(...)"
            raise CompileError(f"{self.name} has no tiling function", notes=[note])
        if not self.outputs:
            raise CompileError(f"{self.name} has no output")
        for tensor in self.tensors:
            if not tensor.types.codes:
                raise CompileError(f"{tensor.name} of {self.name} has no DataType")
            for choices in (tensor.types, tensor.formats):
                if not choices.is_free and len(choices.codes) != len(self.variants):
                    counts = f"{len(choices.codes)} entries, but another has {len(self.variants)}"
                    raise CompileError(f"a DataType or Format of {tensor.name} has {counts}")
        return [0]
