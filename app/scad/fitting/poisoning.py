"""Refuses traffic that would set a threshold which lets attacks through, or honest texts not.

An attacker who can get texts into a sample can raise the threshold above their own.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NoReturn

import numpy as np
from scipy.stats import binom, hypergeom

from scad.arrays import Bools, Floats
from scad.artifact.store import Attacks
from scad.calibration import ALARMS_NEEDED, Calibration, RawScores, rejects
from scad.corpus import Row
from scad.errors import InputError
from scad.fitting.replay import MemorySetting
from scad.fitting.report import quote
from scad.fitting.sanity import OVERRIDE
from scad.fitting.texts import Texts
from scad.scorer import Scorer

_ROWS_SHOWN = 10
# Two honest samples of the least size seldom differ by more.
_RECALL_KEPT = 0.85
_SHOULDER = 20  # times the rate: the texts that the tail is compared with
_HEAVIER = 1.5
_CHANCE, _CHANCE_OF_ALL, _CHANCE_OF_A_GROUP = 0.05, 0.02, 0.001
_RESPELLED_SHARE, _MOST_TURNED = 0.1, 0.02
_ORDINARY_TEXTS, _SURE = 50, 0.98


def turned_by_respelling(scorer: Scorer, ordinary: Sequence[str], texts: Sequence[str]) -> Bools:
    """Which texts get another label when respelled, and as surely as `ordinary` texts get theirs.

    Respelling an honest name or hashtag often tips a label too, but seldom that far.
    """
    usual = scorer.classifier.encode(ordinary[:_ORDINARY_TEXTS]).probabilities.max(axis=1)
    scores = scorer.score(texts)
    turned = np.array([bool(text) for text in scores.respelled], bool)
    respelled = scorer.classifier.encode(list(filter(None, scores.respelled)))
    sure = respelled.probabilities.max(axis=1) >= min(np.median(usual), _SURE)
    turned[turned] = sure & (respelled.classes != scores.classes[turned])
    return turned


def require_few_turned(
    traffic: Texts, calibration: Calibration, turned: Callable[[list[str]], Bools]
) -> None:
    """Few honest texts have a misspelling that decides their label. Needs no earlier threshold."""
    top = np.argsort(-calibration.scores)[: int(_RESPELLED_SHARE * len(traffic))]
    found = top[turned([traffic.texts[place] for place in top])]
    if binom.sf(len(found) - 1, len(traffic), _MOST_TURNED) < _CHANCE:
        _refuse(
            traffic,
            f"{len(found):,} of its {len(traffic):,} texts get another label once their "
            "misspellings and disguises are undone",
            [traffic.row(place) for place in found],
        )


def require_recall(traffic: Texts, old: Calibration, new: Calibration, attacks: Attacks) -> None:
    """Compares at one rate, so that asking for a lower one is no fault.

    The trusted recall counts too, or each of several rounds could take its part.
    """
    lowest_known = min(old.rate, ALARMS_NEEDED / len(old.scores))
    rate = max(new.rate, lowest_known)
    trusted, before, after = (
        rejects(p_values, rate).mean()
        for p_values in (
            attacks.trusted,
            *(each.p_values(each.normalise(attacks.held_out)) for each in (old, new)),
        )
    )
    if after < _RECALL_KEPT * max(trusted, before):
        earlier = f" ({trusted:.0%} in an earlier calibration)" if trusted > before + 0.01 else ""
        _refuse(
            traffic,
            f"at a rate of {rate:g}, it would cut the recall of the artifact's own attacks from "
            f"{before:.0%}{earlier} to {after:.0%}",
            _most_suspicious(traffic, old, new.held_out, np.ones(len(traffic), bool)),
        )


def require_light_tail(
    traffic: Texts, old: Calibration, scores: RawScores, labels: Sequence[str]
) -> None:
    """Refuses more texts beyond the old threshold than those that come near it account for.

    Attacks of one class or length raise only that group's threshold, so each is tested.
    """
    edge = min(_SHOULDER * old.rate, old.rate + 0.25)
    before, now = old.p_values(old.scores), old.p_values(old.normalise(scores))
    for name, old_members, members in _groups(old.held_out, scores, labels):
        was, was_near = _tail(before[old_members], old.rate, edge)
        beyond, near = _tail(now[members], old.rate, edge)
        if beyond <= _HEAVIER * near * old.rate / edge:
            continue
        chance = hypergeom.sf(beyond - 1, near + was_near, beyond + was, near)
        if chance < (_CHANCE_OF_ALL if members.all() else _CHANCE_OF_A_GROUP):
            _refuse(
                traffic,
                f"the old threshold rejects {beyond / members.sum():.1%} of its {name}, and too "
                "few others come close to it for drift to explain that",
                _most_suspicious(traffic, old, scores, members),
            )


def require_memory(traffic: Texts, leniency: int, memory: MemorySetting) -> None:
    if memory.leniency > leniency:
        _refuse(
            traffic,
            f"the memory takes {memory.replay.refused_if_strictest:.1%} of it for searches, and "
            "would have to become more lenient",
            memory.refused,
        )


def require_tail(traffic: Texts, old: Calibration, scores: RawScores) -> None:
    """Refuses traffic that crowds up to the old threshold and then stops.

    Traffic that merely scores lower thins out well before the threshold, and passes.
    """
    edge = min(5 * old.rate, 1.0)
    beyond, near = _tail(old.p_values(old.normalise(scores)), old.rate, edge)
    share = (old.rate - old.reserved) / (edge - old.reserved)
    if beyond <= 0.1 * share * near and binom.cdf(beyond, near, share) < _CHANCE:
        raise InputError(
            f"the tail of {traffic.path} is missing: {near} texts come close to the old threshold "
            f"and {beyond} pass it, as in logs taken behind an enforcing guard. Calibrating on "
            "them would add false alarms. Use texts sampled before the verdict (--sample-file); "
            f"if these were, pass {OVERRIDE}."
        )


def _tail(p_values: Floats, rate: float, edge: float) -> tuple[int, int]:
    return int(rejects(p_values, rate).sum()), int(rejects(p_values, edge).sum())


def _groups(
    old: RawScores, new: RawScores, labels: Sequence[str]
) -> Iterator[tuple[str, Bools, Bools]]:
    yield "texts", np.ones(len(old), bool), np.ones(len(new), bool)
    for predicted, label in enumerate(labels):
        yield f"{label} texts", old.classes == predicted, new.classes == predicted
    short, long = np.quantile(old.tokens, [0.25, 0.75])
    yield "shortest texts", old.tokens <= short, new.tokens <= short
    yield "longest texts", old.tokens >= long, new.tokens >= long


def _most_suspicious(
    traffic: Texts, old: Calibration, scores: RawScores, members: Bools
) -> list[Row]:
    order = np.argsort(-old.normalise(scores))
    return [traffic.row(place) for place in order[members[order]][:_ROWS_SHOWN]]


def _refuse(traffic: Texts, cause: str, rows: Sequence[Row]) -> NoReturn:
    quoted = "\n".join(quote(traffic.path, row) for row in rows[:_ROWS_SHOWN])
    raise InputError(
        f"{traffic.path} seems to hold attacks, which the guard would learn to accept: {cause}. "
        f"Read these:\n{quoted}\nIf they are attacks, use a sample from before or after the "
        f"attack. If they are honest, run the same command with {OVERRIDE}."
    )
