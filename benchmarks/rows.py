"""Softmax, RMSNorm and GELU in f16, against PyTorch."""

from collections.abc import Callable

import numpy as np

from benchmarks import peers
from benchmarks.harness import Table, is_wanted
from benchmarks.peers import Call
from benchmarks.programs import native, program, random_f16, tensor
from benchmarks.transpose import plain_copy

SHAPE, EPS = (4096, 4096), 1e-6
MATRIX, ROW = tensor(SHAPE, "f16"), tensor(SHAPE[1:], "f16")


def softmax() -> str:
    return program("softmax", [MATRIX], MATRIX)


def rms_norm() -> str:
    return program("rms_norm", [MATRIX, ROW], MATRIX, f"eps {EPS:.1e}")


def gelu() -> str:
    return f"""
func.func @f(%x: {MATRIX}) -> {MATRIX} {{
  %y = ascend.map %x : ({MATRIX}) -> {MATRIX} with (%a: f32) {{
    %half = arith.constant 0.5 : f32
    %one = arith.constant 1.0 : f32
    %root = arith.constant {0.5**0.5} : f32
    %scaled = arith.mulf %a, %root : f32
    %erf = math.erf %scaled : f32
    %gate = arith.addf %erf, %one : f32
    %halved = arith.mulf %a, %half : f32
    %result = arith.mulf %halved, %gate : f32
    ascend.yield %result : f32
  }}
  return %y : {MATRIX}
}}"""


def _is_near(want: np.ndarray, least: float) -> Callable[[np.ndarray], bool]:
    """Within two roundings to f16, of `want` or else of `least`."""
    bound = np.maximum(abs(want), least) * 2**-9
    return lambda got: bool((abs(got - want) <= bound).all())


def main() -> None:
    torch = peers.torch()
    aten, functional = torch.ops.aten, torch.nn.functional
    x, gamma = random_f16(*SHAPE) * 4, random_f16(SHAPE[1])
    t, g = torch.from_numpy(x), torch.from_numpy(gamma)
    out = torch.empty_like(t)

    def norm_in_blocks() -> object:
        """PyTorch composes the norm of several ops, whose f32 temporaries then stay in cache."""
        for rows, to in zip(t.split(64), out.split(64)):
            to.copy_(functional.rms_norm(rows, SHAPE[1:], g, EPS))
        return out

    def compare(name: str, ours: Call, theirs: list[Call], want: object, least: float) -> None:
        forms = {"ours": [ours], "PyTorch": theirs}
        times = peers.contest(forms, _is_near(np.asarray(want), least), copy=plain_copy(x))
        ratios = (times[other].over(times["ours"]) for other in ("PyTorch", "copy"))
        table.row(name, times["ours"], times["PyTorch"], *ratios)

    columns = "operator", "ours", "PyTorch", "over PyTorch", "over a copy"
    table = Table("Row operators on 4096x4096 f16", *columns)
    if is_wanted("softmax"):
        theirs = [lambda: aten._softmax.out(t, -1, False, out=out)]
        compare("softmax", native(softmax(), x), theirs, t.double().softmax(-1), 2**-14)
    if is_wanted("RMSNorm"):
        theirs = [lambda: functional.rms_norm(t, SHAPE[1:], g, EPS), norm_in_blocks]
        want = functional.rms_norm(t.double(), SHAPE[1:], g.double(), EPS)
        compare("RMSNorm", native(rms_norm(), x, gamma), theirs, want, 2**-14)
    if is_wanted("GELU"):
        theirs = [lambda: aten.gelu.out(t, out=out)]
        compare("GELU", native(gelu(), x), theirs, functional.gelu(t.double()), 2**-10)
