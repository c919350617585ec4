"""The model that `from_torch` gives."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import torch
from torch.export import ExportedProgram
from xdsl.dialects.builtin import ModuleOp

from ascend_dialect.errors import CompileError, InputError
from ascend_dialect.frontends.pytorch.calls import Call, bind, updated_and_returned
from ascend_dialect.frontends.pytorch.exported import Traced, export, read
from ascend_dialect.frontends.pytorch.masks import specialised
from ascend_dialect.frontends.pytorch.programs import HostValues, Program
from ascend_dialect.frontends.pytorch.report import HostValue, host_values, report
from ascend_dialect.frontends.pytorch.translation import ENTRY
from ascend_dialect.hardware.chips import Chip
from ascend_dialect.runtime.data.arrays import Array
from ascend_dialect.runtime.engine import Engine
from ascend_dialect.runtime.timing import Profile, profile


def compile_model(
    model: Any,
    args: Sequence[Any] | None,
    kwargs: Mapping[str, Any] | None,
    dynamic_shapes: Any,
    chip: Chip,
) -> TorchModel:
    has_example = args is not None or kwargs is not None
    if isinstance(args, torch.Tensor):
        raise InputError("args must be a tuple, such as (x,), but it is a tensor")
    example: Any = tuple(args or ()), dict(kwargs or {})
    if isinstance(model, ExportedProgram):
        if dynamic_shapes is not None:
            raise InputError("an ExportedProgram has its dynamic_shapes already")
        program, example = model, example if has_example else model.example_inputs  # pyright: ignore
    elif not isinstance(model, torch.nn.Module):
        given = type(model).__name__
        raise InputError(f"expected an nn.Module or an ExportedProgram, but got a {given}")
    elif not has_example:
        raise InputError("an nn.Module needs an example of its arguments, such as (x,)")
    else:
        program = export(model, example[0], example[1], dynamic_shapes)
    compiled = TorchModel(read(program), example, chip)
    if not compiled.has_kernels:
        note = "it only returns its inputs, or computes on tokens, masks, positions or weights"
        raise CompileError("this model has nothing for the chip to do", notes=[note])
    return compiled


class TorchModel:
    """A compiled model. Its methods take the arguments of the PyTorch model's `forward`."""

    entry = ENTRY
    """The name of the function in `module`."""

    def __init__(self, traced: Traced, example: Any, chip: Chip) -> None:
        self._traced, self._chip = traced, chip
        graph = traced.graph
        if example is not None:
            call = bind(traced, *example)
            graph = specialised(graph, call.inputs, call.sizes)
        self._program = Program(graph, chip)

    @cached_property
    def _general_program(self) -> Program:
        """For the calls whose masks are not of the form that the example's had."""
        return Program(self._traced.graph, self._chip)

    @property
    def module(self) -> ModuleOp:
        """The IR at the `ops` stage. Weights are arguments."""
        return self._program.module

    @property
    def has_kernels(self) -> bool:
        return bool(self._program.translation.results)

    @property
    def host_values(self) -> list[HostValue]:
        """All that PyTorch computes on the host."""
        return host_values(self._program)

    def report(self) -> str:
        """A few lines on the function's arguments, with all that the host computes."""
        return report(self._program, self._chip)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """Run on the native engine."""
        return self.run(bind(self._traced, args, kwargs))

    def check(self, /, *args: Any, **kwargs: Any) -> Any:
        """Run the instructions under the checker, which raises `KernelError` at a fault."""
        return self.run(bind(self._traced, args, kwargs), lambda program: program.checker)

    def profile(self, /, *args: Any, **kwargs: Any) -> Profile:
        """The modelled time on the chip. The host's work is not part of it."""
        program, values = self.prepare(bind(self._traced, args, kwargs))
        shapes = {name: array.shape for name, array in program.arrays(values).items()}
        return profile(program.instructions, self.entry, shapes=shapes)

    def arguments(self, /, *args: Any, **kwargs: Any) -> dict[str, Array]:
        """The arguments of `entry` for this call, by name and in order, as NumPy arrays."""
        program, values = self.prepare(bind(self._traced, args, kwargs))
        if program is not self._program:
            note = "give from_torch this call as its example"
            raise InputError("the module is for masks of the example's form", notes=[note])
        return program.arrays(values)

    def prepare(self, call: Call) -> tuple[Program, HostValues]:
        """The program that suits a call, and all that the host has for it."""
        values = self._program.host_values(call)
        if all(values.tensors[check] for check in self._program.graph.assumptions):
            return self._program, values
        return self._general_program, self._general_program.host_values(call)

    def run(self, call: Call, engine_of: Callable[[Program], Engine] = lambda x: x.native) -> Any:
        program, values = self.prepare(call)
        return updated_and_returned(self._traced, call, program.outputs(engine_of, call, values))
