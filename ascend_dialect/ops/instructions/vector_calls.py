"""Choosing among the forms of a vector call in Ascend C: with a count, a mask, or a counter."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ascend_dialect.core.index import lower_bound, upper_bound
from ascend_dialect.ops.instructions.fields import Values
from ascend_dialect.ops.instructions.masks import ALL_BITS
from ascend_dialect.ops.instructions.spelling import (
    Argument,
    Array,
    Call,
    Either,
    Params,
    Spelling,
    State,
    Unspellable,
    counter_mask,
)

MASK = "{mask}"
_MASK_WORDS = ("mask_low", "mask_high")


def mask_words(values: Values, lanes: int) -> tuple[Argument, Argument] | None:
    """The low and the high word of a bitwise mask, if there is one. Bits beyond `lanes` are 0."""
    low, high = (values.get(name, ALL_BITS) for name in _MASK_WORDS)
    if low == ALL_BITS and (high == ALL_BITS or lanes <= 64):
        return None
    first = "{mask_low:word}" + (" & 0xffffffff" if lanes < 64 else "")
    return first, "{mask_high:word}" if lanes > 64 else 0


def lane_mask(values: Values, lanes: int, continuous: str = "{count}") -> Argument:
    if (words := mask_words(values, lanes)) is not None:
        return Array("mask", "uint64_t", words)
    # A bare 0 could also be the null pointer to a bitwise mask.
    return "static_cast<uint64_t>(0)" if values["count"] == 0 else continuous


def masked_call(
    function: str,
    arguments: Sequence[Argument],
    values: Values,
    lanes: int,
    is_counted: bool = False,
    continuous: str = "{count}",
) -> Call:
    """For a function with no struct of strides. Its mask goes where `arguments` has `MASK`."""
    mask, needs = lane_mask(values, lanes, continuous), ()
    if is_counted:
        function, mask = f"{function}<{{dst_type}}, false>", "AscendC::MASK_PLACEHOLDER"
        needs = [counter_mask("{dst_type}", "{count}")]
    filled = (mask if argument == MASK else argument for argument in arguments)
    return Call(function, *filled, needs=needs, implies=(*_MASK_WORDS, "count", "counter"))


@dataclass(frozen=True)
class VectorCall:
    """`function<types, isSetMask, switches>(*arguments, count or mask..., *trailing)`."""

    function: str
    arguments: Sequence[Argument]
    blocks: Mapping[str, int]
    """The elements in a block of each buffer that has strides, by its name."""
    types: str | None
    """None for a function that always sets its own mask."""
    switches: str = ""
    trailing: Sequence[Argument] = ()
    """The count form takes none."""
    names: Sequence[str] = ()
    """The buffers' names in the struct of strides, where they are not the usual ones."""
    needs: Sequence[State] = ()
    implies: Sequence[str] = ()

    @property
    def lanes(self) -> int:
        return 8 * min(self.blocks.values())

    @property
    def covered(self) -> list[str]:
        strides = (f"{role}{kind}_stride" for role in self.blocks for kind in ("", "_block"))
        return [*self.implies, *strides, *_MASK_WORDS, "count", "repeat", "counter"]

    def strides(self, values: Values, runs_on: bool = False) -> Params:
        """With `runs_on`, each repeat starts where the last one ended."""

        def field(name: str) -> int | str:
            return value if isinstance(value := values[name], int) else f"{{{name}}}"

        usual = ("dst", "src0", "src1") if len(self.blocks) == 3 else ("dst", "src")
        roles = dict(zip(self.names or usual, self.blocks))
        within = {role: field(f"{role}_block_stride") for role in self.blocks}
        between = {
            role: f"{self.lanes // size} * {within[role]}" if runs_on else field(f"{role}_stride")
            for role, size in self.blocks.items()
        }
        return Params(
            "BinaryRepeatParams" if "src0" in roles else "UnaryRepeatParams",
            **{f"{name}BlkStride": within[role] for name, role in roles.items()},
            **{f"{name}RepStride": between[role] for name, role in roles.items()},
        )

    def is_contiguous(self, values: Values) -> bool:
        return all(values[f"{role}_block_stride"] == 1 for role in self.blocks)

    def call(self, *rest: Argument, sets_mask: str = "", states: Sequence[State] = ()) -> Call:
        function = self.function
        if self.switches or sets_mask == "false":
            function += f"<{', '.join(filter(None, (self.types, sets_mask, self.switches)))}>"
        needs = (*self.needs, *states)
        return Call(function, *self.arguments, *rest, needs=needs, implies=self.covered)

    def _counted(self, strides: Params) -> Spelling:
        if self.types is None:
            return Unspellable(f"{self.function} cannot take both strides and a total count")
        widest = min(self.blocks, key=self.blocks.__getitem__)
        counter = counter_mask(f"{{{widest}_type}}", "{count}")
        rest = "AscendC::MASK_PLACEHOLDER", 1, strides, *self.trailing
        return self.call(*rest, sets_mask="false", states=[counter])

    def simplest(self, values: Values, modes: Sequence[str]) -> Spelling:
        if "counter" in modes:
            return self._counted(self.strides(values))
        mask = lane_mask(values, self.lanes)
        masked = self.call(mask, "{repeat}", self.strides(values), *self.trailing, sets_mask="true")
        has_count_form = self.is_contiguous(values) and not self.trailing
        is_short = upper_bound(values["count"]) <= self.lanes
        if isinstance(mask, Array) or (is_short and not (has_count_form and values["repeat"] == 1)):
            return masked
        # A lone repeat may be of any length, which a mask cannot say.
        lone = self.call("{count}") if has_count_form else self._counted(self.strides(values, True))
        return by_repeats(values, lone, masked)


def by_repeats(values: Values, lone: Spelling, several: Spelling) -> Spelling:
    repeat = values["repeat"]
    if repeat == 1:
        return lone
    is_never_lone = repeat == 0 or lower_bound(repeat) > 1
    return several if is_never_lone else Either("{repeat} == 1", lone, several)
