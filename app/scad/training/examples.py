"""A labelled file -> named classes, and texts to train on, to validate on and to spare."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from scad.calibration import digest
from scad.corpus import read_labelled
from scad.errors import InputError

_MOST_CLASSES = 1_000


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
    path: Path, text_field: str | None, label_field: str
) -> tuple[tuple[str, ...], list[Example]]:
    """Classes are numbered in the order of their names, which is numeric if all are numbers."""
    rows = [(row.text, label) for row, label in read_labelled(path, text_field, label_field)]
    names = {label for _, label in rows}
    if len(names) < 2:
        found = f"only the label {names.pop()[:60]!r}" if names else "no texts"
        raise InputError(f"{path} holds {found}; a classifier needs at least two classes")
    if len(names) > _MOST_CLASSES:
        raise InputError(
            f"{label_field!r} in {path} has {len(names):,} different values, and the limit is "
            f"{_MOST_CLASSES:,} classes; name the column of classes with --label-field"
        )
    spellings: dict[str, str] = {}
    for name in sorted(names):
        if (other := spellings.setdefault(name.casefold(), name)) != name:
            raise InputError(f"{path} has both labels {other[:60]!r} and {name[:60]!r}; use one")
    numeric = all(name.removeprefix("-").isdecimal() for name in names)
    labels = tuple(sorted(sorted(names), key=int) if numeric else sorted(names))
    numbers = {name: number for number, name in enumerate(labels)}
    return labels, [Example(text, numbers[label]) for text, label in rows]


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
