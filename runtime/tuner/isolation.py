"""Cutting one matmul out of a function, so that a candidate costs the lowering of little else."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import SSAValue

from ascend_dialect.errors import CompileError
from ascend_dialect.interface.functions import functions_of
from ascend_dialect.interface.signature import Sizes, evaluate
from ascend_dialect.interface.tensor_program import TensorProgram
from ascend_dialect.ops.attributes import shape_of
from ascend_dialect.ops.operators.base import Operator
from ascend_dialect.ops.operators.clauses import MatmulClauses
from ascend_dialect.ops.operators.layouts import ConvertLayoutOp, SwapAxesOp
from ascend_dialect.ops.operators.map import RowOperator
from ascend_dialect.ops.operators.scheduled import MatmulOperator
from ascend_dialect.ops.operators.transpose import ConfusionTransposeOp
from ascend_dialect.ops.shapes import Shape
from ascend_dialect.passes.tensor.fold_layouts import FoldLayoutsPass
from ascend_dialect.passes.tensor.fuse_dequant import FuseDequantPass
from ascend_dialect.passes.tensor.fusion.epilogues import FuseEpiloguesPass
from ascend_dialect.passes.tensor.fusion.rows import FuseRowsPass
from ascend_dialect.passes.tensor.split_k import SplitKPass
from ascend_dialect.passes.tiling.matmul_tiles import MatmulProblem
from ascend_dialect.passes.tiling.matmul_variants import Schedules, case_sizes
from ascend_dialect.reader.context import make_context
from ascend_dialect.reader.parsing import parse
from ascend_dialect.runtime.timing import profile
from ascend_dialect.runtime.tuner.catlass import Target

_ENTRY = "matmul"

Shapes = Mapping[SSAValue, tuple[int, ...]]


@dataclass(frozen=True)
class Isolated:
    """A matmul with the neighbours that it can absorb, as plain data that any executor can send."""

    text: str
    shapes: tuple[tuple[str, tuple[int, ...]], ...]

    @staticmethod
    def of(op: MatmulOperator, module: ModuleOp, shapes: Shapes) -> Isolated:
        ops = [*dict.fromkeys(p for x in op.inputs for p in _producers(x)), op, *_consumers(op)]
        made = {each.output for each in ops}
        inputs = list(dict.fromkeys(x for each in ops for x in each.inputs if x not in made))
        function = FuncOp(_ENTRY, ([value.type for value in inputs], [ops[-1].output.type]))
        copies: dict[SSAValue, SSAValue] = dict(zip(inputs, function.args))
        for each in ops:
            function.body.block.add_op(copy := each.clone(copies))
            for value in (x for inner in copy.walk() for x in inner.results):
                value.name_hint = None
        function.body.block.add_op(ReturnOp(copies[ops[-1].output]))
        named = tuple((f"arg{number}", shapes[value]) for number, value in enumerate(inputs))
        return Isolated(str(ModuleOp([function], dict(module.attributes))), named)

    def _scheduled(self, clauses: MatmulClauses) -> tuple[ModuleOp, MatmulOperator]:
        module = parse(self.text)
        op = _matmul_of(module)
        op.set_schedule(clauses)
        return module, op

    def _fused(self, clauses: MatmulClauses) -> tuple[ModuleOp, MatmulOperator]:
        """Once the matmul has absorbed its neighbours."""
        module, _ = self._scheduled(clauses)
        for step in (FoldLayoutsPass(), FuseDequantPass(), FuseEpiloguesPass()):
            step.apply(make_context(), module)
        return module, _matmul_of(module)

    def problem(self) -> MatmulProblem:
        """With the real sizes, and the layouts that the matmul reads in the end."""
        module, op = self._fused(MatmulClauses())
        shapes = shapes_in(functions_of(module)[_ENTRY], dict(self.shapes))
        return MatmulProblem.of(op, [shapes[value] for value in op.inputs])

    def open_sizes(self) -> dict[str, int]:
        """The values in this call of those sizes that are `?`, as a case names them."""
        module, op = self._fused(MatmulClauses())
        shapes, symbols = self._operand_shapes(module, op)
        sizes = case_sizes(op, shapes).items()
        return {axis: evaluate(x, symbols) for axis, x in sizes if not isinstance(x, int)}

    def compiled(self, written: MatmulClauses) -> MatmulClauses:
        """The schedule that the compiler gives this call, if the matmul has these clauses."""
        module, _ = self._fused(written)
        SplitKPass().apply(make_context(), module)
        op = _matmul_of(module)
        shapes, symbols = self._operand_shapes(module, op)
        return [x for holds, x in Schedules(op).by_key(shapes) if evaluate(holds, symbols)][-1]

    def _operand_shapes(self, module: ModuleOp, op: MatmulOperator) -> tuple[list[Shape], Sizes]:
        """In size symbols, and the values of those."""
        program = TensorProgram.of(functions_of(module)[_ENTRY])
        symbols = program.signature.bind([shape for _, shape in self.shapes])
        return [program.shapes[value] for value in op.inputs], symbols

    def catlass_target(self) -> Target:
        return Target.of(self._fused(MatmulClauses())[1], self.problem())

    def time_us(self, clauses: MatmulClauses) -> float | str:
        """The modelled time, or why the compiler refuses these clauses."""
        try:
            return profile(self._scheduled(clauses)[0], _ENTRY, shapes=dict(self.shapes)).time_us
        except CompileError as error:
            return error.message


def matmuls_in(function: FuncOp) -> list[MatmulOperator]:
    """Those on tensors. Partial products are left alone, as their split is in their type."""
    matmuls = (op for op in function.walk() if isinstance(op, MatmulOperator))
    return [op for op in matmuls if op.results and "partial" not in op.properties]


def isolate(module: ModuleOp, name: str, given: Mapping[str, Sequence[int]]) -> list[Isolated]:
    """Each of `matmuls_in` a function. Chains are fused first, so that each is one neighbour."""
    FuseRowsPass().apply(make_context(), fused := module.clone())
    function = functions_of(fused)[name]
    ops = matmuls_in(function)
    shapes: Shapes = shapes_in(function, given) if ops else {}
    return [Isolated.of(op, fused, shapes) for op in ops]


def shapes_in(function: FuncOp, given: Mapping[str, Sequence[int]]) -> Shapes:
    """Of every value, in a call with the given shapes for the arguments that have a `?`."""
    program = TensorProgram.of(function)
    sizes = program.signature.bind(program.signature.complete(given))
    return {
        value: tuple(evaluate(size, sizes) for size in shape)
        for value, shape in program.shapes.items()
    }


def _matmul_of(module: ModuleOp) -> MatmulOperator:
    return next(op for op in module.walk() if isinstance(op, MatmulOperator))


def _producers(value: SSAValue) -> list[Operator]:
    op = value.owner
    is_transpose = isinstance(op, ConfusionTransposeOp) and not op.scenario.has_heads
    if isinstance(op, Operator) and (is_transpose or isinstance(op, ConvertLayoutOp | SwapAxesOp)):
        return [*_producers(op.inputs[0]), op]
    return []


def _consumers(op: Operator) -> list[Operator]:
    """Conversions and elementwise operators, each of which alone reads the one before."""
    users = {use.operation for use in op.output.uses}
    if len(users) != 1 or not isinstance(user := users.pop(), RowOperator | ConvertLayoutOp):
        return []
    reduces = isinstance(user, RowOperator) and user.computation.reduces
    if reduces or len(user.results) > 1 or shape_of(user.output) != shape_of(op.output):
        return []
    return [user, *_consumers(user)]
