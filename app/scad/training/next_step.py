"""The `scad fit` command that guards a fine-tuned model, where its held-out texts allow one."""

import shlex

from scad.calibration import texts_needed
from scad.training.job import HELD_OUT_FILE, TRAINED_ON_FILE, FinetuneJob, Outcome

_USUAL_RATE = 0.01
_RATES = (_USUAL_RATE, 0.02, 0.05, 0.1)


def next_step(job: FinetuneJob, outcome: Outcome) -> str:
    if outcome.classes_answered < 2:
        return (
            "It gave every validation text the same class, so there is nothing to guard yet: "
            "train on more texts, or change --epochs or --learning-rate."
        )
    shortage = (
        f"A false-alarm rate of {_USUAL_RATE:g} needs {texts_needed(_USUAL_RATE):,} distinct texts "
        f"that the model has not seen, and {outcome.distinct_held_out:,} were held out"
    )
    rate = next((r for r in _RATES if texts_needed(r) <= outcome.distinct_held_out), None)
    if rate is None:
        return f"{shortage}. To guard it, give `scad fit` a file of more as --traffic."
    out = job.out.resolve() if job.out.name in ("", "..") else job.out
    command = ["scad", "fit", "--model", out, "--traffic", out / HELD_OUT_FILE]
    command += ["--reference", out / TRAINED_ON_FILE]
    advice = ""
    if rate != _USUAL_RATE:
        command += ["--false-alarm-rate", rate]
        advice = f"{shortage}; for that rate, give a file of more as --traffic.\n"
    return f"{advice}To guard it: {shlex.join(map(str, [*command, '--out', f'{out}-guard']))}"
