"""Supplying what a kernel written by hand leaves out: its contract, its tiling and its host.

The least that one needs is static GM arguments and `ascend.kernel`. The arguments that it writes
are its results. `ascend.blocks` and `ascend.threads` give its grid, and default to 1.
`ascend.role` marks the workspace, shape_out and the tiling data, whose fields
`ascend.tiling_data` lists.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from xdsl.dialects import scf
from xdsl.dialects.builtin import FunctionType, IntegerAttr, MemRefType, ModuleOp, StringAttr
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Block, BlockArgument, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.utils.hints import isa

from ascend_dialect.builder.emitter import Emitter, named
from ascend_dialect.builder.tracer import Tracer
from ascend_dialect.builder.walks import runs_under_key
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
from ascend_dialect.interface.records import from_attribute
from ascend_dialect.interface.roles import (
    Role,
    mark_argument,
    marked_role,
    shared_argument,
    shared_buffer,
)
from ascend_dialect.interface.signature import SIGNATURE, Signature, TensorSpec
from ascend_dialect.ops.attributes import (
    bytes_type,
    element_of,
    layout_of,
    shape_of,
    space_of,
    static_bytes,
)
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.ops.operators.base import Operator
from ascend_dialect.ops.structure.host import CallKernelOp
from ascend_dialect.ops.structure.launch import LaunchOp, TilingKeyIsOp
from ascend_dialect.ops.structure.tiles import CopyOp, ZeroPaddingOp

BLOCKS = "ascend.blocks"
THREADS = "ascend.threads"
TILING_DATA = "ascend.tiling_data"


def complete_handwritten(module: ModuleOp) -> None:
    """Give every kernel a contract, and every public function on buffers a signature."""
    launches = [op for op in module.walk() if isinstance(op, LaunchOp | CallKernelOp)]
    for kernel in kernels_of(module):
        if CONTRACT not in kernel.attributes:
            name = kernel.sym_name.data
            complete_kernel(module, kernel, [op for op in launches if op.kernel_name == name])
    for function in functions_of(module).values():
        is_described = SIGNATURE in function.attributes or KERNEL in function.attributes
        if is_public(function) and not is_described and launches_in(function):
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


def argument_roles(kernel: FuncOp) -> list[Role | None]:
    """None for a buffer that is an input or an output according to what the kernel does."""
    if CONTRACT in kernel.attributes:
        return [argument.role for argument in Contract.recorded(kernel).arguments]
    return [
        marked_role(kernel, value.index) if isinstance(value.type, MemRefType) else Role.SCALAR
        for value in kernel.args
    ]


def launched_buffers(kernel: FuncOp) -> list[BlockArgument]:
    """The arguments that an `ascend.launch` passes. The tiling function supplies the others."""
    pairs = zip(kernel.args, argument_roles(kernel))
    return [v for v, role in pairs if role is not Role.TILING and isinstance(v.type, MemRefType)]


def launches_in(function: FuncOp) -> list[LaunchOp]:
    return [op for op in function.walk() if isinstance(op, LaunchOp)]


def _written(op: Operation) -> list[SSAValue]:
    match op:
        case Instruction():
            return op.written_buffers
        case CopyOp() | ZeroPaddingOp():
            return [op.operands[0]]
        case Operator():
            return list(op.outputs)
        case _:
            return []


def _count(kernel: FuncOp, name: str) -> int:
    attribute = kernel.attributes.get(name)
    if attribute is not None and not (isa(attribute, IntegerAttr) and attribute.value.data >= 0):
        raise CompileError(f"{name} must be a count, but it is {attribute}", kernel)
    return 1 if attribute is None else attribute.value.data


def described_arguments(kernel: FuncOp) -> list[Argument]:
    """As its contract lists them, or will."""
    if CONTRACT in kernel.attributes:
        return list(Contract.recorded(kernel).arguments)
    # A queue's tiles are on chip, so they need not be traced to tell which arguments are written.
    targets = (v for op in kernel.walk() for v in _written(op) if space_of(v) is Space.GM)
    written = {Tracer().place(value).root for value in targets}
    arguments: list[Argument] = []
    for name, value in zip(argument_names(kernel), kernel.args):
        if not isinstance(value.type, MemRefType):
            arguments.append(Argument(name, Role.SCALAR, ELEMENTS["ui32"]))
            continue
        role = marked_role(kernel, value.index) or (Role.OUTPUT if value in written else Role.INPUT)
        shared = shared_argument(kernel, value.index)
        arguments.append(
            Argument(name, role, element_of(value), layout_of(value), static_bytes(value), shared)
        )
    return arguments


def tiling_struct(kernel: FuncOp) -> TilingStruct:
    """What a tiling function must fill: the declared struct, or a SIMT kernel's scalars."""
    arguments = described_arguments(kernel)
    scalars = tuple(TilingField(a.name, "ui32") for a in arguments if a.role is Role.SCALAR)
    return TilingStruct(scalars) if scalars else declared_struct(kernel)


