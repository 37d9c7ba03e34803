"""Verdicts on texts alone -> verdicts that also weigh what was sent before."""

import asyncio
import hashlib
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from scad.arrays import Bools, Ints
from scad.errors import InputError
from scad.memory.batch import Batch, batches
from scad.memory.fingerprints import Fingerprint, Fingerprinter
from scad.memory.shared import SharedStore
from scad.memory.tables import LocalStore
from scad.verdict import Verdict

_MIN_SECRET_CHARACTERS = 16
# Decisions ride with the next batch, or else go alone after this long.
_IDLE_SECONDS = 1.0


@dataclass
class Counts:
    """Totals since the start, and the shared store's state at its last use."""

    searches: int = 0
    store_faults: int = 0
    store_up: bool = True


class Memory:
    """With a `url` it is shared, and keeps its own texts as well for when the store is away."""

    def __init__(self, leniency: int = 0, url: str | None = None, secret: str | None = None):
        if url and len(secret or "") < _MIN_SECRET_CHARACTERS:
            raise InputError(
                "a shared memory needs SCAD_MEMORY_SECRET, the same on every replica and of at "
                f"least {_MIN_SECRET_CHARACTERS} characters; `openssl rand -hex 32` makes one"
            )
        self.leniency = leniency
        self.counts = Counts()
        key = (secret or secrets.token_hex()).encode(errors="surrogateescape")
        self.fingerprinter = Fingerprinter(hashlib.blake2s(key).digest())
        self._local = LocalStore()
        self._shared = SharedStore(url) if url else None
        self._turn = asyncio.Lock()
        self._sending: asyncio.Task[None] | None = None

    async def review(
        self,
        texts: Sequence[str],
        verdicts: Sequence[Verdict],
        prints: Sequence[Fingerprint] | None = None,
    ) -> list[Verdict]:
        """Never fails for the store. `prints` is `fingerprinter(texts, verdicts)`, done ahead."""
        searches: list[int | None] = []
        async with self._turn:
            for batch in batches(self.fingerprinter(texts, verdicts) if prints is None else prints):
                if self._shared:
                    searches += await self._judge_shared(batch, self._shared)
                    continue
                if searches:
                    await asyncio.sleep(0)
                searches += self._judge(batch, None)
        return _refuse(verdicts, searches)

    def review_here(self, texts: Sequence[str], verdicts: Sequence[Verdict]) -> list[Verdict]:
        """Without an event loop or the shared store."""
        every = batches(self.fingerprinter(texts, verdicts))
        return _refuse(verdicts, [name for batch in every for name in self._judge(batch, None)])

    async def close(self) -> None:
        async with self._turn:
            if self._sending:
                self._sending.cancel()
            if self._shared:
                await self._shared.flush()
                await self._shared.close()

    def _judge(self, batch: Batch, shared: Sequence[Ints] | None) -> list[int | None]:
        searches = batch.judge(self._local, shared, self.leniency)
        self.counts.searches += batch.new_searches
        return searches

    async def _judge_shared(self, batch: Batch, store: SharedStore) -> list[int | None]:
        read = await store.trip(batch.visits)
        self.counts.store_faults += read is None
        self.counts.store_up = store.up
        searches = self._judge(batch, read)
        for writes in batch.writes:
            store.write(writes)
        if batch.marks_a_search:
            # The other replicas must know before the attacker does.
            await store.flush()
        elif not self._sending:
            self._sending = asyncio.create_task(self._send_if_idle(store))
        return searches

    async def _send_if_idle(self, store: SharedStore) -> None:
        await asyncio.sleep(_IDLE_SECONDS)
        async with self._turn:
            await store.flush()
            self._sending = None


def _refuse(verdicts: Sequence[Verdict], searches: Sequence[int | None]) -> list[Verdict]:
    return [
        verdict
        if name is None
        else replace(
            verdict,
            reject=True,
            reason=verdict.reason or "search",
            repaired=None,
            family=f"s{name:05x}",
        )
        for verdict, name in zip(verdicts, searches, strict=True)
    ]


def replay(texts: Sequence[str], verdicts: Sequence[Verdict], leniency: int) -> Bools:
    """Which texts a new memory refuses that pass alone, when they come in this order."""
    reviewed = Memory(leniency, secret="replay").review_here(texts, verdicts)
    return np.array([verdict.reason == "search" for verdict in reviewed], bool)
