"""The clauses that say how a matmul is scheduled."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from xdsl.dialects.builtin import DenseArrayBase, IntegerAttr, UnitAttr, i64
from xdsl.ir import Attribute
from xdsl.parser import Parser

from ascend_dialect.ops.base import as_integer, require

_LISTS = {"l1": 3, "l0": 3, "swizzle": 2}
_SWITCHES = ("preload", "shuffle_k", "pad")
CLAUSES = (*_LISTS, *_SWITCHES, "split_k")
"""In the order in which they are written."""
MOST_SPLITS = 64
_LARGEST_CLAUSE = 1 << 20
_TOO_LARGE = f"numbers in clauses are at most {_LARGEST_CLAUSE}"


@dataclass(frozen=True)
class MatmulClauses:
    """How a matmul is scheduled. Tiles are (M, N, K); None leaves the choice to the compiler."""

    l1: tuple[int, ...] | None = None
    l0: tuple[int, ...] | None = None
    swizzle: tuple[int, ...] | None = None
    preload: bool = False
    shuffle_k: bool = False
    pad: bool = False
    split_k: int | None = None

    @staticmethod
    def given(*lists: Iterable[object] | None, **switches: bool) -> MatmulClauses:
        """From a constructor's arguments: `l1`, `l0`, `swizzle`, and the switches by name."""
        numbers = (None if values is None else tuple(map(as_integer, values)) for values in lists)
        clauses: dict[str, Any] = dict(zip(_LISTS, numbers)) | switches
        return MatmulClauses(**clauses)

    @staticmethod
    def stored(properties: Mapping[str, Any]) -> MatmulClauses:
        lists = {name: properties[name].get_values() for name in _LISTS if name in properties}
        switches = {name: name in properties for name in _SWITCHES}
        split_k = properties["split_k"].value.data if "split_k" in properties else None
        clauses: dict[str, Any] = lists | switches
        return MatmulClauses(**clauses, split_k=split_k)

    def properties(self) -> dict[str, Attribute]:
        found: dict[str, Attribute] = {
            name: DenseArrayBase.from_list(i64, values)
            for name in _LISTS
            if (values := getattr(self, name)) is not None
        }
        found |= {name: UnitAttr() for name in _SWITCHES if getattr(self, name)}
        if self.split_k is not None:
            found["split_k"] = IntegerAttr(self.split_k, i64)
        return found

    @property
    def splits(self) -> int:
        return self.split_k or 1

    def verify(self, unit: int) -> None:
        """Every side of a tile must be a multiple of `unit`."""
        for name, length in _LISTS.items():
            if (values := getattr(self, name)) is not None:
                require(len(values) == length, f"{name} needs {length} numbers, not {len(values)}")
                require(max(values) <= _LARGEST_CLAUSE, _TOO_LARGE)
        for name, tile in (("l1", self.l1), ("l0", self.l0)):
            require(
                tile is None or all(side > 0 and side % unit == 0 for side in tile),
                f"{name} {list(tile or ())} must be positive multiples of {unit}",
            )
        if self.l1 and self.l0:
            both = f"l1 {list(self.l1)} and l0 {list(self.l0)}"
            require(self.l1[:2] == self.l0[:2], f"{both} must have the same M and N")
            require(self.l0[2] <= self.l1[2], f"{both}: K of l0 must not exceed K of l1")
        if self.swizzle:
            width, direction = self.swizzle
            require(
                width >= 1 and direction in (0, 1),
                f"swizzle {list(self.swizzle)} must be [1 to {_LARGEST_CLAUSE}, 0 or 1]",
            )
        require(
            self.split_k is None or 1 <= self.split_k <= MOST_SPLITS,
            f"split_k {self.split_k} must be 1 to {MOST_SPLITS}",
        )

    @staticmethod
    def parse(parser: Parser) -> MatmulClauses:
        def number() -> int:
            start, value = parser.pos, parser.parse_integer(allow_boolean=False)
            if abs(value) > _LARGEST_CLAUSE:
                parser.raise_error(_TOO_LARGE, start)
            return value

        found: dict[str, Any] = {}
        for name in _LISTS:
            if parser.parse_optional_keyword(name):
                values = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, number)
                found[name] = tuple(values)
        found |= {name: True for name in _SWITCHES if parser.parse_optional_keyword(name)}
        if parser.parse_optional_keyword("split_k"):
            found["split_k"] = number()
        return MatmulClauses(**found)

    def __str__(self) -> str:
        words = [f"{name} {list(v)}" for name in _LISTS if (v := getattr(self, name)) is not None]
        words += [name for name in _SWITCHES if getattr(self, name)]
        words += [] if self.split_k is None else [f"split_k {self.split_k}"]
        return " ".join(words)
