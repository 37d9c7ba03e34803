import json

from scad.policy import sha256
from tests import tiny
from tests.servers import gateway, serve, wait_until
from tests.service import wire

PARTIAL = {"partial_batches": True}
KEY = "mobile-key-0123456789"


def test_the_repair_is_forwarded_and_every_other_byte_stays(front, api, good, typo, repaired):
    server = front("repair")

    def body(text):
        return f'{{ "n" :1.50, "inputs": [{json.dumps(good)} ,{json.dumps(text)}]}}\n'.encode()

    headers = (
        wire.JSON,
        b"Content-MD5: stale",
        b"X-Scad-Repaired: 0",
        b"Origin: https://a.example",
    )
    reply = wire.reply(server.send(wire.request(b"/predict", body(typo), *headers)))
    wire.reply(server.send(wire.request(b"/predict", body(good), *headers)))
    changed, untouched = api.received
    assert (changed.body, untouched.body) == (body(repaired.text), body(good))
    assert changed.headers.get_all("x-scad-repaired") == ["1"]
    assert "x-scad-repaired" not in untouched.headers
    assert [one.headers["content-md5"] for one in api.received] == [None, "stale"]
    assert reply.json()[1]["label"] == repaired.label.lower()
    assert reply.headers["x-scad-repaired"] == "1"
    assert "x-scad-repaired" in reply.headers["access-control-expose-headers"]
    assert server.metric("scad_gateway_requests_total", outcome="repaired") == 1
    assert server.metric("scad_gateway_labels_total", result="agree") == 4


def test_what_cannot_be_repaired_is_refused_and_enforce_repairs_nothing(front, api, bad, typo):
    assert front("repair").predict([typo, bad]).json()["rejected"] == [1]
    assert front("enforce").predict([typo, bad]).json()["rejected"] == [0, 1]
    assert not api.received


def test_a_batch_of_32_with_one_attack_is_answered_31_times(front, api, by_score, bad):
    server = front("enforce", PARTIAL)
    honest = [text for _, text in by_score[-31:]]
    response = server.predict([*honest[:5], bad, *honest[5:]])
    (received,) = api.received
    assert json.loads(received.body) == {"inputs": honest}
    labels = api.classify(received.body)
    assert response.json() == [*labels[:5], {"label": "REJECTED"}, *labels[5:]]
    assert response.headers["x-scad-rejected"] == "5"
    assert server.metric("scad_gateway_requests_total", outcome="partial") == 1
    assert server.metric("scad_gateway_labels_total", result="agree") == 31


def test_each_side_is_told_positions_in_the_batch_that_it_saw(
    front, api, good, bad, typo, repaired
):
    response = front("repair", PARTIAL).predict([bad, good, typo])
    (received,) = api.received
    assert json.loads(received.body)["inputs"] == [good, repaired.text]
    assert (received.headers["x-scad-repaired"], response.headers["x-scad-repaired"]) == ("1", "2")


def test_a_batch_that_cannot_be_split_or_joined_gets_an_error(front, api, good, bad):
    server = front("enforce", PARTIAL)
    assert server.predict([bad, bad]).json()["rejected"] == [0, 1]
    assert server.predict([good, bad], ids=[7, 8]).json()["rejected"] == [1]
    assert not api.received
    api.fault = "lose"
    assert server.predict([good, bad, good]).status_code == 502


def test_from_shadow_to_repair_for_one_caller_and_then_all(
    fused_artifact, tmp_path, good, bad, typo, repaired
):
    mode, policy, clients, rejected = (
        tmp_path / name for name in ("mode", "policy.toml", "clients", "rejected.jsonl")
    )
    mode.write_text("shadow")
    policy.write_text("")
    clients.write_text(f"mobile {KEY}")
    flags = ["--mode-file", mode, "--policy-file", policy, "--client-key-file", clients]
    flags += ["--rejected-file", rejected, "--drain-delay", 0]
    mobile = {"authorization": f"Bearer {KEY}"}
    with (
        serve(fused_artifact, "--mode", "shadow") as upstream,
        gateway(fused_artifact, upstream.url, *flags) as server,
    ):

        def label(headers=None):
            return server.predict(typo, headers).json()[0]["label"]

        assert server.predict([good, bad]).content == upstream.predict([good, bad]).content
        assert label(mobile) != repaired.label
        wait_until(lambda: server.metric("scad_gateway_labels_total", result="agree") == 3)
        wait_until(lambda: rejected.read_text().count("\n") == 2)

        review = tiny.scad("review", rejected, "--report", tmp_path / "review.html")
        assert "mobile" in review.stdout
        assert sha256(bad) in (tmp_path / "review.html").read_text()

        policy.write_text('[callers]\nmobile = "repair"')
        assert server.reload()
        assert label(mobile) == repaired.label != label()
        assert label([*mobile.items(), ("authorization", "Bearer other")]) == repaired.label
        assert server.predict(bad, mobile).status_code == 422

        mode.write_text("repair")
        policy.write_text(f'allow_sha256 = ["{sha256(bad)}"]')
        assert server.reload()
        assert label() == repaired.label
        assert server.predict(bad).status_code == 200

        upstream.process.kill()
        upstream.process.wait()
        assert server.predict(good).status_code == 502
        server.process.terminate()
        assert server.process.wait() == 0
