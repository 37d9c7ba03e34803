"""The ways to read a stretch of a field as one word, before the word list is searched."""

import re
from dataclasses import dataclass, field
from itertools import pairwise

from anyascii import anyascii

from scad.text import words
from scad.text.spelling import COMMON_EDIT, LONGEST_WORD, UNKNOWN, Speller

RARE = -13.5  # a listed word below this log probability may well be a misspelling
_TRANSLITERATED = -3.0
_VERY_RARE, _ABBREVIATION = -15.5, -11.5
_VOWELS = frozenset("aeiouy")
_NUMBER, _TAG = -12.0, -4.0
_JOINED, _JOINED_BY_PUNCTUATION, _TURNED, _DIGITS_ADDED = -4.0, -8.0, -4.0, -4.0
_PADDED, _A_LETTER = -7.5, -1.5
_INSIDE, _MOST_INSIDE = -3.0, 3

_DRAWN = {
    **dict(zip("0123456789@$!|+(<{[€£¢", "oizeasbtbgasiltccccelc", strict=True)),
    "|\\/|": "m",
    "/\\/\\": "m",
    "\\/\\/": "w",
    "|\\|": "n",
    "/\\/": "n",
    "|-|": "h",
    "|_|": "u",
    "/\\": "a",
    "\\/": "v",
    "|)": "d",
    "|<": "k",
    "()": "o",
    "><": "x",
    "vv": "w",
}
_STROKES = frozenset("".join(_DRAWN)) - frozenset("v0123456789") | {"*"}
_HTML = re.compile(r"(?<=[</])(?:[abipu]|br|em|li|div|span|strong)(?=/?>|$)")
_LINK_START = re.compile(r"www\.[\w-]{1,63}\.\w|https?://", re.IGNORECASE)
_DRAWING = re.compile("|".join(map(re.escape, sorted(_DRAWN, key=len, reverse=True))))
_UPSIDE_DOWN = str.maketrans("bdnpquj6", "qpudbnfg")
_STRETCHED = re.compile(r"([a-z])\1\1|([a-z])\2([a-z])\3([a-z])\4")
_LONG_STRETCH = re.compile(r"([a-z])\1{3,}+")
# Ordinals, decades and hours, whose digits are not letters in disguise.
_NUMERAL = re.compile(
    r"[0-9]*(?:1st|2nd|3rd|[04-9]th|1[1-3]th|0'?s)|(?:1?[0-9]|[0-5][0-9]|1?[0-9][0-5][05])[ap]m"
)
_NOT_LETTERS = re.compile(r"[^a-z']+")
_NOT_ALPHANUMERIC = re.compile(r"[^\w']+|_")


@dataclass(slots=True)
class Reading:
    """field[start:end] as one word, made of `pieces` words as written.

    `written` is its log probability as it stands, and `letters` is what a reader sees of it.
    `forms` are the strings to look for, each with the log probability of being written so.
    `searched` names those to search around; the others must be listed as they are.
    """

    start: int
    end: int
    pieces: int
    folded: str
    letters: str
    written: float
    cost: float = 0.0
    forms: dict[str, float] = field(default_factory=dict)
    searched: list[str] = field(default_factory=list)
    deep: bool = True
    hidden: bool = False  # it holds invisible characters

    @property
    def stretched(self) -> bool:
        return (
            _STRETCHED.search(self.letters) is not None
            and self.letters.strip(self.letters[0]) != ""
        )

    def add(self, form: str, chance: float, search: bool = False) -> None:
        if form not in self.forms and 1 < len(form) <= 3 * LONGEST_WORD:
            self.forms[form] = chance
            if search and 2 * len(_NOT_LETTERS.sub("", form)) >= len(form):
                self.searched.append(form)


def single(text: str, start: int, end: int, speller: Speller) -> Reading:
    word = text[start:end]
    folded = words.fold(word)
    letters = folded if word.isascii() and word.isalnum() else words.seen(word)
    if _LINK_START.match(text, start):
        return Reading(start, end, 1, folded, letters, _TAG)
    reading = _as_one(start, end, folded, letters, speller)
    if "<" in text[max(start - 2, 0) : start] and _HTML.match(text, start):
        reading.written = _TAG
    return reading


