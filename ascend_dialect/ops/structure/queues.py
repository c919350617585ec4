"""Queues, as Ascend C programmers write them. `ascend-lower-queues` makes buffers and flags."""

from __future__ import annotations

from typing import Self

from xdsl.dialects.builtin import I64, IntegerAttr, MemRefType, StringAttr, i64
from xdsl.ir import Attribute, ParametrizedAttribute, SSAValue, TypeAttribute
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from ascend_dialect.ops.attributes import check_type, space_of, static_bytes
from ascend_dialect.ops.base import (
    ValueLike,
    as_integer,
    as_value,
    constructor,
    parse_attributes,
    parse_value,
    print_result_type,
    print_syntax,
    require,
    separated,
)
from ascend_dialect.ops.names import value_name
from ascend_dialect.ops.structure.buffers import MAX_COPIES
from ascend_dialect.ops.structure.positions import Position, parse_position_name, position_named


@irdl_attr_definition
class QueueType(ParametrizedAttribute, TypeAttribute):
    """A queue of buffers of one type: `!ascend.queue<memref<256xf16, #ascend.space<ub>>>`."""

    name = "ascend.queue"

    tensor: Attribute


def _held_by(queue: Attribute) -> Attribute:
    if not isinstance(queue, QueueType):
        raise VerifyException(f"expected a queue, but got {queue}")
    return queue.tensor


