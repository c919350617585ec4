"""Whole transformers, which it downloads: MiniLM's speed, and the time to lower SmolLM2."""

from functools import partial

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from transformers import AutoModel, AutoModelForCausalLM

from ascend_dialect.frontends import from_torch
from ascend_dialect.lowering import lower
from benchmarks import peers
from benchmarks.harness import SETTINGS, Table, is_wanted, race

MINILM, MINILM_AS_ONNX = "sentence-transformers/all-MiniLM-L6-v2", "Xenova/all-MiniLM-L6-v2"
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"


def _onnx_runtime(ids: np.ndarray) -> peers.Call:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = SETTINGS.threads
    path = hf_hub_download(MINILM_AS_ONNX, "onnx/model.onnx")
    runner = onnxruntime.InferenceSession(path, options)
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
    return lambda: runner.run(None, inputs)[0]


def _minilm() -> None:
    torch = peers.torch()
    ids = torch.randint(1000, 30000, (8, 128), generator=torch.Generator().manual_seed(0))
    half, single = (
        AutoModel.from_pretrained(MINILM, dtype=dtype, add_pooling_layer=False)
        for dtype in (torch.float16, torch.float32)
    )
    models = {"ours": from_torch(half, (ids,)), "PyTorch in f16": half, "PyTorch in f32": single}
    forms = {name: [lambda x=x: x(ids).last_hidden_state] for name, x in models.items()}
    forms["ONNX Runtime in f32"] = [_onnx_runtime(ids.numpy())]
    with torch.no_grad():
        exact = single(ids).last_hidden_state.numpy()
        bound = 2 * abs(half(ids).last_hidden_state.numpy() - exact).max()
        times = peers.contest(forms, lambda got: abs(got - exact).max() <= bound)
    table = Table("all-MiniLM-L6-v2 on 8 sequences of 128 tokens", "engine", "time", "over ours")
    for name, each in times.items():
        table.row(name, each, each.over(times["ours"]))


def _smollm() -> None:
    torch, calls = peers.torch(), {}
    for layers in (3, 30):
        net = AutoModelForCausalLM.from_pretrained(SMOLLM, dtype=torch.bfloat16, use_cache=False)
        net.model.layers = net.model.layers[:layers]
        module = from_torch(net, (torch.arange(32)[None],)).module
        calls[f"{layers} layers"] = partial(lower, module)
    few, many = race(calls, 3).values()
    Table("Lowering SmolLM2 from `ops` to `loops`", *calls, "ratio").row(few, many, many.over(few))


def main() -> None:
    for name, part in (("MiniLM", _minilm), ("SmolLM2", _smollm)):
        if is_wanted(name):
            part()
