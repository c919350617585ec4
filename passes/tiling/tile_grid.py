"""From operators on whole buffers to kernels whose cores share the tiles."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import IndexType, ModuleOp, StringAttr, UnitAttr
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Attribute, Block, Operation, SSAValue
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
)
from ascend_dialect.errors import CompileError, Location
from ascend_dialect.hardware.abi import TilingField, TilingStruct
from ascend_dialect.interface.contract import (
    ALIASES,
    DISJOINT_WRITES,
    IN_ORDER,
    KERNEL,
    Argument,
    Contract,
    build_tiling_function,
)
from ascend_dialect.interface.functions import (
    FreshNames,
    argument_names,
    functions_of,
    name_attributes,
    symbols_of,
    unique_name,
    works_on_tensors,
)
from ascend_dialect.interface.records import size_symbol, to_attribute
from ascend_dialect.interface.roles import ELEMENTWISE_UPDATE, Role
from ascend_dialect.interface.shared_buffers import mark_shared_buffers
from ascend_dialect.interface.signature import SIGNATURE, Signature
from ascend_dialect.ops.attributes import bytes_type, element_of, layout_of, static_bytes
from ascend_dialect.ops.operators.base import Operator
from ascend_dialect.ops.operators.nonzero import NonzeroOp
from ascend_dialect.ops.origins import inherit_origin
from ascend_dialect.ops.shapes import Requirement
from ascend_dialect.ops.structure.launch import GetTilingDataOp, LaunchOp, TilingKeyIsOp
from ascend_dialect.ops.structure.tiles import ZeroPaddingOp
from ascend_dialect.passes.tiling import plan_for
from ascend_dialect.passes.tiling.gather import SimtGatherPlan
from ascend_dialect.passes.tiling.operands import Operands
from ascend_dialect.passes.tiling.padding import emit_zeroing, take_zeroings
from ascend_dialect.passes.tiling.plan import GridPlan, zeroings_of
from ascend_dialect.passes.tiling.sharing import Form, passed_buffer

_RESERVED = tuple(role.value for role in (Role.SHAPE_OUT, Role.WORKSPACE, Role.TILING))


@dataclass(frozen=True)
class TileGridPass(ModulePass):
    """Turn each operator of a host function into a kernel, a tiling function and a launch.

    Each core loops over its tiles, and applies the same operator to each; a row operator becomes
    an `ascend.map`. A matmul's missing clauses are chosen here, and its tiles are checked against
    the chip. A kernel also zeroes its result's padding.

    Operators that differ only in their buffers share the kernel of the first, unless
    `share_kernels` is false.
    """

    name = "ascend-tile-grid"

    share_kernels: bool = True

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions_of(op).values():
            if works_on_tensors(function):
                message = f"{self.name} works on buffers; run ascend-bufferize first"
                raise CompileError(message, function)
            operators = [o for o in function.walk() if isinstance(o, Operator | ZeroPaddingOp)]
            if operators and KERNEL not in function.attributes:
                _Outliner(op, function, self.share_kernels).outline_all(operators)
        mark_shared_buffers(op)


@dataclass(frozen=True)
class _Outlined:
    """A kernel, and how to launch it for any operator of its `form`."""

    kernel: FuncOp
    form: Form
    passed: Sequence[int]
    """For each of its buffers, the position of an operand that lies in it."""
    zeroed: Sequence[int]
    """The operands whose padding it zeroes."""
    workspace_bytes: int | None
    """None if it takes no workspace."""
    requirements: Sequence[Requirement]
    aliases: list[str] = field(default_factory=list[str])


class _Outliner:
    """Moves the operators of one host function into kernels."""

    def __init__(self, module: ModuleOp, host: FuncOp, shares: bool) -> None:
        if SIGNATURE not in host.attributes:
            note = "write the function on tensors, and run ascend-bufferize"
            raise CompileError(f"operators on buffers need a host with {SIGNATURE}", host, [note])
        self.host, self.shares = host, shares
        self.signature = signature = Signature.recorded(host)
        self.emit, self.tracer = Emitter.inside(host), SizeTracer()
        self.names: dict[SSAValue, str] = dict(zip(host.args, argument_names(host)))
        *_, self.workspace = host.args[: len(host.args) - len(signature.symbols)]
        self.sizes = host.args[len(host.args) - len(signature.symbols) :]
        self.symbols = FreshNames(symbols_of(module))
        self.outlined: dict[Form, _Outlined] = {}
        self.requirements: dict[Index, Requirement] = {}
        """By their conditions, since only the first of each can fail."""
        self.scratch: dict[tuple[Block, int], SSAValue] = {}
        self.last_function: Operation = host

    def outline_all(self, operators: Sequence[Operation]) -> None:
        stem = self.host.sym_name.data
        for op in operators:
            if op.parent is None:
                continue
            form = Form.of(op, self.tracer)
            if any(size not in self.sizes for size in form.sizes):
                message = "in a host, the sizes of an operator must follow from the host's own"
                raise CompileError(message, op)
            suffix = "kernel" if len(operators) == 1 else op.name.removeprefix("ascend.")
            name = self.symbols.take(f"{stem}_{suffix}")
            if self.shares and form in self.outlined:
                self.outlined[form].aliases.append(name)
            else:
                self.outlined[form] = self._outline(op, form, name)
            self._launch(op, form, self.outlined[form])
        for outlined in self.outlined.values():
            if outlined.aliases:
                outlined.kernel.attributes[ALIASES] = to_attribute(outlined.aliases)
        tidy(self.host)
        signature, scratch = self.signature, max((size for _, size in self.scratch), default=0)
        replace(
            signature,
            requirements=(*signature.requirements, *self.requirements.values()),
            workspace_bytes=signature.workspace_bytes + scratch,
            kernels=tuple(op.kernel_name for op in self.host.walk() if isinstance(op, LaunchOp)),
        ).attach(self.host)

    def _outline(self, op: Operation, form: Form, name: str) -> _Outlined:
        plan = plan_for(op, [self.tracer.view(operand).shape for operand in op.operands])
        requirements = [needed for needed in plan.requirements() if needed.condition != 1]
        for needed in requirements:
            if needed.condition == 0:
                raise CompileError(needed.describe(), op)
        operands = Operands(plan)
        arguments = self._operand_arguments(op, operands)
        if isinstance(plan, SimtGatherPlan):
            values, size = plan.launch_values(), None
            struct = TilingStruct(tuple(TilingField(x, "ui32") for x in plan.scalars))
            arguments += [Argument(x, Role.SCALAR, ELEMENTS["ui32"]) for x in plan.scalars]
            kernel = _new_kernel(name, plan, arguments, operands, [IndexType()] * len(plan.scalars))
            plan.emit_thread(_start(kernel), kernel.args)
            keys, zeroed = (0,), []
        else:
            values, size = _launch_values(plan)
            fields = [axis for axis, x in plan.sizes.items() if isinstance(x, Expr)]
            struct = TilingStruct(tuple(TilingField(x, "ui64") for x in fields))
            arguments.append(Argument("workspace", Role.WORKSPACE, byte_count=size))
            arguments.append(Argument("tiling", Role.TILING, byte_count=struct.size))
            kernel = _new_kernel(
                name, plan, arguments, operands, [*map(bytes_type, (size, struct.size))]
            )
            zeroed = take_zeroings(plan)
            keys = tuple(range(_emit_variants(_start(kernel), plan, operands, kernel.args, zeroed)))
        updates_in_place = any(spec.in_place is not None for spec in self.signature.results)
        if updates_in_place and isinstance(op, Operator) and op.IS_ELEMENTWISE:
            kernel.attributes[ELEMENTWISE_UPDATE] = UnitAttr()
        tidy(kernel)
        tiling = build_tiling_function(
            self.symbols.take(f"{name.removesuffix('_kernel')}_tiling"),
            kernel,
            [(size, self.names[size]) for size in self.sizes],
            values,
        )
        Contract(tuple(arguments), tiling.sym_name.data, struct, keys).attach(kernel)
        Rewriter.insert_op([tiling, kernel], InsertPoint.after(self.last_function))
        self.last_function = kernel
        passed = list(map([*map(passed_buffer, op.operands)].index, operands.buffers))
        return _Outlined(kernel, form, passed, zeroed, size, requirements)

    def _launch(self, op: Operation, form: Form, outlined: _Outlined) -> None:
        """Replace `op`, whose own sizes take the places of those that the kernel was made for."""
        self.emit.move_before(op)
        own = dict(zip(outlined.form.sizes, form.sizes))
        sizes = [own.get(size, size) for size in self.sizes]
        symbols = {old: size_symbol(self.sizes.index(new)) for old, new in own.items()}
        for needed in outlined.requirements:
            condition, *values = (
                substitute(x, symbols) for x in (needed.condition, *needed.values)
            )
            self.requirements.setdefault(
                condition, Requirement(condition, needed.message, tuple(values), Location.of(op))
            )
        for position in outlined.zeroed:
            for zeroing in zeroings_of(op, op.operands[position]):
                Rewriter.erase_op(zeroing)
        buffers = [passed_buffer(op.operands[position]) for position in outlined.passed]
        if outlined.workspace_bytes is not None:
            buffers.append(self._kernel_workspace(outlined.workspace_bytes))
        launch = self.emit.insert(LaunchOp(outlined.kernel.sym_name.data, buffers, sizes))
        inherit_origin(launch, op)
        Rewriter.erase_op(op)

    def _operand_arguments(self, op: Operation, operands: Operands) -> list[Argument]:
        arguments: list[Argument] = []
        for position, value in enumerate(operands.buffers):
            root = self.tracer.place(value).root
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
        emit = self.emit
        if (key := (emit.point.block, size)) not in self.scratch:
            sizes = dict(zip(self.signature.symbols, map(emit.trace, self.sizes)))
            at = substitute(self.signature.workspace_bytes, sizes) if size else 0
            view = emit.reinterpret(self.workspace, [size], at=at, name="kernel_workspace")
            self.scratch[key] = view
        return self.scratch[key]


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
