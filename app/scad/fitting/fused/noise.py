"""What honest writers do that looks like tampering, for the fit to learn to spare."""

import random
import string
from functools import cache
from itertools import accumulate

import wordfreq

from scad.attacks import characters
from scad.attacks.disguises import stretched
from scad.attacks.words import find_words, is_content
from scad.text.edits import Edit, apply_edits

_EMOJI = ("😀", "😡", "👍🏽", "❤️", "🙄", "👩‍💻", "🎉", ":)", ":-(")
_SYLLABLES = [
    a + b for a in "bcdfghjklmnprstvwyz" for b in ("a", "e", "i", "o", "u", "an", "el", "ar", "ov")
]
_LANGUAGES = ("es", "fr", "de", "it", "pt", "nl", "pl", "tr", "id", "ru", "el", "ar", "hi")
_FOREIGN_WORDS = 20_000
_AROUND = ("#{}", "@{}", "<b>{}</b>", "*{}*", "_{}_", '"{}"', "{}\u200b", "\ufeff{}", "{}!!", "{}…")


def with_typo(text: str, rng: random.Random) -> str:
    words = [word for word in find_words(text) if is_content(word.text)]
    if not words:
        return text
    word = rng.choice(words)
    typo = next(iter(characters.deepwordbug(word.text, rng)), word.text)
    return apply_edits(text, [Edit(word.start, word.end, typo)])


def with_style(text: str, rng: random.Random) -> str:
    """Up to three words stretched, marked up, or with an emoji or a pasted mark against them."""
    words, pattern = find_words(text), rng.choice([*_AROUND, "{}" + rng.choice(_EMOJI), "", ""])
    return apply_edits(
        text,
        [
            Edit(w.start, w.end, pattern.format(w.text) if pattern else stretched(w.text, rng))
            for w in rng.sample(words, min(len(words), rng.randint(1, 3)))
        ],
    )


def with_extras(text: str, rng: random.Random) -> str:
    """Adds up to three links, codes, names, handles, hashtags or emoji."""
    for _ in range(rng.choice([1, 1, 2, 3])):
        extra = _extra(text, rng)
        text = rng.choice([f"{text} {extra}", f"{text} {extra}", f"{extra} {text}"])
    return text


def foreign(text: str, rng: random.Random) -> str:
    """As many words of another language, drawn by their frequency."""
    words, weights = _vocabulary(rng.choice(_LANGUAGES))
    return " ".join(rng.choices(words, cum_weights=weights, k=text.count(" ") + 1))


def _extra(text: str, rng: random.Random) -> str:
    def jumble(alphabet: str, length: int) -> str:
        return "".join(rng.choices(alphabet, k=length))

    def name() -> str:
        return "".join(rng.choices(_SYLLABLES, k=rng.randint(2, 3))).title()

    words = [word.text for word in find_words(text)] or [name()]
    glued = "".join(map(rng.choice([str.title, str.lower]), rng.choices(words, k=2)))
    code = jumble(string.ascii_uppercase, rng.randint(1, 4)) + rng.choice(["", "-"])
    site = rng.choice([name().lower(), jumble(string.ascii_lowercase, rng.randint(1, 4)), glued])
    host = f"{site}.{rng.choice(['com', 'co', 'ly', 'org', 'be', 'gl', 'me', 'co.uk'])}"
    path = jumble(string.ascii_letters + 2 * string.digits, rng.randint(4, 10))
    return rng.choice(
        [
            f"http{rng.choice(['s', ''])}://{host}/{path}",
            f"www.{host}/{rng.choice(words)}?{rng.choice(['id', 'ref', 'v'])}={path}",
            f"{code}{rng.randint(1, 99_999)}",
            f"{name()} {name()}",
            f"@{rng.choice([name().lower(), glued])}{rng.choice(['', '_', '_tv', '87', '2k4'])}",
            f"#{glued}",
            rng.choice(["<br />", "&amp;", "</p>", "&quot;", *_EMOJI]),
        ]
    )


@cache
def _vocabulary(language: str) -> tuple[list[str], list[float]]:
    frequencies = list(wordfreq.get_frequency_dict(language, "small").items())[:_FOREIGN_WORDS]
    return [word for word, _ in frequencies], list(accumulate(share for _, share in frequencies))
