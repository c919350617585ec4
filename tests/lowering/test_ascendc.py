"""`-t ascendc`: that every op is provided for, and what a project does to its folder."""

import io
import json
from pathlib import Path

import pytest

from ascend_dialect import CompileError, InputError, parse
from ascend_dialect.lowering import lower
from ascend_dialect.lowering.ascendc import AscendCTarget
from ascend_dialect.lowering.ascendc.statements import STRUCTURE_OPS
from ascend_dialect.ops.dialect import ASCEND
from ascend_dialect.ops.instructions.dma import DataCopyOp
from ascend_dialect.ops.instructions.spelling import Call, Params, Spelled
from ascend_dialect.reader.context import make_context

EXAMPLES = Path(__file__).parents[2] / "examples"
ADD = (EXAMPLES / "add.mlir").read_text()
GONE_BY_THEN = ("operators", "structure.queues", "structure.tiles")
"""The modules of the ops that lowering to instructions replaces."""
ON_THE_HOST = {
    f"ascend.{name}" for name in ("upload", "call_kernel", "launch", "check_indices", "check_ends")
}


def emit(source, **options):
    output = io.StringIO()
    module = parse(source) if isinstance(source, str) else source
    AscendCTarget(**options).emit(make_context(), module, output)
    return output.getvalue()


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def has_spelling(kind):
    return issubclass(kind, Spelled) and (kind.ASCENDC or kind.ascendc is not Spelled.ascendc)


def test_every_op_of_a_kernel_has_a_spelling_or_says_why_not():
    missing = [
        kind.name
        for kind in ASCEND.operations
        if not kind.__module__.removeprefix("ascend_dialect.ops.").startswith(GONE_BY_THEN)
        and kind.name not in ON_THE_HOST
        and not issubclass(kind, STRUCTURE_OPS)
        and not has_spelling(kind)
    ]
    assert missing == []


def test_a_field_that_the_spelling_leaves_out_is_refused_at_its_line(monkeypatch):
    call = Call("DataCopy", "{dst}", "{src}", Params("DataCopyParams", blockLen="{blocks}"))
    monkeypatch.setattr(DataCopyOp, "ascendc", lambda *_: call)
    source = """func.func @k(%x: memref<64xf32>) attributes {ascend.kernel = "vector"} {
      %ub = ascend.alloc at 0 : memref<64xf32, #ascend.space<ub>>
      ascend.data_copy %ub, %x blocks = 1, src_gap = GAP
      return
    }"""
    assert "AscendC::DataCopy(ub, x_gm" in emit(source.replace("GAP", "0"))
    with pytest.raises(CompileError, match="data_copy with `src_gap`") as error:
        emit(source.replace("GAP", "2"))
    assert error.value.location.line == 3


@pytest.mark.parametrize("stage", ["grid", "instructions"])
def test_a_saved_stage_gives_the_same_text(stage):
    assert emit(str(lower(parse(ADD), stage))) == emit(ADD)


def test_the_loops_stage_is_refused():
    with pytest.raises(CompileError, match="the loops stage"):
        emit(lower(parse(ADD)))


def test_a_kernel_is_held_to_the_chip_that_it_is_written_for():
    source = """func.func @k(%x: memref<256xf16>) attributes {ascend.kernel = "cube"} {
      %a = ascend.alloc at 0 : memref<256xf16, #ascend.space<l0a>>
      ascend.load_data %a, %x repeat = 1
      return
    }"""
    assert "AscendC::LoadData(a, x_gm" in emit(source)
    with pytest.raises(CompileError, match="no path from GM to L0A"):
        emit(source, chip="950")


def test_entry_chooses_what_main_runs():
    source = ADD + ADD.replace("@add", "@second")
    assert "LaunchSecond(stream," in emit(source, entry="second")
    assert "LaunchSecond(stream," not in emit(source)
    with pytest.raises(CompileError, match="did you mean 'second'"):
        emit(source, entry="secnod")


def test_each_launch_becomes_an_operator(tmp_path):
    emit((EXAMPLES / "transformer.mlir").read_text(), project=str(tmp_path))
    described = [json.loads(path.read_text())[0] for path in tmp_path.glob("*_custom.json")]
    by_input = {op["input_desc"][0]["name"]: op for op in described}
    assert len(by_input) == len(list(tmp_path.glob("op_kernel/*"))) == 3
    (embedded,) = by_input["table"]["output_desc"]
    assert by_input[embedded["name"]]["output_desc"][0]["format"] == ["FRACTAL_NZ"]


