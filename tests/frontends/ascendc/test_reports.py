"""What goes wrong is told in C++, at the user's line."""

import platform

import numpy as np
import pytest

from ascend_dialect import CompileError, InputError, KernelError
from ascend_dialect.frontends import AscendC, ProgramError
from support.ascendc import HEAD, TENSORS, kernel_of, marked_line, source_of

TILE = "LocalTensor<float> tile(TPosition::VECCALC, 0, 64);\n"
QUEUE = "TPipe pipe; TQue<TPosition::VECIN, 1> in; pipe.InitBuffer(in, 2, 256);\n"
LOAD = f"{TILE}DataCopy(tile, xGm, 64);\n"


def failure(source, error, blocks=1):
    with pytest.raises(error) as caught:
        source.launch("k", np.ones(64, np.float32), np.ones(64, np.float32), blocks=blocks)
    return caught.value


@pytest.mark.parametrize(
    ("body", "kind", "words"),
    [
        (
            f"{LOAD}Abs(tile, tile, 64); // here",
            "race",
            [
                "race on tile",
                "by DataCopy at",
                "by Abs at",
                "SetFlag<HardEvent::MTE2_V>(EVENT_ID0)",
            ],
        ),
        (
            f"{QUEUE}auto t = in.AllocTensor<float>();\nDataCopy(t, xGm, 72); // here",
            "bounds",
            ["DataCopy: dst reaches bytes 0 to 288 of in[0], which has 256"],
        ),
        (f"{TILE}DataCopy(tile[1], xGm, 8); // here", "alignment", ["byte 4 of UB, in tile"]),
        (f"{TILE}DataCopy(tile, xGm[-8], 8); // here", "bounds", ["bytes -32 to 0 of x"]),
        (f"{TILE}float first = tile(0); // here", "uninitialized", ["tile"]),
        ("WaitFlag<HardEvent::V_MTE3>(2); // here", "deadlock", ["HardEvent::V_MTE3>(EVENT_ID2)"]),
        (
            f"{QUEUE}auto t = in.AllocTensor<float>();\nin.EnQue(t); // here",
            "flag",
            ["still set", "set by EnQue at"],
        ),
        (f"{QUEUE}in.DeQue<float>(); // here", "deadlock", ["fix: call EnQue earlier"]),
        (
            f"{QUEUE}for (int i = 0; i < 3; ++i)\nin.AllocTensor<float>(); // here",
            "deadlock",
            ["the queue has 2", "FreeTensor"],
        ),
        (
            f"{QUEUE}auto t = in.AllocTensor<float>(); in.FreeTensor(t);\n"
            "in.FreeTensor(t); // here",
            "flag",
            ["already been freed"],
        ),
        ("LocalTensor<float> none;\nAbs(none, none, 8); // here", "bounds", ["any memory"]),
        (
            "TPipe pipe; TBuf<> huge;\npipe.InitBuffer(huge, 200 << 10); // here\n"
            "DataCopy(huge.Get<float>(), xGm, 8);",
            "bounds",
            ["huge", "UB"],
        ),
    ],
)
def test_a_fault(tmp_path, body, kind, words):
    error = failure(kernel_of(tmp_path, body), KernelError)
    assert (error.kind, error.location.line) == (kind, marked_line(tmp_path / "k.cpp"))
    assert error.location.file == str(tmp_path / "k.cpp")
    assert [word for word in words if word not in str(error)] == []
    assert "ascend." not in str(error)


def test_a_race_in_a_library_is_fixed_in_the_function_that_called_it(tmp_path):
    (tmp_path / "library").mkdir()
    (tmp_path / "library/tiles.h").write_text(
        "template <class D, class S> __forceinline__ [aicore] void Move(D to, S from) {\n"
        "    AscendC::DataCopy(to, from, 64);\n}\n"
    )
    body = f"{TILE}Move(tile, xGm); // first\nMove(yGm, tile); // second"
    source = kernel_of(
        tmp_path, body, before="#include <tiles.h>", include_dirs=[tmp_path / "library"]
    )
    text, path = str(failure(source, KernelError)), tmp_path / "k.cpp"
    first, second = (marked_line(path, mark) for mark in ("// first", "// second"))
    assert "tiles.h:2:" in text
    assert f"called from {path}:{first}:" in text and f"called from {path}:{second}:" in text
    assert f"after line {first} of {path}" in text and f"before line {second} of {path}" in text


