"""The fit's own ways to change a word or a text: tampering, and what honest writers do."""

import random
import string
from functools import cache

import numpy as np

from scad.attacks import characters
from scad.attacks.meaning import opposed, same_form
from scad.attacks.recipes import WordCandidates, synonym_swaps
from scad.attacks.synonyms import Synonyms
from scad.attacks.words import Edit, apply_edits, find_words, is_content, match_case
from scad.fitting.fused.lexicon import WordStudy

SWAPS = ("synonyms", "neighbours")
_NEIGHBOURS = 30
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


def random_edits(text: str, change: WordCandidates, count: int, rng: random.Random) -> list[Edit]:
    words = [word for word in find_words(text) if is_content(word.text)]
    rng.shuffle(words)
    edits: list[Edit] = []
    for word in words:
        if len(edits) < count and (options := change(word.text, rng)):
            edits.append(Edit(word.start, word.end, rng.choice(options)))
    return sorted(edits)


def with_typo(text: str, rng: random.Random) -> str:
    return apply_edits(text, random_edits(text, characters.deepwordbug, 1, rng))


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
    def nearest(word: str) -> list[str]:
        if word not in rows:
            return []
        closeness = study.meanings @ study.meanings[rows[word]]
        near = (words[row] for row in np.argpartition(-closeness, _NEIGHBOURS)[:_NEIGHBOURS])
        return [
            other
            for other in sorted(near)
            if other[:4] != word[:4]
            and is_content(other)
            and same_form(word, other)
            and not opposed(word, other)
        ]

    return lambda word, _: [match_case(other, word) for other in nearest(word.lower())]