def test_an_update_in_place_has_its_inputs_name(tmp_path):
    source = """func.func @inc(%x: tensor<64xf32>) -> (tensor<64xf32> {ascend.in_place = 0}) {
      %y = ascend.add %x, %x : (tensor<64xf32>, tensor<64xf32>) -> tensor<64xf32>
      return %y : tensor<64xf32>
    }"""
    emit(source, project=str(tmp_path))
    (operator,) = json.loads((tmp_path / "inc_custom.json").read_text())
    assert [tensor["name"] for tensor in operator["output_desc"]] == ["x"]
    assert "GM_ADDR x_ref, GM_ADDR workspace" in (tmp_path / "op_kernel/inc_custom.cpp").read_text()


def test_a_kernel_takes_its_arguments_in_the_order_of_the_abi(tmp_path):
    source = """func.func @k2(%y: memref<8xi32>, %x: memref<8xi32>)
        attributes {ascend.kernel = "vector"} {
      %value = ascend.get_value %x
      ascend.set_value %y value = %value
      return
    }"""
    emit(source, project=str(tmp_path))
    kernel = (tmp_path / "op_kernel/k2_custom.cpp").read_text()
    assert "k2_custom(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling)" in kernel


def test_a_project_replaces_its_own_files_and_keeps_others(tmp_path):
    (tmp_path / "build.sh").write_text("mine")
    emit(ADD, project=str(tmp_path))
    emit(ADD, project=str(tmp_path), chip="950")
    assert '"ascend950"' in (tmp_path / "op_host/add_custom.cpp").read_text()
    assert (tmp_path / "build.sh").read_text() == "mine"


@pytest.mark.parametrize("was_written", [False, True])
@pytest.mark.parametrize("name", ["op_host/add_custom.cpp", ".ascend-dialect.json"])
def test_a_foreign_or_edited_file_stops_the_whole_project(tmp_path, name, was_written):
    if was_written:
        emit(ADD, project=str(tmp_path))
    (tmp_path / "op_host").mkdir(exist_ok=True)
    (tmp_path / name).write_text("// my work")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="is in the way"):
        emit(ADD, project=str(tmp_path), chip="950")
    assert contents(tmp_path) == before


@pytest.mark.parametrize("was_written", [False, True])
def test_a_failure_part_way_leaves_the_folder_as_it_was(tmp_path, monkeypatch, was_written):
    folder = tmp_path / "new" / "project"
    if was_written:
        emit(ADD, project=str(folder))
    before, write_bytes, written = contents(tmp_path), Path.write_bytes, []

    def fill_the_disk(path, data):
        written.append(path)
        if len(written) == 4:
            raise OSError(28, "No space left on device")
        return write_bytes(path, data)

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(InputError, match="No space left"):
        emit(ADD, project=str(folder), chip="950")
    assert contents(tmp_path) == before


def test_a_launch_in_a_loop_is_no_operator(tmp_path):
    source = """func.func private @k(%y: memref<8xi32>) attributes {ascend.kernel = "vector"} {
      ascend.set_value %y value = 1
      return
    }
    func.func @f(%y: memref<8xi32>) {
      %c1 = arith.constant 1 : index
      %c3 = arith.constant 3 : index
      scf.for %step = %c1 to %c3 step %c1 {
        ascend.launch @k(%y)
      }
      return
    }"""
    assert "for (int64_t step = 1; step < 3; ++step) {" in emit(source)
    with pytest.raises(CompileError, match="the launch is in a loop") as error:
        emit(source, project=str(tmp_path / "project"))
    assert (error.value.location.line, contents(tmp_path)) == (9, {})


@pytest.mark.parametrize(("id", "warns"), [("5", False), ("6", True), ("%last_two", True)])
def test_a_reserved_event_id_gets_a_comment(id, warns):
    text = emit(f"""func.func @k(%x: memref<64xf32>) attributes {{ascend.kernel = "vector"}} {{
      %block = ascend.block_idx
      %c2 = arith.constant 2 : index
      %c6 = arith.constant 6 : index
      %parity = arith.remui %block, %c2 : index
      %last_two = arith.addi %parity, %c6 : index
      ascend.set_flag V_MTE3, {id}
      ascend.wait_flag V_MTE3, {id}
      return
    }}""")
    assert text.count("// Warning: V_MTE3 uses event id") == warns
