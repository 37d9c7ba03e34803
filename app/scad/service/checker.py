"""The way from texts to actions, for every route: limits, the queue, the memory and the policy."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from scad.artifact.manifest import Manifest
from scad.memory import Memory
from scad.policy import Action, Policy
from scad.service import limits, runtime
from scad.service.metrics import Metrics
from scad.service.metrics.verdicts import VerdictMetrics
from scad.service.problems import Problem, Refusal
from scad.service.queue.backend import Backend
from scad.service.queue.batcher import Batcher
from scad.service.settings import Settings
from scad.service.textfiles import TextFiles
from scad.verdict import Verdict

# Even an empty text costs the model two tokens.
TEXT_OVERHEAD_CHARS = 10
# A short --request-timeout must not make one slow batch look like a hung model.
MIN_HANG_SECONDS = 60
LAST_BATCH_SECONDS = 2


class Checked(NamedTuple):
    """`manifest` is that of the artifact that scored the texts, also across a reload."""

    manifest: Manifest
    verdicts: list[Verdict]
    actions: list[Action]

    def positions(self, action: Action) -> list[int]:
        return [position for position, taken in enumerate(self.actions) if taken is action]


class Checker:
    def __init__(
        self,
        backend: Backend,
        policy: Policy,
        memory: Memory | None,
        settings: Settings,
        metrics: Metrics,
    ) -> None:
        self.policy = policy
        self.counts = VerdictMetrics(metrics, memory, settings.memory_store)
        self._memory = memory
        self._settings = settings
        self._metrics = metrics
        self._files = TextFiles(settings, metrics)
        self._batcher = self._start(backend)
        self._retiring: set[asyncio.Task[None]] = set()
        self._requests = 0
        self._chars = 0
        metrics.queue_size.labels("requests").set_function(lambda: self._requests)
        metrics.queue_size.labels("characters").set_function(lambda: self._chars)
        metrics.queue_capacity.labels("requests").set(settings.max_queue_requests)
        metrics.queue_capacity.labels("characters").set(settings.max_queue_chars)

    @property
    def backend(self) -> Backend:
        """What scores the texts that are submitted now."""
        return self._batcher.backend

    @property
    def healthy(self) -> bool:
        return self._batcher.healthy(max(self._settings.request_timeout, MIN_HANG_SECONDS))

    def swap(self, backend: Backend) -> None:
        """Requests already submitted are finished by the old backend."""
        old, self._batcher = self._batcher, self._start(backend)
        task = asyncio.create_task(old.retire(LAST_BATCH_SECONDS))
        self._retiring.add(task)
        task.add_done_callback(self._retired)

    async def aclose(self) -> None:
        self._batcher.close(LAST_BATCH_SECONDS)
        if self._retiring:
            await asyncio.wait(self._retiring, timeout=LAST_BATCH_SECONDS)
        self._files.close()
        if self._memory:
            await self._memory.close()

    async def check(
        self, texts: Sequence[str], mode: str, caller: str | None, request_id: str
    ) -> Checked:
        """Raises a `Refusal` unless every text was checked. Cancel it to drop the work."""
        limits.check_texts(texts, self._settings)
        chars = sum(map(len, texts)) + TEXT_OVERHEAD_CHARS * len(texts)
        self._check_room(chars)
        self._files.sample(texts)
        checked = Checked(self.backend.manifest, [], [])
        self._requests += 1
        self._chars += chars
        try:
            verdicts = await self._batcher.score(texts, self._settings.request_timeout)
        finally:
            self._requests -= 1
            self._chars -= chars
        for text, reviewed in zip(texts, verdicts, strict=True):
            verdict, action = self.policy.decide(text, reviewed, mode)
            checked.verdicts.append(verdict)
            checked.actions.append(action)
            if verdict.reject:
                artifact = checked.manifest.id
                self._files.keep_rejected(text, verdict, action, caller, request_id, artifact)
        self.counts.count(texts, *checked, caller)
        return checked

    def _start(self, backend: Backend) -> Batcher:
        if self._memory:
            self._memory.leniency = backend.manifest.memory_leniency
        return Batcher(backend, self._memory, self._metrics)

    def _retired(self, task: asyncio.Task[None]) -> None:
        self._retiring.discard(task)
        if not task.cancelled():
            task.get_loop().run_in_executor(None, runtime.give_back)

    def _check_room(self, chars: int) -> None:
        if self._requests >= self._settings.max_queue_requests:
            raise Refusal(Problem.OVERLOADED, "the queue is full (--max-queue-requests)")
        # No request takes over half of the room left, so large ones never shut out small ones.
        # An empty queue takes any request: else one within the limits could never be served.
        if self._requests and 2 * chars > self._settings.max_queue_chars - self._chars:
            raise Refusal(Problem.OVERLOADED, "the queue is full (--max-queue-chars)")
