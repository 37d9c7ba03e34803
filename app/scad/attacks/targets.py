"""The texts to attack, with their true classes where the file has them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from scad.attacks.goals import Logits
from scad.corpus import Layout, Skipped, sample_rows
from scad.errors import InputError
from scad.progress import note


@dataclass(frozen=True)
class Target:
    text: str
    label: int | None


def read_targets(
    path: Path, labels: Sequence[str] | None, limit: int, seed: int, layout: Layout
) -> list[Target]:
    """`labels` are the classifier's names; with None the file's `label` field is ignored."""
    skipped = Skipped()
    rows = sample_rows(path, limit, seed, layout, skipped, keep=["label"])
    if skipped.count:
        note(skipped.describe(path))
    if not rows:
        raise InputError(f"{path} holds no texts")
    return [
        Target(
            row.text, class_of(row.kept[0], labels, f"{path}, line {row.line}") if labels else None
        )
        for row in rows
    ]


def correctly_classified(targets: Sequence[Target], logits: Logits) -> tuple[list[str], list[int]]:
    """The texts that the classifier gets right, and their classes. It labels the unlabelled."""
    rows = logits([target.text for target in targets])
    right = [
        (target.text, answer)
        for target, answer, row in zip(targets, rows.argmax(axis=1).tolist(), rows, strict=True)
        if target.label in (None, answer) and not np.isneginf(row[answer])
    ]
    return [text for text, _ in right], [answer for _, answer in right]


def field_of(record: Mapping[str, object], name: str) -> object:
    """The field in any letter case, or None."""
    return next((record[key] for key in record if key.lower() == name), None)


def class_of(value: object, labels: Sequence[str], where: str) -> int | None:
    """A class's name or number as its number. None for an empty cell."""
    while isinstance(value, list) and len(value) < 2:
        value = value[0] if value else None
    spelled = "" if value is None else str(value).strip().lower()
    if not spelled:
        return None
    names = [name.lower() for name in labels]
    if spelled in names:
        return names.index(spelled)
    with suppress(ValueError):
        if (number := float(spelled.replace(",", "."))) in range(len(labels)):
            return int(number)
    raise InputError(
        f"{where}: the label {str(value)[:60]!r} is not a class of this model "
        f"({', '.join(labels)}, or 0 to {len(labels) - 1}); "
        "--ignore-labels uses the classifier's own answers"
    )
