"""What the probe learns from: honest texts with some words edited."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from scad.arrays import Floats, Ints
from scad.attacks.recipes import WordCandidates
from scad.attacks.words import apply_edits, edited_spans
from scad.classifier.model import Classifier
from scad.detectors.fused.lexicon import Lexicon
from scad.detectors.fused.words import probe_rows, read_words
from scad.fitting.fused.edits import CHARACTERS, make_edits
from scad.progress import bar

_WORDS_AN_EDIT = 5
_SWAP_WEIGHT = 3  # swaps are the harder to see
_BEST_AIM = 5.0  # how far a word's lead, in standard deviations, can outweigh chance
_CHUNK = 256


@dataclass(frozen=True)
class WordExamples:
    """The probe's `rows`, `targets` (n, 2) for misspelled and swapped, and each row's text."""

    rows: Floats
    targets: Floats
    owners: Ints


@dataclass(frozen=True)
class Edited:
    text: str
    spans: list[tuple[int, int]]
    swapped: bool


def edit_texts(
    texts: Sequence[str],
    classes: Ints,
    lexicon: Lexicon,
    tamperings: Mapping[str, WordCandidates],
    seed: int,
) -> list[Edited]:
    """Misspells words at random, or swaps them as an attacker on the text's class would."""
    rng = random.Random(seed)
    weights = [1 if kind in CHARACTERS else _SWAP_WEIGHT for kind in tamperings]
    leads = lexicon.leads[lexicon.counts > 0]  # empty if the texts hold no English word
    usual_lead = float(leads.std() if len(leads) else 0) + 1e-9

    def support(predicted: int, aim: float, word: str) -> float:
        place = lexicon.index.get(word.lower())
        return 0.0 if place is None else aim * float(lexicon.leads[place, predicted]) / usual_lead

    edited = []
    for text, predicted in zip(texts, classes.tolist(), strict=True):
        (kind,) = rng.choices(list(tamperings), weights)
        count = 1 + rng.randint(0, text.count(" ") // _WORDS_AN_EDIT)
        aim = 0.0 if kind in CHARACTERS else rng.uniform(0, _BEST_AIM)
        edits = make_edits(text, tamperings[kind], count, rng, partial(support, predicted, aim))
        edited.append(Edited(apply_edits(text, edits), edited_spans(edits), kind not in CHARACTERS))
    return edited


def word_examples(
    edited: Sequence[Edited], lexicons: Sequence[Lexicon], classifier: Classifier
) -> WordExamples:
    """Text i is read with lexicons[i], which has not counted it."""
    rows: list[Floats] = []
    targets: list[tuple[bool, bool]] = []
    with bar(len(edited), "Reading edited texts") as progress:
        for start in range(0, len(edited), _CHUNK):
            batch = edited[start : start + _CHUNK]
            windows = [parts[0] for parts in classifier.split([each.text for each in batch])]
            states = classifier.run(windows, states=True).states
            for place, window in enumerate(windows):
                lexicon = lexicons[start + place]
                words = read_words(window, lexicon)
                rows.append(probe_rows(words, window, states[place], lexicon).astype(np.float16))
                spans, swap = batch[place].spans, batch[place].swapped
                for word in words:
                    hit = any(word.start < end and begin < word.end for begin, end in spans)
                    targets.append((hit and not swap, hit and swap))
            progress.update(len(batch))
    owners = np.repeat(np.arange(len(edited)), [len(own) for own in rows])
    return WordExamples(np.concatenate(rows), np.array(targets, np.float32), owners)
