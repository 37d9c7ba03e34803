"""A labelled file -> named classes, and texts to train on, to validate on and to spare."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from scad.calibration import digest
from scad.corpus import Layout, read_labelled
from scad.errors import InputError

_MOST_CLASSES = 1_000
_STRAY_SHARE = 0.01
_NUMBER = re.compile(r"-?\d+(\.\d+)?")


@dataclass(frozen=True, slots=True)
class Example:
    text: str
    label: int


@dataclass(frozen=True)
class Split:
    """`spare` is what `--fraction` leaves unused. A text and its repeats stay in one part."""

    labels: tuple[str, ...]
    training: list[Example]
    validation: list[Example]
    spare: list[Example]


def read_examples(
    path: Path, layout: Layout, label_field: str
) -> tuple[tuple[str, ...], list[Example]]:
    """Classes are numbered in the order of their names, which is numeric if all are numbers."""
    rows = list(read_labelled(path, layout, label_field))
    counts = Counter(label for _, label in rows)
    if len(counts) < 2:
        found = f"only the label {rows[0][1][:60]!r}" if rows else "no texts"
        raise InputError(f"{path} holds {found}; a classifier needs at least two classes")
    if len(counts) > _MOST_CLASSES:
        raise InputError(
            f"{label_field!r} in {path} has {len(counts):,} different values, and the limit is "
            f"{_MOST_CLASSES:,} classes; name the column of classes with --label-field"
        )
    if stray := _stray(counts):
        line = next(row.line for row, label in rows if label == stray[0])
        raise InputError(f"{path}, line {line}: the label {stray[0][:60]!r} {stray[1]}")
    labels = sorted(counts)
    if all(map(_NUMBER.fullmatch, labels)):
        labels.sort(key=float)
    numbers = {name: number for number, name in enumerate(labels)}
    return tuple(labels), [Example(row.text, numbers[label]) for row, label in rows]


def _stray(counts: Counter[str]) -> tuple[str, str] | None:
    """A label that is likelier a slip than a class, and why."""
    numeric = sum(1 for name in counts if _NUMBER.fullmatch(name)) >= 2
    spellings: dict[str, str] = {}
    for name, count in counts.most_common():
        if (usual := spellings.setdefault(name.casefold().rstrip("."), name)) != name:
            return name, f"is spelled {usual[:60]!r} elsewhere; use one spelling"
        rare = count <= max(1, _STRAY_SHARE * counts.total())
        if numeric and rare and not _NUMBER.fullmatch(name):
            return name, "is not a number, as the other labels are; correct or delete the row"
    return None


def split_examples(
    labels: tuple[str, ...],
    examples: Sequence[Example],
    validation_share: float,
    fraction: float,
    seed: int,
) -> Split:
    """Class by class. A smaller `fraction` trains on a part of a larger one's texts."""
    split = Split(labels, [], [], [])
    for groups in _groups_by_class(examples, len(labels), seed):
        validated = min(round(validation_share * len(groups)), max(len(groups) - 1, 0))
        trained = validated + math.ceil(fraction * (len(groups) - validated))
        for part, own in (
            (split.validation, groups[:validated]),
            (split.training, groups[validated:trained]),
            (split.spare, groups[trained:]),
        ):
            part.extend(example for group in own for example in group)
    if not split.validation:
        raise InputError(
            f"{len(examples):,} rows leave no text to validate on; "
            "add texts or raise --validation-share"
        )
    return split


def _groups_by_class(
    examples: Sequence[Example], classes: int, seed: int
) -> Iterator[list[list[Example]]]:
    """Each text with its repeats, in random order, under its commonest label."""
    repeats: dict[int, list[Example]] = {}
    for example in examples:
        repeats.setdefault(digest(example.text), []).append(example)
    by_class: list[list[list[Example]]] = [[] for _ in range(classes)]
    for group in repeats.values():
        by_class[Counter(example.label for example in group).most_common(1)[0][0]].append(group)
    rng = np.random.default_rng(seed)
    for groups in by_class:
        yield [groups[index] for index in rng.permutation(len(groups))]
