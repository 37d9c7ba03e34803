"""What the first pass says of a window, and what asking again with repaired words adds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import NamedTuple

import numpy as np

from scad.arrays import Floats, Ints
from scad.classifier.model import Classifier
from scad.classifier.windows import Window
from scad.detectors.base import FirstPass
from scad.detectors.confidence import margins
from scad.detectors.fused.learned import Probe
from scad.detectors.fused.lexicon import UNKNOWN, Lexicon
from scad.detectors.fused.reading import Word, probe_rows, read_words
from scad.verdict import Suspect

_SURE = 6.0  # the probe's log odds are clipped to ± this
_TYPO_BAR, _SWAP_BAR = -1.0, -2.5
_FOREIGN_SHARE = 0.25


class Signals(NamedTuple):
    """Only detectors of format 1 weigh `margin`, `residual`, `second_typo` and `respelled_flip`."""

    margin: float  # the classifier's lead
    rank: float  # the share of honest traffic with a smaller lead
    residual: float  # SCAD's, as a logarithm
    opinion: float  # the predicted class's lead by the words alone
    typo: float  # the highest log odds of a misspelling
    second_typo: float
    typo_threat: float  # the highest log odds plus pull of one word
    swap: float  # the highest log odds of a swap
    swaps: float  # the expected number of swaps, over the root of the length
    foreign: float  # how far the share of unknown words passes what typos explain
    disguised: float


# The first label's lead once typos are respelled, squashed softly and sharply; and once all
# suspects are repaired.
SECOND_SIGNALS = ("respelled_flip", "respelled_side", "repaired_margin")
SIGNALS = Signals._fields + SECOND_SIGNALS


@dataclass(frozen=True)
class Reading:
    """`suspects` come most suspicious first; `typos` are those that are respelled."""

    signals: Signals
    suspects: list[Suspect]
    typos: list[Suspect]


@dataclass(frozen=True)
class Reader:
    """`margins` are evenly spaced quantiles of the classifier's lead on honest traffic."""

    lexicon: Lexicon
    probe: Probe
    margins: Floats

    def read(self, first: FirstPass) -> list[Reading]:
        windows, encoding = first.windows, first.encoding
        words = [read_words(window, self.lexicon) for window in windows]
        rows = map(probe_rows, words, windows, encoding.states, repeat(self.lexicon))
        odds = self.probe(np.concatenate(list(rows))).clip(-_SURE, _SURE)
        leads = margins(encoding.logits, encoding.classes)
        ranks = np.interp(leads, self.margins, np.linspace(0, 1, len(self.margins)))
        numbers = encoding.classes, leads, ranks, first.placement.residual
        columns = windows, words, np.split(odds, np.cumsum([len(own) for own in words])[:-1])
        return list(map(_read, *columns, *(column.tolist() for column in numbers)))


def _read(
    window: Window,
    words: list[Word],
    odds: Floats,
    predicted: int,
    margin: float,
    rank: float,
    residual: float,
) -> Reading:
    """`odds` (words, 2) are the probe's log odds of a misspelling and of a swap."""
    typo_odds, swap_odds = odds.T.tolist()
    typos: list[tuple[float, Suspect]] = []
    swaps: list[tuple[float, Suspect]] = []
    threat = -_SURE
    for word, typo, swap in zip(words, typo_odds, swap_odds, strict=True):
        entry = word.entry
        if entry.spellings and (typo > -_SURE or entry.disguised):
            pull = entry.pulls[predicted]
            danger = min(typo, 2.0) + min(max(pull, -3.0), 3.0)
            threat = max(threat, danger)
            if entry.disguised or (max(typo, danger) > _TYPO_BAR and typo > swap):
                order = (2 * _SURE if entry.disguised else typo) + pull / 2
                typos.append((order, _suspect(window, word, entry.spellings[predicted])))
                continue
        if entry.synonym and swap > _SWAP_BAR:
            swaps.append((swap, _suspect(window, word, entry.synonym)))
    swaps = sorted(swaps, key=lambda pair: -pair[0])[: 5 + len(words) // 20]
    top_typos = sorted([*typo_odds, -_SURE, -_SURE])[-2:]
    root = math.sqrt(len(words) + 4)
    unknown = sum(word.entry.traits.log_probability < UNKNOWN + 3 for word in words)
    signals = Signals(
        margin=margin,
        rank=rank,
        residual=math.log(residual + 1e-3),
        opinion=math.asinh(4 * sum(word.entry.lead[predicted] for word in words) / root),
        typo=top_typos[1],
        second_typo=top_typos[0],
        typo_threat=threat,
        swap=max(swap_odds, default=-_SURE),
        swaps=sum(map(_chance, swap_odds)) / root,
        foreign=max(unknown / (len(words) + 2) - _FOREIGN_SHARE, 0.0),
        disguised=any(word.entry.disguised for word in words),
    )
    ranked = sorted(typos + swaps, key=lambda pair: -pair[0])
    return Reading(signals, [suspect for _, suspect in ranked], [suspect for _, suspect in typos])


def ask_again(
    first: FirstPass, readings: Sequence[Reading], asked: Ints, classifier: Classifier
) -> Floats:
    """SECOND_SIGNALS of the windows `asked`, from the first label's lead after each repair."""
    logits = np.repeat(first.encoding.logits[asked, None], 2, axis=1)
    cells: dict[str, list[tuple[int, int]]] = {}
    for row, index in enumerate(asked):
        for column, suspects in enumerate((readings[index].typos, readings[index].suspects)):
            if suspects:
                cells.setdefault(_repaired(first.windows[index], suspects), []).append(
                    (row, column)
                )
    for wanting, answer in zip(cells.values(), classifier.logits(list(cells)), strict=True):
        for cell in wanting:
            logits[cell] = answer
    respelled, repaired = (margins(logits[:, c], first.encoding.classes[asked]) for c in (0, 1))
    return np.column_stack([np.tanh(respelled / 2), np.tanh(2 * respelled), repaired])


def _chance(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))


def _suspect(window: Window, word: Word, repair: str) -> Suspect:
    text = window.source[word.start : word.end]
    if len(text) > 1 and text.isupper():
        repair = repair.upper()
    elif text[0].isupper():
        repair = repair[:1].upper() + repair[1:]
    return Suspect(word.start, word.end, text, repair)


def _repaired(window: Window, suspects: Sequence[Suspect]) -> str:
    parts: list[str] = []
    done = window.start
    for suspect in sorted(suspects, key=lambda suspect: suspect.start):
        parts += window.source[done : suspect.start], suspect.repair
        done = suspect.end
    return "".join([*parts, window.source[done : window.end]])
