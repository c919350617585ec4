"""The clauses that say how a matmul is scheduled."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from xdsl.dialects.builtin import (
    I64,
    ArrayAttr,
    DenseArrayBase,
    DictionaryAttr,
    IntegerAttr,
    UnitAttr,
    i64,
)
from xdsl.ir import Attribute
from xdsl.parser import Parser
from xdsl.utils.hints import isa

from ascend_dialect.limits import MAX_ELEMENTS
from ascend_dialect.ops.base import as_integer, require

_LISTS = {"l1": 3, "l0": 3, "swizzle": 2}
_SWITCHES = ("preload", "shuffle_k", "pad")
CLAUSES = (*_LISTS, *_SWITCHES, "split_k")
"""In the order in which they are written."""
CASES = "when"
AXES = ("batch", "m", "n", "k")
"""The sizes that a case can test, in the order in which they are written."""
_MOST_CASES = 32
MOST_SPLITS = 64
_LARGEST_CLAUSE = 1 << 20
_TOO_LARGE = f"numbers in clauses are at most {_LARGEST_CLAUSE}"
_FOR_EVERY_SIZE = "pad and split_k add launches, so they hold for every size and not in a case"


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
    cases: tuple[SizeCase, ...] = ()
    """The last that a call's sizes match replaces all of the above but `pad` and `split_k`."""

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
        cases = tuple(map(SizeCase.stored, properties.get(CASES, ())))
        return MatmulClauses(**clauses, split_k=split_k, cases=cases)

    def properties(self) -> dict[str, Attribute]:
        found: dict[str, Attribute] = {
            name: DenseArrayBase.from_list(i64, values)
            for name in _LISTS
            if (values := getattr(self, name)) is not None
        }
        found |= {name: UnitAttr() for name in _SWITCHES if getattr(self, name)}
        if self.split_k is not None:
            found["split_k"] = IntegerAttr(self.split_k, i64)
        if self.cases:
            found[CASES] = ArrayAttr([case.attribute() for case in self.cases])
        return found

    @property
    def names(self) -> list[str]:
        """The clauses that are given, here or in a case."""
        own = [name for name in self.properties() if name != CASES]
        return own + [name for case in self.cases for name in case.clauses.names]

    @property
    def splits(self) -> int:
        return self.split_k or 1

    def in_case(self, case: SizeCase) -> MatmulClauses:
        return replace(case.clauses, pad=self.pad, split_k=self.split_k)

    def with_case(self, sizes: Mapping[str, int], clauses: MatmulClauses) -> MatmulClauses:
        """With `clauses` for exactly these sizes, in place of any case that has the same."""
        ranges = tuple((axis, sizes[axis], sizes[axis]) for axis in AXES if axis in sizes)
        case = SizeCase(ranges, replace(clauses, pad=False, split_k=None))
        return replace(self, cases=(*(x for x in self.cases if x.ranges != ranges), case))

    def verify(self, unit: int) -> None:
        """Every side of a tile must be a multiple of `unit`."""
        require(len(self.cases) <= _MOST_CASES, f"a matmul has at most {_MOST_CASES} cases")
        for case in self.cases:
            case.verify(unit)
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
        clauses, cases = MatmulClauses.parse_without_cases(parser), list[SizeCase]()
        while parser.parse_optional_keyword(CASES):
            cases.append(SizeCase.parse(parser))
        return replace(clauses, cases=tuple(cases))

    @staticmethod
    def parse_without_cases(parser: Parser) -> MatmulClauses:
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
        return " ".join([*words, *map(str, self.cases)])


@dataclass(frozen=True)
class SizeCase:
    """Clauses for some of the sizes that a `?` may take: `when m 1 to 16 then l1 [16, 64, 512]`."""

    ranges: tuple[tuple[str, int, int], ...]
    """Each axis that it tests, with the least and the greatest size."""
    clauses: MatmulClauses

    @staticmethod
    def stored(attribute: DictionaryAttr) -> SizeCase:
        entries = attribute.data
        lists = {k: v.get_values() for k, v in entries.items() if isa(v, DenseArrayBase[I64])}
        for name, value in entries.items():
            is_range = name in AXES and len(lists.get(name, ())) == 2
            is_switch = name in _SWITCHES and value == UnitAttr()
            is_clause = name in lists if name in _LISTS else is_switch
            require(is_range or is_clause, f"a case cannot have {name} = {str(value)[:80]}")
        ranges = tuple((axis, lists[axis][0], lists[axis][1]) for axis in AXES if axis in lists)
        return SizeCase(ranges, MatmulClauses.stored(entries))

    def attribute(self) -> DictionaryAttr:
        ranges = {axis: DenseArrayBase.from_list(i64, ends) for axis, *ends in self.ranges}
        return DictionaryAttr(ranges | self.clauses.properties())

    def verify(self, unit: int) -> None:
        require(bool(self.ranges), f"{CASES} needs a size: {', '.join(AXES)}")
        for axis, least, most in self.ranges:
            require(0 <= least <= most <= MAX_ELEMENTS, f"no size is in {axis} {least} to {most}")
        require(not self.clauses.pad, _FOR_EVERY_SIZE)
        self.clauses.verify(unit)

    @staticmethod
    def parse(parser: Parser) -> SizeCase:
        def size() -> int:
            start = parser.pos
            value = parser.parse_integer(allow_boolean=False, allow_negative=False)
            if value > MAX_ELEMENTS:
                parser.raise_error(f"a size is at most {MAX_ELEMENTS}", start)
            return value

        ranges: list[tuple[str, int, int]] = []
        for axis in filter(parser.parse_optional_keyword, AXES):
            least = size()
            ranges.append((axis, least, size() if parser.parse_optional_keyword("to") else least))
        if parser.parse_optional_keyword("then") is None:
            parser.raise_error(
                f"expected sizes, in the order {', '.join(AXES)}, followed by 'then'"
            )
        start, clauses = parser.pos, MatmulClauses.parse_without_cases(parser)
        if clauses.pad or clauses.split_k is not None:
            parser.raise_error(_FOR_EVERY_SIZE, start)
        return SizeCase(tuple(ranges), clauses)

    def __str__(self) -> str:
        sizes = (f"{axis} {lo}" + f" to {hi}" * (hi != lo) for axis, lo, hi in self.ranges)
        return f"{CASES} {' '.join(sizes)} then {self.clauses}".rstrip()
