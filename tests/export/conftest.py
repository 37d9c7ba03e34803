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
    """A briefly trained checkpoint of each kind, made once. Copy it before you change it."""
    return cache(lambda kind: tiny.make_checkpoint(tmp_path_factory.mktemp(kind), kind, steps=40))


@pytest.fixture(scope="session")
def exported(export_from, checkpoint_of):
    return cache(lambda kind: export_from(checkpoint_of(kind)))
