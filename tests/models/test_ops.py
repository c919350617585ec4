"""Every ATen op in the tables, against PyTorch. A group of calls is one model, to save time."""

import re
from math import inf
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from torch.export import Dim

from ascend_dialect.frontends import from_torch
from ascend_dialect.frontends.pytorch import translation
from ascend_dialect.frontends.pytorch.aten import CONVERTERS
from support.torch_models import Function, by_meaning

aten = torch.ops.aten
attend = F.scaled_dot_product_attention


def arithmetic(x, y):
    size = x.abs() + 0.1
    unary = "exp exp2 expm1 tanh erf floor ceil trunc round neg square sign sigmoid relu"
    positive = "log log2 log10 log1p sqrt rsqrt reciprocal"
    activations = "relu6 leaky_relu elu gelu silu softplus mish hardsigmoid hardswish hardtanh"
    return [
        *(getattr(torch, name)(x) for name in unary.split()),
        *(getattr(torch, name)(size) for name in positive.split()),
        *(getattr(F, name)(x * 4) for name in activations.split()),
        *(torch.add(x, y, alpha=2), torch.sub(x, y, alpha=0.5), 1 - x, x / y, x / x.shape[1]),
        *(size**y, 2**x, x**3, x.copysign(y), x * x.shape[1] ** -0.5, x * torch.tensor(0.3)),
        *(x.maximum(y), x.minimum(y), torch.max(x, y), torch.min(x, y)),
        *(x.clamp(-0.5, 0.2), x.clamp(max=y), x.clamp_min(0), x.clamp_max(0)),
        *(F.gelu(x, approximate="tanh"), F.elu(x, 0.3), F.softplus(x, 2, 1)),
    ]


def predicates(x, y):
    p, q, whole = x > 0, y <= 0.5, (x * 9).int()
    odd = x.masked_fill(p, -inf) * q
    return [
        *(x < y, x >= 0.1, x.round() == 1, whole != 2, whole > 1.5, odd.isnan(), odd.isinf()),
        *(p & q, p | q, p ^ q, ~p, p + q, p * q, x.bool()),
        *(x.logical_and(q), p.logical_or(q), p.logical_xor(q), x.relu().logical_not()),
        *(p.bitwise_and(q), p.bitwise_or(q), p.bitwise_xor(q)),
        *(torch.where(p, x, y), torch.where(p, 1.0, y), x.tril(), x.triu(1)),
        *(whole * 3 - 1, whole / 2, whole.long(), x.half(), x.bfloat16().type_as(y), p.float()),
    ]


def reductions(x, y):
    return [
        *(x.sum(), x.sum(1), x.mean((0, 2), keepdim=True), x.amax(-1), x.amin(0), (x > 0).sum(1)),
        *(x.max(), x.min(), *x.max(1), *x.round().min(-1, keepdim=True), x.argmax(), x.argmin(1)),
        *(x.logsumexp(1), (x > 1).any(-1), (x > -1).all(1), (x > 9).any()),
        *(x.var(), x.var(1, unbiased=False), x.std(-1), x.var(1, correction=2)),
        *(*torch.var_mean(x, 1), *torch.std_mean(x, -1, keepdim=True)),
        *(torch.linalg.vector_norm(x, power, 1) for power in (0, 1, 2, 3, inf, -inf)),
        *(x.softmax(-1), x.softmax(0), x.log_softmax(1), x.half().softmax(1, torch.float32)),
        *(aten._softmax(x, 1, False), aten._log_softmax(x, 2, False)),
        aten._safe_softmax(x.masked_fill(x[..., :1] > 0, -inf), -1),
        *(F.layer_norm(x, [6]), F.layer_norm(x, [6], y, y + 1), F.layer_norm(x, x.shape[1:])),
        *(F.batch_norm(x.transpose(1, 2), y, y.abs(), y, y), F.batch_norm(x[0], y, y.abs())),
        aten._native_batch_norm_legit_no_training(x[0], y, None, y, y.abs(), 0.1, 0.5)[0],
        *(F.group_norm(x.transpose(1, 2), 2, y, y + 1), F.group_norm(x[0], 3)),
        *(F.rms_norm(x, [6]), F.rms_norm(x, [6], y, 0.1)),
    ]


