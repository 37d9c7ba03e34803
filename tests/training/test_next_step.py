from pathlib import Path

import pytest

from scad.training.job import FinetuneJob, Outcome
from scad.training.next_step import next_step

JOB = FinetuneJob(model="base", data=Path("data.csv"), out=Path("mine"))


@pytest.mark.parametrize(
    ("distinct", "classes", "ending"),
    [
        (500, 2, "mine/trained-on.jsonl --out mine-guard"),
        (499, 2, "--false-alarm-rate 0.02 --out mine-guard"),
        (49, 2, "a file of more as --traffic."),
        (500, 1, "change --epochs or --learning-rate."),
    ],
)
def test_only_a_command_that_the_held_out_texts_allow_is_printed(distinct, classes, ending):
    outcome = Outcome(("a", "b"), 5000, 600, 600, distinct, classes, 0.9, 0.5, 3.0)
    assert next_step(JOB, outcome).endswith(ending)
