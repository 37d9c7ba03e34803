"""Fit, serve and score through the command line and a server process."""

import httpx
import numpy as np
import transformers

from scad import Guard
from tests import tiny
from tests.servers import serve


def fit_and_ask(model, folder, traffic, texts, *flags):
    file = tiny.write_texts(folder / "traffic.jsonl", traffic)
    result = tiny.scad(
        "fit",
        "--model",
        model,
        "--traffic",
        file,
        "--out",
        folder / "guard",
        "--false-alarm-rate",
        0.05,
        *flags,
    )
    assert result.exit_code == 0, result.stderr
    assert result.stdout.endswith(f"Next: scad serve {folder / 'guard'}\n")
    with serve(folder / "guard") as server:
        answer = httpx.post(f"{server.url}/v1/score", json={"texts": texts}, timeout=60)
    return answer.json()["results"]


def test_a_three_class_model(tmp_path, demo_texts):
    labels = ("bad", "good", "numbers")
    model = tiny.make_checkpoint(tmp_path / "model", "roberta", labels, steps=200)
    texts = demo_texts[1000:1250]
    results = fit_and_ask(model, tmp_path, demo_texts[:600], texts, "--max-tokens", 50_000)
    own = transformers.pipeline("text-classification", str(model))(texts)
    assert {result["label"] for result in results} == set(labels)
    assert np.mean([r["label"] == o["label"] for r, o in zip(results, own, strict=True)]) >= 0.98
    assert np.mean([result["reject"] for result in results]) <= 0.1


def test_the_default_model_rejects_the_readmes_attack_and_holds_its_rate(tmp_path, demo_texts):
    model = tiny.DEFAULT_MODEL
    texts = [
        "The staff were kind and the food was wonderful.",
        "The food was cold and awful.",
        "The film was trerible and borring.",
    ]
    good, bad, tampered, *honest = fit_and_ask(
        model, tmp_path, demo_texts[:200], texts + demo_texts[300:600], "--max-tokens", 40_000
    )
    assert (good["label"], good["reject"]) == ("POSITIVE", False)
    assert (bad["label"], bad["reject"]) == ("NEGATIVE", False)
    assert (tampered["reject"], tampered["reason"]) == (True, "tampered")
    assert tampered["repaired"]["text"] == "The film was terrible and boring."
    assert tampered["repaired"]["label"] == "NEGATIVE"
    # A rate of 5%, set on 200 texts and measured on 300, has a standard error of 2 points.
    assert np.mean([result["reject"] for result in honest]) <= 0.1
    assert {suspect["repair"] for suspect in tampered["suspects"]} >= {"terrible", "boring"}

    unseen = demo_texts[200:300]
    own = transformers.pipeline("text-classification", model, top_k=None)(unseen)
    positive = [next(s["score"] for s in scores if s["label"] == "POSITIVE") for scores in own]

    def errors(graph):
        verdicts = Guard.load(tmp_path / "guard", "cpu", graph=graph).score(unseen)
        return np.abs(np.subtract([verdict.probabilities[1] for verdict in verdicts], positive))

    assert errors("fp32").max() < 1e-4
    assert errors("int8").mean() < 0.01
