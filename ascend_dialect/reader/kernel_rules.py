"""Rules that span ops: what may appear in a host, in each kind of kernel, and in a launch."""

from __future__ import annotations

from collections.abc import Hashable, Sized

from xdsl.dialects.builtin import IndexType, MemRefType, ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue
from xdsl.utils.exceptions import VerifyException

from ascend_dialect.errors import CompileError, unknown_name
from ascend_dialect.hardware.chips import EVENTS, CoreKind, Pipe, Space
from ascend_dialect.interface.contract import (
    CONTRACT,
    KERNEL,
    LAUNCH_VALUES,
    Contract,
    KernelKind,
    core_of,
    kind_of,
)
from ascend_dialect.interface.functions import argument_names, functions_of
from ascend_dialect.interface.kernel_calls import KernelCall
from ascend_dialect.interface.kernel_defaults import (
    argument_roles,
    declared_struct,
    launched_buffers,
)
from ascend_dialect.interface.roles import ROLE, Role
from ascend_dialect.interface.stages import LOWERED
from ascend_dialect.ops.attributes import check_type, space_of, static_bytes
from ascend_dialect.ops.base import require
from ascend_dialect.ops.instructions.base import Instruction, usable_bytes
from ascend_dialect.ops.instructions.scalar import ScalarInstruction, ThreadCopyOp
from ascend_dialect.ops.instructions.sync import (
    CrossCoreOp,
    CrossCoreSetOp,
    CrossCoreWaitOp,
    FlagOp,
    PipeBarrierOp,
    SyncAllOp,
    SyncMode,
)
from ascend_dialect.ops.module_attrs import chip_of
from ascend_dialect.ops.operators.base import Operator
from ascend_dialect.ops.operators.regions import ReduceOp, YieldOp
from ascend_dialect.ops.structure.buffers import AllocOp, SliceOp, StridedOp, ViewOp, require_sized
from ascend_dialect.ops.structure.debug import PrintOp
from ascend_dialect.ops.structure.host import CallKernelOp, UploadOp
from ascend_dialect.ops.structure.launch import (
    GetTilingDataOp,
    HostCheck,
    LaunchOp,
    OnVectorCoresOp,
    ThreadIdxOp,
    ThreadNumOp,
)
from ascend_dialect.ops.structure.queues import QueueAccess, QueueOp
from ascend_dialect.ops.structure.tiles import ZeroPaddingOp

_ANYWHERE = (Operator, ReduceOp, YieldOp, ViewOp, SliceOp, StridedOp, ZeroPaddingOp)
_HOST_ONLY = (LaunchOp, HostCheck, UploadOp, CallKernelOp)
_PIPES = {core: {pipe for pair in EVENTS[core] for pipe in pair} | {Pipe.ALL} for core in CoreKind}


def verify_placement(module: ModuleOp) -> None:
    functions = functions_of(module)
    launched: set[Hashable] = set()
    for function in functions.values():
        op: Operation = function
        try:
            is_kernel = KERNEL in function.attributes and LOWERED not in function.attributes
            if is_kernel:
                _verify_kernel(function)
            for op in function.walk():
                if isinstance(op, LaunchOp):
                    # One launch stands for all that pass the same types to the same kernel.
                    if (call := (op.kernel_name, op.operand_types, is_kernel)) in launched:
                        continue
                    launched.add(call)
                if op.dialect_name() == "ascend":
                    _verify_op(op, function if is_kernel else None, functions)
        except VerifyException as error:
            raise CompileError(f"{op.name}: {error}", op) from None


