import json
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import binomtest

from scad.errors import InputError
from scad.evaluation.cases import Attempt, Cases
from scad.evaluation.decision import decide
from scad.evaluation.shares import share_of
from scad.verdict import Repaired, Verdict
from tests import tiny
from tests.pages import Page

# Each text's p-value and label, and those of its repair.
TEXTS = {
    "plain": (0.5, "good", None),
    "odd": (0.03, "good", None),
    "typo": (0.005, "bad", (0.5, "good")),
    "failed attack": (0.5, "good", None),
    "missed attack": (0.5, "bad", None),
    "swap": (0.005, "bad", None),
    "misspelt": (0.005, "bad", (0.03, "good")),
    "badly repaired": (0.005, "bad", (0.5, "bad")),
}


@dataclass
class Scripted:
    rate: float = 0.01
    classifier = SimpleNamespace(labels=("bad", "good"))
    artifact = SimpleNamespace(manifest=SimpleNamespace(false_alarm_rate=0.01))

    def at_rate(self, rate):
        if rate < 0.002:
            raise InputError("too few texts")
        return Scripted(rate)

    def score(self, texts):
        return [self._verdict(*TEXTS[text]) for text in texts]

    def _verdict(self, p_value, label, repair):
        reject = p_value <= self.rate
        passes = reject and repair and repair[0] > self.rate
        repaired = Repaired("", repair[1], 1, ()) if passes else None
        return Verdict(reject, 0, p_value, label, 1, 0, 0, 0, 0, (), (), repaired=repaired)


def test_each_figure_counts_what_the_sender_would_get():
    honest, attacks = list(TEXTS)[:3], list(TEXTS)[3:]
    attempts = [Attempt(text, None, 1) for text in attacks]
    cases = Cases(honest, {}, {}, [*honest, "plain", "odd"], attempts)
    decision = decide(Scripted(), cases, [0.05, 0.001, 0.002])

    def counts(row):
        return [(cell["count"], cell["of"]) for cell in row.values() if isinstance(cell, dict)]

    # Honest refused and relabelled; attacks stopped, given no wrong label, and answered right.
    assert counts(decision["no_guard"]) == [(0, 5), (0, 5), (0, 4), (1, 5), (1, 5)]
    assert {(row["rate"], row["mode"]): counts(row) for row in decision["rows"]} == {
        (0.002, "enforce"): [(0, 5), (0, 5), (0, 4), (1, 5), (1, 5)],
        (0.002, "repair"): [(0, 5), (0, 5), (0, 4), (1, 5), (1, 5)],
        (0.01, "enforce"): [(1, 5), (0, 5), (3, 4), (4, 5), (1, 5)],
        (0.01, "repair"): [(0, 5), (1, 5), (2, 4), (3, 5), (2, 5)],
        (0.05, "enforce"): [(3, 5), (0, 5), (3, 4), (4, 5), (1, 5)],
        (0.05, "repair"): [(2, 5), (1, 5), (2, 4), (3, 5), (1, 5)],
    }
    assert decision["rates_too_low"] == [0.001]


@pytest.mark.parametrize("count", [0, 3, 40])
def test_independent_texts_get_the_exact_interval_and_repeats_do_not_narrow_it(count):
    hits = [number < count for number in range(40)]
    exact = binomtest(count, 40).proportion_ci()
    for repeats in (1, 7):
        share = share_of(hits * repeats, list(range(40)) * repeats)
        assert (share.low, share.high) == pytest.approx((exact.low, exact.high))


def test_the_interval_holds_when_attacks_on_one_original_agree():
    rng, held = np.random.default_rng(0), 0
    for _ in range(300):
        groups = np.repeat(np.arange(60), rng.integers(1, 12, 60))
        share = share_of((rng.random(60) < 0.3)[groups].tolist(), groups.tolist())
        held += share.low <= 0.3 <= share.high
    assert held >= 0.93 * 300


def test_with_no_attacks_it_makes_its_own_and_opens_with_the_decision(
    fused_artifact, fused_guard, demo_texts, tmp_path
):
    honest = demo_texts[1000:1030]
    clean = tmp_path / "clean.csv"
    quoted = (text.replace('"', '""') for text in honest)
    clean.write_text("".join(f'"{text}",1\n' for text in quoted), encoding="utf-16")
    (tmp_path / "synonyms.json").write_text('{"good": ["decent"], "great": ["large"]}')
    result = tiny.scad(
        *("evaluate", fused_artifact, "--clean", clean, "--baseline", "none", "--threads", 1),
        *(
            "--encoding",
            "utf-16",
            "--no-header",
            "--text-field",
            1,
            "--rate",
            0.2,
            "--rate",
            1e-5,
        ),
        *("--synonyms", tmp_path / "synonyms.json"),
        *("--json", tmp_path / "out.json", "--report", tmp_path / "out.html"),
    )
    assert result.exit_code == 0, result.stderr
    results = json.loads((tmp_path / "out.json").read_text())
    decision = results["decision"]
    enforce, repair, wider, _ = decision["rows"]
    assert (enforce["rate"], repair["mode"], wider["rate"]) == (0.05, "repair", 0.2)
    assert decision["rates_too_low"] == [1e-5]

    verdicts = fused_guard.score(honest)
    assert enforce["honest_refused"]["count"] == sum(v.reject for v in verdicts)
    assert repair["honest_refused"]["count"] == sum(v.reject and not v.repaired for v in verdicts)
    assert {"deepwordbug", "disguise"} <= set(results["attacks"])
    bare, guarded, strict = (
        row["accuracy_under_attack"]["share"] for row in (decision["no_guard"], enforce, wider)
    )
    assert 0 < bare < guarded <= strict
    assert repair["answered_right"]["share"] > bare >= enforce["answered_right"]["share"]

    opening = "At the artifact's rate of 5%, enforce refuses"
    assert result.stdout.startswith(opening)
    page = Page((tmp_path / "out.html").read_text()).words
    assert page.index(opening) < page.index("Accuracy under attack") < page.index("AUC")
    assert "made for this run" in page
