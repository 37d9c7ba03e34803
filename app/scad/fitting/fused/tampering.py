"""The fit's own ways to tamper with a word."""

import random
import string
from collections.abc import Callable
from functools import cache

import numpy as np

from scad.attacks import characters
from scad.attacks.disguises import TAUGHT
from scad.attacks.meaning import opposed, same_form
from scad.attacks.recipes import synonym_swaps
from scad.attacks.synonyms import Synonyms
from scad.attacks.words import WordCandidates, is_content
from scad.detectors.fused.lexicon import Lexicon
from scad.fitting.fused.lexicon import WordStatistics
from scad.text.edits import match_case

MISSPELLINGS, SWAPS = ("deepwordbug", "textbugger"), ("synonyms", "neighbours")
DISGUISES, MANGLED, MIXED = "disguises", "mangled", "mixed"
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
    """Several slips at once, or letters stuck to the ends: what no single respelling undoes."""
    if rng.random() < 0.7:
        for _ in range(rng.randint(2, 2 + len(word) // 7)):
            word = next(iter(characters.deepwordbug(word, rng)), word)
        return [word]
    ends = (rng.choices(string.ascii_lowercase, k=rng.randint(0, 3)) for _ in range(2))
    return [word.join(map("".join, ends))]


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
