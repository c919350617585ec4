"""Three transformers with their real weights. The two decoders run only with DECODERS=1."""

import os
import runpy
from functools import cache

import pytest
import torch
from torch.export import Dim
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer

from ascend_dialect.frontends import from_torch
from support.manual import ROOT
from support.round_trip import run_main
from support.torch_models import Function, assert_as_accurate

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
TEXTS = ["The cube multiplies matrices while both vector cores work on the last tile.", "Hello."]
on_request = pytest.mark.skipif(not os.environ.get("DECODERS"), reason="set DECODERS=1")
decoders = pytest.mark.parametrize(
    ("name", "dtype"),
    [
        ("distilbert/distilgpt2", torch.float16),
        ("HuggingFaceTB/SmolLM2-135M-Instruct", torch.bfloat16),
    ],
    ids=["distilgpt2", "SmolLM2"],
)


def encoder(dtype):
    bert = AutoModel.from_pretrained(MINILM, dtype=dtype)
    return Function(lambda ids, mask: bert(ids, mask).last_hidden_state, bert=bert)


def tokens(texts):
    batch = AutoTokenizer.from_pretrained(MINILM)(texts, padding=True, return_tensors="pt")
    return batch.input_ids, batch.attention_mask


@cache
def minilm(is_dynamic):
    axes = {0: Dim("sentences"), 1: Dim("tokens", max=512)}
    return from_torch(encoder(torch.float16), tokens(TEXTS), [(axes, axes)] if is_dynamic else None)


def test_minilm_is_as_accurate_as_pytorch_on_both_engines():
    model, batch = minilm(True), tokens([*TEXTS, " ".join(TEXTS * 2)])
    half, exact = (encoder(dtype)(*batch) for dtype in (torch.float16, torch.float32))
    assert_as_accurate(model(*batch), half, exact)
    assert_as_accurate(model.check(*batch), half, exact)


def test_a_layer_of_minilm_is_at_most_8_launches_of_shared_kernels():
    profile = minilm(True).profile(*tokens(TEXTS))
    in_layers = [x for x in profile.kernels if any(".layer." in name for name in x.origins)]
    assert 6 * 5 <= sum(kernel.calls for kernel in in_layers) <= 6 * 8
    assert all(kernel.calls >= 6 for kernel in in_layers)
    assert len(profile.launches) <= 6 * 8 + 5


def test_minilm_as_ascend_c_reads_back_to_the_same_result(tmp_path):
    model, batch = minilm(False), tokens(TEXTS)
    arguments = list(model.arguments(*batch).values())
    run, (written,) = run_main(model.module, model.entry, arguments, tmp_path)
    assert run.warnings == []
    assert written == model.check(*batch).numpy().tobytes()


def test_the_example_embeds_sentences(capsys):
    sentences = ["A dog barks.", "Taxes are due in April.", "The puppy is yapping."]
    runpy.run_path(str(ROOT / "examples/pytorch/embed.py"))["main"](sentences)
    lines = capsys.readouterr().out.splitlines()
    itself, taxes, puppy = (float(line.split()[0]) for line in lines[:3])
    assert itself == 1 and puppy > taxes + 0.3
    assert float(lines[4].split()[-1].rstrip(".")) < 0.002


@on_request
@decoders
def test_a_decoder_is_as_accurate_as_pytorch_on_both_engines(name, dtype):
    def logits(dtype):
        net = AutoModelForCausalLM.from_pretrained(name, dtype=dtype, use_cache=False)
        return Function(lambda ids: net(ids).logits, net=net)

    ids = AutoTokenizer.from_pretrained(name)(TEXTS[0], return_tensors="pt").input_ids
    model = from_torch(logits(dtype), (ids[:, :5].clone(),), [({1: Dim("tokens", max=512)},)])
    half, exact = logits(dtype)(ids), logits(torch.float32)(ids)
    assert_as_accurate(model(ids), half, exact)
    assert_as_accurate(model.check(ids), half, exact)


@on_request
@decoders
def test_greedy_decoding_against_a_cache_gives_pytorchs_tokens(name, dtype):
    example = runpy.run_path(str(ROOT / "examples/pytorch/generate.py"))
    step, exact = (
        example["Step"](AutoModelForCausalLM.from_pretrained(name, dtype=each))
        for each in (dtype, torch.float32)
    )
    model, greedy = example["compiled"](step), example["greedy"]
    prompt = AutoTokenizer.from_pretrained(name)("1, 2, 3, 4,", return_tensors="pt").input_ids
    ours, past = greedy(model, prompt, step.blank_cache(0), 8)
    assert ours == greedy(step, prompt, step.blank_cache(0), 8)[0]

    last, wide = torch.tensor([ours[-1:]]), [(k.float(), v.float()) for k, v in past]
    assert_as_accurate(model.check(last, past)[0], step(last, past)[0], exact(last, wide)[0])
