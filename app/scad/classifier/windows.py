"""Texts -> windows of tokens that together cover every character."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from scad.arrays import Ints

_HIEROGLYPH = "\U00013080"
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(slots=True, eq=False)
class Window:
    """source[start:end] as the model reads it.

    `ids` include the special tokens. `offsets` (tokens, 2) are the spans in `source` of the
    tokens between them, the first of which is ids[lead]. `unknown_id` is the token for what the
    tokenizer cannot spell, or -1. `truncates` says that the label is this window's, and that the
    text has others.
    """

    source: str
    start: int
    end: int
    ids: Ints
    offsets: Ints
    lead: int
    unknown_id: int
    truncates: bool

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def text(self) -> str:
        return self.source[self.start : self.end]


class Splitter:
    """Never changes its tokenizer after loading, so threads may share it.

    A text's first window is what the classifier itself reads: its start, or its end if the
    classifier `truncates_left`.
    """

    def __init__(self, path: Path, window_tokens: int, truncates_left: bool = False) -> None:
        self._tokenizer = Tokenizer.from_file(str(path))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        probe = self._tokenizer.encode("a")
        inner = [place for place, owner in enumerate(probe.sequence_ids) if owner is not None]
        self._prefix, self._suffix = probe.ids[: inner[0]], probe.ids[inner[-1] + 1 :]
        self._room = window_tokens - len(self._prefix) - len(self._suffix)
        self._truncates_left = truncates_left
        special = self._tokenizer.get_added_tokens_decoder()
        unspelled = self._tokenizer.encode(_HIEROGLYPH, add_special_tokens=False).ids
        self._unknown_id = next((token for token in unspelled if token in special), -1)

    def split(self, texts: Sequence[str]) -> list[list[Window]]:
        # One code point for another, so offsets still refer to the text as sent.
        whole = [text if text.isascii() else _SURROGATE.sub("\ufffd", text) for text in texts]
        encodings = self._tokenizer.encode_batch(whole, add_special_tokens=False)
        spans = chain.from_iterable(encoding.offsets for encoding in encodings)
        offsets = np.fromiter(chain.from_iterable(spans), np.int32).reshape(-1, 2)
        split, done = [], 0
        for text, encoding in zip(whole, encodings, strict=True):
            ids = encoding.ids
            split.append(list(self._windows(text, ids, offsets[done : done + len(ids)])))
            done += len(ids)
        return split

    def _windows(self, text: str, ids: list[int], offsets: Ints) -> Iterator[Window]:
        count = len(ids)
        for first, stop in token_spans(count, self._room):
            truncates = first == 0 and stop < count
            if self._truncates_left:
                first, stop = count - stop, count - first
            start = int(offsets[first, 0]) if first else 0
            yield Window(
                text,
                start,
                max(int(offsets[stop, 0]), start) if stop < count else len(text),
                np.array(self._prefix + ids[first:stop] + self._suffix, np.int64),
                offsets[first:stop],
                len(self._prefix),
                self._unknown_id,
                truncates,
            )


def token_spans(count: int, room: int) -> Iterator[tuple[int, int]]:
    """Spans overlap, so that a word at a border is whole in one of them.

    The last is at least a quarter full, so that a few tokens are not judged as a text of their own.
    """
    stop = min(count, room)
    yield 0, stop
    while stop < count:
        first = min(stop - room // 32, count - room // 4)
        stop = min(first + room, count)
        yield first, stop
