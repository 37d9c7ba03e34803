"""ModernBERT's attention, traced a block of queries at a time.

Its own holds every pair of tokens at once: 3 GB a tensor for a text of 8,192 tokens.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

import torch
from transformers.models.modernbert import modeling_modernbert as stock


@contextmanager
def attention_in_blocks(model: Any) -> Iterator[None]:
    attend = torch.jit.script(_attend)  # tracing would unroll the loop for the example's length

    def attention(
        module: Any, qkv: torch.Tensor, attention_mask: torch.Tensor, position_ids: Any, **_: Any
    ) -> tuple[torch.Tensor]:
        query, key, value = qkv.transpose(3, 1).unbind(dim=2)
        query, key = stock.apply_rotary_pos_emb(query, key, *module.rotary_emb(qkv, position_ids))
        reach = module.local_attention[0] if module.local_attention[0] >= 0 else 2**30
        mixed = attend(query * module.head_dim**-0.5, key, value, attention_mask > 0, reach)
        return (mixed.transpose(1, 2).flatten(2),)

    with (
        mock.patch.dict(stock.MODERNBERT_ATTENTION_FUNCTION, eager=attention),
        mock.patch.object(
            model.base_model, "_update_attention_mask", lambda mask, **_: (mask, mask)
        ),
    ):
        yield


def _attend(
    query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, real: torch.Tensor, reach: int
) -> torch.Tensor:
    """(n, heads, L, ·) each; `real` (n, L). A token sees those at most `reach` places away."""
    block, length = 128, query.size(2)
    places = torch.arange(length)
    mixed = []
    for index in range((length + block - 1) // block):
        start, stop = index * block, (index + 1) * block
        first, last = max(start - reach, 0), stop + reach
        near = (places[start:stop].unsqueeze(1) - places[first:last].unsqueeze(0)).abs() <= reach
        seen = near & real[:, first:last].unsqueeze(1).unsqueeze(1)
        scores = query[:, :, start:stop] @ key[:, :, first:last].transpose(2, 3)
        scores = scores + (seen.float() - 1) * 1e30
        mixed.append(scores.softmax(3) @ value[:, :, first:last])
    return torch.cat(mixed, dim=2)
