import pickle
from concurrent.futures import Executor, Future, ThreadPoolExecutor

import numpy as np
import pytest

from ascend_dialect import CompileError, InputError, parse
from ascend_dialect.lowering import lower
from ascend_dialect.ops.operators.clauses import MatmulClauses
from ascend_dialect.ops.operators.matmul import BlockMmadOp
from ascend_dialect.passes.tiling.matmul_estimate import lower_bound_us
from ascend_dialect.passes.tiling.matmul_tiles import MatmulProblem
from ascend_dialect.runtime import Interpreter, profile, tune
from support import matmuls as layers
from support import programs

pytestmark = pytest.mark.long

CASE = programs.matmul(256, 512, 1024)
SQUARE = MatmulClauses((256, 256, 128), (256, 256, 32))


def matmuls(module):
    return [op for op in module.walk() if isinstance(op, BlockMmadOp)]


@pytest.fixture(scope="module")
def tuning():
    return tune(parse(CASE), "f", candidates=[SQUARE], budget=5)


def test_a_256x256_candidate_is_listed_as_refused_for_l0c(tuning):
    (refusal,) = [r for r in tuning.matmuls[0].refused if r.clauses.l0 == SQUARE.l0]
    assert refusal.memory == "L0C"
    assert "l0 [256, 256, 32] needs 256 KiB of L0C, but 910B1 has 128 KiB" in tuning.table()


def test_it_is_ranked_on_the_950():
    found = tune(parse(CASE), "f", chip="950", candidates=[SQUARE], budget=0)
    assert SQUARE.l1 in [candidate.clauses.l1 for candidate in found.matmuls[0].ranking]
    assert profile(found.module, "f").chip.name == "950PR_9589"
    assert "MmadAtlasA2" not in found.table()


class Remote(Executor):
    """Sends work and results through pickles."""

    def submit(self, function, /, *arguments):
        function, arguments = pickle.loads(pickle.dumps((function, arguments)))
        future = Future()
        future.set_result(pickle.loads(pickle.dumps(function(*arguments))))
        self.submitted = getattr(self, "submitted", 0) + 1
        return future


def test_the_ranking_is_the_same_every_time_and_on_any_executor(tuning):
    with Remote() as remote, ThreadPoolExecutor(3) as threads:
        for executor in (remote, threads):
            again = tune(parse(CASE), "f", candidates=[SQUARE], budget=5, executor=executor)
            assert again == tuning
    assert remote.submitted == len(tuning.matmuls[0].ranking)


def test_the_result_pickles(tuning):
    assert tuning.module is tuning.module
    assert str(pickle.loads(pickle.dumps(tuning)).module) == str(tuning.module)


def test_the_winner_is_written_back_and_has_the_time_given(tuning):
    (found,) = tuning.matmuls
    times = [candidate.time_us for candidate in found.ranking]
    assert times == sorted(times) and len(times) <= 5 + 3
    assert matmuls(tuning.module)[0].schedule == found.clauses == found.ranking[0].clauses
    assert profile(tuning.module, "f").time_us == tuning.time_us == times[0]
    catlass = programs.matmul(256, 512, 1024, clauses="l1 [128, 256, 256] l0 [128, 256, 64]")
    assert profile(parse(catlass), "f").time_us > 1.2 * tuning.time_us


def test_the_tuned_kernel_is_right(tuning):
    random = np.random.default_rng(0)
    a, b = (random.uniform(-1, 1, shape).astype(np.float16) for shape in ((256, 1024), (1024, 512)))
    c = Interpreter(lower(tuning.module, "instructions")).call("f", a, b)
    np.testing.assert_allclose(c, a.astype(np.float64) @ b.astype(np.float64), rtol=2e-3, atol=2e-3)


def test_the_bound_is_a_bound_and_prunes(tuning):
    problem = MatmulProblem.of(matmuls(tuning.module)[0], [(256, 1024), (1024, 512)])
    (found,) = tuning.matmuls
    assert all(lower_bound_us(problem, c.clauses.l1) < c.time_us for c in found.ranking)
    assert found.pruned > 0


def test_catlass_arguments(tuning):
    (found,) = tuning.matmuls
    for name, values in (("L1", found.clauses.l1), ("L0", found.clauses.l0)):
        assert "using {}TileShape = GemmShape<{}, {}, {}>;".format(name, *values) in found.catlass()
    assert "GemmIdentityBlockSwizzle<{}, {}>".format(*found.clauses.swizzle) in found.catlass()


def test_an_odd_stride_is_padded():
    found = tune(parse(programs.matmul(1024, 2047, 1023)), "f", budget=3)
    assert found.matmuls[0].clauses.pad and found.original_us > 1.5 * found.time_us


