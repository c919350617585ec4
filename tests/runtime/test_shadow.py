"""Footprints and shadows, against plain sets of bytes."""

from itertools import product

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from ascend_dialect.core.elements import F16
from ascend_dialect.core.layout import Layout, Order
from ascend_dialect.runtime.interpreter.checks.shadow import SharedShadow
from ascend_dialect.runtime.interpreter.footprints import Footprint, overlap_of, tile_of
from support.reference import blocked

seeded = settings(derandomize=True, deadline=None, max_examples=150)


@st.composite
def strided(draw):
    """A footprint, its start, and every byte that it touches."""
    unit, size = draw(st.sampled_from([1, 3, 8])), draw(st.sampled_from([1, 2, 8]))
    axes = draw(st.lists(st.tuples(st.integers(1, 4), st.integers(0, 9)), max_size=3))
    counts, strides = [n for n, _ in axes], [stride * unit for _, stride in axes]
    offset, start = draw(st.integers(0, 4)) * unit, draw(st.integers(0, 12)) * unit
    touched = [
        start + offset + sum(map(int.__mul__, position, strides)) + byte
        for position in product(*map(range, counts))
        for byte in range(size)
    ]
    return Footprint(offset, counts, strides, size), start, touched


@seeded
@given(strided(), strided())
def test_footprints_are_exact(first, second):
    (x, x_start, xs), (y, y_start, ys) = first, second
    shared = set(xs) & set(ys)
    expected = (min(shared), max(shared) + 1, len(shared)) if shared else None
    assert overlap_of(x, x_start, y, y_start) == expected
    assert x.repeats_a_byte() == (len(set(xs)) < len(xs))
    assert x_start + x.end == max(xs) + 1
    assert [x.contains(byte - x_start) for byte in ys[:8]] == [byte in xs for byte in ys[:8]]


@seeded
@given(
    st.lists(st.tuples(strided(), st.booleans(), st.integers(0, 2), st.integers(0, 5)), max_size=8)
)
def test_a_shadow_finds_exactly_the_unordered_conflicts(accesses):
    """Each access first learns that a lane has finished, or starts a new block, or neither."""
    shadow, earlier = SharedShadow(1024), []
    block_start, clocks = 0, [[0] * 3 for _ in range(3)]
    for stamp, ((footprint, start, touched), writes, lane, news) in enumerate(accesses, 1):
        if news < 3:
            clocks[lane][news] = stamp - 1
        elif news == 3:
            block_start, clocks = stamp - 1, [[stamp - 1] * 3 for _ in range(3)]
        rivals = {
            then
            for then, bytes, wrote, by in earlier
            if (writes or wrote) and bytes & set(touched)
            if then <= block_start or then > clocks[lane][by]
        }
        access = shadow.access(footprint, start, writes)
        found = shadow.rival(access, (lane, False), clocks[lane], block_start, 0)
        shadow.note(access, (lane, False), stamp, 0)
        assert found in (rivals or {0})
        if found:
            break
        earlier.append((stamp, set(touched), writes, lane))


@seeded
@given(st.sampled_from(["NZ", "ZN", "ZZ", "NN"]), *[st.integers(1, 5)] * 2, st.data())
def test_a_tile_reads_and_writes_its_own_elements(order, r, c, data):
    whole = np.arange(1, 2 * 11 * 13 + 1, dtype=np.int16).reshape(2, 11, 13)
    spans = [sorted(data.draw(st.tuples(*[st.integers(0, n)] * 2))) for n in whole.shape]
    view = Layout.of(Order[order], F16, (r, c)).view(whole.shape)
    tile, start = tile_of(view.slice(*((a, b - a) for a, b in spans)), 2)
    memory, part = blocked(whole, f"{order}, {r}x{c}"), tuple(slice(*span) for span in spans)
    np.testing.assert_array_equal(tile.read(memory, start, whole.dtype), whole[part])
    whole[part] *= -1
    tile.write(memory, start, whole[part])
    np.testing.assert_array_equal(memory, blocked(whole, f"{order}, {r}x{c}"))
