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
from ascend_dialect.interface.signature import Signature, TensorSpec
from ascend_dialect.runtime.data import files
from ascend_dialect.runtime.data.arrays import Array, PackedArray, cast_exactly
from ascend_dialect.runtime.data.binding import Value
from ascend_dialect.runtime.data.inputs import random_inputs
from ascend_dialect.tools.cpp_run import TypedShape
from ascend_dialect.tools.run_files import RunFiles, origin_of

_BYTE = ELEMENTS["ui8"]
_BY_C_TYPE = {element.c_type: element for element in ELEMENTS.values() if element is not _BYTE}
_WORKSPACE_BYTES = 32 << 20
"""Unless --shape says otherwise: the 16 MiB that CANN keeps for itself, and as much again."""


class KernelData:
    def __init__(self, kernel: Kernel, args: argparse.Namespace, run_files: RunFiles) -> None:
        self._kernel, self._tiling, self._numbers = kernel, dict(args.tiling), dict(args.arg)
        pointers = {each.name: each for each in kernel.parameters if each.is_pointer}
        names = list(pointers)
        shapes: dict[str, TypedShape] = dict(args.shape)
        for name in shapes.keys() - pointers.keys():
            raise InputError(unknown_name("buffer", name, names))
        inputs = run_files.inputs(names)
        rest = [name for name in names if name not in inputs and not _is_of_the_abi(name)]
        expected = run_files.expected(_named_or(args.expect, names, rest), names)
        self.result_paths = run_files.result_paths(_named_or(args.output, names, rest))
        self.results = {*expected, *(name for held in self.result_paths.values() for name in held)}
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
        given = {name: read_exactly(file, self.specs[name]) for name, file in inputs.items()}
        made = random_inputs(Signature(tuple(self.specs.values()), ()), None, args.seed, given)
        self.arrays = {name: np.array(value, order="C") for name, value in zip(self.specs, made)}
        for name, shared in self._updated.items():
            self.specs[name] = replace(self.specs[shared], name=name)
            self.arrays[name] = self.arrays[shared]
        self.origins = {name: origin_of(x, inputs.get(name)) for name, x in self.specs.items()}
        self.expected = expected
        self.input_paths = run_files.input_paths([x for x in self.specs if x not in self.outputs])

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
    return TensorSpec(name, element, file.own_shape(element), ND)


def _element_of(parameter: Parameter, file: files.TensorFile | None) -> Element | None:
    for word in re.findall(r"\w+", parameter.type):
        if word in _BY_C_TYPE:
            return _BY_C_TYPE[word]
    if file is not None:
        return file.element
    return _BYTE if _is_of_the_abi(parameter.name) else None


def read_exactly(file: files.TensorFile, spec: TensorSpec) -> Value:
    """With the element type of `spec`, whose shape is static."""
    value = file.value_as(spec, spec.shape_for({}))
    return value if isinstance(value, PackedArray) else cast_exactly(value, spec.element, spec.name)
