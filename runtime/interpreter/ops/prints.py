"""`ascend.print`: a look at memory that the checks and the recording know nothing of."""

from __future__ import annotations

from typing import Any

import numpy as np

from ascend_dialect.core.layout import ND
from ascend_dialect.errors import InputError
from ascend_dialect.ops.attributes import element_of
from ascend_dialect.ops.names import value_name
from ascend_dialect.ops.structure.debug import PrintOp
from ascend_dialect.runtime.data.arrays import Array, dtype_of
from ascend_dialect.runtime.interpreter.checks.events import Indices
from ascend_dialect.runtime.interpreter.checks.reports import running
from ascend_dialect.runtime.interpreter.footprints import tile_of
from ascend_dialect.runtime.interpreter.machine import Core
from ascend_dialect.runtime.interpreter.marks import bits_dtype
from ascend_dialect.runtime.interpreter.memory import Buffer
from ascend_dialect.runtime.interpreter.printing import Printed


def run_print(op: PrintOp, core: Core, indices: Indices, value: Any) -> None:
    """`value` is a `Buffer` or a number. A buffer without sizes is shown as one row."""
    place = core.place
    if isinstance(value, Buffer):
        name, space = value.root.name, value.memories[0].space
        values, undefined = _contents(op, value, core.half)
    else:
        name, space = value_name(op.value, "the value"), None
        values, undefined = np.array(value), np.array(False)
    core.run.on_print(
        Printed(
            label=op.label.data,
            name=name,
            space=space,
            values=values,
            undefined=undefined,
            core=str(place),
            block=place.block,
            iteration=tuple(indices),
            location=place.speller.location(op, indices),
            context=running(op, place, indices),
        )
    )


def _contents(op: PrintOp, buffer: Buffer, half: int) -> tuple[Array, Array]:
    element, memory = element_of(op.value), buffer.memories[half]
    tile, offset = tile_of(buffer.view or ND.view((buffer.size // element.size,)), element.size)
    if any(offset + footprint.end > buffer.size for footprint in tile.footprints):
        raise InputError(f"{op.name}: the tile does not fit in {buffer.root.name}", op)
    start = buffer.start + offset
    values = tile.read(memory.data, start, dtype_of(element)).copy()
    if memory.undefined is None:
        return values, np.zeros(values.shape, bool)
    return values, tile.read(memory.undefined, start, bits_dtype(element.size)) != 0
