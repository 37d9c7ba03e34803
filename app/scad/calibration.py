"""Raw scores -> comparable scores -> p-values."""

import hashlib
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property

import numpy as np

from scad.arrays import Arrays, Floats, Ints


def digest(text: str) -> int:
    """Names a text without holding it. Texts that differ only in case or spacing are one text."""
    plain = " ".join(text.casefold().split()).encode(errors="surrogatepass")
    return int.from_bytes(hashlib.blake2b(plain, digest_size=8).digest(), signed=True)


def digests(texts: Sequence[str]) -> Ints:
    return np.array([digest(text) for text in texts], np.int64)


def covariates(classes: Ints, tokens: Ints, class_count: int, token_range: Floats) -> Floats:
    """(n, class_count + 3): one, the class, and the clipped log length and its square."""
    low, high = np.log(token_range)
    length = (2 * np.clip(np.log(tokens), low, high) - low - high) / max(high - low, 1.0)
    return np.column_stack([np.ones(len(classes)), np.eye(class_count)[classes], length, length**2])


@dataclass(frozen=True)
class Calibration:
    """What honest traffic scores on one graph.

    A score is (raw − centre) / spread, with centre and log spread linear in `covariates`, so that
    honest texts of every class and length have a median near 0 and their upper tail near 1.
    `digests` to `tokens` hold a row for each distinct traffic text, scored out of sample. The
    `known_` fields are those of frequent texts that the detector was fitted on, and so set no
    threshold.
    """

    centre: Floats
    log_spread: Floats
    token_range: Floats
    digests: Ints
    counts: Ints
    raw: Floats
    classes: Ints
    tokens: Ints
    known_digests: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    known_counts: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    known_scores: Floats = field(default_factory=lambda: np.empty(0))

    def normalise(self, raw: Floats, classes: Ints, tokens: Ints) -> Floats:
        rows = covariates(classes, tokens, len(self.centre) - 3, self.token_range)
        return np.asarray((raw - rows @ self.centre) / np.exp(rows @ self.log_spread))

    def score(self, raw: float, predicted: int, tokens: int) -> float:
        return float(self.normalise(np.array([raw]), np.array([predicted]), np.array([tokens]))[0])

    def p_value(self, score: float, name: int) -> float:
        """The share of honest texts, this one included, that score at least as high.

        `name` is the text's digest.
        """
        higher = len(self._sorted) - bisect_left(self._sorted, score)
        return max((higher + 1) / (len(self._sorted) + 1), self._floors.get(name, 0.0))

    @cached_property
    def scores(self) -> Floats:
        return self.normalise(self.raw, self.classes, self.tokens)

    @cached_property
    def _sorted(self) -> list[float]:
        return sorted(self.scores.tolist())

    @cached_property
    def _floors(self) -> dict[int, float]:
        """For each repeated text, the share of repeated requests that score at least as high.

        Ranking among distinct texts keeps the rate per text. It would still reject a high-scoring
        "idk" that is a third of all requests; this floor keeps the rate per request, too.
        """
        counts = np.append(self.counts, self.known_counts)
        repeated = np.flatnonzero(counts > 1)
        repeated = repeated[np.argsort(-np.append(self.scores, self.known_scores)[repeated])]
        shares = counts[repeated].cumsum() / counts[repeated].sum()
        names = np.append(self.digests, self.known_digests)[repeated]
        return dict(zip(names.tolist(), shares.tolist(), strict=True))

    def arrays(self) -> Arrays:
        return {part.name: getattr(self, part.name) for part in fields(self)}
