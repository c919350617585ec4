"""What `ascend-run` says of a run of Ascend C, whether of a file or of a project."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from ascend_dialect.frontends.ascendc.execution import Execution
from ascend_dialect.interface.signature import TensorSpec
from ascend_dialect.runtime.data.arrays import Array
from ascend_dialect.runtime.data.files import TensorFile
from ascend_dialect.runtime.validation.compare import Tolerance, compare
from ascend_dialect.runtime.validation.differential import ResultError
from ascend_dialect.tools.report import Report, count, say


def report_execution(report: Report, execution: Execution, key: int | None) -> None:
    report.record_engine("interpreter")
    report.warnings += execution.warnings
    for each in execution.device.launches:
        report.record_launch(each.kernel, each.kind, each.blocks, each.threads or None, key)
    for launch, times in Counter(execution.device.launches).items():
        repeated = f", {times} times" * (times > 1)
        blocks = count(launch.blocks, f"{launch.kind} block")
        if launch.threads:
            blocks = f"{count(launch.blocks, 'block')} of {count(launch.threads, 'SIMT thread')}"
        say("launch", f"{launch.kernel}: {blocks}{repeated}")


def report_result(
    report: Report, spec: TensorSpec, result: Array, expected: TensorFile | None, rtol: float | None
) -> None:
    """Raises `ResultError` if the result is not the expected one."""
    if expected is None:
        return report.result(spec, result.shape)
    tolerance, source = Tolerance.of(spec.element), expected.described_as(spec)
    if rtol is not None:
        tolerance = replace(tolerance, rtol=rtol)
    comparison = compare(result, expected.value_as(spec, result.shape), tolerance)
    if not comparison:
        summary, *worst = str(comparison).split("\n")
        message = f"{spec.name} differs from {source}: {summary}"
        raise ResultError(message, notes=map(str.strip, worst))
    report.result(spec, result.shape, comparison, source)


def say_verdict(execution: Execution, detail: str) -> None:
    warnings = f"; see the {count(len(execution.warnings), 'warning')}" * bool(execution.warnings)
    say("", f"OK: the checker found no race, deadlock or bad access{detail}{warnings}")


def what_agrees(compared: Collection[str]) -> str:
    if not compared:
        return ", and no result was compared (see --expect)"
    return f", and {', '.join(compared)} agree{'s' * (len(compared) == 1)}"
