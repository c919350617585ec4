"""From functions on tensors to host functions on buffers."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache

from xdsl.context import Context
from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import FunctionType, IndexType, IntegerAttr, ModuleOp, i64
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint

from ascend_dialect.builder.cleanup import tidy
from ascend_dialect.builder.emitter import Emitter, named
from ascend_dialect.core.elements import ELEMENTS
from ascend_dialect.core.index import Expr, Index, equal, product, select, substitute
from ascend_dialect.core.layout import ND
from ascend_dialect.core.strides import is_dense
from ascend_dialect.errors import CompileError
from ascend_dialect.hardware.abi import SHAPE_OUT_FLAG_BITS, SHAPE_OUT_WORDS
from ascend_dialect.interface.functions import (
    functions_of,
    name_attributes,
    unique_name,
    works_on_tensors,
)
from ascend_dialect.interface.kernel_calls import KernelCall
from ascend_dialect.interface.signature import TensorSpec
from ascend_dialect.interface.tensor_program import TensorProgram
from ascend_dialect.ops.attributes import buffer_type, bytes_type, element_of, layout_of, shape_of
from ascend_dialect.ops.base import Mixed
from ascend_dialect.ops.module_attrs import fix_chip
from ascend_dialect.ops.operators.base import Operator, stored_value
from ascend_dialect.ops.operators.gather import GatherOp
from ascend_dialect.ops.operators.grouped import GroupedMmadOp
from ascend_dialect.ops.operators.layouts import ConvertLayoutOp
from ascend_dialect.ops.operators.nonzero import NonzeroOp
from ascend_dialect.ops.operators.views import ConcatOp
from ascend_dialect.ops.origins import origin_of, set_origin
from ascend_dialect.ops.shapes import Shape
from ascend_dialect.ops.structure.buffers import ViewOp
from ascend_dialect.ops.structure.host import CallKernelOp, UploadOp
from ascend_dialect.ops.structure.launch import CheckEndsOp, CheckIndicesOp, LaunchOp
from ascend_dialect.ops.structure.tiles import ZeroPaddingOp
from ascend_dialect.passes.memory.carried import Storage
from ascend_dialect.passes.memory.views import Windows
from ascend_dialect.passes.memory.workspace import plan_workspace

_WORD = ELEMENTS["ui64"]


@dataclass(frozen=True)
class BufferizePass(ModulePass):
    """Give every tensor a buffer in GM: an argument, or a part of the workspace.

    Tensors between operators share the workspace where their lifetimes allow. Slices,
    permutations and the parts of a concatenation stay in place where they can. `shape_flag_bit` is
    the bit of shape_out that marks a uint64 result: 31, or the older 28.
    """

    name = "ascend-bufferize"

    shape_flag_bit: int = 31

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if self.shape_flag_bit not in SHAPE_OUT_FLAG_BITS:
            raise CompileError(f"shape_flag_bit must be 31 or 28, not {self.shape_flag_bit}")
        for function in functions_of(op).values():
            if works_on_tensors(function):
                fix_chip(op)
                _Host(function, self.shape_flag_bit).build()


class _Host:
    """The new body of one function."""

    def __init__(self, function: FuncOp, flag_bit: int) -> None:
        self.function, self.flag_bit = function, flag_bit
        program = TensorProgram.of(function)
        types = _argument_types(program)
        self.windows = Windows(function, program.shapes)
        self.storage = storage = Storage(function, self.windows.joined)
        # Both may have added copies.
        self.program = program = TensorProgram.of(function)
        signature = program.signature
        self.body = Block(arg_types=types.values())
        self.names = list(types)
        self.emit = Emitter(InsertPoint.at_end(self.body), function.location)
        arguments = list(map(named, self.body.args, types))
        inputs, tensors = len(signature.inputs), len(signature.inputs) + len(signature.results)
        *self.shape_out, self.workspace = arguments[tensors : len(types) - len(signature.symbols)]
        self.size_arguments = dict(zip(reversed(signature.symbols), reversed(arguments)))
        self.results = arguments[inputs:tensors]

        # An operator writes straight into the first result that returns its tensor.
        self.homes: dict[SSAValue, tuple[SSAValue, Index]] = {
            old: (new, 0) for old, new in zip(function.args, arguments)
        }
        for value, result in zip(program.returned, self.results):
            # Padding is zeroed by a tensor's only writer, and a loop gives it several.
            if not (storage.is_carried(value) and layout_of(value).is_blocked):
                self.homes.setdefault(storage.of(value), (result, 0))
        offsets, self.tensor_bytes = plan_workspace(program, storage, placed=self.homes)
        self.calls = {op: KernelCall.of(op) for op in program.steps if isinstance(op, CallKernelOp)}
        scratch = max((call.workspace_bytes for call in self.calls.values()), default=0)
        self.workspace_bytes = self.tensor_bytes + scratch
        self.homes |= {value: (self.workspace, offset) for value, offset in offsets.items()}
        self.buffers: dict[SSAValue, SSAValue] = {}
        self.origin: str | None = None
        self._sized = cache(self._in_arguments)

    def build(self) -> None:
        function, program = self.function, self.program
        old_body = function.body.detach_block(function.body.block)
        function.body.add_block(self.body)
        function.function_type = FunctionType.from_lists(self.body.arg_types, [])
        function.arg_attrs, function.res_attrs = name_attributes(self.names), None
        self._block(old_body)
        for value, result, spec in zip(program.returned, self.results, program.signature.results):
            if not spec.is_data_dependent:
                self._finish(value, result, spec)
        self.emit.insert(ReturnOp())
        tidy(function)
        kernels = tuple(op.kernel_name for op in function.walk() if isinstance(op, LaunchOp))
        signature = replace(program.signature, workspace_bytes=self.workspace_bytes)
        replace(signature, kernels=kernels).attach(function)
        old_body.erase()

    def _block(self, block: Block) -> None:
        for op in block.ops:
            self._move_to(op)
            match op:
                case NonzeroOp():
                    self._nonzero(op)
                case ConcatOp() if op.inputs[0] in self.windows.joined:
                    pass
                case Operator() if not op.IS_VIEW:
                    self._operator(op)
                case CallKernelOp():
                    self._call(op)
                case arith.ConstantOp() if op.result in self.program.shapes and op.result.uses:
                    self.emit.insert(UploadOp(self._buffer(op.result), op.value))
                case scf.ForOp():
                    outer = dict(self.buffers)
                    for _ in self.emit.range(0, self._sized(self.program.trips(op)), 1, "trip"):
                        self._block(op.body.block)
                    self.buffers = outer
                case _:
                    pass

    def _move_to(self, source: Operation) -> None:
        """What is emitted next does the work of `source`."""
        self.emit.location, self.origin = source.location, origin_of(source)

    def _launched(self, op: Operation) -> None:
        """Insert a launch, or an op that will become one."""
        set_origin(self.emit.insert(op), self.origin)

    def _call(self, op: CallKernelOp) -> None:
        call, emit = self.calls[op], self.emit
        tensors = dict(call.tensors)
        for result, parameter in call.updates.items():
            old, tensors[parameter] = tensors[parameter], result
            assert old is not None
            self._launched(ConvertLayoutOp.on([self._buffer(old)], [self._buffer(result)]))
        buffers: list[SSAValue] = []
        for parameter, tensor in tensors.items():
            if tensor is None:
                view = ViewOp(self.workspace, parameter.type, self._mixed(self.tensor_bytes))
            else:
                axes = zip(shape_of(parameter), self.program.shapes[tensor])
                sizes = [self._mixed(size) for static, size in axes if static is None]
                view = ViewOp(self._buffer(tensor), parameter.type, 0, sizes)
            buffers.append(emit.value(view, parameter.name_hint))
        sizes = [emit.index(self._sized(self.program.indices.size(x))) for x in op.sizes]
        self._launched(LaunchOp(op.kernel_name, buffers, sizes))

    def _mixed(self, x: Index) -> Mixed:
        return self.emit.mixed(self._sized(x))

    def _in_arguments(self, x: Index) -> Index:
        """`x`, with the host's arguments in place of the size symbols."""
        sizes = {symbol: self.emit.trace(value) for symbol, value in self.size_arguments.items()}
        return substitute(x, sizes)

    def _shape(self, value: SSAValue) -> Shape:
        return tuple(map(self._sized, self.program.shapes[value]))

    def _view(self, value: SSAValue, home: SSAValue, at: Index = 0) -> SSAValue:
        name = value.name_hint if home is self.workspace else home.name_hint
        return self.emit.reinterpret(
            home, self._shape(value), layout_of(value), element_of(value), self._sized(at), name
        )

    def _buffer(self, value: SSAValue) -> SSAValue:
        if value in self.buffers:
            return self.buffers[value]
        window = self.windows.of.get(value)
        if window is None or is_dense(window.view):
            buffer = self._view(value, *self._start(value))
        else:
            view = window.view.map(self._sized)
            buffer = self.emit.strided(self._buffer(window.whole), view, value.name_hint)
        return self.buffers.setdefault(value, buffer)

    def _start(self, value: SSAValue) -> tuple[SSAValue, Index]:
        """The argument that holds a tensor that is one range of bytes, and where that begins."""
        if (window := self.windows.of.get(value)) is None:
            return self.homes[self.storage.of(value)]
        home, at = self._start(window.whole)
        is_empty = equal(product(window.view.shape), 0)
        return home, at + select(is_empty, 0, window.view.base) * element_of(value).size

    def _operator(self, op: Operator) -> None:
        inputs = [self._buffer(value) for value in op.inputs]
        if isinstance(op, GatherOp):
            table, index = map(self._shape, op.inputs)
            flat = inputs[1]
            if len(index) != 1:
                flat = self.emit.reinterpret(flat, [product(index)])
            self.emit.insert(CheckIndicesOp(flat, self.emit.mixed(table[op.axis])))
        elif isinstance(op, GroupedMmadOp):
            rows = self._shape(op.inputs[0])[0]
            self.emit.insert(CheckEndsOp(inputs[2], self.emit.mixed(rows)))
        self._launched(op.rebuilt(inputs, [self._buffer(value) for value in op.results]))

    def _nonzero(self, op: NonzeroOp) -> None:
        """Run it once for each result that returns it, as each has its own words of shape_out."""
        triples = zip(self.program.returned, self.results, self.program.signature.results)
        sized_late = [(value, result) for value, result, spec in triples if spec.is_data_dependent]
        clauses: dict[str, Attribute] = dict(op.clauses)
        if self.flag_bit != SHAPE_OUT_FLAG_BITS[0]:
            clauses["flag_bit"] = IntegerAttr(self.flag_bit, i64)
        for position, (value, result) in enumerate(sized_late):
            if value is op.output:
                at = position * SHAPE_OUT_WORDS * _WORD.size
                words = self.emit.reinterpret(self.shape_out[0], [SHAPE_OUT_WORDS], at=at)
                outputs = [self._view(value, result), words]
                self._launched(op.on([self._buffer(op.inputs[0])], outputs, clauses))

    def _finish(self, value: SSAValue, result: SSAValue, spec: TensorSpec) -> None:
        producer = stored_value(value).owner
        self._move_to(producer if isinstance(producer, Operator) else self.function)
        buffer = self._buffer(value)
        if self.homes[self.storage.of(value)][0] is not result:
            source, buffer = buffer, self._view(value, result)
            self._launched(ConvertLayoutOp.on([source], [buffer]))
        if spec.layout.padded_shape(spec.shape) != spec.shape:
            self._launched(ZeroPaddingOp(buffer))


def _argument_types(program: TensorProgram) -> dict[str, Attribute]:
    signature = program.signature
    types: dict[str, Attribute] = {
        spec.name: buffer_type(spec.element, spec.shape, spec.layout)
        for spec in (*signature.inputs, *signature.results)
    }
    if count := len(signature.data_dependent):
        types[unique_name("shape_out", types)] = buffer_type(_WORD, [count * SHAPE_OUT_WORDS], ND)
    # Later passes may ask for more, so only the signature says how large it is.
    types[unique_name("workspace", types)] = bytes_type()
    for spec in signature.inputs:
        for axis, size in enumerate(spec.shape):
            if isinstance(size, Expr):
                types[unique_name(f"{spec.name}_dim{axis}", types)] = IndexType()
    return types
