"""Any linalg op as the `linalg.generic` that it stands for: loops, operands and a scalar body."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, cast

from xdsl.dialects.builtin import (
    AffineMapAttr,
    ArrayAttr,
    DenseArrayBase,
    FloatAttr,
    IntegerAttr,
    IntegerType,
    TensorType,
    i1,
)
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.ir.affine import AffineConstantExpr, AffineDimExpr, AffineMap
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa

from ascend_dialect.ops.attributes import shape_of
from ascend_dialect.ops.base import require
from ascend_dialect.ops.operators.base import require_rank
from ascend_dialect.ops.operators.scalars import UPSTREAM
from ascend_dialect.reader.xdsl_internals.linalg import BINARY, CONTRACTIONS, UNARY

Axes = tuple[int | None, ...]
"""The loop that each axis follows. None is for an axis of size 1 that follows none."""

_ARITHMETIC = {
    "add": ("arith.addf", "arith.addi"),
    "sub": ("arith.subf", "arith.subi"),
    "mul": ("arith.mulf", "arith.muli"),
    "div": ("arith.divf", "arith.divsi"),
    "div_unsigned": ("arith.divf", "arith.divui"),
    "max": ("arith.maximumf", "arith.maxsi"),
    "min": ("arith.minimumf", "arith.minsi"),
    "max_unsigned": ("arith.maximumf", "arith.maxui"),
    "min_unsigned": ("arith.minimumf", "arith.minui"),
    "abs": ("math.absf", "math.absi"),
    "negf": ("arith.negf", "arith.negf"),
}
"""For floats and for integers. Any other function is the `math` op of its name."""
_ON_BOOLEANS = {"add": "arith.ori", "mul": "arith.andi"}


@dataclass(frozen=True)
class Operand:
    value: SSAValue
    """A tensor, or a scalar with no axes."""
    axes: Axes

    @property
    def loops(self) -> list[int]:
        return [loop for loop in self.axes if loop is not None]


@dataclass(frozen=True)
class Structured:
    inputs: Sequence[Operand]
    outputs: Sequence[Operand]
    """The values that the results start from."""
    elements: Mapping[SSAValue, Operand]
    """The operand for which each argument of the body stands."""
    accumulators: Sequence[SSAValue]
    """Those that stand for the outputs. An old `linalg.map` has none."""
    yielded: Sequence[SSAValue]

    @property
    def operands(self) -> list[Operand]:
        return [*self.inputs, *self.outputs]

    @property
    def reductions(self) -> list[int]:
        """The loops that no output follows."""
        kept = {loop for output in self.outputs for loop in output.loops}
        loops = dict.fromkeys(loop for operand in self.inputs for loop in operand.loops)
        return [loop for loop in loops if loop not in kept]

    @staticmethod
    def of(op: Operation) -> Structured:
        """Raises `VerifyException` for what is malformed, or indexes in any other way."""
        split = len(op.operands) - len(op.results)
        inits = op.operands[split:] if split >= 0 else ()
        is_on_tensors = inits and all(isinstance(x.type, TensorType) for x in inits)
        has_buffers = any(x.type.name in ("memref", "unranked_tensor") for x in op.operands)
        require(is_on_tensors and not has_buffers, "only the form on ranked tensors converts")
        require([x.type for x in inits] == [*op.result_types], "outs must have the results' types")
        maps = _maps(op)
        count = len(op.operands)
        require(len(maps) == count, f"expected {count} indexing maps, but got {len(maps)}")
        operands = list(map(Operand, op.operands, maps))
        _check_axes(operands)
        is_written = op.name in ("linalg.generic", "linalg.map", "linalg.reduce")
        body, yielded = _written_body(op, split) if is_written else _named_body(op)
        elements: dict[SSAValue, Operand] = dict(zip(body.args, operands))
        return Structured(operands[:split], operands[split:], elements, body.args[split:], yielded)

    @property
    def input_elements(self) -> dict[SSAValue, Operand]:
        return dict(islice(self.elements.items(), len(self.inputs)))

    def only(self, results: Sequence[int]) -> Structured:
        """Without its other results, such as the positions that come with a maximum."""
        return replace(
            self,
            outputs=[self.outputs[n] for n in results],
            accumulators=[x for n, x in enumerate(self.accumulators) if n in results],
            yielded=[self.yielded[n] for n in results],
        )


def scalar_type_of(value: SSAValue) -> Attribute:
    return value.type.element_type if isa(value.type, TensorType) else value.type


def _rank(value: SSAValue) -> int:
    return len(shape_of(value)) if isinstance(value.type, TensorType) else 0


def _listed(op: Operation, name: str) -> list[int]:
    axes = op.get_attr_or_prop(name)
    if not isa(axes, DenseArrayBase[IntegerType]):
        raise VerifyException(f"expected {name}")
    return list(axes.get_values())


def _maps(op: Operation) -> Sequence[Axes]:
    name, ranks = op.name.removeprefix("linalg."), list(map(_rank, op.operands))
    whole = tuple(range(max(ranks)))
    if isa(maps := op.get_attr_or_prop("indexing_maps"), ArrayAttr[AffineMapAttr]):
        return [_axes_of(each.data) for each in maps]
    require(name not in ("generic", "contract"), "expected indexing_maps")
    if name in CONTRACTIONS:
        return [tuple(map(ord, x)) for x in CONTRACTIONS[name].replace("->", ",").split(",")]
    if name == "transpose":
        order = _listed(op, "permutation")
        require(sorted(order) == list(whole), f"{order} is not a permutation")
        return [whole, tuple(order)]
    if name in ("reduce", "broadcast"):
        part = tuple(axis for axis in whole if axis not in _listed(op, "dimensions"))
        count = len(op.results)
        return [whole] * count + [part] * count if name == "reduce" else [part, whole]
    return [whole if rank else () for rank in ranks]


def _axes_of(map: AffineMap) -> Axes:
    is_plain = all(isinstance(x, AffineDimExpr) or x == AffineConstantExpr(0) for x in map.results)
    require(is_plain, f"each axis must follow one loop, or be 0, but a map is {map}")
    return tuple(x.position if isinstance(x, AffineDimExpr) else None for x in map.results)


def _check_axes(operands: Sequence[Operand]) -> None:
    sizes: dict[int, int] = {}
    for number, operand in enumerate(operands):
        role, loops = f"operand {number}", operand.loops
        require(len(set(loops)) == len(loops), f"two axes of {role} follow the same loop")
        if not isinstance(operand.value.type, TensorType):
            require(not operand.axes, f"{role} must be a tensor")
            continue
        require_rank(operand.value, role, len(operand.axes))
        for axis, (loop, size) in enumerate(zip(operand.axes, shape_of(operand.value))):
            if loop is None:
                require(size == 1, f"axis {axis} of {role} follows no loop, so its size must be 1")
            elif size is not None and (earlier := sizes.setdefault(loop, size)) != size:
                raise VerifyException(f"axis {axis} of {role} is {size}, but must be {earlier}")


def _written_body(op: Operation, inputs: int) -> tuple[Block, Sequence[SSAValue]]:
    require(len(op.regions) == 1 and len(op.regions[0].blocks) == 1, "expected one block")
    body, types = op.regions[0].block, [scalar_type_of(x) for x in op.operands]
    end = body.last_op
    if end is None or end.name != "linalg.yield":
        raise VerifyException("the body must end with linalg.yield")
    require([*body.arg_types] in (types, types[:inputs]), "the body must take the elements")
    require([*end.operand_types] == types[inputs:], "the body must yield the results' elements")
    for inner in body.ops:
        require(inner.results or inner is end, f"the body cannot hold '{inner.name}'")
    return body, end.operands


def _word(op: Operation, name: str, default: str) -> str:
    return str(getattr(op.get_attr_or_prop(name), "data", default))


def _named_body(op: Operation) -> tuple[Block, Sequence[SSAValue]]:
    require(len(op.results) == 1, "expected one result")
    name = op.name.removeprefix("linalg.")
    body = Block(arg_types=map(scalar_type_of, op.operands))
    *inputs, output = body.args
    is_unsigned = _word(op, "cast", "") == "cast_unsigned"
    defaults = {"elemwise_unary": "exp", "elemwise_binary": "add"}
    function = _word(op, "kind", _word(op, "fun", defaults.get(name, name))).removesuffix("_signed")
    is_product = name in CONTRACTIONS or name == "contract"
    is_binary = is_product or function in BINARY or function.endswith("_unsigned")
    arity = 3 if function == "select" else 2 if is_binary else 1
    require(len(inputs) == arity, f"expected {arity} inputs, but got {len(inputs)}")
    if function == "select":
        require(inputs[0].type == i1, "the condition must be i1")
        return body, [_add(body, "arith.select", inputs, output.type)]
    values = [_converted(body, x, output.type, is_unsigned) for x in inputs]
    if is_product:
        return body, [_applied(body, "add", [output, _applied(body, "mul", values)])]
    if function in ("copy", "fill", "broadcast", "transpose", "softmax"):
        return body, values
    require(is_binary or function in UNARY, f"there is no function '{function}'")
    return body, [_applied(body, function, values)]


def _add(
    body: Block, name: str, operands: Sequence[SSAValue], type: Attribute, **properties: Attribute
) -> SSAValue:
    op = UPSTREAM[name].create(operands=operands, result_types=[type], properties=properties)
    body.add_op(op)
    return op.results[0]


def _applied(body: Block, function: str, operands: Sequence[SSAValue]) -> SSAValue:
    type = operands[0].type
    is_integer = isinstance(type, IntegerType)
    if function == "square":
        return _applied(body, "mul", [*operands, *operands])
    if function == "reciprocal":
        one = IntegerAttr(1, cast(Any, type)) if is_integer else FloatAttr(1.0, cast(Any, type))
        return _applied(body, "div", [_add(body, "arith.constant", [], type, value=one), *operands])
    name = _ARITHMETIC[function][is_integer] if function in _ARITHMETIC else f"math.{function}"
    require(name in UPSTREAM, f"there is no function '{function}'")
    return _add(body, _ON_BOOLEANS.get(function, name) if type == i1 else name, operands, type)


def _converted(body: Block, x: SSAValue, type: Attribute, is_unsigned: bool) -> SSAValue:
    if x.type == type:
        return x
    sign = "u" if is_unsigned else "s"
    is_wider = getattr(type, "bitwidth", 64) > getattr(x.type, "bitwidth", 64)
    match isinstance(x.type, IntegerType), isinstance(type, IntegerType):
        case True, True:
            name = f"ext{sign}i" if is_wider else "trunci"
        case True, False:
            name = f"{sign}itofp"
        case False, True:
            name = f"fpto{sign}i"
        case _:
            name = "extf" if is_wider else "truncf"
    return _add(body, f"arith.{name}", [x], type)
