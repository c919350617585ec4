"""One tile of a matmul within a cube core: CATLASS's BlockMmad."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from xdsl.ir import BlockArgument, Operation, SSAValue
from xdsl.rewriter import InsertPoint
from xdsl.traits import is_side_effect_free

from ascend_dialect.builder.walks import function_of
from ascend_dialect.core.elements import ACCUMULATORS, F32, FRACTAL_ROWS
from ascend_dialect.core.index import (
    Index,
    all_of,
    ceil_div,
    equal,
    less,
    lower_bound,
    maximum,
    minimum,
    negate,
    round_up,
    upper_bound,
    variables_of,
)
from ascend_dialect.core.layout import NZ_16X16, Layout, Order
from ascend_dialect.errors import CompileError
from ascend_dialect.hardware.chips import Space
from ascend_dialect.interface.contract import CONTRACT, Contract
from ascend_dialect.interface.roles import Role
from ascend_dialect.ops.attributes import element_of, layout_of, shape_of
from ascend_dialect.ops.instructions.cube import MmadOp
from ascend_dialect.ops.instructions.sync import CrossCoreWaitOp
from ascend_dialect.ops.operators.base import symbolic_shape
from ascend_dialect.ops.operators.matmul import BlockMmadOp
from ascend_dialect.ops.operators.scheduled import MatmulOperator
from ascend_dialect.ops.structure.launch import BlockIdxOp
from ascend_dialect.ops.structure.tiles import ZeroOp
from ascend_dialect.passes.tiling.cube_epilogue import Bias, CubeEpilogue
from ascend_dialect.passes.tiling.matmul_tiles import MatmulProblem, checked_schedule, on_cube
from ascend_dialect.passes.tiling.plan import edge_size
from ascend_dialect.passes.tiling.staging import Span, Staging, flip, next_slot


def expand(staging: Staging, op: BlockMmadOp) -> None:
    if op.partial is not None:
        raise CompileError("in a kernel, each partial product is a matmul of its own", op)
    if (epilogue := on_cube(op, staging.chip)) is None:
        note = "any other epilogue but a bias and a ReLU is an ascend.map, on the vector cores"
        message = "in a kernel, a matmul's epilogue is an ascend.dequant of its own"
        raise CompileError(message, op, [note])
    BlockMmad(staging, op, epilogue).emit_all()


def _wait_before(op: Operation) -> CrossCoreWaitOp | None:
    """The cross-core wait that guards `op`: the last thing before it that has any effect."""
    earlier = op.prev_op
    while earlier is not None and is_side_effect_free(earlier):
        earlier = earlier.prev_op
    return earlier if isinstance(earlier, CrossCoreWaitOp) else None


@dataclass(frozen=True)
class Operand:
    """A or B on its way to the cube."""

    l1: SSAValue
    l0: SSAValue
    k_axis: int
    is_transposed: bool
    """Its lines run across K, so it is transposed on the way to L0."""

    def oriented(self, outer: Index | Span, k: Index | Span) -> tuple[Index | Span, Index | Span]:
        return (outer, k) if self.k_axis else (k, outer)


class BlockMmad:
    def __init__(self, staging: Staging, op: MatmulOperator, epilogue: CubeEpilogue) -> None:
        self.staging, self.emit, self.op = staging, staging.emit, op
        self.element = element_of(op.inputs[0])
        wait = _wait_before(op)
        shapes = [symbolic_shape(operand, None) for operand in op.inputs]
        self.schedule = checked_schedule(op, MatmulProblem.of(op, shapes))
        assert self.schedule.l1 is not None and self.schedule.l0 is not None
        (self.m1, self.n1, self.k1), self.k0 = self.schedule.l1, self.schedule.l0[2]
        self.a = self._operand("a", op.inputs[0], self.m1, k_axis=1)
        self.b = self._operand("b", op.inputs[1], self.n1, k_axis=0)
        shape, accumulator = (self.m1, self.n1), ACCUMULATORS[self.element]
        self.c_l0 = staging.alloc("c_l0", accumulator, shape, NZ_16X16, Space.L0C, copies=1)
        self.relu = epilogue.relu
        self.bias = None if epilogue.bias is None else Bias(staging, epilogue.bias, *shape)
        self.l1_slot, self.l0_slot = staging.counter("l1_slot"), staging.counter("l0_slot")
        self.k = staging.shape(op.inputs[0])[-1]
        # With K = 0, one step over zeros gives the zero result.
        self.depth = maximum(self.k, 1)
        self.slices = self.emit.name(ceil_div(self.depth, self.k1), "slices")
        self.first_slice: Index = 0
        *batch, m, n = staging.shape(op.output)
        fits = (
            min(map(lower_bound, (m, n))) >= 1
            and upper_bound(m) <= self.m1
            and upper_bound(n) <= self.n1
        )
        self.may_load_early = fits and not batch and all(map(self._is_read_only, op.inputs))
        """Whether the op is exactly one tile, whose operands nothing in the kernel writes."""
        self.wait = wait if self.may_load_early else None
        """The wait for room for the result. It would hold up the loads and the multiplications,
        which do not need it, so it sinks to just before the store."""

    def _is_read_only(self, tile: SSAValue) -> bool:
        kernel, root = function_of(self.op), self.emit.place(tile).root
        if (
            kernel is None
            or CONTRACT not in kernel.attributes
            or not isinstance(root, BlockArgument)
        ):
            return False
        return Contract.recorded(kernel).arguments[root.index].role is Role.INPUT

    def _operand(self, name: str, tile: SSAValue, side: int, k_axis: int) -> Operand:
        element, family = self.element, self.staging.chip.family
        by_rows = layout_of(tile).order.is_row_major
        is_transposed = by_rows != bool(k_axis)
        # A2 can only transpose f32 whose two halves of a square are neighbours.
        needs_squares = is_transposed and element == F32 and not family.has_load_data_v2
        in_l1 = Layout.of(Order.ZZ if needs_squares else Order.NZ, element)
        in_l0 = Layout.of(family.l0a_order if k_axis else Order.ZN, element)
        order = 1 if k_axis else -1
        l1 = self.staging.alloc(
            f"{name}_l1",
            element,
            (side, self.k1)[::order],
            in_l1 if by_rows else in_l1.transposed(),
            Space.L1,
        )
        space = Space.L0A if k_axis else Space.L0B
        l0 = self.staging.alloc(f"{name}_l0", element, (side, self.k0)[::order], in_l0, space)
        return Operand(l1, l0, k_axis, is_transposed)

    def emit_all(self) -> None:
        if self.schedule.shuffle_k and self.slices != 1:
            with self.emit.at(InsertPoint.before(self.staging.task_loop or self.op)):
                self.first_slice = self.emit.trace(self.emit.value(BlockIdxOp(), "core"))
        if self.may_load_early and self.schedule.preload and self._can_look_ahead():
            return self._emit_preloading()
        self.emit_tiles()

    def emit_tiles(self) -> None:
        staging, op, counters = self.staging, self.op, (self.l1_slot, self.l0_slot)
        for a, b, *bias, c in staging.matrices([*op.inputs, op.output], *counters):
            m, n = staging.shape(c)
            for rows in staging.pieces(m, self.m1, "row_piece", *counters):
                for columns in staging.pieces(n, self.n1, "column_piece", *counters):
                    tiles = staging.part(a, rows), staging.part(b, (0, self.k), columns)
                    row = [staging.part(x, *[0] * (len(shape_of(x)) - 1), columns) for x in bias]
                    self.load_first([*tiles, *row], self.l1_slot.value)
                    self.multiply(*tiles, staging.part(c, rows, columns), preloads=False)

    # Preloading

    def _can_look_ahead(self) -> bool:
        """Whether the operands are a function of the task's number."""
        loop = self.staging.task_loop
        if loop is None or any(loop.is_ancestor(value.owner) for value in variables_of(self.k)):
            return False
        return self.staging.follow_task(self.op.inputs)

    def _emit_preloading(self) -> None:
        loop, emit, (a, b) = self.staging.task_loop, self.emit, self.op.factors
        assert loop is not None
        first, tasks = emit.trace(loop.lb), emit.trace(loop.ub)
        with emit.at(InsertPoint.before(loop)), emit.when(less(first, tasks)):
            self._load_task(first, 0)
        self.multiply(a, b, self.op.output, preloads=True)

    def _preload(self, is_last_slice: Index) -> None:
        loop, emit = self.staging.task_loop, self.emit
        assert loop is not None
        following = emit.trace(loop.body.block.args[0]) + emit.trace(loop.step)
        with emit.when(all_of(is_last_slice, less(following, emit.trace(loop.ub)))):
            self._load_task(following, next_slot(self.l1_slot.value))

    def _load_task(self, task: Index, slot: Index) -> None:
        loop, emit = self.staging.task_loop, self.emit
        assert loop is not None
        # The minimum changes nothing, but keeps what is known of a task's number.
        task = minimum(task, maximum(emit.trace(loop.ub) - 1, 0))
        self.load_first(
            [self.staging.of_task(tile, task, "next_") for tile in self.op.inputs], slot
        )

    # One task

    def _slice(self, step: Index, extent: Index) -> Span:
        """The part of K that this core takes at `step`."""
        number = step if self.first_slice == 0 else (self.first_slice + step) % self.slices
        start = number * self.k1
        if self.slices == 1:
            return 0, extent
        is_never_empty = extent == self.depth
        return start, edge_size(extent, start, self.k1) if is_never_empty else minimum(
            self.k1, extent - start
        )

    def load_first(self, tiles: Sequence[SSAValue], slot: Index) -> None:
        """The first slice of A and of B, and the bias."""
        if self.bias is not None:
            self.bias.load(tiles[2])
        self._load(tiles[0], tiles[1], 0, slot)

    def _load(self, a: SSAValue, b: SSAValue, step: Index, slot: Index) -> None:
        emit = self.emit
        span = self._slice(step, self.k if step == 0 else self.depth)
        for operand, tile in ((self.a, a), (self.b, b)):
            if step == 0:
                with emit.when(equal(self.k, 0)):
                    emit.insert(ZeroOp(emit.slot(operand.l1, slot)))
            if self.k != 0:
                self.load_slice(operand, tile, span, slot)

    def load_slice(self, operand: Operand, tile: SSAValue, span: Span, slot: Index) -> None:
        """Bring the part `span` of K to one copy of the operand's buffer in L1."""
        staging = self.staging
        outer = staging.shape(tile)[1 - operand.k_axis]
        staging.load(operand.l1, slot, staging.part(tile, *operand.oriented((0, outer), span)))

    def multiply(self, a: SSAValue, b: SSAValue, c: SSAValue, preloads: bool) -> None:
        """Multiply all slices of K, and store. The caller has issued the load of the first."""
        staging, emit, l1_slot, l0_slot = self.staging, self.emit, self.l1_slot, self.l0_slot
        m, n = staging.shape(c)
        is_started = self._start_from_bias(m, n)
        for step in emit.range(0, self.slices, 1, "slice", [l1_slot, l0_slot]):
            has_next = less(step + 1, self.slices)
            if has_next != 0:
                with emit.when(has_next):
                    self._load(a, b, step + 1, next_slot(l1_slot.value))
            if preloads:
                self._preload(negate(has_next))
            depth = emit.name(self._slice(step, self.depth)[1], "slice_k")
            for start, k in staging.pieces(depth, self.k0, "part", l0_slot):
                is_first = (
                    0 if is_started else emit.name(equal(step + start // self.k0, 0), "is_first")
                )
                self._mmad(m, n, (start, emit.name(k, "part_k")), is_first)
            flip(l1_slot)
        packed = emit.reinterpret(self.c_l0, (self._packed(self.a, m), self._packed(self.b, n)))
        if self.wait is not None:
            self.wait.detach()
            emit.insert(self.wait)
        staging.copy(c, staging.corner(packed, m, n), relu=self.relu)

    def _start_from_bias(self, m: Index, n: Index) -> bool:
        """Whether L0C then holds the bias. Otherwise the first Mmad takes it from the table."""
        if self.bias is None:
            return False
        if self.bias.table is not None:
            self.bias.fill_table(self.bias.table, n)
            return False
        assert self.bias.ones is not None
        self._mmad(m, n, (0, 1), 1, [self.bias.ones, self.bias.l1])
        return True

    def _packed(self, operand: Operand, size: Index) -> Index:
        """M or N as the cube sees it. Rounding M up also keeps Mmad out of matrix-vector mode."""
        unit = max(FRACTAL_ROWS, self.element.c0 * operand.is_transposed)
        return self.emit.name(round_up(size, unit), "mmad_m" if operand.k_axis else "mmad_n")

    def _mmad(
        self, m: Index, n: Index, part: Span, is_first: Index, l1: Sequence[SSAValue] = ()
    ) -> None:
        """`l1` are row-major buffers to take in place of the current slices of A and B."""
        staging, emit, k = self.staging, self.emit, part[1]
        operands = self.a, self.b
        if l1:
            operands = [
                replace(x, l1=buffer, is_transposed=not x.k_axis) for x, buffer in zip(operands, l1)
            ]
        buffers: list[SSAValue] = []
        for operand, size in zip(operands, (m, n)):
            buffers.append(l0 := emit.slot(operand.l0, self.l0_slot.value))
            depth = round_up(k, FRACTAL_ROWS) if operand.is_transposed else k
            shape = (self._packed(operand, size), depth)[:: 1 if operand.k_axis else -1]
            source = emit.slot(operand.l1, self.l1_slot.value)
            staging.copy(
                staging.part(emit.reinterpret(l0, shape), *operand.oriented((0, size), (0, k))),
                staging.part(source, *operand.oriented((0, size), part)),
            )
        if self.bias is not None and self.bias.table is not None:
            buffers.append(self.bias.table)
        has_k_align = self.element == F32 and layout_of(self.a.l0).order is Order.ZZ
        emit.instruction(
            MmadOp,
            self.c_l0,
            *buffers,
            modes=["k_align"] if has_k_align and self.a.is_transposed else [],
            m=self._packed(self.a, m),
            n=self._packed(self.b, n),
            k=k,
            init=is_first,
        )
        flip(self.l0_slot)
