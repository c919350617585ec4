"""One call of an operator: its types and formats, and what its host code decides for it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn

from ascend_dialect.core.elements import Element
from ascend_dialect.core.layout import Layout
from ascend_dialect.errors import CompileError, InputError, unknown_name
from ascend_dialect.frontends.ascendc.child import ProgramError, malformed, words_of
from ascend_dialect.frontends.ascendc.diagnostics import unsupported
from ascend_dialect.frontends.ascendc.macros import ELEMENT_CODES, layout_for
from ascend_dialect.frontends.ascendc.projects.definition import Choices, Definition, Tensor
from ascend_dialect.frontends.ascendc.stacks import Stack
from ascend_dialect.interface.signature import TensorSpec, spell_shape
from ascend_dialect.runtime.data.arrays import (
    Array,
    PackedArray,
    bytes_of,
    element_for,
    physical_shape,
    to_physical,
)

Value = Array | PackedArray
Shape = tuple[int, ...]


class Bound(NamedTuple):
    """A tensor of one call."""

    element: Element
    format: int
    shape: Shape

    @property
    def layout(self) -> Layout:
        return layout_for(self.format, self.element)

    def spec(self, name: str) -> TensorSpec:
        return TensorSpec(name, self.element, self.shape, self.layout)


@dataclass(frozen=True)
class OperatorPlan:
    """What the host code decided."""

    inputs: Mapping[str, Bound]
    """Without those that are left out."""
    outputs: Mapping[str, Bound]
    """One whose shape depends on the data has its largest."""
    blocks: int
    key: int
    workspace_bytes: int
    tiling_data: bytes


@dataclass(frozen=True)
class Call:
    inputs: Mapping[str, Value]
    attributes: Mapping[str, Any]
    shapes: Mapping[str, Shape]
    """Of outputs, in place of what is inferred."""
    fallback_shapes: Mapping[str, Shape]
    """Of outputs, where nothing is inferred."""


def storage_of(value: Value, bound: Bound) -> Array:
    return value.data if isinstance(value, PackedArray) else to_physical(value, bound.layout)


class Planner(Definition):
    """Serves the requests of register/op_def_registry.h, and of the contexts that it makes."""

    def __init__(self, name: str, call: Call) -> None:
        super().__init__(name)
        self._call = call
        self._variants: list[int] = []
        self._bound_inputs: dict[str, Bound] = {}
        self._bound_outputs: dict[str, Bound] = {}
        self._attribute_values: list[bytes] = []
        self._types: dict[int, int] = {}
        self._shapes: dict[int, Shape] = {}
        self._largest: dict[int, Shape] = {}
        self._tiling = bytearray()
        self.plan: OperatorPlan | None = None

    def on_end_definition(self, has_tiling: int) -> Sequence[int]:
        super().on_end_definition(has_tiling)
        self._bind_inputs()
        self._bind_attributes()
        for name in sorted(self._call.shapes.keys() - self.outputs.keys()):
            raise InputError(unknown_name("output", name, self.outputs))
        return [1, len(self.inputs), len(self.outputs), len(self.attributes)]

    def _bind_inputs(self) -> None:
        given = self._call.inputs
        for name, tensor in self.inputs.items():
            if name not in given and not tensor.is_optional:
                raise InputError(f"{self.name} needs the input {name}")
        variants = [n for n in self.variants if all(self._formats(x, n) for x in given)]
        if not variants:
            types = ", ".join(f"{name}: {_describe(value)}" for name, value in given.items())
            takes = (f"{x} takes {', '.join(self.inputs[x].element_names())}" for x in given)
            raise InputError(f"{self.name} is not defined for {types}", notes=takes)
        # An array is packed only if no variant takes it as it is.
        variants.sort(key=lambda n: sum(self._formats(name, n)[0][0] for name in given))
        for name, value in given.items():
            format = self._formats(name, variants[0])[0][1]
            self._bound_inputs[name] = Bound(_element_of(value), format, value.shape)
        self._variants = [
            n
            for n in variants
            if all(
                bound.format in self.inputs[name].formats.in_variant(n)
                for name, bound in self._bound_inputs.items()
            )
        ]

    def _formats(self, name: str, variant: int) -> list[tuple[bool, int]]:
        """Those in which a variant takes this input, each with whether it must be packed first."""
        tensor, value = self.inputs[name], self._call.inputs[name]
        element = _element_of(value)
        if element.cann_code not in tensor.types.in_variant(variant):
            return []
        layouts = {code: layout_for(code, element) for code in tensor.formats.in_variant(variant)}
        if isinstance(value, PackedArray):
            return [(False, code) for code, layout in layouts.items() if layout == value.storage]
        pairs = ((layout.is_blocked, code) for code, layout in layouts.items())
        return sorted(pair for pair in pairs if not pair[0] or value.ndim >= 2)

    def _bind_attributes(self) -> None:
        given = self._call.attributes
        for name in sorted(given.keys() - self.attributes.keys()):
            raise InputError(unknown_name("attribute", name, self.attributes))
        for name, attribute in self.attributes.items():
            if attribute.is_required and name not in given:
                note = f"give it as in --attr {name}=VALUE; it is of type {attribute.type}"
                raise InputError(f"{self.name} needs the attribute {name}", notes=[note])
            self._attribute_values.append(attribute.encode(given.get(name, attribute.default)))

    def _bound(self, position: int) -> Bound | None:
        if not 0 <= position < len(self.tensors):
            raise malformed(f"there is no tensor {position}")
        bound = self._bound_inputs if position < len(self.inputs) else self._bound_outputs
        return bound.get(self.tensors[position].name)

    def on_tensor_kind(self, position: int) -> Sequence[int]:
        bound = self._bound(position)
        return _counted(() if bound is None else (bound.element.cann_code, bound.format))

    def on_origin_shape(self, position: int) -> Sequence[int]:
        return _counted(bound.shape if (bound := self._bound(position)) else ())

    def on_storage_shape(self, position: int) -> Sequence[int]:
        bound = self._bound(position)
        return _counted(physical_shape(bound.layout, bound.shape) if bound else ())

    def on_tensor_data(self, position: int, stack: Stack) -> Sequence[int]:
        bound, tensor = self._bound(position), self.tensors[position]
        if bound is None or not tensor.is_on_host or tensor.name not in self._call.inputs:
            note = "mark it with ValueDepend(REQUIRED) in the operator's definition"
            raise ProgramError(f"the values of {tensor.name} are not on the host", notes=[note])
        data = bytes_of(storage_of(self._call.inputs[tensor.name], bound))
        return _counted(words_of(data.tobytes()))

    def on_attribute_value(self, position: int) -> Sequence[int]:
        if not 0 <= position < len(self._attribute_values):
            raise malformed(f"there is no attribute {position}")
        return _counted(words_of(self._attribute_values[position]))

    def on_element_size(self, code: int) -> Sequence[int]:
        return [ELEMENT_CODES[code].size if code in ELEMENT_CODES else -1]

    def on_refusal(self, function: str) -> NoReturn:
        given = (f"{name}: {bound.spec(name)}" for name, bound in self._bound_inputs.items())
        raise ProgramError(f"the {function} of {self.name} failed", notes=given)

    def on_inferred_type(self, output: int, code: int) -> None:
        self._types[output] = code

    def on_inferred_shape(self, output: int, shape: list[int]) -> None:
        self._shapes[output] = tuple(shape)

    def on_largest_shape(self, output: int, shape: list[int]) -> None:
        self._largest[output] = tuple(shape)

    def on_end_inference(self) -> None:
        if not self._variants:
            raise malformed("shapes are inferred before the operator is defined")
        outputs = list(enumerate(self.outputs.values()))

        def agreement(variant: int) -> int:
            return sum(self._types.get(n) in x.types.in_variant(variant) for n, x in outputs)

        variant = max(self._variants, key=agreement)
        for number, tensor in outputs:
            leader = self._bound_inputs.get(tensor.types.follows or "")
            wanted = leader.element.cann_code if leader else self._types.get(number)
            code = _choose(tensor.types, variant, wanted)
            if code not in ELEMENT_CODES:
                raise unsupported(f"the element type of {tensor.name}, with code {code},", None)
            leader = self._bound_inputs.get(tensor.formats.follows or "")
            format = _choose(tensor.formats, variant, leader.format if leader else None)
            bound = Bound(ELEMENT_CODES[code], format, self._shape_of(number, tensor))
            if bound.layout.is_blocked and len(bound.shape) < 2:
                raise CompileError(f"{tensor.name} has a blocked format, so it needs two axes")
            self._bound_outputs[tensor.name] = bound

    def _shape_of(self, number: int, tensor: Tensor) -> Shape:
        # An output that has an input's name updates that input.
        leader = self._bound_inputs.get(tensor.shape_follows or tensor.name)
        candidates = (
            self._call.shapes.get(tensor.name),
            self._largest.get(number) if tensor.is_data_dependent else None,
            self._shapes.get(number),
            leader.shape if leader else None,
            self._call.fallback_shapes.get(tensor.name),
        )
        for shape in candidates:
            if shape is not None and min(shape, default=0) >= 0:
                return shape
        what = "largest shape" if tensor.is_data_dependent else "shape"
        notes = [f"give it as in --shape {tensor.name}=8x2048"]
        if number in self._shapes:
            notes.insert(0, f"its shape inference gives {spell_shape(self._shapes[number])}")
        raise InputError(f"{self.name} does not infer the {what} of {tensor.name}", notes=notes)

    def on_tiling_bytes(self, values: list[int]) -> None:
        self._tiling += bytes(value % 256 for value in values)

    def on_tiling(self, blocks: int, key: int, workspace: int) -> None:
        if not self.outputs or self._bound_outputs.keys() != self.outputs.keys():
            raise malformed("a tiling is given before the shapes are inferred")
        if blocks == 0:
            note = "it must call SetBlockDim, with at least 1"
            raise ProgramError(f"the tiling function of {self.name} gives no blocks", notes=[note])
        inputs, outputs, data = self._bound_inputs, self._bound_outputs, bytes(self._tiling)
        self.plan = OperatorPlan(inputs, outputs, blocks, key % 2**64, workspace % 2**64, data)


def _choose(choices: Choices, variant: int, wanted: int | None) -> int:
    codes = choices.in_variant(variant)
    return wanted if wanted is not None and wanted in codes else codes[0]


def _counted(words: Sequence[int]) -> list[int]:
    return [len(words), *words]


def _element_of(value: Value) -> Element:
    return element_for((value.data if isinstance(value, PackedArray) else value).dtype)


def _describe(value: Value) -> str:
    layout = f" {value.storage}" if isinstance(value, PackedArray) else ""
    return f"{_element_of(value)}{layout}"
