"""Flags and barriers."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple, Self

from xdsl.dialects.builtin import I64, IntegerAttr, StringAttr, UnitAttr, i64
from xdsl.irdl import IRDLOperation, irdl_op_definition, opt_prop_def, prop_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from ascend_dialect.errors import unknown_name
from ascend_dialect.hardware.chips import EVENTS, Chip, CoreKind, Family, Pipe
from ascend_dialect.ops.base import (
    Mixed,
    MixedLike,
    MixedOp,
    as_integer,
    constructor,
    parse_attributes,
    parse_mixed,
    parse_word,
    print_syntax,
    require,
)
from ascend_dialect.ops.instructions.base import kernel_around
from ascend_dialect.ops.instructions.fields import Values
from ascend_dialect.ops.instructions.spelling import (
    Call,
    Spelled,
    Spelling,
)
from ascend_dialect.ops.module_attrs import chip_of

_EVENTS = {f"{a.name}_{b.name}": (a, b) for pairs in EVENTS.values() for a, b in pairs}
AUTOMATIC_SYNC = {(Pipe.V, Pipe.V), *(pair for pair in EVENTS[CoreKind.VECTOR] if Pipe.S in pair)}
"""The (earlier, later) pipes of a vector core that the vendor's compiler orders by itself."""


def _pipe_named(name: str, *refused: Pipe) -> Pipe:
    pipes = [pipe.name for pipe in Pipe if pipe not in refused]
    if name in Pipe.__members__:
        require(name in pipes, f"pipe {name} is not allowed here")
        return Pipe[name]
    raise VerifyException(unknown_name("pipe", name, pipes))


def _pipe_attribute(pipe: Pipe | str, *refused: Pipe) -> StringAttr:
    name = pipe.name if isinstance(pipe, Pipe) else str(pipe).removeprefix("PIPE_")
    return StringAttr(_pipe_named(name, *refused).name)


def _event_named(name: str) -> tuple[Pipe, Pipe]:
    if name not in _EVENTS:
        raise VerifyException(unknown_name("event", name, sorted(_EVENTS)))
    return _EVENTS[name]


class NumberedFlag(MixedOp, Spelled):
    @property
    def id(self) -> Mixed:
        return self.integers[0]

    def verify_id(self, count: int) -> None:
        self.verify_integers(1)
        number = self.id
        is_legal = not isinstance(number, int) or 0 <= number < count
        require(is_legal, f"event id {number} is outside the hardware's range, 0 to {count - 1}")


class FlagOp(NumberedFlag):
    """A one-bit flag, named by its source pipe, its destination pipe and an id."""

    event = prop_def(StringAttr)

    @constructor
    def __init__(self, event: str | tuple[Pipe, Pipe], id: MixedLike) -> None:
        """`event` is a name such as `MTE2_V`, or the source and the destination."""
        if isinstance(event, tuple):
            event = "_".join(_pipe_attribute(pipe).data for pipe in event)
        _event_named(str(event))
        super().__init__([], [id], properties={"event": StringAttr(event)})

    @property
    def pipes(self) -> tuple[Pipe, Pipe]:
        """The source and the destination."""
        return _event_named(self.event.data)

    def verify_(self) -> None:
        _ = self.pipes
        self.verify_id(chip_of(self).family.event_ids)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        event = parse_word(parser, "an event, such as MTE2_V")
        parser.parse_punctuation(",", " before the event id")
        return parse_attributes(parser, cls(event, parse_mixed(parser)))

    def print(self, printer: Printer) -> None:
        print_syntax(printer, self, f" {self.event.data}, ", self.id)


@irdl_op_definition
class SetFlagOp(FlagOp):
    """SetFlag: set the flag once all earlier work on its source pipe is done. It does not block.

    Each set needs its wait before the next set, and before the kernel ends.

        ascend.set_flag MTE2_MTE1, 0
    """

    name = "ascend.set_flag"

    def ascendc(self, values: Values, chip: Chip) -> Spelling:
        return Call(f"SetFlag<AscendC::HardEvent::{self.event.data}>", self.id)


@irdl_op_definition
class WaitFlagOp(FlagOp):
    """WaitFlag: block the destination pipe until the flag is set, then clear it.

    ascend.wait_flag MTE2_MTE1, %slot
    """

    name = "ascend.wait_flag"

    def ascendc(self, values: Values, chip: Chip) -> Spelling:
        return Call(f"WaitFlag<AscendC::HardEvent::{self.event.data}>", self.id)


