"""What a function takes and returns, in a form that survives every stage.

A lowered function is a host function. Its arguments are a buffer for each input and for each
result, `shape_out` if a result's shape depends on the data, the workspace, and an `index` for each
`?` of its inputs. Its `ascend.signature` attribute describes them in builtin attributes alone.
"""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from xdsl.dialects.func import FuncOp

from ascend_dialect.core.elements import ELEMENTS, Element
from ascend_dialect.core.index import (
    Expr,
    Index,
    known,
    substitute,
    variables_of,
)
from ascend_dialect.core.layout import Layout, Order
from ascend_dialect.errors import CompileError, InputError, Location, unknown_name
from ascend_dialect.interface.records import (
    decode_index,
    decode_layout,
    from_attribute,
    to_attribute,
)
from ascend_dialect.interface.roles import mark_output, shared_argument
from ascend_dialect.limits import MAX_ELEMENTS, MAX_RANK
from ascend_dialect.ops.shapes import Requirement, Shape

SIGNATURE = "ascend.signature"

Sizes = Mapping[str, int]
"""The value of each size symbol in one call."""


def evaluate(x: Index, sizes: Sizes) -> int:
    return x if isinstance(x, int) else known(substitute(x, sizes))


def spell_shape(shape: Iterable[Index]) -> str:
    return "x".join(str(size) if isinstance(size, int) else "?" for size in shape) or "a scalar"


@dataclass(frozen=True)
class TensorSpec:
    name: str
    element: Element
    shape: Shape
    layout: Layout
    is_data_dependent: bool = False
    """If so, `shape` is the largest it can be, and the kernel writes the real one to shape_out."""
    index_limit: Index | None = None
    """For an input that ends up as gather indices: values from 0 to below this are all valid."""
    in_place: int | None = None
    """For a result: the position of the input that it updates."""
    grouped_rows: Index | None = None
    """For an input that holds the ends of a grouped matmul: how many rows they cut up."""

    def shape_for(self, sizes: Sizes) -> tuple[int, ...]:
        return tuple(evaluate(size, sizes) for size in self.shape)

    @property
    def byte_count(self) -> Index:
        return self.layout.capacity(self.shape) * self.element.size

    def __str__(self) -> str:
        shape = "".join(f"{size if isinstance(size, int) else '?'}x" for size in self.shape)
        return f"{shape}{self.element} {self.layout.order.name}"


@dataclass(frozen=True)
class Signature:
    inputs: tuple[TensorSpec, ...]
    """Each `?` is a symbol of its own, numbered in order."""
    results: tuple[TensorSpec, ...]
    requirements: tuple[Requirement, ...] = ()
    workspace_bytes: Index = 0
    kernels: tuple[str, ...] = ()
    """In the order of their launches."""

    @property
    def symbols(self) -> list[str]:
        return [str(size) for spec in self.inputs for size in spec.shape if isinstance(size, Expr)]

    @property
    def data_dependent(self) -> list[TensorSpec]:
        return [spec for spec in self.results if spec.is_data_dependent]

    def bind(self, shapes: Sequence[Sequence[int]]) -> dict[str, int]:
        """The size symbols for inputs of these logical shapes, which must suit the function."""
        sizes: dict[str, int] = {}
        for spec, shape in zip(self.inputs, shapes, strict=True):
            sizes |= _match(spec, shape)
        for requirement in self.requirements:
            if not evaluate(requirement.condition, sizes):
                values = tuple(evaluate(value, sizes) for value in requirement.values)
                given = (
                    f"{s.name} is {spell_shape(shape)}" for s, shape in zip(self.inputs, shapes)
                )
                raise InputError(
                    requirement.describe(values), requirement.location, [", ".join(given)]
                )
        for spec in (*self.inputs, *self.results):
            shape = spec.shape_for(sizes)
            # An empty tensor is held to the limit too, as it is in a type.
            if known(spec.layout.capacity([size or 1 for size in shape])) > MAX_ELEMENTS:
                raise InputError(f"{spec.name} is {spell_shape(shape)}; the limit is 2^40 elements")
        return sizes

    def implied_sizes(self, shapes: Mapping[str, Sequence[int]]) -> dict[str, int]:
        """The size symbols of the inputs given by name, and those that must equal them."""
        specs = {spec.name: spec for spec in self.inputs}
        sizes: dict[str, int] = {}
        for name, shape in _checked_shapes(shapes).items():
            if name not in specs:
                raise InputError(unknown_name("argument", name, specs))
            sizes |= _match(specs[name], shape)
        for requirement in self.requirements * len(self.symbols):
            pair = [substitute(value, sizes) for value in requirement.values]
            for this, other in (pair, pair[::-1]) if len(pair) == 2 else ():
                is_symbol = isinstance(this, Expr) and variables_of(this) == [str(this)]
                if is_symbol and isinstance(other, int):
                    trial = sizes | {str(this): other}
                    sizes = trial if substitute(requirement.condition, trial) == 1 else sizes
        return sizes

    def first_unsized(self, shapes: Mapping[str, Sequence[int]]) -> TensorSpec | None:
        """An input with a `?` that the shapes given by name do not decide."""
        sizes = self.implied_sizes(shapes)
        for spec in self.inputs:
            if any(isinstance(size, Expr) and str(size) not in sizes for size in spec.shape):
                return spec
        return None

    def complete(self, shapes: Mapping[str, Sequence[int]]) -> list[tuple[int, ...]]:
        """A shape for every input, from those given by name and the sizes that must equal them."""
        if spec := self.first_unsized(shapes):
            raise InputError(f"{spec.name} is {spec}, so its shape must be given")
        sizes = self.implied_sizes(shapes)
        return [spec.shape_for(sizes) for spec in self.inputs]

    def attach(self, function: FuncOp) -> None:
        entries: dict[str, Any] = {
            "inputs": [_encode_spec(spec) for spec in self.inputs],
            "results": [_encode_spec(spec) for spec in self.results],
            "requires": [_encode_requirement(requirement) for requirement in self.requirements],
            "workspace": self.workspace_bytes,
            "kernels": self.kernels,
        }
        function.attributes[SIGNATURE] = to_attribute({k: v for k, v in entries.items() if v != []})
        for position, spec in enumerate(self.results, len(self.inputs)):
            mark_output(function, position, spec.name, spec.in_place)

    @staticmethod
    def recorded(function: FuncOp) -> Signature:
        """The signature that `attach` left on a host function."""
        try:
            entries = from_attribute(function.attributes[SIGNATURE])
            inputs = tuple(map(_decode_spec, entries.get("inputs", ())))
            results: list[TensorSpec] = []
            for position, entry in enumerate(entries.get("results", ()), len(inputs)):
                shared = shared_argument(function, position)
                updated = shared if shared in range(len(inputs)) else None
                results.append(replace(_decode_spec(entry), in_place=updated))
            signature = Signature(
                inputs,
                tuple(results),
                tuple(map(_decode_requirement, entries.get("requires", ()))),
                decode_index(entries["workspace"]),
                tuple(map(str, entries["kernels"])),
            )
            signature._check_symbols()
        except (
            KeyError,
            ValueError,
            TypeError,
            AttributeError,
            SyntaxError,
            ArithmeticError,
        ) as error:
            raise CompileError(f"{SIGNATURE} is malformed: {error!r}"[:200], function) from None
        return signature

    def _check_symbols(self) -> None:
        symbols = self.symbols
        if symbols != [f"s{number}" for number in range(len(symbols))]:
            raise ValueError("the inputs' sizes must be numbers, or s0, s1, ... in order")
        used = [self.workspace_bytes, *(size for spec in self.results for size in spec.shape)]
        used += [spec.index_limit for spec in self.inputs if spec.index_limit is not None]
        used += [spec.grouped_rows for spec in self.inputs if spec.grouped_rows is not None]
        used += [x for r in self.requirements for x in (r.condition, *r.values)]
        if unknown := {key for x in used for key in variables_of(x)} - set(symbols):
            raise ValueError(f"no input has size {unknown.pop()}")


