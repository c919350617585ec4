"""Our own C++, and the rewriting of the user's."""

import re

import pytest

from ascend_dialect.frontends.ascendc.kernels import Cores, find_kernels
from ascend_dialect.frontends.ascendc.plain_cpp import to_plain_cpp
from ascend_dialect.frontends.ascendc.syntax import code_only
from ascend_dialect.frontends.ascendc.toolchain import CHILD, INCLUDE, Toolchain
from ascend_dialect.ops.dialect import ASCEND


def test_all_of_it_compiles_with_no_warning(tmp_path):
    toolchain = Toolchain()
    public = [
        path for path in INCLUDE.rglob("*.h") if "#pragma once" not in path.read_text("utf-8")
    ]
    names = ["kernel_operator.h", *sorted(public), *sorted(CHILD.glob("*.cpp"))]
    (tmp_path / "all.cpp").write_text("".join(f'#include "{name}"\n' for name in names))
    lenient = re.compile("-w|-Wno-.*|-fdelayed-template-parsing")
    flags = [flag for flag in toolchain.flags(is_hosted=True) if not lenient.fullmatch(flag)]
    strict = ["-Wall", "-Wextra", "-Werror"]
    toolchain.run(*flags, *strict, "-c", tmp_path / "all.cpp", "-o", tmp_path / "all.o")
    assert (tmp_path / "all.o").stat().st_size > 0


def test_every_instruction_that_a_header_names_exists():
    text = "".join(path.read_text("utf-8") for path in INCLUDE.rglob("*.h"))
    named = set(re.findall(r'(?:\bIssue|IssueCopy|Call)\(\s*"(\w+)"', text))
    assert "data_copy" in named
    assert named - {op.name.removeprefix("ascend.") for op in ASCEND.operations} == set()


@pytest.mark.parametrize(
    "text",
    [
        'const char* s = "k<<<1>>>(x) [aicore]";',
        'auto s = R"x(" k<<<1>>>(x) )x";',
        "friend S& operator<<<T>(S&, A<B<C<T>>>(x));",
        "int y = table[aicore];",
        '# 1 "k<<<1>>>(x).cpp"',
    ],
)
def test_what_only_looks_like_a_launch_is_kept(text):
    assert to_plain_cpp(text) == text


def test_a_core_attribute_may_touch_inline():
    assert to_plain_cpp("inline[host, aicore] int f();").split() == ["inline", "int", "f();"]


def test_a_launch_keeps_its_lines():
    text = "if (c == '\"') a::k<B<int>, (1 > 0)>\n<<<n,\n0, s>>>\n(x);"
    plain = to_plain_cpp(text)
    assert plain.count("\n") == 3 and "<<<" not in plain
    assert re.search(r'Launch\("k", .*\{ +a::k<B<int>, \(1 > 0\)>\n\(', plain)


def test_kernels_are_found_with_their_parameters_and_cores():
    kernels = find_kernels(
        code_only("""
        __global__ void declared(int);
        namespace a { struct S {}; namespace b::c {
        template <class T> __mix__(1, 1) __global__ void one(T* x, P<int, 2> p, int n = 3) {}
        } }
        extern "C" __global__ __attribute__((used)) void two(uint8_t *y, int) { puts("__cube__"); }
        """)
    )
    one, two = kernels.values()
    assert (one.qualified_name, one.is_template, one.cores) == ("a::b::c::one", True, Cores(1, 1))
    assert [(p.name, p.is_pointer) for p in one.parameters] == [
        ("x", True),
        ("p", False),
        ("n", False),
    ]
    assert (two.qualified_name, two.is_template, two.cores) == ("two", False, None)
    assert [p.name for p in two.parameters] == ["y", "arg1"]
