"""The fit's own ways to tamper with a word."""

import random
import string
from collections.abc import Callable
from functools import cache

import numpy as np

from scad.attacks import characters
from scad.attacks.disguises import TAUGHT, VOWELS, on_vowels
from scad.attacks.meaning import opposed, same_form
from scad.attacks.recipes import synonym_swaps
from scad.attacks.synonyms import Synonyms
from scad.attacks.words import WordCandidates, is_content
from scad.detectors.fused.lexicon import Lexicon
from scad.fitting.fused.lexicon import WordStatistics
from scad.text.edits import match_case

MISSPELLINGS, SWAPS = ("deepwordbug", "textbugger"), ("synonyms", "neighbours")
DISGUISES, GARBLED, MANGLED, MIXED = "disguises", "garbled", "mangled", "mixed"
_GARBLING = "dotted", "censored"
_NEIGHBOURS = 30
_ANY_FORM = 0.4  # the share of neighbour swaps that may break the grammar, as attack tools' do
_STRAY_PLACES = 300, 60_000  # in the word list, which is ordered by frequency


def tamperings(statistics: WordStatistics, synonyms: Synonyms) -> dict[str, WordCandidates]:
    """By name. `neighbours` are swaps that the synonym table, and so the repair, does not know."""
    disguises, neighbours = list(TAUGHT.values()), _shuffled(_neighbour_swaps(statistics))
    return {
        "deepwordbug": characters.deepwordbug,
        "textbugger": characters.textbugger,
        DISGUISES: lambda word, rng: [rng.choice(disguises)(word, rng)],
        "synonyms": _shuffled(synonym_swaps(synonyms)),
        "neighbours": neighbours,
        MIXED: lambda word, rng: rng.choice([characters.textbugger, neighbours])(word, rng),
    }


def stray_swaps(statistics: WordStatistics) -> WordCandidates:
    """Unrelated words, mostly rare ones. They stand for the synonym tables that we do not have."""
    words, (first, last) = statistics.blank.speller.words, _STRAY_PLACES

    def strays(word: str, rng: random.Random) -> list[str]:
        places = (first * (last / first) ** (rng.random() ** 0.6) for _ in range(4))
        return [match_case(words[int(place)], word) for place in places]

    return strays


def mangled(word: str, rng: random.Random) -> list[str]:
    """Several slips, other vowels, or letters added or cut: what no single respelling undoes."""

    def letters(least: int, most: int) -> str:
        return "".join(rng.choices(string.ascii_lowercase, k=rng.randint(least, most)))

    slipped, cut = word, rng.randint(1, len(word))
    for _ in range(rng.randint(2, 2 + len(word) // 4)):
        slipped = next(iter(characters.deepwordbug(slipped, rng)), slipped)
    vowels = rng.choice([VOWELS, [""], letters(1, 1)])
    ways = {
        slipped: 5,
        letters(0, 3) + word + letters(0, 3): 2,
        on_vowels(lambda *_: rng.choice(vowels))(word, rng): 2,
        word[cut:] + word[:cut] + letters(1, 2): 1,
        word[: max(3, len(word) - rng.randint(2, 4))]: 1,
        letters(1, 1).join(word): 0.5,
        letters(len(word), len(word)): 0.5,
    }
    return [way for way in rng.choices(list(ways), list(ways.values())) if way != word]


def garbled(word: str, rng: random.Random) -> list[str]:
    return [TAUGHT[rng.choice(_GARBLING)](word, rng)]


def support_of(lexicon: Lexicon) -> Callable[[int, float, str], float]:
    """(class, aim, word) -> aim times the word's lead for the class, in standard deviations."""
    leads = lexicon.leads[lexicon.counts > 0]  # empty if the texts hold no English word
    usual_lead = float(leads.std() if len(leads) else 0) + 1e-9

    def support(predicted: int, aim: float, word: str) -> float:
        place = lexicon.speller.index.get(word.lower())
        return 0.0 if place is None else aim * float(lexicon.leads[place, predicted]) / usual_lead

    return support


def _shuffled(change: WordCandidates) -> WordCandidates:
    def shuffled(word: str, rng: random.Random) -> list[str]:
        options = change(word, rng)
        return rng.sample(list(options), len(options))

    return shuffled


def _neighbour_swaps(statistics: WordStatistics) -> WordCandidates:
    words = [statistics.blank.speller.words[place] for place in statistics.asked]
    rows = {word: row for row, word in enumerate(words)}

    @cache
    def nearest(word: str, any_form: bool) -> list[str]:
        if word not in rows:
            return []
        closeness = statistics.meanings @ statistics.meanings[rows[word]]
        near = (words[row] for row in np.argpartition(-closeness, _NEIGHBOURS)[:_NEIGHBOURS])
        return [
            other
            for other in sorted(near)
            if other != word
            and is_content(other)
            and (any_form or (other[:4] != word[:4] and same_form(word, other)))
            and not opposed(word, other)
        ]

    return lambda word, rng: [
        match_case(other, word) for other in nearest(word.lower(), rng.random() < _ANY_FORM)
    ]
