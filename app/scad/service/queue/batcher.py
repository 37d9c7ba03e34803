"""Scores many callers' texts together, on threads, so that the event loop stays free.

There is no timer: a lane takes what waited while its last batch ran, up to the token budget. A text
is scored whole, which for a very long one takes seconds. While such texts hold every lane, a spare
lane serves everything else.
"""

import asyncio
import logging
import math
import threading
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from scad.memory import Memory
from scad.service.logs import log
from scad.service.metrics import Metrics
from scad.service.problems import Problem, Refusal
from scad.service.queue.backend import Backend, ScoreBatch, Scored
from scad.service.queue.schedule import Job, Piece, Schedule
from scad.verdict import Verdict


@dataclass(slots=True)
class _Waiter:
    future: asyncio.Future[list[Verdict]]
    pieces: dict[int, Scored]
    unscored: int


class Batcher:
    """Serves one backend. Its public methods belong to the event loop's thread.

    The requests that a batch completes go through the memory together, before any is answered.
    """

    def __init__(self, backend: Backend, memory: Memory | None, metrics: Metrics) -> None:
        self.backend = backend
        self._memory = memory
        self._metrics = metrics
        self._loop = asyncio.get_running_loop()
        self._waiters: dict[Job, _Waiter] = {}
        self._unreviewed: list[tuple[Job, Scored]] = []
        self._reviewer: asyncio.Task[None] | None = None
        self._lock = threading.Lock()
        self._for_lanes = threading.Condition(self._lock)
        self._for_spare = threading.Condition(self._lock)
        self._schedule = Schedule(backend.batch_tokens)
        self._idle = 0
        self._oversize_lanes = 0
        self._closed = False
        self._dead = False
        scorers = [*backend.lanes, backend.spare]
        self._busy_since = [math.inf] * len(scorers)
        # Daemons, so that a hung model cannot keep the process from ending.
        self._threads = [
            threading.Thread(target=self._run, args=lane, name="scad-lane", daemon=True)
            for lane in enumerate(scorers)
        ]
        for thread in self._threads:
            thread.start()

    async def score(self, texts: Sequence[str], timeout: float) -> list[Verdict]:
        """Ending early, in any way, drops the work that has not begun."""
        if self._dead:
            raise _stopped()
        if not texts:
            return []
        job, future = Job(texts), self._loop.create_future()
        self._waiters[job] = _Waiter(future, {}, len(texts))
        with self._lock:
            self._schedule.add(job)
            self._wake()
        deadline = self._loop.call_later(timeout, self._expire, job, timeout)
        try:
            verdicts: list[Verdict] = await future
            return verdicts
        finally:
            deadline.cancel()
            del self._waiters[job]
            if job.taken < len(texts):
                with self._lock:
                    self._schedule.remove(job)

    def healthy(self, patience: float) -> bool:
        """False once a lane has died, or has spent `patience` seconds on one batch."""
        stuck = time.perf_counter() - min(self._busy_since) >= patience
        return not self._dead and not stuck and self.backend.alive()

    async def retire(self, patience: float) -> None:
        """Finishes what was submitted, then closes."""
        while self._waiters:
            await asyncio.wait([waiter.future for waiter in self._waiters.values()])
        await asyncio.to_thread(self.close, patience)

    def close(self, patience: float) -> None:
        """Drops what is left. Python aborts if it ends while a lane is inside the model."""
        with self._lock:
            self._closed = True
            self._for_lanes.notify_all()
            self._for_spare.notify()
        for thread in self._threads:
            thread.join(patience)
        self.backend.close()

    def _collect(self, batch: list[Piece], scored: Scored, began: float) -> None:
        position = 0
        for job, start, texts, _ in batch:
            if not start:
                self._metrics.queue_seconds.observe(began - job.queued_at)
            rows = slice(position, position := position + len(texts))
            if waiter := self._waiters.get(job):
                waiter.pieces[start] = Scored(scored.verdicts[rows], scored.prints[rows])
                waiter.unscored -= len(texts)
                if not waiter.unscored:
                    self._complete(job, _joined(part for _, part in sorted(waiter.pieces.items())))

    def _complete(self, job: Job, scored: Scored) -> None:
        if not self._memory:
            self._answer(job, scored.verdicts)
            return
        self._unreviewed.append((job, scored))
        self._reviewer = self._reviewer or self._loop.create_task(self._review_all(self._memory))

    async def _review_all(self, memory: Memory) -> None:
        """What is completed during one trip to the store shares the next."""
        while self._unreviewed:
            jobs, self._unreviewed = self._unreviewed, []
            await self._review(memory, jobs)
        self._reviewer = None

    async def _review(self, memory: Memory, jobs: list[tuple[Job, Scored]]) -> None:
        texts = [text for job, _ in jobs for text in job.texts]
        began = time.perf_counter()
        try:
            reviewed = await memory.review(texts, *_joined(scored for _, scored in jobs))
        except Exception as error:
            if len(jobs) == 1:
                self._fail(jobs[0][0], error)
            else:
                for one in jobs:
                    await self._review(memory, [one])
            return
        self._metrics.memory_seconds.observe(time.perf_counter() - began)
        position = 0
        for job, _ in jobs:
            self._answer(job, reviewed[position : (position := position + len(job.texts))])

    def _answer(self, job: Job, outcome: list[Verdict] | Refusal) -> None:
        if (waiter := self._waiters.get(job)) and not waiter.future.done():
            if isinstance(outcome, Refusal):
                waiter.future.set_exception(outcome)
            else:
                waiter.future.set_result(outcome)

    def _expire(self, job: Job, timeout: float) -> None:
        message = f"not scored within {timeout:g} s (--request-timeout)"
        self._answer(job, Refusal(Problem.DEADLINE, message))

    def _fail(self, job: Job, error: Exception) -> None:
        log(logging.ERROR, "scoring failed", error=error)
        self._answer(job, Refusal(Problem.SCORING_FAILED, "a text could not be checked"))

    def _die(self) -> None:
        self._dead = True
        for job in self._waiters:
            self._answer(job, _stopped())

    def _wake(self) -> None:
        if self._spare_is_due():
            self._for_spare.notify()
        elif self._idle and self._schedule.waiting():
            self._for_lanes.notify()

    def _spare_is_due(self) -> bool:
        all_held = self._oversize_lanes == len(self.backend.lanes)
        return all_held and self._schedule.waiting(oversize=False) > 0

    # The rest runs on the lanes.

    def _run(self, lane: int, score: ScoreBatch) -> None:
        take = self._take if lane < len(self.backend.lanes) else self._take_spare
        try:
            while batch := take():
                self._busy_since[lane] = time.perf_counter()
                self._score(score, batch)
                self._busy_since[lane] = math.inf
                if self._is_oversize(batch):
                    with self._lock:
                        self._oversize_lanes -= 1
        except BaseException as error:
            if not self._closed:
                log(logging.CRITICAL, "a scoring lane died", error=error)
                self._loop.call_soon_threadsafe(self._die)

    def _take(self) -> list[Piece]:
        with self._lock:
            self._idle += 1
            self._for_lanes.wait_for(lambda: self._closed or self._schedule.waiting())
            batch = [] if self._closed else self._schedule.take(self._idle)
            self._idle -= 1
            self._oversize_lanes += self._is_oversize(batch)
            self._wake()
            return batch

    def _take_spare(self) -> list[Piece]:
        with self._lock:
            self._for_spare.wait_for(lambda: self._closed or self._spare_is_due())
            return [] if self._closed else self._schedule.take(oversize=False)

    def _is_oversize(self, batch: list[Piece]) -> bool:
        return bool(batch) and batch[0].tokens > self._schedule.budget

    def _score(self, score: ScoreBatch, batch: list[Piece]) -> None:
        """One caller's fault must not fail those who shared its batch."""
        began = time.perf_counter()
        try:
            scored = score([text for piece in batch for text in piece.texts])
        except Exception as error:
            if len(batch) == 1:
                self._loop.call_soon_threadsafe(self._fail, batch[0].job, error)
                return
            log(logging.WARNING, "a batch failed; its requests are tried apart", error=error)
            for half in (batch[: len(batch) // 2], batch[len(batch) // 2 :]):
                self._score(score, half)
            return
        window = self.backend.info["window_tokens"]
        self._metrics.count_batch(scored.verdicts, window, time.perf_counter() - began)
        self._loop.call_soon_threadsafe(self._collect, batch, scored, began)


def _joined(parts: Iterable[Scored]) -> Scored:
    whole = Scored([], [])
    for verdicts, prints in parts:
        whole.verdicts.extend(verdicts)
        whole.prints.extend(prints)
    return whole


def _stopped() -> Refusal:
    return Refusal(Problem.UNAVAILABLE, "the scorer has stopped")
