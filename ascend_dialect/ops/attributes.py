"""`#ascend.layout` and `#ascend.space`, and the types that carry them."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import SupportsIndex, TypeAlias, cast

from xdsl.context import Context
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    IntegerType,
    MemRefLayoutAttr,
    MemRefType,
    NoneAttr,
    TensorType,
)
from xdsl.ir import Attribute, Data, SSAValue
from xdsl.ir.affine import AffineMap
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from ascend_dialect.core.elements import ELEMENTS, I4, I8, Element
from ascend_dialect.core.index import Expr, Index, known
from ascend_dialect.core.layout import ND, Layout, Order
from ascend_dialect.errors import CompileError, unknown_name
from ascend_dialect.hardware.chips import Space

Shaped: TypeAlias = TensorType[Attribute] | MemRefType[Attribute]

_LARGEST_BLOCK = 1 << 16
_ELEMENTS = {**ELEMENTS, I4.name: I4}


def parse_layout(parser: AttrParser) -> tuple[Order, tuple[int, int] | None]:
    """Read `NZ` or `NZ, 16x16`."""
    start = parser.pos
    try:
        order = Order.named(parser.expect(parser.parse_optional_identifier, "expected a layout"))
    except ValueError as error:
        parser.raise_error(str(error), start)
    if parser.parse_optional_punctuation(",") is None:
        return order, None
    start = parser.pos
    rows = parser.parse_shape_dimension(allow_dynamic=False)
    parser.parse_shape_delimiter()
    columns = parser.parse_shape_dimension(allow_dynamic=False)
    if not order.is_blocked:
        parser.raise_error(f"layout {order.name} has no block", start)
    if not (1 <= rows <= _LARGEST_BLOCK and 1 <= columns <= _LARGEST_BLOCK):
        parser.raise_error(f"a block's sides must be 1 to {_LARGEST_BLOCK}", start)
    return order, (rows, columns)


@irdl_attr_definition
class LayoutAttr(MemRefLayoutAttr, Data[tuple[Order, tuple[int, int] | None]]):
    """The layout of a type's last two axes: `#ascend.layout<NZ>` or `#ascend.layout<NZ, 16x16>`."""

    name = "ascend.layout"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[Order, tuple[int, int] | None]:
        with parser.in_angle_brackets():
            return parse_layout(parser)

    def print_parameter(self, printer: Printer) -> None:
        order, block = self.data
        printer.print_string(f"<{Layout(order, block) if block else order.name}>")

    def get_affine_map(self) -> AffineMap:
        raise VerifyException(f"{self} depends on the shape, so only ascend ops can address it")


@irdl_attr_definition
class SpaceAttr(Data[Space]):
    """The memory that holds a buffer: `#ascend.space<ub>`. A buffer without one is in GM."""

    name = "ascend.space"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Space:
        with parser.in_angle_brackets():
            start, name = (
                parser.pos,
                parser.expect(parser.parse_optional_identifier, "expected a memory"),
            )
            try:
                return _as_space(name)
            except CompileError as error:
                parser.raise_error(error.message, start)

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data.value}>")


@cache
def element_type(element: Element) -> Attribute:
    return Parser(Context(), element.name).parse_type()


@cache
def scalar_type(element: Element) -> Attribute:
    """The type of one element as an SSA value: `arith` wants integers signless."""
    is_arith_float = element.is_float and element.size > 1
    return element_type(element) if is_arith_float else IntegerType(8 * element.size)


@cache
def _element_named(type: Attribute) -> Element | None:
    # `si32` is `i32`.
    return _ELEMENTS.get(str(type).removeprefix("s"))


_SHAPED = (MemRefType, TensorType)


def shaped(of: SSAValue | Attribute) -> Shaped:
    type = of.type if isinstance(of, SSAValue) else of
    if not isinstance(type, _SHAPED):
        raise VerifyException(f"expected a ranked tensor or memref, but got {type}")
    return cast(Shaped, type)


def element_of(of: SSAValue | Attribute) -> Element:
    """The element type of a tensor or a buffer, or of its type."""
    type = shaped(of).element_type
    if (element := _element_named(type)) is None:
        raise VerifyException(f"element type {type} is not one of {', '.join(ELEMENTS)}")
    return element


def shape_of(of: SSAValue | Attribute) -> tuple[int | None, ...]:
    """The logical shape, with None for `?`."""
    return tuple([None if n.data == DYNAMIC_INDEX else n.data for n in shaped(of).shape.data])


