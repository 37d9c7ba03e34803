import errno
import gzip
import math
import re
import socket

import pytest

from scad.service.http.listener import bind
from tests.servers import PATIENCE, wait_until
from tests.service import wire

CHUNKED = b"Transfer-Encoding: chunked"
JSON = {"content-type": "application/json"}


def assert_same(result, verdict):
    expected = verdict.as_dict()
    if repaired := expected["repaired"]:
        repaired["confidence"] = pytest.approx(repaired["confidence"], abs=1e-3)
    assert result.keys() == expected.keys()
    for key, value in expected.items():
        assert result[key] == (pytest.approx(value, abs=1e-3) if type(value) is float else value)


def test_answers_with_the_guards_verdicts_in_order(shared, fused_guard, demo_texts, bad):
    texts = [*demo_texts[:120], bad, " ".join(demo_texts[:100]), "ok"]
    answer = shared.score(*texts).json()
    assert answer["artifact"] == fused_guard.artifact.manifest.id
    for result, verdict in zip(answer["results"], fused_guard.score(texts), strict=True):
        assert_same(result, verdict)


def test_reads_a_long_text_to_its_end(shared, fused_guard, good, bad):
    text = f"{good} " * (18_000 // (len(good) + 1)) + bad
    assert_same(shared.score(text).json()["results"][0], fused_guard.score([text])[0])


def test_padding_with_spaces_hides_nothing(shared, bad):
    (result,) = shared.score(" " * 15_000 + bad).json()["results"]
    assert result["reject"]


@pytest.mark.parametrize("text", ["", " ", "\u200b", "\0", "thanks", ">>>>>>>>", "×", "a" * 10_000])
def test_odd_texts_get_finite_verdicts(shared, text):
    (result,) = shared.score(text).json()["results"]
    numbers = ("score", "p_value", "confidence", "log_likelihood", "radius", "residual")
    assert all(math.isfinite(result[key]) for key in numbers)


def test_no_texts_get_no_results(shared):
    assert shared.score().json()["results"] == []


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b'{"texts": [NaN]}', 422),
        (b'{"texts": ["secret", 1]}', 422),
        (b'{"texts": "secret"}', 422),
        (b'{"secret": []}', 422),
        (b'["secret"]', 422),
        (b'{"texts": ["secret\xff"]}', 400),
        (b'{"texts": ["secret\\ud800bad"]}', 400),
        (b'{"texts": ["secret"', 400),
        (b"", 400),
        pytest.param(b"[" * 100_000, 400, id="nested"),
        pytest.param(b'{"texts": ' + b"[" * 50_000 + b"]" * 50_000 + b"}", 400, id="closed"),
    ],
)
def test_a_bad_body_is_refused_and_not_echoed(shared, body, status):
    response = shared.client.post("/v1/score", content=body, headers=JSON)
    assert response.status_code == status
    assert response.json().keys() == {"error", "code"}
    assert "secret" not in response.text


@pytest.mark.parametrize(
    ("path", "body", "named"),
    [
        ("/v1/score", {"texts": ["a", "b", None]}, "texts.2: item 2 is not a text"),
        ("/predict", {"inputs": ["a", "b", None]}, "item 2 is not a text"),
        ("/predict", {"inputs": [["a"], [7]]}, "item 1 is not a text"),
    ],
)
def test_an_item_that_is_no_text_is_named(shared, path, body, named):
    assert named in shared.client.post(path, json=body).json()["error"]


def test_only_plain_json_is_read(shared):
    body = b'{"texts": ["fine"]}'
    for content, headers in [
        (body, {}),
        (body, {"content-type": "text/plain"}),
        (gzip.compress(body), JSON | {"content-encoding": "gzip"}),
    ]:
        assert shared.client.post("/v1/score", content=content, headers=headers).status_code == 415


def test_limits_are_named(start):
    server = start(max_texts=2, max_text_chars=5, max_body_bytes=100)
    assert server.score("12345", "×××××").status_code == 200
    for texts, flag in [
        ("abc", "--max-texts"),
        (["123456"], "--max-text-chars"),
        (["x" * 100], "--max-body-bytes"),
    ]:
        response = server.score(*texts)
        assert (response.status_code, response.json()["code"]) == (413, "too_large")
        assert flag in response.json()["error"]


