"""A user's file -> distinct texts, in random order and within a token budget."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress, islice
from pathlib import Path

import numpy as np

from scad.arrays import Bools, Ints
from scad.artifact.manifest import Source
from scad.calibration import digest, digests, texts_needed
from scad.classifier.model import Classifier
from scad.corpus import Layout, Row, Skipped, read_rows, sample_rows
from scad.errors import InputError
from scad.progress import note

_SPLIT_AT_ONCE = 64


@dataclass(frozen=True, kw_only=True)
class TrafficJob:
    """What `scad fit` and `scad calibrate` have in common."""

    traffic: Path
    out: Path
    layout: Layout = field(default_factory=Layout)
    trust_traffic: bool = False
    max_texts: int = 20_000
    max_tokens: int = 400_000
    seed: int = 0
    device: str = "auto"
    threads: int | None = None


@dataclass(frozen=True)
class Texts:
    """Distinct texts, each with its digest, its first line, and how many rows held it.

    `sample` is all the rows that were drawn, in the file's order.
    """

    path: Path
    sample: Sequence[Row]
    skipped: int
    texts: list[str]
    digests: Ints
    lines: Ints
    counts: Ints

    def __len__(self) -> int:
        return len(self.texts)

    def row(self, place: int) -> Row:
        return Row(self.texts[place], int(self.lines[place]))

    def where(self, kept: Bools) -> "Texts":
        return replace(
            self,
            texts=list(compress(self.texts, kept)),
            digests=self.digests[kept],
            lines=self.lines[kept],
            counts=self.counts[kept],
        )

    def repeats(self) -> list[tuple[Row, int]]:
        """Texts that the sample holds more than once, letter for letter; the commonest first."""
        first = {row.text: row for row in reversed(self.sample)}
        counts = Counter(row.text for row in self.sample)
        return [(first[text], count) for text, count in counts.most_common() if count > 1]

    def source(self) -> Source:
        return Source(
            name=self.path.name, rows=len(self.sample), texts=len(self), skipped=self.skipped
        )


def read_texts(path: Path, layout: Layout, limit: int, seed: int) -> Texts:
    skipped = Skipped()
    rows = sample_rows(path, limit, seed, layout, skipped)
    if not rows:
        raise InputError(f"{path} holds no texts")
    if skipped.count:
        note(skipped.describe(path))
    names, first, counts = np.unique(
        digests([row.text for row in rows]), return_index=True, return_counts=True
    )
    order = np.random.default_rng(seed).permutation(len(names))
    kept = [rows[index] for index in first[order]]
    texts, lines = [row.text for row in kept], np.array([row.line for row in kept])
    return Texts(path, rows, skipped.count, texts, names[order], lines, counts[order])


def first_rows(path: Path, layout: Layout, count: int) -> list[Row]:
    return list(islice(read_rows(path, layout, Skipped()), count))


def found_in(texts: Texts, path: Path, layout: Layout) -> Bools:
    wanted = set(texts.digests.tolist())
    found = wanted.intersection(digest(row.text) for row in read_rows(path, layout, Skipped()))
    return np.isin(texts.digests, np.fromiter(found, np.int64))


def require_enough(traffic: Texts, rate: float, left_out: int, why: str) -> None:
    if len(traffic) < texts_needed(rate):
        raise InputError(
            f"a false-alarm rate of {rate:g} needs {texts_needed(rate):,} distinct traffic texts, "
            f"and the {len(traffic.sample):,} read from {traffic.path} give {len(traffic):,}"
            + (f" after leaving out {left_out:,} that {why}" if left_out else "")
            + "; add texts or raise --false-alarm-rate"
        )


def count_within(texts: Sequence[str], classifier: Classifier, tokens: float) -> int:
    """How many of the first texts use up `tokens`."""
    for start in range(0, len(texts), _SPLIT_AT_ONCE):
        for count, windows in enumerate(classifier.split(texts[start : start + _SPLIT_AT_ONCE]), 1):
            tokens -= sum(map(len, windows))
            if tokens <= 0:
                return start + count
    return len(texts)


def within_budget(texts: Texts, classifier: Classifier, tokens: int, at_least: int = 1) -> Texts:
    count = max(count_within(texts.texts, classifier, tokens), at_least)
    return texts.where(np.arange(len(texts)) < count)
