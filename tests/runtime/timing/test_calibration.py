"""The constants in the chip table against the published rows. `python -m calibration` says more."""

from dataclasses import replace
from statistics import median

import pytest

from ascend_dialect.hardware.chips import A2
from calibration.fit import Model, fit
from calibration.rows import Kind, load_rows, pairs_of_tilings

pytestmark = pytest.mark.long

ROWS = [row for row in load_rows() if row.setup.chip.family is A2]


@pytest.fixture(scope="module")
def model():
    return Model()


def test_the_median_error_on_matmuls_with_known_tiles(model):
    rows = [row for row in ROWS if row.setup.kind is Kind.MATMUL]
    assert len(rows) >= 60 and len({row.source for row in rows}) == 5
    assert median(abs(model.time_us(row.setup, {}) / row.time_us - 1) for row in rows) <= 0.15


def test_grade_a_pairs_of_tilings_come_out_in_order(model):
    pairs = pairs_of_tilings(ROWS)
    assert len(pairs) >= 5
    for slow, fast in pairs:
        assert model.time_us(slow.setup, {}) > 1.1 * model.time_us(fast.setup, {}), slow.label


def test_the_fit_recovers_known_constants_despite_an_outlier(model):
    truth = {"launch_us": 5.0, "gm_efficiency": 0.6}
    small = [
        row
        for row in ROWS
        if row.setup.kind is Kind.MATMUL and row.time_us < 60 and row.grade < "C"
    ]
    rows = [replace(row, time_us=model.time_us(row.setup, truth)) for row in small]
    rows[0] = replace(rows[0], time_us=5 * rows[0].time_us)
    found = fit(model, rows, {"launch_us": 3.0, "gm_efficiency": 0.8})
    assert found == pytest.approx(truth, rel=0.05)