def _tiling_keys(kernel: FuncOp) -> list[int]:
    """Those that it tests. The lowest other one comes last, if there is code for that."""
    tests = [op for op in kernel.walk() if isinstance(op, TilingKeyIsOp)]
    keys = sorted({op.key.value.data for op in tests})
    other = next(key for key in range(len(keys) + 1) if key not in keys)

    def serves_other(user: Operation) -> bool:
        if not isinstance(user, scf.IfOp):
            return True
        ops = (op for op in user.false_region.walk() if runs_under_key(op, other))
        return any(isinstance(op, Instruction | CopyOp | Operator) for op in ops)

    users = (use.operation for test in tests for use in test.result.uses)
    return [*keys, other] if not tests or any(map(serves_other, users)) else keys


def complete_kernel(
    module: ModuleOp,
    kernel: FuncOp,
    launches: Sequence[Operation] = (),
    fields: Sequence[int] = (),
    key: int | None = None,
) -> None:
    """Give it a contract and, where nothing is left open, a tiling function and a host.

    The tiling function returns `key`, and `fields` as the values of the struct's scalars.
    """
    arguments, struct = described_arguments(kernel), tiling_struct(kernel)
    keys = _tiling_keys(kernel)
    if key is not None and key not in keys:
        listed = ", ".join(map(str, sorted(keys)))
        message = f"@{kernel.sym_name.data} has no tiling key {key}; its keys are {listed}"
        raise InputError(message, kernel)
    key, keys = keys[0] if key is None else key, sorted(keys)
    kernel.attributes.pop(TILING_DATA, None)
    blocks, threads = _count(kernel, BLOCKS), _count(kernel, THREADS)
    buffers = [(a, v) for a, v in zip(arguments, kernel.args) if a.role is not Role.TILING]
    if (struct.fields and not fields) or any(a.byte_count is None for a, _ in buffers):
        if launches:
            raise CompileError(f"this kernel needs a tiling function, named in {CONTRACT}", kernel)
        Contract(tuple(arguments), None, struct, tuple(keys)).attach(kernel)
        return
    for setting in (BLOCKS, THREADS):
        kernel.attributes.pop(setting, None)
    name = kernel.sym_name.data
    if not launches:
        kernel.sym_name = StringAttr(unique_name(f"{name}_kernel", symbols_of(module)))
        kernel.sym_visibility = StringAttr("private")
        host = FuncOp(name, ([v.type for _, v in buffers], []))
        host.arg_attrs, host.location = name_attributes(a.name for a, _ in buffers), kernel.location
        positions = {value.index: position for position, (_, value) in enumerate(buffers)}
        for position, (argument, _) in enumerate(buffers):
            role = Role.WORKSPACE if argument.role is Role.WORKSPACE else None
            shared = None if argument.in_place is None else positions[argument.in_place]
            mark_argument(host, position, role, shared)
        emit = Emitter(InsertPoint.at_end(host.body.block), kernel.location)
        emit.insert(LaunchOp(kernel.sym_name.data, host.args, []))
        emit.insert(ReturnOp())
        Rewriter.insert_op(host, InsertPoint.before(kernel))
    values: dict[str, Index] = {
        "blocks": blocks,
        "threads": threads if kind_of(kernel) is KernelKind.SIMT else 0,
        "key": key,
        "workspace": sum(a.byte_count or 0 for a in arguments if a.role is Role.WORKSPACE),
    }
    values |= {f"field_{number}": value for number, value in enumerate(fields)}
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
    functions, launches, tracer = functions_of(module), launches_in(host), Tracer()
    written: set[SSAValue] = set()
    for launch in launches:
        kernel = functions[launch.kernel_name]
        roles = argument_roles(kernel)
        for parameter, buffer in zip(launched_buffers(kernel), launch.buffers):
            if roles[parameter.index] is not Role.INPUT:
                written.add(tracer.place(buffer).root)
    by_role: dict[Role, dict[str, BlockArgument]] = defaultdict(dict)
    for name, value in zip(argument_names(host), host.args):
        role = marked_role(host, value.index) or (Role.OUTPUT if value in written else Role.INPUT)
        by_role[role][name] = value
    inputs, results = by_role[Role.INPUT], by_role[Role.OUTPUT]
    workspace = next(iter(by_role[Role.WORKSPACE].values()), None)
    input_positions = {shared_buffer(value): n for n, value in enumerate(inputs.values())}

    def spec(name: str, value: SSAValue, in_place: int | None = None) -> TensorSpec:
        shape = tuple(n or 0 for n in shape_of(value))
        return TensorSpec(name, element_of(value), shape, layout_of(value), in_place=in_place)

    signature = Signature(
        tuple(spec(name, value) for name, value in inputs.items()),
        tuple(spec(name, v, input_positions.get(shared_buffer(v))) for name, v in results.items()),
        workspace_bytes=0 if workspace is None else static_bytes(workspace) or 0,
        kernels=tuple(launch.kernel_name for launch in launches),
    )
    ordered = {**inputs, **results, unique_name("workspace", [*inputs, *results]): workspace}
    body = Block(arg_types=[bytes_type(0) if v is None else v.type for v in ordered.values()])
    for (name, value), argument in zip(ordered.items(), body.args):
        named(argument, name)
        if value is not None:
            value.replace_all_uses_with(argument)
    Rewriter.inline_block(host.body.block, InsertPoint.at_end(body))
    host.body.add_block(body)
    host.arg_attrs = name_attributes(ordered)
    host.function_type = FunctionType.from_lists(body.arg_types, [])
    signature.attach(host)