@irdl_op_definition
class QueueOp(IRDLOperation):
    """TQue and InitBuffer: a queue at a position, with `buffers` buffers that it hands out in turn.

    The positions are VECIN, VECOUT, A1, B1, C1, A2, B2, C2 and CO1. A TQueBind names two, as in
    `VECIN to VECOUT`, which copies through UB with no work on V. Two buffers are double buffering.
    `depth` is the most tensors that may wait in the queue. Both default to 1. Depth 0 is the
    in-place form: it has no such limit, and `ascend.deque` may name the tensor that it waits for.

        %in = ascend.queue VECIN buffers 2 : !ascend.queue<memref<256xf16, #ascend.space<ub>>>
    """

    name = "ascend.queue"

    position_name = prop_def(StringAttr, prop_name="position")
    buffers = prop_def(IntegerAttr[I64])
    depth = prop_def(IntegerAttr[I64])
    result = result_def(QueueType)

    @constructor
    def __init__(self, position: str, type: Attribute, buffers: int = 1, depth: int = 1) -> None:
        """`type` is that of each buffer."""
        position_named(str(position))
        require(isinstance(type, MemRefType), f"a queue holds memrefs, not {type}")
        properties = {
            "position": StringAttr(position),
            "buffers": IntegerAttr(as_integer(buffers), i64),
            "depth": IntegerAttr(as_integer(depth), i64),
        }
        super().__init__(result_types=[QueueType(type)], properties=properties)

    @property
    def position(self) -> Position:
        return position_named(self.position_name.data)

    @property
    def buffer_count(self) -> int:
        return self.buffers.value.data

    @property
    def most_queued(self) -> int:
        return self.depth.value.data

    def verify_(self) -> None:
        name, tensor = self.position_name.data, self.result.type.tensor
        expected = self.position.space
        require(isinstance(tensor, MemRefType), f"a queue holds memrefs, not {tensor}")
        check_type(tensor)
        given = space_of(tensor)
        require(given is expected, f"{name} is in {expected.name}, but the type says {given.name}")
        require(static_bytes(tensor) is not None, "a queue's buffers must have a static shape")
        for what, least, n in (("buffers", 1, self.buffer_count), ("depth", 0, self.most_queued)):
            require(least <= n <= MAX_COPIES, f"{what} must be {least} to {MAX_COPIES}, not {n}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        position = parse_position_name(parser)
        buffers, depth = (
            parser.parse_integer(allow_boolean=False) if parser.parse_optional_keyword(word) else 1
            for word in ("buffers", "depth")
        )
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        start, type = parser.pos, parser.parse_type()
        if not isinstance(type, QueueType):
            parser.raise_error(f"expected a queue, but got {type}", start)
        op = cls(position, type.tensor, buffers, depth)
        op.attributes.update(attributes)
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(f" {self.position_name.data}")
        for word, count in (("buffers", self.buffer_count), ("depth", self.most_queued)):
            if count != 1:
                printer.print_string(f" {word} {count}")
        printer.print_op_attributes(self.attributes)
        print_result_type(printer, self)


class QueueAccess(IRDLOperation):
    """An op whose first operand is a queue."""

    @property
    def queue(self) -> QueueOp:
        owner = self.operands[0].owner
        if not isinstance(owner, QueueOp):
            raise VerifyException("the first operand must be the result of an ascend.queue")
        return owner

    @property
    def position(self) -> Position:
        """That whose flags this op uses."""
        return self.queue.position

    def print(self, printer: Printer) -> None:
        print_syntax(printer, self, " ", *separated(self.operands))


class Handover(QueueAccess):
    """EnQue or DeQue, which may use the forward flag of another position in the same memory."""

    position_name = opt_prop_def(StringAttr, prop_name="position")

    @property
    def position(self) -> Position:
        name = self.position_name
        return self.queue.position if name is None else position_named(name.data)

    def set_position(self, name: str | None) -> None:
        if name is not None:
            position_named(str(name))
            self.position_name = StringAttr(name)

    def verify_position(self) -> None:
        ours, theirs = self.position.space, self.queue.position.space
        require(ours is theirs, f"that position is in {ours.name}, but the queue in {theirs.name}")

    def parse_position(self, parser: Parser) -> Self:
        self.set_position(
            parse_position_name(parser) if parser.parse_optional_keyword("as") else None
        )
        return parse_attributes(parser, self)

    def print(self, printer: Printer) -> None:
        position = "" if self.position_name is None else f" as {self.position_name.data}"
        print_syntax(printer, self, " ", *separated(self.operands), position)


class TakeOp(QueueAccess):
    """An op that gets a tensor from a queue."""

    source = operand_def(QueueType)
    tensor = result_def(MemRefType)

    @constructor
    def __init__(self, queue: ValueLike) -> None:
        queue = as_value(queue)
        super().__init__(operands=[queue], result_types=[_held_by(queue.type)])

    def verify_(self) -> None:
        expected = self.queue.result.type.tensor
        require(self.tensor.type == expected, f"the result must have type {expected}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return parse_attributes(parser, cls(parse_value(parser)))


def _taken_from(queue: QueueOp, tensor: SSAValue) -> TakeOp:
    if not isinstance(take := tensor.owner, TakeOp):
        raise VerifyException("the tensor must come from ascend.alloc_tensor or ascend.deque")
    require(
        take.queue is queue,
        f"{value_name(tensor, 'the tensor')} came from {value_name(take.queue.result, 'a queue')}, "
        f"not from {value_name(queue.result, 'a queue')}",
    )
    return take


class GiveOp(QueueAccess):
    """An op that hands a tensor to the queue that it came from."""

    destination = operand_def(QueueType)
    tensor = operand_def(MemRefType)

    @constructor
    def __init__(self, queue: ValueLike, tensor: ValueLike) -> None:
        queue = as_value(queue)
        _held_by(queue.type)
        super().__init__(operands=[queue, as_value(tensor)])

    @property
    def taken_by(self) -> TakeOp:
        return _taken_from(self.queue, self.tensor)

    def verify_(self) -> None:
        _ = self.taken_by

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        queue = parse_value(parser)
        parser.parse_punctuation(",", " before the tensor")
        return parse_attributes(parser, cls(queue, parse_value(parser)))


@irdl_op_definition
class AllocTensorOp(TakeOp):
    """AllocTensor: the queue's next free buffer, once its last reader has finished.

    %x = ascend.alloc_tensor %in
    """

    name = "ascend.alloc_tensor"


@irdl_op_definition
class EnQueOp(GiveOp, Handover):
    """EnQue: pass a filled tensor on. One that was dequeued may be queued again.

    With `as`, it sets the forward flag of that position, and its `ascend.deque` must say the same.

        ascend.enque %in, %x
        ascend.enque %both, %y as VECOUT
    """

    name = "ascend.enque"

    @constructor
    def __init__(self, queue: ValueLike, tensor: ValueLike, position: str | None = None) -> None:
        super().__init__(queue, tensor)
        self.set_position(position)

    def verify_(self) -> None:
        super().verify_()
        self.verify_position()

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        queue = parse_value(parser)
        parser.parse_punctuation(",", " before the tensor")
        return cls(queue, parse_value(parser)).parse_position(parser)


@irdl_op_definition
class DeQueOp(TakeOp, Handover):
    """DeQue: the oldest tensor in the queue, once it has been filled.

    At depth 0 it may name any tensor that has been queued. `as` is that of the `ascend.enque`.

        %x = ascend.deque %in
        %y = ascend.deque %in_place, %filled
    """

    name = "ascend.deque"

    # Declared again, because xDSL puts a subclass's operands first.
    source = operand_def(QueueType)
    wanted = opt_operand_def(MemRefType)

    @constructor
    def __init__(
        self, queue: ValueLike, wanted: ValueLike | None = None, position: str | None = None
    ) -> None:
        queue, tensor = as_value(queue), None if wanted is None else as_value(wanted)
        IRDLOperation.__init__(self, operands=[queue, tensor], result_types=[_held_by(queue.type)])
        self.set_position(position)

    @property
    def wanted_from(self) -> TakeOp | None:
        return None if self.wanted is None else _taken_from(self.queue, self.wanted)

    def verify_(self) -> None:
        super().verify_()
        self.verify_position()
        message = "only a queue of depth 0 gives back a tensor by name"
        require(self.wanted_from is None or self.queue.most_queued == 0, message)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        queue = parse_value(parser)
        wanted = parse_value(parser) if parser.parse_optional_punctuation(",") else None
        return cls(queue, wanted).parse_position(parser)


@irdl_op_definition
class FreeTensorOp(GiveOp):
    """FreeTensor: give a tensor's buffer back, to be refilled when its readers have finished.

    A temporary is freed without ever being queued.

        ascend.free_tensor %in, %x
    """

    name = "ascend.free_tensor"
