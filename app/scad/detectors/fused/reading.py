"""What the probe makes of a window's words, and which of them to repair."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat

import numpy as np

from scad.arrays import Floats
from scad.classifier.model import Encoding
from scad.classifier.windows import Window
from scad.detectors.confidence import margins
from scad.detectors.fused.learned import Probe
from scad.detectors.fused.lexicon import Lexicon
from scad.detectors.fused.words import Word, probe_rows, read_words
from scad.verdict import Kind, Suspect

SURE = 6.0  # the probe's log odds are clipped to ± this
_TYPO_BAR, _SWAP_BAR = -1.0, -2.5


@dataclass(frozen=True)
class Reading:
    """`rank` is the share of honest traffic on which the classifier's lead is smaller.

    Each word has the probe's log odds of a misspelling and of a swap. `threats` add to the former
    how far its respelling would lower the lead, for the places of words that have one.
    """

    window: Window
    words: list[Word]
    predicted: int
    rank: float
    typo_odds: list[float]
    swap_odds: list[float]
    threats: dict[int, float]

    def repairs(self) -> tuple[list[Suspect], list[Suspect]]:
        """The respellings; and those with the swaps undone too, the most suspicious first."""
        typos: list[tuple[float, Suspect]] = []
        swaps: list[tuple[float, Suspect]] = []
        for place, word in enumerate(self.words):
            entry, typo, swap = word.entry, self.typo_odds[place], self.swap_odds[place]
            if place in self.threats and (
                entry.disguised or (max(typo, self.threats[place]) > _TYPO_BAR and typo > swap)
            ):
                order = (2 * SURE if entry.disguised else typo) + entry.pulls[self.predicted] / 2
                kind: Kind = "disguise" if entry.disguised else "spelling"
                typos.append((order, self._suspect(word, entry.spellings[self.predicted], kind)))
            elif entry.synonym and swap > _SWAP_BAR:
                swaps.append((swap, self._suspect(word, entry.synonym, "swap")))
        swaps = sorted(swaps, key=lambda pair: -pair[0])[: 5 + len(self.words) // 20]
        ranked = sorted(typos + swaps, key=lambda pair: -pair[0])
        return [suspect for _, suspect in typos], [suspect for _, suspect in ranked]

    def _suspect(self, word: Word, repair: str, kind: Kind) -> Suspect:
        text = self.window.source[word.start : word.end]
        if len(text) > 1 and text.isupper():
            repair = repair.upper()
        elif text[0].isupper():
            repair = repair[:1].upper() + repair[1:]
        return Suspect(word.start, word.end, text, repair, kind)


@dataclass(frozen=True)
class Reader:
    """`margins` are evenly spaced quantiles of the classifier's lead on honest traffic."""

    lexicon: Lexicon
    probe: Probe
    margins: Floats

    def read(self, windows: Sequence[Window], encoding: Encoding) -> list[Reading]:
        words = [read_words(window, self.lexicon) for window in windows]
        rows = map(probe_rows, words, windows, encoding.states, repeat(self.lexicon))
        odds = self.probe(np.concatenate(list(rows))).clip(-SURE, SURE)
        by_window = np.split(odds, np.cumsum([len(own) for own in words])[:-1])
        leads = margins(encoding.logits, encoding.classes)
        ranks = np.interp(leads, self.margins, np.linspace(0, 1, len(self.margins)))
        return list(
            map(_read, windows, words, encoding.classes.tolist(), ranks.tolist(), by_window)
        )


def _read(window: Window, words: list[Word], predicted: int, rank: float, odds: Floats) -> Reading:
    typo_odds, swap_odds = odds.T.tolist()
    threats = {
        place: min(typo, 2.0) + min(max(word.entry.pulls[predicted], -3.0), 3.0)
        for place, (word, typo) in enumerate(zip(words, typo_odds, strict=True))
        if word.entry.spellings and (typo > -SURE or word.entry.disguised)
    }
    return Reading(window, words, predicted, rank, typo_odds, swap_odds, threats)
