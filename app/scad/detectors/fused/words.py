"""A window's words, and the probe's view of each."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from scad.arrays import Floats
from scad.classifier.windows import Window
from scad.detectors.fused.characters import find_words
from scad.detectors.fused.lexicon import Entry, Lexicon, Traits

COMPANY = 5
FACTS = len(Traits._fields) + 1 + COMPANY  # the columns of a probe row that follow the states
_PAIR_PRIOR = 0.3
_GLIDES = ("eu", "one", "once", "uni")


@dataclass(frozen=True, slots=True)
class Word:
    start: int
    end: int
    entry: Entry


def read_words(window: Window, lexicon: Lexicon) -> list[Word]:
    """Two neighbours that look like the halves of one word are read as that word."""
    words: list[Word] = []
    for start, end, spelled in find_words(window.source, window.start, window.end):
        entry = lexicon.look_up(spelled)
        adjacent = words and window.source[words[-1].end : start] == " "
        if adjacent and (joined := lexicon.joined(words[-1].entry, entry)):
            start, entry = words.pop().start, joined
        words.append(Word(start, end, entry))
    return words


def probe_rows(words: list[Word], window: Window, states: Floats, lexicon: Lexicon) -> Floats:
    """A row a word: its tokens' mean state, its traits, their log count, and its company."""
    width = states.shape[1]
    rows = np.zeros((len(words), width + FACTS), np.float32)
    if not words:
        return rows
    firsts = np.searchsorted(window.offsets[:, 1], [word.start for word in words], "right")
    stops = np.searchsorted(window.offsets[:, 0], [word.end for word in words])
    pieces = np.maximum(stops - firsts, 1)  # the tokenizer may have dropped the whole word
    firsts = np.minimum(firsts + window.lead, len(states) - 1)
    rows[:, :width] = states[firsts]
    for place in np.flatnonzero(pieces > 1):
        rows[place, :width] = states[firsts[place] : firsts[place] + pieces[place]].mean(0)
    rows[:, width : -COMPANY - 1] = [word.entry.traits for word in words]
    rows[:, -COMPANY - 1] = np.log(pieces)
    _describe_company(words, lexicon, rows[:, -COMPANY:])
    return rows


def _describe_company(words: list[Word], lexicon: Lexicon, out: Floats) -> None:
    """A swap leaves the words around it as they were, such as the "an" before "awful"."""
    seen, expected = lexicon.pair_support(np.array([word.entry.place for word in words]))
    out[1:, 0] = out[:-1, 1] = np.log((seen + _PAIR_PRIOR) / (expected + _PAIR_PRIOR))
    out[1:, 2] = out[:-1, 3] = seen > 0
    out[1:, 4] = [_wrong_article(a.entry.plain, b.entry.plain) for a, b in pairwise(words)]


def _wrong_article(before: str, word: str) -> bool:
    if before == "a":
        return word.startswith(("a", "e", "i", "o", "un")) and not word.startswith(_GLIDES)
    return before == "an" and not word.startswith(tuple("aeiouh"))
