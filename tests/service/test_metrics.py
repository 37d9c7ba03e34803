import collections

import pytest
from prometheus_client.parser import text_string_to_metric_families


def series(server):
    families = text_string_to_metric_families(server.admin("/metrics").text)
    return {(one.name, *one.labels.items()) for family in families for one in family.samples}


def test_every_scrape_counts_every_request(start, tiny_guard, demo_texts, bad):
    server = start()
    results = [server.score(text).json()["results"][0] for text in [bad, *demo_texts[:99]]]
    for _ in range(3):
        assert server.metric("scad_requests_total") == 100
        assert server.metric("scad_requests_total", route="/v1/score", status="200") == 100
        assert server.metric("scad_texts_total") == 100

    verdicts = [("reject" if one["reject"] else "accept", one["label"]) for one in results]
    for (verdict, label), count in collections.Counter(verdicts).items():
        assert server.metric("scad_texts_total", verdict=verdict, label=label) == count
    for subspace, count in collections.Counter(one["subspace"] for one in results).items():
        assert server.metric("scad_subspace_texts_total", subspace=str(subspace)) == count
    for edge in (0.01, 0.1, 0.55):
        count = sum(one["p_value"] <= edge for one in results)
        assert server.metric("scad_p_value_bucket", le=str(edge)) == count
    assert server.metric("scad_score_sum") == pytest.approx(sum(one["score"] for one in results))
    assert server.metric("scad_promised_rejections_total") == pytest.approx(5)
    assert server.metric("scad_stage_duration_seconds_count", stage="queue") == 100
    tokens = sum(len(window) for batch in server.guard.batches for window in batch)
    assert server.metric("scad_batch_tokens_sum") == tokens
    assert server.metric("scad_queue_size") == 0
    assert server.metric("scad_info", artifact=tiny_guard.artifact.manifest.id) == 1


def test_traffic_adds_no_series(start, good, bad):
    server = start()
    before = series(server)
    server.score(good, bad)
    server.client.post("/predict", json={})
    for number in range(20):
        server.client.get(f"/unknown/{number}")
    assert series(server) == before
    assert server.metric("scad_requests_total", route="other", status="404") == 20
    assert server.metric("scad_errors_total", reason="invalid_request") == 1


def test_repeated_texts_count_once_as_new(start, monkeypatch):
    monkeypatch.setattr("scad.service.metrics.RECENT_TEXTS", 2)
    server = start()
    server.score("ok", "a", "ok", "b", "ok", "a")
    assert server.metric("scad_p_value_count") == 6
    assert server.metric("scad_new_text_p_value_count") == 4