def movement(x, y):
    rows, picks = torch.arange(x.shape[1]), torch.tensor([2, 0, -1])
    return [
        *(x.permute(2, 0, -2), x.transpose(0, 1), x[0].t(), x.flatten(1), x[None].squeeze(0) * 2),
        *(x[:, 1:], x[:, -1], x[:, -2:], x[..., 1:99:2], x[:, : x.shape[1] // 2], x[:, ::2]),
        *(*x.chunk(2, -1), *x.split([1, 5], 2), *x.unbind(0)),
        *(torch.cat([x, x.half()], 1), torch.stack([x, -x], -1), y.expand_as(x), x.repeat(1, 2, 1)),
        *(x[:, picks], x[picks, :, picks], x[picks, picks], x.index_select(2, picks[:2])),
        *(x.flip(1, 2), x.gather(1, rows.flip(0)[None, :, None].expand_as(x))),
        *(x.diagonal(0, 0, 2), x.unfold(2, 3, 2), F.embedding(rows % 3, x[:, 0])),
        *(x.slice_scatter(x[..., :2], 2, 3, 5), x.select_scatter(x[:, 0], 1, -1)),
        *(aten.constant_pad_nd(x, [1, -2, 0, 3], 7.0), x.index_copy(2, picks[:2], x[..., 4:])),
        *(x.index_put([picks[:2]], y), torch.zeros_like(x) + x, x.new_full([6], 2) * x),
    ]


def products(x, y):
    w = x[0]
    return [
        *(x @ x.transpose(1, 2), x @ w.t(), w @ x.transpose(1, 2), x @ y, y @ w.t()),
        *(w.mm(w.t()), x.bmm(x.transpose(1, 2)), w.mv(y), y.dot(y)),
        *(F.linear(x, w), F.linear(x, w, w[:, 0]), F.linear(y, w, w[:, 0])),
        *(torch.addmm(y, w.t(), w), torch.addmm(y[:, None], w.t(), w, beta=2, alpha=0.5)),
        torch.baddbmm(y, x.transpose(1, 2), x, beta=0, alpha=3),
    ]


def convolutions(x, y):
    filters = x[:, :4].reshape(6, 3, 2, 2)
    return [
        F.conv1d(x.transpose(1, 2), x[:, :3].transpose(1, 2), y[:3], padding=1),
        F.conv2d(x, filters, y, stride=2),
        F.conv2d(torch.stack([x, -x]), filters, None, (1, 2), (0, 2), (2, 1)),
        aten.convolution(x[None], filters, y, [1], [1], [1], False, [0], 1),
    ]


def attention(x, y):
    q, shared = torch.stack([x, -x, x * 2, x + 1], 1), torch.stack([x, x * y], 1)
    later = torch.ones(x.shape[1], x.shape[1], dtype=torch.bool).triu(1)
    return [
        *(attend(x, x, x), attend(x[0], x[1], x[2], scale=0.2), attend(q, q, q, is_causal=True)),
        *(attend(q[:, :, 1:], q, q, is_causal=True), attend(q, shared, shared, enable_gqa=True)),
        *(attend(q, q, q, ~later), attend(q, q, q, later), attend(q, q, q, x[0, None, :, 0])),
    ]


def decomposed(x, y):
    """Ops that PyTorch writes in terms of ours."""
    changed = x.clone()
    changed[:, 1:3] += y
    changed[0] = 1
    return [
        *(changed.relu_(), torch.einsum("bij,bkj->bik", x, x), F.normalize(x, dim=1), F.glu(x)),
        *(x.mT, x.roll(1, 2), x.repeat_interleave(2, 2), F.pad(x, [1, 1]), x.narrow(2, 1, 3)),
        *(F.cosine_similarity(x, y, -1), x.addcmul(x, y), x.lerp(y, 0.3), F.logsigmoid(x)),
        aten.native_layer_norm(x, [6], y, y, 1e-5)[0],
    ]


GROUPS = [
    arithmetic,
    predicates,
    reductions,
    movement,
    products,
    convolutions,
    attention,
    decomposed,
]


def inputs(length):
    return torch.randn(3, length, 6), torch.randn(6)


def assert_all_close(results, expected):
    pairs = (dict(enumerate(values)) for values in (results, expected))
    torch.testing.assert_close(*pairs, rtol=2e-5, atol=2e-5, equal_nan=True)


@pytest.mark.parametrize("group", GROUPS)
def test_ops_with_a_dynamic_size_agree_with_pytorch(group):
    model = from_torch(Function(group), inputs(7), [({1: Dim.DYNAMIC}, None)])
    assert {value.role for value in model.host_values} <= {"argument", "check"}
    args = inputs(9)
    assert_all_close(by_meaning(model, *args), group(*args))


def test_their_kernels_agree_and_every_row_of_the_tables_is_used(monkeypatch):
    used, converter_of = set(), translation.converter_of
    monkeypatch.setattr(
        translation, "converter_of", lambda x: used.update([x.op, x.overload]) or converter_of(x)
    )
    args = inputs(5)
    for group in GROUPS:
        assert_all_close(from_torch(Function(group), args).check(*args), group(*args))
    # The decoders of test_interface.py have this one.
    assert set(CONVERTERS) - used == {"rotary"}


def test_the_manual_lists_every_op():
    page = (Path(__file__).parents[2] / "docs/pytorch.md").read_text("utf-8")
    ours = {name.partition(".")[0] for name in CONVERTERS if not name.startswith("_")}
    assert ours - set(re.findall(r"`(\w+)`", page)) == {"rotary", "attention", "getitem"}
