"""Turning the vendor's additions to C++ into plain C++, in preprocessed text. Lines are kept."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ascend_dialect.frontends.ascendc.syntax import code_only

_CORE_ATTRIBUTE = re.compile(r"(?:(?<![\w\]])|(?<=\binline))\[\s*(?:host\s*,\s*)?aicore\s*\]")
_BRACKET = re.compile(r"[(\[{}\])]")
_IN_GRID = re.compile(r"(?P<end>>>>)(?=\s*\()|<<<|[;(\[{}\])]")
_NULL = re.compile(r"\b__null\b")
_REVERSED_TOKEN = re.compile(r"\s*+([\w$]+|::|<<|=[<>]|>-|\S)")
_NAME = re.compile(r"(?!(?:operator|return|else|do)$)[\w$]+")


class _Edit(NamedTuple):
    start: int
    end: int
    text: str


def to_plain_cpp(text: str) -> str:
    """Drop each `[aicore]`, and make each launch a call of `Launch`, in `sim/launch.h`."""
    code = code_only(text)
    edits = {*_without_core_attributes(code), *(_Launches(code).edits() if "<<<" in code else ())}
    pieces: list[str] = []
    done = 0
    for edit in sorted(edits):
        pieces += [text[done : edit.start], edit.text]
        done = edit.end
    return "".join([*pieces, text[done:]])


def _without_core_attributes(code: str) -> Iterator[_Edit]:
    for attribute in _CORE_ATTRIBUTE.finditer(code):
        for place in range(*attribute.span()):
            if not code[place].isspace():
                yield _Edit(place, place + 1, " ")


class _Launches:
    """Finds the three parts of each `callee<<<grid>>>(arguments)`."""

    def __init__(self, code: str) -> None:
        self._code, self._reversed = code, code[::-1]
        self._partners: dict[int, int] = {}
        """For each round, square or curly bracket, where the other of its pair is."""
        opened: list[int] = []
        for bracket in _BRACKET.finditer(code):
            if bracket[0] in "([{":
                opened.append(bracket.start())
            elif opened:
                start, end = opened.pop(), bracket.start()
                self._partners |= {start: end, end: start}

    def edits(self) -> Iterator[_Edit]:
        floor = 0
        for opener in re.finditer("<<<", self._code):
            callee, closer = self._callee(floor, opener.start()), self._grid_end(opener.end())
            floor = opener.end()
            if callee is None or closer is None:
                continue
            start, name = callee
            call = f' ::AscendC::sim::Launch("{name}", [&](auto... ascendArguments) {{ '
            yield _Edit(start, start, call)
            yield _Edit(*opener.span(), "(ascendArguments...); }, ")
            yield _Edit(*closer.span(), ")")
            # Passed on through a template, NULL would be an integer.
            arguments = self._code.index("(", closer.end())
            for null in _NULL.finditer(self._code, arguments, self._partners.get(arguments, 0)):
                yield _Edit(*null.span(), "nullptr")

    def _grid_end(self, place: int) -> re.Match[str] | None:
        """The statement's last `>>>(`. An earlier one ends a template, as in `f<A<B<C>>>(x)`."""
        last = None
        while token := _IN_GRID.search(self._code, place):
            if token["end"]:
                last, place = token, token.end()
            elif (place := self._partners.get(token.start(), 0)) > token.start():
                place += 1
            else:
                break
        return last

    def _callee(self, floor: int, end: int) -> tuple[int, str] | None:
        """Where `space::kernel<T>` or `(kernel<T>)` starts, and the name `kernel`."""
        outermost = None
        while (token := self._token_before(end))[1] == ")":
            outermost = token[0] if outermost is None else outermost
            end = self._code.rindex(")", 0, end)
        if (kernel := self._name_before(floor, end)) is None:
            return None
        start, name = kernel
        while (token := self._token_before(start))[1] == "::":
            start = token[0]
            if (scope := self._name_before(floor, start)) is None:
                break
            start = scope[0]
        return start if outermost is None else outermost, name

    def _name_before(self, floor: int, end: int) -> tuple[int, str] | None:
        """Where it starts and what it is, apart from any template arguments."""
        start, token = self._token_before(end)
        depth = 0
        while depth > 0 or token == ">":
            if start < floor or token in ("", ";"):
                return None
            depth += (token == ">") - (token == "<")
            start, token = self._token_before(start)
        return (start, token) if _NAME.fullmatch(token) else None

    def _token_before(self, end: int) -> tuple[int, str]:
        """Where it starts and what it is. A closing bracket stands for all that it encloses."""
        if (token := _REVERSED_TOKEN.match(self._reversed, len(self._code) - end)) is None:
            return 0, ""
        start = len(self._code) - token.end()
        return min(start, self._partners.get(start, start)), token[1][::-1]
