"""Raw scores -> comparable scores -> p-values -> the decision to reject."""

import hashlib
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from scad.arrays import Bools, Floats, Ints

MEMORY_SHARE = 0.4
"""The most of the promised rate that the memory may use."""

ALARMS_NEEDED = 5
_SPACES = re.compile(r"[ \t\r\n]+")
_ROUNDING = 1e-6  # scores this close are tied


def digest(text: str) -> int:
    """Names a text without holding it. Texts that differ only in case or spacing count once."""
    return _hash(_SPACES.sub(" ", text.lower()).strip(" "), b"")


def exact_digest(text: str) -> int:
    return _hash(text, b"exact")


def _hash(text: str, purpose: bytes) -> int:
    summed = hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8, person=purpose)
    return int.from_bytes(summed.digest(), signed=True)


def digests(texts: Sequence[str]) -> Ints:
    return np.array([digest(text) for text in texts], np.int64)


def texts_needed(rate: float) -> int:
    return math.ceil(round(ALARMS_NEEDED / rate, 6))


def rejects(p_values: Floats, rate: float) -> Bools:
    """The rule, for a text judged alone."""
    return np.asarray(p_values <= rate)


class Scored(Protocol):
    """A raw score, predicted class and token count for each of some texts."""

    @property
    def raw(self) -> Floats: ...
    @property
    def classes(self) -> Ints: ...
    @property
    def tokens(self) -> Ints: ...


@dataclass(frozen=True)
class RawScores:
    raw: Floats
    classes: Ints
    tokens: Ints

    @classmethod
    def zeros(cls, count: int) -> Self:
        return cls(np.zeros(count), np.zeros(count, int), np.ones(count, int))

    def __len__(self) -> int:
        return len(self.raw)

    def __getitem__(self, rows: Ints | Bools) -> "RawScores":
        return RawScores(self.raw[rows], self.classes[rows], self.tokens[rows])

    def __setitem__(self, rows: Ints | Bools, other: Scored) -> None:
        self.raw[rows] = other.raw
        self.classes[rows] = other.classes
        self.tokens[rows] = other.tokens


def covariates(scored: Scored, class_count: int, token_range: Floats) -> Floats:
    """(n, class_count + 3): one, the class, and the clipped log length and its square."""
    low, high = np.log(token_range)
    length = (2 * np.log(scored.tokens).clip(low, high) - low - high) / max(high - low, 1.0)
    rows = np.zeros((len(length), class_count + 3))
    rows[:, 0] = rows[np.arange(len(length)), scored.classes + 1] = 1
    rows[:, -2], rows[:, -1] = length, length**2
    return rows


@dataclass(frozen=True)
class Normalisation:
    """score = (raw − centre) / spread, with centre and log spread linear in `covariates`.

    Honest texts of every class and length then have a median near 0 and their upper tail near 1.
    """

    centre: Floats
    log_spread: Floats
    token_range: Floats

    def __call__(self, scored: Scored) -> Floats:
        rows = covariates(scored, len(self.centre) - 3, self.token_range)
        return np.asarray((scored.raw - rows @ self.centre) / np.exp(rows @ self.log_spread))


@dataclass(frozen=True)
class Frequent:
    """Texts that the traffic repeats letter for letter, with their shares of its rows."""

    digests: Ints
    shares: Floats
    scores: Floats


def is_frequent(count: int, rows: int, rate: float) -> bool:
    return count >= max(3, rate / 10 * rows)


@dataclass(frozen=True)
class Decisions:
    scores: Floats
    p_values: Floats
    rejected: Bools


@dataclass(frozen=True)
class Calibration:
    """What honest traffic scores on one graph, and the false-alarm `rate` promised on it.

    `digests`, `held_out` and `scores` hold a row for each distinct traffic text, from a detector
    and a normalisation that had not seen it. `reserved` is the part of the rate that the memory
    uses.
    """

    normalise: Normalisation
    digests: Ints
    held_out: RawScores
    scores: Floats
    frequent: Frequent
    rate: float
    reserved: float = 0.0

    def decide(self, scored: Scored, texts: Sequence[str]) -> Decisions:
        scores = self.normalise(scored)
        p_values = self.p_values(scores)
        if self._spared:
            for row in np.flatnonzero(rejects(p_values, self.rate)).tolist():
                if self.spares(texts[row]):
                    p_values[row] = 1.0
        return Decisions(scores, p_values, rejects(p_values, self.rate))

    def p_values(self, scores: Floats) -> Floats:
        """The share of honest texts, this one included, that score as high; plus `reserved`."""
        higher = len(self._sorted) - self._sorted.searchsorted(scores - _ROUNDING)
        return np.asarray(np.minimum((higher + 1) / (len(self._sorted) + 1) + self.reserved, 1.0))

    def too_high(self, scores: Floats) -> Bools:
        """Which scores are rejected, of texts that are not spared."""
        return rejects(self.p_values(scores), self.rate)

    def spares(self, text: str) -> bool:
        # A migrated artifact knows its frequent texts only by the looser digest.
        return not self._spared.isdisjoint((exact_digest(text), digest(text)))

    @cached_property
    def _sorted(self) -> Floats:
        return np.sort(self.scores)

    @cached_property
    def _spared(self) -> frozenset[int]:
        """The frequent texts whose rejection would break the rate per request.

        Rejected ones may fill their part of the rate, and the margin by which the rate per text
        is uncertain anyway. The rarest go first. One that alone exceeds that is spared whatever
        it scored, since other hardware may score it a little higher.
        """
        shares = self.frequent.shares
        room = self.rate * shares.sum() + 1.645 * math.sqrt(self.rate / len(self.scores))
        order = np.argsort(shares, kind="stable")
        rejected = self.too_high(self.frequent.scores[order])
        beyond = rejected & (np.cumsum(shares[order] * rejected) > room)
        return frozenset(self.frequent.digests[order][beyond | (shares[order] > room)].tolist())
