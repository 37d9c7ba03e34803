import json

import pytest

from tests.servers import wait_until
from tests.service import wire
from tests.service.gateway.uncheckable import UNCHECKABLE

UNCHECKED = "scad_gateway_unchecked_total"


def flags(api):
    return [
        [value for name, value in received.headers.items() if "scad" in name.lower()]
        for received in api.received
    ]


def test_flag_lists_the_rejected_positions_and_cannot_be_forged(front, api, good, bad):
    server = front("flag")
    forged = {"X-Scad-Rejected": "none", "X_Scad_Rejected": "none", "Connection": "X-Scad-Rejected"}
    for path, inputs in [("/predict", [bad, good, bad]), ("/predict", good), ("/predict/", bad)]:
        assert server.client.post(path, json={"inputs": inputs}, headers=forged).status_code == 200
    server.client.get("/health", headers=forged)
    assert flags(api) == [["0,2"], ["none"], ["unchecked"], ["unchecked"]]


def test_shadow_sets_no_flag_and_counts_on_the_side(front, api, bad):
    server = front("shadow")
    response = server.client.post(
        "/predict", json={"inputs": bad}, headers={"X-Scad-Rejected": "0"}
    )
    assert response.status_code == 200
    assert flags(api) == [[]]
    wait_until(lambda: server.metric("scad_gateway_requests_total", outcome="rejected") == 1)


@pytest.mark.parametrize("mode", ["shadow", "flag"])
def test_what_cannot_be_checked_is_forwarded_and_counted(front, api, mode):
    server = front(mode)
    for name, (_, raw) in UNCHECKABLE.items():
        assert wire.reply(server.send(raw)).status in (200, 418), name
        received = api.received[-1]
        assert raw.startswith(f"{received.method} {received.target} ".encode()), name
        assert raw.endswith(received.body) or "chunks" in name
    assert flags(api) == [["unchecked"] * (mode == "flag")] * len(UNCHECKABLE)
    wait_until(lambda: server.metric(UNCHECKED) == len(UNCHECKABLE))
    assert server.metric(UNCHECKED, reason="too_large") == 2


@pytest.mark.parametrize("mode", ["shadow", "flag"])
def test_bodies_past_the_limits_stream_through_whole(front, api, mode):
    server = front(mode, max_body_bytes=1000, body_timeout=0.2)
    body = json.dumps({"inputs": "fine", "padding": "x" * 300_000}).encode()
    parts = (body[at : at + 700] for at in range(0, len(body), 700))
    for content in (body, parts):
        headers = {"content-type": "application/json"}
        assert server.client.post("/predict", content=content, headers=headers).status_code == 200
        assert api.received[-1].body == body

    slow = server.send(wire.request(b"/predict", b'{"inputs": "fine"}', wire.JSON)[:-1])
    wait_until(lambda: server.metric(UNCHECKED, reason="deadline") >= 1)
    slow.sendall(b"}")
    assert wire.reply(slow).status == 200


def test_shadow_serves_on_with_a_hung_scorer(front, api, good, monkeypatch):
    monkeypatch.setattr("scad.service.checker.MIN_HANG_SECONDS", 0)
    for settings, reason, skipped in [
        ({"max_queue_requests": 5}, "overloaded", 15),
        ({"request_timeout": 0.1}, "deadline", 20),
    ]:
        server = front("shadow", **settings)
        server.guard.hold()
        for _ in range(20):
            assert server.client.post("/predict", json={"inputs": good}).status_code == 200
        wait_until(lambda s=server, r=reason, n=skipped: s.metric(UNCHECKED, reason=r) == n)
        assert server.metric("scad_texts_total") == 0
        assert server.admin("/health/ready").status_code == 200


def test_a_client_that_leaves_mid_body_is_no_upstream_error(front):
    server = front("shadow")
    leaving = server.send(wire.request(b"/upload", b"x" * 100)[:-1])
    wait_until(lambda: server.metric(UNCHECKED, reason="unrouted") == 1)
    leaving.close()
    wait_until(lambda: server.metric("scad_requests_total") == 1)
    assert server.metric("scad_requests_total", status="499") == 1
    assert server.metric("scad_gateway_upstream_errors_total") == 0
