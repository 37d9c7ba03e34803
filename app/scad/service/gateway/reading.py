"""Finds the texts that the upstream will classify.

The upstream has parsers of its own. Whatever two parsers could read differently is refused,
since one reading would be checked and the other classified.
"""

import json
import re
from collections.abc import Collection, Sequence
from typing import Any, NoReturn

from scad.service import limits
from scad.service.gateway.headers import canonical
from scad.service.http.exchange import Headers
from scad.service.problems import Problem, Refusal
from scad.service.steering import check_fields, loosely

_JSON_TYPE = re.compile(
    rb'application/json(\s*+;\s*+charset=(utf-?8|"utf-?8"))?\s*+;?', re.IGNORECASE
)
# Frameworks obey these in place of the request's method or path.
_OVERRIDES = frozenset(
    b"x-http-method x-http-method-override x-method-override x-original-url x-rewrite-url".split()
)
_ENCODINGS = (b"content-encoding", b"content-transfer-encoding", b"transfer-encoding")
_KINDS = {type(None): "null", bool: "a boolean", dict: "an object", list: "a list"}
_SURROGATE = re.compile("[\ud800-\udfff]")


def check_target(query: bytes, headers: Headers, allowed: Collection[bytes]) -> None:
    # Some parsers split a query at `;` too.
    for parameter in set(query.replace(b";", b"&").split(b"&")) - {b""}:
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


def read_texts(
    body: bytes, path: Sequence[str], max_texts: int, allowed: Collection[str] = ()
) -> list[str]:
    """The texts at `path`, in document order. A list may stand at any step of it."""
    limits.check_structure(body)
    try:
        values = _items([_DECODER.decode(body.decode())], max_texts)
    except (ValueError, RecursionError):
        raise Refusal(Problem.MALFORMED, "the body is not JSON in UTF-8") from None
    for step, key in enumerate(path):
        prefix = "".join(f"{earlier}." for earlier in path[:step])
        limits.check_keys(set().union(*(one for one in values if isinstance(one, dict))))
        for position, value in enumerate(values):
            if not isinstance(value, dict) or key not in value:
                where = f" in item {position}" * (len(values) > 1)
                raise Refusal(Problem.INVALID_REQUEST, f"the field `{key}` is missing{where}")
            _check_unambiguous(value, path[step:])
            check_fields(value, key, prefix, allowed)
        values = _items([value[key] for value in values], max_texts)
    return [_text(item, position, path) for position, item in enumerate(values)]


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise Refusal(Problem.MALFORMED, "an object repeats a key")
    return members


def _no_constant(name: str) -> NoReturn:
    raise ValueError(name)


_DECODER = json.JSONDecoder(object_pairs_hook=_unique, parse_constant=_no_constant)


def _items(values: list[Any], limit: int) -> list[Any]:
    items = [item for value in values for item in (value if isinstance(value, list) else [value])]
    limits.check_count(len(items), limit)
    return items


def _check_unambiguous(members: dict[str, Any], path: Sequence[str]) -> None:
    key = path[0]
    # Some binders take the key `data.text` for `text` inside `data`.
    readings = {loosely(key), loosely(".".join(path))}
    if any(other != key and loosely(other) in readings for other in members):
        raise Refusal(Problem.MALFORMED, f"another key could be read as `{key}`")


def _text(item: object, position: int, path: Sequence[str]) -> str:
    # text-embeddings-inference writes a batch as [["a"], ["b"]]; an inner list of two is a pair.
    if isinstance(item, list) and len(item) == 1:
        item = item[0]
    if not isinstance(item, str):
        kind = _KINDS.get(type(item), "a number")
        message = f"`{'.'.join(path)}` must hold texts, and item {position} is {kind}"
        raise Refusal(Problem.INVALID_REQUEST, message)
    if not item.isascii() and _SURROGATE.search(item):
        raise Refusal(Problem.MALFORMED, f"text {position} holds a lone surrogate")
    return item
