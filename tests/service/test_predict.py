import json

import pytest
from huggingface_hub import InferenceClient, constants

from scad.policy import sha256

REJECTED = [{"label": "REJECTED", "score": 1.0}]


def ranked(guard, text):
    pairs = zip(guard.score([text])[0].probabilities, guard.classifier.labels, strict=True)
    return [
        {"label": label, "score": pytest.approx(score, abs=1e-4)}
        for score, label in sorted(pairs, reverse=True)
    ]


def test_the_real_hugging_face_client(shared, fused_guard, good, bad, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    client = InferenceClient(f"{shared.url}/predict", api_key="unused")

    def classify(text, **options):
        elements = client.text_classification(text, **options)
        return [{"label": element.label, "score": element.score} for element in elements]

    assert classify(good) == ranked(fused_guard, good)
    assert classify(good, top_k=1) == ranked(fused_guard, good)[:1]
    assert classify(bad) == REJECTED


def test_two_texts_get_two_results(start, fused_guard):
    answer = start(mode="shadow").predict(["good", "bad"]).json()
    assert answer == [ranked(fused_guard, "good"), ranked(fused_guard, "bad")]


def test_text_embeddings_inference_shapes(shared, fused_guard, good, bad):
    labels = ranked(fused_guard, good)
    assert shared.predict(good, truncate=True, raw_scores=False).json() == labels
    assert shared.predict([[good], [bad], [good]]).json() == [labels, REJECTED, labels]
    assert shared.predict([]).json() == []


def test_fields_that_leave_the_input_alone_are_taken(shared, fused_guard, good):
    parameters = {"truncation": True, "padding": True, "return_all_scores": True}
    answer = shared.predict(good, parameters=parameters, truncation_direction="Right", user_id=7)
    assert answer.json() == [ranked(fused_guard, good)]


def test_repair_mode_answers_with_the_repaired_texts_labels(
    start, shared, fused_guard, good, bad, typo, repaired
):
    server = start(mode="repair")
    response = server.predict([good, typo, bad])
    assert response.json() == [
        ranked(fused_guard, good),
        ranked(fused_guard, repaired.text),
        REJECTED,
    ]
    assert response.headers["x-scad-repaired"] == "1"
    assert "x-scad-repaired" not in server.predict(good).headers
    assert server.metric("scad_actions_total", action="repaired") == 1
    assert shared.predict(typo).json() == REJECTED


def test_each_caller_has_its_mode_and_allowed_texts_pass_for_all(
    start, tmp_path, fused_guard, bad, typo, repaired
):
    policy, rejected = tmp_path / "policy.toml", tmp_path / "rejected.jsonl"
    policy.write_text(
        f'allow_sha256 = ["{sha256(bad)}"]\n[callers]\nold = "shadow"\nnew = "repair"'
    )
    server = start(policy_file=policy, caller_header="X-Caller", rejected_file=rejected)
    for caller, expected in [
        ("old", ranked(fused_guard, typo)),
        ("new", ranked(fused_guard, repaired.text)),
        ("unlisted", REJECTED),
    ]:
        answer = server.predict([typo, bad], {"x-caller": caller}).json()
        assert answer == [expected, ranked(fused_guard, bad)]
    (result,) = server.score(bad).json()["results"]
    assert (result["reject"], result["reason"]) == (False, None)
    assert result["p_value"] <= 0.05
    assert server.metric("scad_actions_total", action="allowed") == 4
    server.close()
    rows = [json.loads(line) for line in rejected.read_text().splitlines()]
    assert [(row["caller"], row["action"], row["repaired"]["text"]) for row in rows] == [
        ("old", "shadowed", repaired.text),
        ("new", "repaired", repaired.text),
        ("unlisted", "refused", repaired.text),
    ]


def test_a_single_text_can_always_be_nested(start, fused_guard, good):
    assert start(nest_single=True).predict(good).json() == [ranked(fused_guard, good)]


def test_shadow_mode_labels_a_rejected_text_and_counts_it(start, fused_guard, bad):
    server = start(mode="shadow")
    assert server.predict(bad).json() == ranked(fused_guard, bad)
    assert server.metric("scad_texts_total", verdict="reject") == 1


@pytest.mark.parametrize(
    ("inputs", "more", "named"),
    [
        ([["a", "pair"]], {}, "inputs"),
        ({"text": "a", "text_pair": "b"}, {}, "inputs"),
        ("fine", {"raw_scores": True}, "raw_scores"),
        ("fine", {"parameters": {"function_to_apply": "none"}}, "function_to_apply"),
        ("fine", {"parameters": {"top_k": 0}}, "top_k"),
        ("", {"parameters": {"text_pair": "trerible"}}, "parameters.text_pair"),
        ("fine", {"parameters": {"truncation": True, "max_length": 3}}, "parameters.max_length"),
        ("fine", {"parameters": {"unheard_of": 1}}, "parameters"),
        ("fine", {"truncation_direction": "Left"}, "truncation_direction"),
        ("fine", {"instances": ["other"]}, "instances"),
    ],
)
def test_what_it_cannot_honour_is_refused_by_name(shared, inputs, more, named):
    response = shared.predict(inputs, **more)
    assert response.status_code == 422
    assert named in response.json()["error"]
