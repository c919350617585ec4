"""The attributes that say what an argument is for, and which arguments are one buffer.

    func.func @k(%old: memref<64xf32>,
                 %new: memref<64xf32> {ascend.in_place = 0},
                 %scratch: memref<256xi8> {ascend.role = "workspace"})

On a function of tensors, `ascend.in_place` goes on the result that updates an argument.
"""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, IntegerAttr, StringAttr, i64
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, BlockArgument, SSAValue
from xdsl.utils.hints import isa

from ascend_dialect.errors import CompileError, unknown_name

ROLE = "ascend.role"
IN_PLACE = "ascend.in_place"
IN_PLACE_SUFFIX = "_ref"
"""By CANN's convention, the output that updates `x` is called `x_ref`."""
ELEMENTWISE_UPDATE = "ascend.elementwise_update"
"""On a kernel: a promise that an element updated in place is read only to compute its new value.
The flow of that value then puts the read before the write, with no further flags."""


class Role(Enum):
    INPUT = "input"
    OUTPUT = "output"
    SHAPE_OUT = "shape_out"
    WORKSPACE = "workspace"
    TILING = "tiling"
    SCALAR = "scalar"


WRITTEN_ROLES = (Role.OUTPUT, Role.SHAPE_OUT, Role.WORKSPACE)
ABI_ROLES = (Role.SHAPE_OUT, Role.WORKSPACE, Role.TILING)
"""Of the buffers that hold no tensor. A kernel has at most one of each."""

Entries = ArrayAttr[DictionaryAttr] | None
"""A function's `arg_attrs` or `res_attrs`."""


def entry_at(entries: Entries, position: int) -> Mapping[str, Attribute]:
    return entries.data[position].data if entries and position < len(entries) else {}


def with_entry(
    entries: Entries, count: int, position: int, added: Mapping[str, Attribute]
) -> ArrayAttr[DictionaryAttr]:
    """`entries`, for `count` arguments or results, with more attributes on one of them."""
    return ArrayAttr(
        DictionaryAttr({**entry_at(entries, n), **(added if n == position else {})})
        for n in range(count)
    )


def role_attributes(role: Role | None = None, in_place: int | None = None) -> dict[str, Attribute]:
    attributes: dict[str, Attribute] = {}
    if role is not None:
        attributes[ROLE] = StringAttr(role.value)
    if in_place is not None:
        attributes[IN_PLACE] = IntegerAttr(in_place, i64)
    return attributes


def mark_argument(
    function: FuncOp, position: int, role: Role | None = None, in_place: int | None = None
) -> None:
    """Give an argument a role, or say that it is the same buffer as argument `in_place`."""
    count, added = len(function.function_type.inputs), role_attributes(role, in_place)
    function.arg_attrs = with_entry(function.arg_attrs, count, position, added)


def mark_output(function: FuncOp, position: int, name: str, in_place: int | None) -> None:
    """Mark an output so that it reads back as it is, though its name may suggest otherwise."""
    if in_place is not None:
        mark_argument(function, position, in_place=in_place)
    elif name.endswith(IN_PLACE_SUFFIX):
        mark_argument(function, position, Role.OUTPUT)


def marked_role(function: FuncOp, position: int) -> Role | None:
    attribute = entry_at(function.arg_attrs, position).get(ROLE)
    if attribute is None:
        return None
    name = attribute.data if isinstance(attribute, StringAttr) else str(attribute)
    known = [role.value for role in Role if role is not Role.SCALAR]
    if name not in known:
        raise CompileError(unknown_name("role", name, known), function)
    return Role(name)


def in_place_target(function: FuncOp, entries: Entries, position: int) -> int | None:
    """The argument that the argument or result at `position` says it updates."""
    attribute, count = entry_at(entries, position).get(IN_PLACE), len(function.function_type.inputs)
    if attribute is None:
        return None
    if not isa(attribute, IntegerAttr) or not 0 <= attribute.value.data < count:
        message = f"{IN_PLACE} must be an argument's position, from 0 to {count - 1}"
        raise CompileError(f"{message}, but it is {attribute}", function)
    return attribute.value.data


def updated_arguments(function: FuncOp) -> list[int | None]:
    """For each result of a function on tensors, the argument that it updates in place."""
    positions = range(len(function.function_type.outputs))
    return [in_place_target(function, function.res_attrs, position) for position in positions]


def shared_argument(function: FuncOp, position: int) -> int | None:
    """The argument whose buffer this one shares, at the end of any chain of `ascend.in_place`."""
    chain = [position]
    while (target := in_place_target(function, function.arg_attrs, chain[-1])) is not None:
        if target in chain:
            raise CompileError(f"{IN_PLACE} leads from argument {target} back to itself", function)
        chain.append(target)
    return chain[-1] if len(chain) > 1 else None


def shared_buffer(buffer: SSAValue) -> SSAValue:
    """One value for all the arguments that may be the same memory. Other values are their own."""
    function = buffer.owner.parent_op()
    if not isinstance(buffer, BlockArgument) or not isinstance(function, FuncOp):
        return buffer
    shared = shared_argument(function, buffer.index)
    return buffer if shared is None else function.args[shared]


def storage_of(buffer: SSAValue) -> SSAValue:
    """The memory within which accesses to `buffer` need ordering against each other."""
    function = buffer.owner.parent_op()
    is_ordered = isinstance(function, FuncOp) and ELEMENTWISE_UPDATE in function.attributes
    return buffer if is_ordered else shared_buffer(buffer)
