"""Tune matmuls from language models, and compare both defaults with the result (all modelled)."""

from __future__ import annotations

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from statistics import geometric_mean

from ascend_dialect import parse
from ascend_dialect.runtime import tune
from ascend_dialect.runtime.tuner import MatmulTuning
from calibration.kernels import matmul

_LAYERS = {
    "Llama 3 8B, QKV": (6144, 4096, (1, 64, 2048)),
    "Llama 3 8B, output": (4096, 4096, (16, 512, 4096)),
    "Llama 3 8B, up": (14336, 4096, (1, 128, 1024)),
    "Llama 3 8B, down": (4096, 14336, (8, 333, 2048)),
    "Llama 2 7B, up": (11008, 4096, (4, 256, 8192)),
    "Llama 3 70B, KV": (2048, 8192, (1, 777, 8192)),
    "Qwen2 7B, QKV": (4608, 3584, (2, 200, 1536)),
    "Qwen2 7B, down": (3584, 18944, (1, 96, 1024)),
    "DeepSeek V3, expert down": (7168, 2048, (32, 384, 4096)),
    "DeepSeek V3, KV down": (576, 7168, (1, 128, 4096)),
    "GPT-2, up": (3072, 768, (1, 1024, 8192)),
    "GPT-2, vocabulary": (50257, 768, (1, 48, 1024)),
}
"""N, K and some values of M."""

Case = tuple[str, tuple[int, int, int], str]

CASES: list[Case] = [
    # Weights are stored either way round, so the layouts alternate.
    (name, (m, n, k), ("DN", "ND")[(layer + position) % 2])
    for layer, (name, (n, k, ms)) in enumerate(_LAYERS.items())
    for position, m in enumerate(ms)
]


def tuned(case: Case, chip: str) -> MatmulTuning:
    _, shape, layout = case
    return tune(parse(matmul(shape, layouts=("ND", layout))), "f", chip=chip).matmuls[0]


def main() -> None:
    parser = argparse.ArgumentParser("python -m calibration.sweep", description=__doc__)
    parser.add_argument("--chip", default="910B1")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--only", default="", metavar="TEXT", help="layers whose name has this")
    args = parser.parse_args()
    if not (cases := [case for case in CASES if args.only in case[0]]):
        parser.error(f"no layer's name has '{args.only}'")
    ratios: dict[str, list[float]] = {"our default": [], "CATLASS default": []}
    print("| Layer | MxNxK | B | Tuned, us | Our default | CATLASS default | Tuned clauses |")
    print("|---" * 7 + "|")
    with ProcessPoolExecutor(args.jobs) as pool:
        results = pool.map(partial(tuned, chip=args.chip), cases)
        for (name, shape, layout), found in zip(cases, results):
            best = found.ranking[0].time_us
            for label, column in ratios.items():
                column.append(found.baselines[label].time_us / best)
            cells = [name, "x".join(map(str, shape)), layout, f"{best:.1f}"]
            cells += [f"{column[-1]:.3f}x" for column in ratios.values()]
            print(f"| {' | '.join(cells)} | `{found.clauses}` |", flush=True)
    print(f"\nModelled time over the tuned kernel's, on {len(cases)} shapes for {args.chip}:\n")
    print("| Tiles | Geometric mean | Least | Most |\n|---|---|---|---|")
    for label, column in ratios.items():
        print(
            f"| {label} | {geometric_mean(column):.3f}x | {min(column):.3f}x | {max(column):.2f}x |"
        )


if __name__ == "__main__":
    main()
