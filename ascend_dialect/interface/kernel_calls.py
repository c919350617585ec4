"""Matching the tensors of an `ascend.call_kernel` with the arguments of its kernel."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import BlockArgument, SSAValue
from xdsl.utils.exceptions import VerifyException

from ascend_dialect.builder.walks import parents
from ascend_dialect.errors import unknown_name
from ascend_dialect.interface.contract import kernels_of
from ascend_dialect.interface.kernel_defaults import described_arguments, launched_buffers
from ascend_dialect.interface.roles import Role
from ascend_dialect.ops.attributes import element_of, layout_of, shape_of
from ascend_dialect.ops.base import require
from ascend_dialect.ops.structure.host import CallKernelOp


@dataclass(frozen=True)
class KernelCall:
    kernel: FuncOp
    tensors: dict[BlockArgument, SSAValue | None]
    """For each buffer that a launch passes. None stands for the workspace."""
    updates: dict[SSAValue, BlockArgument]
    """For a result that the kernel updates in place, the input that it starts as a copy of."""
    workspace_bytes: int

    @staticmethod
    def of(op: CallKernelOp) -> KernelCall:
        """Raises `VerifyException` if the two do not fit."""
        kernel = _kernel_of(op)
        arguments = dict(zip(kernel.args, described_arguments(kernel)))
        tensors: dict[BlockArgument, SSAValue | None] = dict.fromkeys(launched_buffers(kernel))
        for role, values in ((Role.INPUT, op.inputs), (Role.OUTPUT, op.results)):
            parameters = [x for x in tensors if arguments[x].role is role]
            names = ", ".join(arguments[x].name for x in parameters)
            message = f"the kernel has {len(parameters)} {role.value}s ({names}), not {len(values)}"
            require(len(parameters) == len(values), message)
            for parameter, value in zip(parameters, values):
                message = f"'{arguments[parameter].name}' is {parameter.type}"
                require(_fits(value, parameter), f"{message}, which cannot hold {value.type}")
                tensors[parameter] = value
        others = [arguments[x] for x, value in tensors.items() if value is None]
        for argument in others:
            require(argument.role is Role.WORKSPACE, "a kernel with shape_out cannot be called")
            require(argument.byte_count is not None, "the kernel's workspace needs a static size")
        updates = {
            value: kernel.args[source]
            for x, value in tensors.items()
            if value is not None and value.owner is op
            if (source := arguments[x].in_place) is not None
        }
        return KernelCall(kernel, tensors, updates, sum(x.byte_count or 0 for x in others))


def _kernel_of(op: CallKernelOp) -> FuncOp:
    module = next(parent for parent in parents(op) if isinstance(parent, ModuleOp))
    kernels = {kernel.sym_name.data: kernel for kernel in kernels_of(module)}
    if op.kernel_name not in kernels:
        raise VerifyException(unknown_name("kernel", op.kernel_name, kernels))
    return kernels[op.kernel_name]


def _fits(tensor: SSAValue, buffer: SSAValue) -> bool:
    given, taken = shape_of(tensor), shape_of(buffer)
    if len(given) != len(taken) or any(n not in (None, m) for m, n in zip(given, taken)):
        return False
    return (element_of(tensor), layout_of(tensor)) == (element_of(buffer), layout_of(buffer))
