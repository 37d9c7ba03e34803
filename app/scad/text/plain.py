"""Characters as a reader takes them, by Unicode's normalisation, names and confusables.

Each character is mapped alone, so the cost is linear: normalising a whole string sorts its marks.
"""

import re
import unicodedata
from collections.abc import Callable

import regex
from confusable_homoglyphs.confusables import confusables_data

# The braille blank is a symbol to Unicode, and prints as nothing.
_INVISIBLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}\p{Cc}\p{Cf}\p{Cn}\p{Co}\u2800]")
_LOOSE_MARKS = regex.compile(r"(?<!\S)\p{M}+")
_REPETITION = re.compile(r"(.{1,32}?)\1{4,}+")
_NAMED_LETTER = regex.compile(
    r"(?:\bLATIN|^MODIFIER LETTER|^REGIONAL INDICATOR|^TURNED|^REVERSED)\b.*?\b([A-Z])(?: [A-Z]+)*$"
)
# Letters that decorative text borrows for their shape, and that Unicode's confusables lack.
_BORROWED = dict(zip("яиєεΣωш∂δΔΛπпцɔ", "rneeewwddaannuc", strict=True))
_MOST_REMEMBERED = 50_000


class Translation(dict[int, str]):
    """A table for `str.translate` that is filled as characters are met."""

    def __init__(self, convert: Callable[[str], str]) -> None:
        self._convert = convert

    def __missing__(self, code: int) -> str:
        if len(self) > _MOST_REMEMBERED:
            self.clear()
        converted = self[code] = self._convert(chr(code))
        return converted


def is_invisible(character: str) -> bool:
    return not character.isspace() and _INVISIBLE.match(character) is not None


def _plain(character: str) -> str:
    if character.isspace():
        return " "
    if is_invisible(character) or unicodedata.category(character) in ("Mn", "Me"):
        return ""
    if character.isascii():
        return character.lower()
    if character in "’‘ʼ":
        return "'"
    if borrowed := _BORROWED.get(character) or _BORROWED.get(character.lower()):
        return borrowed
    return _spelled(character) or _look_alike(character) or character.lower()


def _spelled(character: str) -> str | None:
    """The ASCII that the character is a styled, enclosed or accented form of."""
    parts = unicodedata.normalize("NFKD", character)
    bare = "".join(part for part in parts if not unicodedata.combining(part))
    if bare.isascii() and bare.strip():
        return (bare.strip("().") or bare).lower()
    named = _NAMED_LETTER.search(unicodedata.name(character, ""))
    return named[1].lower() if named else None


def _look_alike(character: str) -> str | None:
    if unicodedata.bidirectional(character) in ("R", "AL"):  # it would reorder a Latin word
        return None
    base = unicodedata.normalize("NFKD", character)[0]
    for form in (base, base.swapcase()):
        for confusable in confusables_data.get(form, ()):
            twin = confusable["c"].strip("\u200e")
            spelled = "".join(_spelled(part) or "" for part in twin)
            if spelled.isalpha() and len(twin) <= 2:
                # Unicode files every upright stroke under l.
                return "i" if spelled == "l" and form.isupper() else spelled
    return None


_PLAIN = Translation(_plain)
_VISIBLE = Translation(lambda character: "" if is_invisible(character) else character)


def plain(text: str) -> str:
    """In lower case, without invisible characters and marks, and with look-alikes as ASCII."""
    return text.translate(_PLAIN)


def without_filler(text: str) -> str:
    """Without what takes up tokens and says nothing: invisible characters, space and repetition."""
    visible = " ".join(_LOOSE_MARKS.sub("", text.translate(_VISIBLE)).split())
    return _REPETITION.sub(r"\1", visible)
