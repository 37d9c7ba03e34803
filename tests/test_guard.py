import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from scad import Guard
from scad.errors import ScoringError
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
    return request.getfixturevalue(request.param)


def assert_same(verdicts, others):
    assert [(v.reject, v.label, v.suspects) for v in verdicts] == [
        (v.reject, v.label, v.suspects) for v in others
    ]
    np.testing.assert_allclose([v.score for v in verdicts], [v.score for v in others], atol=1e-3)


def test_odd_texts_get_finite_verdicts(guard):
    verdicts = guard.score(ODD)
    assert len(json.loads(json.dumps([v.as_dict() for v in verdicts], allow_nan=False))) == len(ODD)
    assert guard.score([]) == []


def test_one_string_is_not_taken_for_a_list_of_letters(guard):
    with pytest.raises(TypeError, match="list of texts"):
        guard.score("good")


def test_reject_follows_the_p_value_and_the_p_value_the_score(guard, demo_texts):
    verdicts = sorted(guard.score(demo_texts[1000:1300]), key=lambda verdict: -verdict.score)
    assert all(verdict.reject == (verdict.p_value <= 0.05) for verdict in verdicts)
    assert np.all(np.diff([verdict.p_value for verdict in verdicts]) >= 0)


def test_a_text_scores_alike_alone_and_beside_a_full_window(guard, demo_texts):
    texts = [*demo_texts[1000:1100], " ".join(demo_texts[:40])]
    assert_same(guard.score(texts), [guard.score([text])[0] for text in texts])


def test_eight_threads_share_one_guard(guard, demo_texts):
    texts = demo_texts[1100:1200]
    with ThreadPoolExecutor(8) as pool:
        for verdicts in pool.map(guard.score, [texts] * 16):
            assert_same(verdicts, guard.score(texts))


def test_the_worst_window_speaks_and_the_first_gives_the_label(guard, demo_texts):
    text = " ".join(demo_texts[1000:1080])
    scores = guard.score_windows(guard.split([text])[0])
    (verdict,) = guard.score([text])
    assert len(scores) > 2
    assert verdict.residual == pytest.approx(max(scores, key=lambda score: score.raw).residual)
    assert verdict.probabilities == pytest.approx(scores[0].probabilities)


def test_nan_from_the_encoder_is_an_error_for_that_text_alone(guard, tmp_path):
    token = guard.split(["soup"])[0][0].ids[1]

    def poison(folder):
        model = onnx.load(folder / "int8.onnx")
        table = next(t for t in model.graph.initializer if t.data_type == onnx.TensorProto.FLOAT16)
        rows = numpy_helper.to_array(table).copy()
        rows[token] = np.nan
        table.CopyFrom(numpy_helper.from_array(rows, table.name))
        onnx.save(model, folder / "int8.onnx")

    canaries = {g: c[:1] for g, c in guard.artifact.manifest.canaries.items()}
    broken = Guard.load(
        tiny.reseal(guard.artifact.folder, tmp_path / "nan", poison, canaries=canaries)
    )
    bad, good = broken.score_windows([w[0] for w in broken.split(["cold soup", "nice film"])])
    with pytest.raises(ScoringError, match="not finite"):
        broken.combine([bad])
    assert_same([broken.combine([good])], guard.score(["nice film"]))


@pytest.mark.parametrize("graph", ["fp32", "fp16"])
def test_each_graph_keeps_the_rate(guard, demo_texts, graph):
    other = Guard.load(guard.artifact.folder, "cpu", graph=graph)
    assert 0.02 <= tiny.rejected_share(other, demo_texts[1000:1600]) <= 0.085
    assert not np.array_equal(other.calibration.raw, guard.calibration.raw)
