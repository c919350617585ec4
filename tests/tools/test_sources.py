"""Source files as people save them, and as they go wrong."""

import codecs
import subprocess
from pathlib import Path

import pytest

from ascend_dialect import CompileError, load, parse

FUNCTION = """\
func.func @convert(%x: tensor<20x30xf16>) -> tensor<20x30xf16, #ascend.layout<NZ>> {
  // COMMENT
  %y = ascend.convert_layout %x : (tensor<20x30xf16>) -> tensor<20x30xf16, #ascend.layout<NZ>>
  return %y : tensor<20x30xf16, #ascend.layout<NZ>>
}
"""
CLEAN = f'builtin.module attributes {{ascend.chip = "910B1"}} {{\n{FUNCTION}}}\n'
CHINESE = CLEAN.replace("COMMENT", "转换为分形格式，昇腾 乗")  # noqa: RUF001
LOWER = ("-p", "ascend-lower{to=grid}")

SAVED = {
    "utf-8 with a mark": codecs.BOM_UTF8 + CHINESE.encode(),
    "utf-16-le with a mark": codecs.BOM_UTF16_LE + CHINESE.encode("utf-16-le"),
    "utf-16-be with a mark": codecs.BOM_UTF16_BE + CHINESE.encode("utf-16-be"),
    "utf-16-le": CHINESE.encode("utf-16-le"),
    "utf-16-be": CHINESE.encode("utf-16-be"),
    "utf-32-le with a mark": codecs.BOM_UTF32_LE + CHINESE.encode("utf-32-le"),
    "utf-32-be with a mark": codecs.BOM_UTF32_BE + CHINESE.encode("utf-32-be"),
    "gbk": CHINESE.encode("gbk"),
    "gbk behind a utf-8 mark": codecs.BOM_UTF8 + CHINESE.encode("gbk"),
    "latin-1": CLEAN.replace("COMMENT", "größe \x85 é").encode("latin-1"),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "powershell": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "tabs": CLEAN.replace("  ", "\t").replace(" = ", "\t=\t").encode(),
    "no final newline": CLEAN.rstrip().encode(),
    "dos end of file": CLEAN.encode() + b"\x1a",
    "pasted from a web page": CLEAN.replace(" ", "\u00a0").encode(),
    "ideographic spaces": CLEAN.replace("  ", "\u3000").encode(),
    "concatenated marks": codecs.BOM_UTF8 + b"// header\n" + codecs.BOM_UTF8 + CLEAN.encode(),
    "colours": CLEAN.replace("return", "\x1b[1;32mreturn\x1b[0m").encode(),
    "module": CLEAN.replace("builtin.module", "module").encode(),
    "no module": FUNCTION.encode(),
    "an alias": (
        "#nz = #ascend.layout<NZ>\n" + CLEAN.replace("#ascend.layout<NZ>", "#nz")
    ).encode(),
    "ND written out": CLEAN.replace("xf16>", "xf16, #ascend.layout<RowMajor>>").encode(),
    "locations as mlir-opt prints them": (
        CLEAN.replace(">>\n  return", ">> loc(#loc1)\n  return") + '#loc1 = loc("a.py":1:2 to :9)\n'
    ).encode(),
    **{
        f"layout {name}": CLEAN.replace("<NZ>", f"<{name}>").encode()
        for name in ("nz", "zN", "FRACTAL_NZ", "NZ, 16x16")
    },
    **{
        f"chip {name}": CLEAN.replace("910B1", name).encode()
        for name in ("Ascend910B1", "ascend910b1", "910b1", "Ascend 910B1")
    },
}


@pytest.fixture
def clean(opt):
    lowered = opt(*LOWER, stdin=CLEAN.encode()).succeeded()
    assert "ascend.launch" in lowered
    return lowered


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_it_lowers_as_the_clean_file_does(opt, clean, content):
    Path("saved.mlir").write_bytes(content)
    assert opt("saved.mlir", *LOWER).succeeded() == clean
    assert opt("-", *LOWER, stdin=content).succeeded() == clean


@pytest.mark.parametrize("banner", ["", f"// {'=' * 70}\n"])
@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        *((name, "utf-8") for name in ("é", "加", "Привет", "µs")),
        *(("加法", encoding) for encoding in ("utf-16-le", "utf-16-be", "utf-16", "utf-8-sig")),
        *((name, "gbk") for name in ("加", "输入", "乗")),
        ("é", "latin-1"),
    ],
)
def test_a_short_file_is_not_misread(name, encoding, banner):
    module = parse(f'{banner}func.func private @"{name}"()'.encode(encoding))
    assert module.body.block.first_op.sym_name.data == name


