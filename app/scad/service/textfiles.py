"""The two opt-in files that hold users' text: rejected texts, and a sample for recalibration."""

import json
import logging
import os
import queue
import random
import threading
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from scad.errors import InputError
from scad.service.logs import log
from scad.service.settings import Settings
from scad.verdict import Verdict

MAX_WAITING_ROWS = 2048
FLUSH_SECONDS = 5


class CappedFile:
    """JSON Lines, appended by a thread so that a slow disk delays no request.

    The file is opened anew for each write, so moving it away starts a fresh one.
    """

    def __init__(self, path: Path, max_bytes: int) -> None:
        self._path = path
        self._max_bytes = max_bytes
        self._rows: queue.SimpleQueue[dict[str, object] | None] = queue.SimpleQueue()
        self._trouble: str | None = None
        self._open().close()
        self._writer = threading.Thread(target=self._run, name="scad-file", daemon=True)
        self._writer.start()

    def add(self, **row: object) -> None:
        if self._rows.qsize() < MAX_WAITING_ROWS:
            self._rows.put({"time": datetime.now(UTC).isoformat(timespec="seconds"), **row})

    def close(self) -> None:
        self._rows.put(None)
        self._writer.join(FLUSH_SECONDS)

    def _open(self) -> BinaryIO:
        return open(self._path, "ab", opener=lambda path, flags: os.open(path, flags, 0o600))

    def _run(self) -> None:
        while (row := self._rows.get()) is not None:
            # ASCII escapes keep bidi controls and line separators from acting on a reader.
            trouble = self._write(json.dumps(row).encode() + b"\n")
            if trouble and trouble != self._trouble:
                log(logging.WARNING, "text file drops rows", file=self._path, cause=trouble)
            self._trouble = trouble

    def _write(self, line: bytes) -> str | None:
        """Returns why the line was not written."""
        try:
            with self._open() as file:
                if file.tell() + len(line) > self._max_bytes:
                    return "it has reached --max-file-bytes"
                file.write(line)
        except OSError as error:
            return str(error)
        return None


class TextFiles:
    def __init__(self, settings: Settings) -> None:
        paths = (settings.sample_file, settings.rejected_file)
        if paths[0] and paths[1] and paths[0].resolve() == paths[1].resolve():
            raise InputError("--sample-file and --rejected-file must be different files")
        self._sample, self._rejected = (
            CappedFile(path, settings.max_file_bytes) if path else None for path in paths
        )
        self._sample_rate = settings.sample_rate

    def sample(self, texts: Sequence[str]) -> None:
        """Called before scoring: a sample that lacks the rejected texts cannot calibrate."""
        if self._sample:
            for text in texts:
                if random.random() < self._sample_rate:
                    self._sample.add(text=text)

    def keep_rejected(
        self, texts: Sequence[str], verdicts: Sequence[Verdict], request_id: str, artifact: str
    ) -> None:
        if self._rejected:
            for text, verdict in zip(texts, verdicts, strict=True):
                if verdict.reject:
                    self._rejected.add(
                        request_id=request_id, artifact=artifact, text=text, **verdict.as_dict()
                    )

    def close(self) -> None:
        for file in (self._sample, self._rejected):
            if file:
                file.close()
