"""How often the false-alarm interval holds, and what attacks in a sample do to `scad calibrate`.

    python -m benchmarks.calibration --data DIR ARTIFACT

ARTIFACT is the default SST-2 fit. The first run scores the texts and stores the scores; every
figure comes from resamples of those.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.script import common_flags, print_table
from scad import Guard
from scad.calibration import Calibration, RawScores
from scad.corpus import read_rows
from scad.errors import InputError
from scad.fitting import poisoning
from scad.fitting.held_out import score_apart
from scad.fitting.rates import interval
from scad.fitting.texts import Texts
from scad.fitting.thresholds import calibrate

FILES = {
    "SST-2": "sst2/test.jsonl",
    "tweets": "benign/tweets.jsonl.gz",
    "airline": "streams/airline.jsonl.gz",
    "attacks": "attacks/sst2-third-party.jsonl",
}
MOST_TEXTS = 6_000
SIZES = ((0.01, 500), (0.01, 2_000), (0.001, 5_000))
SAMPLE = 1_000


@dataclass(frozen=True)
class Stored:
    scores: RawScores
    turned: np.ndarray

    def __len__(self) -> int:
        return len(self.turned)

    def __getitem__(self, rows: np.ndarray) -> "Stored":
        return Stored(self.scores[rows], self.turned[rows])


def joined(*parts: Stored) -> Stored:
    columns = zip(*(vars(part.scores).values() for part in parts), strict=True)
    turned = np.concatenate([part.turned for part in parts])
    return Stored(RawScores(*map(np.concatenate, columns)), turned)


def stored_scores(guard: Guard, path: Path, cache: Path) -> Stored:
    saved = cache / f"calibration-{guard.artifact.manifest.id}-{path.name}.npz"
    if not saved.exists():
        texts = list(dict.fromkeys(row.text for row in read_rows(path)))[:MOST_TEXTS]
        scores = score_apart([guard.scorer], np.zeros(len(texts), int), texts, path.name)
        # As in a calibration, only texts that score high are respelled.
        high = guard.calibration.p_values(guard.calibration.normalise(scores)) <= 0.1
        turned = np.zeros(len(texts), bool)
        turned[high] = poisoning.turned_by_respelling(
            guard.scorer, texts, [texts[place] for place in np.flatnonzero(high)]
        )
        cache.mkdir(parents=True, exist_ok=True)
        np.savez(saved, turned=turned, **vars(scores))
    arrays = dict(np.load(saved))
    turned = arrays.pop("turned")
    return Stored(RawScores(**arrays), turned)


def calibrated(sample: Stored, rate: float) -> Calibration:
    return calibrate(sample.scores, np.arange(len(sample)), 2, rate)


def rejected(calibration: Calibration, scores: RawScores) -> float:
    return float(calibration.too_high(calibration.normalise(scores)).mean())


def coverage(honest: Stored, rate: float, size: int, resamples: int) -> list:
    """`honest` stands for all traffic, so the share of it that is rejected is the true rate."""
    rng, truths, held = np.random.default_rng(0), [], []
    for _ in range(resamples):
        calibration = calibrated(honest[rng.integers(len(honest), size=size)], rate)
        low, high = interval(calibration)
        truths.append(rejected(calibration, honest.scores))
        held.append(low <= truths[-1] <= high)
    return [f"{rate:g}", f"{size:,}", f"{100 * np.mean(truths):.3f}", float(np.mean(held))]


def refusals(guard: Guard, sample: Stored, new: Calibration) -> tuple[bool, bool]:
    """By the one check that `scad fit` has, and by all those of `scad calibrate` on scores."""
    places = np.arange(len(sample))
    traffic = Texts(Path("sample"), [], 0, list(map(str, places)), places, places, places)
    old, artifact = guard.calibration, guard.artifact
    try:
        poisoning.require_few_turned(traffic, new, lambda some: sample.turned[list(map(int, some))])
    except InputError:
        return True, True
    try:
        poisoning.require_recall(traffic, old, new, artifact.attacks())
        poisoning.require_light_tail(traffic, old, sample.scores, artifact.manifest.labels)
        poisoning.require_tail(traffic, old, sample.scores)
    except InputError:
        return False, True
    return False, False


def recalibrations(
    guard: Guard, honest: Stored, attacks: Stored, share: float, resamples: int
) -> list:
    rng, count, outcomes = np.random.default_rng(0), round(share * SAMPLE), []
    own = guard.artifact.attacks()
    for _ in range(resamples):
        order = rng.permutation(len(attacks))
        sample = joined(
            honest[rng.permutation(len(honest))[: SAMPLE - count]], attacks[order[:count]]
        )
        sample = sample[rng.permutation(SAMPLE)]
        new = calibrated(sample, guard.calibration.rate)
        others = attacks.scores[order[count:]]
        kept = [
            rejected(new, scores) / rejected(guard.calibration, scores)
            for scores in (own.held_out, others)
        ]
        outcomes.append([*refusals(guard, sample, new), *kept])
    by_fit, refused, printed, third_party = np.array(outcomes, float).T
    passed = refused == 0
    least = [float(kept[passed].min()) if passed.any() else "" for kept in (printed, third_party)]
    return [share, float(refused.mean()), *least, float(printed.mean()), float(by_fit.mean())]


def main() -> None:
    parser = common_flags(__doc__)
    parser.add_argument("artifact", type=Path)
    parser.add_argument("--resamples", type=int, default=200)
    args = parser.parse_args()
    guard = Guard.load(args.artifact, threads=args.threads)
    sets = {name: stored_scores(guard, args.data / at, args.cache) for name, at in FILES.items()}
    attacks = sets.pop("attacks")

    honest = joined(*sets.values())
    print(f"{len(honest):,} honest texts, {args.resamples} resamples")
    print_table(
        ["Rate", "Texts", "Mean true rate, %", "Interval holds it, %"],
        (coverage(honest, rate, size, args.resamples) for rate, size in SIZES),
    )
    samples = [*(("SST-2", share) for share in (0.0, 0.01, 0.03, 0.06)), ("tweets", 0.0)]
    print_table(
        [
            *("Sample", "Attacks, %", "Refused, %", "Least printed recall kept, %"),
            *("Least third-party recall kept, %", "Mean recall kept if trusted, %"),
            "Refused for turned labels, %",
        ],
        (
            [name, *recalibrations(guard, sets[name], attacks, share, args.resamples)]
            for name, share in samples
        ),
    )
    print_table(
        ["Texts", "Turned by respelling, %"],
        ([name, float(each.turned.mean())] for name, each in (sets | {"attacks": attacks}).items()),
    )


if __name__ == "__main__":
    main()
