"""Tensors in files, through `ascend-run`."""

import io
import os
import pickle
import random
import zipfile
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from ascend_dialect import InputError
from ascend_dialect.runtime.data.assignment import open_files

BF16 = ml_dtypes.bfloat16
X = np.random.default_rng(0).normal(size=(19, 21)).astype(np.float16)


def nz(matrix, fill=0):
    """19x21 of a 16-bit type as its 2x2 fractals, columns of fractals first."""
    padded = np.full((32, 32), fill, matrix.dtype)
    padded[:19, :21] = matrix
    return padded.reshape(2, 16, 2, 16).transpose(2, 0, 1, 3).copy()


@pytest.fixture
def convert(run):
    """Runs a change of layout, so that the logical result is the logical input."""

    def call(*flags, shape="19x21", element="f16", source="ND", result="ND"):
        x, y = (f"tensor<{shape}x{element}, #ascend.layout<{name}>>" for name in (source, result))
        body = f"%y = ascend.convert_layout %x : ({x}) -> {y}\nreturn %y : {y}"
        text = f"func.func @f(%x: {x}) -> {y} {{\n{body}\n}}"
        return run("-", "--stage", "ops", *flags, stdin=text.encode())

    return call


@pytest.fixture
def add(run):
    def call(*flags, type="tensor<?x?xf16>"):
        body = f"%sum = ascend.add %x, %file : ({type}, {type}) -> {type}\n"
        head = f"func.func @f(%x: {type}, %file: {type}) -> ({type}, {type})"
        text = f"{head} {{\n{body}return %sum, %file : {type}, {type}\n}}"
        return run("-", "--stage", "ops", *flags, stdin=text.encode())

    return call


def save_version(version):
    def save(path, array):
        with open(path, "wb") as file:
            np.lib.format.write_array(file, array, version)

    return save


WAYS = {
    "x.npy": np.save,
    "big-endian.npy": lambda path, x: np.save(path, x.astype(">f2")),
    "fortran.npy": lambda path, x: np.save(path, np.asfortranarray(x)),
    "wider.npy": lambda path, x: np.save(path, x.astype(np.float64)),
    "version 2.npy": save_version((2, 0)),
    "version 3.npy": save_version((3, 0)),
    "no suffix": save_version(None),
    "with a header.bin": save_version(None),
    "unnamed.npz": np.savez,
    "lone.npz": lambda path, x: np.savez(path, weights=x),
    "named.npz": lambda path, x: np.savez_compressed(path, golden=x * 2, x=x),
    "输入 x=1.BIN": lambda path, x: x.tofile(path),
}


@pytest.mark.parametrize("path", WAYS)
def test_an_input_may_be_saved_in_any_way(convert, path):
    WAYS[path](path, X)
    convert("--input", path, "--output", "y.npy").succeeded()
    assert np.load("y.npy").dtype == np.float16 and np.array_equal(np.load("y.npy"), X)


