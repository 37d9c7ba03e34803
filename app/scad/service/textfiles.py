"""The two opt-in files that hold users' text: rejected texts, and a sample for recalibration."""

import fcntl
import io
import json
import logging
import os
import queue
import random
import threading
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from prometheus_client import Counter

from scad.errors import InputError
from scad.policy import Action
from scad.service.logs import log
from scad.service.metrics import Metrics
from scad.service.settings import Settings
from scad.verdict import Verdict

MAX_WAITING_ROWS = 2048
FLUSH_SECONDS = 5


class CappedFile:
    """JSON Lines, appended in whole rows by a thread, so that a slow disk delays no request.

    The file is opened anew for each write, so moving it away starts a fresh one.
    """

    def __init__(self, path: Path, max_bytes: int, dropped: Counter) -> None:
        self._path = path
        self._max_bytes = max_bytes
        self._dropped = dropped
        self._rows: queue.SimpleQueue[dict[str, object] | None] = queue.SimpleQueue()
        self._trouble: str | None = None
        self._open().close()
        self._writer = threading.Thread(target=self._run, name="scad-file", daemon=True)
        self._writer.start()

    def add(self, **row: object) -> None:
        if self._rows.qsize() < MAX_WAITING_ROWS:
            self._rows.put({"time": datetime.now(UTC).isoformat(timespec="seconds"), **row})
        else:
            self._dropped.inc()

    def close(self) -> None:
        self._rows.put(None)
        self._writer.join(FLUSH_SECONDS)

    def _open(self) -> io.FileIO:
        return io.FileIO(self._path, "a+", opener=lambda path, flags: os.open(path, flags, 0o600))

    def _run(self) -> None:
        running = True
        while running:
            # Each system call waits for the GIL again, so take all that has gathered.
            rows = [self._rows.get(), *(self._rows.get() for _ in range(self._rows.qsize()))]
            running = None not in rows
            # ASCII escapes keep bidi controls and line separators from acting on a reader.
            lines = [json.dumps(row).encode() + b"\n" for row in rows if row]
            written, trouble = self._write(lines) if lines else (0, None)
            self._dropped.inc(len(lines) - written)
            if trouble and trouble != self._trouble:
                log(logging.WARNING, "text file drops rows", file=self._path, cause=trouble)
            self._trouble = trouble

    def _write(self, lines: list[bytes]) -> tuple[int, str | None]:
        """Returns how many lines were written, and why not all."""
        try:
            with self._open() as file:
                # Replicas may share the file, and one must not cut off another's rows.
                fcntl.flock(file, fcntl.LOCK_EX)
                size = os.fstat(file.fileno()).st_size
                # A crash may have left half a row, which must not swallow the next.
                cut = size and os.pread(file.fileno(), 1, size - 1) != b"\n"
                data, count = bytearray(b"\n" if cut else b""), 0
                for line in lines:
                    if size + len(data) + len(line) <= self._max_bytes:
                        data += line
                        count += 1
                _append_whole(file, size, bytes(data))
        except OSError as error:
            return 0, str(error)
        return count, "it has reached --max-file-bytes" if count < len(lines) else None


def _append_whole(file: io.FileIO, size: int, data: bytes) -> None:
    """A disk that fills takes part of a write, and fails only the next."""
    try:
        while data:
            data = data[file.write(data) :]
    except OSError:
        file.truncate(size)
        raise


class TextFiles:
    def __init__(self, settings: Settings, metrics: Metrics) -> None:
        sample, rejected = settings.sample_file, settings.rejected_file
        if sample and rejected and sample.resolve() == rejected.resolve():
            raise InputError("--sample-file and --rejected-file must be different files")
        self._sample, self._rejected = (
            path and CappedFile(path, settings.max_file_bytes, metrics.dropped_rows.labels(name))
            for name, path in (("sample", sample), ("rejected", rejected))
        )
        self._sample_rate = settings.sample_rate

    def sample(self, texts: Sequence[str]) -> None:
        """Called before scoring: a sample that lacks the rejected texts cannot calibrate."""
        if self._sample:
            for text in texts:
                if random.random() < self._sample_rate:
                    self._sample.add(text=text)

    def keep_rejected(
        self,
        text: str,
        verdict: Verdict,
        action: Action,
        caller: str | None,
        request_id: str,
        artifact: str,
    ) -> None:
        if self._rejected:
            self._rejected.add(
                request_id=request_id,
                artifact=artifact,
                caller=caller,
                action=action,
                family=verdict.family,
                text=text,
                **verdict.as_dict(),
            )

    def close(self) -> None:
        for file in (self._sample, self._rejected):
            if file:
                file.close()
