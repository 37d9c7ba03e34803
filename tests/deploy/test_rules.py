"""The alerts, through `promtool test rules`, on series that grow steadily on two replicas."""

import re

import pytest
import yaml

from tests.deploy.programs import ROOT, RULES, run

ALERTS = [
    rule
    for group in yaml.safe_load(RULES.read_text())["groups"]
    for rule in group["rules"]
    if "alert" in rule
]
REPLICAS = ("a", "b")
MINUTES = 200


def counter(name, per_minute, start=0, **labels):
    """Counts `per_minute` over both replicas, from minute `start` on."""
    step = per_minute / len(REPLICAS)
    return series(name, f"0+0x{start} {step}+{step}x{MINUTES - start}", **labels)


def gauge(name, value, replicas=REPLICAS, **labels):
    return series(name, f"{value}+0x{MINUTES}", replicas, **labels)


def series(name, values, replicas=REPLICAS, **labels):
    shared = "".join(f', {key}="{value}"' for key, value in ({"job": "scad"} | labels).items())
    return [
        {"series": f'{name}{{instance="{replica}"{shared}}}', "values": values}
        for replica in replicas
    ]


def traffic(texts=500, tail=0.01, lower=0.5, promised=0.01, rejected=None, calibration=2000):
    """A minute's texts: the share with p <= 0.01, and that of the bulk with p <= 0.55."""
    below_bulk = tail + (1 - tail) * 0.09 / 0.99
    shares = {0.01: tail, 0.1: below_bulk, 0.55: below_bulk + (1 - below_bulk) * lower, "+Inf": 1}
    rejected = promised if rejected is None else rejected
    return [
        *(
            each
            for le, share in shares.items()
            for each in counter("scad_new_text_p_value_bucket", texts * share, le=le)
        ),
        *counter("scad_new_text_p_value_count", texts),
        *counter("scad_texts_total", texts * rejected, verdict="reject"),
        *counter("scad_texts_total", texts * (1 - rejected), verdict="accept"),
        *counter("scad_promised_rejections_total", texts * promised),
        *counter("scad_requests_total", texts),
        *counter("scad_gateway_requests_total", texts, outcome="accepted"),
        *counter("scad_gateway_labels_total", texts, result="agree"),
        *gauge("scad_calibration_texts", calibration),
        *gauge("scad_lanes", 2),
        *gauge("up", 1),
    ]


def errors(per_minute, reason):
    return counter("scad_errors_total", per_minute, reason=reason)


def busy(share):
    return counter("scad_stage_duration_seconds_sum", 4 * 60 * share, stage="inference")


def burst(texts):
    """Attacks in the last minutes only, which an hour's average would hide."""
    start = MINUTES - 10
    return counter("scad_new_text_p_value_count", texts, start, part="burst") + [
        each
        for le in (0.01, 0.1, 0.55, "+Inf")
        for each in counter("scad_new_text_p_value_bucket", texts, start, le=le, part="burst")
    ]


def searches(per_minute, start=0):
    return counter("scad_rejections_total", per_minute, start, reason="search")


def caller(name, texts, **shares):
    """A minute's texts of one caller, and the share that meets each action but acceptance."""
    shares["accepted"] = 1 - sum(shares.values())
    return [
        each
        for action, share in shares.items()
        for each in counter("scad_actions_total", texts * share, caller=name, action=action)
    ]


def store(values):
    """Whether one replica reaches the store; the other always does."""
    return series("scad_memory_store_up", values, ["a"]) + gauge("scad_memory_store_up", 1, ["b"])


def up(values, replicas=REPLICAS):
    return series("up", values, replicas)


