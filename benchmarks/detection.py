"""Every detector against the fixed attacks on SST-2, Yelp and IMDB, as Markdown tables.

    python -m benchmarks.detection --data DIR [--artifact sst2=DIR ...] [--only sst2]

A data set with no --artifact gets a default fit in the cache. Each artifact adds a row for its
served detector; the first of a data set also supplies the baselines' features and subspaces.
"""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.fits import Fits
from benchmarks.fixed_attacks import replay, short_rows, source_rows
from benchmarks.score_cache import ScoreCache, ScoreTexts
from benchmarks.script import common_flags, print_table
from scad.arrays import Floats
from scad.attacks.names import PUBLISHED, attack_name
from scad.classifier.spec import graph_file
from scad.evaluation.attack_files import Attack, read_attacks
from scad.evaluation.baselines.catalog import Baselines
from scad.evaluation.cases import FAILED, Cases, describe, select_cases
from scad.evaluation.metrics import measure
from scad.evaluation.names import ONE_PASS
from scad.guard import Guard

FITS = {
    "sst2": {"reference": "sst2/train.jsonl", "traffic": "sst2/dev.jsonl"},
    "yelp": {"traffic": "yelp/train.jsonl.gz"},
    "imdb": {"traffic": "imdb/train.jsonl.gz"},
}
PARTS = (*FITS, "sst2-slow")
HONEST_REVIEWS = 500
FAR = tuple(attack_name(name, far_boundary=True) for name in PUBLISHED)
FAILURES = tuple(name + FAILED for name in PUBLISHED)
SUBSETS = {("wdr", "uapad"): (300, 50), ("wdr", "uapad", "addmu"): (60, 15)}  # honest, per attack
ADDMU_REFERENCES = 40
FIGURES = {
    "AUC": lambda m: m.auc,
    "Half the AUC's 95% interval": lambda m: (m.auc_high - m.auc_low) / 2,
    "Recall at 10%": lambda m: m.recall_at_10,
    "F1 at 10%": lambda m: m.f1_at_10,
    "Recall at 1%": lambda m: m.recall_at_1,
}


def fixed(data: Path, name: str) -> list[Attack]:
    """Less the far-boundary searches that fell short, which may or may not have flipped."""
    return [
        Attack(r["attack"], r["text"], r["original"], r["label"], not r["succeeded"])
        for r in replay(data, name)
        if r["succeeded"] or r["attack"] in PUBLISHED
    ]


class DataSet:
    def __init__(self, data: Path, name: str, guards: Sequence[Guard], store: ScoreCache) -> None:
        self.guards, self.guard, self.store = guards, guards[0], store
        rows = source_rows(data, f"{name}-test")
        numbers = short_rows(rows, self.guard)[: None if name == "sst2" else HONEST_REVIEWS]
        self.honest = [rows[number]["text"] for number in numbers]
        baselines = Baselines(self.guard, addmu_references=ADDMU_REFERENCES)
        if name == "sst2":
            baselines.honest = [row["text"] for row in source_rows(data, "sst2-dev")]
            baselines.attacks = [a for a in fixed(data, "sst2-dev") if a.name in PUBLISHED]
        self.many_passes = cache(baselines.many_passes)
        self.one_pass = baselines.one_pass
        graph = self.guard.artifact.manifest.checksums[graph_file(self.guard.classifier.graph)]
        self.graph_id = graph[:8]

    def cases(self, attacks: Sequence[Attack], include_failed: bool = False) -> Cases:
        def logits(texts: Sequence[str]) -> Floats:
            return self._first_pass(texts)[:, len(ONE_PASS) :]

        def fitted_on(texts: Sequence[str]) -> np.ndarray:
            return np.any([guard.artifact.fitted_on(texts) for guard in self.guards], axis=0)

        return select_cases(self.honest, attacks, logits, fitted_on, include_failed)

    def print_tables(
        self, title: str, cases: Cases, names: Sequence[str], slow: Sequence[str] = ()
    ) -> None:
        texts, honest = cases.texts, len(cases.honest)
        scores, rejected = {}, {}
        for guard in self.guards:
            manifest = guard.artifact.manifest
            served = self.store.scores(f"guard {manifest.id}", texts, partial(_verdicts, guard))
            row = f"{manifest.detector}, served"
            scores[row], rejected[row] = served.T
        scores |= dict(zip(ONE_PASS, self._first_pass(texts).T, strict=False))
        for name in ("fgws", *slow):
            build = partial(self.many_passes, name)
            chunk = 4 if name == "addmu" else 64
            scores[name] = self.store.scores(f"{name} {self.graph_id}", texts, build, chunk)

        columns = {name: cases.rows[name] for name in names if name in cases.rows}
        print(f"\n### {title}\n\n{honest:,} honest texts. Left out: {describe(cases.left_out)}.")
        header = [f"{name} ({len(rows)})" for name, rows in columns.items()]
        measured = {
            row: [measure(own[:honest], own[rows]) for rows in columns.values()]
            for row, own in scores.items()
        }
        for figure, read in FIGURES.items():
            table = [[row, *map(read, metrics)] for row, metrics in measured.items()]
            print_table([figure, *header], table)
        table = [
            [row, *(float(flags[rows].mean()) for rows in (slice(honest), *columns.values()))]
            for row, flags in rejected.items()
        ]
        print_table(["Rejected", "Honest", *header], table)

    def _first_pass(self, texts: Sequence[str]) -> Floats:
        """A column for each of ONE_PASS, then the logits."""

        def score(part: Sequence[str]) -> Floats:
            encoding = self.guard.classifier.encode(part)
            columns = [self.one_pass(name)(encoding) for name in ONE_PASS]
            return np.column_stack([*columns, encoding.logits])

        return self.store.scores(
            f"one pass {self.guard.artifact.manifest.id}", texts, lambda: score
        )


