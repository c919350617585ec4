"""Supplying what a kernel written by hand leaves out: its contract, its tiling and its host.

The least that one needs is static GM arguments and `ascend.kernel`. The arguments that it writes
are its results. `ascend.blocks` and `ascend.threads` give its grid, and default to 1. An argument
named `workspace`, `shape_out` or `tiling` has that role, and `ascend.tiling_data` lists the fields
of the last.
"""

from __future__ import annotations

from xdsl.dialects.builtin import FunctionType, IntegerAttr, MemRefType, ModuleOp, StringAttr
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Block, BlockArgument, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.utils.hints import isa

from ascend_dialect.builder.emitter import Emitter, named
from ascend_dialect.builder.tracer import Tracer
from ascend_dialect.core.elements import ELEMENTS
from ascend_dialect.core.index import Index
from ascend_dialect.errors import CompileError, InputError
from ascend_dialect.hardware.abi import TilingField, TilingStruct
from ascend_dialect.hardware.chips import Space
from ascend_dialect.interface.contract import (
    CONTRACT,
    KERNEL,
    Argument,
    Contract,
    KernelKind,
    Role,
    build_tiling_function,
    decode_struct,
    kernels_of,
    kind_of,
)
from ascend_dialect.interface.functions import (
    argument_names,
    functions_of,
    is_public,
    name_attributes,
    symbols_of,
    unique_name,
)
from ascend_dialect.interface.signature import SIGNATURE, Signature, TensorSpec, from_attribute
from ascend_dialect.ops.attributes import (
    bytes_type,
    element_of,
    layout_of,
    shape_of,
    space_of,
    static_bytes,
)
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.instructions.scalar import GetValueOp
from ascend_dialect.ops.operators.base import Operator
from ascend_dialect.ops.structure.launch import LaunchOp, TilingKeyIsOp
from ascend_dialect.ops.structure.tiles import CopyOp, ZeroPaddingOp

BLOCKS = "ascend.blocks"
THREADS = "ascend.threads"
TILING_DATA = "ascend.tiling_data"

_NAMED_ROLES = {role.value: role for role in (Role.WORKSPACE, Role.SHAPE_OUT, Role.TILING)}


def complete_handwritten(module: ModuleOp) -> None:
    """Give every kernel a contract, and every public function on buffers a signature."""
    launches = [op for op in module.walk() if isinstance(op, LaunchOp)]
    for kernel in kernels_of(module):
        if CONTRACT not in kernel.attributes:
            name = kernel.sym_name.data
            _complete_kernel(module, kernel, [op for op in launches if op.kernel_name == name])
    for function in functions_of(module).values():
        is_described = SIGNATURE in function.attributes or KERNEL in function.attributes
        if is_public(function) and not is_described and _launches_in(function):
            _adopt_host(module, function)


def declared_struct(kernel: FuncOp) -> TilingStruct:
    if CONTRACT in kernel.attributes:
        return Contract.recorded(kernel).tiling_data
    if TILING_DATA not in kernel.attributes:
        return TilingStruct()
    try:
        return decode_struct(from_attribute(kernel.attributes[TILING_DATA]))
    except (KeyError, ValueError, TypeError, AttributeError, InputError) as error:
        note = 'write it as [{name = "m", type = "ui32"}, ...]'
        raise CompileError(f"{TILING_DATA} is malformed: {error!r}"[:200], kernel, [note]) from None


def _launches_in(function: FuncOp) -> list[LaunchOp]:
    return [op for op in function.walk() if isinstance(op, LaunchOp)]


def _written(op: Operation) -> list[SSAValue]:
    match op:
        case Instruction() if not isinstance(op, GetValueOp):
            return [op.buffers[0]]
        case CopyOp() | ZeroPaddingOp():
            return [op.operands[0]]
        case Operator():
            return list(op.outputs)
        case _:
            return []


def _count(kernel: FuncOp, name: str) -> int:
    attribute = kernel.attributes.pop(name, None)
    if attribute is not None and not (isa(attribute, IntegerAttr) and attribute.value.data >= 0):
        raise CompileError(f"{name} must be a count, but it is {attribute}", kernel)
    return 1 if attribute is None else attribute.value.data


def _describe_arguments(kernel: FuncOp) -> list[Argument]:
    # A queue's tiles are on chip, so they need not be traced to tell which arguments are written.
    targets = (v for op in kernel.walk() for v in _written(op) if space_of(v) is Space.GM)
    written = {Tracer().place(value).root for value in targets}
    arguments: list[Argument] = []
    for name, value in zip(argument_names(kernel), kernel.args):
        if not isinstance(value.type, MemRefType):
            arguments.append(Argument(name, Role.SCALAR, ELEMENTS["ui32"]))
            continue
        role = _NAMED_ROLES.get(name, Role.OUTPUT if value in written else Role.INPUT)
        arguments.append(
            Argument(name, role, element_of(value), layout_of(value), static_bytes(value))
        )
    return arguments


