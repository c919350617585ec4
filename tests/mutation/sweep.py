"""Programs to mutate. They have several small tiles for each core, so that buffers are reused."""

from dataclasses import dataclass, field
from types import SimpleNamespace

from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

from ascend_dialect import parse
from ascend_dialect.lowering import lower
from mutation.caches import ACCESSES, Sharing
from mutation.mutants import KINDS, Tally, judge
from support import barriers, cases
from support.cube_kernels import handing_over, synced
from support.programs import SCENARIO_AXES


@dataclass
class Subject:
    case: cases.Case
    chip: str
    cores: int
    options: dict = field(default_factory=dict)

    def lowered(self):
        return lower(parse(self.case.source), "instructions", self.chip, self.cores, **self.options)


@dataclass
class HandOver:
    """A written kernel with unit flags, and inserted sync for the rest."""

    size: int
    copies: int
    halves: int

    def __post_init__(self):
        self._module, x, _ = handing_over(self.size, self.copies, self.halves)
        self.case = SimpleNamespace(arguments=[x])

    def lowered(self):
        return synced(self._module)


@dataclass
class Meeting:
    """A written kernel whose cores pass data through GM. A spare barrier is harmless to remove."""

    form: str
    blocks: int
    has_spare: bool

    def __post_init__(self):
        tiles = self.blocks * (2 if self.form in ("mode 1", "mix") else 1)
        self.case = SimpleNamespace(arguments=[barriers.data(tiles)])

    def lowered(self):
        spare, flags = "\nascend.sync_all" * self.has_spare, barriers.SET_AND_WAIT.format
        match self.form:
            case "mix":
                mix = "ascend.sync_all mix"
                return barriers.cube_to_vectors(mix, mix + spare, self.blocks)
            case "mode 1":
                return barriers.swap_halves(flags(1) + spare, self.blocks)
            case "cubes":
                return barriers.rotate(flags(0) + spare, self.blocks, "cube")
            case "one pipe":
                return barriers.rotate(f"{flags(0)} on MTE2{spare}", self.blocks, chip="950")
            case _:
                return barriers.rotate("ascend.sync_all" + spare, self.blocks)


MEETINGS = ("sync_all", "mix", "mode 1", "cubes", "one pipe")


def _one_of(*values):
    return st.sampled_from(values)


_CHIPS, _CORES = _one_of("910B1", "950", "910B4"), _one_of(1, 2, 3)
_DYNAMIC = _one_of((), (), (), (0,), (0, 2))


@st.composite
def _products(draw, unit):
    """Sizes and clauses that give 1 to 6 tasks, of 1 to 5 slices, of 1 to 3 parts."""
    m1, n1, parts = (
        unit * draw(_one_of(1, 2)),
        unit * draw(_one_of(1, 2, 5)),
        draw(_one_of(2, 1, 3)),
    )
    tiles = m1, n1, unit * parts
    counts = draw(_one_of(3, 2, 1)), draw(_one_of(1, 2)), draw(_one_of(3, 2, 1, 4, 5))
    sizes = [tile * count - draw(_one_of(3, 0, 15)) for tile, count in zip(tiles, counts)]
    switches = draw(_one_of("", "preload", "preload shuffle_k", "swizzle [2, 1]", "pad"))
    return sizes, f"l1 [{m1}, {n1}, {unit * parts}] l0 [{m1}, {n1}, {unit}] {switches}"


@st.composite
def _matmuls(draw):
    element = draw(_one_of("f16", "f32", "i8"))
    sizes, clauses = draw(_products(32 if element == "i8" else 16))
    a, b = (draw(_one_of("ND", "DN", "NZ")) for _ in "ab")
    case = cases.matmul(*sizes, element, a=a, b=b, clauses=clauses, dynamic=draw(_DYNAMIC))
    return Subject(case, draw(_CHIPS), draw(_CORES))


@st.composite
def _quantised(draw):
    sizes, clauses = draw(_products(32))
    return Subject(cases.quant_matmul(*sizes, clauses=clauses), draw(_CHIPS), draw(_CORES))


@st.composite
def _gathers(draw):
    """Only for A2 chips: the 950's gather is SIMT, and has neither flags nor buffers."""
    width, rows = draw(
        _one_of((4001, 75), (3, 2100), (8192, 40), (126, 16), (1, 8), (30000, 7), (2000, 130))
    )
    element, index = draw(_one_of("f32", "f16")), draw(_one_of("ui32", "i64"))
    case = cases.gather(9, width, rows, element, index, draw(_DYNAMIC))
    return Subject(case, draw(_one_of("910B1", "910B4")), draw(_CORES))


@st.composite
def _transposes(draw):
    scenario, element = draw(_one_of(*SCENARIO_AXES, "ND2ND_ONLY")), draw(_one_of("f16", "f32"))
    if scenario == "ND2ND_ONLY":
        shape = draw(_one_of(500, 160, 8)), draw(_one_of(333, 160, 8))
    else:
        sizes = (7, 30, 1), (2, 3, 1), (17, 32, 5), (20, 16, 7)
        shape = tuple(draw(_one_of(*options)) for options in sizes)
    scratch = (256 if scenario.endswith("0213") else 512) * (2 if element == "f16" else 4)
    options = {} if len(shape) == 2 else draw(_one_of({"transpose_scratch": scratch}, {}))
    return Subject(cases.transpose(scenario, shape, element), draw(_CHIPS), draw(_CORES), options)


@st.composite
def _hand_overs(draw):
    size, copies, halves = draw(_one_of(32, 64)), draw(_one_of(1, 2)), draw(_one_of(2, 1))
    return HandOver(size, copies, halves)


@st.composite
def _sharings(draw):
    script = draw(st.lists(_one_of(*ACCESSES), min_size=3, max_size=6))
    return Sharing(("store", "copy_out", *script), draw(_one_of(3, 1, 2)), draw(_one_of(2, 1)))


SUBJECTS = {
    "block_mmad": _matmuls(),
    "gather": _gathers(),
    "confusion_transpose": _transposes(),
    "quantised": _quantised(),
    "unit_flag": _hand_overs(),
    "memory": _sharings(),
    "barriers": st.builds(Meeting, _one_of(*MEETINGS), _one_of(3, 2, 5), st.booleans()),
}


def sweep(op, examples, seed_value=0, kinds=KINDS):
    """The tally over that many programs of one operator."""
    subjects, tally = [], Tally()

    @seed(seed_value)
    @settings(
        max_examples=examples,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(SUBJECTS[op])
    def draw(subject):
        subjects.append(subject)

    draw()
    for subject in subjects:
        known = len(tally.disagreements)
        chosen = set(kinds) & set(getattr(subject, "KINDS", KINDS))
        judge(subject.lowered(), subject.case.arguments, tally, chosen)
        tally.disagreements[known:] = [f"{d}\nin {subject}" for d in tally.disagreements[known:]]
    return tally
