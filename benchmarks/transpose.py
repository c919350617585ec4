"""The seven transposes against their peers, and against a plain copy of the same bytes."""

from dataclasses import dataclass

import numpy as np

from ascend_dialect.runtime import PackedArray
from benchmarks import peers
from benchmarks.harness import Table, fastest, is_wanted
from benchmarks.peers import PEERS, Call
from benchmarks.programs import native, program, random_f16, tensor

BATCH, HEADS = 4, 32
ROWS = {128: 1024, 40: 3280}
"""S for each H/N, which gives 32 MiB."""
SCENARIOS = {
    "NZ2ND_0213": ("BNSD", "BSND"),
    "NZ2NZ_0213": ("BNSD", "BSND"),
    "NZ2NZ_012_WITH_N": ("BSH", "BNSD"),
    "NZ2ND_012_WITH_N": ("BSH", "BNSD"),
    "NZ2ND_012_WITHOUT_N": ("BNSD", "BSH"),
    "NZ2NZ_012_WITHOUT_N": ("BNSD", "BSH"),
}


def _logical(heads: np.ndarray, axes: str) -> np.ndarray:
    moved = heads if axes == "BNSD" else heads.transpose(0, 2, 1, 3)
    return moved.reshape(*moved.shape[:2], -1) if axes == "BSH" else moved


def _stored(x: np.ndarray, is_nz: bool) -> np.ndarray:
    """The rows are always a multiple of 16 here."""
    if is_nz:
        x = np.pad(x, [(0, 0)] * (x.ndim - 1) + [(0, -x.shape[-1] % 16)])
        x = np.moveaxis(x.reshape(*x.shape[:-1], -1, 16), -2, -3)
        x = x.reshape(*x.shape[:-2], -1, 16, 16)
    return x.copy()


