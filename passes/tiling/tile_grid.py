"""From operators on whole buffers to kernels whose cores share the tiles."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import IndexType, ModuleOp, StringAttr, UnitAttr
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from ascend_dialect.builder.cleanup import tidy
from ascend_dialect.builder.emitter import Emitter, named
from ascend_dialect.builder.tracer import SizeTracer
from ascend_dialect.core.elements import ELEMENTS
from ascend_dialect.core.index import (
    Expr,
    Index,
    maximum,
    minimum,
    select,
    substitute,
    variables_of,
)
from ascend_dialect.core.strides import strides_of
from ascend_dialect.errors import CompileError, Location
from ascend_dialect.hardware.abi import TilingField, TilingStruct
from ascend_dialect.interface.contract import (
    DISJOINT_WRITES,
    IN_ORDER,
    KERNEL,
    Argument,
    Contract,
    build_tiling_function,
)
from ascend_dialect.interface.functions import (
    argument_names,
    functions_of,
    name_attributes,
    symbols_of,
    unique_name,
    works_on_tensors,
)
from ascend_dialect.interface.kernel_defaults import mark_shared_buffers
from ascend_dialect.interface.roles import ELEMENTWISE_UPDATE, Role
from ascend_dialect.interface.signature import SIGNATURE, Signature, size_symbol
from ascend_dialect.ops.attributes import bytes_type, element_of, layout_of, static_bytes
from ascend_dialect.ops.operators.base import Operator
from ascend_dialect.ops.operators.nonzero import NonzeroOp
from ascend_dialect.ops.shapes import Requirement
from ascend_dialect.ops.structure.launch import GetTilingDataOp, LaunchOp, TilingKeyIsOp
from ascend_dialect.ops.structure.tiles import ZeroPaddingOp
from ascend_dialect.passes.tiling import plan_for
from ascend_dialect.passes.tiling.gather import SimtGatherPlan
from ascend_dialect.passes.tiling.operands import Operands
from ascend_dialect.passes.tiling.padding import emit_zeroing, take_zeroings
from ascend_dialect.passes.tiling.plan import GridPlan

_RESERVED = tuple(role.value for role in (Role.SHAPE_OUT, Role.WORKSPACE, Role.TILING))


@dataclass(frozen=True)
class TileGridPass(ModulePass):
    """Turn each operator of a host function into a kernel, a tiling function and a launch.

    Each core loops over its tiles, and applies the same operator to each; a row operator becomes
    an `ascend.map`. A matmul's missing clauses are chosen here, and its tiles are checked against
    the chip. A kernel also zeroes its result's padding.
    """

    name = "ascend-tile-grid"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions_of(op).values():
            if works_on_tensors(function):
                message = f"{self.name} works on buffers; run ascend-bufferize first"
                raise CompileError(message, function)
            operators = [o for o in function.walk() if isinstance(o, Operator | ZeroPaddingOp)]
            if operators and KERNEL not in function.attributes:
                _Outliner(op, function).outline_all(operators)
        mark_shared_buffers(op)


class _Outliner:
    """Moves the operators of one host function into kernels."""

    def __init__(self, module: ModuleOp, host: FuncOp) -> None:
        if SIGNATURE not in host.attributes:
            note = "write the function on tensors, and run ascend-bufferize"
            raise CompileError(f"operators on buffers need a host with {SIGNATURE}", host, [note])
        self.module, self.host = module, host
        self.signature = signature = Signature.recorded(host)
        self.emit, self.tracer = Emitter.inside(host), SizeTracer()
        self.names: dict[SSAValue, str] = dict(zip(host.args, argument_names(host)))
        *_, self.workspace = host.args[: len(host.args) - len(signature.symbols)]
        self.sizes = host.args[len(host.args) - len(signature.symbols) :]
        self.requirements: list[Requirement] = []
        self.kernel_workspace = 0
        self.last_function: Operation = host

    def outline_all(self, operators: Sequence[Operation]) -> None:
        stem = self.host.sym_name.data
        for op in operators:
            if op.parent is None:
                continue
            if any(read not in self.sizes for read in self._sizes_of(op)):
                message = "in a host, the sizes of an operator must follow from the host's own"
                raise CompileError(message, op)
            suffix = "kernel" if len(operators) == 1 else op.name.removeprefix("ascend.")
            self._outline(op, unique_name(f"{stem}_{suffix}", symbols_of(self.module)))
        tidy(self.host)
        signature = self.signature
        replace(
            signature,
            requirements=(*signature.requirements, *self.requirements),
            workspace_bytes=signature.workspace_bytes + self.kernel_workspace,
            kernels=tuple(op.kernel_name for op in self.host.walk() if isinstance(op, LaunchOp)),
        ).attach(self.host)

    def _sizes_of(self, op: Operation) -> list[object]:
        views = map(self.tracer.view, op.operands)
        sizes = (x for view in views for x in (view.base, *view.shape, *strides_of(view)))
        return [key for size in sizes for key in variables_of(size)]

    def _outline(self, op: Operation, name: str) -> None:
        emit = self.emit
        emit.move_before(op)
        plan = plan_for(op, [self.tracer.view(operand).shape for operand in op.operands])
        self._require(plan.requirements(), op)
        operands = Operands(plan)
        arguments, buffers = self._operand_arguments(op, operands), list(operands.buffers)
        if isinstance(plan, SimtGatherPlan):
            values = plan.launch_values()
            struct = TilingStruct(tuple(TilingField(field, "ui32") for field in plan.scalars))
            arguments += [Argument(field, Role.SCALAR, ELEMENTS["ui32"]) for field in plan.scalars]
            kernel = _new_kernel(name, plan, arguments, operands, [IndexType()] * len(plan.scalars))
            plan.emit_thread(_start(kernel), kernel.args)
            keys = (0,)
        else:
            values, size = _launch_values(plan)
            fields = [field for field, x in plan.sizes.items() if isinstance(x, Expr)]
            struct = TilingStruct(tuple(TilingField(field, "ui64") for field in fields))
            arguments.append(Argument("workspace", Role.WORKSPACE, byte_count=size))
            arguments.append(Argument("tiling", Role.TILING, byte_count=struct.size))
            kernel = _new_kernel(
                name, plan, arguments, operands, [*map(bytes_type, (size, struct.size))]
            )
            zeroed = take_zeroings(plan)
            keys = tuple(range(_emit_variants(_start(kernel), plan, operands, kernel.args, zeroed)))
            buffers.append(self._kernel_workspace(size))
        updates_in_place = any(spec.in_place is not None for spec in self.signature.results)
        if updates_in_place and isinstance(op, Operator) and op.IS_ELEMENTWISE:
            kernel.attributes[ELEMENTWISE_UPDATE] = UnitAttr()
        tidy(kernel)
        tiling = build_tiling_function(
            unique_name(f"{name.removesuffix('_kernel')}_tiling", symbols_of(self.module)),
            kernel,
            [(size, self.names[size]) for size in self.sizes],
            values,
        )
        Contract(tuple(arguments), tiling.sym_name.data, struct, keys).attach(kernel)
        Rewriter.insert_op([tiling, kernel], InsertPoint.after(self.last_function))
        self.last_function = kernel
        emit.insert(LaunchOp(name, buffers, self.sizes))
        Rewriter.erase_op(op)

    def _require(self, requirements: Sequence[Requirement], op: Operation) -> None:
        symbols = {size: size_symbol(number) for number, size in enumerate(self.sizes)}
        for needed in requirements:
            if needed.condition == 0:
                raise CompileError(needed.describe(), op)
            if needed.condition != 1:
                condition, *values = (
                    substitute(x, symbols) for x in (needed.condition, *needed.values)
                )
                self.requirements.append(
                    Requirement(condition, needed.message, tuple(values), Location.of(op))
                )

    def _operand_arguments(self, op: Operation, operands: Operands) -> list[Argument]:
        arguments: list[Argument] = []
        for position, value in enumerate(operands.buffers):
            root = self.emit.place(value).root
            role = Role.INPUT if position < operands.input_count else Role.OUTPUT
            hint = (value.name_hint or role.value) if root is self.workspace else self.names[root]
            name = unique_name(hint, [*_RESERVED, *(argument.name for argument in arguments)])
            if isinstance(op, NonzeroOp) and value is op.outputs[1]:
                name, role = Role.SHAPE_OUT.value, Role.SHAPE_OUT
            arguments.append(
                Argument(name, role, element_of(value), layout_of(value), static_bytes(value))
            )
        return arguments

    def _kernel_workspace(self, size: int) -> SSAValue:
        """Scratch for one kernel. It lies after the tensors, and all kernels share it."""
        self.kernel_workspace = max(self.kernel_workspace, size)
        sizes = dict(zip(self.signature.symbols, map(self.emit.trace, self.sizes)))
        at = substitute(self.signature.workspace_bytes, sizes) if size else 0
        return self.emit.reinterpret(self.workspace, [size], at=at, name="kernel_workspace")


def _launch_values(plan: GridPlan[Any]) -> tuple[dict[str, Index], int]:
    """What the tiling function returns, and the workspace bytes among that."""
    variants = plan.variants(plan.sizes)
    key: Index = 0
    tasks: Index = 0
    for number, variant in enumerate(variants):
        key = select(variant.condition, number, key)
        tasks = select(variant.condition, plan.tasks(variant, plan.sizes), tasks)
    workspace = max(variant.workspace_bytes for variant in variants)
    blocks = minimum(maximum(tasks, 1), plan.cores)
    values: dict[str, Index] = {"blocks": blocks, "threads": 0, "key": key, "workspace": workspace}
    return values | {name: x for name, x in plan.sizes.items() if isinstance(x, Expr)}, workspace


def _new_kernel(
    name: str,
    plan: GridPlan[Any],
    arguments: Sequence[Argument],
    operands: Operands,
    trailing: Sequence[Attribute],
) -> FuncOp:
    names = [argument.name for argument in arguments]
    types = [*(buffer.type for buffer in operands.buffers), *trailing], ()
    kernel = FuncOp(name, types, visibility="private", arg_attrs=name_attributes(names))
    kernel.location = plan.op.location
    kernel.attributes[KERNEL] = StringAttr(plan.kind.value)
    kernel.attributes |= dict.fromkeys((IN_ORDER, DISJOINT_WRITES), UnitAttr())
    for argument, hint in zip(kernel.args, names):
        named(argument, hint)
    return kernel


def _start(kernel: FuncOp) -> Emitter:
    end = ReturnOp()
    end.location = kernel.location
    kernel.body.block.add_op(end)
    return Emitter.before(end)


def _emit_variants(
    emit: Emitter,
    plan: GridPlan[Any],
    operands: Operands,
    arguments: Sequence[SSAValue],
    zeroed: Sequence[int],
) -> int:
    """Fill in a kernel's body, and return how many variants it has. It also zeroes the padding of
    the operands whose positions are in `zeroed`."""
    *_, workspace, tiling = arguments
    sizes = {
        name: x
        if isinstance(x, int)
        else emit.trace(emit.value(GetTilingDataOp(tiling, name), name.lower()))
        for name, x in plan.sizes.items()
    }
    variants = plan.variants(sizes)
    for key, variant in enumerate(variants):
        is_chosen = emit.trace(emit.value(TilingKeyIsOp(key))) if len(variants) > 1 else 1
        with emit.when(is_chosen):
            own = {**sizes, **variant.refined}
            buffers = list(operands.in_kernel(emit, arguments, own))
            plan.emit_tasks(emit, variant, own, [*buffers, workspace])
            for position in zeroed:
                emit_zeroing(emit, plan, variant, own, buffers, position)
    return len(variants)
