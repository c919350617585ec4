"""Buffers, and views of them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, Self

from xdsl.dialects.builtin import I64, DenseArrayBase, IntegerAttr, MemRefType, i64
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from ascend_dialect.core.index import round_up
from ascend_dialect.core.layout import ND
from ascend_dialect.hardware.chips import Space
from ascend_dialect.ops.attributes import (
    buffer_type,
    element_of,
    layout_of,
    shape_of,
    space_of,
    static_bytes,
)
from ascend_dialect.ops.base import (
    Mixed,
    MixedLike,
    MixedOp,
    Op,
    ValueLike,
    as_integer,
    as_mixed,
    as_value,
    constructor,
    parse_attributes,
    parse_list,
    parse_mixed,
    parse_value,
    print_result_type,
    print_syntax,
    require,
    require_buffer,
    separated,
)
from ascend_dialect.ops.module_attrs import chip_of

MAX_COPIES = 8


def require_buffer_type(type: object) -> None:
    if not isinstance(type, MemRefType):
        raise VerifyException(f"expected a memref type, but got {type}")


def require_whole(value: SSAValue, role: str) -> None:
    """Require a buffer that is one range of bytes."""
    owner = value.owner
    require(
        not isinstance(owner, SliceOp | StridedOp), f"{role} must be a whole buffer, not a slice"
    )
    require(
        not isinstance(owner, AllocOp) or owner.copy_count == 1,
        f"{role} has several copies; choose one with ascend.slot",
    )


def require_sized(value: SSAValue, role: str) -> None:
    """Require a buffer whose shape is known at run time."""
    require_buffer(value, role)
    if not isinstance(value.owner, SliceOp | StridedOp):
        require_whole(value, role)
    require(
        isinstance(value.owner, Operation) or None not in shape_of(value),
        f"{role} is an argument with `?` sizes; give them with ascend.view",
    )


@irdl_op_definition
class AllocOp(IRDLOperation):
    """An on-chip buffer of static shape, with `copies` copies back to back from address `at`.

    It lasts for the whole kernel, and starts undefined. `ascend-plan-memory` fills in the address.

        %a_l1 = ascend.alloc copies 2 at 0 : memref<128x256xf16, #ascend.space<l1>>
    """

    name = "ascend.alloc"

    copies = opt_prop_def(IntegerAttr[I64], default_value=IntegerAttr(1, i64))
    at = opt_prop_def(IntegerAttr[I64])
    result = result_def()

    assembly_format = "(`copies` $copies^)? (`at` $at^)? attr-dict `:` type($result)"

    @constructor
    def __init__(self, type: Attribute, copies: int = 1, at: int | None = None) -> None:
        require_buffer_type(type)
        properties = {
            "copies": None if copies == 1 else IntegerAttr(as_integer(copies), i64),
            "at": None if at is None else IntegerAttr(as_integer(at), i64),
        }
        super().__init__(result_types=[type], properties=properties)

    @property
    def space(self) -> Space:
        return space_of(self.result)

    @property
    def copy_count(self) -> int:
        return self.copies.value.data

    @property
    def address(self) -> int | None:
        return None if self.at is None else self.at.value.data

    @property
    def copy_bytes(self) -> int:
        """The distance from one copy to the next."""
        alignment = chip_of(self).family.buffer_alignment(self.space)
        return round_up(static_bytes(self.result) or 0, alignment)

    def verify_(self) -> None:
        require_buffer(self.result, "the result")
        require(
            self.space is not Space.GM, "buffers in GM are arguments, or views of the workspace"
        )
        require(static_bytes(self.result) is not None, "an on-chip buffer must have a static shape")
        count = self.copy_count
        require(1 <= count <= MAX_COPIES, f"copies must be 1 to {MAX_COPIES}, but it is {count}")
        require((self.address or 0) >= 0, f"the address {self.address} is negative")


@irdl_op_definition
class SlotOp(MixedOp):
    """Copy number `i` modulo the number of copies of a buffer.

    %a_ping = ascend.slot %a_l1[%i]
    """

    name = "ascend.slot"
    BUFFERS: ClassVar = ("buffer",)

    result = result_def(MemRefType)
    traits = traits_def(Pure())

    @constructor
    def __init__(self, buffer: ValueLike, slot: MixedLike) -> None:
        super().__init__([buffer], [slot], [as_value(buffer).type])

    def verify_(self) -> None:
        self.verify_integers(1)
        require(isinstance(self.buffers[0].owner, AllocOp), "the operand must be an ascend.alloc")
        require(self.result.type == self.buffers[0].type, "the result must have the buffer's type")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        buffer = parse_value(parser)
        with parser.in_square_brackets():
            slot = parse_mixed(parser)
        return parse_attributes(parser, cls(buffer, slot))

    def print(self, printer: Printer) -> None:
        print_syntax(printer, self, " ", self.buffers[0], "[", self.integers[0], "]")


@irdl_op_definition
class ViewOp(MixedOp):
    """The bytes of a buffer from byte `at` on, under another type. `sizes` fills in each `?`.

    An argument is only a range of bytes, so one with `?` sizes is used through a view.

        %t = ascend.view %workspace at 4096 sizes [%m] : memref<?x768xf16>
    """

    name = "ascend.view"
    BUFFERS: ClassVar = ("buffer",)

    result = result_def(MemRefType)
    traits = traits_def(Pure())

    @constructor
    def __init__(
        self, buffer: ValueLike, type: Attribute, at: MixedLike = 0, sizes: Sequence[MixedLike] = ()
    ) -> None:
        require_buffer_type(type)
        super().__init__([buffer], [at, *sizes], [type])

    @property
    def byte_offset(self) -> Mixed:
        return self.integers[0]

    @property
    def shape(self) -> list[Mixed]:
        sizes = iter(self.integers[1:])
        return [next(sizes) if size is None else size for size in shape_of(self.result)]

    def verify_(self) -> None:
        require_buffer(self.result, "the result")
        unknown, given = shape_of(self.result).count(None), len(self.literals) - 1
        require(given == unknown, f"the type has {unknown} `?`, but `sizes` gives {given}")
        self.verify_integers(1 + unknown)
        source = self.buffers[0]
        require_whole(source, "the operand")
        space = space_of(source)
        require(space_of(self.result) is space, f"the result must be in {space.name} too")
        start, size, room = self.byte_offset, static_bytes(self.result), static_bytes(source)
        if isinstance(start, int) and size is not None and room is not None:
            span = f"bytes {start} to {start + size}"
            require(0 <= start <= room - size, f"{span} do not lie in a buffer of {room} bytes")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        buffer = parse_value(parser)
        at = parse_mixed(parser) if parser.parse_optional_keyword("at") else 0
        sizes: list[Mixed] = []
        if parser.parse_optional_keyword("sizes"):
            sizes = parse_list(parser, parse_mixed)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        op = cls(buffer, parser.parse_type(), at, sizes)
        op.attributes.update(attributes)
        return op

    def print(self, printer: Printer) -> None:
        at, *sizes = self.integers
        parts: list[str | Mixed] = [" ", self.buffers[0]]
        if at != 0:
            parts += [" at ", at]
        if sizes:
            parts += [" sizes [", *separated(sizes), "]"]
        print_syntax(printer, self, *parts)
        print_result_type(printer, self)


@irdl_op_definition
class StridedOp(MixedOp):
    """Evenly spaced elements of an ND buffer in GM. `at` and `strides` count elements.

    It is how an operator reads or writes a slice or a permutation of a tensor where that lies.

        %up = ascend.strided %x at 64 sizes [%m, 64] strides [128, 1] : memref<?x64xf16>
    """

    name = "ascend.strided"
    BUFFERS: ClassVar = ("buffer",)

    result = result_def(MemRefType)
    traits = traits_def(Pure())

    @constructor
    def __init__(
        self,
        buffer: ValueLike,
        at: MixedLike,
        sizes: Sequence[MixedLike],
        strides: Sequence[MixedLike],
    ) -> None:
        buffer, counts = as_value(buffer), f"{len(sizes)} sizes, but {len(strides)} strides"
        require(len(sizes) == len(strides), f"there are {counts}")
        type = self._type(buffer, list(map(as_mixed, sizes)))
        super().__init__([buffer], [at, *sizes, *strides], [type])

    @staticmethod
    def _type(buffer: SSAValue, sizes: Sequence[Mixed]) -> Attribute:
        return buffer_type(element_of(buffer), [n if isinstance(n, int) else None for n in sizes])

    @property
    def offset(self) -> Mixed:
        return self.integers[0]

    @property
    def shape(self) -> list[Mixed]:
        return self.integers[1 : 1 + len(self.literals) // 2]

    @property
    def strides(self) -> list[Mixed]:
        return self.integers[1 + len(self.literals) // 2 :]

    def verify_(self) -> None:
        require_buffer(self.result, "the result")
        self.verify_integers(1 + 2 * len(shape_of(self.result)))
        source = self.buffers[0]
        require_whole(source, "the operand")
        is_plain = space_of(source) is Space.GM and layout_of(source) == ND
        require(is_plain, "the operand must be ND, and in GM")
        is_negative = any(isinstance(x, int) and x < 0 for x in self.integers)
        require(not is_negative, "the offset, sizes and strides must not be negative")
        expected = self._type(source, self.shape)
        require(self.result.type == expected, f"the result must have type {expected}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def integers(keyword: str) -> list[Mixed]:
            parser.parse_keyword(keyword)
            return parse_list(parser, parse_mixed)

        buffer = parse_value(parser)
        at = parse_mixed(parser) if parser.parse_optional_keyword("at") else 0
        return _parse_inferred_type(parser, cls(buffer, at, integers("sizes"), integers("strides")))

    def print(self, printer: Printer) -> None:
        at: list[str | Mixed] = [] if self.offset == 0 else [" at ", self.offset]
        sizes, strides = separated(self.shape), separated(self.strides)
        parts = [*at, " sizes [", *sizes, "] strides [", *strides, "]"]
        print_syntax(printer, self, " ", self.buffers[0], *parts)
        print_result_type(printer, self)


def _parse_inferred_type(parser: Parser, op: Op) -> Op:
    """The attributes, and then the type that the op's result has already."""
    parse_attributes(parser, op)
    parser.parse_punctuation(":")
    start, expected = parser.pos, op.results[0].type
    if parser.parse_type() != expected:
        parser.raise_error(f"the result must have type {expected}", start)
    return op


