"""Replays the traffic through the memory, to learn what it adds to the false alarms."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

from scad.arrays import Bools
from scad.artifact.manifest import Replay
from scad.calibration import MEMORY_SHARE, Calibration, digest, rejects
from scad.corpus import Row
from scad.fitting.texts import count_within
from scad.guard.verdicts import judge
from scad.memory import LENIENCIES, replay
from scad.progress import bar
from scad.scorer import Scorer
from scad.verdict import Verdict

_CHUNK = 256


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
    if not _could_refuse([row.text for row in rows], scorer.classifier.labels, calibration.rate):
        return MemorySetting(
            LENIENCIES[0], Replay(rows=len(rows), refused=0, refused_if_strictest=0)
        )
    distinct = list(dict.fromkeys(row.text for row in rows))
    count = max(count_within(distinct, scorer.classifier, budget_tokens), len(calibration.scores))
    judged = _verdicts(distinct[:count], scorer, calibration)
    rows = rows[: next((n for n, row in enumerate(rows) if row.text not in judged), len(rows))]
    texts = [row.text for row in rows]
    verdicts = [judged[text] for text in texts]
    strictest = refused = replay(texts, verdicts, LENIENCIES[0])
    leniency = LENIENCIES[0]
    while _share(texts, refused) > MEMORY_SHARE * calibration.rate and leniency < LENIENCIES[-1]:
        leniency += 1
        refused = replay(texts, verdicts, leniency)
    found = Replay(
        rows=len(rows),
        refused=_share(texts, refused),
        refused_if_strictest=_share(texts, strictest),
    )
    return MemorySetting(leniency, found, list(compress(rows, strictest)))


def _could_refuse(texts: Sequence[str], labels: Sequence[str], rate: float) -> bool:
    """Whether any text is refused when all barely pass and their labels are as mixed as can be.

    Most files have no near-copies, and then need not be scored again.
    """
    even = (1 / len(labels),) * len(labels)
    barely = Verdict(False, 1.0, 1.01 * rate, "", even[0], 0, 0.0, 0.0, 0.0, (), even)
    by_label = [replace(barely, label=label) for label in labels]
    verdicts = [by_label[digest(text) % len(labels)] for text in texts]
    return bool(replay(texts, verdicts, LENIENCIES[0]).any())


def _verdicts(texts: Sequence[str], scorer: Scorer, calibration: Calibration) -> dict[str, Verdict]:
    """The served detector may have learned a text, so one that passes gets its held-out p-value."""
    p_values = calibration.p_values(calibration.scores)
    rejected = rejects(p_values, calibration.rate).tolist()
    places = {name: place for place, name in enumerate(calibration.digests.tolist())}
    verdicts = {}
    with bar(len(texts), "Replaying through the memory") as progress:
        for start in range(0, len(texts), _CHUNK):
            chunk = texts[start : start + _CHUNK]
            for text, verdict in zip(chunk, judge(scorer, calibration, chunk, True), strict=True):
                place = places.get(digest(text))
                if place is not None and not (rejected[place] or verdict.reject):
                    verdict = replace(verdict, p_value=float(p_values[place]))
                verdicts[text] = verdict
            progress.update(len(chunk))
    return verdicts


def _share(texts: Sequence[str], refused: Bools) -> float:
    """Of the requests or of the distinct texts, whichever is larger."""
    distinct = set(compress(texts, refused))
    return max(float(refused.mean()), len(distinct) / len(set(texts)))
