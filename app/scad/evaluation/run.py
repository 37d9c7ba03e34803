"""Scores the cases with the guard and the baselines, and sums the scores up."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, TypeVar

import numpy as np

from scad.arrays import Floats
from scad.errors import ScoringError
from scad.evaluation.baselines.catalog import Baselines
from scad.evaluation.cases import Cases
from scad.evaluation.metrics import measure
from scad.evaluation.names import GUARD, ONE_PASS
from scad.evaluation.shares import share_of
from scad.guard import Guard
from scad.progress import bar, note
from scad.verdict import Verdict

_Part = TypeVar("_Part")


@dataclass(frozen=True)
class Evaluation:
    """`verdicts`, `features` and each detector's `scores` follow `cases.texts`."""

    info: Mapping[str, Any]
    cases: Cases
    verdicts: Sequence[Verdict]
    features: Floats
    scores: Mapping[str, Floats]
    seconds: Mapping[str, float]

    def results(self, seed: int, fgsm: Sequence[Mapping[str, Any]] = ()) -> dict[str, Any]:
        """What `--json` writes, and the table and the report show."""
        honest = len(self.cases.honest)
        rejected = np.array([verdict.reject for verdict in self.verdicts])
        alarms = share_of(rejected[:honest].tolist(), self.cases.honest)
        assert alarms is not None
        return {
            "artifact": dict(self.info),
            "honest": {
                "count": honest,
                "rejected": alarms.count,
                "false_alarm_rate": alarms.share,
                "false_alarm_rate_low": alarms.low,
                "false_alarm_rate_high": alarms.high,
            },
            "left_out": dict(self.cases.left_out),
            "ms_per_text": {
                name: 1000 * seconds / len(rejected) for name, seconds in self.seconds.items()
            },
            "attacks": {
                attack: {
                    "count": len(rows),
                    "rejected_share": float(rejected[rows].mean()),
                    "detectors": {
                        name: asdict(measure(scores[:honest], scores[rows], seed))
                        for name, scores in self.scores.items()
                    },
                }
                for attack, rows in self.cases.rows.items()
            },
            "fgsm": list(fgsm),
        }


def evaluate(guard: Guard, cases: Cases, baselines: Baselines, names: Sequence[str]) -> Evaluation:
    """A detector's time includes the classifier's own pass, and not its fitting."""
    texts = cases.texts
    parts, guard_seconds = _timed(GUARD, guard.score, texts)
    verdicts = [verdict for part in parts for verdict in part]
    scores: dict[str, Floats] = {GUARD: np.array([verdict.score for verdict in verdicts])}
    seconds = {GUARD: guard_seconds}

    encodings, pass_seconds = _timed("classifier", guard.classifier.encode, texts)
    for name in names:
        note(f"Preparing {name}")
        if name in ONE_PASS:
            from_encoding = baselines.one_pass(name)
            started = time.perf_counter()
            own = [from_encoding(encoding) for encoding in encodings]
            seconds[name] = pass_seconds + time.perf_counter() - started
        else:
            own, seconds[name] = _timed(name, baselines.many_passes(name), texts, chunk=16)
        scores[name] = np.concatenate(own)
        if not np.isfinite(scores[name]).all():
            raise ScoringError(f"{name} gave a score that is not finite")
    features = np.concatenate([encoding.features for encoding in encodings])
    return Evaluation(guard.info(), cases, verdicts, features, scores, seconds)


def _timed(
    what: str, work: Callable[[Sequence[str]], _Part], texts: Sequence[str], chunk: int = 256
) -> tuple[list[_Part], float]:
    parts, started = [], time.perf_counter()
    with bar(len(texts), what) as progress:
        for start in range(0, len(texts), chunk):
            parts.append(work(texts[start : start + chunk]))
            progress.update(min(chunk, len(texts) - start))
    return parts, time.perf_counter() - started