@irdl_op_definition
class PipeBarrierOp(IRDLOperation, Spelled):
    """PipeBarrier: finish earlier work on a pipe, or on `ALL` of them, before later work starts.

    ascend.pipe_barrier V
    """

    name = "ascend.pipe_barrier"

    pipe_name = prop_def(StringAttr, prop_name="pipe")

    @constructor
    def __init__(self, pipe: Pipe | str) -> None:
        super().__init__(properties={"pipe": _pipe_attribute(pipe, Pipe.S)})

    @property
    def pipe(self) -> Pipe:
        return _pipe_named(self.pipe_name.data, Pipe.S)

    def verify_(self) -> None:
        _ = self.pipe

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return parse_attributes(parser, cls(parse_word(parser, "a pipe")))

    def print(self, printer: Printer) -> None:
        print_syntax(printer, self, f" {self.pipe_name.data}")

    def ascendc(self, values: Values, chip: Chip) -> Spelling:
        return Call(f"PipeBarrier<PIPE_{self.pipe.name}>")


class SyncMode(Enum):
    """Who must set a cross-core flag, and whose counters then rise."""

    ALL_BLOCKS = 0
    BOTH_VECTORS = 1
    CUBE_AND_VECTORS = 2


class CounterStep(NamedTuple):
    """A set on `pipe`, or with no mode a wait that holds `pipe`."""

    pipe: Pipe
    mode: SyncMode | None = None
    id: int | None = None
    """None for the op's own operand."""


class CrossCoreOp(IRDLOperation):
    """An op on the counters through which cores wait for each other."""

    def steps(self, core: CoreKind, family: Family) -> Sequence[CounterStep]:
        raise NotImplementedError

    @property
    def is_barrier(self) -> bool:
        """Whether cores of one kind meet here, which they cannot if they run one after another."""
        return False


@irdl_op_definition
class CrossCoreSetOp(NumberedFlag, CrossCoreOp):
    """CrossCoreSetFlag, once the pipe's earlier work is done. It does not block.

    Each core has 16 counters, which the modes share and which must not pass 15. Counter `id` rises:

    - in `mode 0`, on every core of this kind in the launch, once they have all set it;
    - in `mode 1`, on both vector cores of an AI core, once both have set it;
    - in `mode 2`, the default, on both vector cores when their cube core sets it, and on the cube
      core once both its vector cores have.

    Modes 1 and 2 need a mix kernel. Mode 0 needs a core for every block.

        ascend.cross_core_set FIX, 0
        ascend.cross_core_set MTE3, 1 mode 0
    """

    name = "ascend.cross_core_set"

    pipe_name = prop_def(StringAttr, prop_name="pipe")
    mode_number = opt_prop_def(IntegerAttr[I64], prop_name="mode")

    @constructor
    def __init__(self, pipe: Pipe | str, id: MixedLike, mode: int = 2) -> None:
        super().__init__([], [id], properties={"pipe": _pipe_attribute(pipe, Pipe.S, Pipe.ALL)})
        if mode != SyncMode.CUBE_AND_VECTORS.value:
            self.mode_number = IntegerAttr(as_integer(mode), i64)

    @property
    def pipe(self) -> Pipe:
        return _pipe_named(self.pipe_name.data, Pipe.S, Pipe.ALL)

    @property
    def mode(self) -> SyncMode:
        if self.mode_number is None:
            return SyncMode.CUBE_AND_VECTORS
        number = self.mode_number.value.data
        require(0 <= number < len(SyncMode), f"the mode must be 0, 1 or 2, not {number}")
        return SyncMode(number)

    @property
    def is_barrier(self) -> bool:
        return self.mode is not SyncMode.CUBE_AND_VECTORS

    def steps(self, core: CoreKind, family: Family) -> Sequence[CounterStep]:
        return [CounterStep(self.pipe, self.mode)]

    def verify_(self) -> None:
        _ = self.pipe, self.mode
        self.verify_id(chip_of(self).family.cross_core_ids)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        pipe = parse_word(parser, "a pipe")
        parser.parse_punctuation(",", " before the flag id")
        id = parse_mixed(parser)
        has_mode = parser.parse_optional_keyword("mode")
        mode = parser.parse_integer(allow_boolean=False) if has_mode else 2
        return parse_attributes(parser, cls(pipe, id, mode))

    def print(self, printer: Printer) -> None:
        mode = "" if self.mode_number is None else f" mode {self.mode_number.value.data}"
        print_syntax(printer, self, f" {self.pipe_name.data}, ", self.id, mode)

    def ascendc(self, values: Values, chip: Chip) -> Spelling:
        return Call(f"CrossCoreSetFlag<{self.mode.value}, PIPE_{self.pipe.name}>", self.id)