Subscript = Mixed | tuple[Mixed, Mixed]


def _as_subscript(subscript: MixedLike | tuple[MixedLike, MixedLike]) -> Subscript:
    if not isinstance(subscript, tuple):
        return as_mixed(subscript)
    require(len(subscript) == 2, f"expected (start, size), but got {len(subscript)} values")
    return as_mixed(subscript[0]), as_mixed(subscript[1])


def _integers_of(subscript: Subscript) -> tuple[Mixed, ...]:
    return subscript if isinstance(subscript, tuple) else (subscript,)


@irdl_op_definition
class SliceOp(MixedOp):
    """A tile of a buffer, with its parent's strides. `start for size` keeps part of an axis, and a
    lone position drops it. The tile need not begin or end on a block.

        %a_tile = ascend.slice %a[%batch, %m0 for %m, 0 for 500] : memref<?x500xf16>
    """

    name = "ascend.slice"
    BUFFERS: ClassVar = ("buffer",)

    kept = prop_def(DenseArrayBase.constr(i64))
    """The axes that have a size."""
    result = result_def(MemRefType)
    traits = traits_def(Pure())

    @constructor
    def __init__(
        self, buffer: ValueLike, subscripts: Sequence[MixedLike | tuple[MixedLike, MixedLike]]
    ) -> None:
        """Each subscript is a position, or a pair of a start and a size."""
        buffer, mixed = as_value(buffer), [_as_subscript(subscript) for subscript in subscripts]
        kept = [axis for axis, subscript in enumerate(mixed) if isinstance(subscript, tuple)]
        integers = [integer for subscript in mixed for integer in _integers_of(subscript)]
        properties = {"kept": DenseArrayBase.from_list(i64, kept)}
        super().__init__([buffer], integers, [self._type(buffer, mixed)], properties)

    @staticmethod
    def _type(buffer: SSAValue, subscripts: Sequence[Subscript]) -> Attribute:
        sizes = [s[1] for s in subscripts if isinstance(s, tuple)]
        shape = [size if isinstance(size, int) else None for size in sizes]
        layout = layout_of(buffer) if len(shape) >= 2 else ND
        return buffer_type(element_of(buffer), shape, layout, space_of(buffer))

    @property
    def subscripts(self) -> list[Subscript]:
        integers, kept = iter(self.integers), self.kept.get_values()
        return [
            (next(integers), next(integers)) if axis in kept else next(integers)
            for axis in range(len(self.literals) - len(kept))
        ]

    def verify_(self) -> None:
        require(self.operands, "expected a buffer to slice")
        source, kept = self.buffers[0], self.kept.get_values()
        require_sized(source, "the operand")
        shape, given = shape_of(source), len(self.literals) - len(kept)
        require(given == len(shape), f"expected {len(shape)} subscripts, but got {given}")
        require(list(kept) == sorted(set(kept) & set(range(given))), "kept must list axes in order")
        self.verify_integers(len(self.literals))
        for axis, (limit, subscript) in enumerate(zip(shape, self.subscripts)):
            pair = subscript if isinstance(subscript, tuple) else (subscript, 1)
            start, size = (x if isinstance(x, int) else 0 for x in pair)
            require(
                start >= 0 and size >= 0 and (not limit or start + size <= limit),
                f"positions {start} to {start + size} do not lie in axis {axis}, of size {limit}",
            )
        expected = self._type(source, self.subscripts)
        require(self.result.type == expected, f"the result must have type {expected}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def subscript() -> Subscript:
            start = parse_mixed(parser)
            return (start, parse_mixed(parser)) if parser.parse_optional_keyword("for") else start

        buffer = parse_value(parser)
        op = cls(buffer, parser.parse_comma_separated_list(parser.Delimiter.SQUARE, subscript))
        return _parse_inferred_type(parser, op)

    def print(self, printer: Printer) -> None:
        parts: list[str | Mixed] = []
        for subscript in self.subscripts:
            parts += [", ", *separated(_integers_of(subscript), " for ")]
        print_syntax(printer, self, " ", self.buffers[0], "[", *parts[1:], "]")
        print_result_type(printer, self)
