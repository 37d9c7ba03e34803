"""`scad calibrate`: new thresholds for a fitted detector, from new traffic or for new hardware."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from pathlib import Path

import numpy as np

from scad.arrays import Ints
from scad.artifact.manifest import write_manifest
from scad.artifact.staging import staged
from scad.artifact.store import Artifact, Attacks, write_attacks, write_calibration
from scad.calibration import Calibration, RawScores, texts_needed
from scad.classifier.device import cpu_limit
from scad.classifier.session import choose_device
from scad.errors import InputError
from scad.fitting import poisoning
from scad.fitting.held_out import score_apart
from scad.fitting.misspellings import misspell
from scad.fitting.per_graph import Calibrations, classifiers_to_calibrate
from scad.fitting.rates import measure_recall
from scad.fitting.report import Report
from scad.fitting.sanity import require_language
from scad.fitting.texts import Texts, TrafficJob, read_texts, require_enough, within_budget
from scad.guard import Guard
from scad.guard.blas import one_blas_thread
from scad.progress import note

_LEAST_ATTACKS = 20


@dataclass(frozen=True, kw_only=True)
class CalibrateJob(TrafficJob):
    directory: Path
    false_alarm_rate: float | None = None


def recalibrate(job: CalibrateJob) -> Report:
    device, threads = choose_device(job.device), job.threads or cpu_limit()
    artifact = Artifact.load(job.directory)
    old = artifact.manifest
    rate = job.false_alarm_rate or old.false_alarm_rate
    guards = [
        Guard(artifact, classifier, cache=False)
        for classifier in classifiers_to_calibrate(
            artifact.folder, old.spec, old.graphs, device, threads
        )
    ]
    kept = sorted(old.rates.keys() - {guard.classifier.graph for guard in guards})
    if kept and rate != old.false_alarm_rate:
        raise InputError(
            f"the {kept[0]} graph of {job.directory} was calibrated on a GPU, and another rate "
            "would lose that calibration; run this on a GPU, with --device cuda"
        )

    with staged(job.out) as folder, one_blas_thread():
        same_hardware = not any(guard.canary_fault() for guard in guards)
        traffic = _read(job, guards, rate, same_hardware)
        first, *others = guards
        calibrations = Calibrations(
            job, traffic, rate, first.scorer, partial(_held_out, first, traffic)
        )
        new = calibrations.serving
        attacks, counts = _attacks(first, traffic, new, job.seed)
        _note_old_rate(first, traffic, new.held_out)
        if not job.trust_traffic:
            if attacks:
                poisoning.require_recall(traffic, first.calibration, new, attacks)
            poisoning.require_light_tail(traffic, first.calibration, new.held_out, old.labels)
            turned = partial(poisoning.turned_by_respelling, first.scorer, traffic.texts)
            poisoning.require_few_turned(traffic, new, turned)
            poisoning.require_memory(traffic, old.memory_leniency, calibrations.memory)
            if same_hardware:
                poisoning.require_tail(traffic, first.calibration, new.held_out)
        for guard in others:
            calibrations.add(guard.scorer, partial(_held_out, guard, traffic))

        artifact.copy_fitted(folder)
        changes = calibrations.write(folder)
        changes["recall"] = {}
        for graph in kept:
            write_calibration(folder, graph, artifact.calibration(graph))
            changes["rates"][graph] = old.rates[graph]
            changes["canaries"][graph] = old.canaries[graph]
        before = {}
        if attacks:
            before = measure_recall(first.calibration, attacks.held_out, counts)
            changes["recall"] = measure_recall(new, attacks.held_out, counts)
            if job.trust_traffic:
                attacks = replace(attacks, trusted=new.p_values(new.normalise(attacks.held_out)))
            write_attacks(folder, attacks)
        manifest = write_manifest(folder, old.model_copy(update=changes))
        return replace(calibrations.report(manifest), recall_before=before, kept=kept)


def _read(job: CalibrateJob, guards: list[Guard], rate: float, same_hardware: bool) -> Texts:
    """The detector scores its own texts too low, so they are left out.

    Those whose held-out scores are stored stay, while this hardware computes as that did.
    """
    traffic = read_texts(job.traffic, job.layout, job.max_texts, job.seed)
    if not job.trust_traffic:
        require_language(traffic)
    stored = np.all([np.isin(traffic.digests, guard.calibration.digests) for guard in guards], 0)
    usable = ~np.isin(traffic.digests, guards[0].artifact.fitted_digests) | (stored & same_hardware)
    traffic = traffic.where(usable)
    require_enough(traffic, rate, int(np.sum(~usable)), "the artifact was fitted on")
    return within_budget(traffic, guards[0].classifier, job.max_tokens, 2 * texts_needed(rate))


def _attacks(
    guard: Guard, traffic: Texts, new: Calibration, seed: int
) -> tuple[Attacks | None, dict[str, int]]:
    """The fit's own, and how many there are of each kind. Format 3 kept only their recall."""
    recall = guard.artifact.manifest.recall
    if (stored := guard.artifact.attacks()) or not recall:
        return stored, {name: found.attacks for name, found in recall.items()}
    ordinary = list(compress(traffic.texts, new.p_values(new.scores) > 0.2))
    texts = misspell(ordinary, guard.classifier, seed)
    if len(texts) < _LEAST_ATTACKS:
        return None, {}
    scores = score_apart([guard.scorer], np.zeros(len(texts), int), texts, "Testing on attacks")
    trusted = guard.calibration.p_values(guard.calibration.normalise(scores))
    return Attacks(scores, trusted), {"misspelling": len(texts)}


def _held_out(guard: Guard, traffic: Texts, places: Ints) -> RawScores:
    names, stored = traffic.digests[places], guard.calibration
    fitted = np.isin(names, guard.artifact.fitted_digests)
    texts = [traffic.texts[place] for place in places]
    what = f"Calibrating {guard.classifier.graph}"
    scores = score_apart([guard.scorer], np.where(fitted, -1, 0), texts, what)
    order = np.argsort(stored.digests)
    scores[fitted] = stored.held_out[
        order[stored.digests.searchsorted(names[fitted], sorter=order)]
    ]
    return scores


def _note_old_rate(guard: Guard, traffic: Texts, scores: RawScores) -> None:
    rejected = guard.calibration.decide(scores, traffic.texts).rejected
    note(
        f"The old threshold rejects {rejected.mean():.2%} of {len(traffic):,} texts "
        f"({np.average(rejected, weights=traffic.counts):.2%} of requests); "
        f"it promised {guard.calibration.rate:.2%}."
    )
