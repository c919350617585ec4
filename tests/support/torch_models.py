"""Small PyTorch models for tests/models."""

import torch
from torch.utils._pytree import tree_leaves

from ascend_dialect.frontends.pytorch.programs import as_tensor
from ascend_dialect.runtime import Interpreter


class Function(torch.nn.Module):
    def __init__(self, function, **members):
        super().__init__()
        self.function = function
        for name, member in members.items():
            setattr(self, name, member)
        self.eval()

    def forward(self, *args):
        return self.function(*args)


def by_meaning(model, *args, **kwargs):
    """The function's results by the operators' meaning in NumPy, which needs no lowering."""
    arguments = model.arguments(*args, **kwargs).values()
    results = Interpreter(model.module).call(model.entry, *arguments)
    return [as_tensor(result.copy()) for result in tree_leaves(results)]


def largest_error(result, exact):
    return (result.float() - exact).abs().max().item()


def assert_as_accurate(result, half, exact):
    """At most twice as far from f32 as PyTorch's own half precision is."""
    assert (result.shape, result.dtype) == (half.shape, half.dtype)
    assert largest_error(result, exact) <= 2 * largest_error(half, exact)
