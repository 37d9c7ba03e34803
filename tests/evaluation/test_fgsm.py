import json

import numpy as np
import torch

from scad.evaluation.baselines.catalog import Baselines
from scad.evaluation.fgsm import perturb
from scad.evaluation.names import ONE_PASS
from tests import tiny


def test_the_step_follows_the_sign_of_the_cross_entropys_gradient(tiny_guard, demo_texts):
    checkpoint, texts = Baselines(tiny_guard).checkpoint, demo_texts[:12]
    honest, moved = perturb(checkpoint, texts, [0.002])
    served = tiny_guard.classifier.encode(texts)
    np.testing.assert_allclose(honest.pooled, served.pooled, atol=0.08)
    np.testing.assert_allclose(honest.features, served.features, atol=0.08)

    embeddings, mask = checkpoint.embed(texts)
    labels = torch.as_tensor(honest.classes)
    loss = checkpoint.model(
        inputs_embeds=embeddings.requires_grad_(), attention_mask=mask, labels=labels
    ).loss
    stepped = embeddings + 0.002 * torch.autograd.grad(loss, embeddings)[0].sign()
    expected = checkpoint.model(inputs_embeds=stepped, attention_mask=mask).logits.detach()
    np.testing.assert_allclose(moved.logits, expected, atol=1e-3)
    assert np.abs(moved.logits - honest.logits).max() > 0.01


def test_only_detectors_of_features_meet_it(tiny_artifact, tmp_path):
    clean = tmp_path / "clean.jsonl"
    clean.write_text("".join(json.dumps(row) + "\n" for row in tiny.reviews()[990:1100]))
    outputs = "--json", tmp_path / "out.json", "--report", tmp_path / "out.html"
    steps = "--fgsm", 1e-9, "--fgsm", 0.02
    result = tiny.scad("evaluate", tiny_artifact, "--clean", clean, *steps, *outputs)
    assert result.exit_code == 0, result.stderr
    idle, strong = json.loads((tmp_path / "out.json").read_text())["fgsm"]
    assert (idle["count"], idle["detectors"]) == (0, {})
    assert 30 < strong["count"] <= strong["tried"] < 100  # the model's own mistakes are not tried
    assert tuple(strong["detectors"]) == ONE_PASS
    assert f"fgsm at 0.02: flips {strong['count']} of" in result.stdout
    assert f"flips {strong['count']} of" in (tmp_path / "out.html").read_text()


def test_another_checkpoint_is_refused(tiny_artifact, tmp_path, demo_texts):
    other = tiny.make_checkpoint(tmp_path / "other", steps=0)
    clean = tiny.write_texts(tmp_path / "clean.jsonl", demo_texts[1000:1020])
    flags = "--clean", clean, "--fgsm", 0.01, "--checkpoint", other, "--baseline", "confidence"
    assert "is not the model" in tiny.scad("evaluate", tiny_artifact, *flags).stderr
