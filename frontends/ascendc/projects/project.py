"""`AscendCProject`: an operator of an msOpGen project, called with arrays."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ascend_dialect import runtime
from ascend_dialect.errors import CompileError, InputError, unknown_name
from ascend_dialect.frontends.ascendc import DEFAULT_TIME_LIMIT
from ascend_dialect.frontends.ascendc.arguments import Arguments
from ascend_dialect.frontends.ascendc.build import Unit
from ascend_dialect.frontends.ascendc.cache import cached, digest
from ascend_dialect.frontends.ascendc.child import ProgramError
from ascend_dialect.frontends.ascendc.execution import Execution, Settings
from ascend_dialect.frontends.ascendc.kernels import Kernel
from ascend_dialect.frontends.ascendc.macros import tensor_macros
from ascend_dialect.frontends.ascendc.projects.definition import Definition
from ascend_dialect.frontends.ascendc.projects.files import ProjectFiles
from ascend_dialect.frontends.ascendc.projects.planning import (
    Call,
    OperatorPlan,
    Planner,
    Value,
    storage_of,
)
from ascend_dialect.frontends.ascendc.roles import SHAPE_OUT_BYTES, Roles
from ascend_dialect.frontends.ascendc.source import AscendC, FilePath
from ascend_dialect.frontends.ascendc.toolchain import Toolchain
from ascend_dialect.hardware.chips import CHIPS, DEFAULT_CHIP, Chip, get_chip
from ascend_dialect.runtime.data.arrays import (
    Array,
    PackedArray,
    as_array,
    dtype_of,
    physical_shape,
    to_logical,
)
from ascend_dialect.runtime.data.binding import require_memory
from ascend_dialect.runtime.engine import as_integer

if TYPE_CHECKING:
    from ascend_dialect.runtime.timing import Profile

_SYSTEM_WORKSPACE_BYTES = 16 << 20
"""As in ascendc/workspace.h."""
_HOST_MAIN = """# 1 "<launch>"
extern "C" int AscendLaunchKernel(int, char** argv) { return ::AscendC::sim::RunOperator(argv[0]); }
"""
_KERNEL_PREFACE = "const bool ascendIsOperator = AscendC::sim::isLaunchedAsOperator = true;\n"

Attributes = Mapping[str, Any] | None
Shapes = Mapping[str, Sequence[int]] | None


class Outcome(NamedTuple):
    results: dict[str, Array]
    execution: Execution


class AscendCProject:
    """An msOpGen project. Its host code and its kernel are compiled and **run, with your rights**.

    `operator` chooses among several. `chip` defaults to one that the operator's `AddConfig` names.
    The other arguments are those of `AscendC`.
    """

    def __init__(
        self,
        path: FilePath,
        defines: Mapping[str, object] | None = None,
        include_dirs: Sequence[FilePath] = (),
        chip: Chip | str | None = None,
        auto_sync: bool = True,
        *,
        operator: str | None = None,
        core: str | None = None,
        cxx: FilePath | None = None,
        time_limit: float = DEFAULT_TIME_LIMIT,
        keep_going: bool = False,
    ) -> None:
        if isinstance(include_dirs, str | os.PathLike):
            raise InputError("include_dirs must be a list of folders")
        files = ProjectFiles(Path(path))
        name = _choose_operator(operator, files.operators)
        self._kernel_file, self._kernel = files.kernel(name)
        self._defines, self._cxx = dict(defines or {}), cxx
        self._folders = [os.fspath(folder) for folder in (*include_dirs, files.kernel_folder)]
        self._sources: dict[str, AscendC] = {}

        known = get_chip(chip or DEFAULT_CHIP) if not isinstance(chip, Chip) else chip
        self._settings = Settings(known, auto_sync, core, time_limit, keep_going)
        *others, last = map(os.fspath, files.host_sources(name))
        folders = [os.fspath(files.host_folder), *self._folders]
        host = Unit(last, self._defines, folders, known, Toolchain(cxx), others, is_hosted=True)
        self._host = host.build(_HOST_MAIN)
        self.definition = Definition(name)
        self._run_host(self.definition)
        if chip is None:
            named = (
                x for x in (known, *CHIPS.values()) if x.family.soc_name in self.definition.chips
            )
            self._settings = replace(self._settings, chip=next(named, known))

    @property
    def chip(self) -> Chip:
        return self._settings.chip

    def plan(
        self, *inputs: Any, attributes: Attributes = None, shapes: Shapes = None
    ) -> OperatorPlan:
        """Run only the host code, as `call` would."""
        return self.plan_call(self._as_call(inputs, attributes, shapes))

    def call(self, *inputs: Any, attributes: Attributes = None, shapes: Shapes = None) -> Any:
        """Run the operator under the checker, and give its output or a tuple of them.

        Inputs are never changed. They come in the definition's order, with `None` for an optional
        one. `shapes` gives those of outputs by name, in place of what the operator infers.
        """
        call = self._as_call(inputs, attributes, shapes)
        results = tuple(self.run(call, self.plan_call(call)).results.values())
        return results[0] if len(results) == 1 else results

    def profile(
        self, *inputs: Any, attributes: Attributes = None, shapes: Shapes = None
    ) -> Profile:
        """Do as `call` does, and model the time of that run."""
        call = self._as_call(inputs, attributes, shapes)
        execution = self.run(call, self.plan_call(call), record=True).execution
        return runtime.profile_recording(execution.recording)

    def _as_call(self, inputs: Sequence[Any], attributes: Attributes, shapes: Shapes) -> Call:
        names = list(self.definition.inputs)
        if len(inputs) > len(names):
            expected = f"{len(names)} inputs ({', '.join(names)})"
            raise InputError(f"{self.definition.name} takes {expected}, but got {len(inputs)}")
        values: dict[str, Value] = {
            name: value if isinstance(value, PackedArray) else as_array(value, name)
            for name, value in zip(names, inputs)
            if value is not None
        }
        sizes = {
            name: tuple(as_integer(size, f"a size of {name}") for size in shape)
            for name, shape in (shapes or {}).items()
        }
        return Call(values, attributes or {}, sizes, {})

    def _run_host(self, listener: Definition) -> None:
        Execution(self._host, self._settings, listener=listener).run([listener.name])

    def plan_call(self, call: Call) -> OperatorPlan:
        planner = Planner(self.definition.name, call)
        self._run_host(planner)
        if planner.plan is None:
            raise ProgramError(f"the host code of {planner.name} exited before it gave a tiling")
        if planner.tensors != self.definition.tensors:
            raise ProgramError(f"the host code defines {planner.name} differently on each run")
        return planner.plan

    def run(self, call: Call, plan: OperatorPlan, *, record: bool = False) -> Outcome:
        source = self._source_for(plan)
        kernel = source.kernel(self._kernel)
        inputs = {
            name: storage_of(call.inputs[name], bound).astype(dtype_of(bound.element), order="C")
            for name, bound in plan.inputs.items()
        }
        outputs = {name: self._output(name, plan, inputs.get(name)) for name in plan.outputs}
        arguments, names = self._arguments(kernel, plan, inputs, outputs)
        execution = source.run_with(self._kernel, arguments, plan.key, record=record)
        results: dict[str, Array] = {}
        for name, bound in plan.outputs.items():
            shape = arguments.shapes.get(names[name], bound.shape)
            physical = physical_shape(bound.layout, shape)
            stored = outputs[name].reshape(-1)[: prod(physical)].reshape(physical)
            results[name] = to_logical(stored, shape, bound.layout)
        return Outcome(results, execution)

    def _source_for(self, plan: OperatorPlan) -> AscendC:
        """The kernel is compiled for each choice of types and formats, and each tiling struct."""
        macros: dict[str, object] = {}
        for name, tensor in self.definition.inputs.items():
            macros |= tensor_macros(name, *(plan.inputs.get(name) or tensor.first_choice())[:2])
        for name, bound in plan.outputs.items():
            suffix = "_ref" * (name in self.definition.inputs)
            macros |= tensor_macros(name + suffix, bound.element, bound.format)
        text = _KERNEL_PREFACE + self.definition.tiling_structs(plan.key)
        if (key := digest(text, repr(macros))) not in self._sources:
            folder = cached(
                "tiling", digest(text), lambda x: (x / "tiling.h").write_text(text, "utf-8")
            )
            settings = self._settings
            self._sources[key] = AscendC(
                self._kernel_file,
                macros | self._defines,
                self._folders,
                settings.chip,
                settings.auto_sync,
                includes=[folder / "tiling.h"],
                core=settings.core,
                cxx=self._cxx,
                time_limit=settings.time_limit,
                keep_going=settings.keep_going,
            )
        return self._sources[key]

    def _output(self, name: str, plan: OperatorPlan, updated: Array | None) -> Array:
        bound = plan.outputs[name]
        if updated is not None:
            if bound != plan.inputs[name]:
                both = f"{bound.spec(name)}, but that is {plan.inputs[name].spec(name)}"
                raise CompileError(f"the output {name} updates its input, and is {both}")
            return updated
        physical = physical_shape(bound.layout, bound.shape)
        require_memory(prod(physical) * bound.element.size, name)
        value = self.definition.outputs[name].initial_value or 0
        return np.full(physical, np.int64(value).astype(dtype_of(bound.element)))

    def _arguments(
        self,
        kernel: Kernel,
        plan: OperatorPlan,
        inputs: Mapping[str, Array],
        outputs: Mapping[str, Array],
    ) -> tuple[Arguments, dict[str, str]]:
        """Also the kernel's name for each output."""
        declared = self.definition.outputs
        dependent = [name for name in outputs if declared[name].is_data_dependent]
        # A tiling function that uses none of CANN's libraries need not ask for their part.
        size = plan.workspace_bytes
        size -= _SYSTEM_WORKSPACE_BYTES * (size >= _SYSTEM_WORKSPACE_BYTES)
        require_memory(size, "the workspace")
        rest = (
            {"shape_out": np.zeros(SHAPE_OUT_BYTES * len(dependent), np.uint8)} if dependent else {}
        )
        rest |= {
            "workspace": np.zeros(size, np.uint8),
            "tiling": np.frombuffer(plan.tiling_data, np.uint8),
        }
        expected = [*self.definition.inputs, *outputs, *rest]
        parameters = [each.name for each in kernel.parameters]
        if len(parameters) != len(expected):
            counts = f"{len(parameters)} parameters, but {self.definition.name} has {len(expected)}"
            raise CompileError(f"{kernel.name} takes {counts}: {', '.join(expected)}")
        names = dict(zip(outputs, parameters[len(self.definition.inputs) :]))
        roles = Roles(
            workspaces=[parameters[-2]],
            shape_out=parameters[-3] if dependent else None,
            data_dependent=[names[name] for name in dependent],
            tensors={names[name]: (x.shape, x.layout) for name, x in plan.outputs.items()},
        )
        unwritten = [
            names[name]
            for name in outputs
            if name not in inputs and declared[name].initial_value is None
        ]
        values = [*map(inputs.get, self.definition.inputs), *outputs.values(), *rest.values()]
        return Arguments(kernel, values, plan.blocks, unwritten, roles), names


def _choose_operator(name: str | None, operators: Sequence[str]) -> str:
    if name is None and len(operators) > 1:
        raise InputError(f"choose an operator with --entry: {', '.join(operators[:20])}")
    if name is not None and name not in operators:
        raise InputError(unknown_name("operator", name, operators))
    return name or operators[0]
