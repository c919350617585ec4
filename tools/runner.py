"""The steps of `ascend-run`, in the order that finds bad input before any long work."""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Mapping, Sequence

from xdsl.dialects.builtin import ModuleOp
from xdsl.universe import Universe

from ascend_dialect import runtime
from ascend_dialect.errors import CompileError, InputError
from ascend_dialect.interface.functions import is_public
from ascend_dialect.interface.signature import Signature, TensorSpec, evaluate
from ascend_dialect.interface.stages import Stage, stage_of
from ascend_dialect.lowering.pipeline import LowerPass
from ascend_dialect.ops.module_attrs import set_chip
from ascend_dialect.reader.context import make_context
from ascend_dialect.runtime.data import files
from ascend_dialect.runtime.data.binding import Value, require_memory
from ascend_dialect.runtime.data.inputs import random_inputs
from ascend_dialect.runtime.engine import Engine
from ascend_dialect.runtime.interpreter.interpreter import CHECKED_BYTES
from ascend_dialect.runtime.program import Program
from ascend_dialect.runtime.validation.differential import DifferentialRun, Expectation
from ascend_dialect.tools import report
from ascend_dialect.tools.common import FilePath, keep, load_program, require_writable, write_files
from ascend_dialect.tools.pipelines import apply_pass, configure, verify_after
from ascend_dialect.tools.profiles import require_destinations, show_profile, wants_profile
from ascend_dialect.tools.report import say

_FOR_ONE_FUNCTION = ("input", "output", "expect", "save_input", "shape", "trace", "plot")


class Runner:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.source = load_program(args.file)
        set_chip(self.source, args.chip, args.cores)
        self.program = Program(self.source)
        self.reference = self.program
        if args.reference is not None:
            self.reference = Program(load_program(args.reference))
        self.schedules = report.schedules_in(self.source)
        self.is_native = False
        self.saved: dict[FilePath, bytes] = {}

    def execute(self) -> None:
        args, entries = self.args, self._entries()
        require_destinations(args)
        lowered = self.source
        for _, module in self._steps():
            lowered = module
            self.schedules |= report.schedules_in(module)
        # At `loops` there are no pipes left to check, and the interpreter would only be slow.
        is_compiled = stage_of(lowered) is Stage.LOOPS and args.max_steps is None
        self.is_native = args.engine == "native" or (args.engine is None and is_compiled)
        for entry in entries:
            self._run(entry, lowered)
        write_files(self.saved)

    def _entries(self) -> list[str]:
        args, program = self.args, self.program
        if args.entry is not None:
            return [args.entry.removeprefix("@")]
        public = [name for name in program.entries if is_public(program.functions[name])]
        entries = public or program.entries
        if not entries:
            note = "a function must take tensors, launch a kernel, or be a kernel of static shapes"
            raise CompileError("this module has no function to run", self.source, [note])
        if len(entries) > 1 and any(getattr(args, name) for name in _FOR_ONE_FUNCTION):
            raise InputError(f"choose a function with --entry: {', '.join(entries[:20])}")
        return entries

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

    def _run(self, entry: str, lowered: ModuleOp) -> None:
        args, signature = self.args, self.program.signature(entry)
        inputs = files.open_files(args.input, _names(signature.inputs), "input")
        given = files.read_inputs(inputs, signature, dict(args.shape))
        shapes = _shapes(signature, dict(args.shape) | {n: v.shape for n, v in given.items()})
        outputs = _destinations(args.output, signature.results, "result")
        kept_inputs = _destinations(args.save_input, signature.inputs, "input")
        expected = self._expected(signature, shapes)
        needs_data = bool(kept_inputs) or not args.no_run

        program, stage = Program(lowered), stage_of(lowered)
        cores = report.count(program.chip.cores, "core")
        say("", f"@{entry} at the {stage} stage, for {program.chip.name} with {cores}")
        for spec in signature.inputs:
            origin = f"from {inputs[spec.name].label}" if spec.name in inputs else "random"
            say("input", report.tensor(spec, shapes[spec.name]) + f", {origin}" * needs_data)
        if stage > Stage.OPS:
            report.launches(program, program.plan(entry, list(shapes.values())), self.schedules)
        if not args.no_run:
            self._require_memory(program.signature(entry), shapes, given)
        values = random_inputs(signature, shapes, args.seed, given) if needs_data else []
        self._save(kept_inputs, signature.inputs, dict(zip(shapes, values)))
        if not args.no_run:
            trial = DifferentialRun(
                self.program, entry, values, expected, args.rtol, self._reference(entry)
            )
            self._save(outputs, signature.results, self._check(trial, lowered))
        if wants_profile(args):
            self._profile(entry, lowered, shapes)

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
        found = files.open_files(self.args.expect, _names(signature.results), "result")
        return {
            spec.name: Expectation(files.read_result(file, spec, sizes), file.label)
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
            trial.expect_results_of(self._engine(self.reference.module), args.reference or source)
        if args.each_pass:
            self._check_each_pass(trial)
        results = trial.run(self._engine(lowered, is_native))
        comparisons = trial.judge(results, lowered)
        for spec, name in zip(self.program.signature(trial.entry).results, trial.names):
            text = report.tensor(spec, results[name].shape)
            if name in comparisons:
                text += f", {report.agreement(comparisons[name], trial.expected[name].source)}"
            say("result", text)
        say("", report.verdict(stage, is_native, len(comparisons), len(results)))
        return results

    def _check_each_pass(self, trial: DifferentialRun) -> None:
        def engine_for(module: ModuleOp) -> Engine:
            # Given an earlier stage, the native engine would run the later passes too.
            is_last = stage_of(module) is Stage.LOOPS
            return self._engine(module, is_last and self.is_native)

        passed = "right" if trial.expected else "runs"
        for name, has_run in trial.after_each(self.source, self._steps(), engine_for):
            say("pass", f"{name}: {passed if has_run else 'no change'}")

    def _save(
        self,
        paths: Mapping[str, Sequence[str]],
        specs: Sequence[TensorSpec],
        values: Mapping[str, Value],
    ) -> None:
        tensors = {spec.name: (spec, value) for spec, value in zip(specs, values.values())}
        for path, names in paths.items():
            keep(self.saved, path, files.encode(path, [tensors[name] for name in names]))

    def _profile(self, entry: str, lowered: ModuleOp, shapes: files.Shapes) -> None:
        args = self.args
        module = self.source if stage_of(lowered) is Stage.LOOPS else lowered
        profile = runtime.profile(module, entry, shapes=shapes, auto_sync=args.auto_sync)
        show_profile(profile, args, self.saved)


def _names(specs: Sequence[TensorSpec]) -> list[str]:
    return [spec.name for spec in specs]


def _shapes(signature: Signature, known: files.Shapes) -> dict[str, tuple[int, ...]]:
    if spec := signature.first_unsized(known):
        note = f"{files.shape_hint(spec)}, or give its data with --input"
        raise InputError(f"{spec.name} is {spec}, so its shape must be given", notes=[note])
    return dict(zip(_names(signature.inputs), signature.complete(known)))


def _destinations(
    arguments: Sequence[str], specs: Sequence[TensorSpec], role: str
) -> dict[str, list[str]]:
    paths = files.plan_outputs(arguments, _names(specs), role)
    for path in paths:
        require_writable(path)
    return paths
