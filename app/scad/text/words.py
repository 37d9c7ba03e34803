"""Cuts a text into fields, and a field into words and the gaps between them.

No character is passed over: the fields together are the text and one more space.
"""

import html
import re
import unicodedata
from urllib.parse import unquote

import regex

from scad.text.plain import Translation, is_invisible, plain

# Closing punctuation is a field of its own, so that a word is one field wherever it stands. Letters
# that stand alone stay in one field with their neighbours, since they may spell a word.
_FIELD = re.compile(
    r"[A-Za-z]{4,}+(?=[.,?;:]++ )|[^ ]*+(?:(?: [^ ][,.;]?(?= )){3,}+(?: [^ ]*+)?)? "
)
# On a text's character classes.
_WORD = re.compile(r"[a0][a0m]*+(?:'++[a0][a0m]*+)*+")
_ESCAPE = re.compile(
    r"&#?\w{2,8};|\\n|(?i:(?:%[0-9a-f]{2}){1,4}?|\\x[0-9a-f]{2}|\\u[0-9a-f]{4})"
    r"|[ÂÃ][\xa0-\xbf]|â€[™œ˜“”¦¢]"  # UTF-8 that was read as Windows-1252
)
_MARKUP = re.compile(r"(?:https?://|www\.)\S+|(?<![\w@#])[@#]\w+|</?[a-z]{1,10} ?/?>|&\w{2,6};")
_EMOJI = regex.compile(r"(?:\p{Extended_Pictographic}[\p{Emoji_Component}--\p{ASCII}]*)+", regex.V1)
_JOINER = regex.compile(r"[^\p{Latin}\p{Cyrillic}\p{Greek}\p{Common}][\u200b-\u200f]{1,2}")
_NOT_PUNCTUATION = regex.compile(
    r"[^\p{Terminal_Punctuation}\p{Quotation_Mark}\p{Dash_Punctuation}()/&%$…¿¡ \t\r\n]+"
)

LETTER, DIGIT, MARK, INVISIBLE, ODD_SPACE = "a", "0", "m", "i", "s"


def _classify(character: str) -> str:
    category = unicodedata.category(character)
    if character.isspace():
        return " " if character in " \t\r\n" else ODD_SPACE
    if character in "'’\x92":  # the last is an apostrophe decoded with the wrong code page
        return "'"
    if is_invisible(character):
        return INVISIBLE
    if category[0] == "M":
        return MARK
    if category[0] == "L" or plain(character).isalpha():
        return LETTER
    return DIGIT if category[0] == "N" else "."


_CLASSES = Translation(_classify)


def fields(text: str) -> list[str]:
    return _FIELD.findall(text + " ")


def classes(text: str) -> str:
    """A class for each character. An escaped letter, apostrophe or space has its own."""
    found = text.translate(_CLASSES)
    if not _ESCAPE.search(text):
        return found
    marks = list(found)
    for escape in _ESCAPE.finditer(text):
        if (kind := _decoded(escape).translate(_CLASSES)) in (LETTER, "'", " "):
            marks[escape.start() : escape.end()] = kind * len(escape[0])
    return "".join(marks)


def word_spans(text: str) -> list[tuple[int, int]]:
    return [match.span() for match in _WORD.finditer(classes(text))]


def markup_spans(text: str) -> list[tuple[int, int]]:
    """Links, handles, hashtags and tags. Their words are judged like any other."""
    return [match.span() for match in _MARKUP.finditer(text)]


def fold(word: str) -> str:
    """As the word list spells words."""
    if word.isascii() or len(word) > 64:  # normalising sorts marks, in quadratic time
        return word.lower()
    return unicodedata.normalize("NFC", word.lower()).replace("’", "'").replace("\x92", "'")


def seen(text: str) -> str:
    """What a reader sees once a page has shown the escapes."""
    return plain(unescaped(text))


def unescaped(text: str) -> str:
    return _ESCAPE.sub(_decoded, text.replace("\x92", "'"))


def is_joiner(letter: str, gap: str) -> bool:
    """Whether the gap is an invisible character that the letter's script needs."""
    return _JOINER.fullmatch(letter + gap) is not None


def without_emoji(gap: str) -> str:
    return _EMOJI.sub("", gap)


def cleaned(gap: str) -> str:
    """The gap's punctuation and emoji, the emoji apart from any word. The rest becomes a space."""
    parts, done = list[str](), 0
    for emoji in _EMOJI.finditer(gap):
        parts += _punctuation(gap[done : emoji.start()]), f" {emoji[0]} "
        done = emoji.end()
    return re.sub(" +", " ", "".join([*parts, _punctuation(gap[done:])]))


def _punctuation(gap: str) -> str:
    kept = "".join(" " if c.isspace() and c not in "\t\r\n" else c for c in gap)
    return _NOT_PUNCTUATION.sub("", kept) or " " * bool(gap)


def _decoded(escape: re.Match[str]) -> str:
    text = escape[0]
    if text[0] == "\\":
        return text.encode().lower().decode("unicode_escape")
    return unquote(html.unescape(text)) if text.isascii() else text.encode("cp1252").decode()
