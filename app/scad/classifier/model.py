"""The classifier as the rest of the product sees it: windows in, encodings out."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

import numpy as np

from scad.arrays import Floats, Ints
from scad.classifier.batches import plan_batches
from scad.classifier.session import Session
from scad.classifier.spec import TOKENIZER_FILE, Device, Graph, ModelSpec
from scad.classifier.windows import Splitter, Window

_T = TypeVar("_T")

# Past these, throughput stops growing and a batch only delays the next.
_BATCH_TOKENS: dict[Device, int] = {"cpu": 512, "cuda": 16_384}


@dataclass(frozen=True)
class Encoding:
    """`logits` (n, C), `features` (n, D) and, on request, each window's `states` (tokens, ·).

    `pooled` (n, ·) is Z, which the classification head reads.
    """

    logits: Floats
    features: Floats
    pooled: Floats
    states: Sequence[Floats] = ()

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Without the states."""
        return cls(
            np.concatenate([part.logits for part in parts]),
            np.concatenate([part.features for part in parts]),
            np.concatenate([part.pooled for part in parts]),
        )

    @property
    def classes(self) -> Ints:
        return np.asarray(self.logits.argmax(axis=1))

    @property
    def probabilities(self) -> Floats:
        odds = np.exp(self.logits - self.logits.max(axis=1, keepdims=True), dtype=np.float64)
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))


class Classifier:
    """Threads may share one. `lanes` of them at a time keep the device busy."""

    def __init__(
        self, folder: Path, spec: ModelSpec, graph: Graph, device: Device, threads: int
    ) -> None:
        self.labels, self.window_tokens = spec.labels, spec.window_tokens
        self.graph, self.device, self.threads = graph, device, threads
        self.batch_tokens = _BATCH_TOKENS[device]
        self.lanes = 2 if device == "cuda" else min(threads, 2)
        self._splitter = Splitter(folder / TOKENIZER_FILE, spec.window_tokens)
        self._running: list[None] = []
        self._alone = True
        if graph == "int8" and threads > 1:
            # Lanes with threads of their own do the most work, and all threads on one batch answer
            # the soonest. Only this graph is small enough to hold twice.
            self._session = Session(folder, spec, graph, device, -(-threads // self.lanes), False)
            self._idle_session = Session(folder, spec, graph, device, threads, True)
        else:
            self._session = self._idle_session = Session(
                folder, spec, graph, device, threads, False
            )

    def split(self, texts: Sequence[str]) -> list[list[Window]]:
        return self._splitter.split(texts)

    def batches(self, windows: Sequence[Window]) -> list[list[int]]:
        return plan_batches([len(w) for w in windows], self.batch_tokens, self._session.padded)

    def across_lanes(self, work: Callable[[list[int]], _T], batches: list[list[int]]) -> list[_T]:
        if len(batches) <= 2 or self.lanes == 1:  # a server's own lanes bring this little at a time
            return [work(batch) for batch in batches]
        with ThreadPoolExecutor(self.lanes) as pool:
            return list(pool.map(work, batches))

    def run(self, windows: Sequence[Window], states: bool = False) -> Encoding:
        """Any number of windows, answered in their order."""
        if not windows:
            nothing = np.empty((0, 0), np.float32)
            return Encoding(np.empty((0, len(self.labels)), np.float32), nothing, nothing)
        batches = self.batches(windows)
        outputs = self.across_lanes(
            lambda batch: self._run_batch([windows[index].ids for index in batch], states),
            batches,
        )
        places = np.argsort(np.concatenate(batches))
        logits, features, pooled = (
            np.concatenate([out[k] for out in outputs])[places] for k in range(3)
        )
        if not states:
            return Encoding(logits, features, pooled)
        pieces = [
            piece
            for batch, out in zip(batches, outputs, strict=True)
            for piece in np.split(
                out[3], np.cumsum([len(windows[index]) for index in batch[:-1]], dtype=int)
            )
        ]
        return Encoding(logits, features, pooled, [pieces[place] for place in places])

    def _run_batch(self, batch: list[Ints], states: bool) -> list[Floats]:
        self._running.append(None)
        try:
            # Under load the other lane is often just between two runs, so wait for a second sign.
            was_alone, self._alone = self._alone, len(self._running) == 1
            session = self._idle_session if was_alone and self._alone else self._session
            return session.run(batch, states=states)
        finally:
            self._running.pop()

    def encode(self, texts: Sequence[str], states: bool = False) -> Encoding:
        """The first window of each text: what the unguarded classifier reads."""
        return self.run([windows[0] for windows in self.split(texts)], states)

    def logits(self, texts: Sequence[str]) -> Floats:
        return self.encode(texts).logits

    def warm_up(self) -> None:
        """Runs the largest shapes, so that a lack of memory shows before traffic comes."""
        longest, shortest = (parts[0] for parts in self.split(["a " * self.window_tokens, "a"]))
        for window in (longest, shortest) if self.device == "cuda" else (longest,):
            batch = [window.ids] * max(self.batch_tokens // len(window), 1)
            for session in {self._session, self._idle_session}:
                session.run(batch, states=True)
