"""The way in to scoring for every route: limits, the bounded queue, deadlines and counts."""

import asyncio
from collections.abc import Sequence

from scad.guard import Guard
from scad.service.batcher import Batcher
from scad.service.metrics import Metrics
from scad.service.problems import Problem, Refusal
from scad.service.settings import Settings
from scad.service.textfiles import TextFiles
from scad.verdict import Verdict

# Even an empty text costs the model two tokens.
TEXT_OVERHEAD_CHARS = 10
# A short --request-timeout must not make one slow batch look like a hung model.
MIN_HANG_SECONDS = 60
LAST_BATCH_SECONDS = 2


class Scorer:
    def __init__(self, guard: Guard, settings: Settings, metrics: Metrics) -> None:
        self._settings = settings
        self._metrics = metrics
        self._files = TextFiles(settings)
        self._batcher = Batcher(guard, metrics)
        self._requests = 0
        self._chars = 0
        metrics.queue_size.labels("requests").set_function(lambda: self._requests)
        metrics.queue_size.labels("characters").set_function(lambda: self._chars)
        metrics.queue_capacity.labels("requests").set(settings.max_queue_requests)
        metrics.queue_capacity.labels("characters").set(settings.max_queue_chars)

    @property
    def guard(self) -> Guard:
        """The guard that scores whatever is submitted now."""
        return self._batcher.guard

    @property
    def healthy(self) -> bool:
        return self._batcher.healthy(max(self._settings.request_timeout, MIN_HANG_SECONDS))

    def swap(self, guard: Guard) -> None:
        """Requests already submitted are finished by the old guard."""
        old, self._batcher = self._batcher, Batcher(guard, self._metrics)
        old.close()

    def close(self) -> None:
        self._batcher.close()
        self._batcher.join(LAST_BATCH_SECONDS)
        self._files.close()

    def submit(self, texts: Sequence[str], request_id: str) -> asyncio.Future[list[Verdict]]:
        """Raises a `Refusal` now, or through the future. Cancel the future to drop the work."""
        self._check_limits(texts)
        chars = sum(map(len, texts)) + TEXT_OVERHEAD_CHARS * len(texts)
        self._check_room(chars)
        self._files.sample(texts)
        manifest = self.guard.artifact.manifest
        future = self._batcher.submit(texts)
        deadline = future.get_loop().call_later(
            self._settings.request_timeout, self._expire, future
        )
        self._requests += 1
        self._chars += chars

        def finish(future: asyncio.Future[list[Verdict]]) -> None:
            deadline.cancel()
            self._requests -= 1
            self._chars -= chars
            if not future.cancelled() and not future.exception():
                self._metrics.count_verdicts(texts, future.result(), manifest.false_alarm_rate)
                self._files.keep_rejected(texts, future.result(), request_id, manifest.id)

        future.add_done_callback(finish)
        return future

    def _check_limits(self, texts: Sequence[str]) -> None:
        max_texts, max_chars = self._settings.max_texts, self._settings.max_text_chars
        if len(texts) > max_texts:
            raise Refusal(
                Problem.TOO_LARGE, f"{len(texts)} texts; the limit is {max_texts} (--max-texts)"
            )
        for position, text in enumerate(texts):
            if len(text) > max_chars:
                raise Refusal(
                    Problem.TOO_LARGE,
                    f"text {position} has {len(text)} characters; "
                    f"the limit is {max_chars} (--max-text-chars)",
                )

    def _check_room(self, chars: int) -> None:
        if self._requests >= self._settings.max_queue_requests:
            raise Refusal(Problem.OVERLOADED, "the queue is full (--max-queue-requests)")
        # No request takes over half of the room left, so large ones never shut out small ones.
        # An empty queue takes any request: else one within the limits could never be served.
        if self._requests and 2 * chars > self._settings.max_queue_chars - self._chars:
            raise Refusal(Problem.OVERLOADED, "the queue is full (--max-queue-chars)")

    def _expire(self, future: asyncio.Future[list[Verdict]]) -> None:
        if not future.done():
            message = f"not scored within {self._settings.request_timeout:g} s (--request-timeout)"
            future.set_exception(Refusal(Problem.DEADLINE, message))
