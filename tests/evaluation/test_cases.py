import numpy as np
import pytest

from scad.errors import InputError
from scad.evaluation.attack_files import Attack, read_attacks
from scad.evaluation.cases import Attempt, select_cases

LABELS = ("NEGATIVE", "POSITIVE")
TEXTATTACK_LOG = """\
"ground_truth_output","original_text","perturbed_text","result_type"
1.0,"a ""fine"" mess","a ""fine"" mess","Skipped"
1.0,"[[good]] and [[warm]] .","[[goood]] and [[tepid]] .","Successful"
0.0,"[[dull]] .","[[dim]] .","Failed"
"""


def test_a_textattack_log_loses_its_marks_and_skipped_rows(tmp_path):
    (tmp_path / "pwws.csv").write_text(TEXTATTACK_LOG)
    assert read_attacks(tmp_path / "pwws.csv", LABELS) == [
        Attack("pwws", "goood and tepid .", "good and warm .", 1),
        Attack("pwws", "dim .", "dull .", 0),
    ]


def test_our_own_files_keep_their_brackets(tmp_path):
    line = '{"text": "[[a]]", "label": "positive", "attack": "x", "succeeded": false}'
    (tmp_path / "a.jsonl").write_text(line)
    assert read_attacks(tmp_path / "a.jsonl", LABELS) == [Attack("x", "[[a]]", None, 1, True)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"body": "a"}', "line 1: an attack needs `text`.*'body'"),
        ('{"text": "a"}', "line 1: an attack needs its `original`"),
        ('{"text": 3, "label": 0}', "line 1: 'text' holds a value of type int"),
        ('\n{"text": "a", "label": 2}', "line 2: the label '2' is not a class"),
        ("", "holds no attacks"),
    ],
)
def test_a_bad_attack_file_is_refused_with_its_line(tmp_path, content, message):
    (tmp_path / "a.jsonl").write_text(content)
    with pytest.raises(InputError, match=message):
        read_attacks(tmp_path / "a.jsonl", LABELS)


def select(honest, attacks, **settings):
    return select_cases(
        honest,
        attacks,
        lambda texts: np.array([[0.5, "good" in text] for text in texts]),
        lambda texts: np.array(["seen" in text for text in texts]),
        **settings,
    )


def test_only_flips_of_correct_unseen_texts_count():
    flips = [Attack("a", "god", "good", 1), Attack("a", "go od", "good", None)]
    labelled_only, failed = Attack("a", "gud", None, 1), Attack("a", "good!", "good", 1)
    gave_up = Attack("a", "g00d", "good", 1, gave_up=True)
    attacks = [
        *flips,
        flips[0],
        labelled_only,
        failed,
        gave_up,
        Attack("a", "good", "good", 1),
        Attack("a", "meeh", "meh", 1),
        Attack("a", "god sen", "good seen", 1),
        Attack("a", "god taught", "good taught", 1),
    ]
    honest = ["fine", "fine", "seen", "good taught", "other"]
    cases = select(honest, attacks, trained_on={"good taught"})
    assert cases.honest == ["fine", "other"]
    assert cases.requests == ["fine", "fine", "other"]
    assert [attempt.text for attempt in cases.attempts] == [
        "god",
        "go od",
        "gud",
        "good!",
        "g00d",
        "good",
    ]
    assert cases.attempts[1] == Attempt("go od", "good", 1)
    assert cases.attacks == {"a": [*flips, labelled_only]}
    assert cases.left_out["honest texts that the artifact was fitted on"] == 1
    assert cases.left_out["attacks that fail on this model"] == 2
    assert sum(cases.left_out.values()) == 3 + 7
    assert select(honest, attacks, include_failed=True).attacks["a (failed)"] == [failed, gave_up]


def test_nothing_left_is_an_error_that_says_why():
    with pytest.raises(InputError, match=r"no honest text is left.*1 honest texts that the art"):
        select(["seen"], [Attack("a", "god", "good", 1)])
    with pytest.raises(InputError, match=r"no attack is left.*1 attacks that fail"):
        select(["fine"], [failed := Attack("a", "good!", "good", 1)])
    assert select(["fine"], [failed], needs_attacks=False).attacks == {}
