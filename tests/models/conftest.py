import pytest
import torch

from support.commands import run  # noqa: F401


@pytest.fixture(autouse=True)
def seeded_inference():
    torch.manual_seed(0)
    torch.set_num_threads(1)
    with torch.no_grad():
        yield
