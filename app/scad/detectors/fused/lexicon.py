"""What is known of each word of a public word list, and what a given word may have been."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from scad.arrays import Floats, Ints
from scad.detectors.fused import characters

UNKNOWN = -19.0  # the log probability of a word outside the list
_NO_ODDS = -6.0
_LONGEST_WORD = 24
_REMEMBERED_WORDS = 30_000
_PRIOR_WORDS = 20_000
_COMMONEST_WORDS = 300
# The log probability of one particular edit. A word has few swaps, deletions and splits, and
# very many insertions and substitutions.
_RARE_EDIT, _COMMON_EDIT, _SPLIT = -5.0, -2.0, -4.0


class Traits(NamedTuple):
    """What the probe is told of a word. Odds are those of its likeliest original against it."""

    log_probability: float
    general: float
    log_count: float
    listed: float
    spelling_odds: float
    synonym_odds: float
    log_length: float
    capitalised: float
    split: float


@dataclass(frozen=True, slots=True)
class Entry:
    """One word as written, and its `place` in the list or -1.

    For each predicted class, `spellings` holds its likeliest right spelling and `pulls` how much
    that would lower the class's lead. `synonym` is its most usual synonym, and `swap_pulls` how
    much its synonyms would lower each lead on average.
    """

    plain: str
    place: int
    disguised: bool
    traits: Traits
    lead: tuple[float, ...]
    spellings: tuple[str, ...]
    pulls: tuple[float, ...]
    synonym: str | None
    swap_pulls: tuple[float, ...]


@dataclass(frozen=True)
class Lexicon:
    """V words, `spelled` as UTF-8 and joined by newlines.

    `general` (V,) are their log probabilities in English and `counts` (V,) their counts in the
    honest texts. `leads` (V, C) is how far each puts each class ahead in a linear copy of the
    classifier. Word i's synonyms are synonyms[starts[i]:starts[i + 1]]. `twins` (T, 2) pairs code
    points with the ASCII letters that they look like. `pairs`, sorted, are the `pair_keys` that
    the honest texts hold, each `pair_counts` times.
    """

    spelled: Ints
    general: Floats
    counts: Ints
    leads: Floats
    synonyms: Ints
    starts: Ints
    twins: Ints
    pairs: Ints
    pair_counts: Ints

    @cached_property
    def words(self) -> list[str]:
        return self.spelled.tobytes().decode().split("\n")

    @cached_property
    def index(self) -> dict[str, int]:
        return {word: place for place, word in enumerate(self.words)}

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
        left, right = places[:-1], places[1:]
        commoner = np.minimum(left, right)
        counted = (commoner >= 0) & (commoner < _COMMONEST_WORDS)
        return np.where(counted, left * len(self.counts) + right, -1)

    def pair_support(self, places: Ints) -> tuple[Floats, Floats]:
        """How often the honest texts hold each two neighbours, and how often chance would."""
        keys = self.pair_keys(places)
        running, total = self._pair_totals
        found = np.searchsorted(self.pairs, keys, "right"), np.searchsorted(self.pairs, keys)
        counts = self.counts[places].astype(np.float64)
        return running[found[0]] - running[found[1]], (keys >= 0) * counts[:-1] * counts[1:] / total

    @cached_property
    def _pair_totals(self) -> tuple[Floats, int]:
        return np.append(0.0, self.pair_counts.cumsum()), max(int(self.counts.sum()), 1)

    def look_up(self, word: str) -> Entry:
        return self._remembered(word) if len(word) <= _LONGEST_WORD else self._describe(word)

    def joined(self, left: Entry, right: Entry) -> Entry | None:
        """Two neighbours read as one word that was split, if that is the likelier reading."""
        whole = left.plain + right.plain
        if whole not in self.index or left.traits.split:
            return None
        apart = left.traits.log_probability + right.traits.log_probability
        odds = float(self.log_probabilities[self.index[whole]]) + _SPLIT - apart
        if odds < 0:
            return None
        lead = np.add(left.lead, right.lead)
        rarer = min(left, right, key=lambda entry: entry.traits.log_probability)
        return replace(
            rarer,
            plain=whole,
            disguised=left.disguised or right.disguised,
            traits=rarer.traits._replace(
                spelling_odds=min(odds, 12), synonym_odds=_NO_ODDS, split=1
            ),
            lead=tuple(lead.tolist()),
            spellings=(whole,) * len(lead),
            pulls=tuple((lead - self.leads[self.index[whole]]).tolist()),
            synonym=None,
            swap_pulls=(0.0,) * len(lead),
        )

    @cached_property
    def _remembered(self) -> Callable[[str], Entry]:
        return lru_cache(_REMEMBERED_WORDS)(self._describe)

    @cached_property
    def _twins(self) -> dict[int, str]:
        return {code: chr(twin) for code, twin in self.twins.tolist()}

    def _describe(self, word: str) -> Entry:
        seen, disguised = self._as_seen(word)
        plain = characters.fold(word)
        place = self.index.get(plain)
        log_probability, general, count = UNKNOWN, UNKNOWN, 0
        lead, alike = np.zeros(self.leads.shape[1]), self.synonyms[:0]
        if place is not None:
            log_probability = float(self.log_probabilities[place])
            general, count, lead = float(self.general[place]), self.counts[place], self.leads[place]
            alike = self.synonyms[self.starts[place] : self.starts[place + 1]]

        near, chances = self._respellings(plain, characters.fold(seen))
        near_odds = chances + self.log_probabilities[near] - log_probability
        spellings: tuple[str, ...] = (seen,) * len(lead) if seen != word else ()
        pulls = np.zeros(len(lead))
        if len(near):
            # An attacker picks the edit that moves the label, which tells equal readings apart.
            best = near[(near_odds[:, None] - self.leads[near] / 2).argmax(axis=0)]
            spellings = tuple(self.words[other] for other in best)
            pulls = lead - self.leads[best].diagonal()

        # The synonym is chosen blind to the label: one chosen against it flips honest texts too.
        gains = self.log_probabilities[alike] - log_probability
        gain = float(gains.max(initial=_NO_ODDS))
        traits = Traits(
            log_probability=log_probability,
            general=general,
            log_count=math.log1p(count),
            listed=place is not None,
            spelling_odds=float(near_odds.max(initial=_NO_ODDS)),
            synonym_odds=gain - math.log(len(alike) + 1) / 2,
            log_length=math.log(min(len(word), _LONGEST_WORD)),
            capitalised=word.istitle(),
            split=0,
        )
        synonym = self.words[alike[gains.argmax()]] if gain > -1 else None
        likelihoods = np.exp(gains / 2)
        swap_pulls = likelihoods @ (lead - self.leads[alike]) / (likelihoods.sum() or 1)
        return Entry(
            plain,
            -1 if place is None else place,
            disguised,
            traits,
            tuple(lead.tolist()),
            spellings,
            tuple(pulls.tolist()),
            synonym,
            tuple(swap_pulls.tolist()),
        )

    def _as_seen(self, word: str) -> tuple[str, bool]:
        """The word that a reader sees, and whether its characters were chosen to hide it."""
        if word.isascii() and word.isprintable():
            return word, False
        visible = characters.without_hidden(word)
        smuggles = characters.smuggles(word) or (
            characters.may_smuggle(word) and characters.fold(visible) in self.index
        )
        latin = visible.translate(self._twins)
        if characters.mixes_scripts(visible, latin) and characters.fold(visible) not in self.index:
            plain = characters.fold(latin)
            readable = plain in self.index or (
                len(plain) > 3 and self._respellings(plain, plain)[0].size > 0
            )
            return latin, smuggles or readable
        if smuggles or visible.isascii():
            return visible, smuggles
        # Styled letters are made plain; a word wholly in another script stays as it is.
        styled = characters.unstyled(visible)
        return styled if styled.isascii() else word, False

    def _respellings(self, plain: str, seen: str) -> tuple[Ints, Floats]:
        """Listed words that may have become this one, and the log probability of each doing so."""
        chances: dict[str, float] = {}
        if seen != plain and seen in self.index:
            chances = {seen: 0.0}
        elif 1 < len(seen) <= _LONGEST_WORD and 2 * sum(map(str.isalpha, seen)) > len(seen):
            for other in characters.one_edit_away(seen) & self.index.keys():
                common = len(other) > len(seen) or sorted(other) == sorted(seen)
                chances[other] = _COMMON_EDIT if common else _RARE_EDIT
            chances |= dict.fromkeys(
                characters.plain_spellings(seen) & self.index.keys(), _COMMON_EDIT
            )
        ordered = sorted(chances)  # a set's order differs between processes
        places = np.array([self.index[other] for other in ordered], np.int64)
        return places, np.array([chances[other] for other in ordered])
