"""`manifest.json`: what was fitted, on what, what it measured, and the files' checksums."""

import hashlib
import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from scad.classifier.spec import Graph, ModelSpec
from scad.errors import ArtifactError

FORMAT_VERSION = 3
MANIFEST_FILE = "manifest.json"


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Source(Record):
    """A user's file: its name, the rows sampled from it, and the distinct texts used."""

    name: str
    rows: int
    texts: int


class Settings(Record):
    seed: int
    subspaces: int | None
    max_texts: int
    max_tokens: int


class Fidelity(Record):
    """How closely the int8 graph follows Optimum's on the user's texts."""

    texts: int
    label_agreement: float
    probability_error: float  # the mean over texts of the largest difference
    feature_error: float  # root mean square, relative to the features' spread


class Rates(Record):
    """False alarms on out-of-sample traffic. `interval` holds the true rate 9 times in 10."""

    texts: int
    per_text: float
    per_request: float
    interval: tuple[float, float]
    by_label: dict[str, float]
    by_length_quarter: tuple[float, ...]


class Recall(Record):
    """The share rejected of the fit's own attacks on held-out texts."""

    attacks: int
    recall: float


class Canary(Record):
    text: str
    score: float
    residual: float
    probabilities: tuple[float, ...]


class Manifest(Record):
    format_version: int = FORMAT_VERSION
    id: str = ""
    model: str
    revision: str | None
    spec: ModelSpec
    graphs: tuple[Graph, ...]
    fidelity: Fidelity | None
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
    checksums: dict[str, str] = {}

    @property
    def labels(self) -> tuple[str, ...]:
        return self.spec.labels


def write_manifest(folder: Path, manifest: Manifest) -> Manifest:
    """Seals the folder: sums each file in it, and derives the id from all the rest."""
    sums = {path.name: _checksum(path) for path in sorted(folder.iterdir())}
    content = manifest.model_dump(mode="json") | {"checksums": sums}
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
        if (version := content["format_version"]) not in range(1, FORMAT_VERSION + 1):
            raise ArtifactError(
                f"{path} has format version {version}, and this release reads versions "
                f"up to {FORMAT_VERSION}; upgrade scad-guard"
            )
        manifest = Manifest.model_validate(content)
    except (ValidationError, ValueError, KeyError, TypeError) as error:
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
