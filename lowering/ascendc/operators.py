"""Each launch of a host as a CANN operator: its tensors, and where its sizes come from."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NoReturn

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import BlockArgument, Operation, SSAValue

from ascend_dialect.builder.tracer import SizeTracer
from ascend_dialect.core.index import Index, substitute, variables_of
from ascend_dialect.errors import CompileError
from ascend_dialect.interface.contract import Contract
from ascend_dialect.interface.functions import argument_names, functions_of
from ascend_dialect.interface.records import size_symbol
from ascend_dialect.interface.roles import Role
from ascend_dialect.interface.signature import Signature, TensorSpec
from ascend_dialect.lowering.ascendc.cpp import Names, camel_case, identifier
from ascend_dialect.lowering.ascendc.kernels import Kernel
from ascend_dialect.lowering.contracts import cann_format
from ascend_dialect.lowering.hivm.hosts import trace_sizes
from ascend_dialect.ops.attributes import element_of, layout_of, shape_of
from ascend_dialect.ops.shapes import Requirement
from ascend_dialect.ops.structure.buffers import ViewOp
from ascend_dialect.ops.structure.host import UploadOp
from ascend_dialect.ops.structure.launch import LaunchOp


@dataclass(frozen=True)
class Tensor:
    """As CANN sees it."""

    name: str
    spec: TensorSpec
    shape: tuple[Index, ...]
    format: str
    note: str = ""


@dataclass(frozen=True)
class Operator:
    kernel: Kernel
    tiling: FuncOp
    summary: str
    inputs: Sequence[Tensor]
    outputs: Sequence[Tensor]
    sizes: Sequence[Index]
    """The arguments of the tiling function."""
    requirements: Sequence[Requirement]
    size_names: dict[str, str]

    @property
    def type(self) -> str:
        return camel_case(self.kernel.name)

    def dimensions(self) -> dict[str, tuple[int, int]]:
        """The first input and axis that gives each size symbol."""
        found: dict[str, tuple[int, int]] = {}
        for position, tensor in enumerate(self.inputs):
            for axis, size in enumerate(tensor.shape):
                if variables_of(size) == [str(size)]:
                    found.setdefault(str(size), (position, axis))
        return found


def _refuse(op: Operation, reason: str) -> NoReturn:
    note = "-t ascendc without `project` writes it as one file"
    raise CompileError(f"cannot make an operator of this: {reason}", op, [note])


def _kernel_name(name: str, taken: set[str]) -> str:
    """CANN derives a kernel's name from its operator's, so each word must survive CamelCase."""
    words: list[str] = []
    for word in identifier(name).split("_"):
        if words and (len(words[-1]) == 1 or len(word) == 1 or word[0].isdigit()):
            words[-1] += word
        else:
            words.append(word)
    stem = re.sub("_custom$", "", "_".join(words))
    stem += "op" if len(stem) == 1 else ""
    candidates = (f"{stem}{number or ''}_custom" for number in range(len(taken) + 1))
    taken.add(chosen := next(x for x in candidates if x not in taken))
    return chosen


def _as_cann_sees(name: str, spec: TensorSpec) -> Tensor:
    """CANN has formats for only some row-major layouts. Any other is a transpose, or just bytes."""
    layout, shape, note = spec.layout, tuple(spec.shape), ""
    if not layout.order.is_row_major:
        layout, shape = layout.transposed(), (*shape[:-2], shape[-1], shape[-2])
        note = ", given as its transpose"
    if (format := cann_format(layout, spec.element)) is None:
        flat = (spec.layout.capacity(spec.shape),)
        return Tensor(name, spec, flat, "FORMAT_ND", f", given flat, in layout <{spec.layout}>")
    return Tensor(name, spec, shape, format, note)


def operators_of(module: ModuleOp, hosts: Sequence[FuncOp]) -> list[Operator]:
    taken: set[str] = set()
    return [x for host in hosts for x in _Host(host, functions_of(module), taken).operators()]


class _Host:
    def __init__(self, host: FuncOp, functions: dict[str, FuncOp], taken: set[str]) -> None:
        self.host, self.functions, self.taken = host, functions, taken
        self.signature, self.tracer = Signature.recorded(host), SizeTracer()
        trace_sizes(self.tracer, host)
        first = len(host.args) - len(self.signature.symbols)
        self.symbols = {size: size_symbol(n) for n, size in enumerate(host.args[first:])}
        self.size_names = dict(zip(self.signature.symbols, argument_names(host)[first:]))
        self.launches = [op for op in host.walk() if isinstance(op, LaunchOp)]
        self.workspace = host.args[first - 1]
        self.written: set[SSAValue] = set()

    def operators(self) -> Iterator[Operator]:
        """Launches of one kernel on tensors of the same shapes are one operator."""
        for op in self.host.walk():
            if isinstance(op, UploadOp):
                _refuse(op, "an operator cannot hold a constant tensor; take it as an argument")
        if not self.launches:
            _refuse(self.host, "it launches no kernel")
        steps: dict[Hashable, tuple[Operator, list[int]]] = {}
        for number, launch in enumerate(self.launches, 1):
            if launch.parent_op() is not self.host:
                _refuse(launch, "the launch is in a loop or a branch")
            operator = self._operator(launch)
            known = operator.dimensions().keys()
            shapes = (size for x in operator.outputs for size in x.shape)
            for symbol in (s for x in (*operator.sizes, *shapes) for s in variables_of(x)):
                if symbol not in known:
                    _refuse(launch, f"no input's shape gives its size {self.size_names[symbol]}")
            checked = [
                requirement
                for requirement in self.signature.requirements
                if all(
                    known >= set(variables_of(x))
                    for x in (requirement.condition, *requirement.values)
                )
            ]
            tensors = ((x.shape, x.format) for x in (*operator.inputs, *operator.outputs))
            key = launch.kernel_name, *operator.sizes, *tensors
            steps.setdefault(key, (replace(operator, requirements=checked), []))[1].append(number)
        name, total = self.host.sym_name.data, len(self.launches)
        for operator, numbers in steps.values():
            function = operator.kernel.function
            own = _kernel_name(function.sym_name.data if total > 1 else name, self.taken)
            which = f"step{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"
            summary = f"{which} of {total} of {name}" if total > 1 else name
            yield replace(operator, kernel=Kernel(function, own), summary=summary)

    def _size(self, launch: LaunchOp, x: Index) -> Index:
        if not set(variables_of(x)) <= set(self.symbols):
            _refuse(launch, "its sizes are not plain arithmetic on those of the inputs")
        return substitute(x, self.symbols)

    def _spec(self, launch: LaunchOp, buffer: SSAValue, name: str) -> TensorSpec:
        """That of the function's own input or result, or else of a tensor between two launches."""
        place, specs = self.tracer.place(buffer), (*self.signature.inputs, *self.signature.results)
        if isinstance(root := place.root, BlockArgument) and root.index < len(specs):
            if place.byte_offset != 0:
                _refuse(launch, f"it works on a part of {specs[root.index].name}")
            return specs[root.index]
        view = buffer.owner
        sizes = view.shape if isinstance(view, ViewOp) else [n or 0 for n in shape_of(buffer)]
        shape = tuple(self._size(launch, self.tracer.trace(size)) for size in sizes)
        return TensorSpec(name, element_of(buffer), shape, layout_of(buffer))

    def _operator(self, launch: LaunchOp) -> Operator:
        """Without its name, its summary and its requirements."""
        function = self.functions[launch.kernel_name]
        contract, kernel = Contract.recorded(function), Kernel(function, launch.kernel_name)
        roles = [argument.role for argument in contract.arguments]
        passed = [n for n, role in enumerate(roles) if role not in (Role.TILING, Role.SCALAR)]
        buffers, names = dict(zip(passed, launch.buffers)), Names()
        tensors: dict[int, Tensor] = {}
        for position in kernel.positions(Role.INPUT, Role.OUTPUT):
            argument, buffer = contract.arguments[position], buffers[position]
            if argument.role is Role.OUTPUT:
                if buffer in self.written:
                    _refuse(launch, f"an earlier launch also writes {argument.name}")
                self.written.add(buffer)
            elif self.tracer.place(buffer).root is self.workspace:
                # Once a tensor there has been read, its bytes may pass to another.
                self.written.discard(buffer)
            shared = argument.in_place
            if argument.role is Role.OUTPUT and shared is not None and roles[shared] is Role.INPUT:
                # An output with the name of an input is how CANN says that it updates that input.
                own = tensors[shared].name
            else:
                own = names.fresh(argument.name)
            tensors[position] = _as_cann_sees(own, self._spec(launch, buffer, argument.name))
        return Operator(
            kernel,
            self.functions[contract.tiling_function or ""],
            "",
            [tensors[position] for position in kernel.positions(Role.INPUT)],
            [tensors[position] for position in kernel.positions(Role.OUTPUT)],
            [self._size(launch, self.tracer.trace(size)) for size in launch.sizes],
            (),
            self.size_names,
        )
