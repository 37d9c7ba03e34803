"""Whose texts go into the next batch. Nothing here locks or scores.

There are three queues, which take turns so that none starves. Short requests wait whole, in arrival
order. Long ones take turns, a few texts each. A text over a batch's budget is a batch of its own.
"""

import time
from collections import OrderedDict, deque
from collections.abc import Sequence
from typing import NamedTuple

SHORT_TOKENS = 256
# When many requests wait, larger batches share each call's fixed cost and so clear them sooner.
_JOBS_A_BUDGET, _MOST_BUDGETS = 16, 2


def estimate_tokens(text: str) -> int:
    """A little high for English, so that a batch is one run of the model and not one and a bit."""
    return (len(text) if text.isascii() else len(text.encode(errors="replace"))) // 4 + 2


class Job:
    """One request's texts, of which the first `taken` have had their turn."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts = texts
        self.tokens = list(map(estimate_tokens, texts))
        self.taken = 0
        self.queued_at = time.perf_counter()

    def take(self, tokens: int) -> "Piece":
        """The next text, and as many more as fit."""
        start, stop, used = self.taken, self.taken + 1, self.tokens[self.taken]
        while stop < len(self.texts) and used + self.tokens[stop] <= tokens:
            used += self.tokens[stop]
            stop += 1
        self.taken = stop
        return Piece(self, start, self.texts[start:stop], used)


class Piece(NamedTuple):
    job: Job
    start: int
    texts: Sequence[str]
    tokens: int


_Queue = OrderedDict[Job, None]


class Schedule:
    def __init__(self, budget: int) -> None:
        self.budget = budget
        self._short: _Queue = OrderedDict()
        self._long: _Queue = OrderedDict()
        self._oversize: _Queue = OrderedDict()
        self._turns = deque([self._short, self._long, self._oversize])

    def waiting(self, *, oversize: bool = True) -> int:
        return len(self._short) + len(self._long) + oversize * len(self._oversize)

    def add(self, job: Job) -> None:
        if job.tokens[job.taken] > self.budget:
            self._oversize[job] = None
        elif not job.taken and sum(job.tokens) <= SHORT_TOKENS:
            self._short[job] = None
        else:
            self._long[job] = None

    def remove(self, job: Job) -> None:
        for queue in self._turns:
            queue.pop(job, None)

    def take(self, lanes: int = 1, *, oversize: bool = True) -> list[Piece]:
        """A batch from the next queue in turn, whose jobs are shared among `lanes` idle lanes."""
        for _ in range(len(self._turns)):
            queue = self._turns[0]
            self._turns.rotate(-1)
            if queue and (oversize or queue is not self._oversize):
                return self._fill(queue, -(-len(queue) // lanes))
        return []

    def _fill(self, queue: _Queue, jobs: int) -> list[Piece]:
        batch: list[Piece] = []
        room = int(self.budget * min(max(jobs / _JOBS_A_BUDGET, 1), _MOST_BUDGETS))
        while len(batch) < jobs:
            job = next(iter(queue))
            least = sum(job.tokens) if queue is self._short else job.tokens[job.taken]
            if batch and least > room:
                break
            del queue[job]
            batch.append(job.take(max(least, room // (jobs - len(batch)))))
            room -= batch[-1].tokens
        for job, *_ in batch:
            if job.taken < len(job.texts):
                self.add(job)
        return batch
