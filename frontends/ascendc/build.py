"""From a source file to the libraries that the child loads."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ascend_dialect.errors import InputError, format_bytes
from ascend_dialect.frontends.ascendc import simt
from ascend_dialect.frontends.ascendc.cache import cached, digest
from ascend_dialect.frontends.ascendc.diagnostics import is_inside
from ascend_dialect.frontends.ascendc.kernels import CORES, MARKERS, Cores, Kernel, find_kernels
from ascend_dialect.frontends.ascendc.plain_cpp import to_plain_cpp
from ascend_dialect.frontends.ascendc.source_files import SourceFiles, read_text
from ascend_dialect.frontends.ascendc.syntax import code_only
from ascend_dialect.frontends.ascendc.tiling import name_default_tiling
from ascend_dialect.frontends.ascendc.toolchain import HOST_HEADERS, INCLUDE, Toolchain
from ascend_dialect.hardware.chips import Chip, CoreKind
from ascend_dialect.limits import MAX_PREPROCESSED_BYTES

_CORE_VERSIONS = {2201: 220, 3510: 310}
"""`__CCE_AICORE__`, by `__NPU_ARCH__`."""
_MAIN = re.compile(r"\bint(?:32_t)?\s+main\s*\(")
_HOST_INCLUDE = re.compile(rf"(?m)^#include <(?:{'|'.join(HOST_HEADERS)})>")
_NEEDS_CXX_LIBRARY = re.compile(
    r"\b(?:namespace\W.*\bstd|new|throw|try|virtual|typeid|atexit)\b"
    r"|\bstd::(?:c(?:out|err|in)|[io]?fstream|m(?:in|ax)|string|vector)\b"
)
_ASKS_WHICH_CORE = re.compile(r"g_coreType|ASCEND_IS_|__DAV_\w*(?:CUBE|VEC)")
_LINE_MARKER = re.compile(r'(?m)^# \d+ "(.*)"(?: [12])?$')
"""Of a file that is not a system header."""
_CUBE_CALLS = re.compile(rb"N7AscendC\d+(?:Mmad|LoadData|Fixpipe)")
_COPY_CALLS = re.compile(rb"N7AscendC\d+DataCopy")


@dataclass(frozen=True)
class Program:
    runtime: Path
    images: tuple[Path, ...]
    """Compiled for vector cores, then for cube cores if that differs. The first has the host."""
    kernels: Mapping[str, Kernel]
    header_folders: Sequence[Path]

    def cores_of(self, kernel: str, key: int) -> Cores:
        declared = self.kernels[kernel].cores_for(key) if kernel in self.kernels else None
        return declared or self._inferred_cores

    @cached_property
    def _inferred_cores(self) -> Cores:
        """From the calls that were compiled, which the images' symbols name."""
        for_vector, for_cube = (self.images[n].read_bytes() for n in (0, -1))
        if not _CUBE_CALLS.search(for_cube):
            return CORES["vector"]
        is_mix = len(self.images) > 1 and _COPY_CALLS.search(for_vector)
        return CORES["mix" if is_mix else "cube"]


