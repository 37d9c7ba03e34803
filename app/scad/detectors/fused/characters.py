"""Words as a reader sees them, whatever characters spell them."""

import unicodedata
from collections.abc import Iterator

import regex

_HIDDEN = r"\p{Default_Ignorable_Code_Point}\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f"
_LETTER = rf"[\p{{L}}\p{{N}}\p{{M}}×--[{_HIDDEN}]]"
# Links, addresses, handles, tags and markup are matched first, and passed over.
_WORD = regex.compile(
    rf"(?:https?://|www\.)\S+|(?<![\w@#])[@#]\w+|</?[a-z]{{1,10}} ?/?>|&\w{{2,6}};"
    rf"|(?P<word>[{_HIDDEN}]{{0,8}}{_LETTER}+(?:[{_HIDDEN}'’@$]+{_LETTER}+)*)",
    regex.V1,
)
_HIDDEN_RUN = regex.compile(f"[{_HIDDEN}]+")
# Joiners belong in emoji and in Persian or Indic words, and soft hyphens in any word. Between two
# letters of an alphabet that never needs one, a hidden character is there to hide something.
_ALPHABETIC = r"[\p{Latin}\p{Cyrillic}\p{Greek}]"
_SMUGGLED = regex.compile(
    rf"{_ALPHABETIC}\xad*[[{_HIDDEN}]--\xad][{_HIDDEN}]*{_ALPHABETIC}|[\u202d\u202e][{_HIDDEN}]*[a-zA-Z]",
    regex.V1,
)
# Text decoded with the wrong code page has these controls for its dashes, quotes and accents.
_MISDECODED = regex.compile(r"[\x80-\x9f]")
_KINDRED = regex.compile(r"[\p{Cyrillic}\p{Greek}\p{Armenian}\p{Cherokee}]")
_MARKS = regex.compile(r"\p{M}+")
_LEET = str.maketrans("012345679@$", "oizeasbtgas")


def find_words(text: str, start: int, end: int) -> Iterator[tuple[int, int, str]]:
    for match in _WORD.finditer(text, start, end):
        if word := match["word"]:
            yield match.start(), match.end(), word


def without_hidden(word: str) -> str:
    return _HIDDEN_RUN.sub("", word)


def smuggles(word: str) -> bool:
    return _SMUGGLED.search(_MISDECODED.sub("", word)) is not None


def may_smuggle(word: str) -> bool:
    """A control that is as likely a misdecoded dash. A misdecoded apostrophe does not count."""
    return _SMUGGLED.search(word.replace("\x92", "'")) is not None


def mixes_scripts(word: str, without_twins: str) -> bool:
    """ASCII letters beside letters that resemble them or come from a kindred alphabet."""
    borrows = word != without_twins or _KINDRED.search(word) is not None
    return borrows and len(word) > 2 and any(c.isascii() and c.isalpha() for c in word)


def unstyled(word: str) -> str:
    """Full-width, bold and other styled letters as plain ones."""
    return unicodedata.normalize("NFKC", word)


def fold(word: str) -> str:
    """As the word list spells words."""
    if word.isascii():
        return word.lower()
    return unicodedata.normalize("NFC", word.lower()).replace("’", "'").replace("\x92", "'")


def plain_spellings(word: str) -> set[str]:
    """The word without accents, and with digits read as the letters that they resemble."""
    bare = _MARKS.sub("", unicodedata.normalize("NFD", word))
    return {bare, bare.translate(_LEET), bare.replace("1", "l").translate(_LEET)} - {word}


def one_edit_away(word: str) -> set[str]:
    letters = "abcdefghijklmnopqrstuvwxyz"
    cuts = [(word[:place], word[place:]) for place in range(len(word) + 1)]
    return {
        *(left + right[1:] for left, right in cuts),
        *(left + right[1::-1] + right[2:] for left, right in cuts),
        *(left + letter + right[1:] for left, right in cuts for letter in letters),
        *(left + letter + right for left, right in cuts for letter in letters),
    } - {word}
