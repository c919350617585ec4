"""A kernel's arguments, from the flags of `ascend-run`. C++ gives them neither sizes nor types."""

from __future__ import annotations

import argparse
import re
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from ascend_dialect.core.elements import ELEMENTS, Element
from ascend_dialect.core.layout import ND
from ascend_dialect.errors import InputError, unknown_name
from ascend_dialect.frontends.ascendc.kernels import Kernel, Parameter
from ascend_dialect.frontends.ascendc.roles import SHAPE_OUT, SHAPE_OUT_BYTES, WORKSPACE
from ascend_dialect.interface.signature import Signature, TensorSpec, spell_shape
from ascend_dialect.runtime.data import files
from ascend_dialect.runtime.data.arrays import Array, cast_exactly, element_for
from ascend_dialect.runtime.data.inputs import random_inputs
from ascend_dialect.tools.cpp_run import TypedShape

_BYTE = ELEMENTS["ui8"]
_BY_C_TYPE = {element.c_type: element for element in ELEMENTS.values() if element is not _BYTE}
_WORKSPACE_BYTES = 32 << 20
"""Unless --shape says otherwise: the 16 MiB that CANN keeps for itself, and as much again."""


class KernelData:
    def __init__(self, kernel: Kernel, args: argparse.Namespace) -> None:
        self._kernel, self._tiling, self._numbers = kernel, dict(args.tiling), dict(args.arg)
        pointers = {each.name: each for each in kernel.parameters if each.is_pointer}
        names = list(pointers)
        shapes: dict[str, TypedShape] = dict(args.shape)
        for name in shapes.keys() - pointers.keys():
            raise InputError(unknown_name("buffer", name, names))
        inputs = files.open_files(args.input, names, "input")
        rest = [name for name in names if name not in inputs and not _is_of_the_abi(name)]
        expected = files.open_files(args.expect, _named_or(args.expect, names, rest), "result")
        self.destinations = files.plan_outputs(
            args.output, _named_or(args.output, names, rest), "result"
        )
        self.results = {*expected, *(name for held in self.destinations.values() for name in held)}
        self._updated = {
            name: name.removesuffix("_ref")
            for name in names
            if name.removesuffix("_ref") in pointers.keys() - {name} and name not in inputs
        }
        """For each `x_ref`, the input whose buffer it shares."""
        self.outputs = self.results - inputs.keys() - self._updated.keys()
        """Those that start undefined."""

        self.specs = {
            name: _spec(pointers[name], shapes.get(name), inputs.get(name) or expected.get(name))
            for name in names
            if name not in self._updated
            if name in inputs or name in shapes or name in self.results or not _is_of_the_abi(name)
        }
        given = {name: _read(file, self.specs[name]) for name, file in inputs.items()}
        made = random_inputs(Signature(tuple(self.specs.values()), ()), None, args.seed, given)
        self.arrays = {name: np.array(value, order="C") for name, value in zip(self.specs, made)}
        for name, shared in self._updated.items():
            self.specs[name] = replace(self.specs[shared], name=name)
            self.arrays[name] = self.arrays[shared]
        self.origins = {
            name: f"from {inputs[name].label}" if name in inputs else "random"
            for name in self.specs
        }
        self.expected = expected
        kept = [name for name in self.specs if name not in self.outputs]
        self.kept_inputs = files.plan_outputs(args.save_input, kept, "input")

    def describe(self, name: str) -> str:
        return f"{name}: {spell_shape(self.arrays[name].shape)}x{self.specs[name].element}"

    def trim(self, name: str, shape: tuple[int, ...]) -> None:
        """Give a result the shape that the kernel wrote to shape_out."""
        self.arrays[name] = self.arrays[name].reshape(-1)[: prod(shape)].reshape(shape)
        self.specs[name] = replace(self.specs[name], shape=shape)

    def arguments(self) -> list[Any]:
        parameters = self._kernel.parameters
        by_value = [each.name for each in parameters if not each.is_pointer]
        for name in self._numbers.keys() - set(by_value):
            raise InputError(unknown_name("parameter", name, by_value))
        values: dict[str, Any] = self.arrays | self._numbers
        # With no struct, a kernel's tiling is its parameters.
        tiling = dict(self._tiling)
        values |= {name: tiling.pop(name) for name in by_value if name in tiling}
        unset = [each for each in parameters if each.name not in values]
        holders = [each for each in unset if not _is_scratch(each.name)]
        if tiling and not holders:
            raise InputError(
                f"{self._kernel.name} has no parameter for the tiling field {min(tiling)}"
            )
        if tiling:
            values[max(holders, key=_looks_like_tiling).name] = tiling
        return [values[each.name] if each.name in values else _default(each) for each in parameters]


def _looks_like_tiling(parameter: Parameter) -> bool:
    return "tiling" in f"{parameter.type} {parameter.name}".lower()


def _is_scratch(name: str) -> bool:
    return bool(WORKSPACE.fullmatch(name) or SHAPE_OUT.fullmatch(name))


def _is_of_the_abi(name: str) -> bool:
    return _is_scratch(name) or "tiling" in name.lower()


def _named_or(arguments: list[str], names: list[str], rest: list[str]) -> list[str]:
    """A file with a name may be for any buffer. Those without go, in order, to the `rest`."""
    named = [text.partition("=")[0] for text in arguments]
    return [*rest, *(name for name in names if name in named and name not in rest)]


def _default(parameter: Parameter) -> Array | None:
    name = parameter.name
    if not parameter.is_pointer:
        flag = "--tiling FIELD=NUMBER" if _looks_like_tiling(parameter) else f"--arg {name}=NUMBER"
        raise InputError(f"{name} needs a value; give it with {flag}")
    if SHAPE_OUT.fullmatch(name):
        return np.zeros(SHAPE_OUT_BYTES, np.uint8)
    return np.zeros(_WORKSPACE_BYTES, np.uint8) if WORKSPACE.fullmatch(name) else None


def _spec(
    parameter: Parameter, given: TypedShape | None, file: files.TensorFile | None
) -> TensorSpec:
    name = parameter.name
    element = (given and given.element) or _element_of(parameter, file)
    if element is None or (given is None and file is None):
        note = f"give it as in --shape {name}=8x2048xf16, or give its data with --input"
        raise InputError(f"the size and the type of {name} must be given", notes=[note])
    if given is not None:
        return TensorSpec(name, element, given.shape, ND)
    assert file is not None
    shape = (file.array.size // element.size,) if file.is_raw else file.array.shape
    return TensorSpec(name, element, shape, ND)


def _element_of(parameter: Parameter, file: files.TensorFile | None) -> Element | None:
    for word in re.findall(r"\w+", parameter.type):
        if word in _BY_C_TYPE:
            return _BY_C_TYPE[word]
    if file is not None:
        return element_in(file)
    return _BYTE if _is_of_the_abi(parameter.name) else None


def element_in(file: files.TensorFile) -> Element:
    dtype = file.array.dtype
    # NumPy saves bf16 as opaque bytes.
    return ELEMENTS["bf16"] if dtype.str == "|V2" else element_for(dtype.newbyteorder("="))


def _read(file: files.TensorFile, spec: TensorSpec) -> Array:
    value = np.asarray(file.value_as(spec, spec.shape_for({})))
    return cast_exactly(value, spec.element, spec.name)
