"""The C++ compiler, and what it builds once for all programs."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from copy import copy
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

from ascend_dialect.errors import InputError
from ascend_dialect.frontends.ascendc.cache import cached, digest
from ascend_dialect.frontends.ascendc.diagnostics import compile_error
from ascend_dialect.frontends.ascendc.generated import generated_headers

INCLUDE = Path(__file__).resolve().with_name("include")
CHILD = INCLUDE.with_name("child")

LANGUAGE = ("-std=c++17", "-fPIC", "-ffp-contract=off", "-fno-strict-aliasing")
# Reports need every call to have a frame and a line.
_FRAMES = ("-fno-omit-frame-pointer", "-fno-optimize-sibling-calls", "-fno-inline")
_LINES = ("-gdwarf-4", "-g1")
# The vendor's compiler is this lenient.
_LENIENT = ("-w", "-Wno-narrowing")
_LENIENT_CLANG = ("-Wno-c++11-narrowing", "-fdelayed-template-parsing")
_WITHOUT_CXX_LIBRARY = ("-fno-exceptions", "-fno-rtti", "-fno-threadsafe-statics")
HOST_HEADERS = ("algorithm", "fstream", "iomanip", "iostream", "iterator", "string", "vector")
# ThreadSanitizer is used only for its hooks on loads and stores, which child/threads.cpp defines.
_TRACED_CLANG = (
    *("-Xclang", "-fsanitize=thread"),
    *("-mllvm", "-tsan-instrument-func-entry-exit=0"),
    *("-mllvm", "-tsan-instrument-atomics=0"),
    *("-mllvm", "-tsan-instrument-read-before-write"),
)
_TRACED_GCC = ("-fsanitize=thread", "--param=tsan-instrument-func-entry-exit=0")
_PATIENCE_SECONDS = 5
FIRST_LINK = "waiting for the compiler to build its C++ library; this takes minutes, once"


class Toolchain:
    """Clang from the `cpp` extra, or the compiler `cxx`.

    A *hosted* program is linked with the C++ library. Zig builds that library when it first needs
    it, which takes minutes, so a program that can do without it does.
    """

    def __init__(self, cxx: str | os.PathLike[str] | None = None) -> None:
        zig = find_spec("ziglang")
        if find_spec("elftools") is None or (cxx is None and zig is None):
            note = "install it with: pip install 'ascend-dialect[cpp]'"
            raise InputError("Ascend C needs the cpp extra", notes=[note])
        self._is_zig = cxx is None
        self._tracing: Sequence[str] = ()
        if cxx is None:
            assert zig is not None and zig.origin is not None
            self._command = [str(Path(zig.origin).with_name("zig")), "c++"]
        elif (path := shutil.which(cxx)) is not None:
            self._command = [os.path.abspath(path)]
        else:
            raise InputError(f"cannot run the compiler {os.fspath(cxx)}: it was not found")
        status = os.stat(self._command[0])
        self._identity = f"{self._command} {status.st_size} {status.st_mtime_ns}"

    def traced(self) -> Toolchain:
        """One whose programs report their loads and stores."""
        toolchain = copy(self)
        toolchain._tracing = _TRACED_CLANG if self._is_clang else _TRACED_GCC
        return toolchain

    def run(self, *arguments: str | Path, cwd: str | None = None) -> bytes:
        """The compiler's output. Its first error is raised, in a line or two."""
        with tempfile.TemporaryDirectory() as scratch:
            # Zig would keep a copy of everything. Its libraries are in its global cache.
            environment = os.environ | {"ZIG_LOCAL_CACHE_DIR": scratch, "LC_ALL": "C"}
            process = subprocess.run(
                [*self._command, *arguments],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                cwd=cwd,
                env=environment,
            )
        if process.returncode != 0:
            raise compile_error(os.fsdecode(process.stderr), self.header_folders)
        return process.stdout

    def reading_instead(self, texts: Mapping[str, str]) -> list[str]:
        """The options that give some files other texts, under their own names. GCC has none."""
        if not texts or not self._is_clang:
            return []

        def write(folder: Path) -> None:
            roots: list[dict[str, str]] = []
            for number, (path, text) in enumerate(texts.items()):
                (stand_in := folder / str(number)).write_text(text, "utf-8")
                roots.append({"type": "file", "name": path, "external-contents": str(stand_in)})
            overlay = {"version": 0, "use-external-names": False, "roots": roots}
            (folder / "overlay").write_bytes(os.fsencode(json.dumps(overlay, ensure_ascii=False)))

        return ["-ivfsoverlay", str(cached("texts", digest(repr(texts)), write) / "overlay")]

    @cached_property
    def _is_clang(self) -> bool:
        version = [*self._command, "-v"]
        return self._is_zig or b"clang" in subprocess.run(version, capture_output=True).stderr

    @cached_property
    def _dialect(self) -> list[str]:
        if self._is_zig:
            return [*LANGUAGE, *_LENIENT_CLANG, "-fno-sanitize=undefined", "-mcpu=baseline"]
        return [*LANGUAGE, *(_LENIENT_CLANG if self._is_clang else ())]

    @cached_property
    def header_folders(self) -> tuple[Path, Path]:
        headers = generated_headers()

        def write(folder: Path) -> None:
            (folder / "generated").mkdir(exist_ok=True)
            for name, text in headers.items():
                (folder / "generated" / name).write_text(text, "utf-8")

        return INCLUDE, cached("headers", digest(*headers.values()), write)

    def flags(self, is_hosted: bool) -> list[str]:
        library = () if is_hosted else _WITHOUT_CXX_LIBRARY
        folders = (f"-I{folder}" for folder in self.header_folders)
        return [
            *self._dialect,
            "-O0",
            *_FRAMES,
            *_LINES,
            *_LENIENT,
            *library,
            *self._tracing,
            *folders,
        ]

    @cached_property
    def _headers(self) -> list[Path]:
        return sorted(INCLUDE.rglob("*.h"))

    def key(self, is_hosted: bool) -> str:
        """Stands for the compiler, its flags and our headers."""
        texts = (path.read_bytes() for path in self._headers)
        return digest(self._identity, *self.flags(is_hosted), *texts)

    def prelude(self, is_hosted: bool, unexpanded: Sequence[str]) -> Path:
        """A folder with `prelude.h`, precompiled, and `macros.h`, which has only its macros.

        A file that is preprocessed after `macros.h` skips every header of the prelude, by its
        guard. The macros named in `unexpanded` are left out, so they stay in that file's text.
        """

        def build(folder: Path) -> None:
            header, flags = folder / "prelude.h", self.flags(is_hosted)
            names = [*(HOST_HEADERS if is_hosted else ()), "kernel_operator.h"]
            header.write_text("".join(f"#include <{name}>\n" for name in names))
            self.run(*flags, "-x", "c++-header", header, "-o", folder / "prelude.pch")
            (folder / "prelude.pch").replace(folder / "prelude.h.gch")
            macros = self.run(*flags, "-E", "-dM", "-x", "c++", header)
            left_out = rf"(?m)^#define ({'|'.join(unexpanded)})\b.*\n".encode()
            (folder / "macros.h").write_bytes(re.sub(left_out, b"", macros))

        # Clang refuses a precompiled header whose sources have been touched since.
        times = (str(path.stat().st_mtime_ns) for path in self._headers)
        return cached("prelude", digest(self.key(is_hosted), *unexpanded, *times), build)

    def link(self, object_file: Path, library: Path, is_hosted: bool) -> None:
        """What is left undefined comes from the child's runtime and its C library."""
        notice = threading.Timer(_PATIENCE_SECONDS, print, [FIRST_LINK], {"file": sys.stderr})
        if is_hosted and self._is_zig:
            notice.start()
        try:
            flags = [] if is_hosted else ["-nostdlib"]
            self.run("-shared", "-Wl,-Bsymbolic", *flags, object_file, "-o", library)
        finally:
            notice.cancel()

    @cached_property
    def runtime(self) -> Path:
        """The library that is built from `child/`."""
        sources = sorted(CHILD.glob("*.cpp"))
        flags = [*self._dialect, "-O1", *_FRAMES[:2], *_WITHOUT_CXX_LIBRARY]

        def build(folder: Path) -> None:
            whole, object_file = folder / "runtime.cpp", folder / "runtime.o"
            whole.write_text("".join(f'#include "{source.name}"\n' for source in sources))
            self.run(*flags, f"-I{INCLUDE}", f"-I{CHILD}", "-c", whole, "-o", object_file)
            self.link(object_file, folder / "runtime.so", is_hosted=False)

        inputs = [*sources, *CHILD.glob("*.h"), *INCLUDE.glob("sim/*.h")]
        key = digest(self._identity, *flags, *(path.read_bytes() for path in inputs))
        return cached("runtime", key, build) / "runtime.so"
