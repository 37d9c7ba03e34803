"""Artifacts of format 1 are made here by taking from today's what that format lacked."""

import numpy as np
import onnx
import pytest

from scad import Guard
from scad.artifact import canaries
from scad.artifact.store import Artifact
from scad.classifier.model import Classifier
from scad.detectors.fused.signals import SIGNALS
from scad.detectors.kde import Kde
from tests import tiny

SIGNALS_1 = [
    "margin",
    "residual",
    "opinion",
    "typo",
    "second_typo",
    "typo_threat",
    "swap",
    "swaps",
    "foreign",
    "disguised",
    "respelled_flip",
    "repaired_margin",
]
FACTS_1 = 10


def unsealed(source, folder, change_detector, downgrade):
    """A guard whose canaries are not checked."""

    def change(folder):
        arrays = dict(np.load(folder / "detector.npz"))
        change_detector(arrays)
        np.savez(folder / "detector.npz", **arrays)
        if downgrade:
            (folder / "pooled.faiss").unlink()
            for path in folder.glob("calibration-*.npz"):
                np.savez(path, **{k: v for k, v in np.load(path).items() if "known" not in k})
            for path in folder.glob("*.onnx"):
                model = onnx.load(path)
                model.graph.output.remove(next(o for o in model.graph.output if o.name == "pooled"))
                onnx.save(model, path)

    artifact = Artifact.load(tiny.reseal(source, folder, change, format_version=2 - downgrade))
    return Guard(artifact, Classifier(folder, artifact.manifest.spec, "int8", "cpu", 1))


def test_a_fused_detector_scores_as_it_did_and_recalibrates(fused_artifact, demo_texts, tmp_path):
    columns = 32 + FACTS_1
    known = np.isin(SIGNALS, SIGNALS_1)

    def silence(arrays):
        arrays["probe.hidden"][columns:] = 0
        for name in ("screen.weights", "fusion.weights"):
            arrays[name][~known[: len(arrays[name])]] = 0

    def remove(arrays):
        arrays["probe.hidden"] = arrays["probe.hidden"][:columns]
        for name, count in (("screen.weights", 10), ("fusion.weights", 12)):
            arrays[name] = arrays[name][[SIGNALS.index(signal) for signal in SIGNALS_1[:count]]]
        for name in ("margins", "lexicon.pairs", "lexicon.pair_counts"):
            del arrays[name]

    expected = unsealed(fused_artifact, tmp_path / "new", silence, downgrade=False)
    old = unsealed(fused_artifact, tmp_path / "old", remove, downgrade=True)
    sung = {"int8": canaries.sing(expected.scorer, expected.calibration)}
    sung = old.artifact.manifest.canaries | sung
    guard = Guard.load(tiny.reseal(tmp_path / "old", tmp_path / "sealed", canaries=sung), "cpu", 1)
    texts = [*demo_texts[1000:1100], "The food was terrbile and cold."]
    assert guard.score(texts) == expected.score(texts)

    traffic = tiny.write_texts(tmp_path / "traffic.jsonl", demo_texts[1000:1300])
    tiny.scad("calibrate", tmp_path / "sealed", "--traffic", traffic, "--out", tmp_path / "again")
    assert Guard.load(tmp_path / "again").info()["calibration_texts"] == 300


def test_kernel_density_goes_on_reading_the_feature(fit_tiny, demo_texts, tmp_path):
    today = fit_tiny(demo_texts[:150], detector="kde")
    old = unsealed(today.artifact.folder, tmp_path / "old", lambda _: None, downgrade=True)
    samples, encoding = today.artifact.samples(), today.classifier.encode(demo_texts[200:220])

    def density(points, honest):
        kde = today.detector
        own = Kde(type(samples)(honest, honest, samples.classes), kde.classes, kde.bandwidth)
        return own.score(type(encoding)(encoding.logits, points, points))

    for guard, layer in ((today, "pooled"), (old, "features")):
        served = [text.worst.raw for text in guard.scorer.score_texts(demo_texts[200:220])]
        expected = density(getattr(encoding, layer), getattr(samples, layer))
        assert served == pytest.approx(expected, abs=1e-4)
