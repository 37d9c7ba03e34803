"""The kinds of client. Each knows the answer it should get, and records what it got."""

import asyncio
import contextlib
import itertools
import json
import random
import sys
from collections import Counter
from collections.abc import AsyncIterator, Mapping
from urllib.parse import urlsplit

import aiohttp

from benchmarks.chaos.upstream import receipt
from scad.verdict import Verdict
from tests.servers import Server
from tests.service import wire
from tests.service.gateway.uncheckable import UNCHECKABLE

TEXTS_A_REQUEST = 16
BODY_TIMEOUT = 2
PATIENCE = 60


class Clients:
    def __init__(
        self, session: aiohttp.ClientSession, target: Server, verdicts: Mapping[str, Verdict]
    ) -> None:
        self.target = target
        self.outcomes: Counter[tuple[str, object]] = Counter()
        self.wrong = 0
        self.may_arrive: set[str] = set()
        """The receipts of the requests that the gateway is right to forward."""
        self._session = session
        self._verdicts = verdicts
        self._texts = list(verdicts)
        self._rng = random.Random(0)
        self._ids = itertools.count()

    async def any(self) -> None:
        kinds = {self.plain: 78, self.scoring: 10, self.leaving: 5, self.bad: 5, self.slow: 2}
        (kind,) = self._rng.choices(list(kinds), list(kinds.values()))
        try:
            async with asyncio.timeout(PATIENCE):
                outcome = await kind()
        except (aiohttp.ClientError, OSError, asyncio.IncompleteReadError) as error:
            print(f"unanswered: {kind.__name__}: {error!r}", file=sys.stderr)
            outcome = "unanswered"
        self.outcomes[kind.__name__, outcome] += 1

    async def plain(self) -> int:
        request_id, body, rejected = self._compose()
        headers = {"content-type": "application/json", "x-request-id": request_id}
        url = f"{self.target.url}/predict"
        async with self._session.post(url, data=body, headers=headers) as response:
            answer = await response.read()
        if response.status == 200:
            self.wrong += bool(rejected) or answer.decode() != receipt(request_id, body)
        elif response.status == 422:
            self.wrong += json.loads(answer).get("rejected") != rejected
        return response.status

    async def scoring(self) -> int:
        texts = self._rng.sample(self._texts, TEXTS_A_REQUEST)
        url = f"{self.target.admin_url}/v1/score"
        async with self._session.post(url, json={"texts": self._unseen(texts)}) as response:
            answer = await response.json()
        if response.status == 200:
            self.wrong += any(
                abs(result["score"] - self._verdicts[text].score) > 1e-3
                for text, result in zip(texts, answer["results"], strict=True)
            )
        return response.status

    async def leaving(self) -> str:
        request = self._raw()
        async with self._connect() as (_, writer):
            writer.write(request[: self._rng.choice([40, len(request) - 9, len(request)])])
            await asyncio.sleep(self._rng.uniform(0, 0.1))
        return "left"

    async def bad(self) -> int:
        expected, request = self._rng.choice(list(UNCHECKABLE.values()))
        async with self._connect() as (reader, writer):
            writer.write(request)
            status = await _status(reader)
        self.wrong += status != expected
        return status

    async def slow(self) -> int:
        """Half of them finish in time, and half never do."""
        request = self._raw()
        async with self._connect() as (reader, writer):
            writer.write(request[:-9])
            if self._rng.random() < 0.5:
                await asyncio.sleep(BODY_TIMEOUT / 4)
                writer.write(request[-9:])
            return await _status(reader)

    def _compose(self) -> tuple[str, bytes, list[int]]:
        request_id, texts = str(next(self._ids)), self._rng.sample(self._texts, TEXTS_A_REQUEST)
        body = json.dumps({"inputs": self._unseen(texts)}).encode()
        rejected = [place for place, text in enumerate(texts) if self._verdicts[text].reject]
        if not rejected:
            self.may_arrive.add(receipt(request_id, body))
        return request_id, body, rejected

    def _unseen(self, texts: list[str]) -> list[str]:
        """Trailing spaces change no verdict, and keep the cache of repeats from taking the load."""
        return [text + "".join(self._rng.choices(" \n", k=16)) for text in texts]

    def _raw(self) -> bytes:
        request_id, body, _ = self._compose()
        return wire.request(b"/predict", body, wire.JSON, f"X-Request-Id: {request_id}".encode())

    @contextlib.asynccontextmanager
    async def _connect(self) -> AsyncIterator[tuple[asyncio.StreamReader, asyncio.StreamWriter]]:
        reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(self.target.url).port)
        with contextlib.closing(writer):
            yield reader, writer


async def _status(reader: asyncio.StreamReader) -> int:
    return int((await reader.readuntil(b"\r\n\r\n")).split()[1])
