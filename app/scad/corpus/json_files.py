"""JSON Lines, and JSON arrays or objects that span lines."""

import json
import re
from pathlib import Path
from typing import IO

from scad.corpus.layout import Layout, Record, RecordError, Records, ending, unreadable
from scad.corpus.limits import LONG_RECORD, MAX_RECORD_CHARACTERS
from scad.corpus.lines import BYTE_ORDER_MARK, Lines, numbered, opened, undecoded

_BLOCK_CHARACTERS = 2**16
_DECODER = json.JSONDecoder()
_SIGNIFICANT = re.compile(rf"[^\s{BYTE_ORDER_MARK}]")
_ARRAY_OR_INDENTED = re.compile(r'\[\s*([{"\]]|$)|\{$')


def read_json(path: Path, layout: Layout) -> Records:
    """The first line tells JSON Lines from an array, or from objects that span lines."""
    with opened(path, layout.encoding) as file:
        number, line = 0, ""
        while not _stripped(line) and (line := file.readline(MAX_RECORD_CHARACTERS + 1)):
            number += 1
        start = _stripped(line)
        # A log's first line may be cut anywhere, but a log is seldom named .json.
        left_open = ending(path) == ".json" and start.endswith(("{", "[", ","))
        if left_open or _ARRAY_OR_INDENTED.match(start):
            yield from _values(path, _Stream(line, file, layout.encoding))
        else:
            yield from _lines(path, numbered(path, file, line, number), layout.encoding)


def _stripped(line: str) -> str:
    return line.lstrip(BYTE_ORDER_MARK).strip()


def _lines(path: Path, lines: Lines, encoding: str) -> Records:
    for number, line in lines:
        if not (line := _stripped(line)):
            continue
        bad_bytes = undecoded(line, encoding)
        try:
            value = _DECODER.decode(line)
        except (ValueError, RecursionError) as error:
            cause = f"not JSON ({_reason(error)}); each line must be one whole object"
            yield number, RecordError(bad_bytes or cause)
            continue
        # A line cut inside a character is damaged; a whole one shows the file's encoding.
        if bad_bytes:
            raise unreadable(path, number, bad_bytes)
        yield number, _record(value)


def _values(path: Path, stream: "_Stream") -> Records:
    """Each item of an array is a record, as is each value outside one."""
    number = 1
    try:
        while stream.peek():
            in_array = stream.take("[")
            more = not (in_array and stream.take("]"))
            while more:
                yield number, _record(stream.value())
                number += 1
                more = in_array and stream.take(",")
                if in_array and not more and not stream.take("]"):
                    raise RecordError("not JSON (expecting ',' or ']'); is the file whole?")
    except RecordError as error:
        raise unreadable(path, number, error) from error


def _record(value: object) -> Record | RecordError:
    if isinstance(value, dict):
        return value
    if isinstance(value, str):
        return {"text": value}
    return RecordError("each record must be one JSON object or string")


def _reason(error: Exception) -> str:
    return error.msg if isinstance(error, json.JSONDecodeError) else "too large a value"


class _Stream:
    """Feeds `json` one value at a time, so that an array need not fit in memory.

    Streaming parsers refuse the NaN that Python writes, and replace lone surrogates.
    """

    def __init__(self, start: str, file: IO[str], encoding: str) -> None:
        self._file, self._encoding = file, encoding
        self._text, self._at = start, 0

    def peek(self) -> str:
        """The next character that is not white space; "" at the end."""
        while not (found := _SIGNIFICANT.search(self._text, self._at)):
            self._at = len(self._text)
            if not self._read_more():
                return ""
        self._at = found.start()
        return found.group()

    def take(self, mark: str) -> bool:
        found = self.peek() == mark
        self._at += found
        return found

    def value(self) -> object:
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except (ValueError, RecursionError) as error:
                cause = f"not JSON ({_reason(error)})"
                if len(self._text) - self._at > MAX_RECORD_CHARACTERS:
                    raise RecordError(f"{cause}, or {LONG_RECORD}") from error
                if not self._read_more():
                    raise RecordError(cause) from error
                continue
            if bad_bytes := undecoded(self._text[self._at : end], self._encoding):
                raise RecordError(bad_bytes)
            self._at = end
            return value

    def _read_more(self) -> bool:
        """Doubles what is unread, so that a long value is parsed only a few times."""
        unread = self._text[self._at :]
        block = self._file.read(max(_BLOCK_CHARACTERS, len(unread)))
        self._text, self._at = unread + block, 0
        return bool(block)
