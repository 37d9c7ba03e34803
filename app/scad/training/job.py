"""`scad finetune` from top to bottom: read, split, train, validate, write."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import torch

from scad.calibration import digest
from scad.classifier.device import cpu_limit
from scad.corpus import Layout
from scad.errors import DeviceError
from scad.export.checkpoint import load_base
from scad.progress import note
from scad.training.batches import Tokenized
from scad.training.examples import Example, Split, read_examples, split_examples
from scad.training.loop import Regimen, predict, train
from scad.training.separation import fisher_ratio
from scad.training.workspace import workspace

HELD_OUT_FILE, TRAINED_ON_FILE, RECORD_FILE = "held-out.jsonl", "trained-on.jsonl", "training.json"


@dataclass(frozen=True, kw_only=True)
class FinetuneJob:
    model: str
    data: Path
    out: Path
    revision: str | None = None
    layout: Layout = field(default_factory=Layout)
    label_field: str = "label"
    fraction: float = 1.0
    validation_share: float = 0.1
    regimen: Regimen = field(default_factory=Regimen)
    save_seconds: float = 120.0
    device: str = "auto"
    threads: int | None = None


@dataclass(frozen=True)
class Outcome:
    """Counts are rows, unless distinct. The figures are those of the validation texts."""

    labels: tuple[str, ...]
    trained_on: int
    validated_on: int
    held_out: int
    distinct_held_out: int
    classes_answered: int
    accuracy: float
    majority_accuracy: float
    fisher_ratio: float


def finetune(job: FinetuneJob) -> Outcome:
    device, regimen = _choose_device(job.device), job.regimen
    torch.set_num_threads(job.threads or cpu_limit())
    labels, examples = read_examples(job.data, job.layout, job.label_field)
    split = split_examples(labels, examples, job.validation_share, job.fraction, regimen.seed)
    settings = asdict(regimen) | {
        name: getattr(job, name) for name in ("model", "revision", "fraction", "validation_share")
    }
    data = hashlib.sha256(repr((labels, examples)).encode()).hexdigest()
    with workspace(job.out, settings | {"data": data}) as work:
        torch.manual_seed(regimen.seed)  # the new head's weights
        base = load_base(job.model, job.revision, labels)
        training, validation = (
            Tokenized.of(part, base.tokenizer, base.spec.window_tokens)
            for part in (split.training, split.validation)
        )
        note(f"Training on {device}: {len(split.training):,} texts, {len(labels)} classes")
        train(base.model.to(device), training, regimen, work, job.save_seconds)

        logits, pooled = predict(base.model, validation, regimen.batch_size)
        held_out = split.validation + split.spare
        outcome = Outcome(
            labels,
            trained_on=len(split.training),
            validated_on=len(split.validation),
            held_out=len(held_out),
            distinct_held_out=len({digest(example.text) for example in held_out}),
            classes_answered=len(np.unique(logits.argmax(axis=1))),
            accuracy=float(np.mean(logits.argmax(axis=1) == validation.classes)),
            majority_accuracy=float(np.bincount(validation.classes).max() / len(logits)),
            fisher_ratio=fisher_ratio(pooled, validation.classes),
        )
        with work.publishing() as folder:
            base.model.save_pretrained(folder)
            base.tokenizer.save_pretrained(folder)
            _write_texts(folder / TRAINED_ON_FILE, split, split.training)
            _write_texts(folder / HELD_OUT_FILE, split, held_out)
            record = {"settings": settings, "outcome": asdict(outcome)}
            (folder / RECORD_FILE).write_text(json.dumps(record, indent=1) + "\n")
    return outcome


def _choose_device(wanted: str) -> str:
    if wanted == "cuda" and not torch.cuda.is_available():
        raise DeviceError("CUDA does not work here: this PyTorch finds no GPU")
    return "cuda" if wanted != "cpu" and torch.cuda.is_available() else "cpu"


def _write_texts(path: Path, split: Split, examples: Sequence[Example]) -> None:
    with path.open("w") as file:
        for example in examples:
            print(
                json.dumps({"text": example.text, "label": split.labels[example.label]}), file=file
            )
