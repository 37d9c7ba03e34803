"""BERT-Attack's candidates: what a masked language model would write in a word's place."""

import random
from functools import lru_cache

import torch
from transformers import AutoModelForMaskedLM, AutoTokenizer

from scad.attacks.meaning import opposed, same_form, valence
from scad.attacks.similarity import Embed
from scad.attacks.words import Word, is_content
from scad.text.edits import match_case

MASKED_LM = "distilbert/distilbert-base-uncased"
_PREDICTIONS = 100
_MIN_SIMILARITY = 0.45
_MIN_SIMILARITY_ACROSS_SENTIMENT = 0.55  # between a neutral word and a rated one


class MaskedWords:
    """As published, the model reads the text unmasked, so that it knows what the word means."""

    def __init__(self, embed: Embed, name: str = MASKED_LM) -> None:
        self._embed = embed
        self._tokenizer = AutoTokenizer.from_pretrained(name)
        self._model = AutoModelForMaskedLM.from_pretrained(name).eval()
        self._predictions = lru_cache(maxsize=4096)(self._predict)

    def __call__(self, text: str, word: Word, rng: random.Random) -> list[str]:
        tokens = self._predictions(text).get((word.start, word.end), [])
        lower = word.text.lower()
        others = [self._tokenizer.decode(token).strip().lower() for token in tokens]
        fitting = [other for other in others if self._fits(lower, other)]
        fitting.sort(key=lambda other: -self._similarity(lower, other))
        return [match_case(other, word.text) for other in fitting]

    def _predict(self, text: str) -> dict[tuple[int, int], list[int]]:
        """Each token's span -> the likeliest tokens there."""
        encoded = self._tokenizer(
            text.encode(errors="replace").decode(),
            truncation=True,
            max_length=min(512, self._model.config.max_position_embeddings),
            return_offsets_mapping=True,
            return_token_type_ids=False,
            return_tensors="pt",
        )
        spans = encoded.pop("offset_mapping")[0].tolist()
        with torch.inference_mode():
            logits = self._model(**encoded).logits[0]
        best = logits.topk(min(_PREDICTIONS, logits.shape[1])).indices.tolist()
        return {(start, end): tokens for (start, end), tokens in zip(spans, best, strict=True)}

    def _fits(self, word: str, other: str) -> bool:
        """A language model ranks "awful" beside "wonderful", and "long" beside both."""
        if other == word or not is_content(other) or not same_form(word, other):
            return False
        if opposed(word, other):
            return False
        alike = bool(valence(word)) == bool(valence(other))
        minimum = _MIN_SIMILARITY if alike else _MIN_SIMILARITY_ACROSS_SENTIMENT
        return self._similarity(word, other) >= minimum

    def _similarity(self, word: str, other: str) -> float:
        return float(self._embed(word) @ self._embed(other))
