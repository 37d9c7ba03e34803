"""Replays the traffic through the memory, to learn what it adds to the false alarms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress, cycle, takewhile

import numpy as np

from scad.arrays import Bools
from scad.artifact.manifest import Replay
from scad.calibration import MEMORY_SHARE, Calibration, RawScores, digest
from scad.corpus import Row
from scad.fitting.held_out import score_apart
from scad.fitting.texts import count_within
from scad.memory import LENIENCIES, replay
from scad.scorer import Scorer
from scad.verdict import Reason, Verdict

_MADE_UP_CLASSES = 31


@dataclass(frozen=True)
class MemorySetting:
    """`refused` are the rows that the strictest memory refuses."""

    leniency: int
    replay: Replay
    refused: Sequence[Row] = ()


def set_memory(
    rows: Sequence[Row], scorer: Scorer, calibration: Calibration, budget_tokens: float
) -> MemorySetting:
    """The strictest setting that keeps to its share of the rate.

    `rows` follow each other in the file: a sample would thin out their near-copies.
    """
    texts = [row.text for row in rows]
    judged = _from_calibration(texts, calibration)
    unscored = [text for text in dict.fromkeys(texts) if text not in judged]
    if unscored and not _could_refuse(texts, judged, calibration.rate):
        nothing = Replay(rows=len(rows), refused=0, refused_if_strictest=0)
        return MemorySetting(LENIENCIES[0], nothing)
    count = count_within(unscored, scorer.classifier, budget_tokens)
    judged |= _from_scorer(unscored[:count], scorer, calibration)
    texts = list(takewhile(judged.__contains__, texts))
    verdicts = [judged[text] for text in texts]
    strictest = refused = replay(texts, verdicts, LENIENCIES[0])
    leniency = LENIENCIES[0]
    while _share(texts, refused) > MEMORY_SHARE * calibration.rate and leniency < LENIENCIES[-1]:
        leniency += 1
        refused = replay(texts, verdicts, leniency)
    found = Replay(
        rows=len(texts),
        refused=_share(texts, refused),
        refused_if_strictest=_share(texts, strictest),
    )
    return MemorySetting(leniency, found, list(compress(rows, strictest)))


def _from_calibration(texts: Sequence[str], calibration: Calibration) -> dict[str, Verdict]:
    """The served detector has learned these texts, so their held-out scores stand."""
    places = {name: place for place, name in enumerate(calibration.digests.tolist())}
    known = {text: place for text in texts if (place := places.get(digest(text))) is not None}
    held_out = calibration.held_out[np.array(list(known.values()), int)]
    return _verdicts(list(known), held_out, calibration)


def _could_refuse(texts: Sequence[str], judged: Mapping[str, Verdict], rate: float) -> bool:
    """Whether any text is refused if each unscored one barely passes, with a class of its own.

    Most files have no near-copies, and then need no more scoring.
    """
    worst = [_verdict(predicted, 1.01 * rate, False) for predicted in range(_MADE_UP_CLASSES)]
    verdicts = [judged.get(text, other) for text, other in zip(texts, cycle(worst), strict=False)]
    return bool(replay(texts, verdicts, LENIENCIES[0]).any())


def _from_scorer(texts: list[str], scorer: Scorer, calibration: Calibration) -> dict[str, Verdict]:
    if not texts:
        return {}
    scores = score_apart([scorer], np.zeros(len(texts), int), texts, "Scoring rows to replay")
    return _verdicts(texts, scores, calibration)


def _verdicts(texts: list[str], scores: RawScores, calibration: Calibration) -> dict[str, Verdict]:
    decisions = calibration.decide(scores, texts)
    columns = scores.classes, decisions.p_values, decisions.rejected
    return dict(zip(texts, map(_verdict, *(column.tolist() for column in columns)), strict=True))


def _verdict(predicted: int, p_value: float, reject: bool) -> Verdict:
    """With what the memory reads of one."""
    probabilities = (0.0,) * predicted + (1.0,)
    reason: Reason | None = "tampered" if reject else None
    return Verdict(reject, 0.0, p_value, "", 1.0, 0, 0.0, 0.0, 0.0, (), probabilities, reason)


def _share(texts: Sequence[str], refused: Bools) -> float:
    """Of the requests or of the distinct texts, whichever is larger."""
    distinct = set(compress(texts, refused))
    return max(float(refused.mean()), len(distinct) / len(set(texts)))
