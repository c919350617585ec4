"""Checking a whole module, with located errors.

Beyond each op's own verifier, this checks what xDSL does not: that values are defined before they
are used, that sizes are within the limits, and that each op is in a function where it can run.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from typing import Any, cast

from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, ModuleOp, StringAttr, TensorType
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl.dominance import DominanceInfo
from xdsl.traits import IsolatedFromAbove
from xdsl.utils.exceptions import VerifyException

from ascend_dialect.core.elements import I4
from ascend_dialect.errors import CompileError, unknown_name
from ascend_dialect.limits import MAX_BLOCKS, MAX_ELEMENTS, MAX_RANK
from ascend_dialect.ops.attributes import Shaped, element_type
from ascend_dialect.ops.base import require
from ascend_dialect.ops.module_attrs import check_format, chip_of
from ascend_dialect.ops.names import value_name
from ascend_dialect.ops.operators.base import Operator
from ascend_dialect.ops.operators.scheduled import MatmulOperator
from ascend_dialect.ops.structure.buffers import SliceOp, StridedOp
from ascend_dialect.ops.structure.tiles import TileOp
from ascend_dialect.reader.control_flow import verify_control_flow
from ascend_dialect.reader.kernel_rules import verify_placement
from ascend_dialect.reader.roles import verify_roles
from ascend_dialect.reader.settings import verify_settings
from ascend_dialect.reader.xdsl_internals.verifier import verifying

_ON_WHOLE_ELEMENTS = (Operator, TileOp, SliceOp, StridedOp)
_SELF_CONTAINED = ("arith.", "math.", "vector.", "memref.load", "memref.store", "memref.view")
_PREDICATES = {"arith.cmpi": 10, "arith.cmpf": 16}
"""How many each has."""
_VISIBILITIES = ("public", "private", "nested")


def verify(module: ModuleOp) -> None:
    """Raise `CompileError` at the first fault of `module`."""
    if len(module.regions) != 1 or len(module.body.blocks) != 1:
        raise CompileError("a module must have one region of one block", module)
    check_format(module)
    verify_settings(module)
    chip_of(module)
    for op in module.ops:
        if isinstance(op, ModuleOp) and any(x.dialect_name() == "ascend" for x in op.walk()):
            note = "keep all functions in one module, or use --split-input-file"
            raise CompileError("ascend ops cannot be in a second or an inner module", op, [note])
    _verify_dominance(module, set())
    # Operands' definitions come first, so that each verifier may rely on theirs.
    passed: set[Hashable] = set()
    for op in module.walk(region_first=True):
        with verifying(op):
            if (form := _local_form(op)) is None or form not in passed:
                _verify_op(op)
                passed.add(form)
    verify_roles(module)
    verify_placement(module)


def _local_form(op: Operation) -> Hashable | None:
    """All that decides whether `op` is valid, or None if its surroundings matter too."""
    is_simple = op.next_op is not None and not (op.regions or op.attributes or op.successors)
    if not is_simple or not op.name.startswith(_SELF_CONTAINED):
        return None
    return type(op), op.operand_types, op.result_types, *op.properties.items()


def _values_defined_by(op: Operation) -> Iterator[SSAValue]:
    yield from op.results
    for region in op.regions:
        for block in region.blocks:
            yield from block.args


def _verify_op(op: Operation) -> None:
    for value in _values_defined_by(op):
        check_type_limits(value.type)
    _verify_packed(op)
    op.verify(verify_nested_ops=False)
    _verify_choices(op)
    verify_control_flow(op)


def _verify_packed(op: Operation) -> None:
    """Only instructions can address half a byte."""

    def packed(values: Iterable[SSAValue]) -> list[Shaped]:
        arrays = [cast(Shaped, x.type) for x in values if type(x.type) in (TensorType, MemRefType)]
        return [array for array in arrays if array.element_type == element_type(I4)]

    defined, used = packed(_values_defined_by(op)), packed(op.operands)
    if not (defined or used):
        return
    is_allowed = op.dialect_name() in ("ascend", "scf") and not isinstance(op, _ON_WHOLE_ELEMENTS)
    if isinstance(op, MatmulOperator) and used:
        raise VerifyException(
            "an operand cannot be i4, as two share a byte; pass weights packed in i8 to "
            "ascend.widening_mmad with `i4`, or multiply i4 by i4 with ascend.mmad in a kernel"
        )
    if not is_allowed:
        raise VerifyException("only instructions take i4; pass it as i8, and use an ascend.view")
    for array in defined:
        require(DYNAMIC_INDEX not in array.get_shape(), "a buffer of i4 must have a static shape")


def _verify_choices(op: Operation) -> None:
    """The generic form gives these as any number or string, and xDSL lets them through."""
    if op.name in _PREDICATES:
        predicate = cast(Any, op).predicate.value.data
        require(0 <= predicate < _PREDICATES[op.name], f"there is no predicate {predicate}")
    visibility = op.properties.get("sym_visibility")
    if isinstance(visibility, StringAttr) and visibility.data not in _VISIBILITIES:
        raise VerifyException(unknown_name("visibility", visibility.data, _VISIBILITIES))


def check_type_limits(type: Attribute) -> None:
    if not isinstance(type, TensorType | MemRefType):
        return
    shape = type.get_shape()
    if len(shape) > MAX_RANK:
        raise VerifyException(f"rank {len(shape)} is over the limit of {MAX_RANK}")
    count = 1
    for size in shape:
        if size < 0 and size != DYNAMIC_INDEX:
            raise VerifyException(f"the size {size} is negative; `?` is None in Python")
        count *= max(size, 1)
    # A buffer of bytes may hold that many of the widest elements.
    is_bytes = isinstance(type, MemRefType) and len(shape) == 1
    if count > MAX_ELEMENTS * (8 if is_bytes else 1):
        raise VerifyException("this type is over the limit of 2^40 elements")


def _verify_dominance(op: Operation, visible: set[SSAValue]) -> None:
    for operand in op.operands:
        if operand not in visible:
            name = value_name(operand, "an operand")
            raise CompileError(f"{name} is used before it is defined", op)
    for region in op.regions:
        inner: set[SSAValue] = set() if op.has_trait(IsolatedFromAbove) else visible
        if len(region.blocks) > 1 and isinstance(op, FuncOp):
            _verify_blocks(op)
            continue
        for block in region.blocks:
            defined: list[SSAValue] = list(block.args)
            inner.update(defined)
            for child in block.ops:
                _verify_dominance(child, inner)
                defined += child.results
                inner.update(child.results)
            inner.difference_update(defined)


def _verify_blocks(function: FuncOp) -> None:
    """A value may be used in the blocks that its own block dominates."""
    if len(function.body.blocks) > MAX_BLOCKS:
        raise CompileError(f"a function may have at most {MAX_BLOCKS} blocks", function)
    dominance = DominanceInfo(function.body)
    for block in function.body.blocks:
        visible: set[SSAValue] = set(block.args)
        for other in function.body.blocks:
            if dominance.strictly_dominates(other, block):
                visible.update(other.args, *(op.results for op in other.ops))
        for op in block.ops:
            _verify_dominance(op, visible)
            visible.update(op.results)
