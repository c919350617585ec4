"""Cutting one matmul out of a function, so that a candidate costs the lowering of little else."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import SSAValue

from ascend_dialect.errors import CompileError
from ascend_dialect.interface.functions import functions_of
from ascend_dialect.interface.signature import evaluate
from ascend_dialect.interface.tensor_program import TensorProgram
from ascend_dialect.ops.operators.base import Operator
from ascend_dialect.ops.operators.clauses import MatmulClauses
from ascend_dialect.ops.operators.layouts import ConvertLayoutOp, SwapAxesOp
from ascend_dialect.ops.operators.matmul import BlockMmadOp
from ascend_dialect.ops.operators.rows import DequantOp
from ascend_dialect.ops.operators.transpose import ConfusionTransposeOp
from ascend_dialect.passes.tensor.fold_layouts import FoldLayoutsPass
from ascend_dialect.passes.tiling.matmul_tiles import MatmulProblem
from ascend_dialect.reader.context import make_context
from ascend_dialect.reader.parsing import parse
from ascend_dialect.runtime.timing import profile

_ENTRY = "matmul"

Shapes = Mapping[SSAValue, tuple[int, ...]]


@dataclass(frozen=True)
class Isolated:
    """A matmul with the neighbours that it can absorb, as plain data that any executor can send."""

    text: str
    shapes: tuple[tuple[str, tuple[int, ...]], ...]

    @staticmethod
    def of(op: BlockMmadOp, module: ModuleOp, shapes: Shapes) -> Isolated:
        ops = [*dict.fromkeys(p for x in op.inputs for p in _producers(x)), op, *_consumers(op)]
        made = {each.output for each in ops}
        inputs = list(dict.fromkeys(x for each in ops for x in each.inputs if x not in made))
        function = FuncOp(_ENTRY, ([value.type for value in inputs], [ops[-1].output.type]))
        copies: dict[SSAValue, SSAValue] = dict(zip(inputs, function.args))
        for each in ops:
            function.body.block.add_op(copy := each.clone(copies))
            copy.results[0].name_hint = None
        function.body.block.add_op(ReturnOp(copies[ops[-1].output]))
        named = tuple((f"arg{number}", shapes[value]) for number, value in enumerate(inputs))
        return Isolated(str(ModuleOp([function], dict(module.attributes))), named)

    def _scheduled(self, clauses: MatmulClauses) -> tuple[ModuleOp, BlockMmadOp]:
        module = parse(self.text)
        op = _matmul_of(module)
        op.set_schedule(clauses)
        return module, op

    def problem(self) -> MatmulProblem:
        """With the real sizes, and the layouts that the matmul reads in the end."""
        module, _ = self._scheduled(MatmulClauses())
        FoldLayoutsPass().apply(make_context(), module)
        op, shapes = _matmul_of(module), shapes_in(functions_of(module)[_ENTRY], dict(self.shapes))
        return MatmulProblem.of(op, [shapes[value] for value in op.inputs])

    def time_us(self, clauses: MatmulClauses) -> float | str:
        """The modelled time, or why the compiler refuses these clauses."""
        try:
            return profile(self._scheduled(clauses)[0], _ENTRY, shapes=dict(self.shapes)).time_us
        except CompileError as error:
            return error.message


def shapes_in(function: FuncOp, given: Mapping[str, Sequence[int]]) -> Shapes:
    """Of every value, in a call with the given shapes for the arguments that have a `?`."""
    program = TensorProgram.of(function)
    sizes = program.signature.bind(program.signature.complete(given))
    return {
        value: tuple(evaluate(size, sizes) for size in shape)
        for value, shape in program.shapes.items()
    }


def _matmul_of(module: ModuleOp) -> BlockMmadOp:
    return next(op for op in module.walk() if isinstance(op, BlockMmadOp))


def _producers(value: SSAValue) -> list[Operator]:
    op = value.owner
    is_transpose = isinstance(op, ConfusionTransposeOp) and not op.scenario.has_heads
    if isinstance(op, Operator) and (is_transpose or isinstance(op, ConvertLayoutOp | SwapAxesOp)):
        return [*_producers(op.inputs[0]), op]
    return []


def _consumers(op: Operator) -> list[Operator]:
    user = op.output.get_user_of_unique_use()
    return [user, *_consumers(user)] if isinstance(user, DequantOp | ConvertLayoutOp) else []
