"""The steps of `ascend-run` on Ascend C."""

from __future__ import annotations

import argparse
from collections.abc import Sequence

from ascend_dialect import runtime
from ascend_dialect.errors import InputError
from ascend_dialect.frontends.ascendc.execution import Execution
from ascend_dialect.frontends.ascendc.source import AscendC
from ascend_dialect.hardware.chips import DEFAULT_CHIP, get_chip
from ascend_dialect.tools.cpp_data import KernelData
from ascend_dialect.tools.cpp_report import (
    report_execution,
    report_result,
    say_verdict,
    what_agrees,
)
from ascend_dialect.tools.progress import working_on
from ascend_dialect.tools.report import Report, say
from ascend_dialect.tools.run_files import RunFiles


class CppRunner:
    def __init__(self, args: argparse.Namespace, report: Report) -> None:
        self.args, self.report, self.files = args, report, RunFiles(args, report)
        report.shows_layouts = False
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
        if execution.device.launches:
            self.files.time(lambda: runtime.profile_recording(execution.recording))
        self.files.write()

    def _only_kernel(self) -> str:
        kernels = self.source.kernels
        if not kernels:
            raise InputError(f"{self.args.file} has neither a main nor a __global__ function")
        if len(kernels) > 1:
            raise InputError(f"choose a kernel with --entry: {', '.join(kernels[:20])}")
        return kernels[0]

    def _run_main(self, arguments: Sequence[str]) -> Execution:
        self.report.start("main", self.source.chip)
        with working_on(f"compiling and checking {self.args.file}"):
            execution = self.source.run(*arguments, record=self.files.wants_time)
        report_execution(self.report, execution, None)
        if launches := len(execution.device.launches):
            say_verdict(execution, f" in {launches} launch{'es' * (launches > 1)}")
        else:
            say("", "OK: the program ran, but it launched no kernel")
        return execution

    def _run_kernel(self, entry: str) -> Execution:
        args, report, files = self.args, self.report, self.files
        data = KernelData(self.source.kernel(entry), args, files)
        report.start(entry, self.source.chip)
        report.heading(entry)
        files.save(data.input_paths, data.specs, data.arrays)
        before = {name: array.tobytes() for name, array in data.arrays.items()}
        with working_on(f"compiling and checking {entry}"):
            execution = self.source.run_kernel(
                entry,
                data.arguments(),
                1 if args.blocks is None else args.blocks,
                args.key or 0,
                threads=args.threads,
                outputs=data.outputs,
                record=files.wants_time,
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
            report.input(data.specs[name], data.arrays[name].shape, data.origins[name])
        files.report_unused()
        report_execution(report, execution, args.key or 0)
        for name in results:
            expected = data.expected.get(name)
            report_result(report, data.specs[name], data.arrays[name], expected, args.rtol)
        say_verdict(execution, what_agrees(data.expected))
        files.save(data.result_paths, data.specs, data.arrays)
        return execution