def test_the_generic_form_lowers_alike(opt, clean):
    generic = opt("--print-op-generic", stdin=CLEAN.encode()).succeeded()
    assert '"ascend.convert_layout"' in generic
    assert opt(*LOWER, stdin=generic.encode()).succeeded() == clean


@pytest.mark.parametrize(
    "name", ["my kernel (1).mlir", "矩阵乘.mlir", "a=b.MLIR", "x.txt", "\udcff"]
)
def test_any_path_will_do(opt, clean, name):
    Path(name).write_text(CLEAN)
    opt(name, *LOWER, "-o", f"{name}.out").succeeded()
    assert Path(f"{name}.out").read_text() == clean
    assert str(load(Path(name))) == str(parse(CLEAN))


@pytest.mark.parametrize("path", ["矩阵.mlir", "\udcff.mlir"])
@pytest.mark.parametrize("stage", ["ops", "grid", "loops"])
def test_names_and_comments_in_chinese_survive_saving(opt, run, path, stage):
    t = "tensor<?xf32>"
    Path(path).write_bytes(
        f"""func.func @"加法"(%x: {t} {{ascend.name = "输入"}}, %y: {t}) -> {t} {{
          %z = ascend.add %x, %y : ({t}, {t}) -> {t} // "相加" \\
          return %z : {t}
        }}""".encode()
    )
    opt(path, "-p", f"ascend-lower{{to={stage}}}", "--print-debuginfo", "-o", "s.mlir").succeeded()
    assert "输入: 5xf32" in run("s.mlir", "--entry", "加法", "--shape", "输入=5").succeeded()
    outcome = run("s.mlir", "--shape", "输入=5", "--shape", "y=6")
    outcome.failed(f"{path.replace(chr(0xDCFF), '?')}:2:16: error: ", "输入 is 5, y is 6")


@pytest.mark.parametrize("form", ["gbk", "crlf", "cr", "powershell", "utf-8 with a mark"])
def test_an_error_is_on_the_same_line_however_the_file_was_saved(form):
    encoding = "utf-16-le" if form == "powershell" else "ascii"
    wrong = SAVED[form].replace("t %x".encode(encoding), "t %w".encode(encoding))
    with pytest.raises(CompileError) as caught:
        parse(wrong, "k.mlir")
    assert str(caught.value).startswith("k.mlir:4:30: error: %w is used before it is defined")


def body(text):
    return f"func.func @f() {{\n{text}\nreturn\n}}"


def chained(count, value):
    aliases = "".join(f"#a{i + 1} = {value.replace('_', f'#a{i}')}\n" for i in range(count))
    return f"#a0 = [1]\n{aliases}module attributes {{x = #a{count}}} {{}}"


