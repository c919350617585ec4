"""The C++ that is written for scalar arithmetic, compiled and run against Python's integers."""

import io

import numpy as np
import pytest

from ascend_dialect import parse
from ascend_dialect.frontends import AscendC
from ascend_dialect.lowering.ascendc import AscendCTarget
from ascend_dialect.reader.context import make_context

PAIRS = 24


def truncated(x, y):
    return abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1)


SIGNED = {
    "addi": lambda x, y: x + y,
    "subi": lambda x, y: x - y,
    "muli": lambda x, y: x * y,
    "xori": lambda x, y: x ^ y,
    "divsi": truncated,
    "remsi": lambda x, y: x - truncated(x, y) * y,
    "floordivsi": lambda x, y: x // y,
    "ceildivsi": lambda x, y: -(-x // y),
    "minsi": min,
    "maxsi": max,
}
UNSIGNED = {
    "divui": lambda x, y: x // y,
    "remui": lambda x, y: x % y,
    "ceildivui": lambda x, y: -(-x // y),
    "minui": min,
    "maxui": max,
}


def kernel(type, width):
    names = [*SIGNED, *UNSIGNED]
    stored = f"i{width}"
    reading = "%{0} = ascend.get_value %{0}s[%i]"
    if type == "index":
        reading = """%{0}_bits = ascend.get_value %{0}s[%i]
        %{0} = arith.index_cast %{0}_bits : i64 to index"""
    work = "\n".join(
        f"""%{3 * n} = arith.{name} %x, %y : {type}
        %{3 * n + 1} = arith.constant {n * PAIRS} : index
        %{3 * n + 2} = arith.addi %i, %{3 * n + 1} : index
        ascend.set_value %out[%{3 * n + 2}] value = %{3 * n}"""
        for n, name in enumerate(names)
    )
    return f"""
    func.func @{type}s(%xs: memref<{PAIRS}x{stored}>, %ys: memref<{PAIRS}x{stored}>,
        %out: memref<{len(names) * PAIRS}x{stored}>) attributes {{ascend.kernel = "vector"}} {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %pairs = arith.constant {PAIRS} : index
      scf.for %i = %c0 to %pairs step %c1 {{
        {reading.format("x")}
        {reading.format("y")}
        {work}
      }}
      return
    }}"""


@pytest.mark.parametrize(("type", "width"), [("i8", 8), ("i32", 32), ("index", 64)])
def test_integer_arithmetic(tmp_path, monkeypatch, type, width):
    monkeypatch.chdir(tmp_path)
    dtype, limit = np.dtype(f"i{width // 8}"), 1 << min(width, 32) - 1
    xs, ys = np.random.default_rng(width).integers(1 - limit, limit, (2, PAIRS)).astype(dtype)
    ys[::2] >>= min(width, 32) // 2
    ys[ys == 0] = 1
    (tmp_path / "input").mkdir()
    xs.tofile("input/xs.bin")
    ys.tofile("input/ys.bin")

    text = io.StringIO()
    AscendCTarget().emit(make_context(), parse(kernel(type, width)), text)
    (tmp_path / "scalars.cpp").write_text(text.getvalue())
    AscendC("scalars.cpp", auto_sync=False).run()

    modulus, pairs = 1 << width, list(zip(xs.tolist(), ys.tolist()))
    expected = [f(x, y) % modulus for f in SIGNED.values() for x, y in pairs]
    expected += [f(x % modulus, y % modulus) for f in UNSIGNED.values() for x, y in pairs]
    assert np.fromfile("output/out.bin", f"u{width // 8}").tolist() == expected
