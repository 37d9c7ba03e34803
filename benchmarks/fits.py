"""Default fits of the default model, cached, with the work that they share done once.

They differ from `scad fit` in two ways, neither of which touches what is learned: all take the
ONNX export of the first, and only the serving graph is calibrated.
"""

import os
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from unittest.mock import patch

from scad.artifact.manifest import MANIFEST_FILE, read_manifest
from scad.classifier.spec import EMBEDDINGS_FILE, TOKENIZER_FILE, graph_file
from scad.export.graphs import Export
from scad.fitting import job
from scad.fitting.fused import tampering

MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
SHARED_EXPORT = "sst2-default"


class Fits:
    def __init__(self, data: Path, cache: Path, threads: int | None) -> None:
        self._cache, self._threads = cache, threads
        self.sst2 = {"reference": data / "sst2/train.jsonl", "traffic": data / "sst2/dev.jsonl"}

    def get(self, name: str, without: str | None = None, **settings: object) -> Path:
        """`without` leaves one tampering out of the probe's edits and the fusion's attacks."""
        out = self._cache / name
        if not (out / MANIFEST_FILE).exists():
            with ExitStack() as stack:
                if name != SHARED_EXPORT:
                    for shortcut in self._shortcuts(without):
                        stack.enter_context(shortcut)
                job.fit(job.FitJob(model=MODEL, out=out, threads=self._threads, **settings))
        return out

    def _shortcuts(self, without: str | None) -> list:
        source = self.get(SHARED_EXPORT, **self.sst2)
        manifest = read_manifest(source)
        to_calibrate, tamperings = job.classifiers_to_calibrate, tampering.tamperings
        left_out = {without, tampering.MIXED if without in ("textbugger", "neighbours") else None}

        def link(checkpoint, texts, folder, threads):
            for name in (TOKENIZER_FILE, EMBEDDINGS_FILE, *map(graph_file, manifest.graphs)):
                os.link(source / name, folder / name)
            return Export(manifest.graphs, manifest.fidelity, manifest.missing_graphs)

        return [
            patch.object(job, "export_classifier", link),
            patch.object(job, "classifiers_to_calibrate", lambda *a: islice(to_calibrate(*a), 1)),
            patch.object(
                tampering,
                "tamperings",
                lambda *a: {k: v for k, v in tamperings(*a).items() if k not in left_out},
            ),
        ]
