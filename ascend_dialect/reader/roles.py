"""Turning the conventional names of arguments into attributes, and checking those attributes.

This is the only place where a name decides anything:

    %workspace, %tiling, %shape_out     ->  {ascend.role = "workspace"}, and so on
    %x_ref beside %x                    ->  {ascend.in_place = <the position of %x>}
    a result with ascend.name = "x"     ->  {ascend.name = "x_ref", ascend.in_place = ...}

An argument that already has either attribute is left alone, whatever it is called.
"""

from __future__ import annotations

from collections.abc import Mapping
from difflib import get_close_matches

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, MemRefType, ModuleOp, StringAttr
from xdsl.dialects.func import FuncOp

from ascend_dialect.errors import CompileError, unknown_name
from ascend_dialect.interface.contract import CONTRACT, KERNEL, Contract
from ascend_dialect.interface.functions import (
    NAME,
    argument_names,
    functions_of,
    works_on_tensors,
    written_names,
)
from ascend_dialect.interface.roles import (
    ABI_ROLES,
    IN_PLACE,
    IN_PLACE_SUFFIX,
    ROLE,
    Role,
    entry_at,
    in_place_target,
    mark_argument,
    marked_role,
    role_attributes,
    shared_argument,
    updated_arguments,
    with_entry,
)
from ascend_dialect.interface.signature import SIGNATURE, Signature
from ascend_dialect.ops.structure.launch import LaunchOp


def make_roles_explicit(module: ModuleOp) -> None:
    """Do this to a module that comes from outside, verified or not. Twice is the same as once."""
    blocks = (block for region in module.regions for block in region.blocks)
    for op in (op for block in blocks for op in block.ops):
        if isinstance(op, FuncOp) and _is_well_formed(op):
            _read_names(op)


def _is_well_formed(function: FuncOp) -> bool:
    """If not, the verifier will say what is wrong."""
    try:
        function.get_irdl_definition().verify(function)
    # xDSL's verifiers raise many types of exception.
    except Exception:
        return False
    entry = function.body.first_block
    return entry is not None and entry.arg_types == function.function_type.inputs.data


def _read_names(function: FuncOp) -> None:
    if works_on_tensors(function):
        _read_result_names(function)
    elif CONTRACT in function.attributes or SIGNATURE in function.attributes:
        _pair_outputs(function, *_recorded_tensors(function))
    elif KERNEL in function.attributes:
        _read_argument_names(function, ABI_ROLES)
    elif any(isinstance(op, LaunchOp) for op in function.walk()):
        _read_argument_names(function, (Role.WORKSPACE,))


def _is_unmarked(function: FuncOp, position: int) -> bool:
    return not {ROLE, IN_PLACE} & entry_at(function.arg_attrs, position).keys()


def _read_result_names(function: FuncOp) -> None:
    inputs, count = argument_names(function), len(function.function_type.outputs)
    for position, name in enumerate(written_names(function.res_attrs, count)):
        if name is not None and name in inputs:
            added = {NAME: StringAttr(name + IN_PLACE_SUFFIX)}
            if IN_PLACE not in entry_at(function.res_attrs, position):
                added = added | role_attributes(in_place=inputs.index(name))
            function.res_attrs = with_entry(function.res_attrs, count, position, added)


def _read_argument_names(function: FuncOp, roles: tuple[Role, ...]) -> None:
    marked = [marked_role(function, argument.index) for argument in function.args]
    free = {role.value: role for role in roles if role not in marked}
    tensors: dict[str, int] = {}
    for name, argument in zip(argument_names(function), function.args):
        if not isinstance(argument.type, MemRefType):
            continue
        if name in free and _is_unmarked(function, argument.index):
            mark_argument(function, argument.index, free.pop(name))
        elif marked[argument.index] not in ABI_ROLES:
            tensors[name] = argument.index
    _pair_outputs(function, tensors, tensors)


def _recorded_tensors(function: FuncOp) -> tuple[dict[str, int], dict[str, int]]:
    """The positions of the tensors that can be updated, and of the outputs, by recorded name."""
    try:
        if CONTRACT in function.attributes:
            arguments = list(enumerate(Contract.recorded(function).arguments))
            outputs = {a.name: n for n, a in arguments if a.role is Role.OUTPUT}
            return {a.name: n for n, a in arguments if a.role is Role.INPUT} | outputs, outputs
        signature = Signature.recorded(function)
    # A malformed record is reported by whatever needs it.
    except CompileError:
        return {}, {}
    inputs = {spec.name: n for n, spec in enumerate(signature.inputs)}
    return inputs, {spec.name: n for n, spec in enumerate(signature.results, len(inputs))}


def _pair_outputs(function: FuncOp, tensors: Mapping[str, int], outputs: Mapping[str, int]) -> None:
    for name, position in tensors.items():
        output = outputs.get(name + IN_PLACE_SUFFIX)
        if output is None or output >= len(function.args):
            continue
        if _is_unmarked(function, output) and shared_argument(function, position) != output:
            mark_argument(function, output, in_place=position)


def verify_roles(module: ModuleOp) -> None:
    for function in functions_of(module).values():
        on_tensors = works_on_tensors(function)
        _verify_keys(function, function.arg_attrs, () if on_tensors else (ROLE, IN_PLACE))
        _verify_keys(function, function.res_attrs, (IN_PLACE,) if on_tensors else ())
        updated = [position for position in updated_arguments(function) if position is not None]
        if len(set(updated)) < len(updated):
            raise CompileError("two results update the same argument in place", function)
        _verify_arguments(function)


def _verify_keys(
    function: FuncOp, entries: ArrayAttr[DictionaryAttr] | None, allowed: tuple[str, ...]
) -> None:
    for key in (key for entry in entries or () for key in entry.data if key not in allowed):
        if key in (ROLE, IN_PLACE):
            also = ", or on a result that is a tensor" if key == IN_PLACE else ""
            raise CompileError(f"{key} belongs on an argument that is a buffer{also}", function)
        bare = [name.removeprefix("ascend.") for name in (ROLE, IN_PLACE)]
        written = key.removeprefix("ascend.")
        if written != key and get_close_matches(written.lower(), bare, cutoff=0.75):
            raise CompileError(unknown_name("attribute", key, (ROLE, IN_PLACE)), function)


def _verify_arguments(function: FuncOp) -> None:
    roles = [marked_role(function, argument.index) for argument in function.args]
    for role in ABI_ROLES:
        if roles.count(role) > 1:
            raise CompileError(f"two arguments have the role '{role.value}'", function)
    if CONTRACT in function.attributes:
        for role, listed in zip(roles, Contract.recorded(function).arguments):
            if role not in (None, listed.role):
                message = f"{CONTRACT} gives '{listed.name}' another role: '{listed.role.value}'"
                raise CompileError(message, function)
    is_buffer = [isinstance(argument.type, MemRefType) for argument in function.args]
    for position, role in enumerate(roles):
        if role is not None and not is_buffer[position]:
            raise CompileError(f"argument {position} has a role, so it must be a buffer", function)
        if role in (Role.TILING, Role.SHAPE_OUT) and KERNEL not in function.attributes:
            raise CompileError(f"only a kernel's argument can be '{role.value}'", function)
        if shared_argument(function, position) is None:
            continue
        for end in (position, in_place_target(function, function.arg_attrs, position) or 0):
            if not is_buffer[end] or roles[end] in ABI_ROLES:
                message = f"{IN_PLACE} joins inputs and outputs, but argument {end} is neither"
                raise CompileError(message, function)
