"""What the default detector catches and whom it spares, as Markdown tables.

    python -m benchmarks.default_detector --data DIR [--only PART] [--seeds N]

Fits and verdicts are cached, so the command resumes.
"""

import random
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.fits import Fits
from benchmarks.fixed_attacks import MAX_TOKENS, SETS, replay
from benchmarks.score_cache import ScoreCache
from benchmarks.script import common_flags, print_table, read, write
from scad.attacks.names import PUBLISHED
from scad.corpus import read_rows
from scad.evaluation.metrics import auc
from scad.guard import Guard

SCORE, REJECT, CLASS, TOKENS, SUSPECT_START, SUSPECT_END = range(6)
PARTS = ("sst2", "left-out", "yelp", "imdb", "tweets", "languages")
EXTRAS = {
    "a URL": ("https://t.co/x8Kq2LmZ", "www.example.com/reviews?id=4417", "http://bit.ly/3fUz9"),
    "a product code": ("SKU 88213-B", "order #A7X-99120", "model XR500", "B07QK9Z3LM"),
    "a name": ("- Priyanka Raghunathan", "Thanks, Siobhan", "(Krzysztof Wojcik)", "by Tom Baker"),
    "an emoji": ("😂", "🍿🎬", "🤷‍♀️", "💔", "⭐⭐⭐"),
}
# The fit's tampering that stands for each published attack.
LEFT_OUT = {
    "deepwordbug": "deepwordbug",
    "textbugger": "textbugger",
    "textfooler": "synonyms",
    "bert-attack": "neighbours",
}


class Bench:
    def __init__(self, data: Path, cache: Path, threads: int | None, seeds: int) -> None:
        self.data, self.cache, self.threads, self.seeds = data, cache, threads, seeds
        self.fits, self.store = Fits(data, cache, threads), ScoreCache(cache / "default.sqlite")
        self.test = self.texts("sst2/test.jsonl")

    def texts(self, name: str) -> list[str]:
        return [row.text for row in read_rows(self.data / name)]

    def judge(self, name: str, **settings: object):
        """Fits `name`. The result maps texts to a row of SCORE … SUSPECT_END each."""
        guard = Guard.load(self.fits.get(name, **settings), threads=self.threads)
        key = f"{name} {guard.artifact.manifest.id}"

        def judge(texts: Sequence[str]) -> np.ndarray:
            unseen = [
                t
                for t, seen in zip(texts, guard.artifact.fitted_on(texts), strict=True)
                if not seen
            ]
            return self.store.scores(key, unseen, lambda: partial(_columns, guard))

        return judge

    def seeded(self, name: str, **settings: object) -> Iterator:
        """A `judge` for each seed. The other benchmarks share seed 0's fits."""
        for seed in range(self.seeds):
            folder = f"{name}-seed-{seed}" if seed else f"{name}-default"
            yield self.judge(folder, seed=seed, **settings)

    def written(self, name: str, texts: Sequence[str]) -> Path:
        return write(self.cache / f"{name}.jsonl", ({"text": text} for text in texts))

    def sst2(self) -> None:
        attacks = read(self.data / "attacks/sst2-third-party.jsonl")
        seeds = [self._one_seed(judge, attacks) for judge in self.seeded("sst2", **self.fits.sst2)]
        _table(
            ["SST-2, %", *(f"Seed {seed}" for seed in range(self.seeds)), "Mean"],
            {
                row: [*(seed[row] for seed in seeds), np.mean([seed[row] for seed in seeds])]
                for row in seeds[0]
            },
        )

    def _one_seed(self, judge, attacks: list[dict]) -> dict[str, float]:
        honest = judge(self.test)
        kinds = sorted({attack["attack"] for attack in attacks})
        found = {kind: judge([a["text"] for a in attacks if a["attack"] == kind]) for kind in kinds}
        areas = {
            f"AUC, {kind}": auc(honest[:, SCORE], rows[:, SCORE]) for kind, rows in found.items()
        }
        caught = {f"Rejected, {kind}": rows[:, REJECT].mean() for kind, rows in found.items()}
        rng = random.Random(0)
        return {
            **areas,
            "AUC, mean": np.mean(list(areas.values())),
            **caught,
            "Rejected, all attacks": np.concatenate(list(found.values()))[:, REJECT].mean(),
            "Top suspect is a changed word": _top_suspect_share(
                judge, [a for a in attacks if a["attack"] != "textfooler"]
            ),
            "Rejected, honest": honest[:, REJECT].mean(),
            "Rejected, honest with one typo": judge(self.texts("benign/sst2-one-typo.jsonl"))[
                :, REJECT
            ].mean(),
            **{
                f"Rejected, honest with {what}": judge(
                    [f"{text} {rng.choice(extras)}" for text in self.test[:400]]
                )[:, REJECT].mean()
                for what, extras in EXTRAS.items()
            },
            "Honest texts asked again": np.mean(honest[:, SUSPECT_END] > 0),
        }

    def left_out(self) -> None:
        attacks, rows = replay(self.data, "sst2-test"), {}
        for name, tampering in LEFT_OUT.items():
            judges = self.seeded(f"sst2-without-{tampering}", without=tampering, **self.fits.sst2)
            seeds = [
                [_auc(judge, judge(self.test), attacks, name + form) for form in ("", "-fb")]
                for judge in judges
            ]
            rows[name] = np.mean(seeds, axis=0)
        _table(["AUC with the attack left out of the fit", "Regular", "Far-boundary"], rows)

    def domain(self, name: str) -> None:
        files, held_out = self._traffic_and_held_out(name)
        rates, areas = [], []
        for judge in self.seeded(name, **files):
            found = judge(held_out)
            quarters = np.array_split(np.argsort(found[:, TOKENS], kind="stable"), 4)
            groups = [slice(None), *quarters, found[:, CLASS] == 0, found[:, CLASS] == 1]
            rates.append([found[group, REJECT].mean() for group in groups])
            if f"{name}-test" in SETS:
                short, attacks = found[:, TOKENS] <= MAX_TOKENS, replay(self.data, f"{name}-test")
                areas.append([_auc(judge, found[short], attacks, each) for each in PUBLISHED])
        quarters = ["Shortest", "2nd", "3rd", "Longest"]
        _table(
            [f"{name}: {len(found):,} texts rejected, %", "All", *quarters, "Negative", "Positive"],
            _with_mean(rates),
        )
        if areas:
            _table(
                [f"{name}: AUC on {short.sum():,} texts", *PUBLISHED, "Mean"],
                _with_mean([[*seed, np.mean(seed)] for seed in areas]),
            )

    def _traffic_and_held_out(self, name: str) -> tuple[dict[str, Path], list[str]]:
        if name == "tweets":
            tweets = self.texts("benign/tweets.jsonl.gz")
            return {"traffic": self.written("tweets", tweets[::2])}, tweets[1::2][:2_000]
        if name == "languages":
            foreign = self.texts("benign/other-languages.jsonl.gz")
            mixed = self.written("sst2-languages", self.texts("sst2/dev.jsonl") + foreign[::2])
            return self.fits.sst2 | {"traffic": mixed}, foreign[1::2]
        held_out = random.Random(0).sample(self.texts(f"{name}/test.jsonl.gz"), 1_000)
        return {"traffic": self.data / f"{name}/train.jsonl.gz"}, held_out


