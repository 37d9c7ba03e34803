import json
import shlex

import numpy as np
import pytest

from scad import Guard
from scad.calibration import digests
from scad.cli.fit import command
from scad.detectors.registry import DETECTORS
from scad.errors import InputError
from scad.fitting.job import FitJob, fit
from tests import tiny


@pytest.mark.parametrize("detector", sorted(DETECTORS.keys() - {"fused"}))
def test_each_detector_keeps_the_rate_on_unseen_texts(fit_tiny, demo_texts, detector):
    guard = fit_tiny(demo_texts[:800], detector=detector)
    assert 0.02 <= tiny.rejected_share(guard, demo_texts[800:2000]) <= 0.08


def test_the_command_offers_every_detector():
    (option,) = (option for option in command.params if option.name == "detector")
    assert list(option.type.choices) == list(DETECTORS)


@pytest.mark.parametrize("repeated", ["ok", "idk", "×" * 30])
def test_the_rate_holds_when_one_text_is_a_third_of_the_traffic(fit_tiny, demo_texts, repeated):
    guard = fit_tiny(demo_texts[:700] + [repeated] * 300)
    assert not guard.score([repeated])[0].reject
    assert 0.02 <= tiny.rejected_share(guard, demo_texts[1000:2000]) <= 0.08


def test_a_frequent_text_is_spared_when_the_reference_has_it_too(fit_tiny, demo_texts, tmp_path):
    plain = fit_tiny(demo_texts[:300], detector="confidence")
    worst = max(demo_texts[300:500], key=lambda text: plain.score([text])[0].score)
    assert plain.score([worst])[0].reject
    reference = tiny.write_texts(tmp_path / "reference.jsonl", [worst])
    guard = fit_tiny(demo_texts[:300] + [worst] * 100, reference=reference, detector="confidence")
    assert guard.info()["calibration_texts"] == 300
    assert not guard.score([worst])[0].reject

    flags = "--traffic", tmp_path / "traffic.jsonl", "--out", tmp_path / "again"
    assert tiny.scad("calibrate", guard.artifact.folder, *flags).exit_code == 0
    assert not Guard.load(tmp_path / "again").score([worst])[0].reject


@pytest.mark.parametrize("detector", ["scad", "fused"])
def test_traffic_of_one_class_fits(fit_tiny, tiny_guard, demo_texts, detector):
    verdicts = tiny_guard.score(demo_texts[:2000])
    positive = [
        text for text, v in zip(demo_texts, verdicts, strict=False) if v.label == "POSITIVE"
    ]
    guard = fit_tiny(positive[::2], detector=detector, max_tokens=30_000)
    assert tiny.rejected_share(guard, positive[1::2]) <= 0.09
    assert np.isfinite([verdict.score for verdict in guard.score(demo_texts[:50])]).all()


def test_too_few_distinct_texts_is_an_error_that_gives_the_number(fit_tiny, demo_texts, tmp_path):
    with pytest.raises(InputError, match=r"needs 500 distinct.* 900 read.* give 300"):
        fit_tiny(
            demo_texts[:300] * 2 + [text.upper() for text in demo_texts[:300]],
            false_alarm_rate=0.01,
        )
    assert not (tmp_path / "out").exists()


def test_reference_texts_shape_the_subspaces_and_never_calibrate(fit_tiny, demo_texts, tmp_path):
    reference = tiny.write_texts(tmp_path / "reference.jsonl", demo_texts[200:600])
    guard = fit_tiny(demo_texts[:300], reference=reference)
    assert set(guard.calibration.digests) == set(digests(demo_texts[:200]))
    assert sum(guard.artifact.manifest.subspace_sizes) == 600
    fitted = guard.artifact.fitted_on([demo_texts[0], demo_texts[599], demo_texts[600]])
    assert fitted.tolist() == [True, True, False]
    with pytest.raises(InputError, match="100 that are also in the reference"):
        fit_tiny(demo_texts[150:300], reference=reference, max_texts=150)


def test_the_token_budget_keeps_enough_texts_and_the_frequent_ones(fit_tiny, demo_texts):
    guard = fit_tiny(demo_texts[:1000] + ["idk"] * 50, max_tokens=100)
    assert len(guard.calibration.digests) == 200
    assert guard.calibration.frequent.shares.tolist() == [50 / 1050]


def test_a_seed_gives_the_same_artifact(fit_tiny, demo_texts):
    first, again, other = (
        fit_tiny(demo_texts[:150], seed=seed).info()["artifact"] for seed in (1, 1, 2)
    )
    assert first == again != other


def test_files_flags_reach_the_traffic_and_the_reference(tiny_checkpoint, demo_texts, tmp_path):
    log = [
        json.dumps({"body": {"inputs": f"{t} café"}}, ensure_ascii=False) for t in demo_texts[:150]
    ]
    log[3:3] = '{"path": "/health"}', '{"body": {"inputs": "cut sho'
    traffic, reference, out = (
        tmp_path / "log.jsonl",
        tmp_path / "train.jsonl",
        tmp_path / "my guard",
    )
    traffic.write_text("\n".join(log), "utf-16")
    reference.write_text("\n".join(json.dumps({"said": t}) for t in demo_texts[200:260]), "utf-16")
    flags = (
        "--traffic",
        traffic,
        "--text-field",
        "body.inputs",
        "--encoding",
        "utf-16",
        "--out",
        out,
    )
    fitted = tiny.scad(
        *("fit", "--model", tiny_checkpoint, "--detector", "scad", "--false-alarm-rate", 0.05),
        *("--reference", reference, "--reference-field", "said", *flags),
    )
    for result in (fitted, tiny.scad("calibrate", out, *flags)):
        assert "150 distinct texts used of 150 read; 2 records with no text" in result.stdout
        assert "train.jsonl: 60 distinct" in result.stdout
        assert shlex.split(result.stdout.splitlines()[-1]) == ["Next:", "scad", "serve", str(out)]


def test_a_bad_checkpoint_is_refused_before_the_traffic_is_read(tmp_path):
    traffic = tmp_path / "traffic.jsonl"
    traffic.write_text('{"text": "good"}\n' * 50 + "{damaged\n" * 100)
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match="empty"):
        fit(FitJob(model=str(tmp_path / "empty"), traffic=traffic, out=tmp_path / "out"))
