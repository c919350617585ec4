"""Which slices, permutations and concatenations move no data.

A view of a tensor is only a place within that tensor's bytes, for as long as its users can work
there. Any operator can on one range of bytes, and some can by strides. For the others, a copy is
put in between. In the same way, the parts of a concatenation are written where they belong in it,
and the heads of an attention where merging them would put them.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from xdsl.dialects import scf
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue, Use
from xdsl.rewriter import InsertPoint, Rewriter

from ascend_dialect.core.index import Index, product
from ascend_dialect.core.layout import ND, View
from ascend_dialect.core.strides import as_matrix, has_lines, is_dense, reshaped
from ascend_dialect.ops.attributes import layout_of
from ascend_dialect.ops.operators.attention import AttentionOp
from ascend_dialect.ops.operators.base import Operator
from ascend_dialect.ops.operators.layouts import ConvertLayoutOp, ReshapeOp
from ascend_dialect.ops.operators.map import RowOperator
from ascend_dialect.ops.operators.matmul import BlockMmadOp
from ascend_dialect.ops.operators.nonzero import NonzeroOp
from ascend_dialect.ops.operators.views import ConcatOp, PermuteOp, StridedView
from ascend_dialect.ops.origins import inherit_origin
from ascend_dialect.ops.shapes import Shape


@dataclass(frozen=True)
class Window:
    """Where a tensor lies within an ND one."""

    whole: SSAValue
    view: View
    """If it is dense, the tensor may have any layout: only the base counts."""


class Windows:
    """The tensors that are part of another. Making one adds to `function` the copies it needs."""

    def __init__(self, function: FuncOp, shapes: Mapping[SSAValue, Shape]) -> None:
        self._shapes = dict(shapes)
        self._copies: dict[SSAValue, SSAValue] = {}
        self.of: dict[SSAValue, Window] = {}
        self.joined: dict[SSAValue, SSAValue] = {}
        """For each part that is written in place, its concatenation."""
        for op in list(function.walk()):
            if isinstance(op, ConcatOp):
                self._join(op)
            self._make_readable(op)
            if isinstance(op, Operator) and op.IS_VIEW:
                self._place_view(op)
            elif isinstance(op, AttentionOp):
                self._write_permuted(op)

    def _make_readable(self, op: Operation) -> None:
        for position, value in enumerate(op.operands):
            window = self.of.get(value)
            if window is None or value in self.joined or self._can_read(op, position, window):
                continue
            op.operands[position] = self._dense_copy(value)

    def _can_read(self, op: Operation, position: int, window: Window) -> bool:
        view = window.view
        if not isinstance(op, Operator):
            return op.name == "tensor.dim"
        if is_dense(view) or isinstance(op, StridedView) or (op.IS_VIEW and position > 0):
            return True
        if isinstance(op, ReshapeOp):
            return reshaped(view, self._shapes[op.output]) is not None
        if isinstance(op, ConcatOp):
            return as_matrix(view, op.axis) is not None
        if isinstance(op, BlockMmadOp):
            is_matrix = len(view.axes) == 2 and view.axes[1].stride == 1
            return position < 2 and is_matrix and not op.schedule.pad
        return _follows_strides(op, view)

    def _place_view(self, op: Operator) -> None:
        source, shape = op.inputs[0], self._shapes[op.output]
        window = self.of.get(source)
        if isinstance(op, StridedView):
            window = window or Window(source, ND.view(self._shapes[source]))
            view = op.narrowed(window.view, [self._shapes[x] for x in op.inputs])
            view = _with_shape(view, shape)
        elif window is None:
            return
        elif is_dense(window.view):
            view = replace(ND.view(shape), base=window.view.base)
        else:
            view = reshaped(window.view, shape)
            assert view is not None
        is_all = product(shape) == product(self._shapes[window.whole])
        if not (is_all and is_dense(view)):
            self.of[op.output] = Window(window.whole, view)

    def _write_permuted(self, op: Operator) -> None:
        """If the result is only read through a permutation, write it so that that is dense."""
        readers = [use.operation for use in op.output.uses if not _needs_only_shape(use)]
        if len(readers) != 1 or not isinstance(permute := readers[0], PermuteOp):
            return
        dense = ND.view(self._shapes[permute.output])
        view = View(tuple(dense.axes[permute.order.index(n)] for n in range(len(dense.axes))))
        if _follows_strides(op, view) and permute.parent is op.parent:
            self.of[op.output] = Window(permute.output, view)

    def _join(self, op: ConcatOp) -> None:
        """Write the parts in place, unless copying those that cannot be takes several kernels."""
        # A yielded tensor has the bytes of the loop's argument, which later parts may still read.
        if any(isinstance(use.operation, scf.YieldOp) for use in op.output.uses):
            return
        views = _parts(op, self._shapes)
        to_copy = [n for n, view in enumerate(views) if not self._can_write(op, op.inputs[n], view)]
        if len(to_copy) > 1:
            return
        for position in to_copy:
            op.operands[position] = self._copy(op.inputs[position], InsertPoint.before(op), op)
        for part, view in zip(op.inputs, views):
            self.of[part], self.joined[part] = Window(op.output, view), op.output

    def _can_write(self, concat: ConcatOp, part: SSAValue, view: View) -> bool:
        op = part.owner
        if not isinstance(op, Operator) or op.IS_VIEW or isinstance(op, NonzeroOp):
            return False
        if not part.has_one_use() or op.parent is not concat.parent:
            return False
        return is_dense(view) or _follows_strides(op, view)

    def _dense_copy(self, value: SSAValue) -> SSAValue:
        if value not in self._copies:
            op = value.owner
            assert isinstance(op, Operation)
            self._copies[value] = self._copy(value, InsertPoint.after(op), op)
        return self._copies[value]

    def _copy(self, value: SSAValue, point: InsertPoint, source: Operation) -> SSAValue:
        copy = insert_copy(value, point, source)
        self._shapes[copy] = self._shapes[value]
        return copy


def insert_copy(value: SSAValue, point: InsertPoint, source: Operation) -> SSAValue:
    """A dense copy of a tensor, which counts as the work of `source`."""
    copy = ConvertLayoutOp.on([value], value.type)
    inherit_origin(copy, source)
    copy.output.name_hint = value.name_hint
    Rewriter.insert_op(copy, point)
    return copy.output


def _follows_strides(op: Operator, view: View) -> bool:
    """Whether `op` can read or write an operand that lies at `view`."""
    is_plain = all(layout_of(value) == ND for value in (*op.inputs, *op.results))
    if isinstance(op, ConvertLayoutOp):
        return is_plain or view.axes[-1].stride == 1
    if isinstance(op, AttentionOp):
        return view.axes[-1].stride == 1
    return isinstance(op, RowOperator) and has_lines(view)


def _needs_only_shape(use: Use) -> bool:
    op = use.operation
    return op.name == "tensor.dim" or (isinstance(op, Operator) and op.IS_VIEW and use.index > 0)


def _with_shape(view: View, shape: Sequence[Index]) -> View:
    """A result's type may know a size better than its operator does."""
    return replace(view, axes=tuple(replace(x, size=size) for x, size in zip(view.axes, shape)))


def _parts(op: ConcatOp, shapes: Mapping[SSAValue, Shape]) -> list[View]:
    whole, views = ND.view(shapes[op.output]), list[View]()
    start: Index = 0
    for part in op.inputs:
        shape, length = list(whole.shape), shapes[part][op.axis]
        shape[op.axis] = length
        views.append(replace(_with_shape(whole, shape), base=start * whole.axes[op.axis].stride))
        start = start + length
    return views
