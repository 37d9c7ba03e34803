"""Two gateways before a real API, scraped by a real Prometheus."""

import json
import math
import re
from collections import Counter
from string import Template
from types import SimpleNamespace

import pytest

from tests.deploy.manifests import ADAPTER_RULE
from tests.deploy.programs import ROOT, RULES, program, run
from tests.deploy.prometheus import prometheus
from tests.misspelling import misspelt
from tests.servers import gateway, serve, wait_until

PANELS = json.loads((ROOT / "docker/grafana/dashboards/scad.json").read_text())["panels"]
VARIABLES = {"namespace": ".*", "job": ".*", "window": "10m"}
GRAFANA = {"__rate_interval": "10m", "__range": "1h"}


def send(server, texts, counted, caller="web", size=20):
    for start in range(0, len(texts), size):
        batch = texts[start : start + size]
        response = server.predict(batch, {"X-Caller": caller})
        assert response.status_code in (200, 422)
        refused = response.json()["rejected"] if response.status_code == 422 else []
        repaired = re.findall(r"\d+", response.headers.get("X-Scad-Repaired", ""))
        counted.update(texts=len(batch), rejected=len(refused + repaired), repaired=len(repaired))


@pytest.fixture(scope="module")
def watched(fused_artifact, fused_guard, demo_texts, tmp_path_factory):
    program("prometheus")
    texts = [*demo_texts[:400], *map(misspelt, demo_texts[400:500])]
    verdicts = dict(zip(texts, fused_guard.score(texts), strict=True))
    rejected = [text for text in texts if verdicts[text].reject]
    policy = tmp_path_factory.mktemp("policy") / "policy.toml"
    policy.write_text('[callers]\napp = "repair"')
    flags = "--mode", "enforce", "--caller-header", "X-Caller", "--policy-file", policy
    with (
        serve(fused_artifact, "--mode", "shadow", "--no-memory") as api,
        gateway(fused_artifact, api.url, *flags) as first,
        gateway(fused_artifact, api.url, *flags) as second,
        prometheus({"scad": [first.admin_url, second.admin_url]}, "500ms") as watcher,
    ):
        # Unequal loads and rates, so that a mean of the replicas' rates would be far off.
        counted = Counter()
        send(first, [text for text in texts if text not in rejected], counted)
        for _ in range(2):  # a caller's series may begin with its first request
            send(second, rejected, counted)
            send(second, rejected, counted, "app", size=1)
            wait_until(lambda: watcher.total("scad_texts_total") >= counted["texts"])
        assert second.client.post("/predict", content=b"not JSON").is_client_error
        wait_until(lambda: watcher.total("scad_errors_total") >= 1)
        # increase() stretches each series by up to one scrape; over ten that is a small error.
        wait_until(lambda: watcher.total("min(count_over_time(up[1h]))") > 10)
        yield SimpleNamespace(watcher=watcher, counted=counted, api=api, gateway=first)


def expression(target):
    return Template(target["expr"]).substitute(VARIABLES | GRAFANA)


def ask(watched, target):
    return [value for _, value in watched.watcher.query(expression(target))]


@pytest.mark.parametrize("panel", PANELS, ids=lambda panel: panel["title"])
def test_every_query_returns_data(watched, panel):
    for target in panel["targets"]:
        assert any(map(math.isfinite, ask(watched, target))), target["expr"]


def test_the_rejection_rate_is_what_the_clients_counted(watched, fused_guard):
    counted, watcher = watched.counted, watched.watcher
    assert watcher.total("scad_texts_total") == counted["texts"]
    assert watcher.total('scad_texts_total{verdict="reject"}') == counted["rejected"] > 0
    for panel in PANELS[:2]:
        (rejected,), (promised,) = (ask(watched, target) for target in panel["targets"])
        assert rejected == pytest.approx(counted["rejected"] / counted["texts"], rel=0.12)
        assert promised == pytest.approx(fused_guard.artifact.manifest.false_alarm_rate, rel=0.01)


def test_repairs_are_shown_under_their_caller(watched):
    counted, watcher = watched.counted, watched.watcher
    assert watcher.total('scad_actions_total{action="repaired"}') == counted["repaired"] > 0
    (panel,) = (panel for panel in PANELS if panel["title"] == "Top callers: share repaired")
    ((labels, share),) = watcher.query(expression(panel["targets"][0]))
    sent = watcher.total('scad_actions_total{caller="app"}')
    assert (labels, share) == (
        {"caller": "app"},
        pytest.approx(counted["repaired"] / sent, rel=0.5),
    )


def test_the_gpu_autoscalers_query_gives_each_replicas_load(watched):
    query = ADAPTER_RULE["metricsQuery"].replace("<<.GroupBy>>", "instance")
    loads = watched.watcher.query(query.replace("<<.LabelMatchers>>", 'job="scad"'))
    assert [0 < load < 1 for _, load in loads] == [True, True]
    assert watched.watcher.query(ADAPTER_RULE["seriesQuery"].partition("{")[0])


def test_the_alerts_read_series_that_exist(watched):
    selectors = set(re.findall(r"(?<![:\w])scad_\w+(?:\{.*?\})?", RULES.read_text()))
    assert "scad_calibration_texts" in selectors
    for selector in selectors:
        assert watched.watcher.query(selector), selector
    for edge in set(re.findall(r'le="[^"]+"', RULES.read_text())):
        assert watched.watcher.query(f"scad_new_text_p_value_bucket{{{edge}}}"), edge
    for metric, label, values in re.findall(r'(scad_\w+)\{.*?(\w+)=~"([^"]+)"', RULES.read_text()):
        for value in values.split("|"):
            assert watched.watcher.query(f'{metric}{{{label}="{value}"}}'), value


def test_promtool_finds_no_fault_in_the_metrics(watched):
    for server in (watched.api, watched.gateway):
        metrics = server.admin("/metrics").text
        assert "scad_texts_total" in metrics
        run("promtool", "check", "metrics", stdin=metrics)
