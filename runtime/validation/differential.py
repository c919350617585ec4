"""Running a function on fixed inputs, and judging its results: once, or after every pass."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ascend_dialect.core.elements import BF16
from ascend_dialect.errors import AscendError, KernelError
from ascend_dialect.interface.contract import KernelKind, kind_of
from ascend_dialect.interface.functions import works_on_tensors
from ascend_dialect.interface.signature import spell_shape
from ascend_dialect.interface.stages import Stage, stage_of
from ascend_dialect.ops.attributes import element_of
from ascend_dialect.ops.operators.attention import AttentionOp
from ascend_dialect.ops.operators.map import RowOperator
from ascend_dialect.ops.operators.scheduled import MatmulOperator
from ascend_dialect.reader.parsing import parse
from ascend_dialect.runtime.data.binding import Value
from ascend_dialect.runtime.engine import Engine
from ascend_dialect.runtime.interpreter import Interpreter
from ascend_dialect.runtime.program import Program
from ascend_dialect.runtime.validation.compare import Comparison, Tolerance, compare, tolerances_of

_LEAST_ABSOLUTE_FLOOR = Tolerance.of(BF16).floor
"""A tolerance with a lower floor is purely relative: nothing cancels on the way to its result."""


class ResultError(AscendError):
    """A run finished, but a result is not what it should be."""


@dataclass(frozen=True)
class Expectation:
    value: Value
    source: str
    """Where it came from, as in "differs from SOURCE"."""


@dataclass
class DifferentialRun:
    """One call of a function, and what it should return at every stage and on every engine."""

    program: Program
    entry: str
    inputs: Sequence[Value]
    expected: dict[str, Expectation] = field(default_factory=dict[str, Expectation])
    """By the name of the result."""
    rtol: float | None = None
    reference: Program | None = None
    """An earlier form of the function than `program`, which says what rounding to allow."""

    @cached_property
    def names(self) -> list[str]:
        return [spec.name for spec in self.program.signature(self.entry).results]

    def run(self, engine: Engine) -> dict[str, Value]:
        results = engine.call(self.entry, *self.inputs)
        return dict(zip(self.names, [results] if len(self.names) == 1 else results, strict=True))

    def expect_results_of(self, engine: Engine, source: str) -> None:
        """Hold each result that has no expected value yet to what `engine` gives."""
        if len(self.expected) < len(self.names):
            for name, value in self.run(engine).items():
                self.expected.setdefault(name, Expectation(value, source))

    def judge(self, results: Mapping[str, Value], module: ModuleOp) -> dict[str, Comparison]:
        """Compare the results of running `module`, and raise `ResultError` if any is wrong."""
        comparisons: dict[str, Comparison] = {}
        function = self.program.functions[self.entry]
        for number, name in enumerate(self.names):
            if name not in self.expected:
                continue
            got, want, source = results[name], self.expected[name].value, self.expected[name].source
            if got.shape != want.shape:
                shapes = f"{spell_shape(got.shape)}, but {spell_shape(want.shape)}"
                raise ResultError(f"{name} is {shapes} in {source}", function)
            comparison = comparisons[name] = compare(got, want, self.tolerance(number, want))
            if not comparison.passed:
                count = f"{comparison.wrong} of {comparison.total} elements of {name}"
                message = f"{count} differ from {source} (tolerance: {comparison.tolerance})"
                raise ResultError(message, function, self._worst(number, comparison, module))
        return comparisons

    def tolerance(self, number: int, want: Value) -> Tolerance:
        """For result `number`, which should be `want`."""
        program = self.reference or self.program
        signature = program.signature(self.entry)
        function, element = program.functions[self.entry], signature.results[number].element
        shapes = [value.shape for value in self.inputs]
        if works_on_tensors(function):
            tolerance = tolerances_of(function, signature.bind(shapes))[number]
            roundings = sum(map(_roundings_in, function.walk()))
        else:
            # A lowered function no longer says what K is, but it is an axis of some input.
            tolerance = Tolerance.of(element, max((n for s in shapes for n in s[-2:]), default=0))
            kernels = (program.functions[k] for k in signature.kernels if k in program.kernels)
            kinds = [kind_of(kernel) for kernel in kernels]
            roundings = len(kinds) * (KernelKind.CUBE in kinds or KernelKind.MIX in kinds)
        if self.rtol is not None:
            return replace(tolerance, rtol=self.rtol)
        if not tolerance.rtol:
            # An expected value of a wider type was never rounded to the result's.
            return Tolerance.of(element) if want.dtype.itemsize > element.size else tolerance
        if roundings < 2 or tolerance.floor < _LEAST_ABSOLUTE_FLOOR:
            return tolerance
        # An intermediate rounded the other way moves a sum by a part of its terms, not of itself.
        return replace(tolerance, floor=max(tolerance.floor, _typical_size(want)))

    def _worst(self, number: int, comparison: Comparison, module: ModuleOp) -> list[str]:
        """The worst elements. A second run, on the interpreter, tells which core wrote each."""
        witness, fault = Interpreter(module), list[str]()
        if Stage.OPS < stage_of(module) < Stage.LOOPS:
            try:
                self.run(witness)
            except KernelError as error:
                fault = [f"the interpreter finds a fault at {error.location}: {error.message}"]
        notes: list[str] = []
        for mismatch in comparison.worst:
            writer = None if fault else witness.writer_of(number, mismatch.position)
            name = self.names[number] if mismatch.position else ""
            notes.append(f"{name}{mismatch}" + (f"; {writer}" if writer else ""))
        return notes + fault

    def after_each(
        self,
        start: ModuleOp,
        steps: Iterable[tuple[str, ModuleOp]],
        engine_for: Callable[[ModuleOp], Engine],
    ) -> Iterator[tuple[str, bool]]:
        """Judge the module that each named pass leaves, as read back from its text.

        Yields each name, and whether the pass changed anything. An error names the first bad pass.
        """
        # No pass is to blame for what was wrong before the first.
        self.judge(self.run(engine_for(start)), start)
        previous = str(start)
        for name, module in steps:
            text = str(module)
            try:
                if text != previous:
                    saved = parse(text, f"<after {name}>")
                    self.judge(self.run(engine_for(saved)), saved)
            except AscendError as error:
                error.message = f"the first bad pass is {name}: {error.message}"
                raise
            yield name, text != previous
            previous = text


def _roundings_in(op: Operation) -> int:
    """Places where a float that may be inexact is rounded and then used again."""
    if isinstance(op, RowOperator) and element_of(op.inputs[0]).is_float:
        return 1 + op.computation.reduces
    return int(isinstance(op, AttentionOp | MatmulOperator))


def _typical_size(value: Value) -> float:
    magnitudes = np.abs(np.asarray(value, np.float32))
    finite = magnitudes[np.isfinite(magnitudes)]
    return float(finite.mean(dtype=np.float64)) if finite.size else 0.0
