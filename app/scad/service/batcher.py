"""Scores many callers' texts together, on threads, so that the event loop stays free.

There is no timer: a lane takes what waited while its last batch ran, up to the token budget.
"""

import asyncio
import logging
import math
import threading
import time
from collections.abc import Callable, Sequence

from scad.guard import Guard
from scad.service.logs import log
from scad.service.metrics import Metrics
from scad.service.problems import Problem, Refusal
from scad.service.schedule import Job, Piece, Schedule, fill
from scad.verdict import Verdict


class Batcher:
    """Serves one guard. Its public methods belong to the event loop's thread."""

    def __init__(self, guard: Guard, metrics: Metrics) -> None:
        self.guard = guard
        self._metrics = metrics
        self._budget = guard.classifier.batch_tokens
        self._loop = asyncio.get_running_loop()
        self._callers: dict[Job, asyncio.Future[list[Verdict]]] = {}
        self._changed = threading.Condition(threading.Lock())
        self._schedule = Schedule()
        self._idle = 0
        self._closed = False
        self._dead = False
        self._busy_since = [math.inf] * guard.classifier.lanes
        # Daemons, so that a hung model cannot keep the process from ending.
        self._lanes = [
            threading.Thread(target=self._run, args=(lane,), name="scad-lane", daemon=True)
            for lane in range(guard.classifier.lanes)
        ]
        for thread in self._lanes:
            thread.start()

    def submit(self, texts: Sequence[str]) -> asyncio.Future[list[Verdict]]:
        """Ending the future early, in any way, drops the work that has not begun."""
        if self._dead:
            raise _stopped()
        future: asyncio.Future[list[Verdict]] = self._loop.create_future()
        if not texts:
            future.set_result([])
            return future
        job = Job(texts)
        self._callers[job] = future
        future.add_done_callback(lambda _: self._forget(job))
        with self._changed:
            self._schedule.add(job)
            self._changed.notify()
        return future

    def healthy(self, patience: float) -> bool:
        """False once a lane has died, or has spent `patience` seconds on one batch."""
        return not self._dead and time.perf_counter() - min(self._busy_since) < patience

    def close(self) -> None:
        """The lanes finish what was submitted, then end."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def join(self, patience: float) -> None:
        """Drops what is left. Python aborts if it ends while a lane is inside the model."""
        for job, future in self._callers.items():
            future.cancel()
            self._drop(job)
        for thread in self._lanes:
            thread.join(patience)

    def _forget(self, job: Job) -> None:
        del self._callers[job]
        self._drop(job)

    def _drop(self, job: Job) -> None:
        with self._changed:
            job.dropped = True
            self._schedule.remove(job)

    def _answer(self, jobs: Sequence[Job]) -> None:
        for job in jobs:
            if (future := self._callers.get(job)) and not future.done():
                future.set_result([job.verdicts[text] for text in range(len(job.texts))])

    def _refuse(self, job: Job, refusal: Refusal) -> None:
        if (future := self._callers.get(job)) and not future.done():
            future.set_exception(refusal)

    def _die(self) -> None:
        self._dead = True
        for job in self._callers:
            self._refuse(job, _stopped())

    # The rest runs on the lanes.

    def _run(self, lane: int) -> None:
        try:
            while jobs := self._take():
                self._busy_since[lane] = time.perf_counter()
                self._serve(jobs)
                self._busy_since[lane] = math.inf
        except BaseException as error:
            if not self._loop.is_closed():
                log(logging.CRITICAL, "a scoring lane died", error=error)
                self._loop.call_soon_threadsafe(self._die)

    def _take(self) -> list[Job]:
        with self._changed:
            self._idle += 1
            self._changed.wait_for(lambda: self._schedule or self._closed)
            share = math.ceil(len(self._schedule) / self._idle)
            self._idle -= 1
            return self._schedule.take(self._budget, share)

    def _serve(self, jobs: list[Job]) -> None:
        self._apart_on_error(self._split, jobs)
        batch = fill(jobs, self._budget)
        served = list(dict.fromkeys(piece.job for piece in batch))
        now = time.perf_counter()
        for job in served:
            if job.queued_at is not None:
                self._metrics.queue_seconds.observe(now - job.queued_at)
                job.queued_at = None
        with self._changed:
            self._schedule.give_back(jobs, batch)
            self._changed.notify(len(self._schedule))
        if batch:
            self._apart_on_error(
                lambda some: self._score([piece for piece in batch if piece.job in some]), served
            )

    def _apart_on_error(self, step: Callable[[list[Job]], None], jobs: list[Job]) -> None:
        """One caller's fault must not fail those who shared its batch."""
        try:
            step(jobs)
        except Exception as error:
            if len(jobs) == 1:
                self._fail(jobs[0], error)
                return
            log(logging.WARNING, "a batch failed; its requests are tried apart", error=error)
            for job in jobs:
                self._apart_on_error(step, [job])

    def _fail(self, job: Job, error: Exception) -> None:
        log(logging.ERROR, "scoring failed", error=error)
        job.dropped = True
        refusal = Refusal(Problem.SCORING_FAILED, "a text could not be checked")
        self._loop.call_soon_threadsafe(self._refuse, job, refusal)

    def _split(self, jobs: list[Job]) -> None:
        share = self._budget // len(jobs)
        owned = [(job, text) for job in jobs for text in job.texts_to_split(share)]
        if owned:
            with self._metrics.tokenize_seconds.time():
                split = self.guard.split([text for _, text in owned])
            for (job, _), windows in zip(owned, split, strict=True):
                job.add_windows(windows)

    def _score(self, batch: list[Piece]) -> None:
        windows = [piece.window for piece in batch]
        with self._metrics.inference_seconds.time():
            scores = self.guard.score_windows(windows)
        self._metrics.batch_windows.observe(len(windows))
        self._metrics.batch_tokens.observe(sum(map(len, windows)))
        scored = list(zip(batch, scores, strict=True))
        with self._changed:
            whole = [(piece, piece.job.record(piece, score)) for piece, score in scored]
        for piece, text_scores in whole:
            if text_scores is not None:
                try:
                    piece.job.verdicts[piece.text] = self.guard.combine(text_scores)
                except Exception as error:
                    self._fail(piece.job, error)
        jobs = dict.fromkeys(piece.job for piece in batch)
        if done := [job for job in jobs if len(job.verdicts) == len(job.texts)]:
            self._loop.call_soon_threadsafe(self._answer, done)


def _stopped() -> Refusal:
    return Refusal(Problem.UNAVAILABLE, "the scorer has stopped")