@dataclass(frozen=True)
class Permutation:
    """A transpose as the peers do it: one strided copy, whose last axis is contiguous."""

    source: np.ndarray
    order: tuple[int, ...]

    @staticmethod
    def of(source: np.ndarray, scenario: str, rows: int, width: int) -> "Permutation":
        """For an H/N of whole fractals, which has axes `D` between fractals and `d` in them."""
        sizes = {"B": BATCH, "N": HEADS, "S": rows, "D": width // 16, "d": 16}
        result = SCENARIOS[scenario][1]
        if scenario.startswith("NZ2ND"):
            to = "BNSDd" if result == "BNSD" else "BSNDd"
        else:
            to = "BSDNd" if result == "BSND" else "BNDSd"
        # NZ keeps [B, N, S, H/N] and [B, S, H] alike.
        return Permutation(source.reshape([sizes[a] for a in "BNDSd"]), (*map("BNDSd".index, to),))

    def forms(self) -> dict[str, list[Call]]:
        torch, moved = peers.torch(), self.source.transpose(self.order)
        out, torch_out = np.empty(moved.shape, moved.dtype), torch.empty(moved.shape).half()
        x = torch.from_numpy(self.source)
        numpy_forms = [lambda: peers.copy_in_parts(out, moved)]
        torch_forms = [lambda: torch_out.copy_(x.permute(self.order))]
        if self.order[-1] == moved.ndim - 1:
            # Both are faster when a line of a fractal counts as fewer, wider elements.
            lines = out.view("V32"), self.source.view("V32").transpose(self.order)
            numpy_forms.append(lambda: peers.copy_in_parts(*lines).view(np.float16))
            wide = torch_out.view(torch.complex128), x.view(torch.complex128).permute(self.order)
            torch_forms.append(lambda: wide[0].copy_(wide[1]).view(torch.float16))
        before, after = tensor(self.source.shape, "f16"), tensor(moved.shape, "f16")
        body = f"""%empty = tensor.empty() : {after}
  %y = linalg.transpose ins(%x0 : {before}) outs(%empty : {after}) permutation = {[*self.order]}"""
        iree = peers.iree(peers.iree_source([before], after, body), self.source, out)
        return {"NumPy": numpy_forms, "PyTorch": torch_forms, "IREE": [iree]}


def _two_steps(source: np.ndarray, scenario: str, rows: int, width: int) -> dict[str, list[Call]]:
    """Where heads do not start on a fractal, the peers unpack to ND, and pack from that."""
    torch, (before, after) = peers.torch(), SCENARIOS[scenario]
    is_nz = scenario.startswith("NZ2NZ")
    strips = torch.from_numpy(source).flatten(-3, -2).transpose(-3, -2)
    unpacked = torch.empty(strips.shape, dtype=torch.float16)
    heads = unpacked.flatten(-2)
    if before == "BSH":
        heads = heads.unflatten(-1, (HEADS, width)).transpose(1, 2)
    heads = heads[..., :width] if after == "BNSD" else heads[..., :width].transpose(1, 2)
    padding = -width % 16 if is_nz and after != "BSH" else 0
    moved = torch.zeros(*heads.shape[:-1], width + padding, dtype=torch.float16)
    steps = [(unpacked, strips), (moved[..., :width], heads)]
    result = moved
    if is_nz:
        lines = (moved.flatten(-2) if after == "BSH" else moved).unflatten(-1, (-1, 16))
        result = torch.empty(lines.transpose(-3, -2).shape, dtype=torch.float16)
        steps.append((result, lines.transpose(-3, -2)))
    arrays = [(to.numpy(), x.numpy()) for to, x in steps]
    return {
        "NumPy": [lambda: ([peers.copy_in_parts(to, x) for to, x in arrays], result)[1]],
        "PyTorch": [lambda: ([to.copy_(x) for to, x in steps], result)[1]],
    }


def plain_copy(x: np.ndarray) -> Call:
    source, out, torch = x.reshape(-1).copy(), np.empty(x.size, x.dtype), peers.torch()
    pair = torch.empty(x.size, dtype=torch.float16), torch.from_numpy(source)
    return fastest([lambda: peers.copy_in_parts(out, source), lambda: pair[0].copy_(pair[1])])


def _report(table: Table, name: str, forms: dict[str, list[Call]], want: np.ndarray) -> None:
    def is_right(got: np.ndarray) -> bool:
        return np.array_equal(got.reshape(-1).view(np.uint16), want.reshape(-1).view(np.uint16))

    times = peers.contest(forms, is_right, copy=plain_copy(want))
    ratios = peers.lead(times), times["copy"].over(times["ours"])
    table.row(name, *(times.get(who, "") for who in ("ours", *PEERS)), *ratios)


def main() -> None:
    columns = "ours", *PEERS, "over the fastest", "over a copy"
    for width, rows in ROWS.items():
        table = Table(f"Scenarios 1-6, 32 MiB of f16, H/N = {width}", "scenario", *columns)
        for scenario, (before, after) in SCENARIOS.items():
            if not is_wanted(f"{scenario} {width}"):
                continue
            heads, is_nz = random_f16(BATCH, HEADS, rows, width), scenario.startswith("NZ2NZ")
            x, y = _logical(heads, before), _logical(heads, after)
            types = tensor(x.shape, "f16", "NZ"), tensor(y.shape, "f16", "NZ" if is_nz else "")
            source, packed = (
                program(f"confusion_transpose {scenario},", types[:1], types[1]),
                _stored(x, True),
            )
            forms = {"ours": [native(source, PackedArray(packed, x.shape, "NZ"))]}
            if width % 16 == 0:
                forms |= Permutation.of(packed, scenario, rows, width).forms()
            else:
                forms |= _two_steps(packed, scenario, rows, width)
            _report(table, scenario, forms, _stored(y, is_nz))
    if is_wanted("ND2ND_ONLY"):
        table, x = Table("Scenario 7, 4096x4096 f16", "scenario", *columns), random_f16(4096, 4096)
        type = tensor(x.shape, "f16")
        ours = native(program("confusion_transpose ND2ND_ONLY,", [type], type), x)
        forms = {"ours": [ours], **Permutation(x, (1, 0)).forms()}
        _report(table, "ND2ND_ONLY", forms, x.T.copy())