def test_a_large_body_is_refused_before_it_ends(start):
    server = start(max_body_bytes=100)
    declared = wire.head(b"/v1/score", wire.JSON, b"Content-Length: 101")
    chunked = wire.head(b"/v1/score", wire.JSON, CHUNKED)
    assert wire.reply(server.send(declared)).status == 413
    assert wire.reply(server.send(chunked + wire.chunk(b" " * 60) * 2)).status == 413


def test_unfinished_large_bodies_cannot_fill_the_memory(start):
    server = start(max_body_bytes=100_000, body_timeout=100)
    unfinished = wire.head(b"/v1/score", wire.JSON, b"Content-Length: 100000") + b" " * 99_000
    for _ in range(40):
        server.send(unfinished)
    wait_until(lambda: server.metric("scad_errors_total", reason="overloaded") >= 8)
    assert server.score("fine").status_code == 200


def test_slow_senders_are_cut_off(start):
    server = start(body_timeout=0.2)
    slow_body = server.send(wire.score_request("fine")[:-1])
    slow_head = server.send(b"POST /v1/score HTTP/1.1\r\nHo")
    assert wire.reply(slow_body).status == 408
    assert slow_head.recv(1) == b""


@pytest.mark.parametrize(
    "before",
    [b"GET / HTTP/1.1\r\n", wire.head(b"/v1/score", wire.JSON, CHUNKED) + b"0\r\n"],
    ids=["header", "trailer"],
)
def test_an_endless_header_ends_the_connection(start, before):
    connection = start(body_timeout=PATIENCE).send(before + b"X: ")
    with pytest.raises(ConnectionError):
        for _ in range(1000):
            connection.sendall(b"x" * 2**16)


@pytest.mark.skipif(not hasattr(socket, "TCP_USER_TIMEOUT"), reason="needs Linux")
def test_a_client_that_never_reads_is_dropped(monkeypatch):
    monkeypatch.setattr("scad.service.http.listener.KEEP_ALIVE_SECONDS", 1)
    with bind("127.0.0.1", 0) as bound:
        bound.listen()
        with socket.create_connection(bound.getsockname()), bound.accept()[0] as accepted:
            accepted.settimeout(30)
            with pytest.raises(OSError) as raised:
                accepted.sendall(bytes(2**26))
    assert raised.value.errno == errno.ETIMEDOUT


def test_a_client_that_leaves_with_pipelined_requests_logs_no_error(start, caplog):
    server = start()
    server.guard.hold()
    client = server.send(wire.score_request("first") + wire.score_request("second"))
    wait_until(lambda: server.guard.batches)
    client.close()
    server.guard.release()
    wait_until(lambda: server.metric("scad_requests_total"))
    server.close()
    assert not caplog.records


def test_pipelined_requests_are_answered_in_order(shared):
    last = wire.request(b"/v1/score", b"{}", wire.JSON, b"Connection: close")
    with shared.send(wire.score_request("fine") + last).makefile("rb") as answers:
        assert re.findall(rb"HTTP/1.1 (\d+)", answers.read()) == [b"200", b"422"]


def test_a_client_that_offers_http2_is_answered_in_http1(shared):
    offer = (b"Connection: Upgrade, HTTP2-Settings", b"Upgrade: h2c", b"HTTP2-Settings: AAEAAEAA")
    request = wire.request(b"/v1/score", b'{"texts": ["fine"]}', wire.JSON, *offer)
    assert len(wire.reply(shared.send(request)).json()["results"]) == 1


def test_unknown_routes_and_methods(shared):
    assert shared.client.get("/v1/score/").json()["code"] == "not_found"
    response = shared.client.get("/v1/score")
    assert (response.status_code, response.headers["allow"]) == (405, "POST")


def test_keeps_a_safe_request_id_and_replaces_any_other(shared):
    def answered(given):
        return shared.client.get("/v1/info", headers={"x-request-id": given}).headers[
            "x-request-id"
        ]

    assert answered("trace-1.a_b") == "trace-1.a_b"
    assert re.fullmatch("[0-9a-f]{16}", answered('a "text"'))


def test_info_names_what_serves(shared, fused_guard):
    info = shared.admin("/v1/info").json()
    assert info["device"] == fused_guard.classifier.device
    assert (info["mode"], info["limits"]["max_texts"]) == ("enforce", 256)


def test_the_docs_page_loads_nothing_from_elsewhere(shared):
    links = re.findall(r'(?:src|href)="([^"]+)"', shared.admin("/docs").text)
    assert links
    for link in links:
        assert re.match("/[^/]", link)
        assert shared.admin(link).status_code == 200