def _complete_kernel(module: ModuleOp, kernel: FuncOp, launches: list[LaunchOp]) -> None:
    arguments, struct = _describe_arguments(kernel), declared_struct(kernel)
    if scalars := [TilingField(a.name, "ui32") for a in arguments if a.role is Role.SCALAR]:
        struct = TilingStruct(tuple(scalars))
    kernel.attributes.pop(TILING_DATA, None)
    keys = sorted({op.key.value.data for op in kernel.walk() if isinstance(op, TilingKeyIsOp)}) or [
        0
    ]
    blocks, threads = _count(kernel, BLOCKS), _count(kernel, THREADS)
    buffers = [(a, v) for a, v in zip(arguments, kernel.args) if a.role is not Role.TILING]
    if struct.fields or any(a.byte_count is None for a, _ in buffers):
        if launches:
            raise CompileError(f"this kernel needs a tiling function, named in {CONTRACT}", kernel)
        Contract(tuple(arguments), None, struct, tuple(keys)).attach(kernel)
        return
    name = kernel.sym_name.data
    if not launches:
        kernel.sym_name = StringAttr(unique_name(f"{name}_kernel", symbols_of(module)))
        kernel.sym_visibility = StringAttr("private")
        host = FuncOp(name, ([v.type for _, v in buffers], []))
        host.arg_attrs, host.location = name_attributes(a.name for a, _ in buffers), kernel.location
        emit = Emitter(InsertPoint.at_end(host.body.block), kernel.location)
        emit.insert(LaunchOp(kernel.sym_name.data, host.args, []))
        emit.insert(ReturnOp())
        Rewriter.insert_op(host, InsertPoint.before(kernel))
    values: dict[str, Index] = {
        "blocks": blocks,
        "threads": threads if kind_of(kernel) is KernelKind.SIMT else 0,
        "key": keys[0],
        "workspace": sum(a.byte_count or 0 for a in arguments if a.role is Role.WORKSPACE),
    }
    tiling = build_tiling_function(
        unique_name(f"{name}_tiling", symbols_of(module)), kernel, [], values
    )
    Rewriter.insert_op(tiling, InsertPoint.before(kernel))
    Contract(tuple(arguments), tiling.sym_name.data, struct, tuple(keys)).attach(kernel)


def _adopt_host(module: ModuleOp, host: FuncOp) -> None:
    """Put a host's arguments in the standard order, and record its signature."""
    is_static = (isinstance(v.type, MemRefType) and static_bytes(v) is not None for v in host.args)
    if not all(is_static) or host.function_type.outputs or len(host.body.blocks) > 1:
        message = f"without {SIGNATURE}, a host must take static buffers and return nothing"
        raise CompileError(message, host)
    functions, launches, tracer = functions_of(module), _launches_in(host), Tracer()
    written = {
        tracer.place(buffer).root
        for launch in launches
        for argument, buffer in zip(
            Contract.recorded(functions[launch.kernel_name]).arguments, launch.buffers
        )
        if argument.role is not Role.INPUT
    }
    old = dict(zip(argument_names(host), host.args))
    workspace = old.pop("workspace", None)
    inputs = {name: value for name, value in old.items() if value not in written}
    results = {name: value for name, value in old.items() if value in written}

    def specs(values: dict[str, BlockArgument]) -> tuple[TensorSpec, ...]:
        return tuple(
            TensorSpec(name, element_of(v), tuple(n or 0 for n in shape_of(v)), layout_of(v))
            for name, v in values.items()
        )

    workspace_bytes = 0 if workspace is None else static_bytes(workspace) or 0
    kernels = tuple(launch.kernel_name for launch in launches)
    Signature(specs(inputs), specs(results), (), workspace_bytes, kernels).attach(host)
    ordered = {**inputs, **results, "workspace": workspace}
    body = Block(arg_types=[bytes_type(0) if v is None else v.type for v in ordered.values()])
    for (name, value), argument in zip(ordered.items(), body.args):
        named(argument, name)
        if value is not None:
            value.replace_all_uses_with(argument)
    Rewriter.inline_block(host.body.block, InsertPoint.at_end(body))
    host.body.add_block(body)
    host.arg_attrs = name_attributes(ordered)
    host.function_type = FunctionType.from_lists(body.arg_types, [])
