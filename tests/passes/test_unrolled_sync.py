"""Sync in long unrolled kernels is right, and the work of inserting it is linear."""

from collections import Counter
from itertools import combinations
from random import Random

import numpy as np
import pytest
from mutation.oracle import flag_counts
from xdsl.context import Context

from ascend_dialect import parse
from ascend_dialect.interface.contract import kernels_of
from ascend_dialect.lowering import lower
from ascend_dialect.ops.instructions.base import Instruction
from ascend_dialect.passes.analysis.numbering import KernelNumbering
from ascend_dialect.passes.memory.plan_memory import PlanMemoryPass
from ascend_dialect.passes.sync.accesses import accesses_of
from ascend_dialect.passes.sync.dependences import Dependences
from ascend_dialect.passes.sync.ordering import Ordering
from benchmarks.unrolled import FORMS, unrolled
from support import kernels


def assert_doubles(module, instructions):
    x = np.random.default_rng(0).standard_normal(instructions // 3 * 16).astype(np.float16)
    np.testing.assert_array_equal(kernels.run(module, x), x + x)


@pytest.mark.parametrize("form", FORMS)
def test_three_times_the_instructions_take_about_three_times_the_steps(form, monkeypatch):
    steps = Counter()

    def count_calls(owner, name):
        method = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *x: steps.update([(name, size)]) or method(*x))

    count_calls(Dependences, "_test")
    count_calls(Ordering, "_start")
    for size in (90, 270):
        module = lower(parse(unrolled(form, size)), "instructions")
    assert_doubles(module, 270)
    for name in ("_test", "_start"):
        assert 0 < steps[name, 270] <= 4.5 * steps[name, 90], steps


def test_a_kernel_of_1200_instructions_has_only_the_flags_that_it_needs():
    module = lower(parse(unrolled("two buffers in turn", 1200)), "instructions")
    assert_doubles(module, 1200)
    # Each tile is handed on twice, and all but the last two hand their buffer back.
    assert flag_counts(kernels_of(module)[0]) == {"MTE2_V": 800, "V_MTE3": 800, "MTE3_MTE2": 796}


@pytest.mark.parametrize("seed", range(6))
def test_testing_accesses_in_groups_finds_what_testing_each_pair_does(seed):
    random, lines = Random(seed), []
    for n in range(12):
        ub, gm = f"%t[%u{n}]", f"%y[%g{n}]"
        lines.append(f"""
        %u{n} = arith.addi %near, %c{16 * random.randrange(8)} : index
        %g{n} = arith.addi %far, %c{16 * random.randrange(8)} : index
        ascend.data_copy {random.choice([f"{ub}, {gm}", f"{gm}, {ub}"])} blocks = 2""")
    body = f"""
    %ts = ascend.alloc copies {1 + seed % 2} : ub<1024xf16>
    scf.for %i = %c0 to %c4 step %c1 {{
      %t = ascend.slot %ts[%i]
      %near = arith.muli %i, %c{random.choice([64, 160])} : index
      %far = arith.muli %i, %c{random.choice([32, 96, 160])} : index
      {"".join(lines)}
    }}"""
    PlanMemoryPass().apply(Context(), module := kernels.kernel("%y: memref<1024xf16>", body))
    numbering = KernelNumbering(kernels_of(module)[0])
    ops = (op for op in numbering.start if isinstance(op, Instruction))
    accesses = [access for op in ops for access in accesses_of(op, numbering)]
    in_pairs = {x for two in combinations(accesses, 2) for x in Dependences(two, [], numbering)}
    assert set(Dependences(accesses, [], numbering)) == in_pairs != set()
