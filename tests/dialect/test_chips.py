"""The chip table and the split of a SIMT grid, against the figures that docs/chips.md cites."""

import pytest

from ascend_dialect import CompileError, parse
from ascend_dialect.core.index import substitute, variable
from ascend_dialect.hardware.chips import CHIPS, Space, get_chip
from ascend_dialect.hardware.simt import block_split
from ascend_dialect.ops.module_attrs import chip_of, fix_chip, set_chip

# Cube cores, vector cores, MHz, MiB of L2 and GiB of GM.
FIGURES = {
    "910B1": (24, 48, 1850, 192, 64),
    "910B2": (24, 48, 1800, 192, 64),
    "910B3": (20, 40, 1800, 192, 64),
    "910B4": (20, 40, 1500, 96, 32),
    "950PR_9579": (28, 56, 1650, 128, 128),
    "950PR_9589": (32, 64, 1650, 128, 128),
    "950PR_9599": (36, 72, 1800, 128, 128),
    "950DT_9591": (36, 72, 1800, 128, 144),
}


@pytest.mark.parametrize("name", CHIPS)
def test_figures(name):
    chip, is_950 = get_chip(name), name.startswith("950")
    memories = chip.l2_bytes >> 20, chip.capacity(Space.GM) >> 30
    assert (chip.cores, chip.vector_cores, chip.mhz, *memories) == FIGURES[name]
    assert {space.name: chip.capacity(space) for space in Space if space is not Space.GM} == {
        "UB": 253952 if is_950 else 196608,
        "CMPMASK": 16,
        "L1": 524288,
        "L0A": 65536,
        "L0B": 65536,
        "BT": 4096 if is_950 else 1024,
        "FB": 4096 if is_950 else 2048,
        "L0C": 262144 if is_950 else 131072,
    }
    assert chip.family.has_simt == is_950


def test_paths_that_only_one_family_has():
    a2, later = (
        {f"{source.name}>{to.name}" for source, to in get_chip(name).family.paths}
        for name in ("910B1", "950")
    )
    assert a2 - later == {"GM>L0A", "GM>L0B", "L1>GM"}
    assert later - a2 == {"L0C>UB", "L1>UB", "UB>L1"}


@pytest.mark.parametrize(
    ("spelling", "name"),
    [("Ascend910B3", "910B3"), ("910b4", "910B4"), ("950", "950PR_9589"), ("910B", "910B1")],
)
def test_spellings(spelling, name):
    assert get_chip(spelling).name == name


def test_cores_outlast_a_change_of_chip():
    module = parse("builtin.module attributes {ascend.cores = 3} {}")
    set_chip(module, "950")
    assert (chip_of(module).name, chip_of(module).vector_cores) == ("950PR_9589", 6)


@pytest.mark.parametrize("change", [{"name": "910B2"}, {"cores": 3}])
def test_a_lowered_module_keeps_its_chip(change):
    module = parse("builtin.module {}")
    fix_chip(module)
    set_chip(module, "Ascend910B1", 24)
    with pytest.raises(CompileError, match="was lowered for 910B1 with 24 cores"):
        set_chip(module, **change)


@pytest.mark.parametrize(
    ("rows", "grid"),
    [
        (1, (64, 1)),
        (100, (64, 2)),
        (131072, (64, 2048)),
        (131073, (65, 2048)),
        (134215680, (65535, 2048)),
    ],
)
def test_block_split(rows, grid):
    chip = get_chip("950PR_9589")
    assert block_split(rows, chip) == grid
    symbolic = block_split(variable("rows", 0, 1 << 40), chip)
    assert tuple(substitute(x, {"rows": rows}) for x in symbolic) == grid
