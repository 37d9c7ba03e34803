"""One small fit of the default model, from the hub, at the default rate."""

import httpx
import numpy as np
import pytest
import transformers

from scad import Guard
from tests import tiny
from tests.servers import serve


@pytest.fixture(scope="module")
def sentences(demo_texts):
    return [text for text in demo_texts if len(text) <= 120]


@pytest.fixture(scope="module")
def artifact(kept, sentences):
    if not (out := kept / "default-model").exists():
        traffic = tiny.write_texts(kept / "sentences.jsonl", sentences[:600])
        flags = "--traffic", traffic, "--max-tokens", 60_000, "--out", out
        result = tiny.scad("fit", "--model", tiny.DEFAULT_MODEL, *flags)
        assert result.exit_code == 0, result.stderr
    return out


@pytest.fixture(scope="module")
def guard(artifact):
    return Guard.load(artifact, "cpu")


def test_its_server_rejects_the_readmes_attack(artifact):
    texts = ["A warm, funny film.", "The food was cold and awful."]
    texts.append("The film was trerible and borring.")
    with serve(artifact) as server:
        answer = httpx.post(f"{server.url}/v1/score", json={"texts": texts}, timeout=60)
    good, bad, tampered = answer.json()["results"]
    assert (good["label"], good["reject"]) == ("POSITIVE", False)
    assert (bad["label"], bad["reject"]) == ("NEGATIVE", False)
    assert (tampered["label"], tampered["reason"]) == ("POSITIVE", "tampered")
    assert {suspect["repair"] for suspect in tampered["suspects"]} >= {"terrible", "boring"}
    assert tampered["repaired"]["label"] == "NEGATIVE"


def test_it_holds_its_rate_on_unseen_texts(guard, sentences):
    verdicts = guard.score(sentences[600:1800])
    assert len(verdicts) == 1200
    assert np.mean([verdict.reject for verdict in verdicts]) <= 0.025
    # So few rejections cannot show a threshold that is too high; the tenth below it can.
    assert 0.055 <= np.mean([verdict.p_value <= 0.1 for verdict in verdicts]) <= 0.145


def test_it_gives_the_checkpoints_probabilities(artifact, guard, sentences):
    unseen = sentences[600:700]
    own = transformers.pipeline("text-classification", tiny.DEFAULT_MODEL, top_k=None)(unseen)
    positive = [next(s["score"] for s in scores if s["label"] == "POSITIVE") for scores in own]

    def errors(served):
        return np.abs(np.subtract([v.probabilities[1] for v in served.score(unseen)], positive))

    assert errors(Guard.load(artifact, "cpu", graph="fp32")).max() < 1e-4
    assert errors(guard).mean() < 0.01
