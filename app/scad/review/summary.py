"""Counts and groups rejections in a temporary SQLite database, so memory does not follow the file.

Names are stored as they will be shown, and each distinct text is stored once.
"""

import sqlite3
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

from scad.errors import InputError
from scad.pages.visible import shorten, visible
from scad.policy import sha256
from scad.review.rows import Rejection, parse, read_rejections

NO_CALLER = "(none)"
TEXTS_OF_A_SEARCH = 12

_SCHEMA = """
    PRAGMA cache_size = -150000;
    CREATE TABLE rows (time, caller, reason, action, label, after, family, text);
    CREATE TABLE texts (text PRIMARY KEY, time, line);
"""
_KEEP_LATEST = """
    INSERT INTO texts VALUES (?, ?, ?) ON CONFLICT (text) DO UPDATE
    SET time = excluded.time, line = excluded.line WHERE excluded.time >= time
"""
_TALLY = (
    "count(*), sum(reason = 'tampered'), sum(reason = 'search'), count(after), "
    "count(DISTINCT text), count(DISTINCT family)"
)


@dataclass(frozen=True)
class Tally:
    rejections: int
    tampered: int
    search: int
    repairable: int
    texts: int
    searches: int


@dataclass(frozen=True)
class Text:
    """One distinct text. `row` is its latest row."""

    row: Rejection
    sha256: str
    count: int
    callers: int
    last: datetime


@dataclass(frozen=True)
class Search:
    family: str
    rejections: int
    distinct: int
    first: datetime
    last: datetime
    callers: list[tuple[str, int]]
    labels: list[tuple[str, int]]
    texts: list[Text]


@dataclass(frozen=True)
class Summary:
    """The counts cover every row. `searches` and `texts` hold at most the limit."""

    files: list[str]
    torn: list[str]
    total: Tally
    period: tuple[datetime, datetime] | None
    actions: list[tuple[str, int]]
    callers: list[tuple[str, Tally]]
    hours: list[tuple[datetime, Tally]]
    labels: list[tuple[str, str | None, int]]
    searches: list[Search]
    texts: list[Text]
    texts_outside_searches: int


def summarise(
    paths: Sequence[Path], limit: int, callers: Collection[str] = (), since: datetime | None = None
) -> Summary:
    torn: list[str] = []
    rows = (
        (row, line)
        for path in paths
        for row, line in read_rejections(path, torn)
        if (not callers or (row.caller or NO_CALLER) in callers)
        and (since is None or row.time >= since)
    )
    try:
        with closing(sqlite3.connect("")) as database:
            _load(database, rows)
            return _Queries(database).summary([visible(str(path)) for path in paths], torn, limit)
    except sqlite3.OperationalError as error:
        raise InputError(
            f"cannot sort the rows ({error}); large files need a writable TMPDIR"
        ) from error


def _load(database: sqlite3.Connection, rows: Iterator[tuple[Rejection, str]]) -> None:
    database.executescript(_SCHEMA)
    for row, line in rows:
        text, time = sha256(row.text), int(row.time.timestamp())
        after = row.repaired and row.repaired.label
        names = row.caller or NO_CALLER, row.reason, row.action, row.label, after, row.family
        values = time, *map(_shown, names), text
        database.execute("INSERT INTO rows VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values)
        database.execute(_KEEP_LATEST, (text, time, line))
    database.execute("CREATE INDEX families ON rows (family)")


@lru_cache(1024)
def _shown(name: str | None) -> str | None:
    return None if name is None else visible(shorten(name, 128))


def _time(seconds: int) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


class _Queries:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._ask = database.execute

    def summary(self, files: list[str], torn: list[str], limit: int) -> Summary:
        ask = self._ask
        first, last = ask("SELECT min(time), max(time) FROM rows").fetchone()
        families = ask(
            "SELECT family, count(*), count(DISTINCT text), min(time), max(time) FROM rows "
            "WHERE family NOT NULL GROUP BY 1 ORDER BY 2 DESC, 5 DESC LIMIT ?",
            [max(limit // 5, 1)],
        ).fetchall()
        callers = ask(f"SELECT caller, {_TALLY} FROM rows GROUP BY 1 ORDER BY 2 DESC, 1")
        hours = ask(f"SELECT time / 3600 * 3600, {_TALLY} FROM rows GROUP BY 1 ORDER BY 1")
        return Summary(
            files=files,
            torn=torn,
            total=Tally(*(n or 0 for n in ask(f"SELECT {_TALLY} FROM rows").fetchone())),
            period=None if first is None else (_time(first), _time(last)),
            actions=self._counts("action", "action NOT NULL"),
            callers=[(caller, Tally(*counts)) for caller, *counts in callers],
            hours=[(_time(hour), Tally(*counts)) for hour, *counts in hours],
            labels=ask(
                "SELECT label, after, count(*) FROM rows GROUP BY 1, 2 "
                "ORDER BY after IS NULL, 3 DESC LIMIT 50"
            ).fetchall(),
            searches=[self._search(*family) for family in families],
            texts=self._texts_outside_searches(limit),
            texts_outside_searches=ask(
                "SELECT count(DISTINCT text) FROM rows WHERE family IS NULL"
            ).fetchone()[0],
        )

    def _counts(self, column: str, where: str, *values: str) -> list[tuple[str, int]]:
        query = f"SELECT {column}, count(*) FROM rows WHERE {where} GROUP BY 1 ORDER BY 2 DESC, 1"
        return self._ask(query, values).fetchall()

    def _search(self, family: str, count: int, distinct: int, first: int, last: int) -> Search:
        texts = self._ask(
            "SELECT text, count(*), count(DISTINCT caller), max(time) FROM rows WHERE family = ? "
            "GROUP BY 1 ORDER BY min(time), min(rowid) LIMIT ?",
            [family, TEXTS_OF_A_SEARCH],
        ).fetchall()
        return Search(
            *(family, count, distinct, _time(first), _time(last)),
            callers=self._counts("caller", "family = ?", family),
            labels=self._counts("label", "family = ?", family),
            texts=[self._text(*text) for text in texts],
        )

    def _texts_outside_searches(self, limit: int) -> list[Text]:
        """Each caller's most frequent and then latest, in turn, so that a flood hides no caller."""
        texts = self._ask(
            """
            WITH distinct_texts AS (
                SELECT text, count(*) AS sent, count(DISTINCT caller) AS callers,
                    max(time) AS last, caller
                FROM rows WHERE family IS NULL GROUP BY text
            ), in_turn AS (
                SELECT * FROM distinct_texts
                ORDER BY row_number() OVER (PARTITION BY caller ORDER BY sent DESC, last DESC),
                    sent DESC, last DESC
                LIMIT ?
            )
            SELECT text, sent, callers, last FROM in_turn ORDER BY sent DESC, last DESC
            """,
            [limit],
        ).fetchall()
        return [self._text(*text) for text in texts]

    def _text(self, name: str, count: int, callers: int, last: int) -> Text:
        (line,) = self._ask("SELECT line FROM texts WHERE text = ?", [name]).fetchone()
        return Text(parse(line), name, count, callers, _time(last))
