"""The texts to attack, with their true classes where the file has them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from scad.attacks.goals import Logits
from scad.corpus import read_records, sample_rows
from scad.errors import InputError


@dataclass(frozen=True)
class Target:
    text: str
    label: int | None


def read_targets(
    path: Path, labels: Sequence[str] | None, limit: int, seed: int, text_field: str | None = None
) -> list[Target]:
    """`labels` are the classifier's names; with None the file's `label` field is ignored."""
    rows = sample_rows(path, limit, seed, text_field)
    if not rows:
        raise InputError(f"{path} holds no texts")
    lines = {row.line for row in rows}
    classes = {
        line: class_of(field_of(record, "label"), labels, f"{path}, line {line}")
        for line, record in (read_records(path) if labels else ())
        if labels and line in lines
    }
    return [Target(row.text, classes.get(row.line)) for row in rows]


def correctly_classified(targets: Sequence[Target], logits: Logits) -> tuple[list[str], list[int]]:
    """The texts that the classifier gets right, and their classes. It labels the unlabelled."""
    answers = logits([target.text for target in targets]).argmax(axis=1).tolist()
    right = [
        (target.text, answer)
        for target, answer in zip(targets, answers, strict=True)
        if target.label in (None, answer)
    ]
    return [text for text, _ in right], [answer for _, answer in right]


def field_of(record: Mapping[str, object], name: str) -> object:
    """The field in any letter case, or None."""
    return next((record[key] for key in record if key.lower() == name), None)


def class_of(value: object, labels: Sequence[str], where: str) -> int | None:
    """A class's name or number as its number. None for an empty cell."""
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
