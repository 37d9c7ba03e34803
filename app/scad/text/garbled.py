"""Whether a field is written as no honest writer would, whatever word it may stand for.

Recovery undoes the disguises that it knows. This lists what is usual, and so needs to know none.
"""

import unicodedata
from itertools import pairwise

import regex

from scad.text import words
from scad.text.plain import Translation
from scad.text.readings import RARE
from scad.text.spelling import LONGEST_WORD, Speller, trigrams

# How far a field counts. The last two may be a name, or a word of another language.
GARBLED, UNSAYABLE, OTHER_SCRIPT = 1.0, 0.875, 0.75
_LEAST_SHORT_PIECES, _LONGEST_FIELD = 3, 8 * LONGEST_WORD

_ONE_WRITING = {"HIRAGANA", "KATAKANA", "KATAKANA-HIRAGANA", "IDEOGRAPHIC", "HANGUL"}
# Only what is well formed, or a "#" in front would hide any word. "<br />" is two fields.
_MARKUP = regex.compile(
    r"(?:(?:https?://|www\.)[\w./?&=%#:~+-]*+|(?<![\w@#])[@#]\w++)(?![*\\|^\[])"
    r"|</?[a-z]{1,10}(?:/?>|$)|^/>|\\[\"'/]",
    regex.ASCII,
)
_JOINT = regex.compile(r"[/&:;’']|[\p{Pd}.,!?…()\"\s]+")
_SYMBOL = regex.compile(r"[\p{S}\p{No}]")
_ODD_SYMBOL = regex.compile(r"[[\p{S}\\{}]--[$€£+~`°\p{Emoji}]]", regex.V1)
_DRAWING = regex.compile(r"(?=(?:.*?[^\p{ASCII}\p{P}\s]){3}|\S{8})(.)(?!\1*+$)")
_DIGIT_INSIDE = regex.compile(r"[a-z][0-9]+[a-z]")


def _script(letter: str) -> str:
    """By the first word of its name. Chinese, Japanese and Korean mix theirs."""
    script = unicodedata.name(letter, "?").split()[0]
    return ("CJK" if script in _ONE_WRITING else script) + " " if letter.isalpha() else ""


_SCRIPTS = Translation(_script)


def garbling(field: str, speller: Speller) -> float:
    if field.isascii() and field.isalpha():
        return GARBLED if len(field) > LONGEST_WORD else UNSAYABLE * _is_unsayable(field, speller)
    field = _MARKUP.sub("*", words.unescaped(field))  # a tag inside a word must still show
    if len(field) > _LONGEST_FIELD:
        return GARBLED * (len(set(field)) > 1)
    spans = words.word_spans(field)
    if not spans:
        return GARBLED * bool(_DRAWING.match(words.without_emoji(field).strip()))
    pieces = [field[start:end] for start, end in spans]
    usual = [_is_usual(piece, speller) for piece in pieces]
    if all(usual):
        return 0.0
    scripts = [set(piece.translate(_SCRIPTS).split()) for piece in pieces if not piece.isascii()]
    joints = [field[left:right] for (_, left), (right, _) in pairwise(spans)]
    odd = [piece for piece, fine in zip(pieces, usual, strict=True) if piece.islower() and not fine]
    mixed = any(len(own) > 1 for own in scripts) or _DIGIT_INSIDE.search(field)
    symbols = _ODD_SYMBOL.search(field) or any(map(_SYMBOL.search, pieces))
    if mixed or symbols or _is_in_bits(pieces, odd) or _is_oddly_joined(joints, usual):
        return GARBLED
    if any(own - {"LATIN"} for own in scripts):
        return OTHER_SCRIPT
    return UNSAYABLE * any(piece.isascii() and _is_unsayable(piece, speller) for piece in odd)


def _is_in_bits(pieces: list[str], odd: list[str]) -> bool:
    """Several very short pieces, or two `odd` ones that are not just the letters of "e.g."."""
    short = [part for piece in pieces for part in piece.split("'") if len(part) < 3]
    several_odd = len(odd) > 1 and max(map(len, odd)) > 1
    return several_odd or sum(map(str.islower, short)) >= _LEAST_SHORT_PIECES


def _is_oddly_joined(joints: list[str], usual: list[bool]) -> bool:
    """Anything may stand between two usual pieces, and only punctuation beside any other."""
    sides = zip(joints, pairwise(usual), strict=True)
    return not all(all(both) or _JOINT.fullmatch(joint) for joint, both in sides)


def _is_unsayable(word: str, speller: Speller) -> bool:
    """Unlisted, and with runs of letters that common English words never have."""
    folded = word.lower()
    if folded in speller.index or word.isupper() or not word.isalpha():
        return False
    return sum(run not in speller.trigrams for run in trigrams(folded)) >= max(2, len(word) / 4)


def _is_usual(piece: str, speller: Speller) -> bool:
    """A common word, a number, or a code in capitals."""
    if piece.isascii() and (piece.isdigit() or (len(piece) > 1 and piece.isupper())):
        return True
    folded = words.fold(piece)
    return speller.log_probability(folded) > (RARE if len(folded) > 2 else RARE / 2)
