import collections

import pytest
from prometheus_client.parser import text_string_to_metric_families


def series(server):
    families = text_string_to_metric_families(server.admin("/metrics").text)
    return {(one.name, *one.labels.items()) for family in families for one in family.samples}


def test_every_scrape_counts_every_request(start, fused_guard, demo_texts, bad):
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
    tokens = sum(verdict.tokens for verdict in fused_guard.score(server.guard.scored))
    assert server.metric("scad_batch_tokens_sum") == tokens
    assert server.metric("scad_batch_windows_sum") == 100
    rejected = sum(one["reject"] for one in results)
    assert server.metric("scad_rejections_total", reason="tampered") == rejected
    assert server.metric("scad_actions_total", caller="(none)", action="reported") == rejected
    assert server.metric("scad_actions_total", action="accepted") == 100 - rejected
    assert server.metric("scad_queue_size") == 0
    assert server.metric("scad_info", artifact=fused_guard.artifact.manifest.id) == 1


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


def test_callers_have_a_bounded_number_of_series_and_listed_ones_always_their_own(
    start, tmp_path, good
):
    (tmp_path / "policy.toml").write_text('[callers]\nlisted = "shadow"')
    server = start(caller_header="X-Caller", policy_file=tmp_path / "policy.toml")
    odd = 'a"b\\c} 1'
    for caller in [odd, *map(str, range(149)), "listed"]:
        server.predict(good, {"x-caller": caller})
    callers = {dict(labels).get("caller") for _, *labels in series(server)}
    assert callers == {None, "(none)", "(other)", "listed", odd, *map(str, range(99))}
    assert server.metric("scad_actions_total", caller="(other)") == 50
    assert server.metric("scad_actions_total", caller="listed") == 1


def test_repeated_texts_count_once_as_new(start, monkeypatch):
    monkeypatch.setattr("scad.service.metrics.verdicts.RECENT_TEXTS", 2)
    server = start()
    server.score("ok", "a", "ok", "b", "ok", "a")
    assert server.metric("scad_p_value_count") == 6
    assert server.metric("scad_new_text_p_value_count") == 4
