"""Finds the texts that the upstream will classify.

The upstream has parsers of its own. Whatever two parsers could read differently is refused,
since one reading would be checked and the other classified.
"""

import json
import re
import unicodedata
from collections.abc import Collection, Sequence
from typing import Any, NoReturn

from scad.service.gateway.headers import Headers, canonical
from scad.service.problems import Problem, Refusal

_JSON_TYPE = re.compile(rb'application/json(\s*;\s*charset=(utf-?8|"utf-?8"))?\s*;?', re.IGNORECASE)
# Frameworks obey these in place of the request's method or path.
_OVERRIDES = frozenset(
    b"x-http-method x-http-method-override x-method-override x-original-url x-rewrite-url".split()
)
_ENCODINGS = (b"content-encoding", b"content-transfer-encoding", b"transfer-encoding")
_SURROGATE = re.compile("[\ud800-\udfff]")


def check_target(query: bytes, headers: Headers, allowed: Collection[bytes]) -> None:
    # Some parsers split a query at `;` too.
    for parameter in filter(None, re.split(b"[&;]", query)):
        if parameter.partition(b"=")[0] not in allowed:
            raise Refusal(Problem.MALFORMED, "the query has a parameter that is not allowed")
    if any(canonical(name) in _OVERRIDES for name, _ in headers):
        raise Refusal(Problem.MALFORMED, "a header overrides the method or the path")


def check_json_headers(headers: Headers) -> None:
    types = [pair for pair in headers if canonical(pair[0]) == b"content-type"]
    if len(types) != 1 or types[0][0] != b"content-type" or not _JSON_TYPE.fullmatch(types[0][1]):
        raise Refusal(
            Problem.UNSUPPORTED_MEDIA_TYPE, "send one `Content-Type: application/json`, in UTF-8"
        )
    for name, value in headers:
        if canonical(name) in _ENCODINGS and value.lower() != b"identity":
            raise Refusal(Problem.UNSUPPORTED_MEDIA_TYPE, "send the body uncompressed")


def read_texts(body: bytes, path: Sequence[str]) -> list[str]:
    """The texts at `path`, in document order. A list may stand at any step of it."""
    try:
        values = [json.loads(body.decode(), object_pairs_hook=_unique, parse_constant=_no_constant)]
    except (ValueError, RecursionError):
        raise Refusal(Problem.MALFORMED, "the body is not JSON in UTF-8") from None
    for step in range(len(path)):
        values = [_member(item, path[step:]) for value in values for item in _items(value)]
    return [_text(item, path) for value in values for item in _items(value)]


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise Refusal(Problem.MALFORMED, "an object repeats a key")
    return members


def _no_constant(name: str) -> NoReturn:
    raise ValueError(name)


def _items(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _member(value: object, path: Sequence[str]) -> object:
    key = path[0]
    if not isinstance(value, dict) or key not in value:
        raise Refusal(Problem.INVALID_REQUEST, f"the field `{key}` is missing")
    # Some binders take the key `data.text` for `text` inside `data`.
    readings = {_loosely(key), _loosely(".".join(path))}
    if any(other != key and _loosely(other) in readings for other in value):
        raise Refusal(Problem.MALFORMED, f"another key could be read as `{key}`")
    return value[key]


def _loosely(key: str) -> str:
    """Parsers variously ignore case, accents and separators, or stop at a NUL."""
    letters = unicodedata.normalize("NFKD", key.partition("\0")[0]).upper().casefold()
    return "".join(filter(str.isalnum, letters))


def _text(item: object, path: Sequence[str]) -> str:
    # text-embeddings-inference writes a batch as [["a"], ["b"]]; an inner list of two is a pair.
    if isinstance(item, list) and len(item) == 1:
        item = item[0]
    if not isinstance(item, str):
        message = f"`{'.'.join(path)}` must be a text or a list of texts"
        raise Refusal(Problem.INVALID_REQUEST, message)
    if _SURROGATE.search(item):
        raise Refusal(Problem.MALFORMED, "a text holds a lone surrogate")
    return item
