"""A host function: its launches become calls, and its index checks become loops."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects import arith, func, memref, vector
from xdsl.dialects.builtin import (
    BytesAttr,
    DenseIntOrFPElementsAttr,
    MemRefType,
    ModuleOp,
    StringAttr,
    TensorType,
    UnitAttr,
    f32,
    i8,
)
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ascend_dialect.builder.emitter import Carried, named
from ascend_dialect.core.elements import I8, I64
from ascend_dialect.core.index import INT64_MAX, Index, any_of, at_most, less, negate, select
from ascend_dialect.hardware.abi import TilingScalar
from ascend_dialect.interface.contract import LAUNCH_VALUES, Contract, LaunchValues
from ascend_dialect.interface.functions import unique_name
from ascend_dialect.interface.loops_stage import INDEX
from ascend_dialect.lowering.loops.builder import LoweringContext, Pointer, Values
from ascend_dialect.lowering.loops.function import FunctionLowering
from ascend_dialect.ops.attributes import element_of, scalar_type
from ascend_dialect.ops.operators.grouped import FALLING_END, OVERRUNNING_END
from ascend_dialect.ops.structure.host import UploadOp
from ascend_dialect.ops.structure.launch import CheckEndsOp, CheckIndicesOp, LaunchOp


class HostLowering(FunctionLowering):
    def __init__(
        self, function: func.FuncOp, shared: LoweringContext, contracts: dict[str, Contract]
    ) -> None:
        super().__init__(function, shared)
        self.contracts = contracts

    def lower(self, op: Operation) -> None:
        if isinstance(op, LaunchOp):
            self._lower_launch(op)
        elif isinstance(op, CheckIndicesOp):
            self._lower_index_check(op)
        elif isinstance(op, UploadOp):
            self._lower_upload(op)
        elif isinstance(op, CheckEndsOp):
            self._lower_ends_check(op)
        else:
            super().lower(op)

    def _lower_upload(self, op: UploadOp) -> None:
        emit, data, module = self.emit, op.data, self.function.parent_op()
        if not data:
            return
        assert isinstance(module, ModuleOp)
        taken = (
            x.sym_name.data for x in module.ops if isinstance(x, func.FuncOp | memref.GlobalOp)
        )
        name, type = unique_name("constant", taken), MemRefType(i8, [len(data)])
        value = DenseIntOrFPElementsAttr(TensorType(i8, [len(data)]), BytesAttr(data))
        definition = memref.GlobalOp.get(StringAttr(name), type, value, constant=UnitAttr())
        Rewriter.insert_op(definition, InsertPoint.before(self.function))
        source = Pointer(emit.value(memref.GetGlobalOp(name, type), name), I8)
        destination, lanes = self.array(op.buffer, I8), emit.lanes(I8)
        whole = len(data) // lanes * lanes
        for at in emit.range(0, whole, lanes, "byte"):
            emit.store(destination + at, emit.load(source + at, lanes))
        for at in emit.range(whole, len(data), 1, "byte"):
            emit.store_scalar(destination + at, emit.load_scalar(source + at))

    def _lower_launch(self, op: LaunchOp) -> None:
        emit, contract = self.emit, self.contracts[op.kernel_name]
        fields = list(contract.tiling_data.scalars())
        names = [*LAUNCH_VALUES, *(field.path for field in fields)]
        call = func.CallOp(contract.tiling_function or "", op.sizes, [INDEX] * len(names))
        values = LaunchValues.of(map(named, emit.insert(call).results, names))
        for field, value in zip(fields, values.fields):
            self._require_fits(field, emit.trace(value))
        arguments = contract.launch_arguments(
            op,
            map(self._bytes, op.buffers),
            values.fields,
            tiling=lambda: self._packed(contract.tiling_data.size, fields, values.fields),
        )
        grid = values.blocks, values.threads, values.key
        emit.insert(func.CallOp(op.kernel_name, [*arguments, *grid], []))

    def _bytes(self, value: SSAValue) -> SSAValue:
        buffer = self.buffers[value]
        return (
            self.locate(buffer)[0] if value in self.old_arguments else self.array(value, I8).array
        )

    def _require_fits(self, field: TilingScalar, value: Index) -> None:
        element = field.element
        if not element.is_float:
            bits = 8 * element.size - (not element.is_unsigned)
            low, high = 0 if element.is_unsigned else -(1 << bits), min((1 << bits) - 1, INT64_MAX)
            message = f"tiling field '{field.path}' is {element} and cannot hold {{}}"
            self.emit.require_within(value, low, high, message, "input")

    def _packed(self, size: int, fields: list[TilingScalar], data: Sequence[SSAValue]) -> SSAValue:
        emit = self.emit
        memory = emit.alloca(size, "tiling")
        for field, value in zip(fields, data):
            element = field.element
            scalar = emit.low_bits(emit.trace(value), I64 if element.is_float else element)
            if element.is_float:
                scalar = emit.value(arith.SIToFPOp(scalar, f32))
            emit.store_scalar(emit.array(memory, field.offset, 1, element, "field"), scalar)
        return emit.array(memory, 0, size, I8, "tiling").array

    def _lower_ends_check(self, op: CheckEndsOp) -> None:
        emit, element = self.emit, element_of(op.buffers[0])
        rows, ends = emit.trace(op.integers[0]), self.array(op.buffers[0], element)
        count, start = self.buffers[op.buffers[0]].size // element.size, Carried("start")
        for group in emit.range(0, count, 1, "group", [start]):
            end = emit.as_index(emit.load_scalar(ends + group), element, "end")
            rises = at_most(start.value, end)
            emit.require(rises, FALLING_END, group, end, start.value, kind="index")
            emit.require(at_most(end, rows), OVERRUNNING_END, group, end, rows, kind="index")
            start.value = end

    def _lower_index_check(self, op: CheckIndicesOp) -> None:
        """Find the largest index with vectors. Only a bad one starts a scalar search."""
        emit, element = self.emit, element_of(op.buffers[0])
        bound, lanes = emit.trace(op.integers[0]), emit.lanes(element)
        indices = self.array(op.buffers[0], element.bits)
        count = self.buffers[op.buffers[0]].size // element.size

        def is_bad(value: Index) -> Index:
            return any_of(less(value, 0), at_most(bound, value))

        def keep_largest(i: Index, largest: Values) -> Values:
            # Read as unsigned, a negative index is larger than any other.
            return [emit.value(arith.MaxUIOp(largest[0], emit.load(indices + i * lanes, lanes)))]

        zeros = emit.splat(0, indices.element, lanes)
        (largest,) = emit.fold(count // lanes, "v", [zeros], keep_largest)
        kind = vector.CombiningKindAttr(vector.CombiningKindFlag.MAXUI)
        reduction = vector.ReductionOp.build(
            operands=[largest, None],
            result_types=[scalar_type(indices.element)],
            properties={"kind": kind},
        )
        suspect = is_bad(emit.as_index(emit.value(reduction), element, "largest"))
        for position in emit.range(
            select(suspect, 0, count // lanes * lanes), count, 1, "position"
        ):
            value = emit.as_index(emit.load_scalar(indices + position), element, "row")
            shown = "{u}" if element.is_unsigned else "{}"
            message = f"index[{{}}] is {shown}, but the table has {{}} rows"
            emit.require(negate(is_bad(value)), message, position, value, bound, kind="index")
