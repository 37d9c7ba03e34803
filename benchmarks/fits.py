"""Default fits of the default model, cached, with the work that they share done once.

They differ from `scad fit` in two ways, neither of which touches what is learned: all take the
ONNX export of the first, and only the serving graph is calibrated.
"""

import os
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from unittest.mock import patch

import numpy as np

from scad.artifact.manifest import MANIFEST_FILE, read_manifest
from scad.classifier.model import Classifier, Encoding
from scad.classifier.spec import TOKENIZER_FILE, graph_file
from scad.fitting import job
from scad.fitting.fused import edits

MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
SHARED_EXPORT = "sst2-default"


class Fits:
    def __init__(self, data: Path, cache: Path, threads: int | None) -> None:
        self._cache, self._threads = cache, threads
        self.sst2 = {"reference": data / "sst2/train.jsonl", "traffic": data / "sst2/dev.jsonl"}
        self._answers: dict[bytes, tuple[np.ndarray, np.ndarray]] = {}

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
        to_calibrate, tamperings, run = (
            job.classifiers_to_calibrate,
            edits.tamperings,
            Classifier.run,
        )

        def link(checkpoint, texts, folder, threads):
            for name in (TOKENIZER_FILE, *map(graph_file, manifest.graphs)):
                os.link(source / name, folder / name)
            return manifest.graphs, manifest.fidelity

        def remembering(classifier, windows, states=False):
            if states or not windows:
                return run(classifier, windows, states)
            keys = [window.ids.tobytes() for window in windows]
            new = {k: w for k, w in zip(keys, windows, strict=True) if k not in self._answers}
            found = run(classifier, list(new.values()))
            self._answers.update(
                zip(new, zip(found.logits, found.features, found.pooled, strict=True), strict=True)
            )
            return Encoding(*map(np.array, zip(*map(self._answers.get, keys), strict=True)))

        return [
            patch.object(job, "export_graphs", link),
            patch.object(job, "classifiers_to_calibrate", lambda *a: islice(to_calibrate(*a), 1)),
            patch.object(Classifier, "run", remembering),
            patch.object(
                edits,
                "tamperings",
                lambda *a: {k: v for k, v in tamperings(*a).items() if k != without},
            ),
        ]
