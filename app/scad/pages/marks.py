"""A text as runs of plain and marked words."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from rapidfuzz.distance import Levenshtein

from scad.pages.visible import shorten

_RUN_CHARACTERS = 600
_MOST_MARKS = 40
_WORD = re.compile(r"\S+")


@dataclass(frozen=True)
class Run:
    """`instead_of` is the original word, or the guard's repair, if the run is marked."""

    text: str
    instead_of: str | None = None
    kind: str | None = None


def marked(text: str, marks: Iterable[tuple[int, int, str, str | None]]) -> list[Run]:
    """A mark is (start, end, what belongs there, kind). One that overlaps an earlier is dropped."""
    runs, done = [], 0
    for start, end, other, kind in sorted(marks, key=lambda mark: mark[:2])[:_MOST_MARKS]:
        if done <= start <= end:
            runs += [Run(_cut(text[done:start])), Run(_cut(text[start:end]), _cut(other), kind)]
            done = end
    return [*runs, Run(_cut(text[done:]))]


def changes(original: str, text: str) -> list[Run]:
    before, after = _WORD.findall(original), list(_WORD.finditer(text))
    steps = Levenshtein.opcodes(before, [word[0] for word in after])
    starts = [*(word.start() for word in after), len(text)]
    marks = []
    # A word split in two is an insertion and a replacement, which make one mark.
    for equal, neighbours in groupby(steps, lambda step: step.tag == "equal"):
        if not equal:
            group = list(neighbours)
            start, stop = starts[group[0].dest_start], starts[group[-1].dest_end]
            old = " ".join(before[group[0].src_start : group[-1].src_end])
            marks.append((start, start + len(text[start:stop].rstrip()), old, None))
    return marked(text, marks)


def variations(texts: Sequence[str]) -> list[list[Run]]:
    """Near-copies, each with the words marked that half of them or more lack."""
    holders = Counter(word for text in texts for word in set(_WORD.findall(text)))

    def marks(text: str) -> Iterable[tuple[int, int, str, str]]:
        words = _WORD.finditer(text)
        return (
            (*word.span(), "", "varies") for word in words if 2 * holders[word[0]] <= len(texts)
        )

    return [marked(text, marks(text)) for text in texts]


def _cut(text: str) -> str:
    return shorten(text, _RUN_CHARACTERS)
