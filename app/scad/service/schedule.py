"""Whose windows go into the next batch. Nothing here locks, scores or knows of HTTP.

Short requests wait in arrival order. Long ones take turns, a window each. While both kinds wait,
batches alternate between them, so neither starves however much there is of the other.
"""

import time
from collections import OrderedDict, deque
from collections.abc import Sequence
from typing import NamedTuple

from scad.classifier.windows import Window
from scad.scorer import WindowScore
from scad.verdict import Verdict

SHORT_TOKENS = 256


def estimate_tokens(text: str) -> int:
    """A little low for English, so that a lane takes enough texts to fill its batch."""
    return len(text) // 5 + 2


class Piece(NamedTuple):
    job: "Job"
    text: int
    position: int
    window: Window


class Job:
    """One request's texts. They are tokenized only as their turn comes."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts = texts
        self.queued_at: float | None = time.perf_counter()
        self.dropped = False
        self.ready: deque[Piece] = deque()
        self.verdicts: dict[int, Verdict] = {}
        self._split = 0
        self._scores: dict[int, list[WindowScore | None]] = {}

    @property
    def has_work(self) -> bool:
        return not self.dropped and (bool(self.ready) or self._split < len(self.texts))

    def next_tokens(self) -> int:
        return len(self.ready[0].window) if self.ready else estimate_tokens(self.texts[self._split])

    def texts_to_split(self, tokens: int) -> Sequence[str]:
        """The next texts that bring the ready windows up to about `tokens`."""
        tokens -= sum(len(piece.window) for piece in self.ready)
        end = self._split
        while end < len(self.texts):
            tokens -= estimate_tokens(self.texts[end])
            if tokens < 0 and (self.ready or end > self._split):
                break
            end += 1
        return self.texts[self._split : end]

    def add_windows(self, windows: Sequence[Window]) -> None:
        """Takes the windows of the next text that had none."""
        self._scores[self._split] = [None] * len(windows)
        self.ready.extend(Piece(self, self._split, *placed) for placed in enumerate(windows))
        self._split += 1

    def record(self, piece: Piece, score: WindowScore) -> list[WindowScore] | None:
        """Returns all the scores of the piece's text, once this is the last of them."""
        self._scores[piece.text][piece.position] = score
        scores = [score for score in self._scores[piece.text] if score is not None]
        if len(scores) < len(self._scores[piece.text]):
            return None
        del self._scores[piece.text]
        return scores


class Schedule:
    def __init__(self) -> None:
        self._short: OrderedDict[Job, None] = OrderedDict()
        self._long: OrderedDict[Job, None] = OrderedDict()
        self._last = self._long

    def __len__(self) -> int:
        return len(self._short) + len(self._long)

    def add(self, job: Job) -> None:
        self._queue_of(job)[job] = None

    def remove(self, job: Job) -> None:
        self._short.pop(job, None)
        self._long.pop(job, None)

    def take(self, tokens: int, most: int) -> list[Job]:
        """At most `most` jobs of one kind, whose next windows add up to about `tokens`."""
        short_is_next = self._short and (not self._long or self._last is self._long)
        queue = self._last = self._short if short_is_next else self._long
        jobs: list[Job] = []
        while queue and tokens > 0 and len(jobs) < most:
            jobs.append(queue.popitem(last=False)[0])
            tokens -= jobs[-1].next_tokens()
        return jobs

    def give_back(self, jobs: Sequence[Job], batch: Sequence[Piece]) -> None:
        """Jobs that had a turn go to the back of the long queue; the others keep their place."""
        served = {piece.job for piece in batch}
        for job in jobs:
            if job.has_work and job in served:
                self._long[job] = None
        for job in reversed(jobs):
            if job.has_work and job not in served:
                queue = self._queue_of(job)
                queue[job] = None
                queue.move_to_end(job, last=False)

    def _queue_of(self, job: Job) -> OrderedDict[Job, None]:
        is_new = job.queued_at is not None
        is_short = is_new and sum(map(estimate_tokens, job.texts)) <= SHORT_TOKENS
        return self._short if is_short else self._long


def fill(jobs: Sequence[Job], tokens: int) -> list[Piece]:
    """Takes a window from each job in turn, until the next one would pass `tokens`."""
    batch: list[Piece] = []
    turns = deque(job for job in jobs if job.ready and not job.dropped)
    while turns:
        job = turns.popleft()
        tokens -= len(job.ready[0].window)
        if batch and tokens < 0:
            break
        batch.append(job.ready.popleft())
        if job.ready:
            turns.append(job)
    return batch
