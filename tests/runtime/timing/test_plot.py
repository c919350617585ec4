"""Plots, the timelines that they draw, and what a notebook shows."""

import sys
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

import pytest

from ascend_dialect import InputError, load, parse
from ascend_dialect.runtime import profile
from ascend_dialect.runtime.timing.drawing.figure import figure_of
from ascend_dialect.runtime.timing.timeline import Timeline, row_name
from support import programs
from support.kernels import kernel

NAME = r"$\frac{a$ <b>& 矩阵"


def small(sync, buffers=""):
    """A load, a sum and a store of 64 bytes. `sync(event)` stands between them."""
    body = f"""
        %tile = ascend.alloc : ub<32xf16>
        {buffers}
        ascend.data_copy %tile, %x blocks = 2
        {sync("MTE2_V")}
        ascend.vadd %tile, %tile, %tile count = 32
        {sync("V_MTE3")}
        ascend.data_copy %y, %tile blocks = 2"""
    return profile(kernel("%x: memref<32xf16>, %y: memref<32xf16>", body), "f")


def flags(event):
    return f"ascend.set_flag {event}, 0  ascend.wait_flag {event}, 0"


def texts_of(plot):
    return [text.strip() for text in ElementTree.fromstring(plot._repr_svg_()).itertext()]


def named(text):
    quoted = NAME.replace("\\", "\\\\")
    return profile(parse(text.replace("@f", f'@"{quoted}"')), NAME)


def test_a_flag_holds_a_pipe_until_the_result_that_it_needs_is_there():
    result = small(flags)
    timeline = Timeline(result.launches)
    load, add, store = timeline.bars
    assert [(wait.queue, wait.source, wait.cause, wait.end) for wait in timeline.waits] == [
        (add.queue, load.queue, "MTE2_V", load.ready),
        (store.queue, add.queue, "V_MTE3", add.ready),
    ]
    assert (add.start, store.start) == (load.ready, add.ready)
    assert store.ready == pytest.approx(result.time_us)


def test_a_barrier_waits_for_the_pipe_that_finishes_last():
    timeline = Timeline(small(lambda _: "ascend.pipe_barrier ALL").launches)
    load, add, store = timeline.bars
    waits = [(x.source, x.cause, x.end) for x in timeline.waits if x.queue is store.queue]
    assert waits == [(load.queue, "barrier", load.ready), (add.queue, "barrier", add.ready)]


def test_a_unit_flag_and_a_cross_core_flag_are_waits():
    def waits(name):
        module = load(Path(__file__).parents[3] / f"examples/{name}.mlir")
        timeline = Timeline(profile(module, name).launches)
        return {(row_name(x.queue), row_name(x.source), x.cause) for x in timeline.waits}

    assert ("cube FIX", "cube M", "unit flag") in waits("bias_matmul")
    assert ("vector 1 S", "cube FIX", "cross-core flag") in waits("quant_matmul")


def test_a_plot_names_latency_waits_colours_and_small_buffers():
    texts = texts_of(small(flags).plot())
    waits = "waits for MTE2 (MTE2_V)", "waits for V (V_MTE3)"
    legend = "buffers", "tile", "waits for", "MTE2", "V"
    assert {"latency of tile", *waits, *legend, "tile  64 B", "64 B used"} <= set(texts)


def test_the_names_of_many_small_buffers_are_all_there_and_apart():
    line = "%part{0} = ascend.alloc : ub<16xf16>  ascend.duplicate %part{0} count = 16"
    result = small(flags, "\n".join(map(line.format, "abcdefghijklmnopqrst")))
    memory = figure_of("", result.launches).axes[-1]
    boxes = [x.get_window_extent() for x in memory.texts if x.get_text().startswith("part")]
    boxes.sort(key=lambda box: (round(box.y0 / 8), box.x0))
    assert len(boxes) == 20 and not any(a.overlaps(b) for a, b in pairwise(boxes))
    assert max(box.x1 for box in boxes) <= memory.get_window_extent().x1


def test_a_plot_keeps_names_as_plain_text(tmp_path):
    tiles = "l1 [128, 256, 256] l0 [128, 256, 64]"
    named(programs.matmul(1024, 2048, 1024, clauses=tiles)).plot(tmp_path / "plot.SVG")
    words = " ".join(ElementTree.parse(tmp_path / "plot.SVG").getroot().itertext())
    for expected in (NAME, "(modelled)", "cube MTE2", "L0C, 128 KiB", "a_l1  2 x 64 KiB"):
        assert expected in words


def test_a_notebook_shows_the_table_with_names_as_plain_text():
    result = named(programs.add((8, 8)))
    page = ElementTree.fromstring(f"<div>{result._repr_html_()}</div>")
    assert {element.tag for element in page.iter()} == {"div", "table", "tr", "th", "td"}
    assert " ".join(page.itertext()).split() == result.table().split()
    assert NAME in result.table()


@pytest.mark.parametrize("text", [programs.add((0, 8)), programs.add((2**12, 2**13))])
def test_a_plot_as_png(text, tmp_path):
    profile(parse(text), "f").plot(tmp_path / "plot.png")
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_a_plot_that_cannot_be_made(tmp_path, monkeypatch):
    result = small(flags)
    with pytest.raises(InputError, match=r"\.png or \.svg"):
        result.plot(tmp_path / "plot.jpg")
    with pytest.raises(InputError, match="cannot write"):
        result.plot(tmp_path / "missing/plot.svg")
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(InputError, match="need matplotlib"):
        result.plot(tmp_path / "plot.png")
    assert list(tmp_path.iterdir()) == []
