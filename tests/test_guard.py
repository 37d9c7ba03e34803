import json
import re
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from scad import Guard
from scad.classifier.spec import EMBEDDINGS_FILE
from scad.errors import InputError, ScoringError
from scad.guard.cache import VerdictCache
from tests import tiny

ODD = [
    "",
    " ",
    "\u200b",
    "thanks",
    ">>>>>>>>",
    "×",
    "a" * 10_000,
    "ok\ud800bad",
    "[PAD] [SEP]",
    "\0",
]


@pytest.fixture(params=["tiny_guard", "fused_guard"])
def guard(request):
    shared = request.getfixturevalue(request.param)
    return Guard(shared.artifact, shared.classifier, cache=False)


def assert_same(verdicts, others):
    assert [(v.reject, v.label, v.suspects) for v in verdicts] == [
        (v.reject, v.label, v.suspects) for v in others
    ]
    np.testing.assert_allclose([v.score for v in verdicts], [v.score for v in others], atol=1e-3)


def test_odd_texts_get_finite_verdicts(guard):
    verdicts = guard.score(ODD)
    assert len(json.loads(json.dumps([v.as_dict() for v in verdicts], allow_nan=False))) == len(ODD)
    assert guard.score([]) == []


class Frame:
    """Iterates over its column names, as pandas and Polars frames do."""

    columns = ("text", "label")

    def __iter__(self):
        return iter(self.columns)


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ("good", "not one string"),
        (b"good", "not one string"),
        (Frame(), "not a whole Frame; pass one column"),
        (pa.table({"text": ["good"]}), "not a whole Table; pass one column"),
        ({"text": ["good"]}, "not a whole dict; pass one column"),
        (["good", None], "position 1 is null"),
        (np.array(["good", "bad", np.nan], object), "position 2 is null"),
        (pa.chunked_array([["good"], [None]]), "position 1 is null"),
        ([["good"]], "position 0 is list"),
        (["good", b"bad"], "position 1 is bytes"),
    ],
)
def test_what_is_not_a_list_of_texts_is_named(tiny_guard, texts, message):
    with pytest.raises(TypeError, match=message):
        tiny_guard.score(texts)


@pytest.mark.parametrize("column", [iter, tuple, np.array, pa.array])
def test_any_column_of_strings_is_scored(guard, column):
    assert_same(guard.score(column(["good", "bad"])), guard.score(["good", "bad"]))


def test_lanes_keep_the_order(guard, demo_texts):
    texts = demo_texts[:1100]
    verdicts = guard.score(texts)
    assert_same(verdicts, guard.score_batch(texts))
    assert [v.tokens for v in verdicts] == [sum(map(len, w)) for w in guard.classifier.split(texts)]


def test_blas_has_one_thread_while_scoring_and_the_callers_after(tiny_guard, monkeypatch):
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    during = []
    monkeypatch.setattr("scad.guard.guard.judge", lambda *_: during.append(threads()))
    with threadpool_limits(2, "blas"):
        before = threads()
        Guard(tiny_guard.artifact, tiny_guard.classifier, cache=False).score(["good"])
        assert (during, threads()) == ([{1}], before)


def test_an_exact_repeat_is_not_computed_again(guard, demo_texts):
    cached = Guard(guard.artifact, guard.classifier)
    first = cached.score([demo_texts[0], "Good", "Good"])
    again = cached.score(["good", "Good", demo_texts[0]])
    assert first[1] is first[2] is again[1] is not again[0]
    assert first[0] is again[2]
    assert_same(again, guard.score(["good", "Good", demo_texts[0]]))
    assert guard.score(["Good"])[0] is not guard.score(["Good"])[0]


@pytest.mark.parametrize("length", [1, 2_000])
def test_the_cache_keeps_to_its_size_and_to_what_is_in_use(tiny_guard, length):
    (verdict,) = tiny_guard.score(["good"])
    cache, asked = VerdictCache(1 << 20), []

    def judge(texts):
        asked.extend(text for text in texts if text == "often")
        return [replace(verdict, score=len(text) / 3, p_value=1 / len(text)) for text in texts]

    tracemalloc.start()
    for number in range(6_000):
        cache.verdicts(["often", f"{number} " + "é" * length], judge)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 1.1 * (1 << 20)
    assert asked == ["often"]


@pytest.fixture(scope="module")
def misspelled(demo_texts):
    return [re.sub(r"\b(\w\w)(\w)(\w)(?=\w)", r"\1\3\2", text) for text in demo_texts[1000:2000]]


