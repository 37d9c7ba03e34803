import http.client
import json
import re

import pytest

from scad.errors import InputError
from scad.service.gateway.upstream import parse_origin
from tests.servers import PATIENCE, wait_until
from tests.service import wire

MODES = ["shadow", "flag", "enforce", "repair"]


@pytest.mark.parametrize("mode", MODES)
def test_requests_and_answers_cross_unchanged(front, api, good, mode):
    server = front(mode)
    body = f'{{ "n" :1.50,\n"who":"Zoë\\u00e9", "inputs": {json.dumps(good)} }} '.encode()
    headers = [
        b"Content-Type: application/json; charset=UTF-8",
        b"Authorization: Bearer the-clients-own",
        "X-Name: Zoë".encode(),
        b"X-Twice: 1",
        b"X-Twice: 2",
        b"X-Forwarded-For: 192.0.2.1",
        b"Via: 1.1 edge",
        b"Connection: X-Hop",
        b"X-Hop: 1",
        b"Proxy-Authorization: for-a-proxy",
    ]
    for _ in range(2):
        reply = wire.reply(server.send(wire.request(b"/predict", body, *headers)))
    received = api.received[-1]
    assert received.body == body
    assert re.fullmatch("1.1 edge, 1.1 scad-guard-[0-9a-f]{8}", received.headers["via"])
    assert {(name.lower(), value) for name, value in received.headers.items()} - {
        ("x-scad-rejected", "none")
    } == {
        ("host", api.url.removeprefix("http://")),
        ("content-length", str(len(body))),
        ("content-type", "application/json; charset=UTF-8"),
        ("authorization", "Bearer the-clients-own"),
        ("x-name", "Zoë".encode().decode("latin-1")),
        ("x-twice", "1"),
        ("x-twice", "2"),
        ("x-forwarded-for", "192.0.2.1, 127.0.0.1"),
        ("via", received.headers["via"]),
        ("x-forwarded-host", "test"),
        ("x-request-id", reply.headers["x-request-id"]),
    }
    assert (reply.status, reply.body) == (200, json.dumps(api.classify(body)).encode())
    assert reply.headers.get_all("set-cookie") == ["a=1", "b=2"]
    assert len(reply.headers.get_all("date")) == 1
    assert "keep-alive" not in reply.headers


def test_redirects_and_head_requests_are_relayed(front, api):
    server = front("shadow")
    assert server.client.get("/moved").status_code == 302
    assert server.client.head("/health").status_code == 418
    assert [received.target for received in api.received] == ["/moved", "/health"]


@pytest.mark.parametrize(
    ("fault", "status", "reason"),
    [("hang", 504, "timeout"), ("drop", 502, "failed"), ("truncate", 502, "failed")],
)
def test_a_failing_upstream_gets_a_post_once(front, api, good, fault, status, reason):
    server = front("enforce", {"upstream_timeout": 2})
    # Leaves a connection to reuse: the case in which HTTP clients retry.
    assert server.client.post("/predict", json={"inputs": good}).status_code == 200
    api.fault = fault
    assert server.client.post("/predict", json={"inputs": good}).status_code == status
    assert len(api.received) == 2
    assert server.metric("scad_gateway_upstream_errors_total", reason=reason) == 1


def test_the_deadline_covers_a_client_that_never_reads(front, api):
    server = front("shadow", {"upstream_timeout": 1})
    api.fault = "flood"
    server.send(wire.head(b"/health", method=b"GET"))
    assert api.cut_off.wait(20)
    assert server.metric("scad_errors_total", reason="body_timeout") == 1
    assert server.metric("scad_gateway_upstream_errors_total") == 0


