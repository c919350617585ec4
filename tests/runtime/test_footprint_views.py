import numpy as np

from ascend_dialect.runtime.interpreter.footprints import Footprint


def test_a_view_of_bytes_does_not_take_the_strides_of_wider_cells():
    footprint = Footprint(2, (2, 3), (8, 1), 1)
    assert footprint.cells(1, 4) == ((2, 3), (32, 4))
    expected = [[2, 3, 4], [10, 11, 12]]
    assert footprint.view(np.arange(64, dtype=np.uint8), 0).tolist() == expected
    assert footprint.byte_offsets().tolist() == expected