def layout_of(of: SSAValue | Attribute) -> Layout:
    """The layout of a tensor or a buffer, or of its type."""
    type = shaped(of)
    attribute = type.encoding if isinstance(type, TensorType) else type.layout
    if isinstance(attribute, NoneAttr):
        return ND
    if not isinstance(attribute, LayoutAttr):
        raise VerifyException(f"expected an #ascend.layout, but got {attribute}")
    order, block = attribute.data
    if order is not Order.ND and len(type.shape) < 2:
        raise VerifyException(f"layout {order.name} needs two axes, but {type} has fewer")
    return Layout.of(order, element_of(type), block)


def space_of(of: SSAValue | Attribute) -> Space:
    """The memory that holds a buffer. Tensors are in GM."""
    type = shaped(of)
    if isinstance(type, TensorType) or isinstance(type.memory_space, NoneAttr):
        return Space.GM
    if not isinstance(type.memory_space, SpaceAttr):
        raise VerifyException(f"expected an #ascend.space, but got {type.memory_space}")
    return type.memory_space.data


def check_type(of: SSAValue | Attribute) -> None:
    """Raise unless the element type, the layout and the memory are all ours."""
    for read in (element_of, layout_of, space_of):
        read(of)


def static_bytes(of: SSAValue | Attribute) -> int | None:
    """Bytes that a value of this type takes, padding included; None if it has a `?`."""
    shape = [size for size in shape_of(of) if size is not None]
    if len(shape) < len(shape_of(of)):
        return None
    return element_of(of).bytes_for(known(layout_of(of).capacity(shape)))


def as_element(element: Element | Attribute | str) -> Element:
    """An element type, given as itself, as xDSL's type, or by a name such as `f16`."""
    if isinstance(element, Element):
        return element
    if str(element) not in _ELEMENTS:
        raise CompileError(unknown_name("element type", str(element), ELEMENTS))
    return _ELEMENTS[str(element)]


def as_layout(layout: Layout | Order | str, element: Element) -> Layout:
    """A layout. One that is only named, as `NZ`, has the element type's fractal as its block."""
    if isinstance(layout, Layout):
        return layout
    try:
        return Layout.of(layout if isinstance(layout, Order) else Order.named(str(layout)), element)
    except ValueError as error:
        raise CompileError(str(error)) from None


def _as_space(space: Space | str) -> Space:
    if isinstance(space, Space):
        return space
    if str(space).upper() not in Space.__members__:
        raise CompileError(unknown_name("memory", str(space), (s.value for s in Space)))
    return Space[space.upper()]


def _dimension(size: object) -> int:
    if isinstance(size, int):
        return size
    if size is None or isinstance(size, Expr):
        return DYNAMIC_INDEX
    if not isinstance(size, SupportsIndex):
        raise CompileError(f"a size must be an integer, or None for `?`, but got {size!r:.80}")
    return operator.index(size)


def _layout_attribute(layout: Layout, element: Element) -> LayoutAttr | NoneAttr:
    if layout == ND:
        return NoneAttr()
    is_default = layout == Layout.of(layout.order, element)
    return LayoutAttr((layout.order, None if is_default else layout.block))


def tensor_type(
    element: Element | Attribute | str,
    shape: Sequence[Index | None],
    layout: Layout | Order | str = ND,
) -> TensorType[Attribute]:
    """`tensor_type("f16", [None, 64], "NZ")` is `tensor<?x64xf16, #ascend.layout<NZ>>`."""
    element = as_element(element)
    encoding = _layout_attribute(as_layout(layout, element), element)
    return TensorType(element_type(element), list(map(_dimension, shape)), encoding)


def buffer_type(
    element: Element | Attribute | str,
    shape: Sequence[Index | None],
    layout: Layout | Order | str = ND,
    space: Space | str = Space.GM,
) -> MemRefType[Attribute]:
    """`buffer_type("f16", [256], space="ub")` is `memref<256xf16, #ascend.space<ub>>`."""
    element, space = as_element(element), _as_space(space)
    return _memref(element, tuple(map(_dimension, shape)), as_layout(layout, element), space)


@lru_cache(1024)
def _memref(
    element: Element, shape: tuple[int, ...], layout: Layout, space: Space
) -> MemRefType[Attribute]:
    memory = NoneAttr() if space is Space.GM else SpaceAttr(space)
    return MemRefType(element_type(element), shape, _layout_attribute(layout, element), memory)


def bytes_type(size: Index | None = None) -> MemRefType[Attribute]:
    return buffer_type(I8, [size])


def canonical_type(type: Shaped) -> Shaped:
    """The one spelling of a type whose layout or memory can be written in several ways."""
    if isinstance(type, TensorType):
        if not isinstance(type.encoding, LayoutAttr):
            return type
        return tensor_type(element_of(type), shape_of(type), layout_of(type))
    if not isinstance(type.layout, LayoutAttr) and not isinstance(type.memory_space, SpaceAttr):
        return type
    return buffer_type(element_of(type), shape_of(type), layout_of(type), space_of(type))
