"""Two gateways before a real API, scraped by a real Prometheus."""

import json
import math
import re
from collections import Counter
from string import Template
from types import SimpleNamespace

import pytest

from tests.deploy.programs import ROOT, RULES, program, run
from tests.deploy.prometheus import prometheus
from tests.servers import gateway, serve, wait_until

PANELS = json.loads((ROOT / "docker/grafana/dashboards/scad.json").read_text())["panels"]
VARIABLES = {"namespace": ".*", "job": ".*", "window": "10m"}
GRAFANA = {"__rate_interval": "10m", "__range": "1h"}


def send(server, texts, counted):
    for start in range(0, len(texts), 20):
        batch = texts[start : start + 20]
        response = server.client.post("/predict", json={"inputs": batch})
        assert response.status_code in (200, 422)
        rejected = response.json()["rejected"] if response.status_code == 422 else []
        counted.update(texts=len(batch), rejected=len(rejected))


@pytest.fixture(scope="module")
def watched(tiny_artifact, demo_texts):
    program("prometheus")
    with (
        serve(tiny_artifact, "--mode", "shadow") as api,
        gateway(tiny_artifact, api.url, "--mode", "enforce") as first,
        gateway(tiny_artifact, api.url, "--mode", "enforce") as second,
        prometheus({"scad": [first.admin_url, second.admin_url]}, "500ms") as watcher,
    ):
        texts = demo_texts[:500]
        verdicts = [
            result["reject"]
            for start in range(0, len(texts), 100)
            for result in api.score(*texts[start : start + 100]).json()["results"]
        ]
        rejected = [text for text, reject in zip(texts, verdicts, strict=True) if reject]
        accepted = [text for text in texts if text not in rejected]
        # Unequal loads and rates, so that a mean of the replicas' rates would be far off.
        counted = Counter()
        send(first, accepted, counted)
        send(second, rejected * 2, counted)
        assert second.client.post("/predict", content=b"not JSON").is_client_error
        wait_until(lambda: watcher.total("scad_errors_total") >= 1)
        wait_until(lambda: watcher.total("scad_texts_total") >= counted["texts"])
        # increase() stretches each series by up to one scrape; over ten that is a small error.
        wait_until(lambda: watcher.total("min(count_over_time(up[1h]))") > 10)
        yield SimpleNamespace(watcher=watcher, counted=counted, api=api, gateway=first)


def ask(watched, target):
    expression = Template(target["expr"]).substitute(VARIABLES | GRAFANA)
    return [value for _, value in watched.watcher.query(expression)]


@pytest.mark.parametrize("panel", PANELS, ids=lambda panel: panel["title"])
def test_every_query_returns_data(watched, panel):
    for target in panel["targets"]:
        assert any(map(math.isfinite, ask(watched, target))), target["expr"]


def test_the_rejection_rate_is_what_the_clients_counted(watched, tiny_guard):
    counted, watcher = watched.counted, watched.watcher
    assert watcher.total("scad_texts_total") == counted["texts"]
    assert watcher.total('scad_texts_total{verdict="reject"}') == counted["rejected"] > 0
    for panel in PANELS[:2]:
        (rejected,), (promised,) = (ask(watched, target) for target in panel["targets"])
        assert rejected == pytest.approx(counted["rejected"] / counted["texts"], rel=0.12)
        assert promised == pytest.approx(tiny_guard.artifact.manifest.false_alarm_rate, rel=0.01)


def test_the_alerts_read_series_that_exist(watched):
    selectors = set(re.findall(r"(?<![:\w])scad_\w+(?:\{.*?\})?", RULES.read_text()))
    assert "scad_calibration_texts" in selectors
    for selector in selectors:
        assert watched.watcher.query(selector), selector
    for edge in set(re.findall(r'le="[^"]+"', RULES.read_text())):
        assert watched.watcher.query(f"scad_new_text_p_value_bucket{{{edge}}}"), edge
    for reasons in re.findall(r'reason=~"([^"]+)"', RULES.read_text()):
        for reason in reasons.split("|"):
            assert watched.watcher.query(f'scad_errors_total{{reason="{reason}"}}'), reason


def test_promtool_finds_no_fault_in_the_metrics(watched):
    for server in (watched.api, watched.gateway):
        metrics = server.admin("/metrics").text
        assert "scad_texts_total" in metrics
        run("promtool", "check", "metrics", stdin=metrics)
