"""From a file, however it was saved, to text that is within the limits and that xDSL can lex."""

from __future__ import annotations

import json
import os
import re
from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate

from ascend_dialect.errors import CompileError, InputError, Location, SourceName, format_bytes
from ascend_dialect.limits import MAX_DIGITS, MAX_NESTING, MAX_SOURCE_BYTES

COMMENT_OR_STRING = r'(?://[^\n]*+[ \t\n]*+)++|"(?:[^"\\\n]|\\.)*+"?'
"""The first choice in each pattern that scans source text, so that the others see only code."""

_OTHER_FORMATS = {
    b"ML\xefR": "MLIR bytecode; print it as text with mlir-opt",
    b"\x93NUMPY": "a NumPy array, not IR",
    b"PK\x03\x04": "a zip archive, not IR",
    b"\x1f\x8b": "compressed with gzip",
}
_IGNORED = re.compile(
    COMMENT_OR_STRING
    # Spaces from web pages and Chinese keyboards, and the marks that concatenation leaves behind.
    + r"|(?P<ignored>[\u00a0\u2000-\u200b\u202f\u3000\ufeff\x1a]"
    # Colours, as a terminal's log keeps them.
    + r"|\x1b\[[\d;]*m"
    # MLIR defines these aliases after their uses, which xDSL cannot read.
    + r"|^#loc\d* = loc\(.*|\bloc\(#loc\d*\))",
    re.MULTILINE,
)
_STRING_BODY = re.compile(r'"(?:[^"\\\n\v\f]|\\["nt\\]|\\[0-9A-Fa-f]{2})*+')
_STRUCTURE = re.compile(
    COMMENT_OR_STRING + r"|->|[<>]=|(?P<opens>[{(\[<])|(?P<closes>[>\])}])|(?P<newline>\n\s*+)"
    rf"|(?P<alias>[#!][\w$.]++)(?P<defines>\s*+=\s*+)?|(?P<digits>\d{{{MAX_DIGITS + 1},}})"
)


def read_source(path: str | os.PathLike[str]) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(MAX_SOURCE_BYTES + 1)
    except (OSError, ValueError) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        raise InputError(f"cannot read {os.fspath(path)}: {reason}") from None


def decode_source(data: bytes) -> str:
    """The text, in the first encoding that fits: a Unicode one, then Chinese, then Western.

    Statistical detectors misread short files. IR begins with ASCII, as JSON does, so JSON's rule
    tells the Unicode encodings apart where there is no byte-order mark.
    """
    from bs4 import UnicodeDammit

    encodings = [json.detect_encoding(data), "gb18030", "latin-1"]
    return UnicodeDammit(data, user_encodings=encodings).unicode_markup or ""


@dataclass
class _Alias:
    """The size of an alias once expanded. Aliases of aliases can grow exponentially."""

    length: int = 0
    depth: int = 0


class Source:
    """The text to parse. Each character is on the line and in the column where it was written."""

    def __init__(self, content: str | bytes, name: str) -> None:
        if len(content) > MAX_SOURCE_BYTES:
            limit = format_bytes(MAX_SOURCE_BYTES)
            raise CompileError(f"the source is over the limit of {limit}", Location(name, 1, 1))
        if isinstance(content, bytes):
            for magic, what in _OTHER_FORMATS.items():
                if content.startswith(magic):
                    raise CompileError(f"this file is {what}", Location(name, 1, 1))
            content = decode_source(content)
        written = content.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        self.name = SourceName(name.encode(errors="replace").decode())
        self.name.lines = written.split("\n")
        self._line_starts = [0, *accumulate(len(line) + 1 for line in self.name.lines)]
        self.text = _IGNORED.sub(lambda m: " " * len(m[0]) if m["ignored"] else m[0], written)
        self._check_limits()

    def position(self, offset: int) -> tuple[int, int]:
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

    def error(self, message: str, offset: int, *notes: str) -> CompileError:
        offset = min(offset, max(0, len(self.text.rstrip()) - 1))
        return CompileError(message, Location.at(self.name, *self.position(offset)), notes)

    def _check_string(self, start: int) -> None:
        """xDSL's lexer takes exponential time to refuse a bad string."""
        end = next(_STRING_BODY.finditer(self.text, start)).end()
        if self.text[end : end + 1] == "\\" and self.text[end + 1 :].strip():
            raise self.error("unknown escape in a string", end, "write a backslash as \\\\")
        if self.text[end : end + 1] != '"':
            raise self.error("this string is not closed on its line", start)

    def _check_limits(self) -> None:
        """The limits hold for the text with its aliases written out."""
        aliases: dict[str, _Alias] = {}
        whole = current = _Alias(len(self.text))
        depth = start = 0
        for token in _STRUCTURE.finditer(self.text):
            kind, used = token.lastgroup, aliases.get(token["alias"], _Alias())
            if token[0].startswith('"'):
                self._check_string(token.start())
            if kind == "digits":
                raise self.error(f"a number may have at most {MAX_DIGITS} digits", token.start())
            if depth == 0 and kind in ("defines", "newline", None) and current is not whole:
                is_over = kind == "defines" or "\n" in token[0]
                current.length += is_over * (token.start() - start)
                current = whole if is_over else current
            if depth == 0 and kind == "defines":
                current = aliases[token["alias"]] = _Alias()
                start = token.end()
            depth = max(0, depth + (kind == "opens") - (kind == "closes"))
            current.length += used.length
            current.depth = max(current.depth, depth + used.depth)
            if current.depth > MAX_NESTING:
                raise self.error(f"nesting is over the limit of {MAX_NESTING}", token.start())
            if current.length > MAX_SOURCE_BYTES:
                limit = format_bytes(MAX_SOURCE_BYTES)
                message = f"with its aliases written out, the source is over the limit of {limit}"
                raise self.error(message, token.start())
