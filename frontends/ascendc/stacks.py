"""Call stacks. They arrive as addresses, and become lines only when a report needs them."""

from __future__ import annotations

import os
import re
from bisect import bisect
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from ascend_dialect.errors import Location
from ascend_dialect.frontends.ascendc.build import Program
from ascend_dialect.frontends.ascendc.diagnostics import is_inside, locate

Address: TypeAlias = tuple[int, int]
"""The number of an image, and an offset into it."""
Stack: TypeAlias = tuple[Address, ...]
"""Innermost first."""

_CALLED = re.compile(r"(\w+)(?=\s*(?:<.*>\s*)?\()")
_LAUNCH_GLUE = "_ZZN7AscendC3sim9RunKernel"
_STANDARD_LIBRARY = re.compile(r"_ZN?K?St|_ZZN?K?St")


class Frame(NamedTuple):
    address: Address
    where: Location


class _Image:
    def __init__(self, path: Path) -> None:
        from elftools.elf.elffile import ELFFile

        self._rows: list[tuple[int, str, int, int]] = []
        with path.open("rb") as file:
            elf: Any = ELFFile(file)
            symbols = elf.get_section_by_name(".symtab").iter_symbols()
            functions = (each for each in symbols if each["st_info"]["type"] == "STT_FUNC")
            self._functions = sorted((each["st_value"], each.name) for each in functions)
            dwarf = elf.get_dwarf_info()
            # The program's own unit is the first. The C++ library's follow it.
            self._read_lines(dwarf.line_program_for_CU(next(dwarf.iter_CUs())))

    def _read_lines(self, table: Any) -> None:
        folders: list[bytes] = [b"", *table["include_directory"]]
        files: list[tuple[int, bytes]] = [
            (each.dir_index, each.name) for each in table["file_entry"]
        ]
        names = ["", *(os.fsdecode(os.path.join(folders[n], name)) for n, name in files)]
        for state in (entry.state for entry in table.get_entries() if entry.state is not None):
            name = "" if state.end_sequence or not state.line else names[int(state.file)]
            self._rows.append((state.address, name, state.line, state.column))
        # Where one function's end is the next one's start, the start counts.
        self._rows.sort(key=lambda row: (row[0], bool(row[1])))

    def location(self, offset: int) -> Location | None:
        place = bisect(self._rows, offset, key=lambda row: row[0])
        _, file, line, column = self._rows[place - 1] if place else (0, "", 0, 0)
        return locate(file, line, column or 1) if file else None

    def function(self, offset: int) -> str:
        place = bisect(self._functions, offset, key=lambda function: function[0])
        return self._functions[place - 1][1] if place else ""


class Symbols:
    def __init__(self, program: Program) -> None:
        self._program = program

    @cached_property
    def _images(self) -> Sequence[_Image]:
        return [_Image(path) for path in self._program.images]

    def frames(self, stack: Stack) -> list[Frame]:
        """Those in the user's code and its libraries, as far out as the kernel or `main`."""
        frames: list[Frame] = []
        for number, offset in stack:
            image = self._images[number]
            where, function = image.location(offset), image.function(offset)
            if function.startswith(_LAUNCH_GLUE) and frames:
                # The frame before it is the lambda of a launch, or there is none.
                is_lambda = self._images[number].function(frames[-1].address[1]).startswith("_ZZ")
                return frames[:-1] if is_lambda and len(frames) > 1 else frames
            if where is None or where.file == "<launch>" or _STANDARD_LIBRARY.match(function):
                continue
            is_recursion = any(
                frame.where.line == where.line and frame.where.file == where.file
                for frame in frames
            )
            if not is_recursion and not is_inside(where.file, self._program.header_folders):
                frames.append(Frame((number, offset), where))
        return frames

    def api_call(self, stack: Stack) -> str | None:
        """The function of our headers that the user's code called, as it is written there."""
        frames = self.frames(stack)
        depth = stack.index(frames[0].address) if frames else 0
        if depth == 0:
            return None
        number, offset = stack[depth - 1]
        symbol = self._images[number].function(offset)
        for name in _CALLED.findall(frames[0].where.text):
            if f"{len(name)}{name}" in symbol:
                return name
        return "~TPipe" if "5TPipeD" in symbol else None
