"""Print the modelled times of our attention over those published for the vendor's library."""

from __future__ import annotations

import csv
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp, ReturnOp

from ascend_dialect.ops import AttentionOp, PermuteOp, tensor_type
from ascend_dialect.runtime import profile

_SIZES = "batch", "queries", "keys", "heads", "kv_heads", "head_size"
_SWAP_HEADS = 0, 2, 1, 3
_GROUPS = {"1 to 4": range(1, 5), "256 to 1024": range(256, 1025), "All": range(1, 1025)}


@dataclass(frozen=True)
class Published:
    chip: str
    element: str
    is_causal: bool
    time_us: float
    batch: int
    queries: int
    keys: int
    heads: int
    kv_heads: int
    head_size: int


def load_published() -> list[Published]:
    path = Path(__file__).with_name("attention_timings.csv")
    with path.open(encoding="utf-8", newline="") as file:
        return [
            Published(
                row["chip"],
                row["element"],
                row["causal"] == "true",
                float(row["time_us"]),
                *(int(row[size]) for size in _SIZES),
            )
            for row in csv.DictReader(file)
        ]


def modelled_us(row: Published) -> float:
    """The operands and the result are [batch, length, heads, head size], as the vendor's were."""
    q = tensor_type(row.element, [row.batch, row.queries, row.heads, row.head_size])
    kv = tensor_type(row.element, [row.batch, row.keys, row.kv_heads, row.head_size])
    function = FuncOp("f", ([q, kv, kv], [q]))
    by_head = [PermuteOp(argument, _SWAP_HEADS) for argument in function.args]
    attention = AttentionOp(*by_head, causal=row.is_causal)
    merged = PermuteOp(attention, _SWAP_HEADS)
    function.body.block.add_ops([*by_head, attention, merged, ReturnOp(merged.output)])
    return profile(ModuleOp([function]), "f", chip=row.chip).time_us


def main() -> None:
    print("| Batch | Queries | Keys | Heads | KV heads | Head size | Causal ", end="")
    print("| Published us | Ours, modelled | Ratio |\n" + "|---" * 10 + "|")
    ratios: dict[Published, float] = {}
    for row in load_published():
        time_us = modelled_us(row)
        ratios[row] = time_us / row.time_us
        sizes = " | ".join(str(getattr(row, size)) for size in _SIZES)
        times = f"{row.time_us:g} | {time_us:.0f} | {ratios[row]:.2f}"
        print(f"| {sizes} | {'yes' if row.is_causal else 'no'} | {times} |", flush=True)
    print("\n| Queries | Rows | Geometric mean | Range |\n|---|---|---|---|")
    for name, lengths in _GROUPS.items():
        own = [ratio for row, ratio in ratios.items() if row.queries in lengths]
        spread = f"{min(own):.2f} to {max(own):.2f}"
        print(f"| {name} | {len(own)} | {geometric_mean(own):.2f} | {spread} |")


if __name__ == "__main__":
    main()
