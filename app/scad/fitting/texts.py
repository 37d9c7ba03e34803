"""A user's file -> distinct texts, in random order and within a token budget."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from scad.arrays import Bools, Ints
from scad.artifact.manifest import Source
from scad.calibration import digest, digests
from scad.classifier.model import Classifier
from scad.corpus import read_rows, sample_rows
from scad.errors import InputError

_ALARMS_NEEDED = 5
_FREQUENT_SHARE = 0.001


@dataclass(frozen=True)
class Texts:
    """Distinct texts, each with its digest, its first line, and how many rows held it."""

    path: Path
    rows: int
    texts: list[str]
    digests: Ints
    lines: Ints
    counts: Ints

    def __len__(self) -> int:
        return len(self.texts)

    def where(self, kept: Bools) -> "Texts":
        texts = [text for text, keep in zip(self.texts, kept, strict=True) if keep]
        return Texts(
            self.path, self.rows, texts, self.digests[kept], self.lines[kept], self.counts[kept]
        )

    @property
    def frequent(self) -> Bools:
        return self.counts > max(1, _FREQUENT_SHARE * self.rows)

    def source(self) -> Source:
        return Source(name=self.path.name, rows=self.rows, texts=len(self))


def read_texts(path: Path, text_field: str | None, limit: int, seed: int) -> Texts:
    rows = sample_rows(path, limit, seed, text_field)
    if not rows:
        raise InputError(f"{path} holds no texts")
    names, first, counts = np.unique(
        digests([row.text for row in rows]), return_index=True, return_counts=True
    )
    order = np.random.default_rng(seed).permutation(len(names))
    kept = [rows[index] for index in first[order]]
    lines = np.array([row.line for row in kept])
    return Texts(path, len(rows), [row.text for row in kept], names[order], lines, counts[order])


def found_in(texts: Texts, path: Path, text_field: str | None) -> Bools:
    wanted = set(texts.digests.tolist())
    found = wanted.intersection(digest(row.text) for row in read_rows(path, text_field))
    return np.isin(texts.digests, np.fromiter(found, np.int64))


def texts_needed(rate: float) -> int:
    return math.ceil(round(_ALARMS_NEEDED / rate, 6))


def require_enough(traffic: Texts, rate: float, left_out: int, why: str) -> None:
    if len(traffic) < texts_needed(rate):
        raise InputError(
            f"a false-alarm rate of {rate:g} needs {texts_needed(rate):,} distinct traffic texts, "
            f"and the {traffic.rows:,} read from {traffic.path} give {len(traffic):,}"
            + (f" after leaving out {left_out:,} that {why}" if left_out else "")
            + "; add texts or raise --false-alarm-rate"
        )


def within_budget(texts: Texts, classifier: Classifier, tokens: int, at_least: int = 1) -> Texts:
    """The first texts that fit in `tokens`, and the frequent ones, for the rate per request."""
    count = 0
    while count < len(texts) and (tokens > 0 or count < at_least):
        tokens -= sum(map(len, classifier.split([texts.texts[count]])[0]))
        count += 1
    return texts.where((np.arange(len(texts)) < count) | texts.frequent)
