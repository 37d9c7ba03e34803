"""Scores by (detector, text) on disk, so that a benchmark resumes and a new row is cheap."""

import json
import sqlite3
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from scad.arrays import Floats
from scad.progress import bar

ScoreTexts = Callable[[Sequence[str]], Floats]


class ScoreCache:
    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._database = sqlite3.connect(path)
        self._database.execute(
            "CREATE TABLE IF NOT EXISTS scores (scorer, text, value, PRIMARY KEY (scorer, text))"
        )

    def scores(
        self, key: str, texts: Sequence[str], build: Callable[[], ScoreTexts], chunk: int = 256
    ) -> Floats:
        """`build` is called only if a text is missing."""
        known = dict(self._database.execute("SELECT text, value FROM scores WHERE scorer=?", [key]))
        if missing := [text for text in dict.fromkeys(texts) if text not in known]:
            score = build()
            with bar(len(missing), key) as progress:
                for start in range(0, len(missing), chunk):
                    part = missing[start : start + chunk]
                    new = dict(zip(part, map(json.dumps, score(part).tolist()), strict=True))
                    with self._database:
                        rows = [(key, *pair) for pair in new.items()]
                        self._database.executemany("INSERT INTO scores VALUES (?, ?, ?)", rows)
                    known |= new
                    progress.update(len(part))
        return np.array([json.loads(known[text]) for text in texts])
