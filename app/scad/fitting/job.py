"""`scad fit` from top to bottom: read, export, encode, cluster, learn, calibrate, seal."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from scad.arrays import Ints
from scad.artifact.manifest import Manifest, Recall, Settings, write_manifest
from scad.artifact.staging import staged
from scad.artifact.store import Attacks, write_attacks, write_fitted
from scad.calibration import Calibration, RawScores, digests, texts_needed
from scad.classifier.device import cpu_limit
from scad.classifier.model import Classifier
from scad.classifier.session import choose_device
from scad.export.checkpoint import load_checkpoint
from scad.export.graphs import export_classifier
from scad.fitting.held_out import score_apart
from scad.fitting.honest import Geometry, Honest, Learned, encode_honest, fit_geometry
from scad.fitting.learners import learn
from scad.fitting.per_graph import Calibrations, classifiers_to_calibrate
from scad.fitting.poisoning import require_few_turned, turned_by_respelling
from scad.fitting.rates import measure_recall
from scad.fitting.report import Report
from scad.fitting.sanity import require_language, require_two_classes
from scad.fitting.texts import (
    Texts,
    TrafficJob,
    first_rows,
    found_in,
    read_texts,
    require_enough,
    within_budget,
)
from scad.progress import note
from scad.scorer import Scorer


@dataclass(frozen=True, kw_only=True)
class FitJob(TrafficJob):
    model: str
    detector: str = "fused"
    revision: str | None = None
    reference: Path | None = None
    reference_field: str | None = None
    false_alarm_rate: float = 0.01
    subspaces: int | None = None


def fit(job: FitJob) -> Report:
    device, threads = choose_device(job.device), job.threads or cpu_limit()
    rate = job.false_alarm_rate
    # BLAS threads spin after each small product, on the cores that the model needs.
    with staged(job.out) as folder, threadpool_limits({"openmp": threads, "blas": 1}):
        # A wrong field shows before a download, and a bad checkpoint before a long file is read.
        first_rows(job.traffic, job.layout, 1)
        checkpoint = load_checkpoint(job.model, job.revision)
        traffic, reference = _read(job)
        spec, revision = checkpoint.spec, checkpoint.revision
        export = export_classifier(checkpoint, traffic.texts, folder, threads)
        del checkpoint
        classifiers = classifiers_to_calibrate(folder, spec, export.graphs, device, threads)
        classifier = next(classifiers)
        note(f"Fitting on {device} with the {classifier.graph} graph")

        traffic = within_budget(traffic, classifier, job.max_tokens, 2 * texts_needed(rate))
        reference = reference and within_budget(reference, classifier, job.max_tokens)
        honest = encode_honest(classifier, traffic.texts, reference.texts if reference else [])
        if not job.trust_traffic:
            require_two_classes(classifier, honest.encoding.classes)
        with threadpool_limits(threads):
            geometry = fit_geometry(honest, job.subspaces, job.seed, device)
        learned = learn(job.detector, honest, classifier, job.max_tokens, job.seed, rate)
        samples = honest.samples(job.seed)
        write_fitted(folder, geometry.final, learned.final, samples, digests(honest.texts))

        served, by_fold = _scorers(classifier, geometry, learned)
        calibrations = Calibrations(job, traffic, rate, served, partial(_held_out, by_fold, honest))
        if not job.trust_traffic:
            turned = partial(turned_by_respelling, served, traffic.texts)
            require_few_turned(traffic, calibrations.serving, turned)
        recall = _test_attacks(folder, learned, by_fold, calibrations.serving)
        for other in classifiers:
            served, by_fold = _scorers(other, geometry, learned)
            calibrations.add(served, partial(_held_out, by_fold, honest))

        manifest = Manifest(
            model=job.model,
            revision=revision,
            spec=spec,
            graphs=export.graphs,
            fidelity=export.fidelity,
            missing_graphs=export.missing,
            detector=job.detector,
            settings=Settings(
                seed=job.seed,
                subspaces=job.subspaces,
                max_texts=job.max_texts,
                max_tokens=job.max_tokens,
            ),
            traffic=traffic.source(),
            reference=reference.source() if reference else None,
            subspace_sizes=geometry.sizes,
            subspace_dimensions=tuple(len(member.variances) for member in geometry.final.members),
            recall=recall,
            **calibrations.write(folder),
        )
        return calibrations.report(write_manifest(folder, manifest))


def _read(job: FitJob) -> tuple[Texts, Texts | None]:
    """The traffic that the reference lacks, and the reference."""
    traffic = read_texts(job.traffic, job.layout, job.max_texts, job.seed)
    reference, shared = None, np.zeros(len(traffic), bool)
    if job.reference:
        layout = job.layout.for_other_file(job.reference_field, "--reference-field")
        reference = read_texts(job.reference, layout, job.max_texts, job.seed)
        # The classifier may have been trained on any reference text, sampled or not.
        shared = found_in(traffic, job.reference, layout)
    if not job.trust_traffic:
        for texts in filter(None, (traffic, reference)):
            require_language(texts)
    own = traffic.where(~shared)
    require_enough(own, job.false_alarm_rate, int(shared.sum()), "are also in the reference")
    return own, reference


def _scorers(
    classifier: Classifier, geometry: Geometry, learned: Learned
) -> tuple[Scorer, list[Scorer]]:
    """The one to serve, and for each fold one that has not seen it."""
    by_fold = zip(geometry.by_fold, learned.by_fold, strict=True)
    served = Scorer(classifier, geometry.final, learned.final)
    return served, [Scorer(classifier, *pair) for pair in by_fold]


def _held_out(by_fold: Sequence[Scorer], honest: Honest, places: Ints) -> RawScores:
    texts = [honest.texts[place] for place in places]
    what = f"Calibrating {by_fold[0].classifier.graph}"
    return score_apart(by_fold, honest.folds[places], texts, what)


def _test_attacks(
    folder: Path, learned: Learned, by_fold: Sequence[Scorer], calibration: Calibration
) -> dict[str, Recall]:
    """Keeps their scores, so that a recalibration can tell what it costs."""
    if not learned.attacks:
        return {}
    texts = [text for some, _ in learned.attacks.values() for text in some]
    folds = np.concatenate([folds for _, folds in learned.attacks.values()])
    scores = score_apart(by_fold, folds, texts, "Testing on attacks")
    write_attacks(folder, Attacks(scores, calibration.p_values(calibration.normalise(scores))))
    counts = {name: len(some) for name, (some, _) in learned.attacks.items()}
    return measure_recall(calibration, scores, counts)