def _auc(judge, honest: np.ndarray, attacks: list[dict], name: str) -> float:
    """Against the successful attacks of that name that flip this export too."""
    own = [attack for attack in attacks if attack["attack"] == name and attack["succeeded"]]
    found = judge([attack["text"] for attack in own])
    flipped = found[:, CLASS] != [attack["label"] for attack in own]
    return auc(honest[:, SCORE], found[flipped, SCORE])


def _with_mean(seeds: list[list[float]]) -> dict[str, list[float]]:
    return {f"Seed {n}": seed for n, seed in enumerate(seeds)} | {"Mean": np.mean(seeds, axis=0)}


def _columns(guard: Guard, texts: Sequence[str]) -> np.ndarray:
    rows = []
    for verdict in guard.score(texts):
        top = (verdict.suspects[0].start, verdict.suspects[0].end) if verdict.suspects else (0, 0)
        predicted = guard.classifier.labels.index(verdict.label)
        rows.append((verdict.score, verdict.reject, predicted, verdict.tokens, *top))
    return np.array(rows)


def _top_suspect_share(judge, attacks: list[dict]) -> float:
    """Of the rejected attacks; one with no suspect counts as a miss."""
    hits = []
    for attack, row in zip(attacks, judge([attack["text"] for attack in attacks]), strict=True):
        if row[REJECT]:
            matcher = SequenceMatcher(None, attack["original"], attack["text"], autojunk=False)
            changes = [edit[3:] for edit in matcher.get_opcodes() if edit[0] != "equal"]
            first, last = row[SUSPECT_START], row[SUSPECT_END]
            hits.append(last > 0 and any(start <= last and first <= end for start, end in changes))
    return float(np.mean(hits))


def _table(header: list[str], rows: dict[str, list[float]]) -> None:
    print_table(header, ([name, *row] for name, row in rows.items()))


def main() -> None:
    parser = common_flags(__doc__)
    parser.add_argument("--only", action="append", choices=PARTS)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    bench = Bench(args.data, args.cache, args.threads, args.seeds)
    with threadpool_limits(1, "blas"):
        for part in args.only or PARTS:
            own = {"sst2": bench.sst2, "left-out": bench.left_out}
            own.get(part, partial(bench.domain, part))()


if __name__ == "__main__":
    main()
