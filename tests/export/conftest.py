import json
import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest

from scad.classifier.model import Classifier
from scad.classifier.spec import ModelSpec
from scad.export.checkpoint import load_checkpoint
from scad.export.graphs import Export, export_classifier
from tests import tiny


@dataclass(frozen=True)
class Exported:
    source: Path
    folder: Path
    spec: ModelSpec
    export: Export

    def classifier(self, graph, threads=1):
        return Classifier(self.folder, self.spec, graph, "cpu", threads)


@pytest.fixture(scope="session")
def export_from(tmp_path_factory, demo_texts):
    def run(source):
        checkpoint, folder = load_checkpoint(str(source)), tmp_path_factory.mktemp("graphs")
        export = export_classifier(checkpoint, demo_texts[:120], folder, 1)
        return Exported(source, folder, checkpoint.spec, export)

    return run


@pytest.fixture(scope="session")
def checkpoint_of(tmp_path_factory):
    """An untrained checkpoint of each kind, made once. Copy it before you change it."""
    settings = {"steps": 0, "initializer_range": 0.2}  # large weights, so that answers differ
    return cache(lambda kind: tiny.make_checkpoint(tmp_path_factory.mktemp(kind), kind, **settings))


@pytest.fixture(scope="session")
def exported(export_from, checkpoint_of):
    return cache(lambda kind: export_from(checkpoint_of(kind)))


@pytest.fixture
def copy_of(checkpoint_of, tmp_path):
    """A checkpoint with settings added to its JSON files. `...` deletes one."""

    def run(kind, config=(), tokenizer=()):
        folder = shutil.copytree(checkpoint_of(kind), tmp_path / kind)
        for name, changes in (("config.json", config), ("tokenizer_config.json", tokenizer)):
            content = json.loads((folder / name).read_text()) | dict(changes)
            (folder / name).write_text(json.dumps({k: v for k, v in content.items() if v != ...}))
        return folder

    return run