@pytest.mark.parametrize("shape", [(), (0, 3)])
def test_a_scalar_and_an_empty_array_are_read(shape, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", np.full(shape, 7, np.int32))
    array = open_files(["x.npy"], ["x"], "input").files["x"].array
    np.testing.assert_array_equal(array, np.full(shape, 7, np.int32), strict=True)


def test_an_archive_is_held_to_the_memory_limit_before_it_is_unpacked(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    np.savez_compressed("x.npz", np.zeros(1 << 20, np.uint8))
    monkeypatch.setattr("ascend_dialect.runtime.data.binding.machine_memory", lambda: 1 << 19)
    with pytest.raises(InputError, match=r"unpacking x\.npz needs"):
        open_files(["x.npz"], ["x"], "input")


@pytest.mark.parametrize("save", [np.save, np.savez])
def test_an_input_may_come_through_a_pipe(convert, save):
    reader, writer = os.pipe()
    save(stream := io.BytesIO(), X)
    os.write(writer, stream.getvalue())
    os.close(writer)
    convert("--input", f"/dev/fd/{reader}", "--output", "y.npy").succeeded()
    os.close(reader)
    assert np.array_equal(np.load("y.npy"), X)


@pytest.mark.parametrize("path", ["logical.npy", "physical.npy", "physical.bin"])
def test_a_blocked_tensor_may_be_logical_or_physical(convert, path):
    np.save("logical.npy", X)
    np.save("physical.npy", nz(X, np.nan))
    nz(X, np.nan).tofile("physical.bin")
    convert("--input", path, "--expect", "logical.npy", source="NZ").succeeded()
    convert("--input", "logical.npy", "--expect", path, result="NZ").succeeded()
    convert("--expect", path, result="NZ").failed(f"of 399 elements of y differ from {path}")


def test_a_bin_holds_physical_bytes_and_an_npy_the_logical_array(convert):
    X.T.copy().tofile("x.bin")
    convert("--input", "x.bin", "--output", "y.bin", source="DN", result="NZ").succeeded()
    assert Path("y.bin").read_bytes() == nz(X).tobytes()
    convert("--input", "y.bin", "--output", "y.npy", source="NZ", result="ZN").succeeded()
    assert np.array_equal(np.load("y.npy"), X)
    convert("--input", "y.npy", "--output", "y.bin", result="DN").succeeded()
    assert Path("y.bin").read_bytes() == Path("x.bin").read_bytes()


@pytest.mark.parametrize("saved_as", [BF16, np.uint16, np.int16, np.float32, "bin"])
def test_bf16_is_read_as_itself_as_its_bits_or_widened(convert, saved_as):
    x, path = X.astype(BF16), "x.bin" if saved_as == "bin" else "x.npy"
    if saved_as == "bin":
        x.tofile(path)
    else:
        np.save(path, x.astype(saved_as) if saved_as is np.float32 else x.view(saved_as))
    flags = ("--input", path, "--expect", path, "--output", "y.npy", "--save-input", "again.bin")
    convert(*flags, element="bf16", result="NZ" if saved_as is BF16 else "ND").succeeded()
    assert np.array_equal(np.load("y.npy").view(BF16), x)
    assert Path("again.bin").read_bytes() == x.tobytes()


@pytest.mark.parametrize("element", ["f8E5M2", "f8E4M3FN", "i1", "ui64"])
@pytest.mark.parametrize("path", ["y.npy", "y.npz", "y.bin"])
def test_what_is_written_can_be_read(convert, element, path):
    convert("--output", path, element=element).succeeded()
    assert "equal to" in convert("--expect", path, element=element).succeeded()


def test_sizes_come_from_a_header_a_length_another_input_or_the_flag(add):
    np.save("x.npy", X)
    X.tofile("x.bin")
    for flags, type in [
        (["--input", "x.npy"], "tensor<?x?xf16>"),
        (["--input", "x.bin"], "tensor<?x21xf16>"),
        (["--input", "x.bin", "--input", "x.npy"], "tensor<?x?xf16>"),
        (["--input", "x.bin", "--shape", "file=19x21"], "tensor<?x?xf16>"),
    ]:
        assert "result   sum: 19x21xf16" in add(*flags, type=type).succeeded()
    add("--input", "x.bin").failed("x.bin does not tell the shape of x", "--shape x=")
    add("--input", "x.npy", "--shape", "x=5x21").failed("x.npy is 19x21, but x is 5x21")


def test_inputs_that_disagree_are_both_named(add):
    np.save("x.npy", X)
    np.save("short.npy", X[:4])
    add("--input", "x.npy", "--input", "short.npy").failed("x is 19x21, file is 4x21")


def test_padding_hides_a_size_until_it_is_given(convert):
    np.save("x.npy", nz(X))
    options = {"shape": "?x21", "source": "NZ"}
    convert("--input", "x.npy", **options).failed("does not tell the shape")
    convert("--input", "x.npy", "--shape", "x=19x21", "--output", "y.npy", **options).succeeded()
    assert np.array_equal(np.load("y.npy"), X)


def test_several_tensors_go_by_name_by_order_or_in_one_archive(add):
    np.save("x.npy", X)
    np.save("ones.npy", np.ones_like(X))
    flags = ("--input", "ones.npy", "--input", "x=x.npy", "--save-input", "in.npz")
    add(*flags, "--output", "first.npy", "--output", "second.bin").succeeded()
    assert np.array_equal(np.load("first.npy"), X + 1)
    assert Path("second.bin").read_bytes() == np.ones_like(X).tobytes()
    add("--input", "in.npz", "--output", "out.npz", "--expect", "sum=first.npy").succeeded()
    with np.load("out.npz") as results:
        assert len(results) == 2 and np.array_equal(results["sum"], X + 1)


def test_a_misspelt_name_in_an_archive_is_not_replaced_by_random_data(add):
    np.savez("in.npz", x=X, fiel=X)
    add("--input", "in.npz").failed("in.npz: unknown input 'fiel'; did you mean 'file'?")


def test_a_result_whose_length_depends_on_the_data(run):
    text = b"""func.func @f(%x: tensor<19x21xi1>) -> tensor<?x2xi64> {
      %i = ascend.nonzero %x : (tensor<19x21xi1>) -> tensor<?x2xi64>
      return %i : tensor<?x2xi64>
    }"""
    np.save("x.npy", X > 1)
    np.argwhere(X > 1).copy().tofile("right.bin")
    np.save("short.npy", np.argwhere(X > 1)[:-1])
    run("-", "--input", "x.npy", "--expect", "right.bin", stdin=text).succeeded()
    count = np.count_nonzero(X > 1)
    outcome = run("-", "--input", "x.npy", "--expect", "short.npy", stdin=text)
    outcome.failed(f"i is {count}x2, but {count - 1}x2 in short.npy")


class Marker:
    def __reduce__(self):
        return os.mkdir, ("unpickled",)


def saved(save, *arrays, **named):
    save(stream := io.BytesIO(), *arrays, **named)
    return stream.getvalue()


def archive_of(name, content):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr(name, content)
    return stream.getvalue()


NPY = saved(np.save, X)
HUGE = NPY.replace(b"(19, 21), }" + b" " * 12, b"(19999999, 21999999), }")
BAD = {
    "empty.npy": (b"", "empty.npy is empty"),
    "short.npy": (NPY[:-2], "short.npy is truncated or damaged"),
    "header.npy": (NPY[:40], "is truncated or damaged"),
    "huge.npy": (HUGE, "is truncated"),
    "huge.npz": (archive_of("x.npy", HUGE), "huge.npz[x] is truncated"),
    "short.npz": (saved(np.savez, X)[:-30], "is truncated or damaged"),
    "pickle.npy": (pickle.dumps(Marker()), "a pickle, which is never loaded"),
    "objects.npy": (saved(np.save, np.array([Marker()])), "pickled objects"),
    "objects.npz": (saved(np.savez, x=np.array([Marker()])), "pickled objects"),
    "text.npz": (archive_of("x.npy", b"1,2,3"), "text.npz[x] is not a NumPy file"),
    "torch.pt": (archive_of("x/data.pkl", pickle.dumps(Marker())), "holds no arrays"),
    "table.csv": (b"1,2,3\n", "is not a NumPy file"),
    "text.npy": (saved(np.save, X.astype("U4")), "holds <U4, but x holds f16"),
    "complex.npy": (saved(np.save, X.astype(np.complex64)), "holds complex64"),
    "bf16.npy": (saved(np.save, X.astype(BF16)), "but x holds f16"),
    "turned.npy": (saved(np.save, X.T), "turned.npy is 21x19, but x is 19x21xf16"),
    "inexact.npy": (saved(np.save, np.full(X.shape, 0.1)), "x[0, 0] is 0.1, which f16 cannot"),
    "wide.bin": (X.astype(np.float32).tobytes(), "has 1596 bytes, but x is 19x21xf16 ND"),
    "other.npz": (saved(np.savez, weights=X, bias=X), "unknown input 'weights'; choose from x"),
    "two.npz": (saved(np.savez, X, X), "one file too many; the inputs are x"),
}


@pytest.mark.parametrize("path", BAD)
def test_a_bad_file_is_explained_and_never_unpickled(convert, path):
    Path(path).write_bytes(BAD[path][0])
    Path("y.npy").write_text("precious")
    convert("--input", path, "--output", "y.npy").failed(BAD[path][1])
    assert sorted(os.listdir()) == sorted([path, "y.npy"])
    assert Path("y.npy").read_text() == "precious"


@pytest.mark.parametrize(
    ("flags", "fragment"),
    [
        (["--input", "missing.npy"], "cannot read missing.npy: No such file"),
        (["--input", "."], "Is a directory"),
        (["--input", "fiel=x.npy"], "unknown input 'fiel'; did you mean 'file'?"),
        (["--input", "x=x.npy", "--input", "x=x.npy"], "input x is given twice"),
        (["--input", "x.npy", "--output", "y.txt"], "must end in .npy, .npz or .bin"),
        (["--input", "x.npy", "--output", "y.npy", "--output", "y.npy"], "cannot hold both"),
    ],
)
def test_a_badly_named_file(add, flags, fragment):
    np.save("x.npy", X)
    add(*flags).failed(fragment)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_when_one_output_cannot_be_written_none_is(add):
    Path("first.npy").write_text("precious")
    Path("full.npy").symlink_to("/dev/full")
    outcome = add("--shape", "x=3x3", "--output", "first.npy", "--output", "full.npy")
    outcome.failed("cannot write full.npy: No space left on device")
    assert sorted(os.listdir()) == ["first.npy", "full.npy"]
    assert Path("first.npy").read_text() == "precious"


@pytest.mark.parametrize("save", [np.save, np.savez, np.savez_compressed])
def test_a_damaged_file_gives_an_array_or_an_input_error(tmp_path, save):
    dice, content, refused = random.Random(0), saved(save, X[:2, :3]), 0
    for number in range(300):
        damaged = bytearray(content)
        for _ in range(dice.randint(1, 3)):
            damaged[dice.randrange(len(damaged))] = dice.choice([*b"-09(',LOS\0\xff", number % 256])
        (path := tmp_path / f"{number}.npy").write_bytes(damaged)
        try:
            open_files([str(path)], ["x"], "input")
        except InputError:
            refused += 1
    assert refused > 100


def test_an_archive_may_mix_names_and_positions(add):
    np.savez("in.npz", np.ones_like(X), x=X)
    assert "random" not in add("--input", "in.npz", "--output", "y.npy").succeeded()
    assert np.array_equal(np.load("y.npy"), X + 1)


@pytest.mark.parametrize(
    ("stray", "fragment"),
    [("FILE", "did you mean 'file'?"), ("weights", "choose from file")],
)
def test_a_stray_array_is_an_error_while_an_input_has_no_data(add, stray, fragment):
    np.savez("in.npz", x=X, **{stray: X})
    add("--input", "in.npz").failed(f"in.npz: unknown input '{stray}'; {fragment}")
    np.save("x.npy", X)
    assert f"unused   in.npz[{stray}]" in add("--input", "in.npz", "--input", "x.npy").succeeded()


def test_one_archive_may_hold_inputs_and_results(convert):
    np.savez("all.npz", x=X, y=X)
    assert "unused   all.npz[y]" in convert("--input", "all.npz").succeeded()
    out = convert("--input", "all.npz", "--expect", "all.npz").succeeded()
    assert "equal to all.npz[y]" in out and "all.npz[x]\n" in out and "unused" not in out


def test_an_unused_pickle_in_an_archive_is_left_alone(convert):
    np.savez("in.npz", x=X, notes=np.array([Marker()]))
    assert "unused   in.npz[notes]" in convert("--input", "in.npz", "--output", "y.npy").succeeded()
    assert np.array_equal(np.load("y.npy"), X) and not os.path.exists("unpickled")


@pytest.mark.parametrize(("save", "path"), [(np.save, "x.npy"), (np.savez, "x.npz")])
@pytest.mark.parametrize(
    ("element", "dtype"), [("f8E5M2", ml_dtypes.float8_e5m2), ("f8E4M3FN", ml_dtypes.float8_e4m3fn)]
)
def test_f8_is_read_as_numpy_saves_it(convert, save, path, element, dtype):
    save(path, X.astype(dtype))
    convert("--input", path, "--output", "y.bin", element=element).succeeded()
    assert Path("y.bin").read_bytes() == X.astype(dtype).tobytes()


def test_integers_that_are_read_as_bits_are_reported(convert):
    np.save("x.npy", X.astype(BF16).view(np.int16))
    out = convert("--input", "x.npy", "--expect", "x.npy", element="bf16").succeeded()
    assert out.count("x.npy (int16 read as the bits of bf16)") == 2


def test_each_shape_of_a_name_is_a_run(add):
    out = add("--shape", "x=3x4", "--shape", "x=5x6").succeeded()
    assert "sum: 3x4xf16" in out and "sum: 5x6xf16" in out
    flags = (
        word for shape in ("x", "x", "file", "file", "file") for word in ("--shape", f"{shape}=1x1")
    )
    add(*flags).failed("gives x 2 shapes, but another argument has 3")
