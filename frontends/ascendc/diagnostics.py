"""From the compiler's page of errors to the one that matters, at the user's line."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ascend_dialect.errors import AscendError, CompileError, Location
from ascend_dialect.frontends.ascendc.source_files import read_text

_DIAGNOSTIC = re.compile(
    r"(?m)^(?P<file>.+?):(?P<line>\d+):(?P<column>\d+): +"
    r"(?:(?:fatal )?(?P<is_error>error): |note: |(?=required from))(?P<text>.*)$"
)
_MISSING = re.compile(
    r"no (?:member|template|type) named '(?P<name>\w+)' in (?:namespace )?'(?P<scope>AscendC[\w:]*)"
    r"|^'(?P<gcc_name>\w+)' is not a member of '(?P<gcc_scope>AscendC[\w:]*)"
)
_UNDECLARED = re.compile(
    r"(?:undeclared identifier|unknown type name|no template named) '(\w+)'"
    r"|'(\w+)' was not declared"
)
_NO_OVERLOAD = re.compile(r"no matching (?:member )?(?:function|constructor) for .*? '([\w:]+)")
_NO_HEADER = re.compile(r"'(.+)' file not found|(.+): No such file or directory")
_ABSENT_LIBRARIES = {
    "the Matmul library": re.compile(
        r"\b(?:Matmul(?:Type|Impl|Config|ApiStaticTiling)?|TCubeTiling|CubeFormat|matmul_tiling"
        r"|GetMatmulApiTiling|REGIST_MATMUL_OBJ)\b"
    ),
    "the 950's register API": re.compile(r"\b(?:Reg|MicroAPI|RegTensor|MaskReg|__simd_vf__)\b"),
}
_LONGEST_MESSAGE = 300


class _Diagnostic(NamedTuple):
    where: Location
    text: str
    is_error: bool


def source_lines(file: str) -> Sequence[str]:
    """Empty if the file cannot be read, as one named by a `#line` may not be."""
    try:
        return _lines(file, os.stat(file).st_mtime_ns) if os.path.isfile(file) else ()
    except AscendError:
        return ()


@lru_cache(maxsize=256)
def _lines(file: str, _modified: int) -> Sequence[str]:
    return read_text(file).split("\n")


def locate(file: str, line: int, column: int) -> Location:
    file, lines = os.path.normpath(file), source_lines(file)
    return Location(file, line, column, lines[line - 1] if 0 < line <= len(lines) else "")


def is_inside(file: str, folders: Sequence[Path]) -> bool:
    return any(Path(file).is_relative_to(folder) for folder in folders)


def unsupported(what: str, where: Location | None) -> CompileError:
    return CompileError(f"{what} is not supported by the simulator", where)


def compile_error(output: str, our_folders: Sequence[Path]) -> CompileError:
    found = [
        _Diagnostic(
            locate(each["file"], int(each["line"]), int(each["column"])),
            each["text"][:_LONGEST_MESSAGE],
            each["is_error"] is not None,
        )
        for each in _DIAGNOSTIC.finditer(output)
    ]
    errors = [number for number, each in enumerate(found) if each.is_error]
    if not errors:
        first_line = output.strip().partition("\n")[0][:_LONGEST_MESSAGE]
        return CompileError(f"the C++ compiler failed: {first_line}")
    # The first error, its notes, and then what GCC prints before an error.
    end = errors[1] if len(errors) > 1 else len(found)
    related = [*found[errors[0] : end], *found[: errors[0]]]
    theirs = [each for each in related if not is_inside(each.where.file, our_folders)]
    text, where = related[0].text, (theirs or related)[0].where

    if _MISSING.search(text) or _UNDECLARED.search(text) or "expected namespace name" in text:
        for library, names in _ABSENT_LIBRARIES.items():
            if name := names.search(text) or names.search(where.text):
                return unsupported(f"{name[0]} is part of {library}, which", where)
    if missing := _MISSING.search(text):
        scope, name = (missing[part] or missing[f"gcc_{part}"] for part in ("scope", "name"))
        return unsupported(f"{scope}::{name}", where)
    if undeclared := _UNDECLARED.search(text):
        name = undeclared[1] or undeclared[2]
        if re.match("(ORIG_)?DTYPE_|FORMAT_", name):
            return CompileError(f"{name} is not defined; give it with -D {name}=VALUE", where)
        if name == "AscendDefaultTiling":
            notes = ["run the project's folder, or give its tiling header with --include"]
            return CompileError("no tiling struct is registered for GET_TILING_DATA", where, notes)
        message = f"{name} is not declared; if it is Ascend C, the simulator does not support it"
        return CompileError(message, where)
    if (call := _NO_OVERLOAD.search(text)) and len(theirs) < len(related):
        message = f"no form of {call[1]} that the simulator supports takes these arguments"
        return CompileError(message, where)
    if header := _NO_HEADER.fullmatch(text):
        note = "give its folder with -I; if it is one of CANN's, the simulator does not support it"
        return CompileError(f"cannot find the header {header[1] or header[2]}", where, [note])
    return CompileError(text, where)