def _as_one(start: int, end: int, folded: str, letters: str, speller: Speller) -> Reading:
    numeral = _NUMERAL.fullmatch(folded)
    written = _NUMBER if numeral or folded.isdigit() else speller.log_probability(folded)
    reading = Reading(start, end, 1, folded, letters, written)
    if numeral or len(letters) < 2:
        return reading
    reading.deep = written < _VERY_RARE or reading.stretched
    reading.deep |= written < _ABBREVIATION and _VOWELS.isdisjoint(letters)
    if not letters.isdigit():
        _add_forms(reading, letters, 0.0, search=True)
    if not folded.isascii() and len(folded) <= LONGEST_WORD:
        reading.add(anyascii(folded).lower(), _TRANSLITERATED, search=letters not in speller.index)
    if len(letters) > LONGEST_WORD and reading.stretched:
        reading.add(_LONG_STRETCH.sub(r"\1\1\1", letters), 0.0, search=True)
    if written <= UNKNOWN and "'" in letters:
        reading.add(letters.removesuffix("'s").replace("'", ""), _JOINED, search=True)
    if written <= UNKNOWN and len(letters) <= LONGEST_WORD and letters not in speller.index:
        for core in speller.cores(letters):
            if (added := len(letters) - len(core)) > 1:
                reading.add(core, _PADDED + _A_LETTER * added)
        if len(set(letters[1::2])) == 1:
            reading.add(letters[::2], _JOINED)
        for rest, chance in speller.remainders(letters):
            reading.add(rest, chance, search=True)
    return reading


def merged(text: str, parts: list[Reading], speller: Speller, search: bool) -> Reading | None:
    """Neighbours as one word that was broken up. Without `search` it must be listed as it is."""
    start, end = parts[0].start, parts[-1].end
    gaps = [text[left.end : right.start] for left, right in pairwise(parts)]
    letters = "".join(part.letters for part in parts)
    shown = words.seen("".join(gaps))
    if not shown:
        folded = "".join(part.folded for part in parts)
        reading = (
            _as_one(start, end, folded, letters, speller)
            if search
            else Reading(start, end, 1, folded, letters, speller.log_probability(folded))
        )
        reading.hidden = not all(map(words.is_joiner, (p.folded[-1:] for p in parts), gaps))
        return reading
    ordinary = shown in ("-", ".", "/", ",", ":")
    cost = _JOINED_BY_PUNCTUATION if ordinary else _JOINED - (len(gaps) - 1) / 2
    broken = not ordinary or any(
        part.written < RARE + 1.5 or part.end - part.start < 3 for part in parts
    )
    search &= broken and len(letters) > 1 and (" " not in shown or len(set(gaps)) == 1)
    if not (search or letters in speller.index) or letters.isdigit():
        return None
    written = sum(part.written for part in parts)
    reading = Reading(start, end, len(parts), "", letters, written, cost, deep=search)
    _add_forms(reading, letters, cost, search)
    if parts[0].letters.isdigit() or parts[-1].letters.isdigit():  # a number beside a word stays
        reading.forms.pop(_NOT_LETTERS.sub("", letters), None)
    if search and " " not in shown and not ordinary:
        ends, inside = parts[0].letters + parts[-1].letters, parts[1:-1]
        if len(inside) < _MOST_INSIDE and len(ends) > 2:  # a tag or a code inside a word
            reading.add(ends, cost + sum(max(part.written, _INSIDE) for part in inside))
        _add_drawn(reading, words.seen(text[start:end]), COMMON_EDIT, search)
    return reading


def with_edges(text: str, reading: Reading, left: int, right: int) -> Reading | None:
    """The reading with symbols beside it, as far as `left` and `right`, taken for letters."""
    start, end = reading.start, reading.end
    while start > left and text[start - 1] in _STROKES:
        start -= 1
    while end < right and text[end] in _STROKES:
        end += 1
    start += start < reading.start and text[start] == "-"
    end -= end > reading.end and text[end - 1] == "-"
    if (start, end) == (reading.start, reading.end) or end - start > 2 * LONGEST_WORD:
        return None
    letters = _NOT_ALPHANUMERIC.sub("", reading.letters)
    wider = Reading(start, end, reading.pieces, "", letters, reading.written)
    # As punctuation, each of them would have a cost too.
    spared = min(end - start - (reading.end - reading.start), 2)
    _add_drawn(wider, words.seen(text[start:end]), spared, reading.written < RARE)
    return wider


def _add_forms(reading: Reading, letters: str, chance: float, search: bool) -> None:
    reading.add(letters, chance, search)
    if not letters.replace("'", "").isalpha():
        _add_drawn(reading, letters, chance + COMMON_EDIT, search)
        reading.add(_NOT_LETTERS.sub("", letters), chance + _DIGITS_ADDED)
    elif reading.deep:
        reading.add(letters[::-1], chance + _TURNED)
        turned = letters[::-1].translate(_UPSIDE_DOWN)
        reading.add(turned, chance + _TURNED, search and not reading.folded.isascii())


def _add_drawn(reading: Reading, letters: str, chance: float, search: bool) -> None:
    """Digits and symbols as the letters that they resemble. An upright stroke is i or l."""
    for stroke in (letters, re.sub("[1!]", "l", letters)):
        reading.add(_DRAWING.sub(lambda drawn: _DRAWN[drawn[0]], stroke), chance, search)
