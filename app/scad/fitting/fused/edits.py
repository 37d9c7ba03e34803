"""The fit's own ways to change a word or a text: tampering, and what honest writers do."""

import random
import string
from collections.abc import Callable
from functools import cache

import numpy as np

from scad.attacks import characters
from scad.attacks.meaning import opposed, same_form
from scad.attacks.recipes import WordCandidates, synonym_swaps
from scad.attacks.synonyms import Synonyms
from scad.attacks.words import Edit, apply_edits, find_words, is_content, match_case
from scad.fitting.fused.lexicon import WordStudy

CHARACTERS, SWAPS = ("deepwordbug", "textbugger"), ("synonyms", "neighbours")
_NEIGHBOURS = 30
_ANY_FORM = 0.4  # the share of neighbour swaps that may break the grammar, as attack tools' do
_STRAY_PLACES = 300, 60_000  # in the word list, which is ordered by frequency
_EMOJI = ("😀", "😡", "👍🏽", "❤️", "🙄", "👩‍💻", "🎉", ":)", ":-(")
_SYLLABLES = [
    a + b for a in "bcdfghjklmnprstvwyz" for b in ("a", "e", "i", "o", "u", "an", "el", "ar", "ov")
]


def tamperings(study: WordStudy, synonyms: Synonyms) -> dict[str, WordCandidates]:
    """By name. `neighbours` are swaps that the synonym table, and so the repair, does not know."""
    return {
        "deepwordbug": characters.deepwordbug,
        "textbugger": characters.textbugger,
        "synonyms": _shuffled(synonym_swaps(synonyms)),
        "neighbours": _shuffled(_neighbour_swaps(study)),
    }


def stray_swaps(study: WordStudy) -> WordCandidates:
    """Unrelated words, mostly rare ones. They stand for the synonym tables that we do not have."""
    words, (first, last) = study.blank.words, _STRAY_PLACES

    def strays(word: str, rng: random.Random) -> list[str]:
        places = (first * (last / first) ** (rng.random() ** 0.6) for _ in range(4))
        return [match_case(words[int(place)], word) for place in places]

    return strays


def make_edits(
    text: str,
    change: WordCandidates,
    count: int,
    rng: random.Random,
    support: Callable[[str], float] = lambda _: 0.0,
) -> list[Edit]:
    """Puts weak candidates in place of strong words, by `support` plus a noise of spread 1."""

    def strength(word: str) -> float:
        return support(word) + rng.gauss()

    words = [word for word in find_words(text) if is_content(word.text)]
    edits: list[Edit] = []
    for word in sorted(words, key=lambda word: -strength(word.text)):
        if len(edits) < count and (options := change(word.text, rng)):
            edits.append(Edit(word.start, word.end, min(options, key=strength)))
    return sorted(edits)


def with_typo(text: str, rng: random.Random) -> str:
    return apply_edits(text, make_edits(text, characters.deepwordbug, 1, rng))


def with_extra(text: str, rng: random.Random) -> str:
    """Adds a link, a code, a name or an emoji."""

    def jumble(alphabet: str, length: int) -> str:
        return "".join(rng.choices(alphabet, k=length))

    def name() -> str:
        return "".join(rng.choices(_SYLLABLES, k=rng.randint(2, 3))).title()

    extra = rng.choice(
        [
            f"https://{name().lower()}.example/{jumble(string.ascii_letters + string.digits, 7)}",
            jumble(string.ascii_uppercase, rng.randint(1, 4))
            + rng.choice(["", "-"])
            + str(rng.randint(1, 99_999)),
            f"{name()} {name()}",
            rng.choice(_EMOJI),
        ]
    )
    return rng.choice([f"{text} {extra}", f"{text} {extra}", f"{extra} {text}"])


def _shuffled(change: WordCandidates) -> WordCandidates:
    def shuffled(word: str, rng: random.Random) -> list[str]:
        options = change(word, rng)
        return rng.sample(list(options), len(options))

    return shuffled


def _neighbour_swaps(study: WordStudy) -> WordCandidates:
    words = [study.blank.words[place] for place in study.asked]
    rows = {word: row for row, word in enumerate(words)}

    @cache
    def nearest(word: str, any_form: bool) -> list[str]:
        if word not in rows:
            return []
        closeness = study.meanings @ study.meanings[rows[word]]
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
