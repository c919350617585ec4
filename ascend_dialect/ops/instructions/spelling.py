"""How an op is written in Ascend C. `-t ascendc` knows no instruction, and only fills these in.

    ASCENDC = Call("Brcb", "{dst}", "{src}", "{repeat}", Params("BrcbRepeatParams", dstBlkStride=1))

    AscendC::BrcbRepeatParams blocks_params;
    blocks_params.dstBlkStride = 1;
    AscendC::Brcb(blocks, scalars[offset], 4, blocks_params);

Text is C++ with placeholders:

| Placeholder | Stands for |
|---|---|
| `{dst}` | That buffer, from its offset on. `{dst:uint16_t}` reinterprets one that is on chip |
| `{dst_tensor}`, `{dst_offset}`, `{dst_type}` | The buffer alone, its offset and its C type |
| `{count}` | That field. One that holds an element has the element's type |
| `{value:bits}`, `{bits:element}` | An element as its bit pattern, and a pattern as an element |
| `{mask_low:word}` | A field of 64 bits, as a `uint64_t` |

An op is refused if its call leaves out a buffer, a mode, or a field that is not at its default. So
a new field cannot be dropped in silence.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

from xdsl.ir import SSAValue

from ascend_dialect.hardware.chips import Chip
from ascend_dialect.ops.instructions.fields import Values

Argument: TypeAlias = "str | int | SSAValue | ByMode | Params | Array | None"
"""None leaves out a field of a struct, or an argument."""


class ByMode:
    """The choice for the first of these modes that the op has: `ByMode(relu="true")`."""

    def __init__(self, otherwise: Argument = None, /, **choices: Argument) -> None:
        self.otherwise: Argument = otherwise
        self.choices: dict[str, Argument] = choices


class Params:
    """A struct in namespace AscendC, whose fields are set by name."""

    def __init__(self, type: str, /, **fields: Argument) -> None:
        self.type = type
        self.fields: dict[str, Argument] = fields


@dataclass(frozen=True)
class Array:
    """A local array. `items` lists its elements, or gives element `{i}` of `count`."""

    name: str
    type: str
    items: str | Sequence[Argument]
    count: int = 0


@dataclass(frozen=True)
class State:
    """A setting of the core, such as a mask or an atomic mode, that holds for just one call."""

    enter: Sequence[Call]
    leave: Sequence[Call] = ()
    mode: str | None = None
    """If given, only an op with this mode needs it."""


class Call:
    """A function in namespace AscendC, or a method such as `{src_tensor}.GetValue`.

    What it returns is the op's result, unless an argument is `{result}`. `implies` names the modes
    and fields that the choice of this call already accounts for.
    """

    def __init__(
        self,
        function: str,
        *arguments: Argument,
        needs: Sequence[State] = (),
        implies: Sequence[str] = (),
    ) -> None:
        self.function, self.needs, self.implies = function, needs, implies
        self.arguments: Sequence[Argument] = arguments


@dataclass(frozen=True)
class Either:
    """One of two forms, where only the run can tell which."""

    condition: str
    then: Spelling
    otherwise: Spelling


@dataclass(frozen=True)
class Unspellable:
    reason: str


Spelling: TypeAlias = Call | Either | Unspellable


class Spelled:
    """An op with a form in Ascend C. Give `ASCENDC`, or override `ascendc` to choose a form."""

    ASCENDC: ClassVar[Spelling | None] = None

    def ascendc(self, values: Values, chip: Chip) -> Spelling | None:
        """`values` has what is known of the integer fields: a number, or bounds."""
        return self.ASCENDC


def saturation(chip: Chip) -> State:
    """For mode `saturate`. Bit 48 of the control register is 0 while floats saturate."""
    if chip.family.has_saturation_flag:
        function = "SetSaturationFlag<AscendC::SaturationMode::FLOAT>"
        return State([Call(function, "true")], [Call(function, "false")], "saturate")
    return State([Call("SetCtrlSpr<48, 48>", 0)], [Call("SetCtrlSpr<48, 48>", 1)], "saturate")


def counter_mask(element: str, count: str) -> State:
    """For a call with `isSetMask = false`, which then covers `count` elements in all."""
    set_mask = Call(f"SetVectorMask<{element}, AscendC::MaskMode::COUNTER>", count)
    return State([Call("SetMaskCount"), set_mask], [Call("SetMaskNorm"), Call("ResetMask")])


def atomic_states() -> list[State]:
    """For the modes `atomic_add`, `atomic_max` and `atomic_min`."""
    return [
        State(
            [Call(f"SetAtomic{x.capitalize()}<{{dst_type}}>")],
            [Call("DisableDmaAtomic")],
            f"atomic_{x}",
        )
        for x in ("add", "max", "min")
    ]
