"""One tile of a matmul as HIVM ops: ND2NZ into L1, `mmadL1` for each slice of K, and Fixpipe.

The accumulator is a tensor, as in Triton's kernels, because release 1.2.0 of the vendor's compiler
reads the result of every `mmadL1`, and crashes at random on one that writes a buffer.
"""

from __future__ import annotations

from xdsl.dialects import arith, memref, scf, tensor
from xdsl.dialects.builtin import (
    AnyFloat,
    BoolAttr,
    FloatAttr,
    IndexType,
    IntegerAttr,
    TensorType,
    UnitAttr,
    i8,
)
from xdsl.ir import Attribute, Block, SSAValue
from xdsl.rewriter import InsertPoint

from ascend_dialect.builder.emitter import named
from ascend_dialect.builder.runs import runs
from ascend_dialect.core.elements import ACCUMULATORS, BF16, F16, FRACTAL_ROWS, Element
from ascend_dialect.core.index import Index, ceil_div, equal, known, less, maximum, minimum, product
from ascend_dialect.core.layout import ND, NZ_16X16, Layout, Order, View
from ascend_dialect.hardware.chips import Space
from ascend_dialect.lowering.hivm import dialect as hivm
from ascend_dialect.lowering.hivm.memory import MemrefBuilder, allocate, hivm_type, strided_type
from ascend_dialect.lowering.hivm.refusal import FROM_OPS, refuse
from ascend_dialect.ops.attributes import element_of, element_type, layout_of
from ascend_dialect.ops.operators.base import symbolic_shape
from ascend_dialect.ops.operators.matmul import BlockMmadOp
from ascend_dialect.ops.structure.launch import BlockIdxOp
from ascend_dialect.passes.tiling.matmul_tiles import MatmulProblem, checked_schedule
from ascend_dialect.passes.tiling.plan import PING_PONG
from ascend_dialect.passes.tiling.staging import Span, Staging

_ROUNDINGS = {F16: "F322F16", BF16: "F322BF16"}

# Without these, the vendor's compiler adds a Fixpipe of its own.
_HAS_FIXPIPE = {"fixpipe_for_result_already_inserted": BoolAttr.from_bool(True)}
_LOOP_HAS_FIXPIPE = {"fixpipe_for_mmad_result_already_inserted": BoolAttr.from_bool(True)}


def can_read(layout: Layout) -> bool:
    """Whether the lines of an operand are evenly spaced within each fractal."""
    by_rows = layout if layout.order.is_row_major else layout.transposed()
    lines = by_rows.block[0]
    return by_rows.order is not Order.ZZ or lines == 1 or lines % FRACTAL_ROWS == 0


def can_write(layout: Layout) -> bool:
    """HIVM's Fixpipe only writes rows, which must start on a fractal of L0C."""
    return layout in (ND, NZ_16X16)


def export_matmul(memory: MemrefBuilder, op: BlockMmadOp) -> None:
    if op.epilogue is not None:
        refuse(op, "a matmul with an epilogue", FROM_OPS)
    if not can_write(layout := layout_of(op.output)):
        refuse(op, f"a matmul's result in layout <{layout}>", FROM_OPS)
    staging = Staging(memory.emit, op)
    matmul = _Matmul(memory, op)
    for a, b, c in staging.matrices([*op.inputs, op.output]):
        m, n = staging.shape(c)
        for rows in staging.pieces(m, matmul.m1, "m0"):
            for columns in staging.pieces(n, matmul.n1, "n0"):
                matmul.store(c, rows, columns, matmul.multiply(a, b, rows, columns))
    staging.finish()


