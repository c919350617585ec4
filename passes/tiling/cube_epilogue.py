"""The epilogues that the cube does by itself: a bias, a ReLU, or the one and then the other.

A bias is what the sums start from, and a ReLU is a mode of the copy out of L0C. The bias comes from
the bias table, except that A2 chips cannot load bf16 into it. There it is the product of a column
of ones and the bias as a row, which is as exact.
"""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.dialects import arith
from xdsl.ir import Operation, SSAValue

from ascend_dialect.core.elements import BF16, F16, F32, FRACTAL_ROWS, I32, Element
from ascend_dialect.core.index import Index, ceil_div, round_up
from ascend_dialect.core.layout import Layout, Order
from ascend_dialect.hardware.chips import Chip, Space
from ascend_dialect.hardware.functions import ADD
from ascend_dialect.ops.attributes import element_of, shape_of
from ascend_dialect.ops.instructions.dma import InitConstOp, Nd2NzOp
from ascend_dialect.ops.instructions.tables import LoadBiasOp
from ascend_dialect.ops.operators.arithmetic import relu_operand, scalar_element
from ascend_dialect.ops.operators.matmul import BlockMmadOp
from ascend_dialect.passes.tiling.staging import Staging

_TABLE_STEP = 32
"""So many elements of any bias are a length that every chip's copy into the table takes."""


@dataclass(frozen=True)
class CubeEpilogue:
    bias: Element | None = None
    """That of the one further operand, if there is one."""
    relu: bool = False


def cube_epilogue(op: BlockMmadOp, chip: Chip) -> CubeEpilogue | None:
    """None if the epilogue of `op` needs the vector cores."""
    if (epilogue := op.epilogue) is None:
        return CubeEpilogue()
    (total, *others), (value,) = epilogue.region.block.args, epilogue.yielded
    result = element_of(op.output)
    if result not in ((I32,) if op.accumulator == I32 else (F16, BF16, F32)):
        return None
    value = _before_rounding(value, result)
    if (clamped := relu_operand(value)) is not None:
        value = _before_rounding(clamped, result)
    relu = clamped is not None
    if not others:
        return CubeEpilogue(None, relu) if value is total else None
    adder = value.owner
    if len(others) > 1 or not isinstance(adder, Operation) or adder.name not in ADD.upstream:
        return None
    if set(adder.operands) != {total, *others} or not _is_bias(op, chip):
        return None
    return CubeEpilogue(element_of(op.epilogue_operands[0]), relu)


def _is_bias(op: BlockMmadOp, chip: Chip) -> bool:
    """Whether the further operand has a value for each column, of a type that the cube takes."""
    (bias,), (alignment,) = op.epilogue_operands, op.epilogue_alignments
    columns = op.product_rank - 1
    is_one_column = shape_of(op.factors[1])[-1] == 1 and columns in alignment.axes
    if columns - 1 in alignment.varying or not (columns in alignment.varying or is_one_column):
        return False
    element = element_of(bias)
    return _table_takes(element, chip) or element == element_of(op.factors[1]) == BF16


def _table_takes(element: Element, chip: Chip) -> bool:
    return element in (F16, F32, I32) or (element == BF16 and chip.family.cube.takes_bf16_bias)


def _before_rounding(value: SSAValue, result: Element) -> SSAValue:
    """Rounding to the result's type changes nothing if only a ReLU follows it."""
    if isinstance(wide := value.owner, arith.ExtFOp):
        narrow = wide.input.owner
        if isinstance(narrow, arith.TruncFOp) and scalar_element(narrow.result) == result:
            return narrow.input
    return value


@dataclass(frozen=True)
class BiasBuffer:
    name: str
    space: Space
    rows: int
    columns: int
    element: Element


def bias_buffers(element: Element, chip: Chip, m: int, n: int) -> list[BiasBuffer]:
    """What a bias takes on chip, for tiles of `m` x `n`."""
    if not _table_takes(element, chip):
        return [
            BiasBuffer("bias", Space.L1, FRACTAL_ROWS, n, element),
            BiasBuffer("ones", Space.L1, m, FRACTAL_ROWS, element),
        ]
    length, wide = round_up(n, _TABLE_STEP), F32 if element.is_float else I32
    return [
        BiasBuffer("bias", Space.L1, 1, length, element),
        BiasBuffer("bias", Space.BT, 1, length, wide),
    ]


class Bias:
    """A bias on its way to the cube. It has either a `table` or a column of `ones`."""

    def __init__(self, staging: Staging, element: Element, m: int, n: int) -> None:
        self.staging, self.element = staging, element
        self.l1, second = map(self._allocate, bias_buffers(element, staging.chip, m, n))
        has_table = _table_takes(element, staging.chip)
        self.table, self.ones = (second, None) if has_table else (None, second)
        if self.ones is not None:
            with staging.emit.at(staging.top):
                staging.emit.instruction(InitConstOp, self.ones, blocks=m, bits=element.encode(1))

    def _allocate(self, buffer: BiasBuffer) -> SSAValue:
        name, space, element = f"{buffer.name}_{buffer.space.value}", buffer.space, buffer.element
        if buffer.rows == 1:
            return self.staging.alloc(name, element, [buffer.columns], space=space, copies=1)
        shape, layout = (buffer.rows, buffer.columns), Layout.of(Order.NZ, element)
        return self.staging.alloc(name, element, shape, layout, space, copies=1)

    def load(self, row: SSAValue) -> None:
        """From GM to L1. ND2NZ is the one copy on that path that can end inside a block."""
        emit = self.staging.emit
        view = emit.view(row)
        emit.instruction(
            Nd2NzOp,
            self.l1,
            (emit.place(row).whole, view.offset(*(0 for _ in view.shape))),
            rows=1,
            columns=view.shape[-1],
            src_stride=1,
            dst_c0_stride=FRACTAL_ROWS if self.table is None else 1,
        )

    def fill_table(self, table: SSAValue, n: Index) -> None:
        unit = self.staging.chip.family.cube.table_units[Space.BT]
        length = ceil_div(n, _TABLE_STEP) * (_TABLE_STEP * self.element.size // unit)
        self.staging.emit.instruction(LoadBiasOp, table, self.l1, length=length)