@pytest.mark.parametrize("fault", ["hang", "flood"])
@pytest.mark.parametrize("mode", ["shadow", "enforce"])
def test_a_client_that_leaves_frees_the_upstream(front, api, good, mode, fault):
    server = front(mode, {"upstream_timeout": PATIENCE})
    api.fault = fault
    client = server.send(
        wire.request(b"/predict", json.dumps({"inputs": good}).encode(), wire.JSON)
    )
    wait_until(lambda: api.received)
    client.close()
    assert api.cut_off.wait(20)
    assert server.metric("scad_requests_total", status="499") == 1
    wait_until(lambda: server.metric("scad_texts_total") == 1)


@pytest.mark.parametrize("mode", ["shadow", "enforce"])
def test_a_request_that_comes_back_is_not_forwarded_again(front, api, good, mode):
    server = front(mode)
    server.predict(good)
    via = {"via": api.received[0].headers["via"]}
    assert server.predict(good, via).json()["code"] == "loop"
    assert front(mode).predict(good, via).status_code == 200
    assert len(api.received) == 2


def test_an_http_1_0_client_gets_a_streamed_answer_without_chunks(front):
    request = b"GET /health HTTP/1.0\r\nX-Chunk-The-Answer: 1\r\n\r\n"
    with front("enforce").send(request).makefile("rb") as answer:
        head, _, body = answer.read().partition(b"\r\n\r\n")
    assert (b"chunked" in head, body) == (False, b"no text")


@pytest.mark.parametrize(
    ("raw", "named"),
    [
        (wire.head(b"/predict", b"X:" + b" " * 60_000 + b"\0"), b"Invalid"),
        (wire.head(b"/predict", *[b"a:b"] * 300), b"over 256 headers"),
        (wire.head(b"/predict", b"X: " + b"a" * 66_000), b"over 65536 bytes"),
        (
            wire.head(b"/predict", wire.JSON, b"Transfer-Encoding: chunked")
            + wire.chunk(b" ") * 5000,
            b"chunks",
        ),
    ],
    ids=["spaces", "many headers", "long header", "tiny chunks"],
)
def test_framing_that_costs_more_than_its_size_is_refused(front, api, raw, named):
    reply = wire.reply(front("enforce").send(raw))
    assert (reply.status, named in reply.body, api.received) == (400, True, [])


def test_a_stream_that_breaks_does_not_look_whole(front, api):
    api.fault = "truncate"
    request = wire.head(b"/health", b"X-Chunk-The-Answer: 1", method=b"GET")
    with pytest.raises(http.client.IncompleteRead):
        wire.reply(front("enforce").send(request))


@pytest.mark.parametrize("mode", MODES)
def test_a_changed_model_shows_as_disagreement(front, api, good, mode):
    server = front(mode)

    def labels():
        results = ("agree", "disagree", "unreadable")
        return [server.metric("scad_gateway_labels_total", result=result) for result in results]

    server.client.post("/predict", json={"inputs": [good] * 3})
    api.fault = "relabel"
    server.client.post("/predict", json={"inputs": good}, headers={"x-chunk-the-answer": "1"})
    wait_until(lambda: sum(labels()) == 4)
    assert labels() == [3, 1, 0]


@pytest.mark.parametrize(
    "url",
    ["localhost:9000", "ftp://api", "http://", "http://u:p@api", "http://api/v1", "http://[x"],
)
def test_an_upstream_is_an_origin(url):
    with pytest.raises(InputError, match="--upstream"):
        parse_origin(url)


@pytest.mark.parametrize("mode", ["shadow", "enforce"])
def test_no_byte_in_a_header_or_target_is_an_internal_error(front, good, mode):
    server = front(mode, {"allowed_query": ("q",)})
    body = json.dumps({"inputs": good}).encode()
    for byte in (bytes([value]) for value in b"\0\x01\x08\t\x0b\x1b\x7f\x80\xff #%[\\{"):
        for request in (
            wire.request(b"/predict", body, wire.JSON, b"X-Odd: a" + byte + b"b"),
            wire.request(b"/predict?q=a" + byte + b"b", body, wire.JSON),
            wire.request(b"/a" + byte + b"b", body, wire.JSON),
        ):
            assert wire.reply(server.send(request)).status < 500, request
