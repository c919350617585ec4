"""What becomes of one source text. Only a result or an `AscendError` may come of it."""

import io
from contextlib import suppress

from ascend_dialect import AscendError, KernelError, parse
from ascend_dialect.interface.signature import evaluate
from ascend_dialect.interface.stages import Stage, stage_of
from ascend_dialect.lowering import lower
from ascend_dialect.reader.context import make_context
from ascend_dialect.runtime import Interpreter, NativeEngine, profile
from ascend_dialect.runtime.data.inputs import random_inputs
from ascend_dialect.runtime.interpreter import StepLimitError
from ascend_dialect.runtime.program import Program
from ascend_dialect.runtime.validation.differential import DifferentialRun
from ascend_dialect.tools.universe import UNIVERSE

MAX_STEPS = 100_000
LARGEST_RUN = 1 << 20
"""In bytes. A larger program is lowered, planned and profiled, but would only be slow to run."""
OUTCOMES = ("not parsed", "not lowered", "not run", "fault", "result")


def outcome_of(text):
    """One of `OUTCOMES`. Any exception is a finding, as are two runs that disagree."""
    try:
        source = parse(text)
    except AscendError as error:
        assert error.location is not None, error
        return "not parsed"
    parse_back(source)
    try:
        lowered = lower(source, to=str(max(Stage.INSTRUCTIONS, stage_of(source))))
    except AscendError:
        return "not lowered"
    parse_back(lowered)
    for target in UNIVERSE.all_targets.values():
        with suppress(AscendError):
            target()().emit(make_context(), source, io.StringIO())
    try:
        program = Program(source)
        outcomes = [run(program, entry, lowered) for entry in program.entries]
    except KernelError:
        return "fault"
    except AscendError:
        return "not run"
    return min(outcomes, key=OUTCOMES.index, default="not run")


def parse_back(module):
    try:
        parse(str(module))
    except AscendError as error:
        raise AssertionError(f"the printed module does not parse: {error}") from None


def run(program, entry, lowered):
    signature = program.signature(entry)
    shapes = {
        spec.name: [size if isinstance(size, int) else 21 for size in spec.shape]
        for spec in signature.inputs
    }
    checker = Interpreter(lowered, max_steps=MAX_STEPS)
    sizes, plan = signature.bind(list(shapes.values())), checker.plan(entry, shapes=shapes)
    with suppress(AscendError):
        profile(lowered, entry, shapes=shapes).table()
    tensors = (*signature.inputs, *signature.results)
    if plan.workspace_bytes + sum(evaluate(t.byte_count, sizes) for t in tensors) > LARGEST_RUN:
        return "not run"
    trial = DifferentialRun(program, entry, random_inputs(signature, shapes))
    is_generated = stage_of(program.module) is Stage.OPS
    if is_generated:
        trial.expect_results_of(Interpreter(program.module), "the ops semantics")
    try:
        results = trial.run(checker)
    except StepLimitError:
        return "not run"
    except AscendError as error:
        assert not is_generated, f"a generated kernel fails: {error}"
        if ends(trial, lowered):
            run_unchecked(trial, lowered)
        raise
    # At `loops` nothing checks that a result was written, so the engines may differ.
    if stage_of(lowered) is Stage.LOOPS:
        run_unchecked(trial, lowered)
        return "result"
    try:
        trial.judge(results, lowered)
        trial.expect_results_of(checker, "the interpreter")
        trial.judge(trial.run(NativeEngine(lowered, threads=1)), lowered)
    except AscendError as error:
        raise AssertionError(f"a program that passes the checks goes wrong: {error}") from None
    return "result"


def ends(trial, module):
    """Compiled code has no step budget, so it is given only what ends without the checks."""
    try:
        trial.run(Interpreter(module, check=False, max_steps=MAX_STEPS))
    except AscendError as error:
        return not isinstance(error, StepLimitError)
    return True


def run_unchecked(trial, module):
    with suppress(AscendError):
        trial.run(NativeEngine(module, threads=1))
