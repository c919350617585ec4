"""Records of strings, lists and dictionaries in builtin attributes, which outlive our types."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import Any, cast

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, IntegerAttr, StringAttr
from xdsl.ir import Attribute
from xdsl.utils.hints import isa

from ascend_dialect.core.elements import Element
from ascend_dialect.core.index import (
    FUNCTIONS,
    Expr,
    Index,
    variable,
)
from ascend_dialect.core.layout import Layout, Order
from ascend_dialect.limits import MAX_ELEMENTS


def size_symbol(number: int) -> Expr:
    return variable(f"s{number}", 0, MAX_ELEMENTS)


def to_attribute(value: object) -> Attribute:
    """Nested dicts and lists, with everything else as a string."""
    if isinstance(value, dict):
        items = cast(dict[str, object], value).items()
        return DictionaryAttr({key: to_attribute(item) for key, item in items})
    if isinstance(value, list | tuple):
        return ArrayAttr([to_attribute(item) for item in cast(Sequence[object], value)])
    return value if isinstance(value, StringAttr) else StringAttr(str(value))


def from_attribute(attribute: Attribute) -> Any:
    if isinstance(attribute, DictionaryAttr):
        return {key: from_attribute(item) for key, item in attribute.data.items()}
    # Not `isa`, which would build a constraint for every node of a contract.
    if isinstance(attribute, ArrayAttr):
        return [from_attribute(item) for item in cast("ArrayAttr[Attribute]", attribute)]
    if isinstance(attribute, StringAttr):
        return attribute.data
    if isa(attribute, IntegerAttr):
        return str(attribute.value.data)
    raise ValueError(f"unexpected {attribute.name}")


def decode_layout(text: str, element: Element) -> Layout:
    order, _, block = text.partition(", ")
    rows, columns = map(int, (block or "1x1").split("x"))
    if min(rows, columns) < 1:
        raise ValueError(f"bad block in layout {text}")
    return Layout.of(Order[order], element, (rows, columns))


_OPERATORS = {ast.Mult: "mul", ast.FloorDiv: "div", ast.Mod: "mod"}


def decode_index(text: str) -> Index:
    """Read back `str` of an `Index` over size symbols."""

    def read(node: ast.expr) -> Index:
        match node:
            case ast.Constant(value=int(number)):
                return number
            case ast.Name(id=name) if name.startswith("s"):
                return size_symbol(int(name[1:]))
            case ast.UnaryOp(op=ast.USub()):
                return -read(node.operand)
            case ast.BinOp(op=ast.Add()):
                return read(node.left) + read(node.right)
            case ast.BinOp():
                return FUNCTIONS[_OPERATORS[type(node.op)]](read(node.left), read(node.right))  # pyright: ignore[reportArgumentType]
            case ast.Call(func=ast.Name(id=name)):
                return FUNCTIONS[name](*map(read, node.args))
            case _:
                raise ValueError(f"cannot read size '{text}'")

    return read(ast.parse(text, mode="eval").body)
