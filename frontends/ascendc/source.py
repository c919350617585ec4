"""`AscendC`: a source file, and the ways to run it."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast

from ascend_dialect import runtime
from ascend_dialect.errors import InputError, unknown_name
from ascend_dialect.frontends.ascendc import DEFAULT_TIME_LIMIT
from ascend_dialect.frontends.ascendc.arguments import Arguments
from ascend_dialect.frontends.ascendc.build import Unit
from ascend_dialect.frontends.ascendc.execution import Execution, Settings
from ascend_dialect.frontends.ascendc.kernels import CORES, Kernel
from ascend_dialect.frontends.ascendc.macros import with_implied_macros
from ascend_dialect.frontends.ascendc.simt import require_threads
from ascend_dialect.frontends.ascendc.tiling import TilingValues, tiling_values
from ascend_dialect.frontends.ascendc.toolchain import Toolchain
from ascend_dialect.hardware.chips import DEFAULT_CHIP, Chip, get_chip
from ascend_dialect.runtime.engine import as_integer

if TYPE_CHECKING:
    from ascend_dialect.runtime.timing import Profile

FilePath = str | os.PathLike[str]
_ENTRY = re.compile(r"(?:\w*::)*(?P<name>\w+)(?P<template><[\w\s,:<>+*-]*>)?")


class AscendC:
    """An Ascend C source file. It is compiled for this CPU and **run, with your rights**.

    `defines` and `include_dirs` are the compiler's `-D` and `-I`, and `includes` are headers to
    read first, such as a host's tiling struct. `auto_sync` assumes the flags and
    barriers that the vendor's compiler adds. `core` is "vector", "cube" or "mix", for a kernel that
    does not say. `cxx` is a compiler to use in place of the `cpp` extra's. A run is stopped after
    `time_limit` seconds. `keep_going` is that of `Interpreter`.
    """

    def __init__(
        self,
        path: FilePath,
        defines: Mapping[str, object] | None = None,
        include_dirs: Sequence[FilePath] = (),
        chip: Chip | str = DEFAULT_CHIP,
        auto_sync: bool = True,
        *,
        includes: Sequence[FilePath] = (),
        core: str | None = None,
        cxx: FilePath | None = None,
        time_limit: float = DEFAULT_TIME_LIMIT,
        keep_going: bool = False,
    ) -> None:
        if core is not None and core not in CORES:
            raise InputError(unknown_name("kind of core", core, CORES))
        if isinstance(include_dirs, str | os.PathLike):
            raise InputError("include_dirs must be a list of folders")
        if not 0 < time_limit <= 1e9:
            raise InputError(f"the time limit must be a number of seconds, but it is {time_limit}")
        self.chip = get_chip(chip) if isinstance(chip, str) else chip
        self._settings = Settings(self.chip, auto_sync, core, time_limit, keep_going)
        folders = [os.fspath(folder) for folder in include_dirs]
        macros, first = with_implied_macros(defines or {}), [os.fspath(x) for x in includes]
        self._unit = Unit(os.fspath(path), macros, folders, self.chip, Toolchain(cxx), first)

    @property
    def has_main(self) -> bool:
        return self._unit.has_main

    @property
    def kernels(self) -> list[str]:
        """The names of its `__global__` functions."""
        return list(self._unit.kernels)

    def kernel(self, name: str) -> Kernel:
        """`name` may have template arguments, as `add<half, 128>` has."""
        entry, kernels = _ENTRY.fullmatch(name), self._unit.kernels
        if entry is None or entry["name"] not in kernels:
            raise InputError(f"{self._unit.path}: {unknown_name('kernel', name, kernels)}")
        return kernels[entry["name"]]

    def launch(
        self, kernel: str, /, *arguments: Any, blocks: int, key: int = 0, threads: int | None = None
    ) -> None:
        """Call a kernel under the checker, as `Engine.launch` does.

        A pointer takes a contiguous array or a bytes-like object, which is updated in place, or
        `None`. A number takes a number. A struct takes its bytes, or a dict of its fields' values.
        A SIMT kernel needs the `threads` of a block.
        """
        self.run_kernel(kernel, arguments, blocks, key, threads=threads)

    def profile(
        self, kernel: str, /, *arguments: Any, blocks: int, key: int = 0, threads: int | None = None
    ) -> Profile:
        """Do as `launch` does, and model the time of that run."""
        execution = self.run_kernel(kernel, arguments, blocks, key, threads=threads, record=True)
        return runtime.profile_recording(execution.recording)

    def run(self, *arguments: str, record: bool = False) -> Execution:
        """Run the file's own `main` with these arguments, and check each launch.

        With `record`, the result's `recording` can be given to `profile_recording`.
        """
        if not self.has_main:
            raise InputError(f"{self._unit.path} has no main, so a kernel must be launched")
        execution = Execution(self._unit.build(), self._settings, record=record)
        execution.run([self._unit.path, *arguments])
        return execution

    def run_kernel(
        self,
        name: str,
        values: Sequence[Any],
        blocks: int,
        key: int,
        *,
        threads: int | None = None,
        outputs: Collection[str] = (),
        record: bool = False,
    ) -> Execution:
        """As `launch`. Every byte of the parameters named in `outputs` must be written."""
        kernel, key = self.kernel(name), as_integer(key, "the tiling key")
        values = list(values)
        arguments = Arguments(kernel, values, blocks, outputs)
        if threads is not None:
            arguments.threads = as_integer(threads, "threads")
            require_threads(self.chip, arguments.threads)
        elif kernel.is_simt:
            note = "give those of a block with --threads, or with threads= in Python"
            raise InputError(f"{kernel.name} is a SIMT kernel, so it needs threads", notes=[note])
        for position, value in enumerate(values):
            if isinstance(value, Mapping):
                fields = cast(Mapping[str, float], value)
                values[position] = tiling_values(self._unit.code, kernel, position, fields)
        return self.run_with(name, arguments, key, record=record)

    def run_with(self, name: str, arguments: Arguments, key: int, *, record: bool) -> Execution:
        program = self._unit.build(_entry_point(self.kernel(name), name, arguments.values))
        execution = Execution(program, self._settings, arguments, key=key, record=record)
        execution.run([self._unit.path])
        arguments.copy_back()
        return execution


def _entry_point(kernel: Kernel, name: str, values: Sequence[Any]) -> str:
    """The C++ that stands for `main`. It lies in the kernel's namespace, as its types may."""
    _, bracket, template = name.partition("<")
    if kernel.is_template and not bracket:
        raise InputError(f"{name} is a template, so it needs its arguments, as in '{name}<half>'")
    function = f"{kernel.name}{bracket}{template}"
    layouts = "".join(
        value.layout_request(position)
        for position, value in enumerate(values)
        if isinstance(value, TilingValues)
    )
    launch = f'::AscendC::sim::LaunchFromPython<{function}>("{kernel.name}", {function});'
    text = f'extern "C" int AscendLaunchKernel(int, char**) {{\n{layouts}{launch}\nreturn 0;\n}}\n'
    if namespace := kernel.qualified_name.rpartition("::")[0]:
        text = f"namespace {namespace} {{\n{text}}}\n"
    return f'# 1 "<launch>"\n{text}'
