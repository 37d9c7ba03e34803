"""What is known of each word of a public word list."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from scad.arrays import Floats, Ints
from scad.text.spelling import Speller

_PRIOR_WORDS = 20_000
_COMMONEST_WORDS = 300


@dataclass(frozen=True)
class Lexicon:
    """V words by frequency, `spelled` as UTF-8 and joined by newlines.

    `general` (V,) are their log probabilities in English and `counts` (V,) their counts in the
    honest texts. `leads` (V, C) is how far each puts each class ahead in a linear copy of the
    classifier. Word i's synonyms are synonyms[starts[i]:starts[i + 1]]. `pairs`, sorted, are the
    `pair_keys` that the honest texts hold, each `pair_counts` times. `far_prior` is added to the
    log probability of each respelling that takes more than one slip. An attacker picks swaps that
    move the label, so `swap_aim` times a swap's pull is added to its log probability.
    """

    spelled: Ints
    general: Floats
    counts: Ints
    leads: Floats
    synonyms: Ints
    starts: Ints
    pairs: Ints
    pair_counts: Ints
    far_prior: Floats
    swap_aim: Floats

    @cached_property
    def speller(self) -> Speller:
        return _speller(self.spelled.tobytes(), self.general.astype(np.float32).tobytes())

    @cached_property
    def log_probabilities(self) -> Floats:
        """The honest texts' frequencies, smoothed towards English."""
        total = self.counts.sum()
        prior = max(_PRIOR_WORDS, total / 4)
        return np.asarray(np.log((self.counts + prior * np.exp(self.general)) / (total + prior)))

    def pair_keys(self, places: Ints) -> Ints:
        """A number for each two neighbours in `places`, or -1 if the pair is not counted.

        Only pairs with one of the commonest English words are: they show a word's grammar, and
        cannot be chained into the texts that they came from.
        """
        left, right = places[:-1].astype(np.int64), places[1:]
        commoner = np.minimum(left, right)
        counted = (commoner >= 0) & (commoner < _COMMONEST_WORDS)
        return np.where(counted, left * len(self.counts) + right, -1)

    def pair_support(self, places: Ints) -> tuple[Floats, Floats]:
        """How often the honest texts hold each two neighbours, and how often chance would."""
        keys = self.pair_keys(places)
        pairs, pair_counts, total = self._pair_table
        found = np.searchsorted(pairs, keys)
        counts = self.counts[places].astype(np.float64)
        expected = (keys >= 0) * counts[:-1] * counts[1:] / total
        return (pairs[found] == keys) * pair_counts[found], expected

    @cached_property
    def _pair_table(self) -> tuple[Ints, Floats, int]:
        """With a last key that no search passes."""
        pairs = np.append(self.pairs, np.iinfo(np.int64).max)
        return pairs, np.append(self.pair_counts, 0.0), max(int(self.counts.sum()), 1)


@lru_cache(1)
def _speller(spelled: bytes, general: bytes) -> Speller:
    """The folds of a fit, and a guard and the one that replaces it, share one index."""
    return Speller(spelled.decode().split("\n"), np.frombuffer(general, np.float32))
