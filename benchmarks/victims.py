"""Classifiers fine-tuned for a benchmark, each guarded, attacked and measured in its own folder.

Every step is kept on disk, so a run resumes, and several can share a cache.
"""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from benchmarks.fixed_attacks import ATTACK_SYNONYMS, MAX_CANDIDATES, MAX_QUERIES
from benchmarks.script import kept, read
from scad.artifact.manifest import MANIFEST_FILE
from scad.attacks.campaign import Campaign
from scad.attacks.goals import Remembered, misclassify
from scad.attacks.journal import Journal
from scad.attacks.recipes import Recipes
from scad.attacks.synonyms import read_synonyms
from scad.attacks.targets import Target, correctly_classified
from scad.evaluation.attack_files import read_attacks
from scad.evaluation.baselines.catalog import Baselines
from scad.evaluation.cases import Cases, select_cases
from scad.evaluation.fgsm import evaluate_fgsm
from scad.evaluation.run import evaluate
from scad.fitting.job import FitJob, fit
from scad.guard import Guard
from scad.training.job import HELD_OUT_FILE, RECORD_FILE, TRAINED_ON_FILE, FinetuneJob, finetune
from scad.training.loop import Regimen
from scad.training.separation import fisher_ratio

DISTILBERT = "distilbert/distilbert-base-uncased"
SUCCESSES = 152  # a few are left out as repeats
EPSILONS = (0.01, 0.03)
FGSM_TEXTS = 400


@dataclass(frozen=True, kw_only=True)
class Plan:
    """Paths are in the data folder. With no `traffic`, the held-out training texts stand in."""

    base: str = DISTILBERT
    training: str | Path = "sst2/train.jsonl"
    traffic: str | None = "sst2/dev.jsonl"
    test: str | Path = "sst2/test.jsonl"
    fraction: float = 1.0
    validation_share: float = 0.02
    regimen: Regimen
    detector: str = "fused"
    false_alarm_rate: float = 0.01
    max_tokens: int = FitJob.max_tokens
    recipes: tuple[str, ...] = ("deepwordbug", "textfooler")

    def varied(self, weight: float, seed: int) -> "Plan":
        return replace(self, regimen=replace(self.regimen, separation_weight=weight, seed=seed))


class Victim:
    def __init__(self, name: str, plan: Plan, data: Path, cache: Path, threads: int | None) -> None:
        self.plan, self._data, self._threads = plan, data, threads
        self.folder = cache / "victims" / name
        self.test = [Target(row["text"], row["label"]) for row in read(data / plan.test)]
        random.Random(0).shuffle(self.test)

    @cached_property
    def model(self) -> Path:
        out, plan = self.folder / "model", self.plan
        if not (out / RECORD_FILE).exists():
            job = FinetuneJob(
                model=plan.base,
                data=self._data / plan.training,
                out=out,
                fraction=plan.fraction,
                validation_share=plan.validation_share,
                regimen=plan.regimen,
                threads=self._threads,
            )
            finetune(job)
        return out

    @cached_property
    def guard(self) -> Guard:
        out, plan = self.folder / "guard", self.plan
        if not (out / MANIFEST_FILE).exists():
            job = FitJob(
                model=str(self.model),
                traffic=self._data / plan.traffic if plan.traffic else self.model / HELD_OUT_FILE,
                reference=self.model / TRAINED_ON_FILE,
                out=out,
                detector=plan.detector,
                false_alarm_rate=plan.false_alarm_rate,
                max_tokens=plan.max_tokens,
                threads=self._threads,
            )
            fit(job)
        return Guard.load(out, threads=self._threads)

    @cached_property
    def baselines(self) -> Baselines:
        return Baselines(self.guard, checkpoint_name=str(self.model))

    @cached_property
    def cases(self) -> Cases:
        """The test texts, and attacks on this model that start from them."""
        out, classifier = self.folder / "attacks.jsonl", self.guard.classifier
        logits = Remembered(classifier.logits)
        if not out.exists():
            torch.set_num_threads(classifier.threads)
            texts, labels = correctly_classified(self.test, logits)
            limits = (MAX_QUERIES, MAX_CANDIDATES, 0)
            journal = Journal(self.folder / "attacks.journal", limits, texts)
            campaign = Campaign(texts, labels, journal, *limits)
            recipes = Recipes(read_synonyms(self._data / ATTACK_SYNONYMS))
            attacks = {n: (recipes.build(n), misclassify(logits)) for n in self.plan.recipes}
            campaign.run(attacks, SUCCESSES)
            campaign.write(out, self.plan.recipes, keep_failed=False)
        honest, attacks = (
            [target.text for target in self.test],
            read_attacks(out, classifier.labels),
        )
        return select_cases(honest, attacks, logits, self.guard.artifact.fitted_on)

    def quality(self) -> dict:
        """Of the served graph, on the test texts."""

        def measure() -> dict:
            encoding = self.guard.classifier.encode([target.text for target in self.test])
            truth = np.array([target.label for target in self.test])
            right = encoding.classes == truth
            return {
                "trained_on": len(read(self.model / TRAINED_ON_FILE)),
                "accuracy": right.mean(),
                "balanced_accuracy": np.mean([right[truth == c].mean() for c in set(truth)]),
                "fisher_ratio": fisher_ratio(encoding.pooled, truth),
            }

        return self.kept("quality", measure)

    def detection(self, names: Sequence[str]) -> dict:
        """What `scad evaluate --json` writes."""
        return self.kept(
            "detection",
            lambda: evaluate(self.guard, self.cases, self.baselines, names).results(0),
        )

    def fgsm(self, names: Sequence[str]) -> list[dict]:
        def measure() -> list[dict]:
            seen = self.guard.artifact.fitted_on([target.text for target in self.test])
            unseen = [target for target, known in zip(self.test, seen, strict=True) if not known]
            return evaluate_fgsm(self.baselines, unseen[:FGSM_TEXTS], EPSILONS, names)

        return self.kept("fgsm", measure)

    def kept(self, name: str, measure: Callable[[], object]):
        with threadpool_limits(self._threads):
            return kept(self.folder / f"{name}.json", measure)