class _Matmul:
    def __init__(self, memory: MemrefBuilder, op: BlockMmadOp) -> None:
        self.memory, self.emit, self.op = memory, memory.emit, op
        self.element = element_of(op.inputs[0])
        shapes = [symbolic_shape(operand, None) for operand in op.inputs]
        self.schedule = checked_schedule(op, MatmulProblem.of(op, shapes))
        assert self.schedule.l1 is not None
        self.m1, self.n1, self.k1 = self.schedule.l1
        self.k = self.emit.view(op.inputs[0]).shape[-1]

    def multiply(self, a: SSAValue, b: SSAValue, rows: Span, columns: Span) -> SSAValue:
        emit = self.emit
        shape = [known(size) for size in NZ_16X16.physical_shape((self.m1, self.n1))]
        type = TensorType(element_type(ACCUMULATORS[self.element]), shape)
        empty = emit.value(tensor.EmptyOp([], type), "c_l0")
        # With K = 0, one step over zeros gives the zero result.
        slices = emit.name(ceil_div(maximum(self.k, 1), self.k1), "slices")
        if slices == 1:
            return self._step(a, b, (rows, columns, (0, self.k)), 1, empty)
        first = emit.trace(emit.value(BlockIdxOp(), "core")) if self.schedule.shuffle_k else 0
        body = Block(arg_types=[IndexType(), type])
        loop = emit.insert(
            scf.ForOp(emit.index(0), emit.index(slices), emit.index(1), [empty], body)
        )
        loop.attributes |= _LOOP_HAS_FIXPIPE
        with emit.at(InsertPoint.at_end(body)):
            step = emit.trace(named(body.args[0], "slice"))
            start = emit.name((step if first == 0 else (first + step) % slices) * self.k1, "k0")
            depth = start, emit.name(minimum(self.k - start, self.k1), "slice_k")
            is_first = emit.name(equal(step, 0), "is_first")
            partial = named(body.args[1], "c_l0")
            emit.insert(scf.YieldOp(self._step(a, b, (rows, columns, depth), is_first, partial)))
        return named(loop.results[0], "product")

    def _step(
        self, a: SSAValue, b: SSAValue, spans: tuple[Span, Span, Span], is_first: Index, c: SSAValue
    ) -> SSAValue:
        emit, (rows, columns, depth) = self.emit, spans
        tiles = (
            self._load("a", a, emit.view(a).slice(rows, depth), (self.m1, self.k1)),
            self._load("b", b, emit.view(b).slice(depth, columns), (self.k1, self.n1)),
        )
        attributes: dict[str, Attribute] = {
            f"{name}_transpose": UnitAttr()
            for name, operand in zip("ab", (a, b))
            if not layout_of(operand).order.is_row_major
        }
        k = depth[1] if less(0, self.k) == 1 else maximum(depth[1], 1)
        scalars = emit.condition(is_first), *map(emit.index, (rows[1], k, columns[1]))
        mmad = hivm.MmadL1Op(c, *tiles, *scalars, attributes=attributes | _HAS_FIXPIPE)
        return emit.value(mmad, "sum")

    def _load(self, name: str, operand: SSAValue, view: View, tile: tuple[int, int]) -> SSAValue:
        """L1 holds the lines of an operand as rows, so one that is column-major is transposed."""
        emit, element = self.emit, self.element
        if not layout_of(operand).order.is_row_major:
            view, tile = view.transposed(), (tile[1], tile[0])
        lines, length = view.axes
        if not (lines.breaks_only_at(FRACTAL_ROWS) and length.breaks_only_at(element.c0)):
            what = f"a tile of a matmul's operand in layout <{layout_of(operand)}>"
            refuse(self.op, f"{what}, whose blocks break inside a fractal", FROM_OPS)
        shape = [known(size) for size in Layout.of(Order.NZ, element).physical_shape(tile)]
        l1 = allocate(emit, hivm_type(element, shape, Space.L1), f"{name}_l1", PING_PONG)
        if (is_empty := equal(self.k, 0)) != 0:
            with emit.when(is_empty):
                emit.insert(hivm.BroadcastOp(l1, emit.value(_zero(element), "zero")))
        if is_empty != 1:
            with emit.when(1 - is_empty):
                for rows in runs(emit, [lines], (0, lines.size)):
                    for columns in runs(emit, [length], (0, length.size)):
                        source = self._matrix(operand, view.slice(rows, columns))
                        is_whole = not lines.block and not length.block
                        to = l1 if is_whole else self._fractals(l1, shape, rows, columns)
                        attributes = {"dst_continuous": UnitAttr()}
                        emit.insert(hivm.Nd2NzOp(to, source, attributes=attributes))
        return emit.value(hivm.ToTensorOp(l1), f"{name}_tile")

    def _matrix(self, buffer: SSAValue, run: View) -> SSAValue:
        return self.memory.window(buffer, run.offset(0, 0), run.shape, [run.axes[0].stride, 1])

    def _fractals(self, l1: SSAValue, shape: list[int], rows: Span, columns: Span) -> SSAValue:
        c0, mixed = self.element.c0, self.emit.mixed
        starts: list[Index] = [columns[0] // c0, rows[0] // FRACTAL_ROWS, 0, 0]
        sizes = [ceil_div(columns[1], c0), ceil_div(rows[1], FRACTAL_ROWS), FRACTAL_ROWS, c0]
        strides = [product(shape[axis + 1 :]) for axis in range(4)]
        type = strided_type(l1, starts[0] * strides[0] + starts[1] * strides[1], sizes, strides)
        subview = memref.SubviewOp.get(
            l1, [*map(mixed, starts)], [*map(mixed, sizes)], [1] * 4, type
        )
        return self.emit.value(subview, f"{l1.name_hint}_part")

    def store(self, c: SSAValue, rows: Span, columns: Span, product: SSAValue) -> None:
        """Each strip of an NZ result is a row-major matrix with 16 columns."""
        emit, view = self.emit, self.emit.view(c).slice(rows, columns)
        if not view.axes[1].breaks_only_at(FRACTAL_ROWS):
            refuse(self.op, "a tile of an NZ result that starts inside a fractal")
        attributes: dict[str, Attribute] = {"dma_mode": hivm.DmaMode("nz2nd")}
        if rounding := _ROUNDINGS.get(element_of(c)):
            attributes["pre_quant"] = hivm.PreQuantMode(rounding)
        for start, size in runs(emit, [view.axes[1]], (0, columns[1])):
            source = self._strip(product, start) if view.axes[1].block else product
            to = self._matrix(c, view.slice((0, rows[1]), (start, size)))
            emit.insert(hivm.FixpipeOp(to, source, attributes=attributes))

    def _strip(self, product: SSAValue, column: Index) -> SSAValue:
        shape = [1, self.m1 // FRACTAL_ROWS, FRACTAL_ROWS, FRACTAL_ROWS]
        type = TensorType(element_type(ACCUMULATORS[self.element]), shape)
        starts = [self.emit.mixed(column // FRACTAL_ROWS), 0, 0, 0]
        return self.emit.value(
            tensor.ExtractSliceOp(product, starts, shape, [1] * 4, type), "strip"
        )


def _zero(element: Element) -> arith.ConstantOp:
    type = element_type(element)
    return arith.ConstantOp(
        FloatAttr(0.0, type) if isinstance(type, AnyFloat) else IntegerAttr(0, i8)
    )
