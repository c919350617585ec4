"""Telling a kernel which of its arguments its launches make one buffer."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import BlockArgument, SSAValue

from ascend_dialect.builder.tracer import Tracer
from ascend_dialect.core.index import Index
from ascend_dialect.errors import CompileError
from ascend_dialect.interface.contract import KERNEL
from ascend_dialect.interface.functions import functions_of
from ascend_dialect.interface.kernel_defaults import argument_roles, launched_buffers, launches_in
from ascend_dialect.interface.roles import ABI_ROLES, Role, mark_argument, shared_buffer
from ascend_dialect.ops.attributes import static_bytes
from ascend_dialect.ops.structure.launch import LaunchOp


def mark_shared_buffers(module: ModuleOp) -> None:
    """Where a launch passes one buffer as an output and as another tensor, mark that in place."""
    functions, tracer = functions_of(module), Tracer()
    launches: dict[str, list[LaunchOp]] = defaultdict(list)
    for host in functions.values():
        for launch in launches_in(host) if KERNEL not in host.attributes else ():
            launches[launch.kernel_name].append(launch)
    for name, own in launches.items():
        kernel = functions[name]
        roles, parameters = argument_roles(kernel), launched_buffers(kernel)
        for launch in own:
            _mark_shared_buffers(kernel, roles, zip(launch.buffers, parameters), tracer)


def _mark_shared_buffers(
    kernel: FuncOp,
    roles: Sequence[Role | None],
    passed: Iterable[tuple[SSAValue, BlockArgument]],
    tracer: Tracer,
) -> None:
    by_start: dict[tuple[SSAValue, Index], list[BlockArgument]] = defaultdict(list)
    for buffer, parameter in passed:
        if static_bytes(buffer) != 0 and roles[parameter.index] not in ABI_ROLES:
            # A buffer that is chosen at run time is left to the checker.
            with suppress(CompileError):
                place = tracer.place(buffer)
                by_start[shared_buffer(place.root), place.byte_offset].append(parameter)
    for first, *others in by_start.values():
        if all(roles[parameter.index] is Role.INPUT for parameter in (first, *others)):
            continue
        for other in others:
            kept, merged = (kernel.args.index(shared_buffer(value)) for value in (first, other))
            if kept != merged:
                mark_argument(kernel, merged, in_place=kept)
