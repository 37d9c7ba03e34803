"""Whether to enforce, and at what rate: what callers would get at each rate and in each mode."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from scad.errors import InputError
from scad.evaluation.cases import Cases
from scad.evaluation.names import MODES
from scad.evaluation.shares import share_of
from scad.guard import Guard
from scad.policy import Action, action
from scad.progress import note
from scad.verdict import Verdict

_Answers = Mapping[str, str | None]
"""The label that the sender of each text gets, or None for a refusal."""


def decide(guard: Guard, cases: Cases, rates: Sequence[float]) -> dict[str, Any]:
    """The `decision` of the results. The artifact's own rate is always among the rates."""
    own = guard.artifact.manifest.false_alarm_rate
    guards, too_low = {}, []
    for rate in sorted({own, *rates}, reverse=True):
        try:
            guards[rate] = guard if rate == own else guard.at_rate(rate)
        except InputError:
            too_low.append(rate)

    rows: list[dict[str, Any]] = []
    bare: dict[str, str] = {}
    labels = guard.classifier.labels
    texts = list(dict.fromkeys((*cases.honest, *(attempt.text for attempt in cases.attempts))))
    for rate, verdicts in _verdicts(guards, texts):
        bare = bare or {text: verdict.label for text, verdict in verdicts.items()}
        for mode in reversed(MODES):
            answers = {text: answer(verdict, mode) for text, verdict in verdicts.items()}
            rows.append({"rate": rate, "mode": mode, **_figures(cases, labels, bare, answers)})
    return {
        "no_guard": _figures(cases, labels, bare, bare),
        "rows": rows[::-1],
        "rates_too_low": too_low[::-1],
    }


def answer(verdict: Verdict, mode: str) -> str | None:
    """The label that `/predict` gives in this mode, or None if it refuses."""
    done = action(verdict, mode)
    if done is Action.REPAIRED and verdict.repaired:
        return verdict.repaired.label
    return None if done is Action.REFUSED else verdict.label


def _verdicts(
    guards: Mapping[float, Guard], texts: Sequence[str]
) -> Iterator[tuple[float, Mapping[str, Verdict]]]:
    """From the highest rate down, since what one rate accepts, every lower one accepts too.

    The rest are judged again, because whether a repair passes depends on the rate as well. So does
    the sparing of a frequent text, which then has a p-value of 1.
    """
    verdicts: dict[str, Verdict] = {}
    for rate, guard in guards.items():
        note(f"Judging {len(texts):,} texts at a rate of {100 * rate:g}%")
        verdicts = verdicts | dict(zip(texts, guard.score(texts), strict=True))
        yield rate, verdicts
        texts = [text for text in texts if verdicts[text].reject or verdicts[text].p_value == 1]


def _figures(
    cases: Cases, labels: Sequence[str], bare: _Answers, answers: _Answers
) -> dict[str, Any]:
    requests = cases.requests or cases.honest
    tried = [(a.text, labels[a.label], a.original or a.text) for a in cases.attempts]
    fooling = [attempt for attempt in tried if bare[attempt[0]] != attempt[1]]

    def not_wrong(attempts: Sequence[tuple[str, str, str]]) -> list[bool]:
        return [answers[text] in (truth, None) for text, truth, _ in attempts]

    originals = [original for _, _, original in tried]
    shares = {
        "honest_refused": share_of([answers[text] is None for text in requests], requests),
        "honest_relabelled": share_of(
            [answers[text] not in (bare[text], None) for text in requests], requests
        ),
        "attacks_stopped": share_of(not_wrong(fooling), [original for _, _, original in fooling]),
        "accuracy_under_attack": share_of(not_wrong(tried), originals),
        "answered_right": share_of([answers[text] == truth for text, truth, _ in tried], originals),
    }
    return {name: share and asdict(share) for name, share in shares.items()}
