"""What honest writers do that looks like tampering, for the fit to learn to spare."""

import random
from functools import cache
from itertools import accumulate

import wordfreq

from scad.attacks import characters
from scad.attacks.disguises import stretched
from scad.attacks.words import find_words, make_edits
from scad.fitting.fused.extras import EMOJI, extra
from scad.text.edits import Edit, apply_edits

_LANGUAGES = "es fr de it pt nl pl tr id vi ru el ar hi zh ja ko"
_FOREIGN_WORDS = 20_000
_AROUND = (
    *("#{}", "@{}", "<b>{}</b>", "<i>{}</i>", "*{}*", "**{}**", "_{}_", '"{}"', "({})"),
    *("{}\u200b", "\ufeff{}", "{}!!", "{}…"),
)


def with_typo(text: str, rng: random.Random) -> str:
    return apply_edits(text, make_edits(text, characters.deepwordbug, 1, rng))


def with_style(text: str, rng: random.Random) -> str:
    """Up to three words stretched, marked up, or with an emoji or a pasted mark against them."""
    words, pattern = find_words(text), rng.choice([*_AROUND, "{}" + rng.choice(EMOJI), "", ""])
    return apply_edits(
        text,
        [
            Edit(w.start, w.end, pattern.format(w.text) if pattern else stretched(w.text, rng))
            for w in rng.sample(words, min(len(words), rng.randint(1, 3)))
        ],
    )


def with_extras(text: str, rng: random.Random) -> str:
    return apply_edits(text, extras(text, rng))


def extras(text: str, rng: random.Random) -> list[Edit]:
    """Up to four insertions between the text's fields, most of them at its ends."""
    words = [word.text for word in find_words(text)]
    spaces = [place for place, character in enumerate(text) if character == " "]
    added: dict[int, list[str]] = {}
    for _ in range(rng.choice([1, 1, 2, 3, 4])):
        place = rng.choice([0, len(text), len(text), *rng.choices(spaces or [0], k=2)])
        added.setdefault(place, []).append(extra(words, rng))
    return [
        Edit(place, place, " ".join(["", *some] if place else [*some, ""]))
        for place, some in added.items()
    ]


def foreign(text: str, rng: random.Random) -> str:
    """As many words of another language, some of them elided, joined or punctuated."""
    known, weights = _vocabulary(rng.choice(_LANGUAGES.split()))
    words = rng.choices(known, cum_weights=weights, k=text.count(" ") + 1)
    joints = rng.choices([" ", ", ", ". ", "'", "-", ""], [30, 2, 1, 1, 0.5, 1], k=len(words))
    written = "".join(word + joint for word, joint in zip(words, joints, strict=True)).rstrip()
    return with_extras(written, rng) if rng.random() < 0.5 else written


@cache
def _vocabulary(language: str) -> tuple[list[str], list[float]]:
    frequencies = list(wordfreq.get_frequency_dict(language, "small").items())[:_FOREIGN_WORDS]
    return [word for word, _ in frequencies], list(accumulate(share for _, share in frequencies))
