"""Searching preprocessed C++ without parsing it."""

from __future__ import annotations

import re
from collections.abc import Iterator

_OPAQUE = re.compile(
    r"(?m)^#.*"
    r'|\b(?:u8|[uUL])?R"(?P<delimiter>[^(\s]*)\((?s:.*?)\)(?P=delimiter)"'
    r'|"(?:[^"\\\n]|\\.)*+"'
    # After a digit, a quote that encloses more than one character separates digits.
    r"|'(?:[^'\\\n]|\\.\w*)'|(?<![0-9a-fA-F])'(?:[^'\\\n]|\\.)*+'"
)
_BRACKETS = {"(": ")", "[": "]", "{": "}", "<": ">"}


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
