"""The laws of the layout algebra, at every index."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ascend_dialect.core.elements import F16, F32, I8
from ascend_dialect.core.index import substitute, variable
from ascend_dialect.core.layout import Layout, Order
from support import reference

SIDES = st.integers(1, 5)
LAYOUTS = st.builds(Layout.of, st.sampled_from(Order), st.just(F16), st.tuples(SIDES, SIDES))
SHAPES = st.builds(
    lambda batch, rows, columns: (*batch, rows, columns),
    st.lists(st.integers(1, 2), max_size=2),
    st.integers(0, 9),
    st.integers(0, 9),
)
laws = settings(max_examples=100, derandomize=True, deadline=None, database=None)


def offsets(view):
    found = [view.offset(*position) for position in np.ndindex(*view.shape)]
    return np.array(found, int).reshape(view.shape)


@laws
@given(LAYOUTS, SHAPES)
def test_offsets_are_where_numpy_puts_the_elements(layout, shape):
    x = np.arange(1, np.prod(shape) + 1).reshape(shape)
    if layout.is_blocked:
        stored = reference.blocked(x, str(layout))
    else:
        stored = x if layout.order is Order.ND else x.swapaxes(-1, -2)
    assert (layout.physical_shape(shape), layout.capacity(shape)) == (stored.shape, stored.size)
    np.testing.assert_array_equal(stored.reshape(-1)[offsets(layout.view(shape))], x)


@laws
@given(LAYOUTS, SHAPES)
def test_the_padded_shape_fills_the_same_storage(layout, shape):
    padded = offsets(layout.view(layout.padded_shape(shape)))
    assert sorted(padded.flat) == list(range(layout.capacity(shape)))
    corner = padded[..., : shape[-2], : shape[-1]]
    np.testing.assert_array_equal(corner, offsets(layout.view(shape)))


@laws
@given(LAYOUTS, SHAPES)
def test_the_transposed_layout_moves_nothing(layout, shape):
    expected = offsets(layout.view(shape)).swapaxes(-1, -2)
    np.testing.assert_array_equal(offsets(layout.transposed().view(expected.shape)), expected)
    np.testing.assert_array_equal(offsets(layout.view(shape).transposed()), expected)
    assert layout.transposed().transposed() == layout


@laws
@given(LAYOUTS, SHAPES, st.data())
def test_slices_of_slices_are_numpys(layout, shape, data):
    view = layout.view(shape)
    expected = offsets(view)
    for _ in range(2):
        ours, theirs = [], []
        for size in view.shape:
            start = data.draw(st.integers(0, size))
            count = data.draw(st.integers(0, size - start))
            drops = count > 0 and data.draw(st.booleans())
            ours.append(start if drops else (start, count))
            theirs.append(start if drops else slice(start, start + count))
        view, expected = view.slice(*ours), expected[*theirs]
        np.testing.assert_array_equal(offsets(view), expected)


@laws
@given(LAYOUTS, SHAPES)
def test_unknown_sizes_give_the_same_offsets(layout, shape):
    symbols = [variable(axis, 0, 99) for axis in range(len(shape))]
    values = dict(enumerate(shape))
    view = layout.view(symbols).map(lambda x: substitute(x, values))
    np.testing.assert_array_equal(offsets(view), offsets(layout.view(shape)))
    assert substitute(layout.capacity(symbols), values) == layout.capacity(shape)


@laws
@given(LAYOUTS, st.integers(0, 8), SIDES)
def test_an_axis_only_breaks_where_it_says(layout, start, multiple):
    for axis in layout.view((20, 20)).slice((start, 12), (start, 12)).axes:
        steps = np.diff([axis.offset(position) for position in range(12)])
        breaks = np.flatnonzero(steps != axis.stride) + 1
        assert not axis.breaks_only_at(multiple) or not (breaks % multiple).any()


@pytest.mark.parametrize(("element", "c0"), [(F16, 16), (F32, 8), (I8, 32)])
def test_a_default_block_is_16_lines_of_32_bytes(element, c0):
    blocks = {order.name: Layout.of(order, element).block for order in Order if order.is_blocked}
    assert blocks == {"NZ": (16, c0), "ZZ": (16, c0), "ZN": (c0, 16), "NN": (c0, 16)}


def test_case_tells_catlass_names_from_ours():
    orders = [Order.named(name).name for name in ("zN", "zn", "nZ", "nz")]
    assert orders == ["NZ", "ZN", "ZN", "NZ"]