def test_a_repair_is_given_only_for_a_rejected_text_and_only_if_it_passes(fused_guard, misspelled):
    texts = misspelled[:200]
    verdicts = fused_guard.score(texts)
    repaired = [verdict.repaired for verdict in verdicts if verdict.repaired]
    assert len(repaired) >= 10
    assert all(verdict.reject for verdict in verdicts if verdict.repaired)
    for repair, alone in zip(repaired, fused_guard.score([r.text for r in repaired]), strict=True):
        assert (alone.reject, alone.label) == (False, repair.label)
        assert alone.confidence == pytest.approx(repair.confidence, abs=1e-4)
    strict = fused_guard.at_rate(0.5).score(texts)
    respelled = fused_guard.scorer.score(texts).respelled
    assert any(
        v.reject and text and not v.repaired for v, text in zip(strict, respelled, strict=True)
    )


def test_a_repair_that_keeps_the_label_must_pass_by_far(fused_guard, misspelled):
    guard = fused_guard.at_rate(0.2)
    pairs = zip(guard.score(misspelled), guard.scorer.score(misspelled).respelled, strict=True)
    seen = set()
    for verdict, text in pairs:
        if verdict.reject and text and not (alone := guard.score([text])[0]).reject:
            case = alone.label == verdict.label, alone.p_value <= 0.25
            assert (verdict.repaired is None) == all(case)
            seen.add(case)
    assert len(seen) == 4


def test_another_rate_needs_no_reload_but_enough_texts(tiny_guard, demo_texts):
    texts = demo_texts[1000:2000]
    assert tiny.rejected_share(tiny_guard, texts) < 0.08
    assert 0.15 <= tiny.rejected_share(tiny_guard.at_rate(0.2), texts) <= 0.25
    assert tiny.rejected_share(tiny_guard, texts) < 0.08
    with pytest.raises(InputError, match="needs 5,000 calibration texts"):
        tiny_guard.at_rate(0.001)


def test_reject_follows_the_p_value_and_the_p_value_the_score(guard, demo_texts):
    verdicts = sorted(guard.score(demo_texts[1000:1300]), key=lambda verdict: -verdict.score)
    assert all(verdict.reject == (verdict.p_value <= 0.05) for verdict in verdicts)
    assert {(v.reject, v.reason) for v in verdicts} == {(True, "tampered"), (False, None)}
    assert np.all(np.diff([verdict.p_value for verdict in verdicts]) >= 0)


def test_a_text_scores_alike_alone_and_beside_a_full_window(guard, demo_texts):
    texts = [*demo_texts[1000:1100], " ".join(demo_texts[:40])]
    assert_same(guard.score(texts), [guard.score([text])[0] for text in texts])


def test_eight_threads_share_one_guard(guard, demo_texts):
    texts = demo_texts[1100:1200]
    with ThreadPoolExecutor(8) as pool:
        for verdicts in pool.map(guard.score, [texts] * 16):
            assert_same(verdicts, guard.score(texts))


def test_the_worst_window_speaks_and_the_first_gives_the_label(tiny_guard, demo_texts):
    text, classifier = " ".join(demo_texts[1000:1080]), tiny_guard.classifier
    (windows,) = classifier.split([text])
    encoding = classifier.run(windows)
    (verdict,) = tiny_guard.score([text])
    assert len(windows) > 2
    residuals = tiny_guard.artifact.subspaces.place(encoding.features).residual
    assert verdict.residual == pytest.approx(residuals.max(), abs=1e-4)
    assert verdict.probabilities == pytest.approx(encoding.probabilities[0])


def test_nan_from_the_encoder_is_an_error_that_does_not_last(guard, tmp_path):
    token = guard.classifier.split(["soup"])[0][0].ids[1]

    def poison(folder):
        rows = np.load(folder / EMBEDDINGS_FILE)
        rows[token] = np.nan
        np.save(folder / EMBEDDINGS_FILE, rows)

    canaries = {g: c[:1] for g, c in guard.artifact.manifest.canaries.items()}
    broken = Guard.load(
        tiny.reseal(guard.artifact.folder, tmp_path / "nan", poison, canaries=canaries)
    )
    for _ in range(2):
        with pytest.raises(ScoringError, match="not finite"):
            broken.score(["cold soup", "nice film"])
    assert_same(broken.score(["nice film"]), guard.score(["nice film"]))


@pytest.mark.parametrize("graph", ["fp32", "fp16"])
def test_each_graph_keeps_the_rate(guard, demo_texts, graph):
    other = Guard.load(guard.artifact.folder, "cpu", graph=graph)
    assert 0.02 <= tiny.rejected_share(other, demo_texts[1000:1600]) <= 0.085
    assert not np.array_equal(other.calibration.held_out.raw, guard.calibration.held_out.raw)
