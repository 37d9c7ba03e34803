import json

import numpy as np
import pytest
from click.testing import CliRunner

from scad.cli import main
from scad.evaluation.attack_files import Attack
from scad.evaluation.baselines.catalog import Baselines
from scad.evaluation.baselines.fgws import Fgws
from scad.evaluation.cases import Cases
from scad.evaluation.decision import decide
from scad.evaluation.names import BASELINES, GUARD
from scad.evaluation.report import render_report
from scad.evaluation.run import Evaluation
from scad.evaluation.table import format_results
from scad.pages.marks import Run, changes
from scad.verdict import Suspect, Verdict
from tests import tiny
from tests.pages import MARKUP, Page


def scad(*arguments):
    return CliRunner().invoke(main, [*map(str, arguments), "--threads", "1"])


@pytest.fixture(scope="module")
def files(tmp_path_factory, tiny_artifact, demo_texts):
    folder = tmp_path_factory.mktemp("evaluation")
    for name, texts in (("test", demo_texts[990:1070]), ("train", demo_texts[1070:1120])):
        source = tiny.write_texts(folder / f"{name}.jsonl", texts)
        out = folder / f"{name}-attacks.jsonl"
        flags = ("--recipe", "deepwordbug", "--keep-failed", "--max-queries", 20, "--out", out)
        assert scad("attack", tiny_artifact, source, *flags).exit_code == 0
    return folder


def test_every_detector_is_measured_on_texts_that_none_has_seen(
    files, tiny_artifact, tiny_guard, demo_texts
):
    result = scad(
        *("evaluate", tiny_artifact, "--clean", files / "test.jsonl", "--include-failed"),
        *("--attacks", files / "test-attacks.jsonl", "--train-clean", files / "train.jsonl"),
        *("--train-attacks", files / "train-attacks.jsonl"),
        *("--json", files / "out.json", "--report", files / "out.html"),
        *(f"--baseline={name}" for name in BASELINES),
    )
    assert result.exit_code == 0, result.output
    results = json.loads((files / "out.json").read_text())
    assert "10 honest texts that the artifact was fitted on" in result.stdout
    rejected = sum(verdict.reject for verdict in tiny_guard.score(demo_texts[1000:1070]))
    assert (results["honest"]["count"], results["honest"]["rejected"]) == (70, rejected)
    assert list(results["attacks"]) == ["deepwordbug", "deepwordbug (failed)"]
    flipped, failed = (attack["count"] for attack in results["attacks"].values())
    bare = results["decision"]["no_guard"]["accuracy_under_attack"]
    assert (bare["count"], bare["of"]) == (failed, flipped + failed)

    detectors = results["attacks"]["deepwordbug"]["detectors"]
    assert list(detectors) == list(results["ms_per_text"]) == [GUARD, *BASELINES]
    for name in ("confidence", "wdr", "addmu", "uapad"):
        assert detectors[name]["auc"] > 0.6, name
    assert (files / "out.html").read_text().count("<svg") == 5


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--baseline", "uapad"], "need --train-clean"),
        (["--json", "no/such/out.json"], "there is no folder"),
    ],
)
def test_a_bad_request_fails_before_any_work(files, flags, message):
    inputs = ("--clean", files / "test.jsonl", "--attacks", files / "test-attacks.jsonl")
    assert message in scad("evaluate", "no-artifact", *inputs, *flags).stderr


def test_fgws_makes_rare_words_common():
    fgws = Fgws(
        lambda texts: np.array([[1.0, 3.0 * ("Boring" not in text)] for text in texts]),
        {"wearisome": ("irksome", "boring"), "good": ("well",)},
    )
    assert fgws.plain("Wearisome, not good") == "Boring, not good"
    assert fgws(["Wearisome", "good"]) == pytest.approx([0.881 - 0.269, 0], abs=1e-3)


def test_addmu_does_not_depend_on_the_order_of_texts(tiny_guard, demo_texts):
    addmu = Baselines(tiny_guard, honest=demo_texts[:5]).many_passes("addmu")
    first = addmu.uncertainties(demo_texts[7])
    assert np.isfinite(addmu(["", "ok\ud800"])).all()
    assert addmu.uncertainties(demo_texts[7]) == first
    assert min(first) > 0


def test_changed_words_are_marked_with_their_originals():
    assert changes("a terrible , dull film", "a ter rible , dim film") == [
        Run("a "),
        Run("ter rible", "terrible"),
        Run(" , "),
        Run("dim", "dull"),
        Run(" film"),
    ]


def test_markup_and_control_characters_show_as_text(tiny_guard):
    script, image, _ = MARKUP
    name = f"{image}\x1b[2J"
    attack = Attack(name, f"{script} b\u202ead\ud800 {{{{7*7}}}}", f"{image} bad", 0)
    verdicts = [
        Verdict(reject, score, 0.5, script, 1, 0, 0, 0, 0, (Suspect(0, 8, "", image, "swap"),), ())
        for reject, score in ((True, 3.0), (False, 1.0))
    ]
    cases = Cases([script], {name: [attack]}, {})
    scores, seconds = {GUARD: np.array([3.0, 1.0])}, {GUARD: 1.0}
    evaluation = Evaluation(tiny_guard.info(), cases, verdicts, np.eye(2), scores, seconds)
    results = evaluation.results(0) | {
        "decision": decide(tiny_guard, cases, []),
        "own_attacks": False,
    }
    html = render_report(evaluation, results)

    page = Page(html)
    page.assert_inert()
    for shown in (script, image, "b‹U+202E›ad‹U+D800›", "{{7*7}}"):
        assert shown in page.text
    assert "\x1b" not in html + format_results(results)
