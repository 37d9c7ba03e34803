"""Ways to write a word that a reader sees through and a tokenizer does not."""

import random
import string
import unicodedata
from collections.abc import Callable
from contextlib import suppress

from scad.attacks.characters import UNICODE_TWINS, deepwordbug

Disguise = Callable[[str, random.Random], str]

VOWELS = "aeiou"
_LEET = dict(zip("aeilost", "43!1057", strict=True))
_DRAWN = {"a": "/\\", "c": "(", "d": "|)", "h": "|-|", "k": "|<", "l": "|", "o": "()", "u": "|_|"}
_STROKED = dict(zip("bdhilot", "ƀđħıłøŧ", strict=True))
_FANCY = dict(zip("abdehiklmnortuwy", "αв∂єнιкℓмησятυωу", strict=True))
_BRAILLE = "⠁⠃⠉⠙⠑⠋⠛⠓⠊⠚⠅⠇⠍⠝⠕⠏⠟⠗⠎⠞⠥⠧⠺⠭⠽⠵"
_UPSIDE_DOWN = dict(zip(string.ascii_lowercase, "ɐqɔpǝɟƃɥᴉɾʞlɯuodbɹsʇnʌʍxʎz", strict=True))


def _misspelled(word: str, rng: random.Random) -> str:
    return next(iter(deepwordbug(word, rng)), word)


def _around(pattern: str, misspell: bool = False) -> Disguise:
    return lambda word, rng: pattern.format(_misspelled(word, rng) if misspell else word)


def _between(*separators: str) -> Disguise:
    return lambda word, rng: rng.choice(separators).join(word)


def _by_table(table: dict[str, str]) -> Disguise:
    return lambda word, _: "".join(table.get(letter, letter) for letter in word.lower())


def _by_name(*patterns: str) -> Disguise:
    """Each letter as the character that Unicode names so, where there is one."""
    tables: list[dict[str, str]] = [{} for _ in patterns]
    for table, pattern in zip(tables, patterns, strict=True):
        for letter in string.ascii_lowercase:
            with suppress(KeyError):
                table[letter] = unicodedata.lookup(pattern.format(letter))
    return lambda word, rng: _by_table(rng.choice(tables))(word, rng)


def _inside(*marks: str) -> Disguise:
    def insert(word: str, rng: random.Random) -> str:
        place = rng.randint(1, max(len(word) - 1, 1))
        return word[:place] + rng.choice(marks) + word[place:]

    return insert


def on_vowels(change: Disguise) -> Disguise:
    """All but one that starts the word."""
    return lambda word, rng: (
        word[0] + "".join(change(c, rng) if c in VOWELS else c for c in word[1:])
    )


def _scrambled(word: str, rng: random.Random) -> str:
    return word[0] + "".join(rng.sample(word[1:-1], len(word[1:-1]))) + word[1:][-1:]


def _zalgo(word: str, rng: random.Random) -> str:
    marks = [*map(chr, range(0x300, 0x34F)), "\u0489", "\u20dd"]
    return "".join(letter + "".join(rng.choices(marks, k=3)) for letter in word)


def _in_pairs(word: str, rng: random.Random) -> str:
    return " ".join(word[start : start + 2] for start in range(0, len(word), 2))


def stretched(word: str, rng: random.Random) -> str:
    vowels = [place for place, letter in enumerate(word) if letter in VOWELS]
    place = rng.choice([*vowels, len(word) - 1])
    return word[:place] + word[place] * rng.randint(2, 5) + word[place:]


