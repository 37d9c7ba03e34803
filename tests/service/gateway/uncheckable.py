"""Requests in which some upstream could find a text that a naive gateway does not check."""

import gzip

from tests.service.wire import JSON, chunk, head, request

BODY = b'{"inputs": "fine"}'
FORM = b"Content-Type: application/x-www-form-urlencoded"


def _json(body: bytes) -> bytes:
    return request(b"/predict", body, JSON)


def _with(*headers: bytes) -> bytes:
    return request(b"/predict", BODY, *headers)


UNCHECKABLE = {
    "duplicate key": (400, _json(b'{"inputs": "hidden", "inputs": "fine"}')),
    "escaped duplicate": (400, _json(b'{"\\u0069nputs": "hidden", "inputs": "fine"}')),
    "key in another case": (400, _json(b'{"inputs": "fine", "Inputs": "hidden"}')),
    "key with a long s": (400, _json('{"inputs": "fine", "inputſ": "hidden"}'.encode())),
    "key with a dotless i": (400, _json('{"inputs": "fine", "ınputs": "hidden"}'.encode())),
    "key cut at a NUL": (400, _json(b'{"inputs": "fine", "inputs\\u0000x": "hidden"}')),
    "key with a surrogate": (400, _json(b'{"inputs": "fine", "inputs\\ud800": "hidden"}')),
    "text with a surrogate": (400, _json(b'{"inputs": "hid\\ud800den"}')),
    "second document": (400, _json(BODY + b'{"inputs": "hidden"}')),
    "comment": (400, _json(b'{"inputs": "fine" /*, "inputs": "hidden" */}')),
    "NaN": (400, _json(b'{"inputs": "fine", "x": NaN}')),
    "UTF-16": (400, _json(BODY.decode().encode("utf-16-le"))),
    "byte-order mark": (400, _json(b"\xef\xbb\xbf" + BODY)),
    "invalid UTF-8": (400, _json(b'{"inputs": "hid\xc0\xa0den"}')),
    "deep nesting": (400, _json(b"[" * 100_000)),
    "other field": (422, _json(b'{"text": "hidden"}')),
    "object for a text": (422, _json(b'{"inputs": {"text": "hidden"}}')),
    "pair": (422, _json(b'{"inputs": [["fine", "hidden"]]}')),
    "number": (422, _json(b'{"inputs": ["fine", 1]}')),
    "second text in parameters": (422, _json(b'{"inputs": "", "parameters": {"text_pair": "x"}}')),
    "cut by parameters": (422, _json(b'{"inputs": "a b", "parameters": {"max_length": 3}}')),
    "cut from the left": (422, _json(b'{"inputs": "fine", "truncation_direction": "Left"}')),
    "instances": (422, _json(b'{"inputs": "fine", "instances": ["hidden"]}')),
    "key of many marks": (400, _json(BODY[:-1] + b', "%s": 1}' % ("\u0301\u0316" * 500).encode())),
    "too many texts": (413, _json(b'{"inputs": [' + b'"a",' * 256 + b'"hidden"]}')),
    "text too long": (413, _json(b'{"inputs": "' + b" " * 20_000 + b'hidden"}')),
    "compressed": (415, request(b"/predict", gzip.compress(BODY), JSON, b"Content-Encoding: gzip")),
    "compressed, in CGI spelling": (415, _with(JSON, b"Content_Encoding: gzip")),
    "form": (415, request(b"/predict", b'{"inputs": "fine", "x": "&inputs=hidden&"}', FORM)),
    "no content type": (415, _with()),
    "two content types": (415, _with(FORM, JSON)),
    "content type in CGI spelling": (415, _with(JSON, FORM.replace(b"-T", b"_T"))),
    "content type as hop-by-hop": (415, _with(JSON, b"Connection: content-type")),
    "another charset": (415, _with(JSON + b"; charset=utf-7")),
    "two charsets": (415, _with(JSON + b"; charset=utf-8; charset=utf-7")),
    "method override": (400, _with(JSON, b"X-HTTP-Method-Override: PUT")),
    "path override": (400, _with(JSON, b"X_Original_URL: /predict?inputs=hidden")),
    "query": (400, request(b"/predict?inputs=hidden", BODY, JSON)),
    "query on a GET": (400, head(b"/predict?inputs=hidden", method=b"GET")),
    "query on a pass route": (400, head(b"/health?inputs=hidden", method=b"GET")),
    "body on a pass route": (400, request(b"/health", BODY, JSON, method=b"GET")),
    "chunks on a pass route": (
        400,
        head(b"/health", b"Transfer-Encoding: chunked", method=b"GET") + chunk(BODY) + chunk(b""),
    ),
    "POST on a pass route": (405, request(b"/health", BODY, JSON)),
    "PUT": (405, request(b"/predict", BODY, JSON, method=b"PUT")),
    **{
        f"path {path}": (404, request(path.encode(), BODY, JSON))
        for path in (
            "//predict",
            "/predict/",
            "/Predict",
            "/%70redict",
            "/./predict",
            "/health/../predict",
            "/predict;hidden",
        )
    },
}
