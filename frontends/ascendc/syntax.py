"""Turning the vendor's additions to C++ into plain C++, in preprocessed text. Lines are kept."""

from __future__ import annotations

import re
from collections.abc import Iterator

_OPAQUE = re.compile(
    r"(?m)^#.*"
    r'|\bR"(?P<delimiter>[^(\s]*)\((?s:.*?)\)(?P=delimiter)"'
    r'|"(?:[^"\\\n]|\\.)*+"'
    r"|(?<![0-9a-fA-F])'(?:[^'\\\n]|\\.)*+'"
)
_CORE_ATTRIBUTE = re.compile(r"(?:(?<![\w\]])|(?<=\binline))\[\s*(?:host\s*,\s*)?aicore\s*\]")
_LAUNCH = re.compile(r"<<<(?P<grid>[^;]*?)>>>(?=\s*\()")
_NULL = re.compile(r"\b__null\b")
_REVERSED_NAME = re.compile(r"\s*(?P<last>\w+)(?:\s*::\s*\w+)*(?:::)?")
_BRACKETS = {"(": ")", "[": "]", "{": "}", "<": ">"}
_LONGEST_NAME = 1000


def code_only(text: str) -> str:
    """`text` with its strings and line markers blanked, so that a search sees only code."""
    return _OPAQUE.sub(lambda match: " " * len(match[0]), text)


def closing(code: str, start: int) -> int:
    """Where the bracket at `start` closes, or the end of `code` if it does not."""
    opener, depth = code[start], 0
    for bracket in re.compile(f"[{re.escape(opener + _BRACKETS[opener])}]").finditer(code, start):
        depth += 1 if bracket[0] == opener else -1
        if depth == 0:
            return bracket.start()
    return len(code)


def split_outside_brackets(code: str, separator: str) -> Iterator[str]:
    start = depth = 0
    for position, character in enumerate(code):
        depth += (character in _BRACKETS) - (character in _BRACKETS.values())
        if character == separator and depth == 0:
            yield code[start:position]
            start = position + 1
    yield code[start:]


def to_plain_cpp(text: str) -> str:
    """Drop each `[aicore]`, and make each launch a call of `Launch`, in `sim/launch.h`."""
    code = code_only(text)
    edits = [(*match.span(), " " * len(match[0])) for match in _CORE_ATTRIBUTE.finditer(code)]
    for launch in _LAUNCH.finditer(code):
        if (callee := _callee_before(code, launch.start())) is None:
            continue
        start, name = callee
        before = f'::AscendC::sim::Launch("{name}", [&](auto... ascendArguments) {{ '
        edits += [
            (start, start, before),
            (launch.start(), launch.start("grid"), "(ascendArguments...); }, "),
            (launch.end("grid"), launch.end(), ")"),
        ]
        # Passed on through a template, NULL would be an integer.
        end = closing(code, code.index("(", launch.end()))
        edits += [(*null.span(), "nullptr") for null in _NULL.finditer(code, launch.end(), end)]
    pieces: list[str] = []
    done = 0
    for start, end, replacement in sorted(edits):
        pieces += [text[done:start], replacement]
        done = end
    return "".join([*pieces, text[done:]])


def _callee_before(code: str, end: int) -> tuple[int, str] | None:
    """Where `space::kernel<T>` starts, and the name `kernel`."""
    while end > 0 and code[end - 1].isspace():
        end -= 1
    depth = 0
    while end > 0 and (depth > 0 or code[end - 1] == ">"):
        end -= 1
        if code[end] == ")":
            end = _opening_parenthesis(code, end)
        depth += (code[end] == ">") - (code[end] == "<")
    name = _REVERSED_NAME.match(code[max(0, end - _LONGEST_NAME) : end][::-1])
    if name is None or name["last"][::-1] == "operator":
        return None
    return end - name.end(), name["last"][::-1]


def _opening_parenthesis(code: str, position: int) -> int:
    depth = 1
    while position > 0 and depth > 0:
        position -= 1
        depth += (code[position] == ")") - (code[position] == "(")
    return position
