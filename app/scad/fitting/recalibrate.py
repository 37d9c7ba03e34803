"""`scad calibrate`: new thresholds for a fitted detector, from new traffic or for new hardware."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.stats import binom

from scad.arrays import Floats
from scad.artifact.manifest import Manifest, write_manifest
from scad.artifact.staging import staged
from scad.artifact.store import Artifact, calibration_file
from scad.classifier.device import cpu_limit
from scad.classifier.session import choose_device
from scad.errors import InputError
from scad.fitting.per_graph import Calibrations, SuspiciousRow, classifiers_to_calibrate
from scad.fitting.texts import Texts, read_texts, require_enough, texts_needed, within_budget
from scad.fitting.thresholds import Scores, p_values, score_apart
from scad.guard import Guard
from scad.progress import note


@dataclass(frozen=True, kw_only=True)
class CalibrateJob:
    directory: Path
    traffic: Path
    out: Path
    false_alarm_rate: float | None = None
    text_field: str | None = None
    max_texts: int = 20_000
    max_tokens: int = 400_000
    seed: int = 0
    device: str = "auto"
    threads: int | None = None


def recalibrate(job: CalibrateJob) -> tuple[Manifest, list[SuspiciousRow]]:
    device, threads = choose_device(job.device), job.threads or cpu_limit()
    artifact = Artifact.load(job.directory)
    old = artifact.manifest
    rate = job.false_alarm_rate or old.false_alarm_rate
    traffic = read_texts(job.traffic, job.text_field, job.max_texts, job.seed)
    guards = [
        Guard(artifact, classifier)
        for classifier in classifiers_to_calibrate(
            artifact.folder, old.spec, old.graphs, device, threads
        )
    ]
    same_hardware = all(guard.reproduces_canaries() for guard in guards)

    # The detector scores its own texts too low. Their held-out scores from the fit stand in, but
    # only while this hardware computes as that did.
    stored = np.isin(traffic.digests, guards[0].calibration.digests) & same_hardware
    unusable = np.isin(traffic.digests, artifact.fitted_digests) & ~stored
    traffic, known = traffic.where(~unusable), traffic.where(unusable)
    require_enough(traffic, rate, len(known), "the artifact was fitted on")
    traffic = within_budget(traffic, guards[0].classifier, job.max_tokens, 2 * texts_needed(rate))

    with staged(job.out) as folder:
        for name in old.checksums.keys() - {calibration_file(graph) for graph in old.rates}:
            shutil.copyfile(artifact.folder / name, folder / name)
        calibrations = Calibrations(folder, traffic, known, rate)
        for guard in guards:
            scores = _score(guard, traffic)
            if guard is guards[0]:
                before = p_values(guard.calibration, scores, traffic.digests)
                rejected = before <= old.false_alarm_rate
                note(
                    f"The old threshold rejects {rejected.mean():.2%} of {len(traffic):,} texts "
                    f"({np.average(rejected, weights=traffic.counts):.2%} of requests); "
                    f"it promised {old.false_alarm_rate:.2%}."
                )
                if same_hardware:
                    require_tail(before, old.false_alarm_rate, traffic.path)
            calibrations.add(guard.scorer, scores)
        changes = {
            "false_alarm_rate": rate,
            "calibrated_on": traffic.source(),
            "rates": calibrations.rates,
            "canaries": calibrations.canaries,
            "recall": {},  # it was measured at the old threshold
        }
        return write_manifest(folder, old.model_copy(update=changes)), calibrations.suspicious


def require_tail(p: Floats, rate: float, path: Path) -> None:
    """Refuses traffic that crowds up to the old threshold and then stops.

    Traffic that merely scores lower thins out well before the threshold, and passes.
    """
    edge = min(5 * rate, 1.0)
    beyond, near = int(np.sum(p <= rate)), int(np.sum(p <= edge))
    share = rate / edge
    if beyond <= 0.1 * share * near and binom.cdf(beyond, near, share) < 0.05:
        raise InputError(
            f"the tail of {path} is missing: {near} texts come close to the old threshold and "
            f"{beyond} pass it, as in logs taken behind an enforcing guard. Calibrating on them "
            "would add false alarms. Use texts sampled before the verdict (--sample-file)."
        )


def _score(guard: Guard, traffic: Texts) -> Scores:
    stored = guard.calibration
    fitted = np.isin(traffic.digests, guard.artifact.fitted_digests)
    what = f"Calibrating {guard.classifier.graph}"
    scores = score_apart([guard.scorer], np.where(fitted, -1, 0), traffic.texts, what)
    rows = np.searchsorted(stored.digests, traffic.digests[fitted])
    scores.raw[fitted] = stored.raw[rows]
    scores.classes[fitted] = stored.classes[rows]
    scores.tokens[fitted] = stored.tokens[rows]
    return scores
