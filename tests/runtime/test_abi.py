"""The byte formats of the CANN ABI, and launches on raw buffers."""

import struct
from functools import cache

import numpy as np
import pytest

from ascend_dialect import (
    InputError,
    KernelError,
    TilingField,
    TilingStruct,
    decode_shape_out,
    encode_shape_out,
    parse,
)
from ascend_dialect.lowering import lower
from ascend_dialect.runtime import Interpreter, NativeEngine
from support import programs, reference
from support.kernels import kernel

RNG = np.random.default_rng(0)


def struct_of(*types):
    return TilingStruct(tuple(TilingField(f"f{n}", type) for n, type in enumerate(types)))


TRANSPOSE_TILING = TilingStruct((TilingField("param", "ui32", 18),))


@pytest.mark.parametrize(
    ("types", "offsets", "format"),
    [
        (("ui8", "ui32", "ui8", "ui32", "ui32"), (0, 4, 8, 12, 16), "<B3xIB3xII4x"),
        (("ui8", "ui8", "ui32", "ui32", "ui32"), (0, 1, 4, 8, 12), "<BB2xIII"),
        (("ui32", TRANSPOSE_TILING), (0, 8), "<I4x18I"),
        ((struct_of("i16"), "i8", "f32", "i64"), (0, 8, 12, 16), "<h6xb3xfq"),
    ],
)
def test_struct_layouts(types, offsets, format):
    layout = struct_of(*types)
    values = range(1, len(list(layout.scalars())) + 1)
    assert (layout.offsets, layout.size) == (offsets, struct.calcsize(format))
    assert layout.pack(values) == struct.pack(format, *values)
    assert list(layout.unpack(layout.pack(values)).values()) == list(values)


def test_a_value_that_its_field_cannot_hold():
    with pytest.raises(InputError, match="'f0' is ui8 and cannot hold 256"):
        struct_of("ui8").pack([256])


def words(*outputs):
    return b"".join(struct.pack("<9Q", *output, *[0] * (9 - len(output))) for output in outputs)


@pytest.mark.parametrize(
    ("outputs", "expected"),
    [
        ([("ui32", (32, 64))], words([2, 32, 64])),
        ([("ui64", (1, 64, 128, 128))], words([0x80000004, 1, 64, 128, 128])),
        (
            [("ui64", (16, 32)), ("ui64", (1, 16, 16, 32))],
            words([0x80000002, 16, 32], [0x80000004, 1, 16, 16, 32]),
        ),
    ],
)
def test_shape_out_examples(outputs, expected):
    shapes = [shape for _, shape in outputs]
    assert encode_shape_out(outputs) == expected
    assert decode_shape_out(expected) == shapes
    assert decode_shape_out(encode_shape_out(outputs, flag_bit=28)) == shapes


@cache
def engine_for(text, name, chip="910B1", **options):
    stage = "loops" if name == "native" else name
    module = lower(parse(text), stage, chip, cores=2, **options)
    return NativeEngine(module) if name == "native" else Interpreter(module)


@pytest.fixture(params=["grid", "instructions", "loops", "native"])
def engine(request):
    return request.param


ADD = programs.add([None], "i32")
X, Y = reference.random(RNG, (2, 100), "i32")


def test_a_launch_obeys_the_callers_own_tiling(engine):
    add = engine_for(ADD, engine)
    launch = add.plan("f", X[:70], Y[:70]).launches[0]
    z = bytearray(b"\x55" * 400)
    add.launch(launch.kernel, X.tobytes(), Y, z, None, launch.tiling_data, blocks=3)
    np.testing.assert_array_equal(np.frombuffer(z, np.int32)[:70], (X + Y)[:70])
    assert z[280:] == b"\x55" * 120


def test_a_tiling_that_overruns_a_buffer_writes_nothing_beyond_it(engine):
    add, z = engine_for(ADD, engine), np.zeros(100, np.int32)
    tiling = add.plan("f", X, Y).launches[0].tiling_data
    with pytest.raises(KernelError) as caught:
        add.launch("f", X, Y, z[:50], None, tiling, blocks=1)
    assert caught.value.kind == "bounds"
    assert not z[50:].any()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"tiling": b"\0" * 3}, "tiling has 3 bytes, but @f_kernel needs 8"),
        ({"key": 7}, "has no tiling key 7; its keys are 0"),
        ({"blocks": 65536}, "cannot run 65536 blocks; the limit is 65535"),
        ({"blocks": 1.5}, "blocks must be an integer"),
        ({"threads": 4}, "is not SIMT"),
        ({"z": bytes(400)}, "z is read-only"),
        ({"z": np.zeros(200, np.int32)[::2]}, "contiguous"),
        ({"z": X}, "z overlaps x"),
        ({"y": [1, 2]}, "y must be bytes or an array"),
    ],
)
def test_bad_launches(change, words):
    add = engine_for(ADD, "instructions")
    tiling = add.plan("f", X, Y).launches[0].tiling_data
    buffers = {"x": X, "y": Y, "z": bytearray(400), "workspace": None, "tiling": tiling}
    grid = {"blocks": 1} | {name: value for name, value in change.items() if name not in buffers}
    with pytest.raises(InputError, match=words):
        add.launch("f", *(change.get(name, value) for name, value in buffers.items()), **grid)


