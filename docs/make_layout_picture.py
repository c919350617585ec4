"""Draw each layout from the layout algebra: `python docs/make_layout_picture.py OUT.png`."""

# pyright: basic

import sys

import matplotlib.pyplot as plt

from ascend_dialect.core.index import known
from ascend_dialect.core.layout import Layout, Order

ROWS, COLUMNS = 5, 7


def draw(path: str) -> None:
    figure, panels = plt.subplots(2, 3, figsize=(10.5, 6), layout="constrained")
    orders = (Order.ND, Order.NZ, Order.ZZ, Order.DN, Order.ZN, Order.NN)
    for panel, order in zip(panels.flat, orders):
        layout = (
            Layout(order, (2, 4) if order.is_row_major else (3, 2))
            if order.is_blocked
            else Layout(order)
        )
        rows, columns = map(known, layout.padded_shape((ROWS, COLUMNS)))
        view = layout.view((rows, columns))
        offsets = [[known(view.offset(r, c)) for c in range(columns)] for r in range(rows)]
        panel.imshow(offsets, cmap="YlGnBu", vmax=1.9 * rows * columns)
        for r in range(rows):
            for c in range(columns):
                is_padding = r >= ROWS or c >= COLUMNS
                panel.text(
                    c, r, offsets[r][c], ha="center", va="center", alpha=0.45 if is_padding else 1
                )
                if is_padding:
                    panel.fill_between((c - 0.5, c + 0.5), r - 0.5, r + 0.5, color="0.93")
        if order.is_blocked:
            for r in range(0, rows + 1, layout.block[0]):
                panel.axhline(r - 0.5, color="0.2")
            for c in range(0, columns + 1, layout.block[1]):
                panel.axvline(c - 0.5, color="0.2")
        panel.set(
            title=f"<{layout}>",
            xticks=[],
            yticks=[],
            xlim=(-0.5, columns - 0.5),
            ylim=(rows - 0.5, -0.5),
        )
    figure.savefig(path, dpi=80)


if __name__ == "__main__":
    draw(sys.argv[1])
