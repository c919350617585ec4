"""The softmax that is written at instruction level."""

from pathlib import Path

import numpy as np
import pytest

from ascend_dialect import KernelError, parse
from ascend_dialect.runtime import Interpreter, NativeEngine

SOURCE = (Path(__file__).parents[2] / "examples" / "softmax_instructions.mlir").read_text()
# Rows lie far enough from 0 for exp to overflow or vanish, unless the maximum is taken off first.
X = np.random.default_rng(0).normal(np.linspace(-500, 500, 192)[:, None], 4, (192, 512))
X = X.astype(np.float32)


@pytest.mark.parametrize("engine", [Interpreter, NativeEngine])
def test_it_agrees_with_numpy(engine):
    exponentials = np.exp(X.astype(np.float64) - X.max(axis=1, keepdims=True))
    want = exponentials / exponentials.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(engine(parse(SOURCE)).call("softmax", X), want, rtol=1e-5)


@pytest.mark.parametrize("event", ["V_MTE2", "MTE2_V", "V_MTE3", "MTE3_V"])
def test_it_needs_each_of_its_events(event):
    lines = (line for line in SOURCE.splitlines() if event not in line)
    with pytest.raises(KernelError) as caught:
        Interpreter(parse("\n".join(lines))).call("softmax", X)
    assert caught.value.kind == "race"
