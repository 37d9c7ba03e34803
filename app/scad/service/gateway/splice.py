"""Changes texts and list items in a JSON document, and leaves every other byte as it came.

Parsing and writing it again would change numbers, escapes and spacing that are not ours.
"""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from scad.service.http.predict import REJECTED

_GAP = re.compile(r"[ \t\n\r,:]*")
_decode = json.JSONDecoder().raw_decode


class Span(NamedTuple):
    start: int
    end: int


def replace_texts(body: bytes, path: Sequence[str], texts: Mapping[int, str]) -> bytes:
    """`body` has passed `read_texts`, and `texts` are keyed by its positions."""
    source = body.decode()
    spans = _text_spans(source, path)
    parts: list[str] = []
    done = 0
    for position, text in sorted(texts.items()):
        parts += source[done : spans[position].start], json.dumps(text)
        done = spans[position].end
    return "".join([*parts, source[done:]]).encode()


def drop_texts(body: bytes, path: Sequence[str], positions: Collection[int]) -> bytes | None:
    """None unless one list has an item for each text, and no other list runs beside it."""
    source = body.decode()
    texts = _text_spans(source, path)
    batch, beside = _first_list(source, path)
    items = _items(source, batch)
    if len(items) != len(texts) or not all(
        item.start <= text.start < item.end for item, text in zip(items, texts, strict=True)
    ):
        return None
    if any(len(_items(source, other)) == len(items) for other in beside):
        return None
    kept = [source[slice(*item)] for place, item in enumerate(items) if place not in positions]
    return _with_items(source, batch, kept)


def insert_rejected(
    answer: bytes, path: Sequence[str], positions: Collection[int], count: int
) -> bytes | None:
    """Fills the answer's list up to `count` items. None if it has no item for each other place."""
    try:
        source = answer.decode()
        json.loads(source)
        batch, _ = _first_list(source, path)
    except (ValueError, LookupError, RecursionError):
        return None
    items = [source[slice(*item)] for item in _items(source, batch)]
    if source[batch.start] != "[" or len(items) != count - len(positions):
        return None
    filler = json.dumps(_rejected_like(json.loads(items[0]), path))
    for position in sorted(positions):
        items.insert(position, filler)
    return _with_items(source, batch, items)


def _rejected_like(item: object, path: Sequence[str]) -> object:
    """A refused text's answer, in the form of its neighbours."""
    if isinstance(item, list):
        return [_rejected_like(item[0] if item else {}, path)]
    if not isinstance(item, dict):
        return REJECTED
    for step, key in enumerate(path[:-1]):
        if key in item:
            return {key: _rejected_like(item[key], path[step + 1 :])}
    return {path[-1]: REJECTED} | ({"score": 1.0} if "score" in item else {})


def _with_items(source: str, batch: Span, items: list[str]) -> bytes:
    return f"{source[: batch.start]}[{','.join(items)}]{source[batch.end :]}".encode()


def _text_spans(source: str, path: Sequence[str]) -> list[Span]:
    spans = _items(source, _root(source))
    for key in path:
        spans = [item for span in spans for item in _items(source, _members(source, span)[key])]
    return [text for span in spans for text in _items(source, span)]


def _first_list(source: str, path: Sequence[str]) -> tuple[Span, list[Span]]:
    """The outermost list along `path`, or its end, and the members that were passed on the way."""
    span = _root(source)
    passed: list[Span] = []
    for key in path:
        if source[span.start] != "{":
            break
        members = _members(source, span)
        span = members.pop(key)
        passed += members.values()
    return span, passed


def _root(source: str) -> Span:
    return Span(_past_gap(source, 0), len(source.rstrip()))


def _items(source: str, span: Span) -> list[Span]:
    return list(_children(source, span)) if source[span.start] == "[" else [span]


def _members(source: str, span: Span) -> dict[str, Span]:
    children = _children(source, span)
    return {_decode(source, key.start)[0]: next(children) for key in children}


def _children(source: str, span: Span) -> Iterator[Span]:
    """A list's items, or an object's keys and values in turn."""
    start = _past_gap(source, span.start + 1)
    while start < span.end - 1:
        end = _decode(source, start)[1]
        yield Span(start, end)
        start = _past_gap(source, end)


def _past_gap(source: str, position: int) -> int:
    gap = _GAP.match(source, position)
    assert gap
    return gap.end()
