"""The user's C++ files, however they were saved. Clang itself reads only UTF-8."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from ascend_dialect.errors import CompileError, Location, format_bytes
from ascend_dialect.limits import MAX_SOURCE_BYTES
from ascend_dialect.reader.source import decode_source, read_source

_INCLUDE = re.compile(r'(?m)^[ \t]*#[ \t]*include[ \t]*(?:"(?P<quoted>[^"\n]+)"|<([^>\n]+)>)')


def read_text(path: str) -> str:
    """Each line ends in a newline alone."""
    return _as_text(_read(path))


def _read(path: str) -> bytes:
    if len(data := read_source(path)) > MAX_SOURCE_BYTES:
        limit = format_bytes(MAX_SOURCE_BYTES)
        raise CompileError(f"the source is over the limit of {limit}", Location(path, 1, 1))
    return data


def _as_text(data: bytes) -> str:
    return re.sub(r"\r\n?", "\n", decode_source(data))


class SourceFiles:
    """A file and the user's headers that it may include, read before the compiler reads them.

    No `#if` is evaluated, and an `#include` of a macro is not followed.
    """

    def __init__(
        self, path: str, first: Sequence[str], folders: Sequence[str], ours: Sequence[Path]
    ) -> None:
        """`first` are the headers of `-include`. `ours` are searched before `folders`."""
        self._folders, self._ours = folders, ours
        self.transcoded: dict[str, str] = {}
        """The texts that the compiler must read in place of their files, by absolute path."""
        self.main = self._load(path)
        unread = [*self._includes(path, self.main), *filter(os.path.isfile, first)]
        seen = {os.path.abspath(path)}
        while unread:
            if (whole := os.path.abspath(header := unread.pop())) not in seen:
                seen.add(whole)
                unread += self._includes(header, self._load(header))

    def _load(self, path: str) -> str:
        text = _as_text(data := _read(path))
        if text.encode() != data.replace(b"\r\n", b"\n"):
            self.transcoded[os.path.abspath(path)] = text
            _warn_of_false_backslash(path, data, text)
        return text

    def _includes(self, path: str, text: str) -> Iterator[str]:
        for include in _INCLUDE.finditer(text):
            beside = [os.path.dirname(path)] if include["quoted"] else []
            for folder in (*beside, *self._ours, *self._folders):
                if os.path.isfile(header := os.path.join(folder, include[1] or include[2])):
                    if folder not in self._ours:
                        yield header
                    break


def _warn_of_false_backslash(path: str, data: bytes, text: str) -> None:
    """In GBK, the second byte of a character may be that of a backslash."""
    for number, (raw, line) in enumerate(zip(data.splitlines(), text.split("\n")), 1):
        if re.search(rb"[\x81-\xfe]\\$", raw.rstrip()) and not line.rstrip().endswith("\\"):
            print(
                f"{path}:{number}:{len(line.rstrip())}: warning: in GBK this line ends in the byte "
                "of a backslash, so another compiler may join the next line to it\n"
                "  note: save the file as UTF-8",
                file=sys.stderr,
            )
