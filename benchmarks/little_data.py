"""Detection when the classifier had little training data, or the guard has little traffic.

python -m benchmarks.little_data --data DIR [--only NAME]
"""

import random
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.detection import fixed
from benchmarks.fits import Fits
from benchmarks.fixed_attacks import short_rows, source_rows
from benchmarks.scad_readings import measure_readings
from benchmarks.script import common_flags, kept, print_table, read, write
from benchmarks.victims import Plan, Victim
from scad.attacks.names import PUBLISHED
from scad.evaluation.baselines.catalog import Baselines
from scad.evaluation.cases import select_cases
from scad.evaluation.names import GUARD, ONE_PASS
from scad.evaluation.run import evaluate
from scad.guard import Guard
from scad.training.loop import Regimen

BERT = "bert-glue-10"
PLANS = {
    BERT: Plan(
        base="google-bert/bert-base-uncased",
        training="sst2/glue-train.tsv.gz",
        fraction=0.1,
        validation_share=0.005,
        regimen=Regimen(epochs=1),
        recipes=PUBLISHED,
    ),
    "distilbert-10": Plan(fraction=0.1, regimen=Regimen(epochs=3)),
    "distilbert-30": Plan(fraction=0.3, regimen=Regimen(epochs=2)),
    "distilbert-50": Plan(fraction=0.5, regimen=Regimen(epochs=2)),
    "roberta-30": Plan(
        base="FacebookAI/roberta-base",
        fraction=0.3,
        regimen=Regimen(epochs=2, learning_rate=2e-5),
        max_tokens=200_000,
    ),
}
TRAFFIC = {f"yelp-{texts}": texts for texts in (200, 500, 2_000)}
TRAFFIC_RATE, RATE_TEXTS, SHORT_TEXTS = 0.05, 800, 500
POOLS = {"characters": ("deepwordbug", "textbugger"), "swaps": ("textfooler", "bert-attack")}


def with_little_traffic(name: str, data: Path, cache: Path, threads: int | None) -> dict:
    """The default model and the fixed Yelp attacks. Each traffic file is a part of the next."""
    rows = read(data / "yelp/train.jsonl.gz")
    random.Random(0).shuffle(rows)
    traffic = write(cache / f"{name}.jsonl", rows[: TRAFFIC[name]])
    folder = Fits(data, cache, threads).get(name, traffic=traffic, false_alarm_rate=TRAFFIC_RATE)
    guard, test = Guard.load(folder, threads=threads), source_rows(data, "yelp-test")
    short = [test[number]["text"] for number in short_rows(test, guard)[:SHORT_TEXTS]]
    attacks = [
        replace(attack, name=pool)
        for attack in fixed(data, "yelp-test")
        for pool, names in POOLS.items()
        if attack.name in names
    ]
    with threadpool_limits(threads):
        cases = select_cases(short, attacks, guard.classifier.logits, guard.artifact.fitted_on)
        results = evaluate(guard, cases, Baselines(guard), ONE_PASS).results(0)
        texts = [row["text"] for row in random.Random(0).sample(test, RATE_TEXTS)]
        rejected = np.array([verdict.reject for verdict in guard.score(texts)])
    return results | {"false_alarm_rate": rejected[~guard.artifact.fitted_on(texts)].mean()}


def print_detection(title: str, results: Mapping[str, dict]) -> None:
    """AUC, with the default detector's lead over the best of the others."""
    rows = []
    for name, result in results.items():
        for attack, cell in result["attacks"].items():
            own, *others = (cell["detectors"][detector]["auc"] for detector in (GUARD, *ONE_PASS))
            lead = f"{100 * (own - max(others)):+.1f}"
            rows.append([name, attack, cell["count"], own, *others, lead, cell["rejected_share"]])
    print_table([title, "Attack", "Successes", "fused", *ONE_PASS, "Lead", "Rejected"], rows)


def main() -> None:
    parser = common_flags(__doc__)
    parser.add_argument("--only", action="append", choices=[*PLANS, *TRAFFIC])
    args = parser.parse_args()
    names, place = args.only or [*PLANS, *TRAFFIC], (args.data, args.cache, args.threads)

    results, qualities = {}, []
    for name in filter(PLANS.__contains__, names):
        victim = Victim(name, PLANS[name], *place)
        results[name], quality = victim.detection(ONE_PASS), victim.quality()
        alarms = results[name]["honest"]["false_alarm_rate"]
        qualities.append([name, quality["trained_on"], quality["accuracy"], alarms])
        if name == BERT:
            readings = victim.kept("readings", partial(measure_readings, victim))
            print_table(["Reading", *PUBLISHED, "Mean"], readings)
    if results:
        print_table(["Classifier", "Training texts", "Accuracy", "False alarms"], qualities)
        print_detection("Classifier", results)

    traffic = {
        name: kept(args.cache / f"{name}.json", partial(with_little_traffic, name, *place))
        for name in names
        if name in TRAFFIC
    }
    if traffic:
        rates = [
            [name, result["false_alarm_rate"], *result["artifact"]["measured_rates"]["interval"]]
            for name, result in traffic.items()
        ]
        print_table(["Traffic", "False alarms", "Promised from", "to"], rates)
        print_detection("Traffic", traffic)


if __name__ == "__main__":
    main()