def test_the_vendors_sync_is_assumed_unless_it_is_switched_off(tmp_path):
    body = f"{LOAD}PipeBarrier<PIPE_ALL>(); Abs(tile, tile, 64);\nExp(tile, tile, 64); // here"
    kernel_of(tmp_path, body).launch("k", np.ones(64, np.float32), None, blocks=1)
    error = failure(kernel_of(tmp_path, body, auto_sync=False), KernelError)
    assert "PipeBarrier<PIPE_V>()" in str(error)


def test_keep_going_reports_each_fault_once(tmp_path):
    body = f"{LOAD}Abs(tile, tile, 64);\nDataCopy(tile, xGm[60], 8);"
    error = failure(kernel_of(tmp_path, body, keep_going=True), KernelError, blocks=3)
    assert [fault.kind for fault in error.faults] == ["race", "bounds"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("AscendC::Frobnicate<int>(xGm);", "AscendC::Frobnicate is not supported by the simulator"),
        ("xGm.Frobnicate();", "AscendC::GlobalTensor::Frobnicate is not supported"),
        ("Frobnicate(xGm);", "Frobnicate is not declared; if it is Ascend C, the simulator"),
        ("Abs(xGm, 1, 2, 3, 4, 5, 6, 7, 8);", "no form of Abs that the simulator supports"),
        ("DTYPE_X value;", "DTYPE_X is not defined; give it with -D DTYPE_X=VALUE"),
        ('#include "absent.h"', "cannot find the header absent.h"),
        ("int three = ;", "expected expression"),
        ("LocalTensor<bfloat16_t> t(TPosition::VECIN, 0, 16); Exp(t, t, 16);", "Exp: .*bf16"),
        ("SetFlag<HardEvent::M_FIX>(0);", "SetFlag: "),
    ],
)
def test_what_cannot_be_compiled_takes_one_line(tmp_path, body, message):
    with pytest.raises(CompileError, match=message) as caught:
        kernel_of(tmp_path, f"{body} // here").launch("k", None, None, blocks=1)
    assert caught.value.location.line == marked_line(tmp_path / "k.cpp")
    assert len(str(caught.value).splitlines()) <= 3


def test_a_function_that_is_only_declared(tmp_path):
    source = kernel_of(tmp_path, "ops::Helper(1);", before="namespace ops { void Helper(int); }")
    assert "ops::Helper is declared, but never defined" in str(failure(source, CompileError))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("*(volatile int*)nullptr = 1;", "crashed: it used a bad pointer"),
        ("struct A { static int F(int n) { return F(n + 1) + 1; } }; A::F(0);", "its stack"),
        ("assert(GetBlockNum() == 2);", "assertion failed: GetBlockNum() == 2"),
        ('ascendc_assert(false, "got %.1f", half(2));', "note: got 2.0"),
        ("abort();", "it aborted"),
    ],
)
def test_a_crash(tmp_path, body, message):
    error = failure(kernel_of(tmp_path, f"{body} // here"), ProgramError)
    assert message in str(error) and len(str(error).splitlines()) <= 5
    assert error.location.line == marked_line(tmp_path / "k.cpp")


@pytest.mark.parametrize("work", ["", "PipeBarrier<PIPE_V>();"])
def test_an_endless_loop(tmp_path, work):
    source = kernel_of(
        tmp_path, f"for (volatile int i = 0; i < 1;) {{ {work} }} // here", time_limit=2
    )
    error = failure(source, ProgramError)
    assert "was stopped after" in error.message
    assert error.location.line == marked_line(tmp_path / "k.cpp")


def test_a_block_that_polls_for_a_later_one_does_not_hang(tmp_path):
    body = "if (block_idx == 0) { while (yGm.GetValue(0) == 1) {} } else { yGm.SetValue(0, 2); }"
    assert failure(kernel_of(tmp_path, body), KernelError, blocks=2).kind == "race"


