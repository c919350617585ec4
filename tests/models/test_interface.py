"""`from_torch` and the `torch.compile` back end, on small models with random weights."""

import copy

import pytest
import torch
from torch import nn
from torch.export import Dim
from transformers import LlamaConfig, LlamaForCausalLM

from ascend_dialect import CompileError, InputError
from ascend_dialect.frontends import from_torch
from ascend_dialect.lowering import lower
from ascend_dialect.runtime import Interpreter
from ascend_dialect.runtime.engine import Engine
from support.torch_models import Function, assert_as_accurate


def llama(layers):
    sizes = {"hidden_size": 96, "intermediate_size": 200, "vocab_size": 300}
    heads = {"num_attention_heads": 6, "num_key_value_heads": 2}
    config = LlamaConfig(num_hidden_layers=layers, use_cache=False, **sizes, **heads)
    net = LlamaForCausalLM(config)
    return Function(lambda ids, mask=None: net(ids, mask).logits, net=net)


def mlp():
    return nn.Sequential(nn.Linear(24, 40), nn.GELU(), nn.Linear(40, 9)).eval()


def test_a_decoder_with_shared_heads_rotary_positions_and_left_padding():
    net, ids = llama(2), torch.randint(300, (2, 37))
    mask = torch.arange(37) >= torch.tensor([[0], [5]])
    exact = net(ids, mask)
    model = from_torch(net.half(), (ids, mask))
    assert "causal" in str(model.module)
    assert_as_accurate(model.check(ids, mask)[mask], net(ids, mask)[mask], exact[mask])
    assert {"cos", "sin"} <= {op for value in model.host_values for op in value.ops}
    assert not {"linear", "silu"} & {op for value in model.host_values for op in value.ops}


def test_deeper_models_have_the_same_kernels():
    def plan(layers):
        ids = torch.randint(300, (1, 20))
        model = from_torch(llama(layers).half(), (ids,))
        kernels = str(lower(model.module, "grid")).count("ascend.kernel =")
        return kernels, len(model.profile(ids).launches)

    (few_kernels, few_launches), (kernels, launches) = plan(2), plan(6)
    assert kernels == few_kernels and launches > 2 * few_launches


def test_a_mask_of_another_form_than_the_examples_is_heeded():
    def attend(x, hidden):
        return nn.functional.scaled_dot_product_attention(x, x, x, ~hidden)

    x, later = torch.randn(1, 2, 19, 16).half(), torch.ones(19, 19, dtype=torch.bool).triu(1)
    model = from_torch(Function(attend), (x, later))
    assert "causal" in str(model.module)
    for hidden in (later, later.t()):
        assert_as_accurate(model(x, hidden), attend(x, hidden), attend(x.float(), hidden))


def test_weights_are_arguments_and_an_update_of_one_is_seen():
    net, x = mlp(), torch.randn(5, 24)
    model = from_torch(torch.export.export(net, (x,)))
    assert "dense" not in str(model.module) and len(model.arguments(x)) == 5
    model(x)
    net[2].weight *= 2
    torch.testing.assert_close(model(x), net(x))


def test_the_profile_names_the_module_of_each_kernel():
    x = torch.randn(5, 24)
    origins = {x for kernel in from_torch(mlp(), (x,)).profile(x).kernels for x in kernel.origins}
    assert origins == {"0", "2"}


def test_an_op_that_we_lack_is_named_at_its_line():
    def forward(x):
        return (x + 1).sort().values

    with pytest.raises(CompileError, match=r"cannot take aten\.sort") as raised:
        from_torch(Function(forward), (torch.randn(4, 8),))
    assert raised.value.location.file == __file__
    assert raised.value.location.line == forward.__code__.co_firstlineno + 1


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (torch.zeros(5, 25), "must be 5x24, but it is 5x25"),
        (torch.zeros(99, 24), "was exported for 0 to 64, but it is 99"),
        (torch.zeros(5, 24).half(), "must hold torch.float32"),
        ([1.0], "must be as in the example"),
    ],
)
def test_a_call_unlike_the_example_is_refused(x, message):
    model = from_torch(mlp(), (torch.zeros(5, 24),), [{0: Dim("rows", max=64)}])
    with pytest.raises(InputError, match=message):
        model(x)


@pytest.mark.parametrize("options", [None, {"check": True, "chip": "950"}])
def test_torch_compile_runs_our_kernels_at_each_length(options, monkeypatch):
    engines, call = [], Engine.call
    monkeypatch.setattr(Engine, "call", lambda *args: engines.append(args[0]) or call(*args))
    torch.compiler.reset()
    net = mlp()
    compiled = torch.compile(copy.deepcopy(net), backend="ascend_dialect", options=options)
    for rows in (5, 7, 33):
        x = torch.randn(rows, 24)
        torch.testing.assert_close(compiled(x), net(x))
    assert [type(x).__name__ for x in engines] == ["Interpreter" if options else "NativeEngine"] * 3
    assert engines[1] is engines[2]


def test_a_bf16_result_of_an_engine_goes_to_pytorch():
    x = torch.randn(5, 24).bfloat16()
    model = from_torch(Function(lambda x: x * 2), (x,))
    assert torch.equal(torch.from_dlpack(Interpreter(model.module).call(model.entry, x)), x * 2)


def test_a_graph_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr("ascend_dialect.frontends.pytorch.exported.MAX_INLINED_OPS", 5)
    with pytest.raises(CompileError, match="the model has 9 ops, but the limit is 5"):
        from_torch(mlp(), (torch.zeros(5, 24),))
