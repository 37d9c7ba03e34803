"""The PyTorch classifier, for baselines and attacks that need dropout or gradients."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import torch

from scad.errors import InputError
from scad.export.checkpoint import Checkpoint, load_checkpoint


class TorchClassifier:
    def __init__(self, name: str, revision: str | None, window_tokens: int, device: str) -> None:
        self._name, self._revision = name, revision
        self._window_tokens, self._device = window_tokens, device

    @property
    def tokenizer(self) -> Any:
        return self._checkpoint.tokenizer

    @cached_property
    def model(self) -> Any:
        # Its attention is eager. Fused attention reads its dropout rate once, out of reach below.
        return self._checkpoint.model.to(self._device).requires_grad_(False)

    @cached_property
    def _checkpoint(self) -> Checkpoint:
        try:
            return load_checkpoint(self._name, self._revision)
        except InputError as error:
            raise InputError(f"{error}. If the model has moved, give --checkpoint") from error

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
