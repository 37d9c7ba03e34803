import pytest

from scad import Guard
from scad.errors import ArtifactError
from tests import tiny


@pytest.fixture
def calibrate(tmp_path):
    def run(artifact, texts, *flags):
        traffic = tiny.write_texts(tmp_path / "new.jsonl", texts)
        return tiny.scad(
            "calibrate", artifact, "--traffic", traffic, "--out", tmp_path / "new", *flags
        )

    return run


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
