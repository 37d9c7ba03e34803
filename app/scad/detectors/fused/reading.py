"""A window's words, and the probe's view of each."""

from dataclasses import dataclass

import numpy as np

from scad.arrays import Floats
from scad.classifier.windows import Window
from scad.detectors.fused.characters import find_words
from scad.detectors.fused.lexicon import Entry, Lexicon, Traits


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


def probe_rows(words: list[Word], window: Window, states: Floats) -> Floats:
    """A row a word: the mean state of its tokens, its traits, and the log of their count."""
    rows = np.empty((len(words), states.shape[1] + len(Traits._fields) + 1), np.float32)
    if not words:
        return rows
    firsts = np.searchsorted(window.offsets[:, 1], [word.start for word in words], "right")
    stops = np.searchsorted(window.offsets[:, 0], [word.end for word in words])
    pieces = np.maximum(stops - firsts, 1)  # the tokenizer may have dropped the whole word
    firsts = np.minimum(firsts + window.lead, len(states) - 1)
    rows[:, : states.shape[1]] = states[firsts]
    for place in np.flatnonzero(pieces > 1):
        rows[place, : states.shape[1]] = states[firsts[place] : firsts[place] + pieces[place]].mean(
            0
        )
    rows[:, states.shape[1] : -1] = [word.entry.traits for word in words]
    rows[:, -1] = np.log(pieces)
    return rows
