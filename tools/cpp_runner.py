"""The steps of `ascend-run` on Ascend C."""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ascend_dialect import runtime
from ascend_dialect.errors import AscendError, InputError
from ascend_dialect.frontends.ascendc.execution import Execution
from ascend_dialect.frontends.ascendc.source import AscendC
from ascend_dialect.hardware.chips import DEFAULT_CHIP, get_chip
from ascend_dialect.interface.signature import TensorSpec
from ascend_dialect.runtime.data import files
from ascend_dialect.runtime.data.arrays import Array
from ascend_dialect.runtime.validation.compare import Tolerance, compare
from ascend_dialect.tools import report
from ascend_dialect.tools.common import FilePath, keep, require_writable, write_files
from ascend_dialect.tools.cpp_data import KernelData
from ascend_dialect.tools.profiles import require_destinations, show_profile, wants_profile
from ascend_dialect.tools.report import count, say

_CHECKED = "the checker found no race, deadlock or bad access"


class CppRunner:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        require_destinations(args)
        if args.attr:
            raise InputError(f"--attr is for a project's folder, but {args.file} is a file")
        self.source = AscendC(
            args.file,
            dict(args.defines),
            args.include_dirs,
            get_chip(args.chip or DEFAULT_CHIP, args.cores),
            args.auto_sync,
            includes=args.include,
            core=args.core,
            cxx=args.cxx,
            time_limit=args.time_limit,
            keep_going=args.keep_going,
        )
        self.saved: dict[FilePath, bytes] = {}

    def execute(self, arguments: Sequence[str], kernel_flags: Sequence[str]) -> None:
        args = self.args
        if self.source.has_main and args.entry is None:
            if kernel_flags:
                note = "to launch a kernel alone, name it with --entry"
                raise InputError(
                    f"{args.file} has a main, so it takes no {kernel_flags[0]}", notes=[note]
                )
            execution = self._run_main(arguments)
        elif arguments:
            raise InputError("the arguments after -- are for a main, and none is run")
        else:
            execution = self._run_kernel(args.entry or self._only_kernel())
        if wants_profile(args) and execution.device.launches:
            show_profile(runtime.profile_recording(execution.recording), args, self.saved)
        write_files(self.saved)

    def _only_kernel(self) -> str:
        kernels = self.source.kernels
        if not kernels:
            raise InputError(f"{self.args.file} has neither a main nor a __global__ function")
        if len(kernels) > 1:
            raise InputError(f"choose a kernel with --entry: {', '.join(kernels[:20])}")
        return kernels[0]

    def _run_main(self, arguments: Sequence[str]) -> Execution:
        execution = self.source.run(*arguments, record=wants_profile(self.args))
        launches = execution.device.launches
        if not launches:
            say("", "OK: the program ran, but it launched no kernel")
            return execution
        list_launches(execution)
        warnings = _see_warnings(execution)
        say("", f"OK: {_CHECKED} in {len(launches)} launch{'es' * (len(launches) > 1)}{warnings}")
        return execution

    def _run_kernel(self, entry: str) -> Execution:
        args, chip = self.args, self.source.chip
        data = KernelData(self.source.kernel(entry), args)
        for path in (*data.destinations, *data.kept_inputs):
            require_writable(path)
        say("", f"{entry}, for {chip.name} with {count(chip.cores, 'core')}")
        self._save(data.kept_inputs, data)
        before = {name: array.tobytes() for name, array in data.arrays.items()}
        execution = self.source.run_kernel(
            entry,
            data.arguments(),
            1 if args.blocks is None else args.blocks,
            args.key or 0,
            threads=args.threads,
            outputs=data.outputs,
            record=wants_profile(args),
        )
        assert execution.arguments is not None
        for name, shape in execution.arguments.shapes.items():
            data.trim(name, shape)
        results = [
            name
            for name, array in data.arrays.items()
            if name in data.results
            or name in execution.arguments.shapes
            or array.tobytes() != before[name]
        ]
        for name in (name for name in data.arrays if name not in results):
            say("input", f"{data.describe(name)}, {data.origins[name]}")
        list_launches(execution)
        for name in results:
            file, spec = data.expected.get(name), data.specs[name]
            verdict = "" if file is None else judge(spec, data.arrays[name], file, args)
            say("result", data.describe(name) + verdict)
        say_verdict(execution, list(data.expected))
        self._save(data.destinations, data)
        return execution

    def _save(self, paths: Mapping[str, Sequence[str]], data: KernelData) -> None:
        for path, names in paths.items():
            tensors = [(data.specs[name], data.arrays[name]) for name in names]
            keep(self.saved, path, files.encode(path, tensors))


def list_launches(execution: Execution) -> None:
    for launch, times in Counter(execution.device.launches).items():
        repeated = f", {times} times" * (times > 1)
        blocks = count(launch.blocks, f"{launch.kind} block")
        if launch.threads:
            blocks = f"{count(launch.blocks, 'block')} of {count(launch.threads, 'SIMT thread')}"
        say("launch", f"{launch.kernel}: {blocks}{repeated}")


def judge(spec: TensorSpec, result: Array, file: files.TensorFile, args: argparse.Namespace) -> str:
    """How well a result agrees with what is expected. It raises if it does not."""
    tolerance = Tolerance.of(spec.element)
    if args.rtol is not None:
        tolerance = replace(tolerance, rtol=args.rtol)
    comparison = compare(result, file.value_as(spec, result.shape), tolerance)
    if not comparison:
        summary, *worst = str(comparison).split("\n")
        message = f"{spec.name} differs from {file.label}: {summary}"
        raise AscendError(message, notes=map(str.strip, worst))
    return f", {report.agreement(comparison, file.label)}"


def say_verdict(execution: Execution, compared: Sequence[str]) -> None:
    outcome = "no result was compared (see --expect)"
    if compared:
        outcome = f"{', '.join(compared)} agree{'s' * (len(compared) == 1)}"
    say("", f"OK: {_CHECKED}, and {outcome}{_see_warnings(execution)}")


def _see_warnings(execution: Execution) -> str:
    return f"; see the {count(len(execution.warnings), 'warning')}" if execution.warnings else ""
