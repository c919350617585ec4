"""Flags and barriers."""

from __future__ import annotations

from typing import Self

from xdsl.dialects.builtin import StringAttr
from xdsl.irdl import IRDLOperation, irdl_op_definition, prop_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from ascend_dialect.errors import unknown_name
from ascend_dialect.hardware.chips import EVENTS, Chip, Pipe
from ascend_dialect.ops.base import (
    Mixed,
    MixedLike,
    MixedOp,
    constructor,
    parse_attributes,
    parse_mixed,
    parse_word,
    print_syntax,
    require,
)
from ascend_dialect.ops.instructions.fields import Values
from ascend_dialect.ops.instructions.spelling import (
    Call,
    Spelled,
    Spelling,
)
from ascend_dialect.ops.module_attrs import chip_of

_EVENTS = {f"{a.name}_{b.name}": (a, b) for pairs in EVENTS.values() for a, b in pairs}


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


@irdl_op_definition
class CrossCoreSetOp(NumberedFlag):
    """CrossCoreSetFlag in mode 2, once the pipe's earlier work is done.

    From a cube core it raises counter `id` of both its vector cores. From the vector cores it
    raises the cube core's when both have signalled. A counter must not pass 15.

        ascend.cross_core_set FIX, 0
    """

    name = "ascend.cross_core_set"

    pipe_name = prop_def(StringAttr, prop_name="pipe")

    @constructor
    def __init__(self, pipe: Pipe | str, id: MixedLike) -> None:
        super().__init__([], [id], properties={"pipe": _pipe_attribute(pipe, Pipe.S, Pipe.ALL)})

    @property
    def pipe(self) -> Pipe:
        return _pipe_named(self.pipe_name.data, Pipe.S, Pipe.ALL)

    def verify_(self) -> None:
        _ = self.pipe
        self.verify_id(chip_of(self).family.cross_core_ids)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        pipe = parse_word(parser, "a pipe")
        parser.parse_punctuation(",", " before the flag id")
        return parse_attributes(parser, cls(pipe, parse_mixed(parser)))

    def print(self, printer: Printer) -> None:
        print_syntax(printer, self, f" {self.pipe_name.data}, ", self.id)

    def ascendc(self, values: Values, chip: Chip) -> Spelling:
        return Call(f"CrossCoreSetFlag<2, PIPE_{self.pipe.name}>", self.id)


@irdl_op_definition
class CrossCoreWaitOp(NumberedFlag):
    """CrossCoreWaitFlag: issue nothing more while counter `id` is 0, then take 1 from it.

    ascend.cross_core_wait 0
    """

    name = "ascend.cross_core_wait"

    def __init__(self, id: MixedLike) -> None:
        super().__init__([], [id])

    def verify_(self) -> None:
        self.verify_id(chip_of(self).family.cross_core_ids)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return parse_attributes(parser, cls(parse_mixed(parser)))

    def print(self, printer: Printer) -> None:
        print_syntax(printer, self, " ", self.id)

    def ascendc(self, values: Values, chip: Chip) -> Spelling:
        return Call("CrossCoreWaitFlag<2>", self.id)


SYNC_OPS = (SetFlagOp, WaitFlagOp, PipeBarrierOp, CrossCoreSetOp, CrossCoreWaitOp)
