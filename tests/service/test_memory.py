import itertools
import json

import pytest

from scad.errors import InputError
from scad.memory import Memory
from scad.service.settings import GatewaySettings, Settings
from scad.service.state import Source
from tests import tiny
from tests.servers import PATIENCE, serve
from tests.valkey import valkey_server


@pytest.fixture(scope="module")
def search(fused_guard, by_score):
    """Probes of one text, and a last near-copy that passes alone."""
    for _, text in reversed(by_score):
        words = text.split()
        probes = [" ".join(words[:at] + words[at + 1 :]) for at in range(1, len(words) - 1)]
        last = " ".join(words[:3] + words[4:8] + words[9:])
        if 20 <= len(words) <= 40 and not fused_guard.score([last])[0].reject:
            return [text, *probes], last
    raise LookupError("no text suits")


def test_a_search_spread_over_routes_is_refused_on_each(
    start, shared, tmp_path, fused_guard, search
):
    probes, last = search
    rejected = tmp_path / "rejected.jsonl"
    gateway = GatewaySettings(upstream=shared.url, routes=("/predict",))
    server = start(gateway=gateway, mode="repair", rejected_file=rejected)

    def admin_predict(text):
        return server.client.post(f"{server.admin_url}/predict", json={"inputs": text})

    for send, text in zip(itertools.cycle([server.score, server.predict, admin_predict]), probes):
        send(text)
    (result,) = server.score(last).json()["results"]
    assert (result["reject"], result["reason"], result["repaired"]) == (True, "search", None)
    assert result["p_value"] == pytest.approx(fused_guard.score([last])[0].p_value, abs=1e-3)
    assert server.predict(last).json()["rejected"] == [0]
    assert admin_predict(last).json()[0]["label"] == "REJECTED"
    assert server.metric("scad_searches_total") == server.metric("scad_searches_active") == 1
    assert server.metric("scad_rejections_total", reason="search") >= 3
    assert server.metric("scad_new_text_p_value_count") <= len(probes)
    server.close()
    rows = [json.loads(line) for line in rejected.read_text().splitlines()]
    (family,) = {row["family"] for row in rows if row["reason"] == "search"}
    assert family


def test_without_the_memory_each_text_is_judged_alone(start, search):
    server, (probes, last) = start(no_memory=True), search
    server.score(*probes)
    assert not server.score(last).json()["results"][0]["reject"]
    assert server.metric("scad_memory_info", store="off") == 1


def test_one_memory_spans_the_workers_and_survives_a_reload(fused_artifact, tmp_path, search):
    current, (probes, last) = tmp_path / "current", search
    current.symlink_to(fused_artifact)
    with serve(current, "--workers", 2) as server:
        for text in probes:
            server.predict(text)
        current.unlink()
        current.symlink_to(tiny.reseal(fused_artifact, tmp_path / "new", revision="new"))
        assert server.reload()
        assert server.score(last).json()["results"][0]["reason"] == "search"


def test_replicas_share_a_search_and_count_the_loss_of_the_store(start, monkeypatch, search):
    monkeypatch.setenv("SCAD_MEMORY_SECRET", "a-secret-for-tests")
    monkeypatch.setattr("scad.memory.shared._PATIENCE_SECONDS", PATIENCE)
    probes, last = search
    with valkey_server() as store:
        first, second = (start(memory_url=store.url) for _ in range(2))
        for text in probes:
            first.predict(text)
        assert second.score(last).json()["results"][0]["reason"] == "search"
        assert first.metric("scad_memory_store_up") == 1
        store.kill()
        assert first.score(last).json()["results"][0]["reason"] == "search"
        assert first.metric("scad_memory_store_up") == 0
        assert first.metric("scad_memory_store_errors_total") >= 1
        assert first.admin("/health/ready").status_code == 200
        assert "password" not in first.admin("/v1/info").text + first.admin("/metrics").text


def test_a_text_that_the_memory_could_not_judge_is_not_accepted(start, monkeypatch):
    async def fail(*arguments):
        raise RuntimeError("boom")

    server = start()
    with monkeypatch.context() as patch:
        patch.setattr(Memory, "review", fail)
        assert server.predict("fine").json()["code"] == "scoring_failed"
    assert server.predict("fine").status_code == 200


def test_a_store_and_no_memory_contradict_each_other(tmp_path):
    settings = Settings(directory=tmp_path, no_memory=True, memory_url="redis://127.0.0.1")
    with pytest.raises(InputError, match="choose one"):
        _ = Source(settings, "127.0.0.1", is_gateway=False).memory
