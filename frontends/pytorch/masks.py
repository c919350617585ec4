"""Recognising the attention masks that need no queries x keys matrix.

Models hand attention a dense mask even if it is only causal, or only hides padding. What a mask is
shows in its values for the example. The host then checks the same in each call, so a graph that is
specialised here never runs on a mask of another form.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ascend_dialect.frontends.pytorch.aten.attention import attention
from ascend_dialect.frontends.pytorch.graph import Graph, Node, Place, TensorType, call
from ascend_dialect.frontends.pytorch.host import Host
from ascend_dialect.interface.signature import Sizes


@dataclass(frozen=True)
class MaskForm:
    is_causal: bool
    """No query sees a later key, with the last query lined up with the last key."""
    hides_keys: bool
    """There may be keys that no query sees, such as padding."""
    is_dense: bool = False
    """There is more to the mask than those two say."""

    def describes(self, mask: torch.Tensor) -> bool:
        if (seen := _seen(mask)) is None:
            return False
        queries, keys = seen.shape[-2:]
        allowed = np.tri(queries, keys, keys - queries, bool) if self.is_causal else np.True_
        if self.is_dense:
            return not (seen & ~allowed).any()
        return bool((seen == (allowed & seen[..., -1:, :] if self.hides_keys else allowed)).all())


def _seen(mask: torch.Tensor) -> NDArray[np.bool_] | None:
    """Where a query sees a key; None if the mask adds a bias to what it sees."""
    if mask.dtype == torch.bool:
        return mask.numpy()
    seen = mask == 0
    # The lowest finite number hides a key only beside one that is seen.
    lowest = (mask == torch.finfo(mask.dtype).min) & seen.any(-1, keepdim=True)
    return seen.numpy() if (seen | lowest | mask.isneginf()).all() else None


def seen_keys(mask: torch.Tensor) -> torch.Tensor:
    """Those that the last query sees."""
    last = mask[..., -1:, :]
    return last if mask.dtype == torch.bool else last == 0


def _form_of(mask: Node, example: torch.Tensor) -> MaskForm | None:
    """The cheapest. A mask that follows from inputs may hide keys, even if the example does not."""
    causal = (False,) if mask.shape[-2] == 1 else (True, False)
    hiding = (True,) if mask.place is Place.INPUTS else (False, True)
    forms = [MaskForm(is_causal, hides) for hides in hiding for is_causal in causal]
    forms += [MaskForm(True, True, is_dense=True)] * (True in causal)
    return next((form for form in forms if form.describes(example)), None)


def _host_mask(node: Node) -> Node | None:
    if node.op != "scaled_dot_product_attention":
        return None
    _, keys, _, mask, dropout, is_causal = node.args
    if mask is None or mask.place is Place.CHIP or dropout or is_causal:
        return None
    is_given = mask.place is Place.INPUTS and mask.function is None
    has_both_axes = len(mask.shape) >= 2 and mask.shape[-1] == keys.shape[-2]
    return mask if has_both_axes and not is_given else None


def specialised(graph: Graph, example: Mapping[Node, Any], sizes: Sizes) -> Graph:
    """With attention told the form of each mask that has one for the `example` of the inputs."""
    masks = list(dict.fromkeys(filter(None, map(_host_mask, graph.nodes))))
    values = Host(masks).compute_all(example, sizes)
    forms = {mask: _form_of(mask, values[mask]) for mask in masks}
    operands: dict[Node, Node | None] = {}
    checks: list[Node] = []

    def with_form(node: Node, old: Node) -> Node | None:
        if (key := _host_mask(old)) is None or (form := forms[key]) is None:
            return None
        q, k, v, mask, *_ = node.args
        if mask not in operands:
            checks.append(call(mask.name, form.describes, [mask], {}, None, mask.source))
            type = TensorType((*mask.shape[:-2], 1, mask.shape[-1]), torch.bool)
            keys = call("seen_keys", seen_keys, [mask], {}, type, mask.source)
            operands[mask] = mask if form.is_dense else keys if form.hides_keys else None
        return node.derived(
            attention, q, k, v, operands[mask], form.is_causal, node.kwargs.get("scale")
        )

    return replace(graph.rewritten(with_form), assumptions=checks)