def _verify_kernel(kernel: FuncOp) -> None:
    is_simt, chip = kind_of(kernel) is KernelKind.SIMT, chip_of(kernel)
    require(not is_simt or chip.family.has_simt, f"{chip.name} has no SIMT; only the 950 has")
    require(not kernel.function_type.outputs, "a kernel writes its results, and returns nothing")
    require(len(kernel.body.blocks) == 1, "a kernel must have one block")
    for name, value in zip(argument_names(kernel), kernel.args):
        if not (is_simt and isinstance(value.type, IndexType)):
            is_in_gm = isinstance(value.type, MemRefType) and space_of(value) is Space.GM
            require(is_in_gm, f"argument '{name}' of a kernel must be a buffer in GM")
            check_type(value)
    if CONTRACT in kernel.attributes:
        arguments = Contract.recorded(kernel).arguments
        listed, taken = len(arguments), len(kernel.args)
        require(listed == taken, f"{CONTRACT} lists {listed} arguments, but there are {taken}")
        for argument, value in zip(arguments, kernel.args):
            require(
                (argument.role is Role.SCALAR) == isinstance(value.type, IndexType),
                f"{CONTRACT} gives '{argument.name}' the role {argument.role.value}, "
                f"but its type is {value.type}",
            )


def _verify_op(op: Operation, kernel: FuncOp | None, functions: dict[str, FuncOp]) -> None:
    if isinstance(op, Operator) and op.result is None:
        for position, buffer in enumerate(op.operands):
            require_sized(buffer, f"operand {position}")
    if isinstance(op, _HOST_ONLY):
        require(kernel is None, "this op runs on the host, not in a kernel")
        if isinstance(op, LaunchOp):
            _verify_launch(op, functions)
        elif isinstance(op, CallKernelOp):
            _verify_sizes(op.sizes, KernelCall.of(op).kernel, functions)
    elif kernel is not None:
        _verify_in_kernel(op, kernel)
    elif not isinstance(op, _ANYWHERE):
        raise VerifyException(
            f'this op needs a kernel: give its function {KERNEL} = "vector", '
            '"cube", "mix" or "simt"'
        )


def _verify_launch(op: LaunchOp, functions: dict[str, FuncOp]) -> None:
    kernels = [name for name, function in functions.items() if KERNEL in function.attributes]
    if op.kernel_name not in kernels:
        raise VerifyException(unknown_name("kernel", op.kernel_name, kernels))
    kernel = functions[op.kernel_name]
    expected = launched_buffers(kernel)
    given = len(op.buffers)
    require(given == len(expected), f"the kernel takes {len(expected)} buffers, but got {given}")
    for position, (buffer, parameter) in enumerate(zip(op.buffers, expected)):
        message = f"argument {position} must be {parameter.type}, but it is {buffer.type}"
        require(buffer.type == parameter.type, message)
    _verify_sizes(op.sizes, kernel, functions)


def _verify_sizes(sizes: Sized, kernel: FuncOp, functions: dict[str, FuncOp]) -> None:
    if CONTRACT not in kernel.attributes:
        return require(not sizes, f"sizes need a tiling function, named in {CONTRACT}")
    contract = Contract.recorded(kernel)
    tiling = functions.get(contract.tiling_function or "")
    if tiling is None:
        raise VerifyException(f"the kernel's {CONTRACT} names no tiling function of this module")
    types = tiling.function_type
    results = len(LAUNCH_VALUES) + len(list(contract.tiling_data.scalars()))
    require(
        [list(types.inputs), list(types.outputs)]
        == [[IndexType()] * n for n in (len(sizes), results)],
        f"@{contract.tiling_function} must take {len(sizes)} indices and return {results}",
    )


def _verify_in_kernel(op: Operation, kernel: FuncOp) -> None:
    verify_on_core(op, kind_of(kernel), core_of(op))
    if isinstance(op, GetTilingDataOp):
        _verify_tiling_read(op, kernel)


