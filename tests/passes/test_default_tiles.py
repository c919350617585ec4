"""The tiles that the compiler chooses when the user names none."""

from dataclasses import replace
from statistics import geometric_mean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ascend_dialect import get_chip, parse
from ascend_dialect.core.elements import BF16, F16, F32, I8
from ascend_dialect.core.layout import DN, ND, Layout, Order
from ascend_dialect.ops.operators.clauses import MatmulClauses
from ascend_dialect.passes.tiling.matmul_estimate import estimate_us
from ascend_dialect.passes.tiling.matmul_tiles import MatmulProblem, complete, misfit, with_split
from ascend_dialect.runtime import profile
from support import programs

sizes = st.integers(1, 300) | st.integers(1, 2**20)


@st.composite
def problems(draw):
    element = draw(st.sampled_from([F16, BF16, F32, I8]))
    layouts = st.sampled_from([ND, DN, Layout.of(Order.NZ, element)])
    chip = get_chip(draw(st.sampled_from(["910B4", "950"])), draw(st.sampled_from([None, 1, 1024])))
    shape = draw(st.sampled_from([1, 1, 3, 1000])), draw(sizes), draw(sizes), draw(sizes)
    return MatmulProblem(*shape, element, draw(layouts), draw(layouts), chip, draw(st.booleans()))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(problems(), st.booleans())
def test_the_choice_is_legal_and_either_tile_alone_completes_to_one_that_fits(problem, switch):
    chosen = complete(problem, MatmulClauses(shuffle_k=switch, pad=switch))
    assert (chosen.preload, chosen.shuffle_k, chosen.pad) == (False, switch, switch)
    for missing in ({}, {"l1": None}, {"l0": None}, {"swizzle": None}):
        given = replace(chosen, **missing)
        clauses = complete(problem, given)
        assert replace(clauses, **missing) == given
        assert misfit(problem, clauses.l1, clauses.l0) is None
        assert all(side > 0 and side % problem.unit == 0 for side in (*clauses.l1, *clauses.l0))
        assert clauses.l1[:2] == clauses.l0[:2] and clauses.l0[2] <= clauses.l1[2]


SHAPES = [(1, 768, 5120), (128, 256, 4096), (1024, 576, 6144), (333, 4608, 1024), (2048, 2048, 512)]


@pytest.mark.parametrize("layout", ["ND", "DN"])
def test_the_choice_beats_catlass_s_fixed_tiles_and_the_estimate_follows_the_model(layout):
    def modelled(shape, clauses):
        return profile(parse(programs.matmul(*shape, b=layout, clauses=str(clauses))), "f").time_us

    gains = []
    for shape in SHAPES:
        problem = MatmulProblem(1, *shape, F16, ND, Layout(Order[layout]), get_chip())
        chosen = complete(problem, with_split(problem, MatmulClauses()))
        time = modelled(shape, "")
        assert estimate_us(problem, chosen) == pytest.approx(time, rel=0.2)
        gains.append(modelled(shape, "l1 [128, 256, 256] l0 [128, 256, 64] swizzle [3, 0]") / time)
    assert min(gains) > 0.97 and geometric_mean(gains) > 1.3
