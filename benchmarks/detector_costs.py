"""Each detector's time for one SST-2 text on one thread, the classifier's own pass included.

python -m benchmarks.detector_costs --data DIR --artifact DIR
"""

import argparse
import time
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.detection import fixed
from benchmarks.fixed_attacks import short_rows, source_rows
from benchmarks.score_cache import Scorer
from scad.evaluation.baselines.catalog import Baselines
from scad.evaluation.names import MANY_PASSES, ONE_PASS
from scad.guard import Guard

TEXTS = {"wdr": 40, "uapad": 100, "addmu": 5}
OTHERWISE_TEXTS = 300


def prepare(data: Path, guard: Guard) -> dict[str, Scorer]:
    """WDR, ADDMU and UAPAD learn from few texts here, which does not change their cost."""
    honest = [row["text"] for row in source_rows(data, "sst2-dev")]
    attacks = fixed(data, "sst2-dev")[:40]
    baselines = Baselines(guard, 0, honest, attacks, training_texts=16, addmu_references=1)

    def after_encoding(name: str) -> Scorer:
        score = baselines.one_pass(name)
        return lambda texts: score(guard.classifier.encode(texts))

    return {
        f"{guard.artifact.manifest.detector}, served": guard.score,
        **{name: after_encoding(name) for name in ONE_PASS},
        **{name: baselines.many_passes(name) for name in MANY_PASSES},
    }


def print_costs(data: Path, guard: Guard, scorers: dict[str, Scorer]) -> None:
    rows = source_rows(data, "sst2-test")
    texts = [rows[number]["text"] for number in short_rows(rows, guard)]
    print("| Detector | ms a text | Texts timed |\n|---|---|---|")
    for name, score in scorers.items():
        sample = texts[: TEXTS.get(name, OTHERWISE_TEXTS)]
        score(texts[-1:])
        started = time.perf_counter()
        score(sample)
        cost = 1000 * (time.perf_counter() - started) / len(sample)
        print(f"| {name} | {cost:,.1f} | {len(sample)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--artifact", type=Path, required=True)
    args = parser.parse_args()
    guard = Guard.load(args.artifact, "cpu", threads=1)
    with threadpool_limits(1):
        print_costs(args.data, guard, prepare(args.data, guard))


if __name__ == "__main__":
    main()