def verify_on_core(op: Operation, kind: KernelKind, core: CoreKind) -> None:
    """That this kind of core, in this kind of kernel, can run `op`."""
    where = f"a {core.value} core"
    if isinstance(op, ThreadIdxOp | ThreadNumOp | ThreadCopyOp):
        require(kind is KernelKind.SIMT, "this op needs a SIMT kernel")
    elif isinstance(op, OnVectorCoresOp):
        require(
            kind is KernelKind.MIX and core is CoreKind.CUBE,
            "this op needs a mix kernel's cube core",
        )
    elif isinstance(op, CrossCoreOp):
        _verify_cross_core(op, kind, core)
    elif isinstance(op, Instruction):
        is_on_any = isinstance(op, ScalarInstruction) and op.spaces == (Space.GM,)
        require(
            is_on_any or op.core is core, f"this needs a {op.core.value} core, but is on {where}"
        )
    elif isinstance(op, PrintOp):
        for space in {space_of(buffer) for buffer in op.buffers} - {Space.GM}:
            is_own = space.is_vector == (core is CoreKind.VECTOR)
            require(is_own, f"{where} has no {space.name}")
    elif isinstance(op, FlagOp):
        require(op.pipes in EVENTS[core], f"{where} has no event {op.event.data}")
    elif isinstance(op, AllocOp):
        _verify_alloc(op, kind)
    elif isinstance(op, QueueOp):
        _verify_memory(op.position.space, kind)
    elif isinstance(op, QueueAccess):
        needed, position = op.queue.position.core, op.queue.position_name.data
        require(needed is core, f"{position} needs a {needed.value} core, but this is on {where}")
    if isinstance(op, PipeBarrierOp | CrossCoreSetOp | CrossCoreWaitOp):
        require(op.pipe in _PIPES[core], f"{where} has no pipe {op.pipe.name}")


def _verify_cross_core(op: CrossCoreOp, kind: KernelKind, core: CoreKind) -> None:
    require(kind is not KernelKind.SIMT, "a SIMT kernel has no flags between cores")
    if isinstance(op, SyncAllOp) and op.mix is not None:
        require(kind is KernelKind.MIX, "`mix` needs a mix kernel")
    if isinstance(op, CrossCoreSetOp) and op.mode is not SyncMode.ALL_BLOCKS:
        message = (
            f"flags between cores need a mix kernel, unless their mode is 0, not {op.mode.value}"
        )
        require(kind is KernelKind.MIX, message)
        is_for_vectors = op.mode is SyncMode.BOTH_VECTORS
        require(not is_for_vectors or core is CoreKind.VECTOR, "mode 1 is for vector cores")


def _verify_memory(space: Space, kind: KernelKind) -> None:
    owner = KernelKind.VECTOR if space.is_vector else KernelKind.CUBE
    require(kind in (owner, KernelKind.MIX), f"a {kind.value} kernel has no {space.name}")


def _verify_alloc(op: AllocOp, kind: KernelKind) -> None:
    space, chip = op.space, chip_of(op)
    _verify_memory(space, kind)
    if op.address is not None:
        alignment, capacity = chip.family.alignment(space), chip.capacity(space)
        message = f"address {op.address} is not a multiple of {space.name}'s {alignment} bytes"
        require(op.address % alignment == 0, message)
        end = op.address + op.copy_bytes * (op.copy_count - 1) + (static_bytes(op.result) or 0)
        span = f"bytes {op.address} to {end}"
        require(end <= capacity, f"{span} do not fit in {chip.name}'s {capacity} B of {space.name}")
        if end > capacity - chip.family.reserved_ub_bytes:
            usable = usable_bytes(op, space)
            message = f"a Select or AddDeqRelu here has UB from byte {usable} on as its scratch"
            require(end <= usable, f"{span} cannot be used: {message}")


def _verify_tiling_read(op: GetTilingDataOp, kernel: FuncOp) -> None:
    role = dict[SSAValue, Role | None](zip(kernel.args, argument_roles(kernel))).get(op.tiling)
    message = f"the operand must be the kernel's argument named 'tiling', or with that {ROLE}"
    require(role is Role.TILING, message)
    fields = [s.path for s in declared_struct(kernel).scalars() if not s.element.is_float]
    if op.field.data not in fields:
        raise VerifyException(unknown_name("integer tiling field", op.field.data, fields))
