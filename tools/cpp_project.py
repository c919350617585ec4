"""The steps of `ascend-run` on an msOpGen project."""

from __future__ import annotations

import argparse
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ascend_dialect import runtime
from ascend_dialect.core.elements import ELEMENTS, Element
from ascend_dialect.core.layout import ND
from ascend_dialect.errors import InputError, unknown_name
from ascend_dialect.frontends.ascendc.macros import layout_for
from ascend_dialect.frontends.ascendc.projects.definition import Tensor
from ascend_dialect.frontends.ascendc.projects.planning import Call, OperatorPlan
from ascend_dialect.frontends.ascendc.projects.project import AscendCProject
from ascend_dialect.hardware.chips import DEFAULT_CHIP, get_chip
from ascend_dialect.interface.signature import Signature, TensorSpec
from ascend_dialect.runtime.data import files
from ascend_dialect.runtime.data.inputs import random_inputs
from ascend_dialect.tools.cpp_data import read_exactly
from ascend_dialect.tools.cpp_report import (
    report_execution,
    report_result,
    say_verdict,
    what_agrees,
)
from ascend_dialect.tools.cpp_run import TypedShape
from ascend_dialect.tools.progress import working_on
from ascend_dialect.tools.report import Report, count, say
from ascend_dialect.tools.run_files import RunFiles, origin_of

_DECIDED_BY_THE_HOST = ("--blocks", "--threads", "--key", "--tiling", "--arg")


class ProjectRunner:
    def __init__(self, args: argparse.Namespace, report: Report) -> None:
        self.args, self.report, self.files = args, report, RunFiles(args, report)
        is_chosen = args.chip is not None or args.cores is not None
        self.project = AscendCProject(
            args.file,
            dict(args.defines),
            args.include_dirs,
            get_chip(args.chip or DEFAULT_CHIP, args.cores) if is_chosen else None,
            args.auto_sync,
            operator=args.entry,
            core=args.core,
            cxx=args.cxx,
            time_limit=args.time_limit,
            keep_going=args.keep_going,
        )
        self.definition = self.project.definition
        self.shapes: dict[str, TypedShape] = dict(args.shape)

    def execute(self, arguments: Sequence[str], kernel_flags: Sequence[str]) -> None:
        args, report, outputs = self.args, self.report, list(self.definition.outputs)
        if arguments:
            raise InputError("the arguments after -- are for a main, and none is run")
        for flag in (flag for flag in kernel_flags if flag in _DECIDED_BY_THE_HOST):
            raise InputError(f"a project's tiling function plans its launch, so it takes no {flag}")
        given = self.files.inputs(list(self.definition.inputs), outputs)
        expected = self.files.expected(outputs, self.definition.inputs)
        result_paths = self.files.result_paths(outputs)
        call = self._call(given, expected)
        input_paths = self.files.input_paths(list(call.inputs))

        name = self.definition.name
        report.start(name, self.project.chip)
        report.heading(name)
        with working_on(f"compiling the host code of {name}"):
            plan = self.project.plan_call(call)
        inputs = {x: bound.spec(x) for x, bound in plan.inputs.items()}
        for spec in inputs.values():
            report.input(spec, spec.shape_for({}), origin_of(spec, given.get(spec.name)))
        self.files.report_unused()
        self.files.save(input_paths, inputs, call.inputs)
        say("tiling", _describe(plan))

        with working_on(f"compiling and checking {name}"):
            results, execution = self.project.run(call, plan, record=self.files.wants_time)
        report_execution(report, execution, plan.key)
        specs = {x: replace(y.spec(x), shape=results[x].shape) for x, y in plan.outputs.items()}
        for spec in specs.values():
            report_result(report, spec, results[spec.name], expected.get(spec.name), args.rtol)
        say_verdict(execution, what_agrees(expected))
        self.files.save(result_paths, specs, results)
        self.files.time(lambda: runtime.profile_recording(execution.recording))
        self.files.write()

    def _call(
        self, given: Mapping[str, files.TensorFile], expected: Mapping[str, files.TensorFile]
    ) -> Call:
        inputs, outputs = self.definition.inputs, self.definition.outputs
        for name in sorted(self.shapes.keys() - inputs.keys() - outputs.keys()):
            raise InputError(unknown_name("tensor", name, [*inputs, *outputs]))
        specs = [
            self._spec(tensor, given.get(name))
            for name, tensor in inputs.items()
            if name in given or name in self.shapes or not tensor.is_optional
        ]
        read = {x.name: read_exactly(given[x.name], x) for x in specs if x.name in given}
        values = random_inputs(Signature(tuple(specs), ()), None, self.args.seed, read)
        return Call(
            {spec.name: value for spec, value in zip(specs, values)},
            self._attributes(),
            {name: each.shape for name, each in self.shapes.items() if name not in inputs},
            {name: file.array.shape for name, file in expected.items() if not file.is_raw},
        )

    def _attributes(self) -> dict[str, Any]:
        declared, given = self.definition.attributes, dict(self.args.attr)
        for name in sorted(given.keys() - declared.keys()):
            raise InputError(unknown_name("attribute", name, declared))
        return {name: declared[name].parse(text) for name, text in given.items()}

    def _spec(self, tensor: Tensor, file: files.TensorFile | None) -> TensorSpec:
        name, given = tensor.name, self.shapes.get(tensor.name)
        element = (given and given.element) or _element_of(tensor, file)
        if given is not None:
            layouts = {layout_for(code, element) for code in tensor.formats.codes}
            is_packed = file is not None and len(layouts) == 1 and len(given.shape) >= 2
            return TensorSpec(name, element, given.shape, layouts.pop() if is_packed else ND)
        if file is None:
            note = (
                f"give it with --input {name}=FILE, or as in --shape {name}=8x2048 for random data"
            )
            raise InputError(f"{self.definition.name} needs the input {name}", notes=[note])
        return TensorSpec(name, element, file.own_shape(element), ND)


def _element_of(tensor: Tensor, file: files.TensorFile | None) -> Element:
    """That of the file, unless the operator takes only one."""
    names = tensor.element_names()
    if file is not None and not file.is_raw and len(names) != 1:
        return file.element
    if file is not None and len(names) > 1:
        note = f"give it as in --shape {tensor.name}=8x2048x{names[0]}"
        raise InputError(f"{file.label} does not say what type {tensor.name} has", notes=[note])
    return ELEMENTS[next(iter(names), "ui8")]


def _describe(plan: OperatorPlan) -> str:
    data, workspace = count(len(plan.tiling_data), "byte"), count(plan.workspace_bytes, "byte")
    return f"key {plan.key}, {data} of data, {workspace} of workspace"
