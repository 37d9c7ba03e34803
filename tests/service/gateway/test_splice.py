import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scad.service.gateway.reading import read_texts
from scad.service.gateway.splice import drop_texts, insert_rejected, replace_texts

REJECTED = {"label": "REJECTED", "score": 1.0}
LOW = {"label": "NEGATIVE", "score": 0.1}
SHAPES = {
    "inputs": lambda texts: {"note": '"inputs": ["]"', "inputs": texts, "n": 7},
    "data": lambda texts: {"data": [[text] for text in texts]},
    "data.text": lambda texts: {"data": [{"text": text, "tags": [{}, "]"]} for text in texts]},
    "a.b": lambda texts: {"a": {"b": texts, "text": {"b": "other"}}},
    "text": lambda texts: [{"text": text} for text in texts],
}


@given(
    st.sampled_from(list(SHAPES)),
    st.lists(st.tuples(st.text(), st.none() | st.text(), st.booleans()), min_size=2),
    st.sampled_from([None, 0, 2]),
    st.booleans(),
)
def test_only_the_chosen_texts_change_or_go(field, rows, indent, ascii_only):
    path, shape = field.split("."), SHAPES[field]
    body = json.dumps(shape([row[0] for row in rows]), indent=indent, ensure_ascii=ascii_only)
    repairs = {place: row[1] for place, row in enumerate(rows) if row[1] is not None}
    texts = [repairs.get(place, row[0]) for place, row in enumerate(rows)]
    changed = replace_texts(f" {body}\n".encode(), path, repairs)
    assert read_texts(changed, path, 1000) == texts
    dropped = [place for place, row in enumerate(rows) if row[2]]
    kept = [text for place, text in enumerate(texts) if place not in dropped]
    assert json.loads(drop_texts(changed, path, dropped)) == shape(kept)


def test_every_other_byte_stays():
    body = '{ "n" :1.50e+400,\n"who":"Zoë\\ud800", "\\u0069nputs" : "old" } '.encode()
    assert replace_texts(body, ["inputs"], {0: "new"}) == body.replace(b"old", b"new")


@pytest.mark.parametrize(
    ("document", "field"),
    [
        ({"ids": [7, 8], "inputs": ["a", "b"]}, "inputs"),
        ({"ids": [7, 8], "data": {"text": ["a", "b"]}}, "data.text"),
        ({"data": [{"text": ["a", "b"]}, {"text": []}]}, "data.text"),
        ({"data": [{"text": ["a", "b"]}, {"text": "c"}]}, "data.text"),
    ],
)
def test_a_batch_is_not_split_where_its_parts_would_no_longer_match(document, field):
    assert drop_texts(json.dumps(document).encode(), field.split("."), [0]) is None


@pytest.mark.parametrize(
    ("answer", "field", "filled"),
    [
        ([LOW], "label", [REJECTED, LOW, REJECTED]),
        ([[LOW, LOW]], "label", [[REJECTED], [LOW, LOW], [REJECTED]]),
        (["good"], "label", ["REJECTED", "good", "REJECTED"]),
        ({"labels": ["a"], "ms": 1}, "labels", {"labels": ["REJECTED", "a", "REJECTED"], "ms": 1}),
        ({"results": [LOW]}, "results.label", {"results": [REJECTED, LOW, REJECTED]}),
        ([{"a": {"b": 1}}], "a.b", [{"a": {"b": one}} for one in ("REJECTED", 1, "REJECTED")]),
        ([LOW, LOW], "label", None),
        (LOW, "label", None),
        ({"other": [LOW]}, "label", None),
    ],
)
def test_rejected_takes_the_form_of_its_neighbours(answer, field, filled):
    whole = insert_rejected(json.dumps(answer).encode(), field.split("."), [0, 2], 3)
    assert (whole and json.loads(whole)) == filled


@pytest.mark.parametrize("answer", [b"", b"[1", b"\xff", b"[" * 100_000])
def test_an_answer_that_is_no_json_is_not_filled(answer):
    assert insert_rejected(answer, ["label"], [0], 2) is None
