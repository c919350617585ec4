"""f16 matmul against its peers, against sgemm, and with `?` sizes."""

from collections.abc import Callable

import numpy as np

from benchmarks import peers
from benchmarks.harness import Table, is_wanted
from benchmarks.peers import PEERS, Call
from benchmarks.programs import matmul, native, random_f16, tensor

SIZES = ((1024, 1024, 1024), (2048, 2048, 2048), (1000, 1100, 1200), (16, 4096, 4096))
_SLOW_WORK = 1 << 29
"""PyTorch's own f16 matmul is only tried below this, unless the CPU computes in f16."""


def iree_matmul(m: int, n: int, k: int, element: str, wide: str, result: str) -> str:
    a, b, c = tensor([m, k], element), tensor([k, n], element), tensor([m, n], wide)
    name, zero = "%y" if result == wide else "%c", "0.0" if wide == "f32" else "0"
    body = f"""%zero = arith.constant {zero} : {wide}
  %empty = tensor.empty() : {c}
  %zeros = linalg.fill ins(%zero : {wide}) outs(%empty : {c}) -> {c}
  {name} = linalg.matmul ins(%x0, %x1 : {a}, {b}) outs(%zeros : {c}) -> {c}"""
    if result != wide:
        body += f"\n  %y = arith.truncf %c : {c} to {tensor([m, n], result)}"
    return peers.iree_source([a, b], tensor([m, n], result), body)


def is_product_of(a: np.ndarray, b: np.ndarray) -> Callable[[np.ndarray], bool]:
    want = a.astype(np.float32) @ b.astype(np.float32)
    return lambda got: bool((abs(got - want) <= np.maximum(1, abs(want)) / 256).all())


def sgemm(a: np.ndarray, b: np.ndarray) -> Call:
    x, y, z = a.astype(np.float32), b.astype(np.float32), np.empty((len(a), b.shape[1]), np.float32)
    return lambda: np.matmul(x, y, out=z)


def _numpy_forms(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> list[Call]:
    x, y, z = (np.empty(array.shape, np.float32) for array in (a, b, c))

    def widened() -> np.ndarray:
        np.matmul(peers.copy_in_parts(x, a), peers.copy_in_parts(y, b), out=z)
        return peers.copy_in_parts(c, z)

    return [widened]


def _torch_forms(*arrays: np.ndarray) -> list[Call]:
    torch = peers.torch()
    a, b, c = map(torch.from_numpy, arrays)
    x, y, z = (torch.empty(t.shape, dtype=torch.float32) for t in (a, b, c))
    forms = [lambda: c.copy_(torch.mm(x.copy_(a), y.copy_(b), out=z))]
    if torch.ops.mkldnn._is_mkldnn_fp16_supported() or c.numel() * len(b) < _SLOW_WORK:
        forms.append(lambda: torch.mm(a, b, out=c))
    return forms


def main() -> None:
    columns = "M x N x K", "ours", *PEERS, "over the fastest", "over sgemm"
    table = Table("f16 matmul", *columns)
    for m, n, k in SIZES:
        if not is_wanted(name := f"{m}x{n}x{k}"):
            continue
        a, b, c = random_f16(m, k), random_f16(k, n)[::-1].copy(), np.empty((m, n), np.float16)
        source = iree_matmul(m, n, k, "f16", "f32", "f16")
        flags = (peers.DATA_TILING, peers.MICROKERNELS)
        forms = {
            "ours": [native(matmul(m, n, k), a, b)],
            "NumPy": _numpy_forms(a, b, c),
            "PyTorch": _torch_forms(a, b, c.copy()),
            "IREE": [peers.iree(source, a, b, c, flags=choice) for choice in flags],
        }
        times = peers.contest(forms, is_product_of(a, b), sgemm=sgemm(a, b))
        lead, blas = peers.lead(times), times["sgemm"].over(times["ours"])
        rate = f"{times['ours']}, {2e-9 * m * n * k / times['ours'].seconds:.0f} GFLOP/s"
        table.row(
            *(name, rate, *(times[peer] for peer in PEERS)),
            lead,
            blas,
        )
    if is_wanted("dynamic"):
        _dynamic()


def _dynamic() -> None:
    table = Table("1024x1024x1024 with `?` sizes", "sizes", "time", "over static")
    a, b = random_f16(1024, 1024), random_f16(1024, 1024)[::-1].copy()
    shapes = (1024, 1024, 1024), ("?", 1024, 1024), ("?", "?", "?")
    forms = {"x".join(map(str, shape)): [native(matmul(*shape), a, b)] for shape in shapes}
    static, *others = peers.contest(forms, is_product_of(a, b)).items()
    table.row(*static, "")
    for name, times in others:
        ratio = times.over(static[1])
        table.row(name, times, ratio)
