import json

import pytest

from scad.corpus import Layout, Row, Skipped, read_rows, sample_rows
from scad.errors import InputError
from tests.corpus.reading import texts

BODY = Layout("body.inputs")
REQUEST = json.dumps({"path": "/predict", "body": '{"inputs": "fine"}'})
HEALTH_CHECKS = ['{"path": "/health"}', '{"path": "/", "body": null}', '{"path": "/", "body": ""}']
DAMAGED = [json.dumps({"body": '{"inputs": "cu'}), REQUEST[:30], "[INFO] started"]


def test_lines_without_a_text_are_skipped_and_counted(write):
    log = "\n".join([*HEALTH_CHECKS * 5, *DAMAGED, *[REQUEST] * 30]).encode()
    path, skipped = write("log.jsonl", log + '\n{"body": "é'.encode()[:-1]), Skipped()
    assert sample_rows(path, 100, 0, BODY, skipped) == [Row("fine", n) for n in range(19, 49)]
    assert skipped.count == 19
    assert skipped.describe(path).endswith(
        "15 without a text (first at line 1), 4 damaged (first at line 16)"
    )
    with pytest.raises(InputError, match=r"line 1: no 'body\.inputs'"):
        list(read_rows(path, BODY))


@pytest.mark.parametrize(
    ("lines", "message"),
    [(HEALTH_CHECKS * 2, "6 of 11 records"), (DAMAGED, "3 of 8 records.* cut or damaged")],
)
def test_many_skipped_lines_stop_the_reading(write, lines, message):
    path = write("log.jsonl", "\n".join([REQUEST] * 5 + lines))
    with pytest.raises(InputError, match=message):
        list(read_rows(path, BODY, Skipped()))


def test_a_wrong_field_is_named_with_the_right_ones(write):
    path = write("log.jsonl", f"{HEALTH_CHECKS[0]}\n{REQUEST}")
    with pytest.raises(InputError, match="line 2: no 'txt'; found 'path', 'body'"):
        list(read_rows(path, Layout("txt"), Skipped()))


def test_the_usual_field_is_found_after_health_checks(write):
    path = write("log.jsonl", '{"path": "/health", "ms": 1}\n' * 20 + '{"text": "fine"}\n' * 30)
    assert len(list(read_rows(path, skipped=Skipped()))) == 30


@pytest.mark.parametrize("checks", [1, 50])
def test_the_only_field_of_a_health_check_is_not_the_text(write, checks):
    path = write("log.jsonl", "\n".join([HEALTH_CHECKS[0]] * checks + [REQUEST]))
    with pytest.raises(InputError, match="choose with --text-field"):
        texts(path)