def _verdicts(guard: Guard) -> ScoreTexts:
    return lambda texts: np.array([(v.score, v.reject) for v in guard.score(texts)])


def _subset(cases: Cases, groups: Mapping[str, Sequence[str]], honest: int, each: int) -> Cases:
    """The first texts of each list, which is in random order, with attacks pooled as given."""
    attacks = {
        pooled: [attack for name in names for attack in cases.attacks.get(name, ())[:each]]
        for pooled, names in groups.items()
    }
    return Cases(cases.honest[:honest], attacks, {})


def report_sst2(sst2: DataSet, data: Path) -> None:
    cases = sst2.cases(fixed(data, "sst2-test"), include_failed=True)
    sst2.print_tables("SST-2", cases, PUBLISHED)
    sst2.print_tables("SST-2, far-boundary attacks", cases, FAR)
    sst2.print_tables("SST-2, failed attacks", cases, FAILURES)
    for name in ("sst2-third-party", "sst2-greedy"):
        attacks = read_attacks(data / f"attacks/{name}.jsonl", sst2.guard.classifier.labels)
        sst2.print_tables(name, sst2.cases(attacks), PUBLISHED)


def report_slow_baselines(sst2: DataSet, data: Path) -> None:
    cases = sst2.cases(fixed(data, "sst2-test"), include_failed=True)
    for slow, sizes in SUBSETS.items():
        groups = {name: [name] for name in PUBLISHED}
        extra = {"all four": PUBLISHED} if "addmu" in slow else {"far": FAR, "failed": FAILURES}
        subset = _subset(cases, groups | extra, *sizes)
        sst2.print_tables(f"SST-2 subset with {slow[-1]}", subset, list(subset.attacks), slow)


def main() -> None:
    parser = common_flags(__doc__)
    parser.add_argument("--artifact", action="append", default=[], metavar="NAME=DIR")
    parser.add_argument("--only", action="append", choices=PARTS)
    args = parser.parse_args()
    given = [value.partition("=") for value in args.artifact]
    if any(name not in FITS or not folder for name, _, folder in given):
        parser.error(f"--artifact takes NAME=DIR, with NAME one of {', '.join(FITS)}")

    store = ScoreCache(args.cache / "detection.sqlite")
    fits = Fits(args.data, args.cache, args.threads)
    for part in args.only or PARTS:
        name = part.removesuffix("-slow")
        folders = [Path(folder) for own, _, folder in given if own == name]
        files = {role: args.data / file for role, file in FITS[name].items()}
        folders = folders or [fits.get(f"{name}-default", **files)]
        guards = [Guard.load(folder, threads=args.threads) for folder in folders]
        data_set = DataSet(args.data, name, guards, store)
        with threadpool_limits(args.threads):
            if part == "sst2":
                report_sst2(data_set, args.data)
            elif part == "sst2-slow":
                report_slow_baselines(data_set, args.data)
            else:
                cases = data_set.cases(fixed(args.data, f"{name}-test"))
                data_set.print_tables({"yelp": "Yelp", "imdb": "IMDB"}[name], cases, PUBLISHED)


if __name__ == "__main__":
    main()
