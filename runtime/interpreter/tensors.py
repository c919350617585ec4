"""Running a function on tensors: the reference that every later stage must match."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from math import prod

import numpy as np
from xdsl.dialects import scf
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.utils.hints import isa

from ascend_dialect.hardware.abi import encode_shape_out
from ascend_dialect.interface.kernel_calls import KernelCall
from ascend_dialect.interface.signature import Sizes, evaluate
from ascend_dialect.interface.tensor_program import TensorProgram
from ascend_dialect.ops.attributes import element_of, layout_of
from ascend_dialect.ops.operators.base import Operator
from ascend_dialect.ops.structure.host import CallKernelOp, stored_bytes
from ascend_dialect.runtime.data.arrays import Array, dtype_of, to_logical, to_physical
from ascend_dialect.runtime.data.binding import require_memory
from ascend_dialect.runtime.engine import Engine
from ascend_dialect.runtime.interpreter.machine import Run
from ascend_dialect.runtime.interpreter.operators import evaluate_operator
from ascend_dialect.runtime.interpreter.ops.actions import BYTES_PER_STEP


class _Evaluation:
    """The arrays of one call, each of which is dropped after its last use."""

    def __init__(self, run: Run, engine: Engine, program: TensorProgram, sizes: Sizes) -> None:
        self.run, self.engine, self.program, self.sizes = run, engine, program, sizes
        self.values: dict[SSAValue, Array] = {}
        self.steps: dict[Block | None, list[Operation]] = defaultdict(list)
        self.last_users: dict[SSAValue, Operation | None] = {}
        for op in program.steps:
            self.steps[op.parent].append(op)
            for value in op.operands:
                home = value.owner if isinstance(value.owner, Block) else value.owner.parent
                self.last_users[value] = (
                    None if home is None else home.find_ancestor_op_in_block(op)
                )
        self.last_users |= dict.fromkeys(program.returned)

    def block(self, block: Block, arguments: Sequence[Array]) -> list[Array]:
        """What it returns or yields. A loop's counter is not among `arguments`."""
        self.values |= zip(reversed(block.args), reversed(arguments))
        for op in self.steps[block]:
            if op is not block.last_op:
                self.values |= zip(op.results, self._step(op))
                for value in op.operands:
                    if self.last_users[value] is op:
                        self.values.pop(value, None)
        assert block.last_op is not None
        return [self.values[value] for value in block.last_op.operands]

    def _step(self, op: Operation) -> Sequence[Array]:
        program, sizes = self.program, self.sizes
        inputs = [self.values[x] for x in op.operands if x in program.shapes]
        if isinstance(op, scf.ForOp):
            for _ in range(evaluate(program.trips(op), sizes)):
                self.run.spend(1)
                inputs = self.block(op.body.block, inputs)
            return inputs
        sized = [tuple(evaluate(size, sizes) for size in program.shapes[x]) for x in op.results]
        byte_count = sum(prod(shape) * element_of(x).size for x, shape in zip(op.results, sized))
        require_memory(byte_count, op.name)
        self.run.spend(1 + byte_count // BYTES_PER_STEP)
        if isinstance(op, Operator):
            return evaluate_operator(op, inputs, sized)
        blank = [np.zeros(shape, dtype_of(element_of(x))) for x, shape in zip(op.results, sized)]
        if isinstance(op, CallKernelOp):
            return self._call(op, blank)
        if isa(value := op.properties.get("value"), DenseIntOrFPElementsAttr):
            return [np.frombuffer(stored_bytes(value), blank[0].dtype).reshape(sized[0])]
        return blank

    def _call(self, op: CallKernelOp, blank: Sequence[Array]) -> list[Array]:
        call, compiled, name = KernelCall.of(op), self.engine.program, op.kernel_name
        arrays = {**self.values, **dict(zip(op.results, blank))}
        buffers = {
            parameter: np.zeros(call.workspace_bytes, np.uint8)
            if tensor is None
            else np.array(to_physical(arrays[tensor], layout_of(tensor)), order="C")
            for parameter, tensor in call.tensors.items()
        }
        outputs = {tensor: parameter for parameter, tensor in call.tensors.items()}
        for result, parameter in call.updates.items():
            buffers[outputs[result]] = buffers[parameter]
        sizes = [evaluate(self.program.indices.size(x), self.sizes) for x in op.sizes]
        launch = compiled.launch_of(name, sizes)
        arguments: list[object] = compiled.contract(name).launch_arguments(
            op, buffers.values(), launch.tiling_fields.values(), tiling=lambda: launch.tiling_data
        )
        self.engine.launch(
            name, *arguments, blocks=launch.blocks, key=launch.tiling_key, threads=launch.threads
        )
        return [to_logical(buffers[outputs[x]], arrays[x].shape, layout_of(x)) for x in op.results]


def run_on_tensors(
    run: Run, engine: Engine, function: FuncOp, buffers: Sequence[Array], sizes: Sizes
) -> None:
    """`buffers` are those of a host function with the same signature. `engine` runs the kernels
    that are called."""
    program = TensorProgram.of(function)
    signature = program.signature
    arguments = [
        to_logical(buffer, spec.shape_for(sizes), spec.layout)
        for spec, buffer in zip(signature.inputs, buffers)
    ]
    results = _Evaluation(run, engine, program, sizes).block(function.body.block, arguments)
    shapes: list[tuple[str, Sequence[int]]] = []
    for spec, result, buffer in zip(signature.results, results, buffers[len(arguments) :]):
        if spec.is_data_dependent:
            buffer[: len(result)] = result
            shapes.append((spec.element.name, result.shape))
        else:
            buffer[...] = to_physical(result, spec.layout)
    if shapes:
        buffers[-2][...] = np.frombuffer(encode_shape_out(shapes), "<u8")
