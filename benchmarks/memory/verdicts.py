"""A guard whose verdicts are kept on disk. They depend on the text alone, so this is exact."""

import pickle
import sqlite3
import threading
from collections.abc import Sequence
from pathlib import Path

from scad import Guard, Verdict

_CHUNK = 256


class KeptGuard:
    def __init__(self, artifact: Path, cache: Path, threads: int | None) -> None:
        self._guard = Guard.load(artifact, "cpu", threads, cache=False)
        self.folder = cache / f"memory-{self._guard.artifact.manifest.id}"
        self.folder.mkdir(parents=True, exist_ok=True)
        self._lock = threading.Lock()
        self._kept = sqlite3.connect(self.folder / "verdicts.sqlite", 60, check_same_thread=False)
        self._kept.executescript(
            "pragma journal_mode = wal; pragma synchronous = off;"
            "create table if not exists verdicts (text primary key, verdict)"
        )

    def __getattr__(self, name: str):
        return getattr(self._guard, name)

    def score_batch(self, texts: Sequence[str]) -> list[Verdict]:
        with self._lock:
            query = "select text, verdict from verdicts where text = ?"
            rows = [row for text in set(texts) for row in self._kept.execute(query, [text])]
        found = {text: pickle.loads(verdict) for text, verdict in rows}
        new = [text for text in dict.fromkeys(texts) if text not in found]
        for start in range(0, len(new), _CHUNK):
            chunk = new[start : start + _CHUNK]
            found.update(zip(chunk, self._guard.score_batch(chunk), strict=True))
            rows = [(text, pickle.dumps(found[text])) for text in chunk]
            with self._lock, self._kept:
                self._kept.executemany("insert or replace into verdicts values (?, ?)", rows)
        return [found[text] for text in texts]
