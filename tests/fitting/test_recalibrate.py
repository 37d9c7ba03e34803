import shutil

import pytest

from scad import Guard
from scad.errors import ArtifactError
from tests import tiny


def test_drifted_traffic_gets_its_rate_back(
    calibrate, tiny_guard, tiny_artifact, demo_texts, tmp_path
):
    unseen = demo_texts[1000:]
    verdicts = tiny_guard.score(unseen)
    drifted = [text for text, v in zip(unseen, verdicts, strict=True) if v.p_value < 0.4]
    before = tiny.rejected_share(tiny_guard, drifted[::2])
    result = calibrate(tiny_artifact, drifted[::2])
    assert before > 0.09
    assert f"The old threshold rejects {before:.2%}" in result.stderr
    assert 0.025 <= tiny.rejected_share(Guard.load(tmp_path / "new"), drifted[1::2]) <= 0.08


def test_the_fits_own_traffic_can_set_another_rate(calibrate, tiny_artifact, demo_texts, tmp_path):
    assert calibrate(tiny_artifact, demo_texts[:1000], "--false-alarm-rate", "0.2").exit_code == 0
    assert 0.15 <= tiny.rejected_share(Guard.load(tmp_path / "new"), demo_texts[1000:2000]) <= 0.25


def test_logs_from_behind_an_enforcing_guard_are_refused(
    calibrate, tiny_guard, tiny_artifact, demo_texts, tmp_path
):
    texts = demo_texts[1000:1600]
    accepted = [
        text for text, v in zip(texts, tiny_guard.score(texts), strict=True) if not v.reject
    ]
    result = calibrate(tiny_artifact, accepted)
    assert result.exit_code == 1
    assert "is missing" in result.stderr
    assert not (tmp_path / "new").exists()


def test_it_is_the_remedy_for_failed_canaries(
    calibrate, tiny_guard, tiny_artifact, demo_texts, tmp_path
):
    moved = {
        graph: tuple(
            canary.model_copy(update={"residual": 2 * canary.residual}) for canary in canaries
        )
        for graph, canaries in tiny_guard.artifact.manifest.canaries.items()
    }
    foreign = tiny.reseal(tiny_artifact, tmp_path / "foreign", canaries=moved)
    with pytest.raises(ArtifactError, match=r"canary.*`scad calibrate`"):
        Guard.load(foreign)
    assert "1,000 that the artifact was fitted on" in calibrate(foreign, demo_texts[:1000]).stderr
    assert calibrate(foreign, demo_texts[1000:1300]).exit_code == 0
    assert Guard.load(tmp_path / "new").info()["calibration_texts"] == 300


def test_a_gpus_calibration_outlives_one_on_a_cpu(
    calibrate, tiny_guard, tiny_artifact, demo_texts, tmp_path
):
    manifest = tiny_guard.artifact.manifest
    from_gpu = tiny.reseal(
        tiny_artifact,
        tmp_path / "gpu",
        lambda path: shutil.copy(path / "calibration-fp32.npz", path / "calibration-fp16.npz"),
        rates=manifest.rates | {"fp16": manifest.rates["fp32"]},
        canaries=manifest.canaries | {"fp16": manifest.canaries["fp32"]},
    )
    refused = calibrate(from_gpu, demo_texts[1000:1300], "--false-alarm-rate", "0.1")
    assert (refused.exit_code, "--device cuda" in refused.stderr) == (1, True)

    assert "fp16 graph keeps the thresholds" in calibrate(from_gpu, demo_texts[1000:1300]).stdout
    for graph, texts in (("fp16", 1000), ("fp32", 300)):
        guard = Guard.load(tmp_path / "new", "cpu", 1, graph)
        assert guard.info()["calibration_texts"] == len(guard.calibration.scores) == texts


def test_an_attack_sent_twice_is_not_spared_and_a_frequent_text_is_listed(
    calibrate, tiny_guard, tiny_artifact, demo_texts, tmp_path
):
    candidates = [text for text in demo_texts[1400:2000] if "s" in text and len(text) < 100]
    twice, frequent = sorted(candidates, key=lambda text: tiny_guard.score([text])[0].score)[-2:]
    result = calibrate(tiny_artifact, demo_texts[1000:1398] + [twice] * 2 + [frequent] * 100)
    listed = result.stdout.partition("Always accepted")[2].partition("\n\n")[0]
    assert f"line 401, 20.0% of rows: {frequent!r}" in listed
    assert twice not in listed

    guard = Guard.load(tmp_path / "new")
    look_alikes = [frequent.replace("s", "ſ"), frequent.replace(" ", "\x1f"), frequent.upper()]
    assert [verdict.reject for verdict in guard.score([twice, frequent])] == [True, False]
    assert not any(map(guard.calibration.spares, look_alikes))
    assert guard.info()["measured_rates"]["per_request"] <= 0.06
