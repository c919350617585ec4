"""The steps of `ascend-run`, in the order that finds bad input before any long work."""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import product

from xdsl.dialects.builtin import ModuleOp
from xdsl.universe import Universe

from ascend_dialect import runtime
from ascend_dialect.errors import CompileError, InputError
from ascend_dialect.interface.signature import Signature, TensorSpec, evaluate
from ascend_dialect.interface.stages import Stage, stage_of
from ascend_dialect.lowering.pipeline import LowerPass
from ascend_dialect.ops.module_attrs import set_chip
from ascend_dialect.reader.context import make_context
from ascend_dialect.runtime.data import files
from ascend_dialect.runtime.data.binding import Value, require_memory
from ascend_dialect.runtime.data.inputs import random_inputs
from ascend_dialect.runtime.engine import Engine
from ascend_dialect.runtime.given_launch import GivenLaunch, hostless_kernels
from ascend_dialect.runtime.interpreter.interpreter import CHECKED_BYTES
from ascend_dialect.runtime.program import Program
from ascend_dialect.runtime.validation.differential import DifferentialRun, Expectation
from ascend_dialect.tools.disk import load_program
from ascend_dialect.tools.launches import Schedules, report_launches, schedules_in
from ascend_dialect.tools.options import shape_sets
from ascend_dialect.tools.pipelines import apply_pass, configure, verify_after
from ascend_dialect.tools.progress import working_on
from ascend_dialect.tools.report import Report, say
from ascend_dialect.tools.run_files import RunFiles, origin_of

_FOR_ONE_FUNCTION = ("input", "output", "expect", "save_input", "shape", "trace", "plot", "tiling")


def run_ir(args: argparse.Namespace, report: Report) -> None:
    run_files, source = RunFiles(args, report), load_program(args.file)
    set_chip(source, args.chip, args.cores)
    launch = GivenLaunch(dict(args.tiling) or None, args.key, args.blocks, args.threads)
    runner = Runner(args, report, run_files, source)
    for entry, stated in product(_entries(args, runner.program), shape_sets(args.shape)):
        if entry in runner.program.entries and launch == GivenLaunch():
            runner.run(entry, stated)
        else:
            module, shapes = launch.applied_to(source, entry, stated)
            Runner(args, report, run_files, module).run(entry, shapes)
    run_files.write()


def _entries(args: argparse.Namespace, program: Program) -> list[str]:
    if args.entry is not None:
        return [args.entry.removeprefix("@")]
    entries = program.default_entries or list(hostless_kernels(program.module))
    if not entries:
        note = "a function must take tensors, launch a kernel, or be a kernel"
        raise CompileError("this module has no function to run", program.module, [note])
    if len(entries) > 1 and any(getattr(args, name) for name in _FOR_ONE_FUNCTION):
        raise InputError(f"choose a function with --entry: {', '.join(entries[:20])}")
    return entries


