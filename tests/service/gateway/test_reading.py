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
    assert read_texts(json.dumps(document).encode(), field.split(".")) == texts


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
        read_texts(body, ["data", "text"])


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
