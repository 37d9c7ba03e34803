"""A file's entries -> a result for each text, and for each record that gives none."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from scad.corpus import Skipped
from scad.corpus.entries import Entry
from scad.corpus.layout import RecordError
from scad.errors import InputError
from scad.verdict import Verdict

_CHUNK_ROWS = 2048
_CHUNK_CHARACTERS = 200_000


class Source(NamedTuple):
    line: int
    kept: tuple[object, ...]
    text: str | RecordError


class Result(NamedTuple):
    """`outcome` is the verdict, or the cause for which there is none."""

    line: int
    kept: tuple[object, ...]
    outcome: Verdict | str


def sources(entries: Iterable[Entry], keep: Sequence[str], skipped: Skipped) -> Iterator[Source]:
    lowered = [name.lower() for name in keep]
    for line, texts, kept, field in entries:
        skipped.records += 1
        values = tuple(value if value == value else None for value in map(kept.get, keep))
        if isinstance(texts, RecordError):
            skipped.add(line, texts)
            yield Source(line, values, texts)
        elif field and field.lower() in lowered:
            # Of a list of texts, each row keeps its own.
            at = lowered.index(field.lower())
            for text in texts:
                own = text if isinstance(values[at], list) else values[at]
                yield Source(line, (*values[:at], own, *values[at + 1 :]), text)
        else:
            for text in texts:
                yield Source(line, values, text)


def chunks(rows: Iterable[Source]) -> Iterator[list[Source]]:
    """The rows before an unreadable line are still yielded."""
    chunk: list[Source] = []
    size = 0
    try:
        for row in rows:
            chunk.append(row)
            size += sum(len(value) for value in (row.text, *row.kept) if isinstance(value, str))
            if size >= _CHUNK_CHARACTERS or len(chunk) == _CHUNK_ROWS:
                yield chunk
                chunk, size = [], 0
    except InputError:
        if chunk:
            yield chunk
        raise
    if chunk:
        yield chunk


def scored(chunk: Sequence[Source], score: Callable[[list[str]], list[Verdict]]) -> list[Result]:
    verdicts = iter(score([row.text for row in chunk if isinstance(row.text, str)]))
    return [
        Result(line, kept, next(verdicts) if isinstance(text, str) else str(text))
        for line, kept, text in chunk
    ]