class Unit:
    """One preprocessed source file."""

    def __init__(
        self,
        path: str,
        defines: Mapping[str, object],
        include_dirs: Sequence[str],
        chip: Chip,
        toolchain: Toolchain,
        includes: Sequence[str] = (),
        is_hosted: bool = False,
    ) -> None:
        self._includes = [word for x in includes for word in ("-include", _not_an_option(x))]
        self.path, self._chip, self._toolchain = path, chip, toolchain
        self._options = [
            *(_define(name, value) for name, value in defines.items()),
            *(f"-I{_not_an_option(folder)}" for folder in include_dirs),
        ]
        files = SourceFiles(path, includes, include_dirs, toolchain.header_folders)
        self._options += toolchain.reading_instead(files.transcoded)
        self._is_hosted = is_hosted or _HOST_INCLUDE.search(files.main) is not None
        text = self._preprocess(CoreKind.VECTOR)
        if not self._is_hosted and _NEEDS_CXX_LIBRARY.search(code_only(text)):
            self._is_hosted = True
            text = self._preprocess(CoreKind.VECTOR)
        if simt.has_simt(code_only(text)):
            self._toolchain = toolchain.traced()
            self._includes = ["-include", os.fspath(INCLUDE / simt.HEADER), *self._includes]
            text = self._preprocess(CoreKind.VECTOR)
        self._texts = [text]
        if self._asks_which_core(text):
            self._texts.append(self._preprocess(CoreKind.CUBE))
        self.code = code_only(text)
        self.kernels = find_kernels(self.code)
        self.has_main = _MAIN.search(self.code) is not None

    def build(self, appended: str = "") -> Program:
        """`appended` is C++ to follow the file's own."""
        images = tuple(self._compile(f"{text}\n{appended}") for text in self._texts)
        toolchain = self._toolchain
        return Program(toolchain.runtime, images, self.kernels, toolchain.header_folders)

    @property
    def _prelude(self) -> Path:
        return self._toolchain.prelude(self._is_hosted, MARKERS)

    def _preprocess(self, core: CoreKind) -> str:
        output = self._toolchain.run(
            *self._toolchain.flags(self._is_hosted),
            *(_define(*macro) for macro in _predefined(self._chip, core).items()),
            *self._options,
            *("-include", self._prelude / "macros.h"),
            *self._includes,
            *("-E", "-x", "c++", _not_an_option(self.path)),
        )
        if len(output) > MAX_PREPROCESSED_BYTES:
            limit = format_bytes(MAX_PREPROCESSED_BYTES)
            raise InputError(f"once preprocessed, {self.path} is over the limit of {limit}")
        return name_default_tiling(output.decode(errors="surrogateescape"))

    def _asks_which_core(self, text: str) -> bool:
        files = map(_unescaped, set(_LINE_MARKER.findall(text)))
        ours = (*self._toolchain.header_folders, self._prelude)
        return any(
            _ASKS_WHICH_CORE.search(read_text(file))
            for file in files
            if os.path.isfile(file) and not is_inside(file, ours)
        )

    def _compile(self, text: str) -> Path:
        toolchain, is_hosted = self._toolchain, self._is_hosted

        def build(folder: Path) -> None:
            source, object_file = folder / "program.cpp", folder / "program.o"
            source.write_bytes(to_plain_cpp(text).encode(errors="surrogateescape"))
            prelude = ("-include", self._prelude / "prelude.h")
            # From the root, the compiler leaves the paths in the line tables as they are.
            toolchain.run(
                *toolchain.flags(is_hosted), *prelude, "-c", source, "-o", object_file, cwd="/"
            )
            toolchain.link(object_file, folder / "program.so", is_hosted)
            source.unlink()
            object_file.unlink()

        return cached("program", digest(toolchain.key(is_hosted), text), build) / "program.so"


def _unescaped(name: str) -> str:
    """The path in a line marker, which spells some of its bytes in octal."""
    spelt = name.encode(errors="surrogateescape")
    return os.fsdecode(spelt.decode("unicode_escape").encode("latin-1"))


def _predefined(chip: Chip, core: CoreKind) -> dict[str, object]:
    """The macros of the vendor's compiler."""
    version = _CORE_VERSIONS[chip.family.npu_arch]
    unit, core_type = ("CUBE", "AIC") if core is CoreKind.CUBE else ("VEC", "AIV")
    return {
        "__CCE__": 1,
        "__NPU_ARCH__": chip.family.npu_arch,
        "__CCE_AICORE__": version,
        f"__DAV_{unit}__": 1,
        f"__DAV_C{version}_{unit}__": 1,
        "g_coreType": f"(::AscendC::{core_type})",
    }


def _define(name: str, value: object) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*(\([\w, .]*\))?", name):
        raise InputError(f"'{name[:80]}' cannot be the name of a macro")
    text = "1" if value is None else str(int(value) if isinstance(value, bool) else value)
    if re.search(r"[\n\r\0]", text):
        raise InputError(f"the value of the macro {name} must be one line")
    return f"-D{name}={text}"


def _not_an_option(path: str) -> str:
    """A compiler takes `-x` for an option, and `@x` for a file of them."""
    return os.path.join(os.curdir, path) if path.startswith(("-", "@", "=")) or not path else path
