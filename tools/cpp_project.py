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
from ascend_dialect.frontends.ascendc.projects.planning import Call, OperatorPlan, Value
from ascend_dialect.frontends.ascendc.projects.project import AscendCProject
from ascend_dialect.hardware.chips import DEFAULT_CHIP, get_chip
from ascend_dialect.interface.signature import Signature, TensorSpec
from ascend_dialect.runtime.data import files
from ascend_dialect.runtime.data.arrays import PackedArray, cast_exactly
from ascend_dialect.runtime.data.inputs import random_inputs
from ascend_dialect.tools.common import FilePath, keep, require_writable, write_files
from ascend_dialect.tools.cpp_data import element_in
from ascend_dialect.tools.cpp_run import TypedShape
from ascend_dialect.tools.cpp_runner import judge, list_launches, say_verdict
from ascend_dialect.tools.profiles import require_destinations, show_profile, wants_profile
from ascend_dialect.tools.report import count, say

_DECIDED_BY_THE_HOST = ("--blocks", "--threads", "--key", "--tiling", "--arg")


class ProjectRunner:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        require_destinations(args)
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
        self.saved: dict[FilePath, bytes] = {}

    def execute(self, arguments: Sequence[str], kernel_flags: Sequence[str]) -> None:
        args, chip, outputs = self.args, self.project.chip, list(self.definition.outputs)
        if arguments:
            raise InputError("the arguments after -- are for a main, and none is run")
        for flag in (flag for flag in kernel_flags if flag in _DECIDED_BY_THE_HOST):
            raise InputError(f"a project's tiling function plans its launch, so it takes no {flag}")
        given = files.open_files(args.input, list(self.definition.inputs), "input")
        expected = files.open_files(args.expect, outputs, "result")
        destinations = files.plan_outputs(args.output, outputs, "result")
        call = self._call(given, expected)
        kept_inputs = files.plan_outputs(args.save_input, list(call.inputs), "input")
        for path in (*destinations, *kept_inputs):
            require_writable(path)

        say("", f"{self.definition.name}, for {chip.name} with {count(chip.cores, 'core')}")
        plan = self.project.plan_call(call)
        inputs = {name: bound.spec(name) for name, bound in plan.inputs.items()}
        for name, spec in inputs.items():
            origin = f"from {given[name].label}" if name in given else "random"
            say("input", f"{name}: {spec}, {origin}")
        self._save(kept_inputs, inputs, call.inputs)
        say("tiling", _describe(plan))

        results, execution = self.project.run(call, plan, record=wants_profile(args))
        list_launches(execution)
        specs = {
            name: replace(bound.spec(name), shape=results[name].shape)
            for name, bound in plan.outputs.items()
        }
        for name, spec in specs.items():
            verdict = judge(spec, results[name], expected[name], args) if name in expected else ""
            say("result", f"{name}: {spec}{verdict}")
        say_verdict(execution, list(expected))
        self._save(destinations, specs, results)
        if wants_profile(args):
            show_profile(runtime.profile_recording(execution.recording), args, self.saved)
        write_files(self.saved)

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
        read = {spec.name: _read(given[spec.name], spec) for spec in specs if spec.name in given}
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
        shape = (file.array.size // element.size,) if file.is_raw else file.array.shape
        return TensorSpec(name, element, shape, ND)

    def _save(
        self,
        paths: Mapping[str, Sequence[str]],
        specs: Mapping[str, TensorSpec],
        values: Mapping[str, Value],
    ) -> None:
        for path, names in paths.items():
            keep(self.saved, path, files.encode(path, [(specs[x], values[x]) for x in names]))


def _element_of(tensor: Tensor, file: files.TensorFile | None) -> Element:
    """That of the file, unless the operator takes only one."""
    is_typed = file is not None and not file.is_raw and len(tensor.element_names()) != 1
    if file is not None and is_typed:
        return element_in(file)
    if file is not None and len(names := tensor.element_names()) > 1:
        note = f"give it as in --shape {tensor.name}=8x2048x{names[0]}"
        raise InputError(f"{file.label} does not say what type {tensor.name} has", notes=[note])
    return ELEMENTS[next(iter(tensor.element_names()), "ui8")]


def _read(file: files.TensorFile, spec: TensorSpec) -> Value:
    value = file.value_as(spec, spec.shape_for({}))
    return value if isinstance(value, PackedArray) else cast_exactly(value, spec.element, spec.name)


def _describe(plan: OperatorPlan) -> str:
    data, workspace = count(len(plan.tiling_data), "byte"), count(plan.workspace_bytes, "byte")
    return f"key {plan.key}, {data} of data, {workspace} of workspace"
