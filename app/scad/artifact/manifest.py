"""`manifest.json`: what was fitted, on what, what it measured, and the files' checksums."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from scad.artifact.format_3 import migrate_manifest
from scad.classifier.spec import Graph, ModelSpec
from scad.errors import ArtifactError

FORMAT_VERSION = 4
_OLDEST_FORMAT = 3
MANIFEST_FILE = "manifest.json"


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Source(Record):
    """A user's file: the rows sampled, the distinct texts used, and the records with no text."""

    name: str
    rows: int
    texts: int
    skipped: int = 0


class Settings(Record):
    seed: int
    subspaces: int | None
    max_texts: int
    max_tokens: int


class Fidelity(Record):
    """How closely a graph follows fp32 on the user's texts."""

    texts: int
    label_agreement: float
    probability_error: float  # the mean over texts of the largest difference
    feature_error: float  # root mean square, relative to the features' spread


class Rates(Record):
    """False alarms, for either reason. `interval` holds the true rate 9 times in 10.

    The rest is cross-validated: no text set the threshold or the normalisation that judged it.
    """

    texts: int
    interval: tuple[float, float]
    per_text: float | None = None
    per_request: float | None = None
    by_label: dict[str, float] = {}
    by_length_quarter: tuple[float, ...] = ()


class Replay(Record):
    """The shares of the traffic's first `rows` that pass alone and that the memory refuses."""

    rows: int
    refused: float
    refused_if_strictest: float


class Recall(Record):
    """The share rejected of the fit's own attacks on held-out texts."""

    attacks: int
    recall: float


def overall_recall(by_attack: Mapping[str, Recall]) -> float:
    caught = sum(found.recall * found.attacks for found in by_attack.values())
    return caught / sum(found.attacks for found in by_attack.values())


class Canary(Record):
    """Without a `score`, only the classifier's part is known."""

    text: str
    score: float | None
    residual: float
    probabilities: tuple[float, ...]
    respelled: str | None = None


class Manifest(Record):
    format_version: int = FORMAT_VERSION
    id: str = ""
    model: str
    revision: str | None
    spec: ModelSpec
    graphs: tuple[Graph, ...]
    fidelity: dict[Graph, Fidelity]
    missing_graphs: dict[Graph, str] = {}
    detector: str
    false_alarm_rate: float
    settings: Settings
    traffic: Source
    reference: Source | None
    calibrated_on: Source
    subspace_sizes: tuple[int, ...]
    subspace_dimensions: tuple[int, ...]
    rates: dict[Graph, Rates]
    recall: dict[str, Recall]
    canaries: dict[Graph, tuple[Canary, ...]]
    memory_leniency: int = 0
    memory_replay: Replay | None = None
    checksums: dict[str, str] = {}

    @property
    def labels(self) -> tuple[str, ...]:
        return self.spec.labels


def write_manifest(folder: Path, manifest: Manifest) -> Manifest:
    """Seals the folder: sums each file in it, and derives the id from all the rest."""
    sums = {path.name: _checksum(path) for path in sorted(folder.iterdir())}
    content = manifest.model_dump(mode="json") | {
        "format_version": FORMAT_VERSION,
        "checksums": sums,
    }
    content["id"] = _identify(content)
    (folder / MANIFEST_FILE).write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")
    return Manifest.model_validate(content)


def read_manifest(folder: Path) -> Manifest:
    """Checks the manifest against its id, and every file against the manifest."""
    path = folder / MANIFEST_FILE
    if not path.is_file():
        raise ArtifactError(
            f"{folder} is not an artifact: it has no {MANIFEST_FILE}; run `scad fit`"
        )
    try:
        content = json.loads(path.read_bytes())
        version = content["format_version"]
        if not _OLDEST_FORMAT <= version <= FORMAT_VERSION:
            remedy = "upgrade scad-guard" if version > FORMAT_VERSION else "run `scad fit` again"
            raise ArtifactError(
                f"{path} has format version {version}, and this release reads versions "
                f"{_OLDEST_FORMAT} to {FORMAT_VERSION}; {remedy}"
            )
        manifest = Manifest.model_validate(migrate_manifest(content) if version == 3 else content)
    except (ValidationError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise ArtifactError(f"{path} is damaged: {error}") from error
    if manifest.id != _identify(content):
        raise ArtifactError(f"{path} was edited; to change the rate, run `scad calibrate`")
    for name, expected in manifest.checksums.items():
        if not (folder / name).is_file():
            raise ArtifactError(f"{folder / name} is missing")
        if _checksum(folder / name) != expected:
            raise ArtifactError(f"{folder / name} is truncated or edited: its checksum differs")
    return manifest


def _identify(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content | {"id": ""}, sort_keys=True).encode()).hexdigest()[:8]


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
