"""Seconds for each detector to learn from 1,000 SST-2 texts and to score 1,500 others.

    python -m benchmarks.detector_costs --data DIR --artifact DIR

Both include the classifier's own passes, and neither its export. The artifact supplies the graph.
A figure marked ~ is scaled up from fewer texts.
"""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.detection import fixed
from benchmarks.script import common_flags, print_table, read
from scad.detectors.registry import DETECTORS
from scad.evaluation.baselines.catalog import Baselines
from scad.fitting.densities import DENSITIES
from scad.fitting.honest import encode_honest, fit_geometry
from scad.fitting.job import FitJob
from scad.fitting.learners import learn
from scad.guard import Guard
from scad.scorer import Scorer

FITTED, SCORED = 1_000, 1_500
FEWER = {"fgws": (FITTED, SCORED), "wdr": (40, 40), "uapad": (FITTED, 100), "addmu": (3, 3)}


def timed(work: Callable[..., object], *arguments: object) -> tuple[object, float]:
    started = time.perf_counter()
    return work(*arguments), time.perf_counter() - started


def served_rows(guard: Guard, fitted: list[str], scored: list[str]) -> list[list[str]]:
    classifier = guard.classifier
    honest, encoding_seconds = timed(encode_honest, classifier, fitted, [])
    geometry, geometry_seconds = timed(fit_geometry, honest, None, 0, "cpu")
    learned, learning_seconds = timed(learn, "fused", honest, classifier, FitJob.max_tokens, 0)
    detectors = {
        "confidence": (DETECTORS["confidence"](), 0),
        "scad": (DETECTORS["scad"](), encoding_seconds + geometry_seconds),
    }
    for name, fit in DENSITIES.items():
        detector, seconds = timed(fit, honest.samples(0), 0)
        detectors[name] = detector, encoding_seconds + seconds
    detectors["fused"] = learned.final, encoding_seconds + geometry_seconds + learning_seconds
    rows = []
    for name, (detector, fit_seconds) in detectors.items():
        _, seconds = timed(Scorer(classifier, geometry.final, detector).score, scored)
        rows.append([name, f"{fit_seconds:.1f}", f"{seconds:.1f}"])
    return rows


def research_rows(
    guard: Guard, data: Path, fitted: list[str], scored: list[str]
) -> list[list[str]]:
    attacks, rows = [attack for attack in fixed(data, "sst2-dev") if not attack.gave_up], []
    for name, (learned_from, tried) in FEWER.items():
        baselines = Baselines(
            guard,
            honest=fitted[:learned_from],
            attacks=attacks[:learned_from],
            training_texts=learned_from,
            addmu_references=learned_from,
        )
        if name != "fgws":
            baselines.checkpoint.logits(scored[:1])  # loads it
        score, fit_seconds = timed(partial(baselines.many_passes, name))
        _, seconds = timed(score, scored[:tried])
        rows.append(
            [name, _scaled(fit_seconds, FITTED / learned_from), _scaled(seconds, SCORED / tried)]
        )
    return rows


def _scaled(seconds: float, factor: float) -> str:
    return f"{seconds:.1f}" if factor == 1 else f"~{float(f'{seconds * factor:.2g}'):,.0f}"


def main() -> None:
    parser = common_flags(__doc__)
    parser.add_argument("--artifact", type=Path, required=True)
    args = parser.parse_args()
    guard = Guard.load(args.artifact, "cpu", args.threads)
    fitted, scored = (
        [row["text"] for row in read(args.data / f"sst2/{part}.jsonl")[:count]]
        for part, count in (("train", FITTED), ("test", SCORED))
    )
    with threadpool_limits(1, "blas"):
        rows = served_rows(guard, fitted, scored) + research_rows(guard, args.data, fitted, scored)
    print_table(["Detector", "Fit, s", "Scoring, s"], rows)


if __name__ == "__main__":
    main()