def test_tensors_have_no_kernel_to_launch():
    with pytest.raises(InputError, match="lower the module first"):
        Interpreter(parse(ADD)).launch("f", blocks=1)


def test_a_ref_output_is_updated_in_place(engine):
    text = ADD.replace("-> tensor<?xi32> {", '-> (tensor<?xi32> {ascend.name = "x"}) {')
    add, x = engine_for(text, engine), X.copy()
    add.launch("f", x, Y, x, None, add.plan("f", X, Y).launches[0].tiling_data, blocks=2)
    np.testing.assert_array_equal(x, X + Y)


def test_the_simt_gather_takes_the_vendors_five_arguments(engine):
    gather = engine_for(programs.gather(None, None, None, "i32"), engine, "950")
    table, index, rows = X.reshape(10, 10), np.uint32([9, 0, 3]), np.zeros((3, 10), np.int32)
    gather.launch("f", table, index, rows, 10, 3, blocks=2, threads=2)
    np.testing.assert_array_equal(rows, table[index])
    with pytest.raises(KernelError):
        gather.launch("f", table, index + 1, rows, 10, 3, blocks=2, threads=2)
    with pytest.raises(InputError, match="2049 threads in a block; the limit is 2048"):
        gather.launch("f", table, index, rows, 10, 3, blocks=2, threads=2049)
    with pytest.raises(InputError, match="ui32, and cannot hold -1"):
        gather.launch("f", table, index, rows, 10, -1, blocks=2, threads=2)


@pytest.mark.parametrize(("bit", "header"), [(31, 0x80000002), (28, 0x10000002)])
def test_the_kernel_writes_shape_out(bit, header, engine):
    nonzero = engine_for(programs.nonzero([10, 10], "i32", "ui64"), engine, shape_flag_bit=bit)
    x = np.maximum(X, 0).reshape(10, 10)
    found, shape_out = np.zeros((100, 2), np.uint64), np.zeros(9, np.uint64)
    (launch,) = nonzero.plan("f", x).launches
    workspace = bytearray(launch.workspace_bytes)
    nonzero.launch("f", x, found, shape_out, workspace, launch.tiling_data, blocks=launch.blocks)
    assert shape_out[:3].tolist() == [header, np.count_nonzero(x), 2]
    np.testing.assert_array_equal(found[: shape_out[1]], np.argwhere(x))
    np.testing.assert_array_equal(nonzero.call("f", x), np.argwhere(x))


@pytest.mark.parametrize("make", [Interpreter, NativeEngine])
def test_a_rank_above_8_in_shape_out(make):
    module = kernel("%shape_out: memref<9xui64>", "ascend.set_value %shape_out value = 9")
    with pytest.raises(KernelError, match="rank 9; the limit is 8"):
        make(module).launch("f", bytearray(72), blocks=1)


@pytest.mark.parametrize("make", [Interpreter, NativeEngine])
@pytest.mark.parametrize("size", ["64", "?"])
def test_a_workspace_that_is_too_small(size, make):
    module = kernel(f"%workspace: memref<{size}xi8>", "ascend.set_value %workspace[63] value = 1")
    engine, memory = make(module), np.zeros(64, np.uint8)
    with pytest.raises(InputError if size == "64" else KernelError, match="workspace"):
        engine.launch("f", memory[:63], blocks=1)
    assert not memory.any()
    engine.launch("f", memory, blocks=1)
    assert memory[63] == 1


@pytest.mark.parametrize("make", [Interpreter, NativeEngine])
def test_a_kernel_written_by_hand_reads_its_struct_and_its_key(make):
    body = """
        %at = ascend.get_tiling_data %tiling["at"]
        %value = ascend.get_tiling_data %tiling["inner.value"]
        %is_five = ascend.tiling_key_is 5
        %is_six = ascend.tiling_key_is 6
        scf.if %is_five { ascend.set_value %y[%at] value = %value }"""
    fields = (
        '[{name = "at", type = "ui8"}, {name = "inner", type = [{name = "value", type = "i32"}]}]'
    )
    engine = make(kernel("%y: memref<?xi32>, %tiling: memref<?xi8>", body, tiling_data=fields))
    y = np.zeros(3, np.int32)
    engine.launch("f", y, struct.pack("<B7xi4x", 2, 77), blocks=1, key=5)
    engine.launch("f", y, struct.pack("<B7xi4x", 1, 88), blocks=1, key=6)
    assert y.tolist() == [0, 0, 77]
    with pytest.raises(KernelError, match="is -1"):
        engine.launch("f", y, struct.pack("<B7xi4x", 2, -1), blocks=1, key=5)
