"""Generate text greedily with a KV cache, and compare the tokens with PyTorch's."""

import argparse

import torch
from torch.export import Dim
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache

from ascend_dialect.frontends import from_torch


class Step(torch.nn.Module):
    """The next token's logits after `ids`. A cache crosses as a (keys, values) pair per layer."""

    def __init__(self, decoder):
        super().__init__()
        self.decoder = decoder

    def forward(self, ids, past):
        cache = DynamicCache()
        for layer, (keys, values) in enumerate(past):
            cache.update(keys, values, layer)
        logits = self.decoder(ids, cache=cache, use_cache=True, logits_to_keep=1).logits
        return logits[:, -1], [(layer.keys, layer.values) for layer in cache.layers]

    def blank_cache(self, length):
        config = self.decoder.config
        heads = getattr(config, "num_key_value_heads", config.num_attention_heads)
        shape = 1, heads, length, config.hidden_size // config.num_attention_heads
        layers = torch.zeros(config.num_hidden_layers, 2, *shape, dtype=self.decoder.dtype)
        return [(keys.clone(), values.clone()) for keys, values in layers]


def compiled(step):
    """For any number of new tokens and of cached ones, so it reads the prompt too."""
    ids, past = torch.zeros(1, 3, dtype=torch.int64), step.blank_cache(5)
    new, cached = {1: Dim("new", max=512)}, {2: Dim("cached", max=512)}
    return from_torch(step, (ids, past), [new, [(cached, cached)] * len(past)])


def greedy(step, ids, past, count):
    tokens = []
    for _ in range(count):
        logits, past = step(ids, past)
        ids = logits.argmax(-1, keepdim=True)
        tokens.append(ids.item())
    return tokens, past


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt", nargs="?", default="The capital of France is")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--dtype", choices=["bfloat16", "float16"], default="bfloat16")
    parser.add_argument("--tokens", type=int, default=12)
    args = parser.parse_args()

    tokenizer = AutoTokenizer.from_pretrained(args.model)
    step = Step(AutoModelForCausalLM.from_pretrained(args.model, dtype=args.dtype))
    prompt, model = tokenizer(args.prompt, return_tensors="pt").input_ids, compiled(step)
    ours, past = greedy(model, prompt, step.blank_cache(0), args.tokens)
    with torch.no_grad():
        theirs, _ = greedy(step, prompt, step.blank_cache(0), args.tokens)
    print(f"ours     {args.prompt + tokenizer.decode(ours)!r}")
    print(f"PyTorch  {args.prompt + tokenizer.decode(theirs)!r}")
    print(f"{sum(a == b for a, b in zip(ours, theirs))} of {args.tokens} tokens agree.")
    print(f"\nOne more token:\n{model.profile(prompt[:, :1], past).table()}")


if __name__ == "__main__":
    main()
