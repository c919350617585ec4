from itertools import product

from hypothesis import given
from hypothesis import strategies as st

from ascend_dialect.core.axes import StridedAxis, are_nested, coalesced, merged
from ascend_dialect.ops.instructions.masks import first_positions

STRIDE = st.sampled_from([0, 1, 2, 3, 4, 6, 12])
AXES = st.lists(st.builds(StridedAxis, st.integers(1, 4), st.tuples(STRIDE, STRIDE)), max_size=4)


def visited(axes):
    return [
        tuple(sum(i * axis.strides[n] for i, axis in zip(position, axes)) for n in (0, 1))
        for position in product(*(range(axis.count) for axis in axes))
    ]


@given(AXES)
def test_merging_keeps_the_elements_and_their_order(axes):
    assert visited(merged(axes)) == visited(axes)
    assert sorted(visited(coalesced(axes))) == sorted(visited(axes))


def test_only_coalescing_reorders():
    rows, columns = StridedAxis(2, (4, 8)), StridedAxis(4, (1, 2))
    assert merged([rows, columns]) == coalesced([columns, rows]) == [StridedAxis(8, (1, 2))]
    assert merged([columns, rows]) == [columns, rows]


@given(AXES)
def test_nested_axes_visit_nothing_twice(axes):
    offsets = [first for first, _ in visited(axes)]
    if are_nested([axis.count for axis in axes], [axis.strides[0] for axis in axes]):
        assert len(set(offsets)) == len(offsets)


@given(st.integers(0, 48))
def test_the_windows_of_a_mask_hold_the_first_positions(count):
    positions = [
        16 * i + 8 * j + k
        for window in first_positions(count, [2, 8])
        for i, j, k in product(*(range(start, start + size) for start, size in window))
    ]
    assert positions == list(range(count))
