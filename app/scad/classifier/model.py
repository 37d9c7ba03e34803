"""The classifier as the rest of the product sees it, and the one place that forms its batches."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Self, TypeVar

import numpy as np

from scad.arrays import Floats, Ints
from scad.classifier.batches import plan_batches
from scad.classifier.session import Session
from scad.classifier.spec import TOKENIZER_FILE, Device, Graph, ModelSpec
from scad.classifier.windows import Splitter, Window

_Work = TypeVar("_Work")
_Result = TypeVar("_Result")

# Past these, throughput stops growing and a batch only delays the next.
_BATCH_TOKENS: dict[Device, int] = {"cpu": 512, "cuda": 16_384}


@dataclass(frozen=True)
class Encoding:
    """`logits` (n, C), `features` (n, D) and, on request, the `states` of all tokens end to end.

    `pooled` (n, ·) is Z, which the classification head reads.
    """

    logits: Floats
    features: Floats
    pooled: Floats
    states: Floats = field(default_factory=lambda: np.empty((0, 0), np.float32))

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
        self._splitter = Splitter(
            folder / TOKENIZER_FILE, spec.window_tokens, spec.truncation_side == "left"
        )
        # Lanes that read one copy of the weights can slow each other by a tenth. Only the int8
        # graph is small enough to hold for each.
        copies = self.lanes if graph == "int8" else 1
        session = partial(Session, folder, spec, graph, device, -(-threads // copies))
        first = session()
        self._runs = dict.fromkeys([first, *(session(first) for _ in range(copies - 1))], 0)
        self._lock, self._padded = threading.Lock(), first.padded

    def split(self, texts: Sequence[str]) -> list[list[Window]]:
        return self._splitter.split(texts)

    def shares(self, lengths: Ints, most_batches: int, parallel: bool) -> list[slice]:
        """Cuts windows of these lengths into runs of like cost, as many for each lane."""
        lanes = self.lanes if parallel and lengths.sum() > self.batch_tokens else 1
        rounds = -(-int(lengths.sum()) // (lanes * most_batches * self.batch_tokens))
        if lanes * rounds == 1:
            return [slice(0, len(lengths))]
        cuts = np.searchsorted(
            lengths.cumsum(), np.linspace(0, lengths.sum(), lanes * rounds + 1)[1:-1], "right"
        )
        return [slice(*pair) for pair in pairwise(sorted({0, *cuts.tolist(), len(lengths)}))]

    def across_lanes(
        self, work: Callable[[_Work], _Result], pieces: Sequence[_Work], parallel: bool = True
    ) -> list[_Result]:
        if not parallel or len(pieces) < 2 or self.lanes == 1:
            return [work(piece) for piece in pieces]
        with ThreadPoolExecutor(self.lanes) as pool:
            return list(pool.map(work, pieces))

    def run(
        self,
        windows: Sequence[Window],
        projection: Floats | None = None,
        states: bool = False,
        parallel: bool = True,
    ) -> Encoding:
        """Any number of windows, answered in their order. States are whole, or projected."""
        if not windows:
            nothing = np.empty((0, 0), np.float32)
            return Encoding(np.empty((0, len(self.labels)), np.float32), nothing, nothing)
        lengths = list(map(len, windows))
        batches = plan_batches(lengths, self.batch_tokens, self._padded)
        outputs = self.across_lanes(
            lambda batch: self._run_batch([windows[i].ids for i in batch], projection, states),
            batches,
            parallel,
        )
        order = np.concatenate(batches)
        places = np.argsort(order)
        logits, features, pooled, *tokens = map(np.concatenate, zip(*outputs, strict=True))
        if tokens:
            counts = np.array(lengths)
            shifts = counts[order].cumsum()[places] - counts.cumsum()
            tokens = [tokens[0][np.repeat(shifts, counts) + np.arange(len(tokens[0]))]]
        return Encoding(logits[places], features[places], pooled[places], *tokens)

    def ask_again(self, texts: Sequence[str], asked: Sequence[Window], logits: Floats) -> Floats:
        """The logits of `texts`. Tokens that were `asked` before, or come twice, run once."""
        if not texts:
            return logits[:0]
        distinct = list(dict.fromkeys(texts))
        rows = {window.ids.tobytes(): row for row, window in enumerate(asked)}
        new: list[Window] = []
        row_of: dict[str, int] = {}
        for text, (window, *_) in zip(distinct, self.split(distinct), strict=True):
            row_of[text] = rows.setdefault(window.ids.tobytes(), len(asked) + len(new))
            if row_of[text] == len(asked) + len(new):
                new.append(window)
        known = np.concatenate([logits, self.run(new, parallel=False).logits])
        return known[[row_of[text] for text in texts]]

    def _run_batch(
        self, batch: list[Ints], projection: Floats | None, states: bool
    ) -> list[Floats]:
        with self._lock:
            session = min(self._runs, key=self._runs.__getitem__)
            self._runs[session] += 1
        try:
            return session.run(batch, projection, states)
        finally:
            with self._lock:
                self._runs[session] -= 1

    def encode(self, texts: Sequence[str], states: bool = False) -> Encoding:
        """The first window of each text: what the unguarded classifier reads."""
        return self.run([windows[0] for windows in self.split(texts)], states=states)

    def logits(self, texts: Sequence[str]) -> Floats:
        return self.encode(texts).logits

    def warm_up(self) -> None:
        """Runs the largest shapes, so that a lack of memory shows before traffic comes."""
        tokens = min(self.window_tokens, self.batch_tokens)
        longest, shortest = (parts[0] for parts in self.split(["a " * tokens, "a"]))
        for window in (longest, shortest) if self.device == "cuda" else (longest,):
            batch = [window.ids] * max(self.batch_tokens // len(window), 1)
            for session in self._runs:
                session.run(batch)
