"""Classifiers trained with and without the separation loss, and what detectors make of each.

python -m benchmarks.separation --data DIR [--only sst2|malwaretextdb|drebin] [--seed N]
"""

import random
from dataclasses import replace
from pathlib import Path

from benchmarks.script import common_flags, print_table, read, write
from benchmarks.victims import EPSILONS, Plan, Victim
from scad.evaluation.names import GUARD
from scad.training.loop import Regimen

WEIGHTS, SEEDS = (0, 1), (0, 1)
FEATURE_DETECTORS = ("kde", "scad", "confidence")
DREBIN_APPS, DREBIN_TESTED = 1_400, 400
SST2 = Plan(regimen=Regimen(epochs=1), max_tokens=200_000)
MALWARE = Plan(
    base="sentence-transformers/all-MiniLM-L6-v2",
    traffic=None,
    regimen=Regimen(epochs=2, batch_size=16, learning_rate=1e-4),
    detector="kde",
    false_alarm_rate=0.05,
    max_tokens=80_000,
    recipes=(),
)


def drebin(data: Path, cache: Path) -> Plan:
    """Distinct apps, each as the last part of its active features' names."""
    apps = {}
    for row in read(data / "malware/drebin215.csv.gz"):
        if "?" not in row.values():
            text = " ".join(name.rpartition(".")[2] for name, cell in row.items() if cell == "1")
            apps.setdefault(text, {"text": text, "label": int(row["class"] == "S")})
    chosen = random.Random(0).sample(list(apps.values()), DREBIN_APPS)
    return replace(
        MALWARE,
        training=write(cache / "drebin-train.jsonl", chosen[DREBIN_TESTED:]).resolve(),
        test=write(cache / "drebin-test.jsonl", chosen[:DREBIN_TESTED]).resolve(),
        validation_share=0.25,
    )


def malwaretextdb(data: Path, cache: Path) -> Plan:
    return replace(
        MALWARE,
        training="malware/malwaretextdb-train.jsonl.gz",
        test="malware/malwaretextdb-dev.jsonl.gz",
        fraction=0.25,
    )


STUDIES = {
    "sst2": ("distilbert", lambda *_: SST2),
    "malwaretextdb": ("malwaretextdb", malwaretextdb),
    "drebin": ("drebin", drebin),
}


def column(victim: Victim) -> dict[str, object]:
    quality = victim.quality()
    figures = {
        "Accuracy": quality["accuracy"],
        "Balanced accuracy": quality["balanced_accuracy"],
        "Fisher ratio of Z": f"{quality['fisher_ratio']:.2f}",
    }
    attacks = {
        f"FGSM {epsilon}": step
        for epsilon, step in zip(EPSILONS, victim.fgsm(FEATURE_DETECTORS), strict=True)
    }
    if victim.plan.recipes:
        attacks |= victim.detection(FEATURE_DETECTORS)["attacks"]
    for attack, result in attacks.items():
        figures[f"{attack}: successes"] = result["count"]
        for name in (*FEATURE_DETECTORS, GUARD):
            if name in result["detectors"]:
                shown = "fused" if name == GUARD else name
                figures[f"{attack}: AUC of {shown}"] = result["detectors"][name]["auc"]
    return figures


def main() -> None:
    parser = common_flags(__doc__)
    parser.add_argument("--only", action="append", choices=STUDIES)
    parser.add_argument("--seed", action="append", type=int, choices=SEEDS)
    args = parser.parse_args()
    for study in args.only or STUDIES:
        prefix, make_plan = STUDIES[study]
        plan, columns = make_plan(args.data, args.cache), {}
        for weight in WEIGHTS:
            for seed in args.seed or SEEDS:
                name, own = f"{prefix}-w{weight}-seed-{seed}", plan.varied(weight, seed)
                victim = Victim(name, own, args.data, args.cache, args.threads)
                columns[f"Weight {weight}, seed {seed}"] = column(victim)
        rows = dict.fromkeys(row for figures in columns.values() for row in figures)
        print_table(
            [study, *columns],
            ([row, *(figures.get(row, "") for figures in columns.values())] for row in rows),
        )


if __name__ == "__main__":
    main()
