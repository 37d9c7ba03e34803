"""Attacks from the output of `scad attack`, any table like it, or TextAttack's CSV log."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from scad.attacks.targets import class_of, field_of
from scad.corpus import Layout, read_records
from scad.errors import InputError

_CHANGED_MARK = re.compile(r"\[\[(.{0,1000}?)\]\]", re.DOTALL)  # bounded, or "[[[[…" is quadratic
_FIELDS = (
    *("text", "original", "label", "attack", "succeeded"),
    *("perturbed_text", "original_text", "ground_truth_output", "result_type"),
)


@dataclass(frozen=True)
class Attack:
    name: str
    text: str
    original: str | None
    label: int | None
    gave_up: bool = False
    """`scad attack` missed its goal, which may have been more than a flip."""


def read_attacks(path: Path, labels: Sequence[str] | None, encoding: str = "utf-8") -> list[Attack]:
    """`labels` are the classifier's names; with None the file's labels are ignored."""
    unnamed = path.name.partition(".")[0] or path.name
    attacks = []
    for line, record in read_records(path, Layout(encoding=encoding), _FIELDS):
        where = f"{path}, line {line}"
        if (text := _string(record, "perturbed_text", where)) is not None:
            if str(field_of(record, "result_type")).strip().lower() == "skipped":
                continue
            text = _CHANGED_MARK.sub(r"\1", text)
            original = _CHANGED_MARK.sub(r"\1", _string(record, "original_text", where) or "")
            label = field_of(record, "ground_truth_output")
        elif (text := _string(record, "text", where)) is not None:
            original, label = _string(record, "original", where) or "", field_of(record, "label")
        else:
            raise InputError(
                f"{where}: an attack needs `text`, or `perturbed_text` as in TextAttack's log; "
                f"found {', '.join(repr(name[:60]) for name in record) or 'no field'}"
            )
        number = class_of(label, labels, where) if labels else None
        if not original and number is None:
            raise InputError(
                f"{where}: an attack needs its `original` text or true `label`, "
                "to tell whether it fools the model"
            )
        name = (_string(record, "attack", where) or "").strip() or unnamed
        gave_up = str(field_of(record, "succeeded")).strip().lower() == "false"
        attacks.append(Attack(name, text, original or None, number, gave_up))
    if not attacks:
        raise InputError(f"{path} holds no attacks")
    return attacks


def _string(record: Mapping[str, object], name: str, where: str) -> str | None:
    value = field_of(record, name)
    if value is None or isinstance(value, str):
        return value
    raise InputError(f"{where}: {name!r} holds a value of type {type(value).__name__}, not text")
