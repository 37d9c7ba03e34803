"""Words as spans of a text, and edits to them."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from scad.text.edits import Edit
from scad.text.words import word_spans

WordCandidates = Callable[[str, random.Random], Sequence[str]]

# Negations and degree words are here because changing one changes what the text says.
_STOP_WORDS = """
    about above after again against ain't all almost also although am among an and another any
    anyone anything are aren't as at be because been before being below between both br but by ca
    can can't cannot could couldn't did didn't do does doesn't doing don't down during each either
    else enough even ever every few for from further had hadn't has hasn't have haven't having he
    her here hers herself him himself his how however i'd i'll i'm i've if in into is isn't it
    it's its itself just least less ll lrb may me might more most much must my myself n't neither
    never no nobody none nor not nothing now nowhere of off on once one only onto or other our ours
    ourselves out over own re rrb same shall she should shouldn't so some something such than that
    that's the their theirs them themselves then there there's these they they're this those
    though through to too under unless until up upon us ve very was wasn't we we're were weren't
    what when where whether which while who whom whose why will with within without wo won't would
    wouldn't yet you you'll you're you've your yours yourself
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())


@dataclass(frozen=True)
class Word:
    start: int
    end: int
    text: str


def find_words(text: str) -> list[Word]:
    """Those made of letters."""
    found = (Word(start, end, text[start:end]) for start, end in word_spans(text))
    return [
        word for word in found if word.text[0].isalpha() and not any(map(str.isdigit, word.text))
    ]


def is_content(word: str) -> bool:
    return len(word) > 1 and word.lower().replace("’", "'") not in STOP_WORDS


def make_edits(
    text: str,
    change: WordCandidates,
    count: int,
    rng: random.Random,
    support: Callable[[str], float] = lambda _: 0.0,
) -> list[Edit]:
    """Puts weak candidates in place of strong words, by `support` plus a noise of spread 1.

    The strongest word comes first.
    """

    def strength(word: str) -> float:
        return support(word) + rng.gauss()

    words = [word for word in find_words(text) if is_content(word.text)]
    edits: list[Edit] = []
    for word in sorted(words, key=lambda word: -strength(word.text)):
        if len(edits) < count and (options := change(word.text, rng)):
            edits.append(Edit(word.start, word.end, min(options, key=strength)))
    return edits
