"""Finds the listed words that a string may have been made from.

A word and a string meet if they share a key: the letters with up to two left out, the letters in
any order, the consonants, or the shape. Keys are hashed for many strings in one product.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from rapidfuzz.distance import OSA
from rapidfuzz.process import cpdist

from scad.arrays import Bools, Floats, Ints

LONGEST_WORD = 24
UNKNOWN = -19.0  # the log probability of a short word outside the list
# The log probability of one particular change. A word has few swaps and deletions, and very many
# insertions and substitutions.
COMMON_EDIT, RARE_EDIT = -2.0, -5.0
_TWO_EDITS, _ANAGRAM, _LOOK_ALIKE, _NO_SPACE = -9.0, -6.5, -2.5, -3.0
_WILDCARD = 3.5  # a symbol in a letter's place is far likelier than a given wrong letter
_TWO_EDIT_WORDS, _TWO_EDIT_LETTERS = 30_000, 5
_LONGEST_PART, _SHORTEST_CORE, _ENDING = 16, 4, 4
_COMMON_WORDS, _LONGEST_COMMON = 300, 7
_PLACE_BITS = 20

_LEFT_OUT = [kept for count in range(3) for kept in combinations(range(LONGEST_WORD), count)]
_LAST_LEFT_OUT = np.array([max(kept, default=-1) for kept in _LEFT_OUT])
_ONE_EDIT = 1 + LONGEST_WORD
_SHAPES = str.maketrans("iyvzkq", "lluscg")
_VOWELS = re.compile(r"(?<=[^\n])[^b-df-hj-np-tv-z\n]")
_REPEATS = re.compile(r"([^\n])\1+")


def _hash_weights() -> Floats:
    """(letters, keys). Sums stay under 2⁵³, so a product of doubles is exact."""
    factors = np.random.default_rng(0).integers(2**39, 2**40, LONGEST_WORD)
    weights = np.zeros((LONGEST_WORD, len(_LEFT_OUT)))
    for column, left_out in enumerate(_LEFT_OUT):
        kept = [place for place in range(LONGEST_WORD) if place not in left_out]
        weights[kept, column] = factors[: len(kept)]
    return weights


_WEIGHTS = _hash_weights()


@dataclass(frozen=True)
class Matches:
    """String `rows[i]` is `edits[i]` from word `places[i]`, with log probability `chances[i]`."""

    rows: Ints
    places: Ints
    edits: Ints
    chances: Floats


class Speller:
    """`words` are ordered by frequency, and `general` holds their log probabilities."""

    def __init__(self, words: Sequence[str], general: Floats) -> None:
        self.words, self.general = words, general
        self.index = {word: place for place, word in enumerate(words)}
        self._general: Sequence[float] = general.astype(np.float64).data  # as fast as a list
        self.trigrams = {run for word in words[:_TWO_EDIT_WORDS] for run in trigrams(word)}
        self._endings = {word[-_ENDING:] for word in words if len(word) >= _ENDING}
        self._spelled = np.array(words, object)
        self._lengths = np.fromiter(map(len, words), np.int64, len(words))
        self._apostrophes = np.array(["'" in word for word in words])
        entries, loose = [], []
        for start in range(0, len(words), 4096):
            some = words[start : start + 4096]
            two_edits = np.full(len(some), start < _TWO_EDIT_WORDS)
            rows, keys, own = _keys(some, two_edits, np.ones(len(some), bool))
            entries.append(keys | (rows + start))
            loose.append(own)
        self._entries, self._loose = np.sort(np.concatenate(entries)), np.concatenate(loose)
        starts = np.flatnonzero(np.diff(self._entries >> _PLACE_BITS, prepend=-1))
        self._run_lengths = np.zeros(len(self._entries), np.uint16)
        self._run_lengths[starts] = np.diff(starts, append=len(self._entries))

    def log_probability(self, word: str) -> float:
        """An unlisted word is as likely as its letters."""
        place = self.index.get(word)
        return min(UNKNOWN, -3.2 * len(word)) if place is None else self._general[place]

    def may_end_a_word(self, letters: str) -> bool:
        return len(letters) < _ENDING or letters[-_ENDING:] in self._endings

    def search(self, strings: Sequence[str], deep: Bools) -> Matches:
        """Words within one edit of each string, and for the `deep` ones all that share a key."""
        rows, keys, loose = _keys(strings, deep, deep)
        order = keys.argsort()  # a search in order finds its path in the CPU's cache
        firsts = np.searchsorted(self._entries, keys[order]).clip(max=len(self._entries) - 1)
        hits = self._entries[firsts] >> _PLACE_BITS == keys[order] >> _PLACE_BITS
        rows, firsts = rows[order[hits]], firsts[hits]
        counts = self._run_lengths[firsts].astype(np.int64)
        found = self._entries[
            np.repeat(firsts - counts.cumsum() + counts, counts) + np.arange(counts.sum())
        ]
        pairs = np.sort(np.repeat(rows, counts) << _PLACE_BITS | found % (1 << _PLACE_BITS))
        pairs = pairs[np.diff(pairs, prepend=-1) != 0]
        rows, places = np.divmod(pairs, 1 << _PLACE_BITS)
        asked = np.array(strings, object)[rows]
        edits = cpdist(asked.tolist(), self._spelled[places].tolist(), scorer=OSA.distance)
        edits = edits.astype(np.int64)

        lengths, wild, apostrophes = np.reshape(
            [(len(s), _wildcards(s), "'" in s) for s in strings], (-1, 3)
        ).T[:, rows]
        anagram, consonants, shape = ((loose[rows] == self._loose[places]) & deep[rows, None]).T
        swapped = loose[rows, 0] == self._loose[places, 0]
        missing = self._lengths[places] - lengths
        one = np.where((missing > 0) | swapped, COMMON_EDIT, RARE_EDIT)
        two = np.where((edits == 2) & deep[rows] & (lengths >= 4), _TWO_EDITS + missing, -np.inf)
        chances = np.where(edits > 1, two, edits * one)
        for shared, chance in (
            (anagram, _ANAGRAM),
            (
                consonants & ((missing == edits) | (missing == 0) | (edits - wild < 3)),
                np.where(missing == edits, -1.5 * edits - 1.5, -4.0 * edits - 1),
            ),
            (shape & (edits > 1), _LOOK_ALIKE - 0.7 * np.minimum(edits, 4)),
        ):
            chances = np.where(shared, np.maximum(chances, chance), chances)
        chances = np.minimum(
            chances + _WILDCARD * np.minimum(wild, edits) * (missing == 0), -1.0 * (edits > 0)
        )
        kept = np.isfinite(chances) & (self._apostrophes[places] <= apostrophes)
        return Matches(rows[kept], places[kept], edits[kept], chances[kept])

    def cores(self, letters: str) -> list[str]:
        """The listed words that make up at least half of the letters."""
        least = max(_SHORTEST_CORE, (len(letters) + 1) // 2)
        return [
            letters[start:end]
            for start in range(len(letters) - least + 1)
            for end in range(start + least, len(letters) + 1)
            if letters[start:end] in self.index
        ]

    def remainders(self, letters: str) -> list[tuple[str, float]]:
        """What is left without a common word at either end, and the log probability of that."""
        cuts = range(2, min(len(letters) - _SHORTEST_CORE + 1, _LONGEST_COMMON))
        halves = [(letters[cut:], letters[:cut]) for cut in cuts]
        halves += [(letters[:-cut], letters[-cut:]) for cut in cuts]
        return [
            (rest, self._general[place] + _NO_SPACE)
            for rest, word in halves
            if (place := self.index.get(word, _COMMON_WORDS)) < _COMMON_WORDS
        ]

    def segment(self, letters: str) -> tuple[list[str], float]:
        """The likeliest way to put spaces in, which may be none, and its log probability."""
        best, cuts = [-_NO_SPACE], [0]
        for end in range(1, len(letters) + 1):
            score, cut = best[-1] + UNKNOWN, end - 1
            for start in range(max(end - _LONGEST_PART, 0), end):
                place = self.index.get(letters[start:end])
                if place is not None and best[start] + self._general[place] > score:
                    score, cut = best[start] + self._general[place], start
            best.append(score + _NO_SPACE)
            cuts.append(cut)
        if best[-1] <= (whole := self.log_probability(letters)):
            return [letters], whole
        parts, end = [], len(letters)
        while end:
            parts.append(letters[cuts[end] : end])
            end = cuts[end]
        return parts[::-1], best[-1]


def trigrams(word: str) -> list[str]:
    """With a space at either end of the word."""
    spaced = f" {word} "
    return [spaced[start : start + 3] for start in range(len(word))]


def _wildcards(string: str) -> int:
    if string.isascii() and string.isalpha():
        return 0
    return sum(not (c.isascii() and c.isalnum()) and c != "'" for c in string)


def _keys(strings: Sequence[str], two_edits: Bools, loosely: Bools) -> tuple[Ints, Ints, Ints]:
    """Each key and its string's row; and (n, 3) the keys of anagram, consonants and shape."""
    grid = _grid(strings)
    lengths = np.fromiter(map(len, strings), np.int64, len(strings))[:, None]
    lines = "\n".join(strings)
    shapes = lines.replace("rn", "m").replace("cl", "d").replace("ph", "f").translate(_SHAPES)
    forms = (
        np.sort(grid),
        _grid(_VOWELS.sub("", lines).split("\n")),
        _grid(_REPEATS.sub(r"\1", shapes).split("\n")),
    )
    loose = _packed(np.column_stack([form @ _WEIGHTS[:, 0] for form in forms]) + np.arange(1, 4))
    fits = lengths <= LONGEST_WORD
    near_rows, columns = np.nonzero(fits & (lengths > _LAST_LEFT_OUT[:_ONE_EDIT]))
    near = (grid @ _WEIGHTS[:, :_ONE_EDIT])[near_rows, columns]
    long = np.flatnonzero(two_edits & (fits & (lengths >= _TWO_EDIT_LETTERS))[:, 0])
    far_rows, columns = np.nonzero(lengths[long] > _LAST_LEFT_OUT[_ONE_EDIT:])
    far = (grid[long] @ _WEIGHTS[:, _ONE_EDIT:])[far_rows, columns]
    rows = np.concatenate([near_rows, long[far_rows], np.flatnonzero(loosely).repeat(3)])
    return rows, np.concatenate([_packed(near), _packed(far), loose[loosely].ravel()]), loose


def _grid(strings: Sequence[str]) -> Floats:
    codes = np.array(strings, f"U{LONGEST_WORD}").view(np.uint32).reshape(-1, LONGEST_WORD)
    return np.minimum(codes, 128 + codes % 127).astype(np.float64)


def _packed(hashes: Floats) -> Ints:
    """With room below for a word's place, so that one sorted array is the whole index."""
    return (hashes.astype(np.int64) % 2**42) << _PLACE_BITS
