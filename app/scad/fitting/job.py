"""`scad fit` from top to bottom: read, export, encode, cluster, learn, calibrate, seal."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from scad.artifact.manifest import Manifest, Recall, Settings, write_manifest
from scad.artifact.staging import staged
from scad.artifact.store import serving_graph, write_fitted
from scad.calibration import Calibration, digests
from scad.classifier.device import cpu_limit
from scad.classifier.model import Classifier
from scad.classifier.session import choose_device
from scad.export.checkpoint import load_checkpoint
from scad.export.graphs import export_graphs
from scad.fitting.honest import Learned, encode_honest, fit_geometry
from scad.fitting.learners import learn
from scad.fitting.per_graph import Calibrations, SuspiciousRow, classifiers_to_calibrate
from scad.fitting.texts import (
    Texts,
    found_in,
    read_texts,
    require_enough,
    texts_needed,
    within_budget,
)
from scad.fitting.thresholds import p_values, score_apart
from scad.progress import note
from scad.scorer import Scorer


@dataclass(frozen=True, kw_only=True)
class FitJob:
    model: str
    traffic: Path
    out: Path
    detector: str = "fused"
    revision: str | None = None
    reference: Path | None = None
    text_field: str | None = None
    false_alarm_rate: float = 0.01
    subspaces: int | None = None
    max_texts: int = 20_000
    max_tokens: int = 400_000
    seed: int = 0
    device: str = "auto"
    threads: int | None = None


def fit(job: FitJob) -> tuple[Manifest, list[SuspiciousRow]]:
    device, threads = choose_device(job.device), job.threads or cpu_limit()
    rate = job.false_alarm_rate
    traffic, shared, reference = _read(job)
    # BLAS threads spin after each small product, on the cores that the model needs.
    with staged(job.out) as folder, threadpool_limits({"openmp": threads, "blas": 1}):
        checkpoint = load_checkpoint(job.model, job.revision)
        spec, revision = checkpoint.spec, checkpoint.revision
        graphs, fidelity = export_graphs(checkpoint, traffic.texts, folder, threads)
        del checkpoint
        classifier = Classifier(folder, spec, serving_graph(graphs, device), device, threads)
        note(f"Fitting on {device} with the {classifier.graph} graph")

        traffic = within_budget(traffic, classifier, job.max_tokens, 2 * texts_needed(rate))
        reference = reference and within_budget(reference, classifier, job.max_tokens)
        honest = encode_honest(classifier, traffic.texts, reference.texts if reference else [])
        with threadpool_limits(threads):
            geometry = fit_geometry(honest, job.subspaces, job.seed, device)
        learned = learn(job.detector, honest, classifier, job.max_tokens, job.seed)
        samples = honest.samples(job.seed)
        write_fitted(folder, geometry.final, learned.final, samples, digests(honest.texts))

        calibrations = Calibrations(folder, traffic, shared, rate)
        folds = honest.folds[: len(traffic)]
        recall: dict[str, Recall] = {}
        for each in classifiers_to_calibrate(folder, spec, graphs, device, threads):
            scorers = [
                Scorer(each, *pair) for pair in zip(geometry.by_fold, learned.by_fold, strict=True)
            ]
            scores = score_apart(scorers, folds, traffic.texts, f"Calibrating {each.graph}")
            calibration = calibrations.add(Scorer(each, geometry.final, learned.final), scores)
            if each.graph == classifier.graph:
                recall = _measure_recall(learned, scorers, calibration, rate)

        manifest = Manifest(
            model=job.model,
            revision=revision,
            spec=spec,
            graphs=graphs,
            fidelity=fidelity,
            detector=job.detector,
            false_alarm_rate=rate,
            settings=Settings(
                seed=job.seed,
                subspaces=job.subspaces,
                max_texts=job.max_texts,
                max_tokens=job.max_tokens,
            ),
            traffic=traffic.source(),
            reference=reference.source() if reference else None,
            calibrated_on=traffic.source(),
            subspace_sizes=geometry.sizes,
            subspace_dimensions=tuple(len(member.variances) for member in geometry.final.members),
            rates=calibrations.rates,
            recall=recall,
            canaries=calibrations.canaries,
        )
        return write_manifest(folder, manifest), calibrations.suspicious


def _read(job: FitJob) -> tuple[Texts, Texts, Texts | None]:
    """The traffic that the reference lacks, the rest of the traffic, and the reference."""
    traffic = read_texts(job.traffic, job.text_field, job.max_texts, job.seed)
    reference, shared = None, np.zeros(len(traffic), bool)
    if job.reference:
        reference = read_texts(job.reference, job.text_field, job.max_texts, job.seed)
        # The classifier may have been trained on any reference text, sampled or not.
        shared = found_in(traffic, job.reference, job.text_field)
    own = traffic.where(~shared)
    require_enough(own, job.false_alarm_rate, int(shared.sum()), "are also in the reference")
    return own, traffic.where(shared), reference


def _measure_recall(
    learned: Learned, scorers: list[Scorer], calibration: Calibration, rate: float
) -> dict[str, Recall]:
    recall = {}
    for name, (texts, folds) in learned.attacks.items():
        scores = score_apart(scorers, folds, texts, f"Testing on {name}")
        rejected = p_values(calibration, scores, digests(texts)) <= rate
        recall[name] = Recall(attacks=len(texts), recall=float(rejected.mean()))
    return recall
