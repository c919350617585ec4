"""Choosing the clauses of each matmul by the timing model. See docs/tuning.md."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from io import StringIO
from itertools import product
from typing import Any

from tqdm import tqdm
from xdsl.dialects.builtin import ModuleOp
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from ascend_dialect.errors import CompileError, InputError, Location
from ascend_dialect.interface.stages import Stage, stage_of
from ascend_dialect.lowering.pipeline import lower
from ascend_dialect.ops.operators.clauses import MatmulClauses
from ascend_dialect.ops.operators.grouped import GroupedMmadOp
from ascend_dialect.ops.operators.scheduled import MatmulOperator
from ascend_dialect.ops.operators.widening import WideningMmadOp
from ascend_dialect.passes.tiling.matmul_tiles import MatmulProblem, complete, splits_for
from ascend_dialect.reader.modules import require_module
from ascend_dialect.runtime.program import Program
from ascend_dialect.runtime.timing import profile
from ascend_dialect.runtime.tuner.catlass import default_clauses
from ascend_dialect.runtime.tuner.isolation import Isolated, isolate, matmuls_in
from ascend_dialect.runtime.tuner.results import MatmulTuning, Tuning
from ascend_dialect.runtime.tuner.search import BUDGET, Candidate, Evaluate, Refusal, Search

__all__ = ["MatmulTuning", "Tuning", "tune"]

_WRITTEN, _DEFAULT = "as written", "our default"
_BASELINES = 3


def tune(
    module: ModuleOp,
    name: str,
    *,
    shapes: Mapping[str, Sequence[int]] | None = None,
    chip: str | None = None,
    cores: int | None = None,
    candidates: Sequence[MatmulClauses] = (),
    budget: int = BUDGET,
    executor: Executor | None = None,
    progress: bool = False,
) -> Tuning:
    """Search the clauses of each matmul, of whatever kind, in the function `name`.

    For each distinct matmul, the clauses as written, both defaults and all `candidates` are
    modelled, and up to `budget` more. They go to `executor` if there is one, which does not change
    the result. `progress` draws a bar on a terminal.

    `shapes` gives the arguments that have a `?`. What is found then holds for those sizes alone, so
    tune the result's `module` again for each further size.
    """
    require_module(module)
    if not isinstance(budget, int) or budget < 0:  # pyright: ignore[reportUnnecessaryIsInstance]
        raise InputError(f"the budget must be a count of candidates, but it is {budget!r}")
    if (stage := stage_of(module)) is not Stage.OPS:
        message = f"the tiles of this module are fixed, as it is at the {stage} stage"
        raise CompileError(message, module, ["tune it at the ops stage"])
    program = Program(lower(module, str(Stage.OPS), chip, cores))
    program.signature(name)
    function, tuned = program.functions[name], program.module
    ops, isolated = matmuls_in(function), isolate(tuned, name, shapes or {})
    for op, candidate in product(ops, candidates):
        _check(op, candidate)

    searches: dict[Isolated, MatmulTuning] = {}
    with tqdm(
        desc=f"tuning @{name}",
        total=len(set(isolated)) * (budget + len(candidates) + _BASELINES),
        unit=" kernels",
        leave=False,
        disable=None if progress else True,
    ) as bar:
        for op, alone in zip(ops, isolated):
            if alone not in searches:
                evaluate = partial(_evaluate, alone, executor, bar.update)
                searches[alone] = _search(op, alone, evaluate, candidates, budget)

    found = [replace(searches[alone], location=Location.of(op)) for op, alone in zip(ops, isolated)]
    misfits = [op for op, alone in zip(ops, isolated) if not _compiles(alone, op.schedule)]
    for op in misfits:
        op.set_schedule(MatmulClauses())
    original = time = profile(tuned, name, shapes=shapes).time_us
    for number, (op, each) in enumerate(zip(ops, found)):
        written, former = op.schedule, each.baselines.get(_WRITTEN, each.baselines[_DEFAULT])
        op.set_schedule(_rescheduled(written, each.sizes, each.clauses))
        # What a neighbour leaves in L2 can reverse a close call, so the whole has the last word.
        before, time = time, profile(tuned, name, shapes=shapes).time_us
        if time > before:
            op.set_schedule(_rescheduled(written, each.sizes, former.clauses))
            found[number], time = replace(each, clauses=former.clauses), before
    original_us = None if misfits else original
    return Tuning(
        name, program.chip.name, f"{tuned!s}\n", time, original_us, found, _located(tuned)
    )


def _rescheduled(
    written: MatmulClauses, sizes: Mapping[str, int], clauses: MatmulClauses
) -> MatmulClauses:
    return written.with_case(sizes, clauses) if sizes else clauses


def _located(module: ModuleOp) -> str:
    Printer(text := StringIO(), print_debuginfo=True).print_op(module)
    return text.getvalue()


def _compiles(alone: Isolated, clauses: MatmulClauses) -> bool:
    try:
        return not clauses.names or bool(alone.compiled(clauses))
    except CompileError:
        return False


def _check(op: MatmulOperator, candidate: MatmulClauses) -> None:
    if candidate.cases:
        raise InputError(f"candidate '{candidate}': a candidate cannot have cases", op)
    written = op.schedule
    op.set_schedule(candidate)
    try:
        op.verify_types()
    except VerifyException as error:
        raise InputError(f"candidate '{candidate}': {error}", op) from None
    op.set_schedule(written)


def _evaluate(
    alone: Isolated,
    executor: Executor | None,
    advance: Callable[[], object],
    batch: Sequence[MatmulClauses],
) -> Iterator[float | str]:
    for outcome in (map if executor is None else executor.map)(alone.time_us, batch):
        advance()
        yield outcome


def _search(
    op: MatmulOperator,
    alone: Isolated,
    evaluate: Evaluate,
    candidates: Sequence[MatmulClauses],
    budget: int,
) -> MatmulTuning:
    problem, sizes, written = alone.problem(), alone.open_sizes(), op.schedule
    fixed: dict[str, Any] = {x: False for x in ("preload", "pad") if x not in op.SCHEDULED_BY}
    if sizes:
        # These add launches, so they cannot differ from one size of a `?` to another.
        fixed |= {"pad": written.pad, "split_k": written.split_k}
    catlass = replace(default_clauses(problem), **fixed)
    named = {_DEFAULT: alone.compiled(MatmulClauses(**fixed)), "CATLASS default": catlass}
    general = replace(written, cases=())
    own = alone.compiled(written) if _compiles(alone, written) else complete(problem, general)
    if general.names or own != named[_DEFAULT]:
        named = {_WRITTEN: own} | named
    allowed = [each for each in candidates if replace(each, **fixed) == each]
    others = [complete(problem, each) for each in (replace(catlass, swizzle=None), *allowed)]
    splits = splits_for(problem) if not sizes and "split_k" in op.SCHEDULED_BY else []
    search = Search(problem, evaluate, budget, splits, fixed)
    search.run([*named.values(), *others])
    if named[_DEFAULT] not in search.times:
        raise CompileError(search.refused[named[_DEFAULT]].reason, op)
    disallowed = [
        Refusal(each, f"{each}: with a ?, pad and split_k stay as the op has them", None, True)
        for each in candidates
        if each not in allowed
    ]
    target = alone.catlass_target()
    ranking, times = search.ranking, search.times
    return MatmulTuning(
        _describe(op, problem),
        Location.of(op),
        ranking[0].clauses,
        ranking,
        {label: Candidate(each, times[each]) for label, each in named.items() if each in times},
        [*disallowed, *search.refused.values()],
        len(search.pruned),
        search.passed_over,
        target.kernel is not None,
        sizes,
        target,
    )


def _describe(op: MatmulOperator, problem: MatmulProblem) -> str:
    batch = f"{problem.batch} x " if problem.batch > 1 else ""
    layouts = f"{problem.a_layout.order.name} x {problem.b_layout.order.name}"
    text = f"{batch}{problem.m}x{problem.n}x{problem.k} (MxNxK) {problem.element}, {layouts}"
    if isinstance(op, WideningMmadOp):
        return f"{text}, with {op.weight_element} weights"
    return f"{text}, as equal groups" if isinstance(op, GroupedMmadOp) else text
