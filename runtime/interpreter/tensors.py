"""Running a function on tensors: the reference that every later stage must match."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

import numpy as np
from xdsl.dialects.func import FuncOp

from ascend_dialect.hardware.abi import encode_shape_out
from ascend_dialect.interface.signature import Sizes, evaluate
from ascend_dialect.interface.tensor_program import TensorProgram
from ascend_dialect.ops.attributes import element_of
from ascend_dialect.runtime.data.arrays import Array, to_logical, to_physical
from ascend_dialect.runtime.data.binding import require_memory
from ascend_dialect.runtime.interpreter.machine import Run
from ascend_dialect.runtime.interpreter.operators import evaluate_operator
from ascend_dialect.runtime.interpreter.ops.instructions import BYTES_PER_STEP


def run_on_tensors(run: Run, function: FuncOp, buffers: Sequence[Array], sizes: Sizes) -> None:
    """`buffers` are those of a host function with the same signature."""
    program, arguments = TensorProgram.of(function), function.args
    signature = program.signature
    values: dict[object, Array] = {
        argument: to_logical(buffer, spec.shape_for(sizes), spec.layout)
        for argument, spec, buffer in zip(arguments, signature.inputs, buffers)
    }
    last_users = {value: op for op in program.operators for value in op.inputs}
    for op in program.operators:
        sized = [tuple(evaluate(size, sizes) for size in program.shapes[x]) for x in op.results]
        byte_count = sum(prod(shape) * element_of(x).size for x, shape in zip(op.results, sized))
        require_memory(byte_count, op.name)
        run.spend(1 + byte_count // BYTES_PER_STEP)
        values |= zip(op.results, evaluate_operator(op, [values[x] for x in op.inputs], sized))
        for value in op.inputs:
            if last_users[value] is op and value not in program.returned:
                values.pop(value, None)
    shapes: list[tuple[str, Sequence[int]]] = []
    for spec, value, buffer in zip(signature.results, program.returned, buffers[len(arguments) :]):
        result = values[value]
        if spec.is_data_dependent:
            buffer[: len(result)] = result
            shapes.append((spec.element.name, result.shape))
        else:
            buffer[...] = to_physical(result, spec.layout)
    if shapes:
        buffers[-2][...] = np.frombuffer(encode_shape_out(shapes), "<u8")