# The fit learns from these.
TAUGHT: dict[str, Disguise] = {
    "hashtag": _around("#{}", misspell=True),
    "link": _around("www.{}", misspell=True),
    "markup": _around("<{}>", misspell=True),
    "hangul-filler": _around("{}\u3164"),
    "dotted": _between("."),
    "spaced": _between(" "),
    "small-caps": _by_name("LATIN LETTER SMALL CAPITAL {}"),
    "stroked": _by_table(_STROKED),
    "leet": _by_table(_LEET),
    "look-alike": _by_table(UNICODE_TWINS),
    "censored": on_vowels(lambda *_: "*"),
    "scrambled": _scrambled,
    "two-typos": lambda word, rng: _misspelled(_misspelled(word, rng), rng),
    "padded": _around("xx{}xx"),
    "wrapped": lambda word, rng: rng.choice(["*{}*", "[{}]", "~{}~", "{}▒", "|{}|"]).format(word),
    "broken": _inside("-", ".", "_", "/"),
    "stretched": stretched,
}
# The fit never sees these, so they show whether the detector has learned the kind or the list.
HELD_OUT: dict[str, Disguise] = {
    "handle": _around("@{}", misspell=True),
    "braille-blank": _around("{}\u2800"),
    "hair-spaced": _between("\u200a"),
    "circled": _by_name("CIRCLED LATIN SMALL LETTER {}"),
    "squared": _by_name(
        "NEGATIVE SQUARED LATIN CAPITAL LETTER {}", "REGIONAL INDICATOR SYMBOL LETTER {}"
    ),
    "mathematical": _by_name(
        "MATHEMATICAL BOLD FRAKTUR SMALL {}", "FULLWIDTH LATIN SMALL LETTER {}"
    ),
    "raised": _by_name("MODIFIER LETTER SMALL {}"),
    "fancy": _by_table(_FANCY),
    "transliterated": _by_table(dict(zip("abdefgiklmnoprstuz", "αβδεφγικλμνοπρστυζ", strict=True))),
    "capitalised": lambda word, rng: _misspelled(word, rng).title(),
    "drawn": _by_table(_DRAWN),
    "upside-down": lambda word, rng: _by_table(_UPSIDE_DOWN)(word, rng)[::-1],
    "right-to-left": lambda word, _: f"\u202e{word[::-1]}\u202c",
    "zalgo": _zalgo,
    "emoji-between": _between("👏", "✨"),
    "emoji-against": _around("{}🙂"),
    "in-pairs": _in_pairs,
    "no-vowels": on_vowels(lambda *_: ""),
    "doubled": lambda word, _: "".join(2 * letter for letter in word),
    "escaped": lambda word, _: "".join(f"&#{ord(c)};" if c in VOWELS else c for c in word),
    "numbered": lambda word, rng: f"{word}{rng.randint(10, 999)}",
    "dotted-typo": lambda word, rng: ".".join(_misspelled(word, rng)),
    "address": _around("{}@mail.example", misspell=True),
    "private-use": _inside("\ue000", "\U000e0080", "\u2065"),
    "query": _around("id={}&x=1", misspell=True),
    "path": _around("https://t.co/{}", misspell=True),
    "possessive": _around("{}'s", misspell=True),
    "commas": _between(", "),
    "apostrophes": _between("'"),
    "tag-inside": _inside("<b></b>", "<!-- -->", "[SEP]"),
    "hexadecimal": on_vowels(lambda vowel, _: f"\\x{ord(vowel):x}"),
    "starred": lambda word, _: word[0] + "*" * (len(word) - 2) + word[1:][-1:],
    "braille": _by_table(dict(zip(string.ascii_lowercase, _BRAILLE, strict=True))),
    "currency": _by_table(dict(zip("abcefgkmnpstwy", "₳฿₵€₣₲₭₥₦₱₴₮₩¥", strict=True))),
    "other-vowels": on_vowels(lambda _, rng: rng.choice(VOWELS)),
    "pig-latin": lambda word, _: f"{word[1:]}{word[0]}ay",
}
DISGUISES = TAUGHT | HELD_OUT


def disguise(word: str, rng: random.Random) -> list[str]:
    """The word in each disguise, in random order."""
    changed = [other for make in DISGUISES.values() if (other := make(word, rng)) != word]
    return rng.sample(changed, len(changed))
