from dataclasses import replace

import pytest

from scad import Guard
from scad.artifact import canaries
from scad.errors import ArtifactError
from scad.scorer import Scorer
from tests import tiny

MOVES = {
    "score": lambda canary: canary.score + max(1, abs(canary.score)),
    "residual": lambda canary: 2 * canary.residual,
    "probabilities": lambda canary: tuple(float(p < 0.5) for p in canary.probabilities),
    "respelled": lambda canary: "another repair",
}


def moved(guard, field, count):
    return tuple(
        canary.model_copy(update={field: MOVES[field](canary)}) if place < count else canary
        for place, canary in enumerate(guard.artifact.manifest.canaries["int8"])
    )


@pytest.mark.parametrize(
    ("field", "count"), [("score", 2), ("respelled", 2), ("residual", 1), ("probabilities", 1)]
)
def test_a_few_that_are_off_stop_the_start(fused_guard, tmp_path, field, count):
    expected = {"int8": moved(fused_guard, field, count)}
    folder = tiny.reseal(fused_guard.artifact.folder, tmp_path / "off", canaries=expected)
    with pytest.raises(ArtifactError, match=f"{count} of {len(canaries.TEXTS)} otherwise"):
        Guard.load(folder, "cpu", 1)


def test_one_may_jump_at_the_detectors_gate(fused_guard):
    expected = moved(fused_guard, "score", 1)
    assert canaries.fault(fused_guard.scorer, fused_guard.calibration, expected) is None


def test_a_small_shift_of_all_is_a_fault(fused_guard):
    expected = [
        canary.model_copy(update={"residual": 1.1 * canary.residual})
        for canary in fused_guard.artifact.manifest.canaries["int8"]
    ]
    assert "shifted" in canaries.fault(fused_guard.scorer, fused_guard.calibration, expected)


def test_a_repair_step_that_finds_nothing_stops_the_start(fused_artifact, monkeypatch):
    score = Scorer.score

    def without_repairs(scorer, texts, parallel=True):
        return replace(score(scorer, texts, parallel), respelled=[None] * len(texts))

    monkeypatch.setattr(Scorer, "score", without_repairs)
    with pytest.raises(ArtifactError, match="repairs"):
        Guard.load(fused_artifact, "cpu", 1)