def _checked_shapes(shapes: Any) -> dict[str, tuple[int, ...]]:
    try:
        return {str(name): tuple(map(operator.index, shape)) for name, shape in shapes.items()}
    except (AttributeError, TypeError):
        message = f"shapes must map names to sizes, as in {{'a': (64, 32)}}, but it is {shapes!r}"
        raise InputError(message[:200]) from None


def _match(spec: TensorSpec, shape: Sequence[int]) -> dict[str, int]:
    pairs = list(zip(spec.shape, shape))
    is_wrong = any(n < 0 or (isinstance(size, int) and size != n) for size, n in pairs)
    if is_wrong or len(shape) != len(spec.shape):
        expected, given = spell_shape(spec.shape), spell_shape(shape)
        raise InputError(f"{spec.name} must be {expected}, but it is {given}")
    return {str(size): int(n) for size, n in pairs if isinstance(size, Expr)}


def _encode_spec(spec: TensorSpec) -> dict[str, object]:
    entries: dict[str, object] = {"name": spec.name, "type": spec.element, "shape": spec.shape}
    if spec.layout != Layout():
        entries["layout"] = spec.layout
    if spec.index_limit is not None:
        entries["below"] = spec.index_limit
    if spec.grouped_rows is not None:
        entries["ends_of"] = spec.grouped_rows
    return entries | ({"sized_by": "shape_out"} if spec.is_data_dependent else {})


def _decode_spec(entries: Any) -> TensorSpec:
    element = ELEMENTS[entries["type"]]
    shape = tuple(map(decode_index, entries["shape"]))
    layout = decode_layout(entries.get("layout", "ND"), element)
    least_rank = 0 if layout.order is Order.ND else 2
    sizes = [size for size in shape if isinstance(size, int)]
    if min(sizes, default=0) < 0 or not least_rank <= len(shape) <= MAX_RANK:
        raise ValueError(f"bad shape or layout for {entries['name']}")
    limit = decode_index(entries["below"]) if "below" in entries else None
    rows = decode_index(entries["ends_of"]) if "ends_of" in entries else None
    name, is_data_dependent = str(entries["name"]), "sized_by" in entries
    return TensorSpec(name, element, shape, layout, is_data_dependent, limit, grouped_rows=rows)


def _encode_requirement(requirement: Requirement) -> dict[str, object]:
    entries: dict[str, object] = {
        "that": requirement.condition,
        "else": requirement.message,
        "values": requirement.values,
    }
    if where := requirement.location:
        entries["at"] = [where.file, where.line, where.column, where.text.strip()]
    return entries


def _decode_requirement(entries: Any) -> Requirement:
    at = entries.get("at")
    return Requirement(
        decode_index(entries["that"]),
        str(entries["else"]),
        tuple(map(decode_index, entries["values"])),
        Location(str(at[0]), int(at[1]), int(at[2]), str(at[3])) if at else None,
    )