@pytest.mark.parametrize(
    "newline, start, comment",
    [("\r\n", b"\xef\xbb\xbf", "搬入".encode()), ("\n", b"", "搬入数据".encode("gbk"))],
)
def test_a_file_from_a_chinese_windows_at_an_odd_path(
    tmp_path, monkeypatch, newline, start, comment
):
    text = f"{HEAD}__global__ __vector__ void k(GM_ADDR x, GM_ADDR y) {{\n{TENSORS}\n{LOAD}"
    text += "Abs(tile, tile, 64); // NOTE\n}\n"
    name = "-o 算子 $(x) 'a\" \\.cpp"
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_bytes(
        start + text.replace("\n", newline).encode().replace(b"NOTE", comment)
    )
    error = failure(AscendC(name), KernelError)
    assert (error.location.file, error.location.line) == (name, 7)
    assert "race on tile" in str(error) and "Abs(tile, tile, 64); // 搬入" in str(error)


def test_a_definition_is_text_and_never_a_command(tmp_path, capfd):
    text = f"$(touch {tmp_path}/made); `id` -o x"
    source = kernel_of(tmp_path, 'printf("%s", TEXT);', defines={"TEXT": f'"{text}"'})
    source.launch("k", None, None, blocks=1)
    assert capfd.readouterr().out == text and not (tmp_path / "made").exists()


def test_wrong_options(tmp_path):
    for options, message in [
        ({"defines": {"-o x": 1}}, "cannot be the name of a macro"),
        ({"defines": {"A": "1\n#error"}}, "must be one line"),
        ({"cxx": "no-such-compiler"}, "cannot run the compiler"),
        ({"core": "cub"}, "did you mean 'cube'"),
        ({"include_dirs": "include"}, "must be a list"),
        ({"time_limit": 0}, "time limit"),
    ]:
        with pytest.raises(InputError, match=message):
            source_of(tmp_path, "", **options)
    with pytest.raises(InputError, match=r"cannot read .*absent"):
        AscendC(tmp_path / "absent.cpp")


def test_malformed_records_are_refused(tmp_path):
    cases = [
        "sim::Send(12345, words, 2)",
        "sim::Send(-1, words, 2)",
        "sim::Send(-7, words, 0)",
        "sim::Send(0, words, 5000)",
        'sim::Request("no_such_request").Ask()',
        'sim::Request("turn").Add("zero").Add(1).Add(1).Ask()',
        'sim::Request("turn").Add(int64_t(0)).Ask()',
        'sim::Request("turn").Add(int64_t(0)).Add(int64_t(0)).Add(9).Ask()',
        'sim::Request("pointer_argument").Add(99).Ask()',
        'sim::Request("signal").Add(1).Add(std::initializer_list<int64_t>{5, 0}).Ask()',
        'sim::Issue("get_value", {{"ub", "f32", 99, 0}})',
    ]
    source = source_of(
        tmp_path,
        "namespace AscendC::sim { void Send(int64_t, const int64_t*, size_t); }\n"
        "int64_t words[5000];\n__global__ __vector__ void k(int n) {\n"
        + "".join(f"if (n == {n}) {case};\n" for n, case in enumerate(cases))
        + "}",
    )
    for number in range(len(cases)):
        with pytest.raises(ProgramError, match="malformed record"):
            source.launch("k", number, blocks=1)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="other CPUs divide by zero in silence")
def test_a_division_by_zero_is_a_warning_in_a_kernel_and_a_crash_on_the_host(tmp_path):
    body = """
        int zeros[99] = {}, zero = zeros[0];
        for (int i = 0; i < 3; ++i) {
            int sum = i + 7 / zero + 7u % zeros[98] + 7L / GetBlockIdx() + 7 % zeros[i]; // here
            WriteGmByPassDCache((int32_t*)y + i, sum);
        }"""
    y = np.zeros(3, np.int32)
    warnings = kernel_of(tmp_path, body).run_kernel("k", [None, y], 1, 0).warnings
    assert y.tolist() == [0, 1, 2] and len(warnings) == 4
    assert {each.location.line for each in warnings} == {marked_line(tmp_path / "k.cpp")}
    with pytest.raises(ProgramError, match="crashed: it divided an integer by zero"):
        source_of(tmp_path, "int main(int n, char**) { return 7 / (n - 1); }").run()
