"""Fit, serve and score through the command line and a server process."""

import httpx
import numpy as np
import transformers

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
