"""What each signal of the default detector adds, on held-out `dev` texts and their attacks.

    python -m benchmarks.ablation --data DIR

Each fold's texts are scored by a fusion fitted, with the signal held at zero, on the other folds.
Every text past the lower of the two gates gets the whole second pass.
"""

import shutil
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.fits import Fits
from benchmarks.fixed_attacks import replay
from benchmarks.script import common_flags
from scad.attacks.names import PUBLISHED
from scad.detectors.fused.signals import FIRST_SIGNALS, SIGNALS
from scad.evaluation.metrics import auc, operating_point
from scad.fitting import learners
from scad.fitting.fused.fusion import Evidence, fit_fusion, gather_signals
from scad.fitting.fused.learn import train
from scad.fitting.honest import FOLDS

FIT, SEED = "sst2-seed-1", 1
TESTED = "test:"
SECOND_PASS = SIGNALS[len(FIRST_SIGNALS) :]
GROUPS = {
    "The probe's odds of a swap": ("swap", "swap_evidence", "swap_pull", "tampered"),
    "Its odds of a misspelling, before the second pass": (
        *("typo", "typo_threat", "typo_count", "typo_excess", "typo_pull", "tampered"),
    ),
    "The classifier's doubt": ("rank",),
    "The lexicon's own opinion": ("opinion",),
    "Asking again with swaps undone": ("repaired_margin",),
    "The whole second pass": SECOND_PASS,
}


def gather(data: Path, cache: Path, threads: int | None, out: Path) -> None:
    """Fits, and saves the signals of the fit's own examples and of the fixed `dev` attacks."""
    attacks = [attack for attack in replay(data, "sst2-dev") if attack["succeeded"]]

    def train_and_save(honest, classifier, *settings):
        training = train(honest, classifier, *settings)
        fold_of = {
            text: fold for text, fold in zip(honest.texts, honest.folds, strict=True) if fold >= 0
        }
        parts = [training.evidence]
        for fold in range(FOLDS):
            own = [attack for attack in attacks if fold_of[attack["original"]] == fold]
            texts = [attack["text"] for attack in own]
            signals = gather_signals(texts, classifier, training.inspectors[fold])
            kinds = np.array([TESTED + attack["attack"].removesuffix("-fb") for attack in own])
            parts.append(Evidence(signals, kinds, np.full(len(own), fold)))
        np.savez(
            out,
            **{
                name: np.concatenate([vars(part)[name] for part in parts])
                for name in vars(parts[0])
            },
        )
        return training

    fits = Fits(data, cache, threads)
    fits.get("sst2-default", **fits.sst2)
    shutil.rmtree(cache / FIT, ignore_errors=True)
    with patch.object(learners, "train", train_and_save):
        fits.get(FIT, seed=SEED, **fits.sst2)


def held_out_scores(evidence: Evidence, without: tuple[str, ...]) -> np.ndarray:
    signals = np.where(np.isin(SIGNALS, without), 0, evidence.signals)
    scores = np.zeros(len(signals))
    for fold in range(FOLDS):
        own = evidence.folds == fold
        screen, fusion, gate, _ = fit_fusion(
            Evidence(signals, evidence.kinds, evidence.folds), ~own, rate=0.01
        )
        first = screen(signals[own, : len(FIRST_SIGNALS)])
        scores[own] = np.where(first > gate, fusion(signals[own]), first)
    return scores


def main() -> None:
    args = common_flags(__doc__).parse_args()
    saved = args.cache / "ablation.npz"
    if not saved.exists():
        gather(args.data, args.cache, args.threads, saved)
    evidence = Evidence(**np.load(saved))
    print("| Without | AUC | Recall at 1% |\n| --- | --- | --- |")
    for name, without in {"Nothing": (), **GROUPS}.items():
        scores = held_out_scores(evidence, without)
        pairs = [
            (scores[evidence.kinds == "honest"], scores[evidence.kinds == TESTED + kind])
            for kind in PUBLISHED
        ]
        area = np.mean([auc(*pair) for pair in pairs])
        recall = np.mean([operating_point(*pair, 0.01)[0] for pair in pairs])
        print(f"| {name} | {100 * area:.2f} | {100 * recall:.1f} |")


if __name__ == "__main__":
    main()
