"""Print the modelled times of our row operators over those published for the vendor's library."""

from __future__ import annotations

import argparse
import csv
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import SSAValue

from ascend_dialect.ops import MapOp, Operator, RmsNormOp, Scalar, SoftmaxOp, tensor_type
from ascend_dialect.runtime import profile

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Published:
    chip: str
    operator: str
    shape: Shape
    element: str
    time_us: float


def load_published() -> list[Published]:
    with Path(__file__).with_name("row_timings.csv").open(encoding="utf-8", newline="") as file:
        return [
            Published(
                row["chip"],
                row["operator"],
                tuple(map(int, row["shape"].split("x"))),
                row["element"],
                float(row["time_us"]),
            )
            for row in csv.DictReader(file)
        ]


def _swiglu(gate: Scalar, value: Scalar) -> Scalar:
    return gate.silu() * value


def _mapping(formula: Callable[..., Scalar]) -> Callable[..., Operator]:
    def build(*inputs: SSAValue) -> Operator:
        return MapOp(inputs, formula)

    return build


def _operator(name: str, shape: Shape) -> tuple[list[Shape], Callable[..., Operator]]:
    """The shapes of its operands, and how to build it from them."""
    *rows, length = shape
    operators: dict[str, tuple[list[Shape], Callable[..., Operator]]] = {
        "softmax": ([shape], SoftmaxOp),
        "rms_norm": ([shape, (length,)], RmsNormOp),
        "gelu": ([shape], _mapping(Scalar.gelu)),
        "gelu_tanh": ([shape], _mapping(Scalar.gelu_tanh)),
        "swiglu": ([(*rows, length // 2)] * 2, _mapping(_swiglu)),
    }
    return operators[name]


def modelled_us(row: Published) -> float:
    shapes, build = _operator(row.operator, row.shape)
    types = [tensor_type(row.element, shape) for shape in shapes]
    function = FuncOp("f", (types, types[:1]))
    op = build(*function.args)
    function.body.block.add_ops([op, ReturnOp(op.output)])
    return profile(ModuleOp([function]), "f", chip=row.chip).time_us


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m calibration.row_operators", description=__doc__)
    parser.add_argument("--rows", action="store_true", help="list every row")
    args = parser.parse_args(argv)
    ratios = {row: modelled_us(row) / row.time_us for row in load_published()}
    if args.rows:
        print("| Operator | Shape | Published us | Ours, modelled | Ratio |\n|---|---|---|---|---|")
        for row, ratio in ratios.items():
            times = f"{row.time_us:g} | {ratio * row.time_us:.1f} | {ratio:.2f}"
            print(f"| {row.operator} | {'x'.join(map(str, row.shape))}x{row.element} | {times} |")
        print()
    print("| Operator | Rows | Geometric mean | Range |\n|---|---|---|---|")
    for name in (*dict.fromkeys(row.operator for row in ratios), "all"):
        own = [ratio for row, ratio in ratios.items() if name in (row.operator, "all")]
        spread = f"{min(own):.2f} to {max(own):.2f}"
        print(f"| {name} | {len(own)} | {geometric_mean(own):.2f} | {spread} |")


if __name__ == "__main__":
    main()