CASES = {
    "honest": (traffic() + busy(0.7), []),
    "honest at a rate of 10%": (traffic(promised=0.1, rejected=0.115), []),
    "honest at a rate of 0.1%": (traffic(promised=0.001, calibration=5000), []),
    "a rough calibration": (traffic(tail=0.04, lower=0.65, promised=0.05, calibration=100), []),
    "idle": (traffic(texts=0), []),
    "quiet and all wrong": (
        traffic(texts=0.5, tail=0.5, lower=0.9, rejected=0.5)
        + errors(0.5, "internal")
        + errors(0.5, "overloaded")
        + counter("scad_gateway_upstream_errors_total", 0.5),
        [],
    ),
    "attack": (traffic(tail=0.05), ["ScadAttackBurst"]),
    "short attack": (traffic() + burst(25), ["ScadAttackBurst"]),
    "attack on a slow service": (traffic(texts=20, tail=0.05), ["ScadAttackBurst"]),
    "drift up": (traffic(lower=0.65), ["ScadTrafficDrift"]),
    "drift down": (traffic(lower=0.35), ["ScadTrafficDrift"]),
    "drift on a quiet service": (traffic(texts=10, lower=0.7, tail=0.1), ["ScadTrafficDrift"]),
    "drift that lifts the tail a little": (traffic(tail=0.04, lower=0.85), ["ScadTrafficDrift"]),
    "nothing but attacks": (traffic(tail=1), ["ScadAttackBurst"]),
    "drift hides no attack": (
        traffic(tail=0.1, lower=0.7),
        ["ScadAttackBurst", "ScadTrafficDrift"],
    ),
    "one rejected text, repeated": (traffic(rejected=0.3), ["ScadRejectionsAbovePromise"]),
    "honest templates": (traffic() + searches(2.5), []),
    "tampered texts are no search": (
        traffic() + counter("scad_rejections_total", 50, reason="tampered"),
        [],
    ),
    "searches just begun": (traffic() + searches(25, MINUTES - 10), ["ScadSearchInProgress"]),
    "a long search": (
        traffic(rejected=0.06) + searches(25),
        ["ScadRejectionsAbovePromise", "ScadSearchInProgress"],
    ),
    "one search on a quiet service": (traffic(texts=5) + searches(3), ["ScadSearchInProgress"]),
    "a few near-copies on a quiet service": (traffic(texts=5) + searches(1), []),
    "honest callers": (
        traffic()
        + caller("web", 490, refused=0.005, repaired=0.005, allowed=0.2)
        + caller("rare", 1, refused=0.3, repaired=0.3),
        [],
    ),
    "an honest caller at a rate of 10%": (
        traffic(promised=0.1) + caller("web", 500, refused=0.15),
        [],
    ),
    "a small caller rejected": (
        traffic() + caller("web", 490, refused=0.005) + caller("app", 10, shadowed=0.2),
        ["ScadCallerRejected"],
    ),
    "no caller has a name": (
        traffic(rejected=0.2) + caller("(none)", 500, refused=0.2),
        ["ScadRejectionsAbovePromise"],
    ),
    "a small caller repaired": (traffic() + caller("app", 10, repaired=0.2), ["ScadManyRepairs"]),
    "the store restarts": (traffic() + store(f"1+0x{MINUTES - 4} 0 1 1 1"), []),
    "the store is down": (traffic() + store(f"1+0x{MINUTES - 12} 0+0x12"), ["ScadMemoryStoreDown"]),
    "the store comes and goes": (
        traffic() + store(" ".join("10" * MINUTES)),
        ["ScadMemoryStoreDown"],
    ),
    "a shared memory": (traffic() + gauge("scad_memory_info", 1, store="shared"), []),
    "one replica with its own memory": (
        traffic() + gauge("scad_memory_info", 1, ["a"], store="local"),
        [],
    ),
    "replicas with their own memories": (
        traffic() + gauge("scad_memory_info", 1, store="local"),
        ["ScadMemoryNotShared"],
    ),
    "clients' faults": (traffic() + errors(200, "invalid_request"), []),
    "rare faults": (traffic() + errors(3, "internal"), []),
    "faults": (traffic() + errors(10, "scoring_failed"), ["ScadErrors"]),
    "shedding": (traffic() + errors(10, "overloaded"), ["ScadOverloaded"]),
    "saturated": (traffic() + busy(0.95), ["ScadSaturated"]),
    "upstream": (
        traffic() + counter("scad_gateway_upstream_errors_total", 10),
        ["ScadUpstreamErrors"],
    ),
    "unchecked": (
        traffic() + counter("scad_gateway_unchecked_total", 50),
        ["ScadUncheckedTraffic"],
    ),
    "rounding": (traffic() + counter("scad_gateway_labels_total", 3, result="disagree"), []),
    "another model": (
        traffic() + counter("scad_gateway_labels_total", 30, result="disagree"),
        ["ScadLabelDisagreement"],
    ),
    "reload": (
        traffic() + counter("scad_reloads_total", 1, MINUTES - 2, result="failed"),
        ["ScadReloadFailed"],
    ),
    "one replica down": (up(f"1+0x{MINUTES}", ["a"]) + up(f"0+0x{MINUTES}", ["b"]), []),
    "all down": (up(f"1+0x100 0+0x{MINUTES}"), ["ScadDown"]),
    "pods gone beside another guard": (
        up("1+0x100 stale") + series("up", f"1+0x{MINUTES}", job="scad-other"),
        ["ScadDown"],
    ),
    "never scraped": (series("up", f"1+0x{MINUTES}", job="other"), ["ScadDown"]),
}


@pytest.mark.parametrize("case", CASES)
def test_exactly_the_right_alerts_fire(case, tmp_path):
    inputs, alerts = CASES[case]
    check = {
        "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
        "eval_time": f"{MINUTES}m",
        "exp_samples": [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in alerts],
    }
    test = {"interval": "1m", "input_series": inputs, "promql_expr_test": [check]}
    file = tmp_path / "test.yml"
    suite = {"rule_files": [str(RULES)], "evaluation_interval": "2m", "tests": [test]}
    file.write_text(yaml.safe_dump(suite))
    assert "SUCCESS" in run("promtool", "test", "rules", file)


def test_every_alert_has_a_case_and_a_runbook():
    names = {alert["alert"] for alert in ALERTS}
    assert names == {name for _, alerts in CASES.values() for name in alerts}
    headings = re.findall(r"^### (Scad\w+)$", (ROOT / "docs/monitoring.md").read_text(), re.M)
    assert names == set(headings)
    for alert in ALERTS:
        assert alert["annotations"]["runbook"] == f"docs/monitoring.md#{alert['alert'].lower()}"


def test_the_demo_configuration_is_valid():
    assert "SUCCESS" in run("promtool", "check", "config", RULES.with_name("prometheus.yml"))


def test_kubernetes_has_the_same_rules():
    copy = yaml.safe_load((ROOT / "k8s/components/monitoring/rules.yaml").read_text())
    assert copy["spec"] == yaml.safe_load(RULES.read_text()), "run copy-rules.sh"
