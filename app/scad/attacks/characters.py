"""Character edits. Each generator maps (word, seeded random generator) to replacements."""

import random
import string

_ASCII_TWINS = dict(zip("abegilostz", "@639110572", strict=True))
UNICODE_TWINS = dict(
    zip(
        "abcdeghijklnopqrstuvwxyABCEHIJKMNOPSTXYZ",
        "аЬсԁеɡһіјκӏոорԛгѕτυνԝхуАВСЕНІЈКМΝОРЅТХΥΖ",
        strict=True,
    )
)
# Zero-width space, non-joiner, joiner, word joiner, soft hyphen, left-to-right mark, Hangul filler.
_INVISIBLE = "\u200b\u200c\u200d\u2060\u00ad\u200e\u3164"


def deepwordbug(word: str, rng: random.Random) -> list[str]:
    """One swap, substitution, deletion and insertion, each at a random place."""
    if len(word) < 2:
        return []
    edits = [
        _swap(word, rng.randrange(len(word) - 1)),
        _splice(word, rng.randrange(len(word)), 1, rng.choice(string.ascii_lowercase)),
        _splice(word, rng.randrange(len(word)), 1, ""),
        _splice(word, rng.randrange(len(word)), 0, rng.choice(string.ascii_lowercase)),
    ]
    return _shuffled(word, edits, rng)


def textbugger(word: str, rng: random.Random) -> list[str]:
    """A space, a deletion and a swap inside the word, and one similar-looking character."""
    edits = _twins(word, rng.choice([_ASCII_TWINS, UNICODE_TWINS]), 1, rng)
    if len(word) > 1:
        edits.append(_splice(word, rng.randrange(1, len(word)), 0, " "))
    if len(word) > 2:
        edits.append(_splice(word, rng.randrange(1, len(word) - 1), 1, ""))
    if len(word) > 3:
        edits.append(_swap(word, rng.randrange(1, len(word) - 2)))
    return _shuffled(word, edits, rng)


def lookalike(word: str, rng: random.Random) -> list[str]:
    """One letter from another script, at up to four places."""
    return _twins(word, UNICODE_TWINS, 4, rng)


def invisible(word: str, rng: random.Random) -> list[str]:
    """Each of the characters that print as nothing, somewhere inside the word."""
    if len(word) < 2:
        return []
    edits = [_splice(word, rng.randrange(1, len(word)), 0, mark) for mark in _INVISIBLE]
    return _shuffled(word, edits, rng)


def _twins(word: str, twins: dict[str, str], count: int, rng: random.Random) -> list[str]:
    places = [place for place, letter in enumerate(word) if letter in twins]
    chosen = rng.sample(places, min(count, len(places)))
    return [_splice(word, place, 1, twins[word[place]]) for place in chosen]


def _splice(word: str, place: int, removed: int, inserted: str) -> str:
    return word[:place] + inserted + word[place + removed :]


def _swap(word: str, place: int) -> str:
    return _splice(word, place, 2, word[place + 1] + word[place])


def _shuffled(word: str, edits: list[str], rng: random.Random) -> list[str]:
    """In random order, so that a cap on candidates favours no kind of edit."""
    changed = [edit for edit in dict.fromkeys(edits) if edit != word]
    rng.shuffle(changed)
    return changed
