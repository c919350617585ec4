"""What `ascend-run` says of the launches of lowered IR: their grids, tiles and memory."""

from __future__ import annotations

from collections.abc import Iterator

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp

from ascend_dialect.builder.walks import tiling_key_of
from ascend_dialect.errors import format_bytes
from ascend_dialect.hardware.chips import Space
from ascend_dialect.interface.contract import kernels_of, kind_of
from ascend_dialect.ops.attributes import element_of, shape_of
from ascend_dialect.ops.operators.scheduled import MatmulOperator
from ascend_dialect.ops.structure.buffers import AllocOp
from ascend_dialect.runtime.program import Launch, Plan, Program
from ascend_dialect.tools.report import Report, count, say

Schedules = dict[tuple[str, int | None], str]
"""The clauses of each kernel's matmul, by its name and the tiling key that selects them."""

_MOST_BUFFERS = 6


def schedules_in(module: ModuleOp) -> Schedules:
    """Only the `grid` stage has them: they are not chosen before it, and are loops after it."""
    return {
        (kernel.sym_name.data, tiling_key_of(op)): str(op.schedule)
        for kernel in kernels_of(module)
        for op in kernel.walk()
        if isinstance(op, MatmulOperator) and str(op.schedule)
    }


def report_launches(report: Report, program: Program, plan: Plan, schedules: Schedules) -> None:
    """Each launch with its tiles and its memory, and the buffers if there is only one launch."""
    for launch in plan.launches:
        kernel, key = program.functions[launch.kernel], launch.tiling_key
        kind = kind_of(kernel).value
        report.record_launch(launch.kernel, kind, launch.blocks, launch.threads, key)
        grid = count(launch.blocks, f"{kind} block")
        grid += "" if launch.threads is None else f" of {count(launch.threads, 'thread')}"
        grid += f", tiling key {key}" if len(program.contract(launch.kernel).keys) > 1 else ""
        say("launch", f"@{launch.kernel}: {grid}")
        if tiles := schedules.get((launch.kernel, key)) or schedules.get((launch.kernel, None)):
            say("tiles", tiles)
        memories = list(_memories(program, kernel, launch))
        if len(plan.launches) == 1:
            for space, used, buffers in memories:
                say(space.name, f"{used}: {buffers}")
        elif memories:
            say("memory", ", ".join(f"{space.name} {used}" for space, used, _ in memories))
    if plan.workspace_bytes:
        say("GM", f"{format_bytes(plan.workspace_bytes)} of workspace")


def _memories(program: Program, kernel: FuncOp, launch: Launch) -> Iterator[tuple[Space, str, str]]:
    every = (op for op in kernel.walk() if isinstance(op, AllocOp))
    allocs = [op for op in every if tiling_key_of(op) in (None, launch.tiling_key)]
    for space in Space:
        if here := [op for op in allocs if op.space is space]:
            sizes = [op.copy_bytes * op.copy_count for op in here]
            ends = [op.address + size for op, size in zip(here, sizes) if op.address is not None]
            used = max(ends) if len(ends) == len(here) else sum(sizes)
            buffers = ", ".join(map(_buffer, here[:_MOST_BUFFERS]))
            more = f" and {len(here) - _MOST_BUFFERS} more" if len(here) > _MOST_BUFFERS else ""
            capacity = format_bytes(program.chip.capacity(space))
            yield space, f"{format_bytes(used)} of {capacity}", buffers + more


def _buffer(op: AllocOp) -> str:
    value = op.result
    type = "x".join(map(str, (*shape_of(value), element_of(value))))
    copies = f" x {op.copy_count}" if op.copy_count > 1 else ""
    return f"%{value.name_hint} {type}{copies}" if value.name_hint else f"{type}{copies}"
