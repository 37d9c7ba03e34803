"""Artifacts of formats 1 and 2 are made here from today's."""

import numpy as np
import onnx
import pytest
from scipy.special import expit

from scad import Guard
from scad.artifact import canaries
from scad.artifact.store import Artifact
from scad.classifier.model import Classifier
from scad.detectors.fused.second_pass import ask_again
from scad.detectors.fused.signals import first_signals
from scad.detectors.kde import Kde
from tests import tiny

SIGNALS_1 = (
    *("margin", "residual", "opinion", "typo", "second_typo", "typo_threat"),
    *("swap", "swaps", "foreign", "disguised", "respelled_flip", "repaired_margin"),
)
SIGNALS_2 = (SIGNALS_1[0], "rank", *SIGNALS_1[1:11], "respelled_side", SIGNALS_1[11])
FACTS_1 = 10


def unsealed(source, folder, version, change_detector=lambda _: None):
    """A guard whose canaries are not checked."""

    def change(folder):
        arrays = dict(np.load(folder / "detector.npz"))
        change_detector(arrays)
        np.savez(folder / "detector.npz", **arrays)
        if version == 1:
            (folder / "pooled.faiss").unlink()
            for path in folder.glob("calibration-*.npz"):
                np.savez(path, **{k: v for k, v in np.load(path).items() if "known" not in k})
            for path in folder.glob("*.onnx"):
                model = onnx.load(path)
                model.graph.output.remove(next(o for o in model.graph.output if o.name == "pooled"))
                onnx.save(model, path)

    artifact = Artifact.load(tiny.reseal(source, folder, change, format_version=version))
    return Guard(artifact, Classifier(folder, artifact.manifest.spec, "int8", "cpu", 1))


def older_signals(guard, text):
    """By name, as formats 1 and 2 define them."""
    ((window,),), classifier = guard.split([text]), guard.classifier
    encoding = classifier.run([window], states=True)
    (reading,) = guard.detector.reader.read([window], encoding)
    ((respelled, repaired),), _ = ask_again([reading], encoding.logits, classifier)
    return first_signals(reading)._asdict() | {
        "margin": np.ptp(encoding.logits),
        "residual": np.log(guard.score([text])[0].residual + 1e-3),
        "typo": max(reading.typo_odds),
        "second_typo": sorted(reading.typo_odds)[-2],
        "typo_threat": max([-6, *reading.threats.values()]),
        "swap": max(reading.swap_odds),
        "swaps": expit(reading.swap_odds).sum() / np.sqrt(len(reading.words) + 4),
        "respelled_flip": np.tanh(respelled / 2),
        "respelled_side": np.tanh(2 * respelled),
        "repaired_margin": repaired,
    }


@pytest.mark.parametrize(("version", "names"), [(1, SIGNALS_1), (2, SIGNALS_2)])
def test_a_fused_detector_weighs_its_own_signals_and_recalibrates(
    fused_artifact, demo_texts, tmp_path, version, names
):
    weights = np.random.default_rng(0).normal(size=len(names))

    def downgrade(arrays):
        for part, rows in (("screen", names.index("disguised") + 1), ("fusion", len(names))):
            arrays |= {f"{part}.weights": weights[:rows, None], f"{part}.bias": np.zeros(1)}
        arrays["gate"] = np.array(-np.inf)
        if version == 1:
            arrays["probe.hidden"] = arrays["probe.hidden"][: 32 + FACTS_1]
            for name in ("margins", "lexicon.pairs", "lexicon.pair_counts"):
                del arrays[name]

    old = unsealed(fused_artifact, tmp_path / "old", version, downgrade)
    sung = old.artifact.manifest.canaries | {"int8": canaries.sing(old.scorer, old.calibration)}
    guard = Guard.load(tiny.reseal(tmp_path / "old", tmp_path / "sealed", canaries=sung), "cpu", 1)
    texts = [text[:120] for text in demo_texts[1000:1040] if text.count(" ") > 2]
    for text in [*texts, "The food was terrbile and co\u200bld."]:
        signals = older_signals(guard, text)
        expected = weights @ [signals[name] for name in names]
        assert guard.scorer.score_texts([text])[0].worst.raw == pytest.approx(expected, abs=1e-4)

    traffic = tiny.write_texts(tmp_path / "traffic.jsonl", demo_texts[1000:1300])
    tiny.scad("calibrate", tmp_path / "sealed", "--traffic", traffic, "--out", tmp_path / "again")
    again = Guard.load(tmp_path / "again")
    assert again.info()["calibration_texts"] == 300
    assert again.artifact.manifest.format_version == version


def test_kernel_density_goes_on_reading_the_feature(fit_tiny, demo_texts, tmp_path):
    today = fit_tiny(demo_texts[:150], detector="kde")
    old = unsealed(today.artifact.folder, tmp_path / "old", version=1)
    samples, encoding = today.artifact.samples(), today.classifier.encode(demo_texts[200:220])

    def density(points, honest):
        kde = today.detector
        own = Kde(type(samples)(honest, honest, samples.classes), kde.classes, kde.bandwidth)
        return own.score(type(encoding)(encoding.logits, points, points))

    for guard, layer in ((today, "pooled"), (old, "features")):
        served = [text.worst.raw for text in guard.scorer.score_texts(demo_texts[200:220])]
        expected = density(getattr(encoding, layer), getattr(samples, layer))
        assert served == pytest.approx(expected, abs=1e-4)