def test_written_tiles_that_do_not_fit_are_replaced():
    module = parse(programs.matmul(64, 64, 64, clauses="l1 [256, 256, 512]"))
    before = str(module)
    found = tune(module, "f", budget=0)
    assert found.original_us is None and "needs 1024 KiB of L1" in found.table()
    assert profile(found.module, "f").time_us == found.time_us
    assert str(module) == before


def test_dynamic_sizes_stay_dynamic():
    module, shapes = parse(programs.matmul(None, 2048, 512)), {"a": (5, 512)}
    found = tune(module, "f", shapes=shapes, budget=8)
    assert "tensor<?x512xf16>" in found.text and found.matmuls[0].clauses.l1[0] == 16
    assert profile(found.module, "f", shapes=shapes).time_us == found.time_us
    with pytest.raises(InputError, match="shape must be given"):
        tune(module, "f")


def test_each_matmul_is_tuned_with_what_it_absorbs_and_twins_only_once():
    square, nz = programs.tensor([128, 128], "f16"), programs.tensor([128, 128], "f16", "NZ")
    steps = [
        ("b", "convert_layout", "w", "", square),
        ("c", "block_mmad", "xb", "", square),
        ("d", "block_mmad", "cx", "", square),
        ("e", "block_mmad", "dc", "", square),
    ]
    with Remote() as remote:
        module = parse(programs.function({"x": square, "w": nz}, *steps))
        found = tune(module, "f", budget=1, executor=remote)
    assert [each.problem.split(", ")[1] for each in found.matmuls] == ["ND x NZ"] + ["ND x ND"] * 2
    assert [each.location.line for each in found.matmuls] == [3, 4, 5]
    assert remote.submitted == sum(len(each.ranking) for each in found.matmuls[:2])
    assert all(op.schedule.l1 for op in matmuls(found.module))
    assert profile(found.module, "f").time_us == found.time_us <= found.original_us


def test_a_dequantised_matmul_is_timed_with_its_epilogue():
    found = tune(parse(programs.quant_matmul(64, 512, 256)), "f", budget=1)
    assert found.matmuls[0].ranking[0].time_us == found.time_us
    assert "ascend.dequant" in found.text


@pytest.mark.parametrize("shape", [(0, 16, 16), (16, 16, 0), (1, 1, 1)])
def test_degenerate_sizes(shape):
    found = tune(parse(programs.matmul(*shape)), "f", budget=2)
    assert found.time_us <= found.original_us and found.table()


def test_a_long_k_is_split_and_the_default_is_the_compiler_s():
    module = parse(programs.matmul(32, 48, 16384))
    found = tune(module, "f", budget=3, candidates=[MatmulClauses(split_k=1)])
    (matmul,) = found.matmuls
    assert matmul.baselines["our default"].time_us == found.original_us >= found.time_us
    assert min(c.time_us for c in matmul.ranking if c.clauses.splits == 1) > 1.5 * found.time_us
    assert matmul.clauses.splits > 1 and f"split_k {matmul.clauses.splits}" in found.text
    assert "SplitkMatmul" in matmul.catlass()
    problem = MatmulProblem.of(matmuls(module)[0], [(32, 16384), (16384, 48)])
    for each in matmul.ranking:
        assert lower_bound_us(problem, each.clauses.l1, each.clauses.splits) < each.time_us


@pytest.mark.parametrize("activation", ["relu", "tanh"])
def test_a_batch_is_timed_with_its_bias_and_activation(activation):
    case = layers.layer((20, 600, 64), bias="f16", activation=activation, batch=((2, 1), (3,)))
    found = tune(parse(case.source), "f", budget=1)
    assert found.matmuls[0].problem.startswith("6 x 20x600x64")
    assert found.matmuls[0].ranking[0].time_us == found.time_us
    case.assert_gives(Interpreter(lower(found.module, "grid")).call("f", *case.arguments))


def test_nothing_to_tune():
    found = tune(parse(programs.add((8, 8))), "f")
    assert not found.matmuls and "no ascend.block_mmad" in found.table()


def test_bad_input():
    module = parse(CASE)
    with pytest.raises(CompileError, match="grid stage"):
        tune(lower(module, "grid"), "f")
    with pytest.raises(InputError, match="multiples of 16"):
        tune(module, "f", candidates=[MatmulClauses((100, 64, 64))])
    with pytest.raises(InputError, match="budget"):
        tune(module, "f", budget=-1)
    with pytest.raises(InputError, match="unknown function"):
        tune(module, "g")