class Runner:
    """Runs the functions of one module, which it lowers once."""

    def __init__(
        self, args: argparse.Namespace, report: Report, run_files: RunFiles, source: ModuleOp
    ) -> None:
        self.args, self.report, self.files, self.source = args, report, run_files, source
        self.program = self.reference = Program(source)
        if args.reference is not None:
            self.reference = Program(load_program(args.reference))

    @cached_property
    def _lowered(self) -> tuple[ModuleOp, Schedules]:
        lowered, schedules = self.source, schedules_in(self.source)
        with working_on("lowering"):
            for _, lowered in self._steps():
                schedules |= schedules_in(lowered)
        return lowered, schedules

    @property
    def is_native(self) -> bool:
        if self.args.engine is not None:
            return self.args.engine == "native"
        # At `loops` there are no pipes left to check, and the interpreter would only be slow.
        return stage_of(self._lowered[0]) is Stage.LOOPS and self.args.max_steps is None

    def _steps(self) -> Iterator[tuple[str, ModuleOp]]:
        """Each pass by name, with a copy of the source as it leaves it."""
        args, context, module = self.args, make_context(), self.source.clone()
        if args.passes is not None:
            passes = configure("pass", args.passes, Universe.get_multiverse().all_passes)
        else:
            goes_on = args.each_pass and args.engine == "native"
            default = Stage.LOOPS if goes_on else max(Stage.INSTRUCTIONS, stage_of(module))
            passes = [LowerPass(to=args.stage or str(default), fusion=args.fusion)]
        for given in passes:
            for step in given.prepare(module) if isinstance(given, LowerPass) else [given]:
                apply_pass(step, context, module)
                if args.each_pass or args.passes:
                    verify_after(step, module)
                yield step.name, module

    def run(self, entry: str, stated: files.Shapes) -> None:
        args, report, signature = self.args, self.report, self.program.signature(entry)
        inputs, results = _by_name(signature.inputs), _by_name(signature.results)
        sources = self.files.inputs(list(inputs), results)
        given = files.read_inputs(sources, signature, stated)
        known = dict(stated) | {name: value.shape for name, value in given.items()}
        shapes = files.input_shapes(signature, known)
        result_paths = self.files.result_paths(list(results))
        input_paths = self.files.input_paths(list(inputs))
        expected = self._expected(signature, shapes)
        needs_data = bool(input_paths) or not args.no_run

        lowered, schedules = self._lowered
        program, stage = Program(lowered), stage_of(lowered)
        report.start(entry, program.chip, str(stage))
        report.heading(f"@{entry} at the {stage} stage")
        for name, spec in inputs.items():
            origin = origin_of(spec, sources.get(name)) if needs_data else None
            report.input(spec, shapes[name], origin)
        self.files.report_unused()
        if stage > Stage.OPS:
            plan = program.plan(entry, list(shapes.values()))
            report_launches(report, program, plan, schedules)
        if not args.no_run:
            self._require_memory(program.signature(entry), shapes, given)
        values = random_inputs(signature, shapes, args.seed, given) if needs_data else []
        self.files.save(input_paths, inputs, dict(zip(inputs, values)))
        if not args.no_run:
            trial = DifferentialRun(
                self.program, entry, values, expected, args.rtol, self._reference(entry)
            )
            self.files.save(result_paths, results, self._check(trial, lowered))
        timed = self.source if stage is Stage.LOOPS else lowered
        self.files.time(
            lambda: runtime.profile(timed, entry, shapes=shapes, auto_sync=args.auto_sync)
        )

    def _require_memory(
        self, signature: Signature, shapes: files.Shapes, given: Mapping[str, Value]
    ) -> None:
        """For the whole run, since each of its parts may fit where their sum does not."""
        sizes = signature.bind(list(shapes.values()))
        inputs, results = (
            sum(evaluate(spec.byte_count, sizes) for spec in specs if spec.name not in given)
            for specs in (signature.inputs, signature.results)
        )
        written = results + evaluate(signature.workspace_bytes, sizes)
        written *= 1 if self.is_native else CHECKED_BYTES
        require_memory(inputs + written + results * (not self.args.no_compare), "this run")

    def _expected(self, signature: Signature, shapes: files.Shapes) -> dict[str, Expectation]:
        sizes = signature.bind(list(shapes.values()))
        found = self.files.expected(list(_by_name(signature.results)), _by_name(signature.inputs))
        return {
            spec.name: Expectation(files.read_result(file, spec, sizes), file.described_as(spec))
            for spec in signature.results
            if (file := found.get(spec.name)) is not None
        }

    def _reference(self, entry: str) -> Program:
        def spelt(program: Program) -> str:
            signature = program.signature(entry)
            inputs, results = (
                ", ".join(map(str, s)) for s in (signature.inputs, signature.results)
            )
            return f"({inputs}) -> ({results})"

        if entry not in self.reference.entries:
            raise InputError(f"{self.args.reference} has no function @{entry} to compare with")
        ours, theirs = spelt(self.program), spelt(self.reference)
        if ours != theirs:
            raise InputError(f"@{entry} is {ours}, but in {self.args.reference} it is {theirs}")
        return self.reference

    def _engine(self, module: ModuleOp, is_native: bool = False) -> Engine:
        if is_native:
            return runtime.NativeEngine(module)
        return runtime.Interpreter(
            module,
            max_steps=self.args.max_steps,
            auto_sync=self.args.auto_sync,
            keep_going=self.args.keep_going,
        )

    def _check(self, trial: DifferentialRun, lowered: ModuleOp) -> dict[str, Value]:
        args, stage = self.args, stage_of(lowered)
        is_native, first = self.is_native, stage_of(self.reference.module)
        is_another_run = first < stage or (is_native and first < Stage.LOOPS)
        if (is_another_run or args.reference or args.each_pass) and not args.no_compare:
            source = "the ops semantics" if first is Stage.OPS else "the interpreted source"
            with working_on(f"running {source}"):
                engine = self._engine(self.reference.module)
                trial.expect_results_of(engine, args.reference or source)
        self.report.record_engine("native" if is_native else "interpreter")
        if args.each_pass:
            self._check_each_pass(trial)
        with working_on(f"{'running' if is_native else 'checking'} @{trial.entry}"):
            results = trial.run(self._engine(lowered, is_native))
            comparisons = trial.judge(results, lowered)
        for spec in self.program.signature(trial.entry).results:
            source = trial.expected[spec.name].source if spec.name in comparisons else ""
            self.report.result(spec, results[spec.name].shape, comparisons.get(spec.name), source)
        say("", verdict_of(stage, is_native, len(comparisons), len(results)))
        return results

    def _check_each_pass(self, trial: DifferentialRun) -> None:
        def engine_for(module: ModuleOp) -> Engine:
            # Given an earlier stage, the native engine would run the later passes too.
            is_last = stage_of(module) is Stage.LOOPS
            return self._engine(module, is_last and self.is_native)

        passed = "right" if trial.expected else "runs"
        for name, has_run in trial.after_each(self.source, self._steps(), engine_for):
            say("pass", f"{name}: {passed if has_run else 'no change'}")


def _by_name(specs: Sequence[TensorSpec]) -> dict[str, TensorSpec]:
    return {spec.name: spec for spec in specs}


def verdict_of(stage: Stage, is_native: bool, compared: int, results: int) -> str:
    """Claims just what was checked."""
    if is_native:
        checked = "the native engine ran it"
    elif stage is Stage.INSTRUCTIONS:
        checked = "the interpreter found no race, deadlock or bad access"
    else:
        checked = "the interpreter ran it"
    if compared == 0:
        return f"OK: {checked}; no result was compared (see --expect, --reference)"
    if compared < results:
        return f"OK: {checked}, and the {compared} of {results} results compared agree"
    return f"OK: {checked}, and {'the result agrees' if results == 1 else 'the results agree'}"
