"""Sizes in an operator's clauses that follow from the shapes of its operands.

A size is a sum of products, such as `2 * dim(1, 0) - 1`, where `dim(1, 0)` is axis 0 of operand 1.
It is stored as an array for each term: the factor, then an operand and an axis for each `dim`.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import product as combinations
from typing import TypeAlias

from xdsl.dialects.builtin import I64, ArrayAttr, DenseArrayBase, i64
from xdsl.ir import SSAValue
from xdsl.parser import Parser

from ascend_dialect.core.index import Expr, Index, product, substitute, variable, variables_of
from ascend_dialect.errors import CompileError
from ascend_dialect.limits import MAX_ELEMENTS
from ascend_dialect.ops.attributes import shape_of
from ascend_dialect.ops.base import ValueLike, as_integer, as_value, require
from ascend_dialect.ops.operators.base import symbolic_shape
from ascend_dialect.ops.shapes import Shape

SizeAttr: TypeAlias = ArrayAttr[DenseArrayBase[I64]]
Term: TypeAlias = tuple[int, ...]

_MOST_TERMS = 32


def dim(tensor: ValueLike, axis: int) -> Index:
    """The size of an axis, for `ExtractOp` and `ReshapeOp`. Sizes can be added and multiplied."""
    tensor = as_value(tensor)
    shape = symbolic_shape(tensor, tensor)
    if not -len(shape) <= as_integer(axis) < len(shape):
        raise CompileError(f"a tensor of rank {len(shape)} has no axis {axis}")
    return shape[axis]


def as_size(size: object) -> Index:
    return size if isinstance(size, Expr) else as_integer(size)


def encode_sizes(x: SSAValue, sizes: Iterable[Index]) -> tuple[list[SSAValue], ArrayAttr[SizeAttr]]:
    """`x` and then the other tensors whose `dim` is used, and the sizes in terms of those."""
    operands, encoded = [x], list[SizeAttr]()
    for size in sizes:
        keys = variables_of(size)
        operands = list(dict.fromkeys([*operands, *(tensor for tensor, _ in keys)]))
        numbered = {key: variable((operands.index(key[0]), key[1])) for key in keys}
        encoded.append(size_attribute(_terms(substitute(size, numbered))))
    return operands, ArrayAttr(encoded)


def size_attribute(terms: Iterable[Term]) -> SizeAttr:
    return ArrayAttr(DenseArrayBase.from_list(i64, list(term)) for term in terms)


def terms_of(size: SizeAttr) -> list[Term]:
    return [tuple(term.get_values()) for term in size]


def _terms(size: Index) -> list[Term]:
    if isinstance(size, int):
        require(abs(size) <= MAX_ELEMENTS, f"{size} is too large for a size")
        return [(size,)] if size else []
    terms: list[Term] = []
    for atom, factor in size.terms.items():
        if atom.operator == "var":
            terms.append((factor, *atom.key))
            continue
        require(atom.operator == "mul", "a size may only add and multiply the sizes of tensors")
        pairs = combinations(*map(_terms, atom.args))
        terms += [(factor * x[0] * y[0], *x[1:], *y[1:]) for x, y in pairs]
    return [*terms, *_terms(size.constant)]


def _dims(term: Term) -> list[tuple[int, int]]:
    return list(zip(term[1::2], term[2::2]))


def verify_sizes(sizes: Iterable[SizeAttr], operands: Sequence[SSAValue]) -> None:
    for terms in map(terms_of, sizes):
        is_short = max(map(len, [terms, *terms])) <= _MOST_TERMS
        require(is_short, "a size has too many terms or factors")
        for term in terms:
            require(len(term) % 2, "a term must be a factor, and pairs of an operand and an axis")
            for operand, axis in _dims(term):
                exists = 0 <= operand < len(operands) and 0 <= axis < len(
                    shape_of(operands[operand])
                )
                require(exists, f"dim({operand}, {axis}) is no axis of an operand")


def evaluate_size(size: SizeAttr, shapes: Sequence[Shape]) -> Index:
    """For operands of these shapes."""
    terms = terms_of(size)
    return sum(term[0] * product(shapes[x][axis] for x, axis in _dims(term)) for term in terms)


def parse_size(parser: Parser) -> list[Term]:
    terms: list[Term] = []
    sign = parser.parse_optional_punctuation("-") or "+"
    while sign is not None:
        start, factor, dims = parser.pos, -1 if sign == "-" else 1, list[int]()
        while True:
            if parser.parse_optional_keyword("dim"):
                with parser.in_parens():
                    dims.append(parser.parse_integer(False, False))
                    parser.parse_punctuation(",")
                    dims.append(parser.parse_integer(False, False))
            else:
                factor *= parser.parse_integer(False, False, " or dim(operand, axis)")
            if not parser.parse_optional_punctuation("*"):
                break
        if max([abs(factor), *dims]) > MAX_ELEMENTS:
            parser.raise_error("this is too large for a size", start)
        terms += [(factor, *dims)] if factor else []
        sign = parser.parse_optional_punctuation("+") or parser.parse_optional_punctuation("-")
    return terms


def spell_size(terms: Sequence[Term]) -> str:
    text = ""
    for term in terms:
        dims = [f"dim({operand}, {axis})" for operand, axis in _dims(term)]
        factors = dims if dims and abs(term[0]) == 1 else [str(abs(term[0])), *dims]
        if term[0] < 0:
            text += " - " if text else "-"
        elif text:
            text += " + "
        text += " * ".join(factors)
    return text or "0"
