"""Print the timing model's error on the published rows; with `--fit`, fit its constants anew."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Sequence
from itertools import groupby

import numpy as np

from calibration.fit import STARTS, Constants, Model, fit
from calibration.rows import Kind, Row, load_rows, pairs_of_tilings

Predict = Callable[[Row], float]


def main() -> None:
    parser = argparse.ArgumentParser("python -m calibration", description=__doc__)
    parser.add_argument("--fit", action="store_true", help="also with each source left out")
    parser.add_argument("--rows", action="store_true", help="list every row")
    parser.add_argument("--family", choices=list(STARTS), action="append")
    args = parser.parse_args()
    for family in args.family or STARTS:
        rows = [row for row in load_rows() if row.setup.chip.family.name == family]
        _report(family, rows, args.fit, args.rows)


def _report(family: str, rows: Sequence[Row], refits: bool, lists_rows: bool) -> None:
    model = Model()
    columns: dict[str, Predict] = {"In the chip table": lambda row: model.time_us(row.setup, {})}
    if refits:
        start = STARTS[family]
        fitted = fit(model, rows, start)
        without: dict[str, Constants] = {
            source: fit(model, [row for row in rows if row.source != source], start)
            for source in sorted({row.source for row in rows if row.is_fitted})
        }
        columns["Refitted"] = lambda row: model.time_us(row.setup, fitted)
        columns["Source left out"] = lambda row: model.time_us(
            row.setup, without.get(row.source, fitted)
        )
        _print_table(
            f"{family}: constants",
            ["Constant", "Start", "Fitted", "Range with a source left out"],
            [
                [f"`{name}`", f"{start[name]:g}", f"{value:.3g}", _range(name, without)]
                for name, value in fitted.items()
            ],
        )
    _print_errors(family, rows, columns)
    if pairs := pairs_of_tilings(rows):
        _print_table(
            f"{family}: grade A pairs of tilings, slower over faster",
            ["Lines", "Problem", "Published", *columns],
            [
                [f"{slow.line}, {fast.line}", slow.label.split()[0]]
                + [f"{f(slow) / f(fast):.2f}" for f in (_published, *columns.values())]
                for slow, fast in pairs
            ],
        )
    if lists_rows:
        _print_table(
            f"{family}: rows",
            ["Line", "Source", "Grade", "Row", "Published us", *columns],
            [
                [str(row.line), row.source, row.grade, row.label, f"{row.time_us:g}"]
                + [f"{f(row) / row.time_us - 1:+.0%}" for f in columns.values()]
                for row in rows
            ],
        )


def _published(row: Row) -> float:
    return row.time_us


def _range(name: str, fits: dict[str, Constants]) -> str:
    values = [constants[name] for constants in fits.values()]
    return f"{min(values):.3g} to {max(values):.3g}"


def _print_errors(family: str, rows: Sequence[Row], columns: dict[str, Predict]) -> None:
    def summary(kind: Kind, source: str, group: Sequence[Row]) -> list[str]:
        cells = [kind.value, source, str(len(group))]
        for predict in columns.values():
            errors = [abs(predict(row) / row.time_us - 1) for row in group]
            cells.append(f"{np.median(errors):.1%} ({max(errors):.0%})")
        return cells

    lines: list[list[str]] = []
    for kind in Kind:
        own = sorted((row for row in rows if row.setup.kind is kind), key=lambda row: row.source)
        sources = [(name, list(group)) for name, group in groupby(own, lambda row: row.source)]
        lines += [summary(kind, *source) for source in sources]
        lines += [summary(kind, "all", own)] if len(sources) > 1 else []
    heading = f"{family}: median (and largest) error of the modelled time"
    _print_table(heading, ["Kind", "Source", "Rows", *columns], lines)


def _print_table(heading: str, columns: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    lines = (f"| {' | '.join(cells)} |" for cells in (columns, ["---"] * len(columns), *rows))
    print(f"{heading}\n", *lines, "", sep="\n", flush=True)


if __name__ == "__main__":
    main()