@irdl_op_definition
class CrossCoreWaitOp(NumberedFlag, CrossCoreOp):
    """CrossCoreWaitFlag: issue nothing more while counter `id` is 0, then take 1 from it.

    On the 950, a wait that is `on` a pipe holds only that pipe. A2 ignores the pipe.

        ascend.cross_core_wait 0
        ascend.cross_core_wait 1 on MTE2
    """

    name = "ascend.cross_core_wait"

    pipe_name = opt_prop_def(StringAttr, prop_name="pipe")

    @constructor
    def __init__(self, id: MixedLike, pipe: Pipe | str = Pipe.S) -> None:
        super().__init__([], [id])
        if (name := _pipe_attribute(pipe, Pipe.ALL)).data != Pipe.S.name:
            self.pipe_name = name

    @property
    def pipe(self) -> Pipe:
        return Pipe.S if self.pipe_name is None else _pipe_named(self.pipe_name.data, Pipe.ALL)

    def held_pipe(self, family: Family) -> Pipe:
        return self.pipe if family.has_pipe_waits else Pipe.S

    def steps(self, core: CoreKind, family: Family) -> Sequence[CounterStep]:
        return [CounterStep(self.held_pipe(family))]

    def verify_(self) -> None:
        _ = self.pipe
        self.verify_id(chip_of(self).family.cross_core_ids)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        id = parse_mixed(parser)
        pipe = parse_word(parser, "a pipe") if parser.parse_optional_keyword("on") else Pipe.S
        return parse_attributes(parser, cls(id, pipe))

    def print(self, printer: Printer) -> None:
        pipe = "" if self.pipe_name is None else f" on {self.pipe_name.data}"
        print_syntax(printer, self, " ", self.id, pipe)

    def ascendc(self, values: Values, chip: Chip) -> Spelling:
        """The mode is that of the kernel's sets of this id, where they agree."""
        sets = (op for op in kernel_around(self).walk() if isinstance(op, CrossCoreSetOp))
        modes = {op.mode.value for op in sets if op.id == self.id}
        pipe = "" if self.pipe is Pipe.S else f", PIPE_{self.pipe.name}"
        return Call(f"CrossCoreWaitFlag<{modes.pop() if len(modes) == 1 else 2}{pipe}>", self.id)


@irdl_op_definition
class SyncAllOp(CrossCoreOp, Spelled):
    """SyncAll: finish all earlier work, and wait until every core of this kind has done so too.

    With `mix` it joins the cube and the vector cores of a mix kernel, and must stand in the code of
    both. It uses the cross-core counters 11 to 14, and needs a core for every block.

        ascend.sync_all
        ascend.sync_all mix
    """

    name = "ascend.sync_all"

    mix = opt_prop_def(UnitAttr)

    def __init__(self, mix: bool = False) -> None:
        super().__init__(properties={"mix": UnitAttr() if mix else None})

    @property
    def is_barrier(self) -> bool:
        return True

    def steps(self, core: CoreKind, family: Family) -> Sequence[CounterStep]:
        """These follow a barrier on all pipes."""
        everyone, partners = SyncMode.ALL_BLOCKS, SyncMode.CUBE_AND_VECTORS
        cubes, arrived, released, peers = range(11, 15)
        if self.mix is None:
            return [CounterStep(Pipe.MTE3, everyone, peers), CounterStep(Pipe.S, id=peers)]
        if core is CoreKind.VECTOR:
            return [CounterStep(Pipe.MTE3, partners, arrived), CounterStep(Pipe.S, id=released)]
        return [
            CounterStep(Pipe.S, id=arrived),
            CounterStep(Pipe.FIX, everyone, cubes),
            CounterStep(Pipe.S, id=cubes),
            CounterStep(Pipe.MTE3, partners, released),
        ]

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return parse_attributes(parser, cls(parser.parse_optional_keyword("mix") is not None))

    def print(self, printer: Printer) -> None:
        print_syntax(printer, self, "" if self.mix is None else " mix")

    def ascendc(self, values: Values, chip: Chip) -> Spelling:
        return Call("SyncAll" if self.mix is None else "SyncAll<false>")


SYNC_OPS = (SetFlagOp, WaitFlagOp, PipeBarrierOp, CrossCoreSetOp, CrossCoreWaitOp, SyncAllOp)
