"""HTTP as bytes, for requests that a client library would correct or refuse."""

import http.client
import json
import socket
from typing import Any, NamedTuple

JSON = b"Content-Type: application/json"


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self) -> Any:
        return json.loads(self.body)


def head(target: bytes, *headers: bytes, method: bytes = b"POST") -> bytes:
    return b"\r\n".join([method + b" " + target + b" HTTP/1.1", b"Host: test", *headers, b"", b""])


def request(target: bytes, body: bytes, *headers: bytes, method: bytes = b"POST") -> bytes:
    return head(target, b"Content-Length: %d" % len(body), *headers, method=method) + body


def score_request(*texts: str) -> bytes:
    return request(b"/v1/score", json.dumps({"texts": texts}).encode(), JSON)


def chunk(data: bytes) -> bytes:
    return b"%x\r\n%s\r\n" % (len(data), data)


def reply(connection: socket.socket) -> Reply:
    with http.client.HTTPResponse(connection) as response:
        response.begin()
        return Reply(response.status, response.headers, response.read())
