"""Texts -> windows of tokens that together cover every character."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tokenizers import Encoding, Tokenizer

from scad.arrays import Ints

_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True, slots=True, eq=False)
class Window:
    """source[start:end] as the model reads it.

    `ids` include the special tokens. `offsets` (tokens, 2) are the spans in `source` of the
    tokens between them, the first of which is ids[lead].
    """

    source: str
    start: int
    end: int
    ids: Ints
    offsets: Ints
    lead: int

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def text(self) -> str:
        return self.source[self.start : self.end]


class Splitter:
    """Never changes its tokenizer after loading, so threads may share it."""

    def __init__(self, path: Path, window_tokens: int) -> None:
        self._tokenizer = Tokenizer.from_file(str(path))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        probe = self._tokenizer.encode("a")
        inner = [place for place, owner in enumerate(probe.sequence_ids) if owner is not None]
        self._prefix, self._suffix = probe.ids[: inner[0]], probe.ids[inner[-1] + 1 :]
        self._room = window_tokens - len(self._prefix) - len(self._suffix)

    def split(self, texts: Sequence[str]) -> list[list[Window]]:
        # One code point for another, so offsets still refer to the text as sent.
        whole = [text if text.isascii() else _SURROGATE.sub("\ufffd", text) for text in texts]
        encodings = self._tokenizer.encode_batch(whole, add_special_tokens=False)
        return [list(self._windows(*pair)) for pair in zip(whole, encodings, strict=True)]

    def _windows(self, text: str, encoding: Encoding) -> Iterator[Window]:
        ids = encoding.ids
        offsets = np.array(encoding.offsets, np.int32).reshape(-1, 2)
        for first, stop in token_spans(len(ids), self._room):
            yield Window(
                source=text,
                start=int(offsets[first, 0]) if first else 0,
                end=int(offsets[stop, 0]) if stop < len(ids) else len(text),
                ids=np.array(self._prefix + ids[first:stop] + self._suffix, np.int64),
                offsets=offsets[first:stop],
                lead=len(self._prefix),
            )


def token_spans(count: int, room: int) -> Iterator[tuple[int, int]]:
    """The first span is what the classifier itself would read.

    Spans overlap, so that a word at a border is whole in one of them, and the last is at least a
    quarter full, so that a few trailing tokens are not judged as a text of their own.
    """
    stop = min(count, room)
    yield 0, stop
    while stop < count:
        first = min(stop - room // 32, count - room // 4)
        stop = min(first + room, count)
        yield first, stop
