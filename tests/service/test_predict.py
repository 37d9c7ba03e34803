import pytest
from huggingface_hub import InferenceClient, constants

REJECTED = [{"label": "REJECTED", "score": 1.0}]


def predict(server, inputs, **more):
    return server.client.post("/predict", json={"inputs": inputs, **more})


def ranked(guard, text):
    pairs = zip(guard.score([text])[0].probabilities, guard.classifier.labels, strict=True)
    return [
        {"label": label, "score": pytest.approx(score, abs=1e-4)}
        for score, label in sorted(pairs, reverse=True)
    ]


def test_the_real_hugging_face_client(shared, tiny_guard, good, bad, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    client = InferenceClient(f"{shared.url}/predict", api_key="unused")

    def classify(text, **options):
        elements = client.text_classification(text, **options)
        return [{"label": element.label, "score": element.score} for element in elements]

    assert classify(good) == ranked(tiny_guard, good)
    assert classify(good, top_k=1) == ranked(tiny_guard, good)[:1]
    assert classify(bad) == REJECTED


def test_two_texts_get_two_results(start, tiny_guard):
    answer = predict(start(mode="shadow"), ["good", "bad"]).json()
    assert answer == [ranked(tiny_guard, "good"), ranked(tiny_guard, "bad")]


def test_text_embeddings_inference_shapes(shared, tiny_guard, good, bad):
    labels = ranked(tiny_guard, good)
    assert predict(shared, good, truncate=True, raw_scores=False).json() == labels
    assert predict(shared, [[good], [bad], [good]]).json() == [labels, REJECTED, labels]
    assert predict(shared, []).json() == []


def test_a_single_text_can_always_be_nested(start, tiny_guard, good):
    assert predict(start(nest_single=True), good).json() == [ranked(tiny_guard, good)]


def test_shadow_mode_labels_a_rejected_text_and_counts_it(start, tiny_guard, bad):
    server = start(mode="shadow")
    assert predict(server, bad).json() == ranked(tiny_guard, bad)
    assert server.metric("scad_texts_total", verdict="reject") == 1


@pytest.mark.parametrize(
    ("inputs", "more", "named"),
    [
        ([["a", "pair"]], {}, "inputs"),
        ({"text": "a", "text_pair": "b"}, {}, "inputs"),
        ("fine", {"raw_scores": True}, "raw_scores"),
        ("fine", {"parameters": {"function_to_apply": "none"}}, "function_to_apply"),
        ("fine", {"parameters": {"top_k": 0}}, "top_k"),
    ],
)
def test_what_it_cannot_honour_is_refused_by_name(shared, inputs, more, named):
    response = predict(shared, inputs, **more)
    assert response.status_code == 422
    assert named in response.json()["error"]