BAD = {
    "empty": ("", "1:1: error: the file holds no IR"),
    "only a comment": ("// nothing\n\n", "holds no IR"),
    "truncated": (CLEAN[:179], "4:", "the file ends too soon"),
    "an open string": ('"' + '\\"' * 100_000, "1:1", "string"),
    "cut in a long string": (f'module attributes {{a = "{"x" * 90}', "1:24", "is not closed"),
    "a backslash": (
        f'module attributes {{a = "{"x" * 90}\\Users"}} {{}}',
        "1:115",
        "unknown escape",
    ),
    "a nul": (CLEAN.replace("return", "\0"), "5:3: error: unexpected character (U+0000)"),
    "a full-width colon": (CLEAN.replace("%y :", "%y \uff1a"), "5:13", "did you mean ':'?"),
    "curly quotes": (CLEAN.replace('"910B1"', "\u201c910B1\u201d"), "did you mean '\"'?"),
    "bytecode": (b"ML\xefR\x0d", "MLIR bytecode"),
    "an array": (b"\x93NUMPY\x01\x00", "a NumPy array, not IR"),
    "an op": (CLEAN.replace("t_layout", "t_layuot"), "4:8", "mean 'ascend.convert_layout'?"),
    "an attribute": (CLEAN.replace("d.layout", "d.layot"), "did you mean 'ascend.layout'?"),
    "a layout": (CLEAN.replace("<NZ>", "<FRACTAL_N>"), "2:", "did you mean 'FRACTAL_"),
    "a chip": (CLEAN.replace("910B1", "910B9"), "1:1", "did you mean '910B"),
    "a setting": (CLEAN.replace("d.chip", "d.chips"), "1:1", "did you mean 'ascend.chip'?"),
    "a misplaced setting": (
        FUNCTION.replace(" {", ' attributes {ascend.chip = "950"} {'),
        "ascend.chip belongs on the module",
    ),
    "an element": (CLEAN.replace("f16", "half"), "2:", "did you mean 'f16'?"),
    "a later definition": (
        body("%a = arith.addi %b, %b : index\n%b = arith.constant 1 : index"),
        "2:6: error: %b is used before it is defined",
    ),
    "its own result": (body("%a = arith.addi %a, %a : index"), "2:6", "before it is defined"),
    "two modules": (CLEAN + CLEAN, "cannot be in a second or an inner module"),
    "a long source": (CLEAN + " " * (8 << 20), "the source is over the limit of 8 MiB"),
    "deep regions": ("module {" * 5000, "nesting is over the limit of 64"),
    "deep aliases": (chained(100, "[_]"), "nesting is over the limit of 64"),
    "a deep expression": (f"#a = affine_map<(d) -> ({'-' * 9000}d)>", "nesting is over"),
    "doubling aliases": (chained(40, "[_, _]"), "aliases written out", "limit of 8 MiB"),
    "rank 9": (CLEAN.replace("20x30", "1x" * 8 + "1"), "rank 9 is over the limit of 8"),
    "a large tensor": (CLEAN.replace("20x30", "1048576x1048577"), "limit of 2^40 elements"),
    "a long number": (CLEAN.replace("20x", "9" * 5000 + "x"), "at most 400 digits"),
    "a wide integer": (body("%c = arith.constant 1 : i99999999999"), "2:25", "1024 bits"),
    **{
        f"a large constant of {value}": (
            body(f"%c = arith.constant dense<{value}> : {type}"),
            "2:26: error: constants are over the limit of 512 MiB",
        )
        for value, type in (
            ("1.0", "tensor<100000x100000xf32>"),
            ('"0x0000803F"', "vector<2000000000xf32>"),
            ("(1.0, 2.0)", "tensor<2000000000xcomplex<f32>>"),
        )
    },
    "many blocks": (body("".join(f"cf.br ^b{i}\n^b{i}:\n" for i in range(600))), "500 blocks"),
}


@pytest.mark.parametrize("case", BAD.values(), ids=BAD)
def test_bad_source_gets_a_located_message_and_spares_the_output(opt, case):
    content, *fragments = case
    Path("bad.mlir").write_bytes(content if isinstance(content, bytes) else content.encode())
    Path("out.mlir").write_text("precious")
    assert opt("bad.mlir", "-o", "out.mlir").failed(*fragments).startswith("bad.mlir:")
    assert Path("out.mlir").read_text() == "precious"


def test_every_prefix_of_a_file_is_an_error():
    for length in range(len(CLEAN.rstrip())):
        with pytest.raises(CompileError) as caught:
            parse(CLEAN[:length])
        assert caught.value.location is not None


@pytest.mark.parametrize(
    ("constant", "printed"),
    [
        ("dense<1.5> : tensor<2x3xf16>", "dense<1.500000e+00> : tensor<2x3xf16>"),
        ("dense<-3> : vector<4xi8>", "dense<-3> : vector<4xi8>"),
        ("dense<true> : vector<4xi1>", "dense<true> : vector<4xi1>"),
        ('dense<"0x0102"> : tensor<2xi8>', "dense<[1, 2]> : tensor<2xi8>"),
        ("dense<7> : tensor<0xindex>", "dense<> : tensor<0xindex>"),
    ],
)
def test_a_constant_of_one_value_keeps_it(constant, printed):
    assert printed in str(parse(body(f"%c = arith.constant {constant}")))


def test_a_lone_result_type_needs_no_parentheses():
    text = body("""%n = arith.constant 1 : index
        %true = arith.constant true
        %sum = scf.for %i = %n to %n step %n iter_args(%s = %n) -> index {
          %r = scf.if %true -> index { scf.yield %s : index } else { scf.yield %i : index }
          scf.yield %r : index
        }""")
    assert str(parse(text)) == str(parse(text.replace("-> index", "-> (index)")))


def test_a_console_that_cannot_show_the_source_still_gets_the_message(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    wrong = CHINESE.replace("// ", "").encode()
    done = subprocess.run(["ascend-opt"], input=wrong, capture_output=True)
    assert done.returncode == 1
    assert done.stderr.startswith(b"<stdin>:3:3: error: unknown op")
