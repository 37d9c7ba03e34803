import json
import logging

import pytest

from tests.servers import wait_until
from tests.service import wire
from tests.service.gateway.uncheckable import BODY, UNCHECKABLE


def test_a_rejection_gives_positions_and_no_score(front, api, good, bad):
    server = front("enforce")
    response = server.predict([bad, good, bad])
    assert response.status_code == 422
    assert response.json() == {
        "error": "The request holds text that looks tampered with.",
        "code": "rejected",
        "rejected": [0, 2],
    }
    assert not api.received
    assert server.predict([good, good]).status_code == 200
    assert server.metric("scad_gateway_requests_total", outcome="rejected") == 1
    assert server.metric("scad_gateway_requests_total", outcome="accepted") == 1
    assert server.metric("scad_texts_total") == 5


def test_padding_a_batch_lowers_no_bar(front, by_score, good):
    barely = [text for verdict, text in by_score if verdict.reject][-1]
    assert front("enforce").predict([*[good] * 255, barely]).json()["rejected"] == [255]


def test_nothing_uncheckable_is_forwarded(front, api):
    server = front("enforce")
    statuses = {name: wire.reply(server.send(raw)).status for name, (_, raw) in UNCHECKABLE.items()}
    assert statuses == {name: status for name, (status, _) in UNCHECKABLE.items()}
    assert not api.received
    assert server.metric("scad_gateway_requests_total", outcome="refused") == len(UNCHECKABLE)


def test_odd_framing_smuggles_nothing(front, api, good, bad):
    server = front("enforce")
    honest, hidden = (json.dumps({"inputs": text}).encode() for text in (good, bad))
    smuggled = wire.request(b"/predict", hidden, wire.JSON)
    chunks = wire.chunk(honest[:5]) + wire.chunk(honest[5:]) + b"0\r\n"
    chunked = b"Transfer-Encoding: chunked"
    requests = [
        wire.head(b"/predict", wire.JSON, chunked) + chunks + b"Content-Type: text/plain\r\n\r\n",
        wire.request(b"/predict", chunks + b"\r\n" + smuggled, wire.JSON, chunked),
        wire.request(b"/predict", honest, wire.JSON) + smuggled,
        wire.request(
            b"/predict", honest + smuggled, wire.JSON, b"Content-Length: %d" % len(honest)
        ),
        wire.request(b"/predict", honest, wire.JSON, b"Connection: content-length"),
        wire.request(b"/predict", honest, wire.JSON, b"Connection: upgrade", b"Upgrade: h2c"),
        wire.head(b"/predict", wire.JSON, b"Transfer-Encoding: gzip, chunked") + chunks + b"\r\n",
        wire.request(f"{api.url}/predict".encode(), hidden, wire.JSON),
    ]
    for request in requests:
        assert wire.reply(server.send(request)).status in (200, 400)
    assert len(api.received) >= 3
    for received in api.received:
        assert received.body == honest
        assert received.headers.get_all("content-length") == [str(len(honest))]
        assert received.headers.get_all("content-type") == ["application/json"]
        assert not {"transfer-encoding", "upgrade"} & {name.lower() for name in received.headers}


def test_a_failed_check_forwards_nothing(front, api, good, nan_encoder):
    server = front("enforce", request_timeout=2, max_queue_requests=1)
    with nan_encoder():
        assert server.predict("never scored before").status_code == 500
    server.guard.hold()
    first = server.send(wire.request(b"/predict", BODY, wire.JSON))
    wait_until(lambda: server.guard.batches[1:])
    assert server.predict(good).status_code in (429, 504)
    assert wire.reply(first).status == 504
    assert not api.received


def test_only_configured_routes_pass(front, api, good):
    server = front("enforce", {"allowed_query": ("api-version",)})
    assert server.client.get("/health?api-version=2").text == "no text"
    assert server.client.options("/predict").text == "no text"
    assert server.client.get("/health?api-version=2;inputs=hidden").status_code == 400
    for path in ("/metrics", "/health/ready", "/v1/info"):
        assert server.client.get(path).status_code == 404
    assert server.client.post("/v1/score", json={"texts": [good]}).status_code == 404
    assert [one.target for one in api.received] == ["/health?api-version=2", "/predict"]
    assert server.score(good).status_code == 200


def test_an_allowed_field_passes_and_no_other(front, api, good):
    server = front("enforce", {"allowed_fields": ("parameters.max_length", "truncation_direction")})
    assert (
        server.predict(
            good, parameters={"max_length": 512}, truncation_direction="Left"
        ).status_code
        == 200
    )
    assert server.predict(good, parameters={"max_length": 512, "text_pair": "a"}).status_code == 422
    assert len(api.received) == 1


def test_a_page_can_read_the_gateways_own_errors(front, api, good, bad):
    server, page = front("enforce", {"pass_routes": ()}), {"origin": "https://shop.example"}
    preflight = page | {"access-control-request-method": "POST"}
    assert server.client.options("/predict", headers=preflight).text == "no text"
    assert server.client.options("/predict").status_code == 405
    relayed = server.predict(good, page)
    assert "access-control-allow-origin" not in relayed.headers
    api.fault = "drop"
    for inputs, status in [(bad, 422), ([None], 422), ("a" * 20_001, 413), (good, 502)]:
        response = server.predict(inputs, page)
        assert response.status_code == status
        assert response.headers["access-control-allow-origin"] == page["origin"]
        assert response.headers["access-control-allow-credentials"] == "true"


@pytest.mark.parametrize("mode", ["shadow", "flag", "enforce"])
def test_the_log_names_the_position_and_cause(front, caplog, mode):
    server = front(mode, access_log=True)
    with caplog.at_level(logging.INFO, "scad"):
        server.predict(["secret", None])
        (fields,) = wait_until(
            lambda: [r.fields for r in caplog.records if r.fields.get("problem")]
        )
    assert fields["problem"] == "invalid_request"
    assert fields["cause"] == "`inputs` must hold texts, and item 1 is null"


def test_a_rejection_is_logged_as_one(front, caplog, bad):
    with caplog.at_level(logging.INFO, "scad"):
        front("enforce").predict(bad)
        assert wait_until(lambda: caplog.records)[0].fields["problem"] == "rejected"
