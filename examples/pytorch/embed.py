"""Embed sentences with all-MiniLM-L6-v2 in f16, and say what that would cost on the chip.

Run it as `python examples/pytorch/embed.py [SENTENCE ...]`.
"""

import sys

import torch
from torch.export import Dim
from transformers import AutoModel, AutoTokenizer

from ascend_dialect.frontends import from_torch

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
SENTENCES = [
    "A cat is asleep on the sofa.",
    "The kitten takes a nap on the couch all afternoon.",
    "Interest rates rose again.",
]


class Embedder(torch.nn.Module):
    """The mean of a sentence's token vectors, scaled to length 1."""

    def __init__(self, dtype):
        super().__init__()
        self.bert = AutoModel.from_pretrained(MODEL, dtype=dtype)

    def forward(self, ids, mask):
        tokens = self.bert(ids, mask).last_hidden_state
        return torch.nn.functional.normalize((tokens.float() * mask[..., None]).sum(1))


def main(sentences):
    tokenizer = AutoTokenizer.from_pretrained(MODEL)

    def tokenized(texts):
        batch = tokenizer(texts, padding=True, truncation=True, return_tensors="pt")
        return batch.input_ids, batch.attention_mask

    axes = {0: Dim("sentences"), 1: Dim("tokens", max=512)}
    model = from_torch(Embedder(torch.float16), tokenized(SENTENCES), [axes, axes])
    batch = tokenized(sentences)
    vectors, exact = model(*batch), Embedder(torch.float32)(*batch)
    for sentence, similarity in zip(sentences, vectors @ vectors[0]):
        print(f"{similarity:5.2f}  {sentence}")
    print(f"\nThe largest difference from PyTorch in f32 is {(vectors - exact).abs().max():.5f}.")
    print(f"\n{model.report()}\n\n{model.profile(*batch).table()}")


if __name__ == "__main__":
    main(sys.argv[1:] or SENTENCES)
