"""The shape of the project: what imports what, what is shipped, and what is generated."""

import ast
import os
import re
import runpy
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LAYERS = ["ascend_dialect", "passes", "lowering", "runtime", "frontends", "tools"]
ROOMS = {
    "ascend_dialect": "errors limits core hardware ops builder interface reader",
    "passes": """
        preconditions analysis memory queues sync generalize tiling tensor
        from_tensor from_arith from_linalg inline""",
    "lowering": "prints instructions loops pipeline contracts hivm ascendc",
    "runtime": """data codegen program engine given_launch
        interpreter native timing tuner validation""",
    "frontends": "ascendc pytorch",
}
"""The folders and loose modules of each layer, in import order."""
LIBRARIES_BARRED = {"core": {"xdsl"}, "hardware": {"xdsl", "numpy", "ml_dtypes"}}


def files_in(layer):
    for folder, _, names in os.walk(ROOT / layer):
        if "__pycache__" not in folder:
            yield from (Path(folder, name) for name in names if not name.startswith("."))


def imports_of(source):
    """Every module named by an import, in a function or under TYPE_CHECKING too."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{'.' * node.level}{node.module or ''}.{a.name}" for a in node.names)


def forbidden_imports(source, layer):
    def is_forbidden(name):
        first, second, *_ = [*name.split("."), ""]
        is_later = first == "ascend_dialect" and second in LAYERS[LAYERS.index(layer) + 1 :]
        return is_later or first in ("", "support", "benchmarks", *LAYERS[1:])

    return list(filter(is_forbidden, imports_of(source)))


@pytest.mark.parametrize("layer", LAYERS)
def test_a_folder_imports_only_from_those_before_it(layer):
    sources = [path for path in files_in(layer) if path.suffix == ".py"]
    assert sources
    found = {path: forbidden_imports(path.read_text("utf-8"), layer) for path in sources}
    assert {path: names for path, names in found.items() if names} == {}


@pytest.mark.parametrize(
    "source",
    [
        "from ascend_dialect.runtime.data.arrays import pack",
        "from ascend_dialect import lowering",
        "def f():\n    import ascend_dialect.tools.opt",
        "import passes.pad",
        "from ..runtime import pack",
    ],
)
def test_a_wrong_import_is_noticed(source):
    assert forbidden_imports(source, "passes")


def test_only_its_front_end_imports_pytorch():
    sources = [path for layer in LAYERS for path in files_in(layer) if path.suffix == ".py"]
    importers = {
        path.relative_to(ROOT).parts[:2]
        for path in sources
        if "torch" in {name.partition(".")[0] for name in imports_of(path.read_text("utf-8"))}
    }
    assert importers == {("frontends", "pytorch")}


def imports_out_of_order(source, layer, room):
    rooms = ROOMS[layer].split()
    package = layer if layer == "ascend_dialect" else f"ascend_dialect.{layer}"

    def is_out_of_order(name):
        if not f"{name}.".startswith(f"{package}."):
            return name.partition(".")[0] in LIBRARIES_BARRED.get(room, ())
        # A name from the package's own `__init__` comes after every room.
        imported = name.removeprefix(f"{package}.").partition(".")[0]
        return imported not in rooms[: rooms.index(room) + 1]

    return list(filter(is_out_of_order, imports_of(source)))


@pytest.mark.parametrize("layer", ROOMS)
def test_the_folders_of_a_layer_import_in_order(layer):
    rooms = {
        path: path.relative_to(ROOT / layer).parts[0].removesuffix(".py")
        for path in files_in(layer)
        if path.suffix == ".py" and path != ROOT / layer / "__init__.py"
    }
    assert set(rooms.values()) == set(ROOMS[layer].split())
    found = {
        path: imports_out_of_order(path.read_text("utf-8"), layer, room)
        for path, room in rooms.items()
    }
    assert {path: names for path, names in found.items() if names} == {}


@pytest.mark.parametrize(
    ("place", "source"),
    [
        ("ascend_dialect/core", "from xdsl.ir import Operation"),
        ("ascend_dialect/core", "from ascend_dialect.hardware.chips import Chip"),
        ("ascend_dialect/hardware", "def f():\n    import numpy as np"),
        ("ascend_dialect/ops", "from ascend_dialect import parse"),
        ("ascend_dialect/ops", "import ascend_dialect"),
        ("passes/analysis", "from ascend_dialect.passes import sync"),
        ("runtime/program", "import ascend_dialect.runtime.interpreter.memory"),
    ],
)
def test_an_import_out_of_order_is_noticed(place, source):
    assert imports_out_of_order(source, *place.split("/"))


@pytest.mark.parametrize("layer", ROOMS)
def test_contributing_lists_the_folders_in_that_order(layer):
    section = (ROOT / "CONTRIBUTING.md").read_text("utf-8").partition(f"| `{layer}/` |")[2]
    rows = re.match(r".*\n((?:\| &emsp;.*\n)*)", section)[1]
    assert re.findall(r"(?m)^\| &emsp;`(\w+)", rows) == ROOMS[layer].split()


@pytest.mark.parametrize(
    "flags", [["-p", "ascend-lower"], ["-t", "abi"], ["-t", "hivm"], ["-t", "ascendc"]]
)
def test_ascend_opt_loads_neither_numpy_nor_llvmlite(flags):
    script = """
import sys
from ascend_dialect.tools.opt import main
assert main(sys.argv[1:]) == 0
print(sorted({"numpy", "llvmlite", "ml_dtypes", "matplotlib", "xdsl"} & set(sys.modules)))
"""
    arguments = [ROOT / "examples/matmul.mlir", "-o", os.devnull, *flags]
    output = subprocess.check_output([sys.executable, "-c", script, *arguments], text=True)
    assert output == "['xdsl']\n"


def test_the_wheel_holds_every_module_and_data_file_and_no_top_level_name(tmp_path):
    for name in LAYERS:
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / name, tmp_path / name, symlinks=True, ignore=ignored)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, tmp_path)
    script = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, capture_output=True)

    (wheel,) = (tmp_path / "dist").glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        shipped = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert shipped == {
        "ascend_dialect/" + path.relative_to(ROOT).as_posix().removeprefix("ascend_dialect/")
        for layer in LAYERS
        for path in files_in(layer)
    }


def test_the_reference_is_up_to_date():
    generated = runpy.run_path(str(ROOT / "docs/make_reference.py"))["reference"]()
    assert (ROOT / "docs/reference.md").read_text("utf-8") == generated, "run `make docs`"
