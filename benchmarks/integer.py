"""i8 matmul and the quantised kernel, against our own f16 matmul."""

import numpy as np

from benchmarks import peers
from benchmarks.harness import Table, is_wanted
from benchmarks.matmul import iree_matmul, sgemm
from benchmarks.programs import matmul, native, random_f16, tensor

SIZE = 2048


def _quantised() -> str:
    a, b = tensor([SIZE, SIZE], "i8"), tensor([SIZE, SIZE], "i8", "DN")
    acc, scale, d = tensor([SIZE, SIZE], "i32"), tensor([SIZE], "f16"), tensor([SIZE, SIZE], "f16")
    return f"""
func.func @f(%a: {a}, %b: {b}, %scale: {scale}, %per_token: {scale}) -> {d} {{
  %acc = ascend.block_mmad %a, %b : ({a}, {b}) -> {acc}
  %d = ascend.dequant %acc, %scale, %per_token : ({acc}, {scale}, {scale}) -> {d}
  return %d : {d}
}}"""


def main() -> None:
    if not is_wanted("i8"):
        return
    torch, rng = peers.torch(), np.random.default_rng(0)
    a, b = rng.integers(-128, 128, (2, SIZE, SIZE), np.int8)
    scale, per_token = (rng.random((2, SIZE)) / 16).astype(np.float16)
    want = (a.astype(np.float64) @ b.astype(np.float64)).astype(np.int32)
    scaled = want.astype(np.float32) * scale.astype(np.float32) * per_token[:, None]
    quantised = native(_quantised(), a, np.asfortranarray(b), scale, per_token)
    if not np.array_equal(quantised(), scaled.astype(np.float16)):
        raise SystemExit("the quantised kernel gave a wrong result")
    x, y, z = torch.from_numpy(a), torch.from_numpy(b), torch.empty(SIZE, SIZE, dtype=torch.int32)
    y_by_columns = y.t().contiguous().t()
    source = iree_matmul(SIZE, SIZE, SIZE, "i8", "i32", "i32")
    forms = {
        "ours": [native(matmul(SIZE, SIZE, SIZE, "i8", "i32"), a, b)],
        "PyTorch": [lambda w=w: torch._int_mm(x, w, out=z) for w in (y, y_by_columns)],
        "IREE": [
            peers.iree(source, a, b, np.zeros_like(want), flags=flags)
            for flags in (peers.DATA_TILING, peers.MICROKERNELS)
        ],
    }
    halves = random_f16(SIZE, SIZE), random_f16(SIZE, SIZE)[::-1].copy()
    times = peers.contest(
        forms,
        lambda got: np.array_equal(got, want),
        quantised=quantised,
        f16=native(matmul(SIZE, SIZE, SIZE), *halves),
        sgemm=sgemm(*halves),
    )
    columns = "time", "over our f16", "over sgemm", "over `torch._int_mm`", "over IREE"
    table = Table(f"i8 matmul, {SIZE}x{SIZE}x{SIZE}", "kernel", *columns)
    for name, ours in (("i8 to i32", times["ours"]), ("quantised, to f16", times["quantised"])):
        own, *others = (times[other].over(ours) for other in ("f16", "sgemm", "PyTorch", "IREE"))
        table.row(name, ours, own, *others)
