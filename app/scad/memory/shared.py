"""The tables in Valkey or Redis, as one string that a script reads and writes."""

import asyncio
import logging
import time
from collections.abc import Sequence

import numpy as np
import valkey.asyncio as valkey
from valkey.exceptions import ValkeyError

from scad.arrays import Ints
from scad.errors import InputError
from scad.memory.tables import CELL, CELLS, Visit, Writes

log = logging.getLogger("scad.memory")

_KEY = "scad:memory:1"  # renumber when the layout or the fingerprints change
_PATIENCE_SECONDS = 0.25
_SET_UP_SECONDS = 2.0  # the first trip connects, and may have to fill the tables with zeros
_REST_SECONDS = 2.0
_MOST_UNSENT_CELLS = 50_000

# A step is four numbers: read so many bytes there, then write this value there unless it is 0.
_SCRIPT = f"""
local key, steps, call, read = KEYS[1], ARGV[1], redis.call, {{}}
if call('STRLEN', key) == 0 then call('SETRANGE', key, {CELLS * CELL.itemsize - 1}, '\\0') end
for at = 1, #steps, 16 do
    local count, from, value, to = struct.unpack('<I4I4c4I4', steps, at)
    if count > 0 then read[#read + 1] = call('GETRANGE', key, from, from + count - 1) end
    if value ~= '\\0\\0\\0\\0' then call('SETRANGE', key, to, value) end
end
return table.concat(read)
"""


class SharedStore:
    """After a fault it is left alone for a while, so that few batches wait for it."""

    def __init__(self, url: str) -> None:
        try:
            self._client = valkey.Valkey.from_url(url)
        except ValueError:
            # The library's message may quote the password.
            raise InputError(
                "the memory's URL must look like redis://:PASSWORD@HOST:6379, or rediss:// for "
                "TLS, with any special character of the password percent-encoded"
            ) from None
        self.up = True
        self._rests_until = 0.0
        self._grace = _SET_UP_SECONDS
        self._unsent: list[Ints] = []
        self._unsent_cells = 0

    def write(self, writes: Writes) -> None:
        """They go with the next trip."""
        if self._unsent_cells < _MOST_UNSENT_CELLS:
            self._unsent.append(_steps(len(writes.cells), None, writes))
            self._unsent_cells += len(writes.cells)

    async def flush(self) -> None:
        if self._unsent:
            await self.trip(())

    async def trip(self, visits: Sequence[Visit]) -> list[Ints] | None:
        """What each visit read, or None if the store did not answer."""
        if time.monotonic() < self._rests_until:
            return None
        steps = [*self._unsent, *(_steps(len(v.rows), v, v.writes) for v in visits)]
        patience, self._grace = _PATIENCE_SECONDS + self._grace, 0.0
        try:
            async with asyncio.timeout(patience):
                answer = await self._client.execute_command(
                    "EVAL", _SCRIPT, 1, _KEY, b"".join(part.tobytes() for part in steps)
                )
            read = _split(answer, visits)
        except (ValkeyError, OSError, ValueError, TypeError) as error:
            self._rests_until = time.monotonic() + _REST_SECONDS
            if self.up:
                problem = str(error) or "no answer in time"
                log.warning("memory_store_down", extra={"fields": {"problem": problem}})
            self.up = False
            return None
        if not self.up:
            log.info("memory_store_up")
        self.up, self._unsent, self._unsent_cells = True, [], 0
        return read

    async def close(self) -> None:
        await self._client.aclose()


def _steps(count: int, visit: Visit | None, writes: Writes | None) -> Ints:
    steps = np.zeros((count, 4), CELL)
    if visit:
        table = visit.table
        steps[:, 0] = table.columns * CELL.itemsize
        steps[:, 1] = (table.start + visit.rows * table.columns) * CELL.itemsize
    if writes:
        steps[:, 2], steps[:, 3] = writes.values, writes.cells * CELL.itemsize
    return steps


def _split(answer: bytes, visits: Sequence[Visit]) -> list[Ints]:
    cells = np.frombuffer(answer, CELL)
    read: list[Ints] = []
    for table, rows, *_ in visits:
        size = len(rows) * table.columns
        read.append(cells[:size].reshape(len(rows), table.columns))
        cells = cells[size:]
    return read
