"""The PyTorch classifier, for baselines and attacks that need dropout or gradients."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from scad.errors import InputError


class TorchClassifier:
    def __init__(self, name: str, revision: str | None, window_tokens: int, device: str) -> None:
        self._name, self._revision = name, revision
        self._window_tokens, self._device = window_tokens, device

    @cached_property
    def tokenizer(self) -> Any:
        return self._load(AutoTokenizer)

    @cached_property
    def model(self) -> Any:
        # Fused attention reads its dropout rate once, where `dropout` below cannot reach it.
        model = self._load(AutoModelForSequenceClassification, attn_implementation="eager")
        return model.to(self._device).eval().requires_grad_(False)

    def _load(self, loader: Any, **settings: str) -> Any:
        try:
            return loader.from_pretrained(self._name, revision=self._revision, **settings)
        except (OSError, ValueError) as error:
            raise InputError(
                f"cannot load the checkpoint {self._name!r}; name its place with --checkpoint"
            ) from error

    def embed(self, texts: Sequence[str]) -> tuple[torch.Tensor, torch.Tensor]:
        """The tokens' embeddings (n, L, width), and the attention mask."""
        encoded = self.tokenizer(
            [text.encode(errors="replace").decode() for text in texts],
            padding=True,
            truncation=True,
            max_length=self._window_tokens,
            return_tensors="pt",
        ).to(self._device)
        return self.model.get_input_embeddings()(encoded["input_ids"]), encoded["attention_mask"]

    def logits(self, texts: Sequence[str], shift: torch.Tensor | None = None) -> torch.Tensor:
        """`shift` (n, width) is added to each token's embedding."""
        embeddings, mask = self.embed(texts)
        if shift is not None:
            embeddings = embeddings + shift.to(self._device)[:, None]
        output = self.model(inputs_embeds=embeddings, attention_mask=mask)
        logits: torch.Tensor = output.logits.cpu()
        return logits

    @contextmanager
    def dropout(self, rate: float) -> Iterator[None]:
        for module in self.model.modules():
            if isinstance(module, torch.nn.Dropout):
                module.p = rate
        self.model.train()
        try:
            yield
        finally:
            self.model.eval()
