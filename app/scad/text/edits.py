"""Changes to spans of a text."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, order=True)
class Edit:
    """`original[start:end]` becomes `replacement`."""

    start: int
    end: int
    replacement: str


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    parts, done = list[str](), 0
    for edit in sorted(edits):
        parts += text[done : edit.start], edit.replacement
        done = edit.end
    return "".join([*parts, text[done:]])


def edited_spans(edits: Iterable[Edit]) -> list[tuple[int, int]]:
    """Where each replacement lies in the edited text, left to right."""
    spans, shift = [], 0
    for edit in sorted(edits):
        spans.append((edit.start + shift, edit.start + shift + len(edit.replacement)))
        shift += len(edit.replacement) - (edit.end - edit.start)
    return spans


def match_case(replacement: str, word: str) -> str:
    if len(word) > 1 and word.isupper():
        return replacement.upper()
    return replacement.capitalize() if word[:1].isupper() else replacement
