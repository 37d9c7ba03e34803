import json

import pytest

from scad.service.gateway.labels import read_labels
from scad.service.gateway.reading import read_texts
from scad.service.problems import Refusal

LOW, HIGH = {"label": "NEGATIVE", "score": 0.1}, {"label": "POSITIVE", "score": 0.9}


@pytest.mark.parametrize(
    ("document", "field", "texts"),
    [
        ({"inputs": "a 😀"}, "inputs", ["a 😀"]),
        ({"inputs": []}, "inputs", []),
        ({"inputs": [["a"], ["b"]], "truncate": True}, "inputs", ["a", "b"]),
        ({"data": {"text": ["a", "b"]}}, "data.text", ["a", "b"]),
        ({"documents": [{"text": "a"}, {"id": 2, "text": "b"}]}, "documents.text", ["a", "b"]),
        ([{"text": "a"}, {"text": "b"}], "text", ["a", "b"]),
    ],
)
def test_finds_texts(document, field, texts):
    assert read_texts(json.dumps(document).encode(), field.split("."), 256) == texts


@pytest.mark.parametrize(
    "body",
    [
        b'{"data": {"text": "a"}, "Data": {"text": "b"}}',
        b'{"data": {"text": "a", "text": "b"}}',
        b'{"data": [{"text": "a"}, {"TEXT": "b"}]}',
        b'{"data": [{"text": "a"}, "b"]}',
        b'{"data": {"text": "a"}, "data.text": "b"}',
    ],
)
def test_every_step_of_a_path_must_be_unambiguous(body):
    with pytest.raises(Refusal):
        read_texts(body, ["data", "text"], 256)


@pytest.mark.parametrize(
    ("document", "field", "named"),
    [
        ({"inputs": "", "parameters": {"text_pair": "b"}}, "inputs", "`parameters.text_pair`"),
        ({"inputs": "a", "parameters": {"add_special_tokens": None}}, "inputs", "add_special"),
        ({"inputs": "a", "parameters": {"truncation": 1}}, "inputs", "`parameters.truncation`"),
        ({"inputs": "a", "parameters": {"padding": "max_length"}}, "inputs", "padding"),
        ({"inputs": "a", "parameters": {"secret": 1}}, "inputs", "`parameters` holds a field"),
        ({"inputs": "a", "parameters": '{"max_length": 3}'}, "inputs", "must be an object"),
        ({"inputs": "a", "Parameters": {"max_length": 3}}, "inputs", "`parameters.max_length`"),
        ({"inputs": "a", "parameters.max_length": 3}, "inputs", "`max_length`"),
        ({"inputs": "a", "truncationDirection": "Left"}, "inputs", "`truncation_direction`"),
        ({"inputs": "a", "truncate": 3}, "inputs", "`truncate`"),
        ({"inputs": "a", "prompt_name": "query"}, "inputs", "`prompt_name`"),
        ({"instances": ["a"], "inputs": "b"}, "instances", "`inputs`"),
        ({"inputs": [{"text": "a", "text_pair": "b"}]}, "inputs.text", "`inputs.text_pair`"),
        ({"inputs": {"text": "a"}, "parameters": {"stride": 2}}, "inputs.text", "stride"),
    ],
)
def test_fields_that_steer_the_classifier_are_refused_by_name(document, field, named):
    with pytest.raises(Refusal, match=named) as raised:
        read_texts(json.dumps(document).encode(), field.split("."), 256)
    assert "secret" not in str(raised.value)


def test_fields_that_leave_the_input_alone_pass():
    document = {
        "inputs": "a",
        "parameters": {"top_k": None, "function_to_apply": "none", "truncation": True},
        "options": {"wait_for_model": True},
        "truncate": True,
        "truncation_direction": "Right",
        "raw_scores": True,
        "user_id": 7,
        "notes": {"max_length": 3},
    }
    assert read_texts(json.dumps(document).encode(), ["inputs"], 256) == ["a"]


def test_too_many_keys_or_lists_are_refused_and_brackets_in_texts_are_not():
    for members, named in [
        (dict.fromkeys(map(str, range(600))), "over 512 different keys"),
        ({"x": [[]] * 140_000}, "lists, objects and keys"),
    ]:
        with pytest.raises(Refusal, match=named):
            read_texts(json.dumps({"inputs": "a"} | members).encode(), ["inputs"], 256)
    texts = ['\\"' + "[" * 19_000] * 8
    assert read_texts(json.dumps({"inputs": texts}).encode(), ["inputs"], 256) == texts


def test_a_key_of_a_million_marks_is_refused_before_it_is_normalised():
    body = json.dumps({"inputs": "a", "\u0301\u0316" * 500_000: 1}, ensure_ascii=False)
    with pytest.raises(Refusal, match="a key is over 256 characters"):
        read_texts(body.encode(), ["inputs"], 256)


@pytest.mark.parametrize(
    ("answer", "field", "count", "labels"),
    [
        ([LOW, HIGH], "label", 1, ["POSITIVE"]),
        ([[LOW, HIGH]], "label", 1, ["POSITIVE"]),
        ([LOW, HIGH], "label", 2, ["NEGATIVE", "POSITIVE"]),
        ([[LOW], [LOW, HIGH]], "label", 2, ["NEGATIVE", "POSITIVE"]),
        ({"sentiment": "good"}, "sentiment", 1, ["good"]),
        ({"labels": ["a", "b"]}, "labels", 2, ["a", "b"]),
        ({"results": [LOW, HIGH]}, "results.label", 2, ["NEGATIVE", "POSITIVE"]),
        ([LOW, HIGH], "label", 3, None),
        ({"label": 1}, "label", 1, None),
        ([[]], "label", 1, None),
        ("POSITIVE", "label", 1, None),
    ],
)
def test_finds_labels(answer, field, count, labels):
    assert read_labels(json.dumps(answer).encode(), "", field.split("."), count) == labels
