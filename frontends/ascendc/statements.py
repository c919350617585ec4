"""What reports read off the user's lines: the names of buffers, the flags, and the loops."""

from __future__ import annotations

import re
from typing import NamedTuple

from ascend_dialect.errors import Location
from ascend_dialect.frontends.ascendc.diagnostics import source_lines
from ascend_dialect.frontends.ascendc.syntax import closing

_FLAG = re.compile(
    r"\b(?P<is_cross_core>CrossCore)?(?P<verb>Set|Wait)Flag\s*"
    r"(?:<[^<>;]*?(?P<event>\w+)\s*>)?\s*\((?P<id>[^;]*)\)\s*;"
)
_LITERAL_ID = re.compile(r"(?:EVENT_ID)?(\d{1,2})")
_LOOP = re.compile(r"\b(?:for|while)\s*\(")
_OPENING_BRACE = re.compile(r"\s*\{")
_CONTROL = re.compile(r"[{}]|\b(?:if|else|for|while|do|case|return|break|continue|goto)\b")
_NAMING = [
    re.compile(pattern)
    for pattern in (
        r"\bInitBuffer\s*\(\s*(?:this->)?([^,()]+),",
        r"\baclrtMalloc\s*\([^,]*?&\s*\(?([\w.\[\]>-]+)",
        r"(\w+(?:\[[^\]]*\])?)\s*=[^=]",
        r">\s+(\w+)\s*[({]",
    )
]
_ARRAY_OPENING = re.compile(r"(\w+)\[\w*\]\s*=\s*\{\s*(?://.*)?$")


def name_at(file: str, line: int) -> str:
    """What the user calls the buffer that a statement makes."""
    lines = source_lines(file)
    # In an array's initialiser, with one element to a line.
    for index, text in enumerate(reversed(lines[: line - 1])):
        if match := _ARRAY_OPENING.search(text):
            return f"{match[1]}[{index}]"
        if not text.rstrip().endswith(","):
            break
    # The statement may begin on the line before, or go on to the next.
    for first, last in ((line, line), (line, line + 1), (line - 1, line)):
        text = " ".join(lines[max(first - 1, 0) : last])
        if first == last or (text.count(";") <= 1 and ";" not in "".join(lines[first - 1 : first])):
            for pattern in _NAMING:
                if match := pattern.search(text):
                    return match[1].strip()
    return f"the buffer of line {line}"


class FlagCall(NamedTuple):
    line: int
    is_set: bool
    event: str | None
    """None for a flag between cores."""
    id: int | str
    """A number, or the expression that gives it."""


def _code_lines(file: str) -> list[str]:
    return [line.partition("//")[0] for line in source_lines(file)]


def flags_in(file: str) -> list[FlagCall]:
    return [
        FlagCall(
            number,
            call["verb"] == "Set",
            None if call["is_cross_core"] else call["event"],
            int(literal[1]) if (literal := _LITERAL_ID.fullmatch(call["id"])) else call["id"],
        )
        for number, line in enumerate(_code_lines(file), 1)
        for call in _FLAG.finditer(line)
    ]


def loop_around(file: str, line: int) -> range:
    """The lines of the innermost loop around a line, or none if its function has no such loop."""
    lines = _code_lines(file)
    code, position = "\n".join(lines), sum(len(each) + 1 for each in lines[: line - 1])
    for loop in reversed(list(_LOOP.finditer(code, 0, position))):
        brace = _OPENING_BRACE.match(code, closing(code, loop.end() - 1) + 1)
        if brace and position < (end := closing(code, brace.end() - 1)):
            return range(code.count("\n", 0, loop.start()) + 1, code.count("\n", 0, end) + 2)
    return range(0)


def is_straight(first: Location, second: Location) -> bool:
    """Whether the second line runs once after each run of the first, and at no other time."""
    if first.file != second.file or first.line >= second.line:
        return False
    lines = _code_lines(first.file)
    previous = next((line.strip() for line in lines[: first.line - 1][::-1] if line.strip()), "")
    is_unbraced_body = previous.endswith((")", "else"))
    return not is_unbraced_body and not any(
        map(_CONTROL.search, lines[first.line - 1 : second.line])
    )
