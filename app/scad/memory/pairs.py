"""The word pairs of a batch of texts, by which near-copies are found."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from scad.arrays import Ints
from scad.memory.fingerprints import Fingerprint

# A word pairs with each of the next three, so that pairs outlast swapped and inserted words.
_GAPS = np.arange(1, 4)
_ODD = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Pairs:
    """A row for each distinct pair of each text. Words are numbered through the whole batch."""

    hashes: Ints
    text: Ints
    first: Ints
    second: Ints
    counts: Ints
    """(texts,)"""
    text_of_word: Ints
    """(words,)"""

    @classmethod
    def of(cls, prints: Sequence[Fingerprint]) -> Self:
        words = np.frombuffer(b"".join([one.words for one in prints]), "<u8")
        lengths = np.array([len(one.words) // words.itemsize for one in prints])
        text_of_word = np.arange(len(prints)).repeat(lengths)
        words_left = lengths.cumsum()[text_of_word] - np.arange(len(words))
        first, gap = (words_left[:, None] > _GAPS).nonzero()
        second = first + gap + 1
        hashes = words[first] * _ODD + words[second]
        text = text_of_word[first]
        kept = np.unique(hashes + text.astype(np.uint64), return_index=True)[1]
        kept.sort()
        counts = np.bincount(text[kept], minlength=len(prints))
        return cls(hashes[kept], text[kept], first[kept], second[kept], counts, text_of_word)

    def of_words(self, words: Ints) -> Ints:
        """(words, 6): the rows of each word's pairs, filled up with -1."""
        rows = np.full((len(self.text_of_word), 2 * len(_GAPS)), -1)
        gaps = self.second - self.first
        rows[self.first, gaps - 1] = rows[self.second, -gaps] = np.arange(len(gaps))
        return rows[words]
